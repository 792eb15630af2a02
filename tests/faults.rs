//! Broken kernels, kills, full disks and `--resume`.

mod common;

use std::{
    collections::HashSet,
    fs,
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
    thread::sleep,
    time::Duration,
};

use common::{csv_rows, edit, fieldbench, folder_with, wait_until};
use fieldbench::results::RunFolder;
use rand::{RngExt, SeedableRng};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

const FAULTS: [&str; 2] = ["tests/kernels/faults.cl", "tests/kernels/faults.toml"];

fn start(folder: &Path, arguments: &str) -> Child {
    // A shell's background job inherits an ignored SIGINT.
    let mut command = Command::new("env");
    command.args(["--default-signal=INT", env!("CARGO_BIN_EXE_fieldbench")]);
    command.current_dir(folder).args(arguments.split(' ')).process_group(0);
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// A run of that many problems on `cpu`, each of which takes some milliseconds.
fn many_problems(count: usize) -> String {
    let counts = Vec::from_iter((1..=count).map(|count| count.to_string())).join(",");
    format!(
        "run --set workload=rescue --set count={counts} --set max_samples=10 --device cpu --out r"
    )
}

fn rows(folder: &Path) -> usize {
    fs::read_to_string(folder.join("r/results.csv")).map_or(0, |text| text.lines().count() - 1)
}

#[test]
fn each_fault_costs_one_row_and_is_not_tried_again() {
    let folder = folder_with(&FAULTS);
    let arguments = "run faults.toml --device opencl:0 --out r --resume";
    assert_eq!(fieldbench(folder.path(), arguments).code, 1);
    let mut rows = csv_rows(&folder.path().join("r/results.csv"));
    rows.sort_by_key(|row| row["FAULT"].clone());
    let statuses = Vec::from_iter(rows.iter().map(|row| &*row["status"]));
    assert_eq!(
        statuses,
        ["ok", "build_error", "crashed", "timeout", "wrong", "wrong", "wrong", "ok"]
    );
    assert!(rows[5]["note"].contains("not written") && rows[6]["note"].contains("past the end"));
    let again = fieldbench(folder.path(), arguments);
    assert!(again.code == 1 && again.messages.contains("Running 0 cases"), "{}", again.messages);
}

#[test]
fn fifty_kills_lose_and_double_nothing() {
    let (folder, mut rng) = (folder_with(&[]), rand_chacha::ChaCha8Rng::seed_from_u64(1));
    let (arguments, mut finished) = (many_problems(600) + " --resume", Vec::new());
    for kill in 0..50 {
        let (before, mut run) = (rows(folder.path()), start(folder.path(), &arguments));
        // Every second kill falls among the writes of rows, however slow the machine.
        wait_until("a row is written", || kill % 2 == 0 || rows(folder.path()) > before);
        sleep(Duration::from_micros(rng.random_range(0..20_000)));
        kill_process_group(
            Pid::from_child(&run),
            [Signal::KILL, Signal::TERM, Signal::KILL, Signal::INT][kill / 2 % 4],
        )
        .unwrap();
        assert_eq!(run.wait().unwrap().code(), None, "the run was still going");
        if folder.path().join("r/run.json").exists() {
            let records = RunFolder::open(&folder.path().join("r")).unwrap().records;
            assert!(records.starts_with(&finished));
            finished = records;
        }
    }
    assert_eq!(fieldbench(folder.path(), &arguments).code, 0);
    assert!(
        finished.len() >= 25
            && RunFolder::open(&folder.path().join("r")).unwrap().records.starts_with(&finished)
    );
    let counts = Vec::from_iter(
        csv_rows(&folder.path().join("r/results.csv")).iter().map(|row| row["count"].clone()),
    );
    assert_eq!((counts.len(), HashSet::<_>::from_iter(&counts).len()), (600, 600));
    assert_eq!(
        fs::read_to_string(folder.path().join("r/records.jsonl")).unwrap().lines().count(),
        600
    );
}

#[test]
fn a_hanging_worker_ends_with_its_parent_and_a_folder_has_one_writer() {
    let folder = folder_with(&FAULTS);
    let arguments =
        "run faults.toml --device opencl:0 --set FAULT=3 --set timeout=1h --out r --resume";
    let mut run = start(folder.path(), arguments);
    wait_until("the run begins", || folder.path().join("r/results.csv").exists());
    let second = fieldbench(folder.path(), arguments);
    assert!(
        second.code == 2 && second.messages.contains("another run is writing"),
        "{}",
        second.messages
    );
    sleep(Duration::from_secs(3));
    let worker = fs::read_to_string(format!("/proc/{0}/task/{0}/children", run.id())).unwrap();
    let is_alive = || {
        fs::read_to_string(format!("/proc/{}/stat", worker.trim()))
            .is_ok_and(|stat| !stat.contains(") Z"))
    };
    assert!(is_alive());
    kill_process(Pid::from_child(&run), Signal::KILL).unwrap();
    run.wait().unwrap();
    wait_until("the worker ends", || !is_alive());
}

#[test]
fn a_full_disk_keeps_the_finished_rows() {
    let (folder, arguments) = (folder_with(&[]), many_problems(40));
    let mut limited = assert_cmd::Command::new("sh");
    limited.args([
        "-c",
        &format!("trap '' XFSZ; ulimit -f 12; exec \"$0\" {arguments}"),
        env!("CARGO_BIN_EXE_fieldbench"),
    ]);
    let run = common::outcome(limited.current_dir(folder.path()));
    assert!(run.code == 2 && run.messages.contains("records.jsonl"), "{}", run.messages);
    let kept = RunFolder::open(&folder.path().join("r")).unwrap().records;
    assert!(!kept.is_empty() && kept.len() == rows(folder.path()));

    // A power cut can leave half a line too.
    let path = folder.path().join("r/records.jsonl");
    fs::write(&path, fs::read_to_string(&path).unwrap() + "{\"case\":{\"work").unwrap();
    assert_eq!(fieldbench(folder.path(), "run --device cpu --out r --resume").code, 0);
    let records = RunFolder::open(&folder.path().join("r")).unwrap().records;
    assert!(records.starts_with(&kept) && records.len() == 40 && rows(folder.path()) == 40);
}

#[test]
fn resume_refuses_to_mix_unlike_timings() {
    let folder = folder_with(&FAULTS);
    let path = |name| folder.path().join(name);
    edit(&path("faults.cl"), "#if", "#include \"more.h\"\n#if");
    edit(&path("faults.toml"), "fill = \"random\"", "file = \"in.bin\"");
    fs::write(path("more.h"), "// a").unwrap();
    fs::write(path("in.bin"), "a".repeat(1024)).unwrap();
    let arguments = "run faults.toml --device opencl:0 --set FAULT=0 --out r --resume";
    assert_eq!(fieldbench(folder.path(), arguments).code, 0);
    let records = fs::read(path("r/records.jsonl")).unwrap();
    for (file, old, new, named) in [
        ("faults.cl", "77", "78", "the file faults.cl"),
        ("more.h", "a", "b", "the file more.h"),
        ("in.bin", "a", "b", "the file in.bin"),
        ("faults.toml", "= 64", "= 32", "the matrix"),
        ("faults.toml", "\"1s\"", "\"1s\"\ncache = 'cold'", "[measure]"),
        ("r/run.json", "\"driver\": \"", "\"driver\": \"older ", "drivers"),
    ] {
        edit(&path(file), old, new);
        let run = fieldbench(folder.path(), arguments);
        assert!(run.code == 2 && run.messages.contains(named), "{}", run.messages);
        edit(&path(file), new, old);
    }
    assert_eq!(fieldbench(folder.path(), arguments).code, 0);
    assert_eq!(fs::read(path("r/records.jsonl")).unwrap(), records);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = folder_with(&[]);
    for arguments in [
        &many_problems(2),
        "list",
        "export r",
        "compare r r",
        "man",
        "completions zsh",
        "emit ntt --for cuda",
        "run --dry-run --device cpu",
    ] {
        let writer = std::io::pipe().unwrap().1;
        let mut command = Command::new(env!("CARGO_BIN_EXE_fieldbench"));
        command
            .current_dir(folder.path())
            .args(arguments.split(' '))
            .stderr(writer.try_clone().unwrap())
            .stdout(writer);
        assert_eq!(command.status().unwrap().code(), Some(0), "{arguments}");
    }
}
