//! `compare OLD NEW` on real runs: how benches are matched, and all that fails the gate besides time.

mod common;

use std::{fs, path::Path};

use common::{Outcome, csv_rows, edit, fieldbench, folder_with, own};
use fieldbench::results::{Record, RunFolder, Status, Verified};
use tempfile::TempDir;

/// A bench of `gate.cl`, with some keys added or replaced. One that is `false` is left out.
fn bench(factor: u32, changes: &str) -> String {
    let usual = format!(
        r#"workload = "custom"
        source = "gate.cl"
        kernel = "scale"
        reference = "plain"
        items = 64
        work_group_size = 4
        args = [{{ type = "f32", len = "items", output = true }}, {{ type = "f32", len = "items" }},
            {{ type = "u32", value = {factor} }}]"#
    );
    let mut table: toml::Table = usual.parse().unwrap();
    table.extend(changes.replace("; ", "\n").parse::<toml::Table>().unwrap());
    let kept = table.iter().filter(|(_, value)| value.as_bool() != Some(false));
    kept.fold("[[bench]]\n".into(), |text, (key, value)| format!("{text}{key} = {value}\n"))
}

fn change_records(run: &Path, change: impl FnOnce(&mut Vec<Record>)) {
    let mut records = RunFolder::open(run).unwrap().records;
    change(&mut records);
    let lines = records.iter().map(|record| serde_json::to_string(record).unwrap() + "\n");
    fs::write(run.join("records.jsonl"), String::from_iter(lines)).unwrap();
}

struct Runs(TempDir);

impl Runs {
    fn new() -> Self {
        let folder = folder_with(&["tests/kernels/gate.cl"]);
        fs::copy(folder.path().join("gate.cl"), folder.path().join("moved.cl")).unwrap();
        Self(folder)
    }

    fn fieldbench(&self, arguments: &str) -> Outcome {
        fieldbench(self.0.path(), arguments)
    }

    fn start(&self, command: &str, name: &str, config: &str) -> Outcome {
        let _ = fs::remove_dir_all(self.0.path().join(name));
        fs::write(self.0.path().join("c.toml"), config).unwrap();
        self.fieldbench(&format!(
            "{command} c.toml --set max_samples=10 --device opencl:0 --out {name}"
        ))
    }

    /// The cases get these times in turn, so a wrong pairing shows and the machine's noise does not.
    fn set_times(&self, name: &str, milliseconds: &[u64]) {
        self.change(name, |records| {
            for (record, time) in records.iter_mut().zip(milliseconds.iter().cycle()) {
                record
                    .timing
                    .iter_mut()
                    .for_each(|timing| timing.samples_ns = vec![time * 1_000_000; 10]);
            }
        });
    }

    fn run(&self, name: &str, benches: &[String], milliseconds: &[u64]) {
        let run = self.start("run", name, &benches.concat());
        assert!(run.code < 2, "{}", run.messages);
        self.set_times(name, milliseconds);
    }

    fn change(&self, name: &str, change: impl FnOnce(&mut Vec<Record>)) {
        change_records(&self.0.path().join(name), change);
    }

    #[track_caller]
    fn expect(&self, runs: &str, code: i32, words: &[&str]) -> String {
        let gate = self.fieldbench(&format!("compare {runs}"));
        let text = gate.out + &gate.messages;
        assert!(
            gate.code == code && words.iter().all(|word| text.contains(word)),
            "{}: {text}",
            gate.code
        );
        text
    }

    #[track_caller]
    fn expect_same(&self, runs: &str, cases: usize) {
        let text = self.expect(runs, 0, &[]);
        assert!(text.matches(" same\n").count() == cases && !text.contains("removed"), "{text}");
    }
}

#[test]
fn benches_are_matched_by_content_and_never_by_place() {
    let runs = Runs::new();
    runs.run("old", &[bench(2, ""), bench(3, "")], &[1, 16]);
    let labels = |name: &str| {
        let rows = csv_rows(&runs.0.path().join(name).join("results.csv"));
        Vec::from_iter(rows.iter().map(|row| row["bench"].clone()))
    };
    runs.run("new", &[bench(4, ""), bench(3, ""), bench(2, "")], &[99, 16, 1]);
    runs.expect_same("old new", 2);
    assert!(labels("old").iter().eq(labels("new")[1..].iter().rev()));

    edit(&runs.0.path().join("gate.cl"), "// Three", "// Just three");
    let edited = "source = './gate.cl'; reference = 'other'; kernel = ['scale', 'plain']";
    runs.run("new", &[bench(3, edited), bench(2, "name = 'double'")], &[16, 16, 1]);
    runs.expect_same("old new", 2);

    // One is left over on each side.
    runs.run("new", &[bench(5, ""), bench(2, "")], &[16, 1]);
    runs.expect_same("old new", 2);

    runs.run("new", &[bench(5, ""), bench(6, "")], &[1, 16]);
    runs.expect("old new", 1, &["2 ambiguous", "give each a `name`"]);
}

#[test]
fn a_case_is_not_taken_for_that_of_a_twin() {
    let runs = Runs::new();
    runs.run("old", &[bench(2, "items = [64, 128]"), bench(3, "")], &[1, 1, 16]);
    runs.run("new", &[bench(2, ""), bench(3, "items = [64, 128]")], &[1, 16, 16]);
    runs.expect("old new", 0, &["0 slower", "1 removed, 1 added"]);
}

#[test]
fn twins_that_differ_only_in_their_checks_are_paired() {
    let runs = Runs::new();
    let mut twins = [bench(2, ""), bench(2, "reference = 'scale'"), bench(2, "tolerance = 0.1")];
    runs.run("old", &twins, &[1]);
    twins.reverse();
    runs.run("new", &twins, &[1]);
    runs.expect_same("old new", 3);
}

#[test]
fn a_name_outlasts_a_move_and_belongs_to_one_bench() {
    let runs = Runs::new();
    runs.run("old", &[bench(2, "name = 'a'"), bench(3, "name = 'b'")], &[1, 16]);
    let moved = bench(3, "name = 'a'; source = 'moved.cl'; kernel = 'other'");
    runs.run("new", &[bench(2, "name = 'b'"), moved], &[16, 1]);
    runs.expect_same("old new", 2);
    runs.run("new", &[bench(2, "name = 'c'")], &[1]);
    runs.expect("old new", 2, &["`name` is a in the old run, and c in the new"]);

    let clash = runs.start("run", "new", &(bench(2, "name = 'a'") + &bench(3, "name = 'a'")));
    assert!(
        clash.code == 2 && clash.messages.contains("has the name `a` too"),
        "{}",
        clash.messages
    );
    let sizes = bench(2, "name = 'a'") + &bench(2, "name = 'a'; items = 128");
    assert_eq!(runs.start("run", "new", &sizes).code, 0);
}

#[test]
fn keys_match_wherever_they_stand_and_one_that_differs_is_named() {
    let runs = Runs::new();
    runs.run("old", &[bench(2, "defines = { A = 1, B = 2 }")], &[1]);
    runs.run("new", &[bench(2, "defines = { B = 2, A = 1 }")], &[1]);
    runs.change("new", |records| {
        let case = &mut records[0].case;
        case.settings.0.extend(case.tuning.keys.0.pop());
    });
    runs.expect_same("old new", 1);

    for (changes, reason) in [
        ("defines = { A = 1, B = 2, PAD = 0 }", "only the new run has the key `PAD`"),
        ("defines = { A = 1 }", "only the old run has the key `B`"),
        ("defines = { A = 1, B = 3 }", "`B` is 2 in the old run, and 3 in the new"),
        ("defines = { A = 1, B = 2 }; source = 'moved.cl'", "`source` is gate.cl"),
    ] {
        runs.run("new", &[bench(2, changes)], &[1]);
        runs.expect("old new", 2, &["no timed case in common", reason]);
    }
    let kept = bench(2, "source = 'moved.cl'");
    runs.run("old", &[bench(2, ""), kept.clone()], &[1]);
    runs.run("new", &[bench(2, "defines = { PAD = 0 }"), kept], &[1]);
    let text = runs.expect("old new", 0, &["1 removed, 1 added"]);
    assert!(
        text.lines().any(|line| line.starts_with("removed") && line.contains("`PAD`")),
        "{text}"
    );
}

#[test]
fn a_lost_check_fails_and_a_gained_one_does_not() {
    let runs = Runs::new();
    runs.run("old", &[bench(2, "")], &[9]);
    for (changes, loss) in [
        ("reference = false", "`verified` was full, and is none"),
        ("tolerance = 1e-3", "`tolerance` was 1e-5, and is 0.001"),
        ("absolute_tolerance = 1", "`absolute_tolerance` was 0.0, and is 1.0"),
    ] {
        runs.run("new", &[bench(2, changes)], &[1]);
        runs.expect("old new", 1, &["CHECK LOST", loss]);
        runs.expect("new old --fail-above 1000%", 0, &[]);
    }
    runs.run("new", &[bench(2, "reference = false; defines = { PAD = 0 }")], &[1]);
    runs.expect("old new", 1, &["CHECK LOST", "`PAD`"]);

    runs.run("new", &[bench(2, "tolerance = 1e-5")], &[9]);
    runs.expect_same("old new", 1);
    for weaker in [Verified::Sampled, Verified::Consistent] {
        runs.change("new", |records| records[0].timing.as_mut().unwrap().verified = weaker);
        runs.expect("old new", 1, &[&format!("was full, and is {weaker}")]);
    }

    runs.run("wrong", &[bench(2, "")], &[9]);
    runs.change("wrong", |records| (records[0].status, records[0].timing) = (Status::Wrong, None));
    runs.expect("wrong new", 1, &["has become its own reference"]);

    let second = r#"{ type = "f32", len = "items" }"#;
    let both =
        bench(2, "").replace(second, r#"{ type = "f32", len = "items", fill = 1, output = true }"#);
    runs.run("both", &[both], &[9]);
    runs.expect("both old", 1, &["argument 2 is no longer a checked output"]);
    let in_place =
        bench(2, "").replace(second, r#"{ type = "f32", len = "items", in_place = true }"#);
    runs.run("new", &[in_place], &[9]);
    runs.expect("old new", 1, &["argument 2 may now change unchecked"]);

    runs.run("old", &[bench(2, "name = 'a'")], &[9]);
    runs.run("new", &[bench(2, "name = 'b'; reference = false")], &[9]);
    runs.expect("old new", 1, &["CHECK LOST", "`name` is a"]);
    runs.run("new", &[bench(3, "name = 'a'")], &[1]);
    runs.expect("old new", 0, &["the work may differ"]);
}

#[test]
fn a_failure_a_skip_or_an_unfinished_run_fails_even_with_nothing_in_common() {
    let runs = Runs::new();
    let end_as = |name, status| {
        runs.change(name, |records| (records[0].status, records[0].timing) = (status, None));
    };
    runs.run("old", &[bench(2, "items = [64, 128]")], &[1]);
    runs.run("new", &[bench(2, "")], &[1]);
    runs.expect("old new", 0, &["1 removed"]);
    end_as("new", Status::Skipped);
    runs.expect("old new", 1, &["SKIPPED"]);

    runs.run("new", &[bench(2, "kernel = 'absent'")], &[1]);
    runs.expect("old new", 1, &["FAILS", "1 failing"]);

    runs.run("new", &[bench(2, "items = [64, 128]")], &[1]);
    end_as("old", Status::Crashed);
    end_as("new", Status::Skipped);
    runs.expect("old new", 0, &["1 untimed"]);
    runs.change("new", |records| _ = records.remove(0));
    runs.expect("old new", 1, &["the new run is unfinished: it has 1 of 2 cases", "MISSING"]);
    runs.expect("new new", 1, &["unfinished"]);
    runs.run("whole", &[bench(2, "items = [64, 128]")], &[1]);
    runs.expect("new whole", 0, &["the old run is unfinished: it has 1 of 2 cases"]);
    runs.change("new", Vec::clear);
    runs.expect("old new", 1, &["0 of 2 cases"]);
}

#[test]
fn a_device_may_be_lost_by_a_run_or_by_one_shard_and_a_shard_is_no_whole_run() {
    let runs = Runs::new();
    let run = |name: &str, rest: &str| {
        let matrix =
            "--set workload=rescue --set count=1,2 --set work_group_size=4 --set max_samples=2";
        assert_eq!(runs.fieldbench(&format!("run {matrix} --out {name} --device {rest}")).code, 0);
        runs.set_times(name, &[1]);
    };
    run("old", "cpu,opencl:0");
    run("new", "cpu");
    runs.expect("old new", 1, &["2 on a lost device", "has lost the device opencl:0"]);
    runs.expect("new old", 0, &["2 added"]);

    run("a", "cpu,opencl:0 --shard 1/2");
    run("b", "cpu --shard 2/2");
    runs.expect("old a", 1, &["only shard 1/2"]);
    runs.expect("a a", 0, &[]);
    assert_eq!(runs.fieldbench("merge a b --out merged").code, 0);
    runs.expect("old merged", 1, &["1 on a lost device", "shard 2/2 of the new run"]);
    runs.expect("merged merged", 0, &[]);
}

#[test]
fn a_search_is_finished_only_once_it_has_ended() {
    let runs = Runs::new();
    assert_eq!(runs.start("tune", "old", &bench(2, "")).code, 0);
    runs.expect("old old", 0, &[]);
    assert!(
        runs.fieldbench("run --device opencl:0 --out old --resume")
            .messages
            .contains("not written by `run`")
    );
    edit(&runs.0.path().join("old/run.json"), "\"cases\": 1", "\"cases\": null");
    runs.expect("old old", 1, &["unfinished: it has 1 of an unknown number of cases"]);
}

/// The release wrote it with `--set workload=custom`, so its labels count a bench that its config lacks.
#[test]
fn the_benches_of_format_1_are_matched_by_their_config() {
    let (runs, old) = (Runs::new(), Path::new("old"));
    fs::create_dir(runs.0.path().join(old)).unwrap();
    for name in ["run.json", "records.jsonl", "config.toml"] {
        fs::copy(own(&format!("tests/format_1_custom/{name}")), runs.0.path().join(old).join(name))
            .unwrap();
    }
    assert_eq!(runs.fieldbench("export old").out.matches(",ok,full,").count(), 3);
    runs.set_times("old", &[1, 16, 99]);
    runs.run("new", &[bench(4, "kernel = 'plain'"), bench(3, ""), bench(2, "")], &[99, 16, 1]);
    runs.change("new", |records| {
        records[0].timing.as_mut().unwrap().verified = Verified::Consistent
    });
    runs.expect_same("old new", 3);

    runs.run("loose", &[bench(3, "tolerance = 0.5")], &[16]);
    runs.expect("old loose", 1, &["1 with a lost check", "2 removed"]);

    fs::remove_file(runs.0.path().join("old/config.toml")).unwrap();
    runs.expect("old new", 1, &["2 ambiguous", "not in its config.toml"]);
}

#[test]
fn a_winner_without_an_independent_check_says_so() {
    let runs = Runs::new();
    let run = runs.start("run", "r", &bench(2, "reference = false; work_group_size = [4, 8]"));
    let mut winners = run
        .out
        .lines()
        .filter(|line| ["best", "tie", "wins"].iter().any(|word| line.contains(word)))
        .peekable();
    assert!(
        winners.peek().is_some() && winners.all(|line| line.contains("unchecked")),
        "{}",
        run.out
    );
    runs.set_times("r", &[1, 2]);
    runs.expect("r", 0, &["best: 4 (unchecked)"]);

    runs.change("r", |records| records[0].timing.as_mut().unwrap().verified = Verified::Consistent);
    let table = runs.fieldbench("run --device opencl:0 --out r --resume").out;
    assert!(table.contains("best consistent"), "{table}");
}

#[test]
fn no_define_collides_with_a_column_or_a_field() {
    let runs = Runs::new();
    let names = ["limit", "sample", "time_ns", "details", "registers", "launches"];
    let defines = names.map(|name| format!("{name} = 7")).join(", ");
    assert_eq!(runs.start("run", "r", &bench(2, &format!("defines = {{ {defines} }}"))).code, 0);
    for (format, own, ours) in [
        ("csv", "limit", "note"),
        ("samples", "key.sample", "sample"),
        ("details", "key.limit", "limit"),
    ] {
        assert_eq!(runs.fieldbench(&format!("export r --format {format} --out {format}")).code, 0);
        let path = runs.0.path().join(format);
        let columns = fs::read_to_string(&path).unwrap().lines().next().unwrap().split(',').count();
        let row = &csv_rows(&path)[0];
        assert!(row.len() == columns && row[own] == "7" && row[ours] != "7", "{row:?}");
    }
    let json: serde_json::Value =
        serde_json::from_str(&runs.fieldbench("export r --format json").out).unwrap();
    assert!(json["cases"][0]["key.details"] == 7 && json["cases"][0]["details"].is_object());
}

#[test]
fn other_data_gets_a_note_and_another_kernel_file_does_not() {
    let runs = Runs::new();
    let write = |name: &str, value: f32| {
        fs::write(runs.0.path().join(name), value.to_le_bytes().repeat(64)).unwrap()
    };
    let with_answer = |expected: &str| {
        let args = format!(
            "[{{ type = 'f32', len = 64, expected = {expected} }}, {{ type = 'f32', file = 'in.bin' }}, \
             {{ type = 'u32', value = 2 }}]"
        );
        [bench(2, &format!("reference = false; args = {args}"))]
    };
    let run = |name, input: f32, expected| {
        write("in.bin", input);
        write("out.bin", 2.0 * input);
        runs.run(name, &with_answer(expected), &[1]);
    };
    run("old", 1.5, "'out.bin'");
    edit(&runs.0.path().join("gate.cl"), "// Three", "// Just three");
    run("new", 1.5, "'out.bin'");
    assert!(!runs.expect("old new", 0, &["same"]).contains("changed"));
    run("new", 2.5, "'out.bin'");
    runs.expect("old new", 0, &["the file in.bin has changed", "the file out.bin has changed"]);
    run("new", 1.5, "3");
    runs.expect("old new", 0, &["its `expected` has changed, so the work may differ"]);
}
