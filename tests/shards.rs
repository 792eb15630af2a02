//! `--shard`, `merge` and `submit`.

mod common;

use std::{collections::HashSet, fs, os::unix::fs::PermissionsExt};

use common::{command, csv_rows, fieldbench, folder_with, outcome};

const MATRIX: &str =
    "--set workload=rescue --set count=1,2,3 --set work_group_size=4,16 --set max_samples=2";

#[test]
fn shards_keep_a_problem_together_and_merge_names_what_is_wrong() {
    let folder = folder_with(&[]);
    for (shard, rest) in
        [("1/2", "a"), ("2/2", "b"), ("2/2", "c"), ("2/2", "seeded --set seed=2"), ("4/4", "empty")]
    {
        let run = fieldbench(
            folder.path(),
            &format!("run {MATRIX} --device cpu --device opencl:0 --shard {shard} --out {rest}"),
        );
        assert_eq!(run.code, 0, "{}", run.messages);
    }
    fs::write(folder.path().join("c/records.jsonl"), "").unwrap();
    for (folders, expected) in [
        ("a", "shard 2/2 is missing"),
        ("a b b", "shard 2/2 is given twice"),
        ("a seeded", "seeded belongs to another run"),
        ("a b empty", "the number of shards"),
        ("a c", "c has 0 of 3 cases"),
        ("a absent", "absent is not a run folder"),
    ] {
        let merge = fieldbench(folder.path(), &format!("merge {folders} --out m"));
        assert!(merge.code == 2 && merge.messages.contains(expected), "{}", merge.messages);
    }
    assert_eq!(fieldbench(folder.path(), "run --shard 0/2").code, 2);

    common::edit(&folder.path().join("b/run.json"), "\"processor\": \"", "\"processor\": \"other ");
    assert_eq!(fieldbench(folder.path(), "merge b a --out m").code, 0);
    let rows = csv_rows(&folder.path().join("m/results.csv"));
    let places =
        rows.iter().map(|row| (&*row["count"], &*row["shard"], row["machine"].contains("other ")));
    assert_eq!(
        (rows.len(), HashSet::from_iter(places)),
        (9, HashSet::from([("1", "1", false), ("2", "2", true), ("3", "1", false)]))
    );
    assert_eq!(fieldbench(folder.path(), "compare m").code, 0);
}

/// Stands in for sbatch: runs each task at once, twice as if it were requeued.
const SBATCH: &str = r#"#!/bin/sh
printf '%s\n' "$@" >>"$(dirname "$0")/calls"
tasks=1
for option; do
    case $option in --wrap=*) job=${option#--wrap=} ;; --array=*) tasks='1 2 1' ;; esac
done
for task in $tasks; do SLURM_ARRAY_TASK_ID=$task sh -c "$job" >&2; done
echo '42;cluster'
"#;

#[test]
fn the_submitted_script_keeps_paths_and_options_as_text() {
    let folder = folder_with(&[]);
    fs::write(folder.path().join("sbatch"), SBATCH).unwrap();
    fs::set_permissions(folder.path().join("sbatch"), fs::Permissions::from_mode(0o755)).unwrap();
    let (out, option) = ("a;b $(touch oops) `c` \x1b\"%j\"", "--comment=x; touch oops");
    let mut submit =
        command(folder.path(), &format!("submit {MATRIX} --device cpu --shards 2 --out"));
    submit
        .args([out, "--", option])
        .env("PATH", format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap()));
    let run = outcome(&mut submit);
    assert_eq!(run.code, 0, "{}", run.messages);
    assert_eq!(csv_rows(&folder.path().join(out).join("results.csv")).len(), 3);
    let calls = fs::read_to_string(folder.path().join("calls")).unwrap();
    assert!(
        calls.matches(option).count() == 2
            && calls.contains("afterany:42\n")
            && calls.contains("%%j")
    );
    assert!(!folder.path().join("oops").exists());
}

#[test]
fn an_array_option_throttles_the_shards_and_stays_away_from_the_merge() {
    let folder = folder_with(&[]);
    let submit = |options| {
        fieldbench(
            folder.path(),
            &format!("submit {MATRIX} --shards 8 --out o --print -- {options}"),
        )
    };
    for options in ["--array=1-8%4", "--array 1-8%4", "--arr=1-8%4", "-a 1-8%4", "-a1-8%4"] {
        let script = submit(format!("{options} --mem=1G")).out;
        let (shards, merge) = script.split_once("merge=$(").unwrap();
        assert!(
            shards.contains(" --array=1-8%4 ") && shards.matches("1-8").count() == 1,
            "{script}"
        );
        assert!(!merge.contains("1-8") && merge.contains("--mem=1G"), "{script}");
    }
    for options in ["--array=0-7%4", "--array=1-8%x", "--array"] {
        let refusal = submit(options.into());
        assert!(refusal.code == 2 && refusal.messages.contains("--array=1-8%N"), "{options}");
    }
}
