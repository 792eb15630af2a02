//! A run with cold caches compiles its kernels before it samples any.

mod common;

use std::path::Path;

use common::{Bench, column, csv_rows, outcome};

const CONFIG: &str = "[measure]\nmax_samples = 2\n\
    [[bench]]\nworkload = 'field'\nop = 'add'\ncount = 64\nwork_group_size = [1, 2]\n";

/// PoCL keeps a shared library for each kernel and work-group size.
fn count_libraries(path: &Path, kernel: &str) -> usize {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| count_libraries(&entry.unwrap().path(), kernel)).sum(),
        Err(_) => path.ends_with(format!("{kernel}.so")).into(),
    }
}

#[test]
fn only_the_first_run_compiles_ahead() {
    let bench = Bench::new(&[("k.toml", CONFIG), ("taken/file", "")]);
    let run = |out: &str| {
        let arguments = format!("run k.toml --device opencl:0 --out {out}");
        let mut command = common::command(bench.folder.path(), &arguments);
        command.env("XDG_CACHE_HOME", bench.path("cache")).env_remove("POCL_CACHE_DIR");
        outcome(command.env("RAYON_NUM_THREADS", "2"))
    };
    // This run ends before its first case, since its folder is not empty.
    let first = run("taken");
    assert!(first.code == 2 && first.messages.contains("Compiling"), "{}", first.messages);
    assert_eq!(count_libraries(&bench.path("cache"), "field_elementwise"), 2);
    let second = run("r");
    assert!(!second.messages.contains("Compiling"), "{}", second.messages);
    assert_eq!(column(&csv_rows(&bench.path("r/results.csv")), "status"), ["ok", "ok"]);
}
