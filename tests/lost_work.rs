//! Nothing of a user's is overwritten or dropped: `--out` files, edits, damaged records and shards.

mod common;

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::{Command, Stdio},
};

use common::{Outcome, csv_rows, edit, fieldbench, folder_with, outcome, wait_until};
use fieldbench::results::RunFolder;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

const RUN: &str = "run --set workload=rescue --set max_samples=10 --device cpu";
const RESUME: &str = "run --device cpu --out r --resume";
const FORMATS: [&str; 8] =
    ["csv", "json", "markdown", "samples", "details", "hgrm", "hlog", "gbench"];

/// A folder with a run `r` of three cases.
fn with_run() -> TempDir {
    let folder = folder_with(&[]);
    assert_eq!(fieldbench(folder.path(), &format!("{RUN} --set count=1,2,3 --out r")).code, 0);
    folder
}

fn read(folder: &TempDir, name: &str) -> String {
    String::from_utf8_lossy(&fs::read(folder.path().join(name)).unwrap()).into()
}

fn write(folder: &TempDir, name: &str, text: &str) {
    fs::write(folder.path().join(name), text).unwrap();
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// `$0` is the binary.
fn shell(folder: &TempDir, script: &str) -> Outcome {
    let mut shell = assert_cmd::Command::new("sh");
    outcome(shell.args(["-c", script, env!("CARGO_BIN_EXE_fieldbench")]).current_dir(folder.path()))
}

#[test]
fn out_replaces_its_own_kind_and_nothing_else() {
    let folder = with_run();
    let mut commands = Vec::from(FORMATS.map(|format| format!("export r --format {format}")));
    commands.extend(["report r", "emit ntt --for cuda", "emit ntt --for opencl"].map(String::from));
    let write_to = |command: &str, name: &str| {
        fieldbench(folder.path(), &format!("{command} --out {name}")).code
    };
    let users = [
        "a,b\n1,2\n",
        r#"{"run": 1, "cases": []}"#,
        "// Mine\n",
        "<!doctype html>\n<p>",
        "| a |\n|---|\n",
        "1 2\n",
    ];
    for (index, command) in commands.iter().enumerate() {
        write(&folder, "own", "");
        assert_eq!([write_to(command, "own"), write_to(command, "own")], [0, 0], "{command}");
        let own = read(&folder, "own");
        let next = &commands[(index + 1) % commands.len()];
        assert_eq!((write_to(next, "own"), read(&folder, "own") == own), (2, true), "{next}");
        let extended = (!command.starts_with("emit")).then(|| own + "My notes\n");
        for text in users.into_iter().chain(extended.as_deref()) {
            write(&folder, "mine", text);
            assert_eq!(
                (write_to(command, "mine"), read(&folder, "mine") == text),
                (2, true),
                "{command}"
            );
        }
    }
    for _ in 0..2 {
        assert_eq!(write_to("man", "pages"), 0);
    }
    write(&folder, "pages/fieldbench-run.1", "mine");
    assert_eq!((write_to("man", "pages"), &*read(&folder, "pages/fieldbench-run.1")), (2, "mine"));
}

#[test]
fn out_follows_links_writes_to_streams_and_leaves_no_part_of_a_file() {
    let folder = with_run();
    let (csv, path) = (read(&folder, "r/results.csv"), |name| folder.path().join(name));
    symlink("target", path("link")).unwrap();
    assert_eq!(fieldbench(folder.path(), "export r --out link").code, 0);
    fs::set_permissions(path("target"), fs::Permissions::from_mode(0o640)).unwrap();
    assert_eq!(fieldbench(folder.path(), "export r --out link").code, 0);
    assert!(path("link").is_symlink() && read(&folder, "target") == csv);
    assert_eq!(path("target").metadata().unwrap().permissions().mode() & 0o777, 0o640);

    let full = shell(&folder, "trap '' XFSZ; ulimit -f 0; exec \"$0\" export r --out link");
    assert!(full.code == 2 && read(&folder, "target") == csv, "{}", full.messages);
    assert_eq!(names(folder.path()), ["link", "r", "target"]);

    write(&folder, "target", "mine\n");
    assert_eq!(fieldbench(folder.path(), "export r --out link").code, 2);
    assert_eq!(fieldbench(folder.path(), "export r --out /dev/stdout").out, csv);
    assert_eq!(shell(&folder, "\"$0\" export r --out /dev/stdout >>target").code, 0);
    assert_eq!(read(&folder, "target"), format!("mine\n{csv}"));
}

#[test]
fn edits_survive_a_resume() {
    let folder = with_run();
    let csv = read(&folder, "r/results.csv");
    assert!(!fieldbench(folder.path(), RESUME).messages.contains("warning"));
    let edits = [
        ("results.csv", "results.old-1.csv", csv.replace('\n', ",mine\n")),
        ("results.csv", "results.old-2.csv", csv.clone() + "mine\n"),
        ("histograms.hlog", "histograms.old-1.hlog", "# mine\n".into()),
        ("config.toml", "config.toml", read(&folder, "r/config.toml") + "# mine\n"),
    ];
    for (name, kept, text) in &edits {
        write(&folder, &format!("r/{name}"), text);
        let run = fieldbench(folder.path(), RESUME);
        assert!(run.code == 0 && run.messages.contains(kept), "{}", run.messages);
    }
    assert!(edits.iter().all(|(_, kept, text)| read(&folder, &format!("r/{kept}")) == *text));
    assert_eq!(read(&folder, "r/results.csv"), csv);

    edit(&folder.path().join("r/config.toml"), "seed = 1", "seed = 2");
    assert_eq!(
        fieldbench(folder.path(), &format!("{RUN} quick --set count=1,2,3 --out r --resume")).code,
        0
    );
    assert!(read(&folder, "r/config.old-1.toml").contains("seed = 2"));
}

#[test]
fn an_edit_survives_the_run_that_is_writing() {
    let folder = folder_with(&[]);
    let counts = Vec::from_iter((1..=200).map(|count| count.to_string())).join(",");
    let mut command = Command::new(env!("CARGO_BIN_EXE_fieldbench"));
    command
        .current_dir(folder.path())
        .args(format!("{RUN} --set count={counts} --out r").split(' '));
    let run = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let log = folder.path().join("r/histograms.hlog");
    wait_until("a row is written", || log.metadata().is_ok_and(|log| log.len() > 0));
    // The second edit is made in case the first fell between a write and the look at its result.
    for _ in 0..2 {
        kill_process(Pid::from_child(&run), Signal::STOP).unwrap();
        write(&folder, "r/results.csv", "mine");
        let length = read(&folder, "r/records.jsonl").lines().count();
        kill_process(Pid::from_child(&run), Signal::CONT).unwrap();
        wait_until("more rows are written", || {
            read(&folder, "r/records.jsonl").lines().count() > length + 1
        });
    }
    let messages = String::from_utf8(run.wait_with_output().unwrap().stderr).unwrap();
    assert!(
        messages.contains("results.old-1.csv")
            && read(&folder, "r/results.old-1.csv").starts_with("mine")
    );
    assert_eq!(csv_rows(&folder.path().join("r/results.csv")).len(), 200);
}

#[test]
fn a_damaged_line_costs_its_case_only_and_is_kept() {
    let folder = with_run();
    let records = read(&folder, "r/records.jsonl");
    let [a, b, c] = Vec::from_iter(records.lines())[..] else { panic!() };
    let cut = &b[..b.len() - 40];
    let without_timing = format!("{}null}}", &b[..b.find("{\"verified").unwrap()]);
    for (lines, damaged, notice) in [
        (vec![a, cut, c], cut, "line 2 of records.jsonl is damaged; it held rescue"),
        (vec![a, "\0\0\0", c], "\0\0\0", "line 2 of records.jsonl is damaged"),
        (vec![a, &without_timing, c], &without_timing, "count=2"),
        (vec![a, "", c], "", "line 2 of records.jsonl is blank"),
        // The earlier record of the case must not count in its place.
        (vec![a, b, c, cut], cut, "line 4 of records.jsonl is damaged; it held rescue"),
    ] {
        write(&folder, "r/records.jsonl", &(lines.join("\n") + "\n"));
        let export = fieldbench(folder.path(), "export r");
        assert_eq!((export.code, export.out.lines().count()), (0, 3));
        assert!(
            export.messages.contains(notice) && export.messages.contains("2 of 3"),
            "{}",
            export.messages
        );
        assert_eq!(fieldbench(folder.path(), "compare r r").code, 1);

        let resumed = fieldbench(folder.path(), RESUME);
        assert!(
            resumed.code == 0 && resumed.messages.contains("Running 1 case into"),
            "{}",
            resumed.messages
        );
        assert!(read(&folder, "r/records.damaged").contains(damaged));
        let run = RunFolder::open(&folder.path().join("r")).unwrap();
        assert!(run.is_finished() && run.damage.is_empty() && run.records.len() == 3);
    }

    write(&folder, "r/records.jsonl", &format!("{a}\n\n{b}\r\n{c}"));
    assert!(RunFolder::open(&folder.path().join("r")).unwrap().is_finished());

    // This line may have withdrawn the sampled record before it.
    write(
        &folder,
        "r/records.jsonl",
        &format!("{}???\n", records.replace("\"full\"", "\"sampled\"")),
    );
    let run = RunFolder::open(&folder.path().join("r")).unwrap();
    assert_eq!((run.records.len(), run.damage[0].in_doubt.len()), (2, 1));
}

#[test]
fn every_view_says_that_a_run_is_unfinished() {
    let folder = with_run();
    edit(&folder.path().join("r/run.json"), "\"cases\": 3", "\"cases\": 20");
    let says_so = |text: &str| text.contains("unfinished") && text.contains("3 of 20");
    for format in FORMATS {
        for _ in 0..2 {
            let export =
                fieldbench(folder.path(), &format!("export r --format {format} --out {format}"));
            assert!(export.code == 0 && says_so(&export.messages), "{format}");
        }
        assert_eq!(
            says_so(&read(&folder, format)),
            !["csv", "samples", "details"].contains(&format)
        );
    }
    assert!(says_so(&fieldbench(folder.path(), "compare r --by count").out));
    assert!(says_so(&fieldbench(folder.path(), RESUME).out));
    assert!(says_so(&fieldbench(folder.path(), "report r").messages));
}

#[test]
fn a_merge_onto_a_full_disk_leaves_nothing_behind() {
    let folder = folder_with(&[]);
    let counts = Vec::from_iter((1..=40).map(|count| count.to_string())).join(",");
    for shard in 1..=2 {
        let run = format!("{RUN} --set count={counts} --shard {shard}/2 --out r/shards/{shard}");
        assert_eq!(fieldbench(folder.path(), &run).code, 0);
    }
    let merge = "merge r/shards/1 r/shards/2 --out";
    // The first limit stops the description, and the second the records.
    for (blocks, out) in [(1, "r"), (20, "r"), (1, "new/r"), (20, "new/r"), (20, "r/shards/1")] {
        let full =
            shell(&folder, &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {merge} {out}"));
        assert!(full.code == 2 && !full.messages.contains("--resume"), "{}", full.messages);
        assert_eq!([names(folder.path()), names(&folder.path().join("r"))], [["r"], ["shards"]]);
    }
    assert_eq!(fieldbench(folder.path(), &format!("{merge} r")).code, 0);
    assert_eq!(csv_rows(&folder.path().join("r/results.csv")).len(), 40);
}
