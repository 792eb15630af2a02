//! The answers of `run` and `compare`: winners, paired verdicts, labels and histories.

mod common;

use std::{fs, process::Command};

use common::{Bench, assert_contains, column, csv_rows};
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
}
