//! The answers of `run` and `compare`: winners, paired verdicts, labels and histories.

mod common;

use std::{fs, process::Command};

use common::{Bench, assert_contains, column, csv_rows};
use fieldbench::results::{Record, RunFolder};
use serde_json::Value;

/// A program that prints the time that it is given, so that every verdict is known.
fn timed(keys: &str) -> String {
    format!(
        "[measure]\nmax_samples = 12\n[[bench]]\nworkload = 'command'\nname = 'p'\ncommand = ['./p', '{{T}}']\n{keys}\n"
    )
}

const PROGRAM: &str = "#!/bin/sh\necho time_ns=$1";

#[test]
fn a_run_ends_with_the_winner_or_the_tie_that_compare_finds() {
    let bench = Bench::new(&[("p", PROGRAM)]);
    let (won, _) = bench.run(&timed("defines = { T = [3000, 1000, 1100] }"), "");
    assert_eq!(
        won.out.lines().last().unwrap(),
        "command bench=p on command: T=1000 (unchecked) wins at 1.000 us; the runner-up (T=1100 (unchecked)) \
         takes 10.0% longer, and the worst (T=3000 (unchecked)) 3.00x as long"
    );
    assert_contains(&bench.fieldbench("compare out --by T").out, "best: 1000");
    assert_contains(&bench.fieldbench("tune k.toml --out search").out, "takes 10.0% longer");

    let (tied, _) = bench.run(&timed("defines = { T = [1000, 1001] }"), "");
    assert_contains(tied.out.lines().last().unwrap(), "tie at 1.000 us between T=1000");
    assert!(!tied.out.contains("best"), "{}", tied.out);
    let ranking: Value =
        serde_json::from_str(&bench.fieldbench("compare out --by T --format json").out).unwrap();
    assert_eq!(ranking["rankings"][0]["tie"], true);

    let (short, _) = bench.run(&timed("defines = { T = [1000, 6000] }"), "--set max_samples=3");
    assert_contains(short.out.lines().last().unwrap(), "too few samples");
    assert!(!tied.out.contains("too few samples"), "{}", tied.out);
}

#[test]
fn a_table_fits_100_columns_and_its_heading_has_what_all_rows_share() {
    let long = String::from_iter((0..12).map(|index| format!("SETTING_NUMBER_{index} = [1, 2], ")));
    let same = (1..12).map(|index| format!("SETTING_NUMBER_{index} == SETTING_NUMBER_0"));
    let keys = format!("defines = {{ {long}T = 1000 }}\nconstraints = {:?}", Vec::from_iter(same));
    let (run, _) = Bench::new(&[("p", PROGRAM)]).run(&timed(&keys), "");
    let table = run.out.split("\n\n").nth(1).unwrap();
    assert!(table.lines().all(|line| line.chars().count() <= 100), "{table}");
    assert_eq!(
        (table.matches("T=1000").count(), table.matches("SETTING_NUMBER_11=").count()),
        (1, 2)
    );
    assert_eq!(run.out.matches("p99 is left blank").count(), 1);
}

#[test]
fn sizes_that_launch_the_same_are_timed_once_and_share_one_bound() {
    let kernel = "__kernel void k(__global int *out) { *out = 7; }";
    let config = "[[bench]]\nworkload = 'custom'\nsource = 'k.cl'\nitems = 1\nwork_group_size = [4, 8, 16]\n\
        buffers.out = { type = 'i32', expected = 7 }\nsteps = [{ kernel = 'k', work_group_size = 1, args = ['out'] }]";
    let bench = Bench::new(&[("k.cl", kernel)]);
    let (run, rows) = bench.run(config, "--device opencl:0");
    assert_eq!(column(&rows, "work_group_size"), ["4", "8", "16"]);
    assert_eq!(column(&rows, "mean_ns"), [&*rows[0]["mean_ns"]; 3]);
    assert_contains(run.out.lines().last().unwrap(), "ran in groups of 1 whatever");
    assert_contains(&bench.fieldbench("compare out").out, "the size makes no difference");

    let config = "[[bench]]\nworkload = 'ntt'\nsize = 1024\nvariant = ['tuned', 'radix2']\nwork_group_size = 16";
    bench.run(config, "--device opencl:0");
    let run: Value =
        serde_json::from_str(&bench.fieldbench("export out --format json").out).unwrap();
    let [tuned, radix2] = [0, 1].map(|row| &run["cases"][row]["details"]["limit"]);
    assert!(tuned.is_object() && tuned == radix2);
}

#[test]
fn against_holds_each_version_to_its_own_answer_and_exits_as_the_gate() {
    let kernel = |value, rounds| {
        format!(
            "__kernel void k(__global uint *out) {{
                for (volatile int i = 0; i < {rounds}; i++) {{}}
                *out = {value};
            }}
            __kernel void plain(__global uint *out) {{ *out = {value}; }}"
        )
    };
    let config = "[[bench]]\nworkload = 'custom'\nsource = 'k.cl'\nkernel = 'k'\nreference = 'plain'\nitems = 1\n\
        work_group_size = 1\nargs = [{ type = 'u32', len = 1, output = true }]\n";
    let old = kernel(1, 100_000);
    let bench = Bench::new(&[("old/k.toml", config), ("old/k.cl", &old), ("k.toml", config)]);
    let against = |source: &str, out| {
        bench.write("k.cl", source);
        bench.fieldbench(&format!(
            "run k.toml --against old/k.toml --device opencl:0 --fail-above 100% --out {out}"
        ))
    };
    let same = against(&kernel(2, 100_000), "same");
    assert_eq!(same.code, 0, "{}{}", same.out, same.messages);
    assert_contains(&same.out, "  same");
    let [then, now] =
        ["same/old", "same"].map(|run| csv_rows(&bench.path(run).join("results.csv")).remove(0));
    assert!(
        then["samples"] == now["samples"] && then["run"] != now["run"] && now["verified"] == "full"
    );

    let slower = against(&kernel(1, 3_000_000), "slower");
    assert_eq!(slower.code, 1);
    assert_contains(&slower.out, "SLOWER");
    let again = bench.fieldbench("compare slower/old slower --fail-above 100% --format json");
    let found: Value = serde_json::from_str(&again.out).unwrap();
    assert!(again.code == 1 && found["paired"] == true && found["cases"][0]["finding"] == "slower");

    let wrong = against(&old.replacen("*out = 1", "*out = 3", 1), "wrong");
    assert_eq!(wrong.code, 1);
    assert_contains(&wrong.out, "FAILS");
}

#[test]
fn a_history_names_the_run_of_each_change_and_a_run_knows_its_commit() {
    let bench = Bench::new(&[("p", ""), ("k.toml", &timed("defines = { T = [0, 1] }"))]);
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"])
            .args(arguments.split(' '));
        let output = git.current_dir(bench.path("")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    // The case T=1 drifts by 4% a run, which no two neighbours show.
    for (run, time) in [("a", 0), ("b", 400), ("c", 800), ("d", 1200)] {
        bench.write("p", &format!("#!/bin/sh\necho time_ns=$((10000 + $1 * {time}))"));
        if run == "a" {
            ["init -q", "add p", "commit -qm first"].into_iter().for_each(|step| _ = git(step));
        }
        assert_eq!(bench.fieldbench(&format!("run k.toml --out {run} --label <{run}>")).code, 0);
    }
    let [a, b] = ["a", "b"].map(|run| csv_rows(&bench.path(run).join("results.csv")).remove(0));
    let commit = &git("rev-parse HEAD")[..12];
    assert_eq!(
        [&a["label"], &a["commit"], &b["commit"]],
        ["<a>", commit, &format!("{commit}-dirty")]
    );

    let history: Value =
        serde_json::from_str(&bench.fieldbench("compare a b c d --format json").out).unwrap();
    let [drifting, steady] =
        [0, 1].map(|place| history["cases"][place]["changes"].as_array().unwrap());
    assert!(
        steady.is_empty() && drifting.len() == 1 && drifting[0]["finding"] == "slower",
        "{history}"
    );
    assert_contains(&bench.fieldbench("compare a b c d").out, "SLOWER at c [<c>, ");

    let comment = bench.fieldbench("compare a d --format markdown");
    assert!(comment.code == 1 && comment.out.starts_with("**The benchmark gate fails.**"));
    assert_contains(comment.out.lines().nth(4).unwrap(), "T=1 | 10.00 us | 11.20 us | 1.120x");
    assert_contains(&bench.fieldbench("compare a b --fail-above 3%").out, "--against");
    fs::remove_file(bench.path("b/records.jsonl")).unwrap();
    fs::write(bench.path("b/records.jsonl"), "").unwrap();
    assert_contains(&bench.fieldbench("compare a b c").out, "b is unfinished");
}

#[test]
fn a_start_of_a_program_is_one_pair_and_each_version_needs_its_own_files() {
    let (program, config) =
        ("#!/bin/sh\nyes time_ns=$1 | head -n 200", timed("defines = { T = 1000 }"));
    let bench = Bench::new(&[
        ("p", program),
        ("k.toml", &config),
        ("old/p", program),
        ("old/k.toml", &config),
    ]);
    assert_eq!(bench.fieldbench("run k.toml --against old/k.toml --out out").code, 0);
    assert!(csv_rows(&bench.path("out/results.csv"))[0]["samples"].parse::<u32>().unwrap() < 200);
    for side in ["out", "out/old"] {
        assert_contains(
            &bench.fieldbench(&format!("run --out {side} --resume")).messages,
            "cannot be resumed",
        );
    }
    let refused = bench.fieldbench("run k.toml --against out/config.toml");
    assert_eq!(refused.code, 2);
    assert_contains(&refused.messages, "the same files");
    bench.write("k.toml", &timed("defines = { T = [1000, 2000] }"));
    assert_eq!(bench.fieldbench("run k.toml --against out/config.toml").code, 2);
}

#[test]
fn tune_says_tie_just_when_compare_does() {
    // The last digit is left out, so that settings can have equal times.
    let bench = Bench::new(&[("p", "#!/bin/sh\necho time_ns=${1%?}0")]);
    let answers = |times: &str, out: &str, options: &str| {
        bench.write("k.toml", &timed(&format!("defines = {{ T = [{times}] }}")));
        [format!("tune k.toml --out {out}{options}"), format!("compare {out} --by T")]
            .map(|command| bench.fieldbench(&command).out.replace(" (unchecked)", ""))
    };
    let [tune, compare] = answers("3000, 1000, 1100", "won", "");
    assert_contains(&tune, "T=1000 wins at 1.000 us; the runner-up (T=1100) takes 10.0% longer");
    assert!(compare.ends_with("best: 1000\n"), "{compare}");

    let [tune, compare] = answers("1000, 1001, 1002, 3000", "tied", "");
    let leaders = compare.trim_end().rsplit_once("tie: ").unwrap().1;
    let [a, b, c] = Vec::from_iter(leaders.split(", "))[..] else { panic!("{compare}") };
    assert_contains(&tune, &format!("between T={a}, T={b} and T={c}; the runner-up (T=3000)"));

    let [tune, compare] = answers("1000, 3000", "brief", " --set max_samples=1");
    assert_contains(&tune, "1.000 us, tied for the best");
    assert_contains(&compare, "tie: 1000, 3000");
}

#[test]
fn no_command_makes_a_sweep_of_sizes_that_launch_the_same() {
    // These are more sizes than a batch of either `run` or `tune` holds.
    let config = "[measure]\nmax_samples = 12\n[[bench]]\nworkload = 'custom'\nsource = 'k.cl'\nitems = 1\n\
        work_group_size = { from = 1, to = 40 }\nbuffers.out = { type = 'i32', expected = 7 }\n\
        steps = [{ kernel = 'k', work_group_size = 1, args = ['out'] }]";
    let bench = Bench::new(&[
        ("k.cl", "__kernel void k(__global int *out) { *out = 7; }"),
        ("k.toml", config),
        ("swept.toml", &config.replace("work_group_size = 1, ", "")),
    ]);
    let start = |command: &str| bench.fieldbench(&format!("{command} --device opencl:0")).out;
    let timings = |run: &str| {
        let records = RunFolder::open(&bench.path(run)).unwrap().records;
        let is_own = |own: &&Record| own.timing.as_ref().unwrap().details.timed_as.is_none();
        (records.iter().filter(is_own).count(), records.len())
    };
    start("run k.toml --out run");
    for resume in ["", " --resume"] {
        let winner = start(&format!("tune k.toml --out search{resume}"));
        assert_contains(&winner, "the same in 40 of 40 settings");
        assert_contains(&winner, "ran in groups of 1 whatever");
    }
    let gate = start("run k.toml --against k.toml --fail-above 900% --out paired");
    assert!(gate.contains("timed once") && gate.contains("\n1 case: "), "{gate}");
    assert_contains(&gate, "The two versions have the same matrix");
    assert_eq!(["run", "search", "paired", "paired/old"].map(timings), [(1, 40); 4]);
    assert_contains(&bench.fieldbench("compare run run run").out, "0 of 1 case changed");

    start(
        "run swept.toml --against k.toml --set work_group_size=1,2 --fail-above 900% --out swept",
    );
    assert_eq!(["swept", "swept/old"].map(timings), [(2, 2); 2]);
}

#[test]
fn the_tables_of_compare_fit_100_columns() {
    let long = String::from_iter((0..9).map(|index| format!("SETTING_NUMBER_{index} = 1, ")));
    let words = format!("W = ['{}', 'b']", "a ".repeat(60).trim_end());
    let bench = Bench::new(&[("k.toml", &timed(&format!("defines = {{ {long}T = 9, {words} }}")))]);
    for (run, digit) in [("a", 1), ("b", 1), ("c", 9)] {
        bench.write("p", &format!("#!/bin/sh\necho time_ns={digit}000"));
        bench.fieldbench(&format!("run k.toml --out {run} --label {}", "long-".repeat(12)));
    }
    for arguments in ["a --by W", "a c", "a b c"] {
        let text = bench.fieldbench(&format!("compare {arguments}")).out;
        let mut table = text.lines().filter(|line| !line.starts_with("tie: "));
        assert!(
            text.contains("SETTING_NUMBER_8=1") && table.all(|line| line.len() <= 100),
            "{text}"
        );
    }
}

#[test]
fn a_history_follows_a_case_across_a_run_that_lacks_it_and_keeps_the_gates_notes() {
    let bench = Bench::new(&[]);
    for (run, keys, tail) in [
        ("a", "defines = { T = [1, 2] }", "000"),
        ("b", "defines = { T = 1 }", "000"),
        ("c", "defines = { T = [1, 2] }", "900"),
        ("d", "defines = { T = [1, 2] }\nitems = 2", "900"),
    ] {
        bench.write("p", &format!("{PROGRAM}{tail}"));
        bench.write("k.toml", &timed(keys));
        assert_eq!(bench.fieldbench(&format!("run k.toml --out {run}")).code, 0);
    }
    let comment = bench.fieldbench("compare a b c d --format markdown").out;
    assert_contains(&comment, "2 of 2 cases changed");
    assert_contains(
        &comment,
        "| 2.000 us | 2.900 us | removed at b; added at c; SLOWER at c (1.450x); ",
    );
    let text = bench.fieldbench("compare a b c d").out;
    assert_contains(
        &text,
        "] at d: its arguments or its buffers have changed, so the work may differ",
    );
}

#[test]
fn a_paired_run_keeps_its_threshold_and_a_command_its_identity_when_it_gets_a_name() {
    let named = timed("defines = { T = 1 }");
    let bench = Bench::new(&[
        ("old/p", &format!("{PROGRAM}000")),
        ("old/k.toml", &named.replace("name = 'p'\n", "")),
        ("p", &format!("{PROGRAM}200")),
        ("k.toml", &named),
    ]);
    let run = bench
        .fieldbench("run k.toml --against old/k.toml --fail-above 30% --out out --format json");
    let found: Value = serde_json::from_str(&run.out).unwrap();
    assert!(
        run.code == 0 && found["summary"] == "1 case: 0 slower, 0 failing, 0 faster, 0 unclear"
    );
    assert_eq!(bench.fieldbench("compare out/old out --format json").out, run.out);
    assert_contains(&bench.fieldbench("compare out/old out --fail-above 5%").out, "1 slower");
    assert!(!run.out.contains("the same matrix"), "{}", run.out);
    let reversed = bench.fieldbench("compare out out/old");
    assert!(reversed.code == 1 && reversed.out.contains("wrong order"), "{}", reversed.out);
    bench.fieldbench("report out/old out --out page");
    assert_contains(&fs::read_to_string(bench.path("page")).unwrap(), r#""threshold":0.3"#);

    bench.write("k.toml", &named.replace("name = 'p'\n", "").replace("'{T}'", "'{T}', 'x'"));
    let other = bench.fieldbench("run k.toml --against old/k.toml --out other");
    assert_eq!(other.code, 2);
    assert_contains(&other.messages, "`command` is ./p");
}

#[test]
fn a_failure_names_its_version_and_an_error_can_be_posted() {
    let config = timed("defines = { T = 1000 }");
    let bench = Bench::new(&[
        ("old/p", "#!/bin/sh\nexit 3"),
        ("old/k.toml", &config),
        ("p", PROGRAM),
        ("k.toml", &config),
    ]);
    let mended = bench.fieldbench("run k.toml --against old/k.toml --out a --format markdown");
    assert_contains(&mended.messages, "crashed in the old version: command bench=p");
    assert_eq!(mended.code, 2);
    assert_contains(&mended.out, "could not be compared.**\n\n    the runs have no timed case");
    let broken = bench.fieldbench("run old/k.toml --against k.toml --out b");
    assert_contains(&broken.messages, "crashed in the new version: command bench=p");

    let absent = bench.fieldbench("compare a gone --format json");
    let found: Value = serde_json::from_str(&absent.out).unwrap();
    assert!(absent.code == 2 && found["passes"] == false);
    assert_contains(found["error"].as_str().unwrap(), "gone is not a run folder");
}
