//! Outside programs that are timed by themselves.

mod common;

use std::{fs, os::unix::process::CommandExt, path::Path, process};

use common::{Bench, assert_contains, column, wait_until};

fn config(keys: &str) -> String {
    format!("[[bench]]\nworkload = 'command'\n{keys}\n")
}

#[test]
fn each_printed_time_is_a_sample_and_arguments_stay_as_they_are() {
    let script =
        "#!/bin/sh\nprintf %s \"$2\" > seen\necho time_ns=${1}1; echo hello; echo time_ns=${1}3";
    let bench = Bench::new(&[("p", script)]);
    let keys = "command = ['./p', '{N}', '$(touch x); * {{N}}']\nclock = 'device'\nitems = 10\n\
        defines = { N = { from = 1, to = 3 } }\nconstraints = 'N != 2'";
    let (outcome, rows) = bench.run(&config(keys), "");
    assert_eq!(outcome.code, 0, "{}", outcome.messages);
    for (name, cells) in [
        ("N", ["1", "3"]),
        ("min_ns", ["11", "31"]),
        ("mean_ns", ["12", "32"]),
        ("samples", ["4"; 2]),
        ("backend", ["command"; 2]),
        ("clock", ["device"; 2]),
        ("verified", ["none"; 2]),
        ("items", ["10"; 2]),
    ] {
        assert_eq!(column(&rows, name), cells);
    }
    assert_eq!(fs::read_to_string(bench.path("seen")).unwrap(), "$(touch x); * {N}");
    assert!(!bench.path("x").exists());

    fs::remove_file(bench.path("seen")).unwrap();
    for view in [
        "compare out --by N",
        "compare out out",
        "report out",
        "export out",
        "run out/config.toml --dry-run",
        "run --out out --resume",
    ] {
        assert_eq!(bench.fieldbench(view).code, 0, "{view}");
        assert!(!bench.path("seen").exists(), "{view}");
    }
    assert_contains(&bench.fieldbench("tune k.toml --out search").out, "defines = { N = 1 }");
    bench.write("p", "#!/bin/sh\n");
    assert_contains(&bench.fieldbench("run --out out --resume").messages, "Changed: the file ./p");
}

#[test]
fn each_way_of_failing_gets_its_row_and_the_run_goes_on() {
    let script = "#!/bin/sh
case $1 in
fails) echo 'no luck' >&2; exit 3;;
dies) kill -SEGV $$;;
hangs) sleep 600;;
garbles) echo time_ns=12ms;;
wavers) [ -e once ] || echo time_ns=5; touch once;;
reads) cat; sleep 0.02;;
esac";
    let keys = "command = ['./p', '{HOW}']\ndefines = { HOW = ['fails', 'dies', 'hangs', 'garbles', 'wavers', 'reads'] }";
    let measure = "[measure]\nmax_samples = 2\ntimeout = '2s'\n";
    let (outcome, rows) =
        Bench::new(&[("p", script)]).run(&(measure.to_owned() + &config(keys)), "");
    assert_eq!(outcome.code, 1);
    assert_eq!(
        column(&rows, "status"),
        ["crashed", "crashed", "timeout", "crashed", "wrong", "ok"]
    );
    let notes = [
        "exit status: 3: no luck",
        "SIGSEGV",
        "no progress",
        "time_ns=12ms",
        "some runs only",
        "whole process",
    ];
    rows.iter().zip(notes).for_each(|(row, note)| assert_contains(&row["note"], note));
    assert!(
        rows[5]["clock"] == "process" && rows[5]["min_ns"].parse::<u64>().unwrap() >= 20_000_000
    );
}

#[test]
fn no_child_and_no_file_outlives_its_program_or_the_run() {
    let script =
        "#!/bin/sh\nsetsid sh -c 'sleep 600 & echo $! >> pids'\n[ $1 = ends ] || sleep 600";
    let bench = Bench::new(&[("p", script)]);
    let pids = || fs::read_to_string(bench.path("pids")).unwrap_or_default();
    let are_gone = || pids().lines().all(|pid| !Path::new("/proc").join(pid).exists());
    let measure = "[measure]\nmax_samples = 1\ntimeout = '2s'\n";
    let keys = "command = ['./p', '{HOW}']\ndefines = { HOW = ['ends', 'hangs'] }";
    let (_, rows) = bench.run(&(measure.to_owned() + &config(keys)), "");
    assert_eq!((column(&rows, "status"), pids().lines().count()), (vec!["timeout", "ok"], 4));
    assert!(are_gone());

    fs::create_dir(bench.path("tmp")).unwrap();
    for signal in [libc::SIGKILL, libc::SIGTERM] {
        fs::remove_file(bench.path("pids")).unwrap();
        let mut run = process::Command::new(env!("CARGO_BIN_EXE_fieldbench"));
        run.args(["run", "k.toml", "--set", "HOW=hangs", "--set", "timeout=5m"]);
        run.current_dir(bench.path("")).env("TMPDIR", bench.path("tmp")).process_group(0);
        let mut run = run.stderr(process::Stdio::null()).spawn().unwrap();
        wait_until("the program has a child", || pids().ends_with('\n'));
        // SAFETY: the group is the one that was just made for the run.
        assert_eq!(unsafe { libc::killpg(run.id() as i32, signal) }, 0);
        run.wait().unwrap();
        wait_until("all is gone", || {
            are_gone() && fs::read_dir(bench.path("tmp")).unwrap().count() == 0
        });
    }
}

#[test]
fn a_wrong_command_is_refused_at_its_line() {
    let bench = Bench::new(&[("plain", "text")]);
    for (keys, place, message) in [
        ("command = 'true'", "command", "write it as a list"),
        ("command = []", "command", "write it as a list"),
        ("command = ['sleep 1']", "command", "list each argument apart"),
        ("command = ['./plain']", "command", "not executable"),
        (
            "command = ['true',\n'{SIZE}']\ndefines = { SIZES = 1 }",
            "{SIZE}",
            "no value for `{SIZE}`",
        ),
        ("command = ['true', '{output}']", "command", "no value for `{output}`"),
        ("command = ['true']\nclock = 'process'", "clock", "\"host\" or \"device\""),
        ("command = ['true']\nfiles = 'gone'", "files", "no file `gone`"),
        ("command = ['true']\nwork_group_size = 4", "work_group_size", "no key"),
    ] {
        bench.assert_refused(&config(keys), place, message);
    }
}

#[test]
fn a_search_resumes_where_it_stopped_and_counts_its_settings() {
    let bench = Bench::new(&[(
        "p",
        "#!/bin/sh\necho $1 >> tried\necho time_ns=$((1000 + 100 * ($1 - 17) * ($1 - 17)))",
    )]);
    let keys =
        "command = ['./p', '{N}']\ndefines = { N = { from = 1, to = 31 } }\nconstraints = 'N != 5'";
    bench.write("k.toml", &format!("[measure]\nmax_samples = 6\n{}", config(keys)));
    let tried = || {
        let text = fs::read_to_string(bench.path("tried")).unwrap();
        fs::remove_file(bench.path("tried")).unwrap();
        std::collections::BTreeSet::from_iter(text.lines().map(String::from))
    };
    assert_contains(
        &bench.fieldbench("tune k.toml --budget 0s --out out").out,
        "the best of 8 of 30 settings",
    );
    let first = tried();
    let resumed = bench.fieldbench("tune --out out --resume");
    assert_eq!(resumed.code, 0, "{}", resumed.messages);
    assert_contains(&resumed.out, "the best of 30 of 30 settings");
    assert_contains(&resumed.out, "defines = { N = 17 }");
    assert!(tried().intersection(&first).count() <= 2, "only the leaders are timed again");
    let export = bench.fieldbench("export out");
    assert_eq!((export.out.lines().count(), &*export.messages), (31, ""));
    assert_contains(&bench.fieldbench("run --out out --resume").messages, "not written by `run`");
    assert_contains(
        &bench.fieldbench("tune k.toml --set N=1 --out out --resume").messages,
        "the matrix",
    );
}

#[test]
fn text_stays_text_and_an_edit_of_the_script_stops_the_run() {
    let bench = Bench::new(&[("script", "echo $1 >> seen; [ $2 != 3 ] || echo >> script")]);
    let keys = "command = ['sh', 'script', '{TEXT}', '{N}']\nitems = '2 * N'\n\
        defines = { TEXT = ['2024-10-15', '2^4'] }\nparameters = { N = [1, 3] }";
    bench.write("k.toml", &format!("[measure]\nmax_samples = 1\n{}", config(keys)));
    let outcome = bench.fieldbench("run k.toml --out out");
    assert_eq!(outcome.code, 2);
    assert_contains(&outcome.messages, "script has changed since the run began");
    let rows = common::csv_rows(&bench.path("out/results.csv"));
    assert_eq!((column(&rows, "N"), column(&rows, "items")), (vec!["1"; 2], vec!["2"; 2]));
    assert!(fs::read_to_string(bench.path("seen")).unwrap().starts_with("2024-10-15\n16\n"));
}
