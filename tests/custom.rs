//! Users' own kernels.

mod common;

use std::{fs, path::Path};

use common::{Outcome, Row, csv_rows, edit, fieldbench, folder_with, own};
use fieldbench::results::RunFolder;

const TWO_BUFFERS: &str =
    r#"args = [{ type = "u32", len = "items", output = true }, { type = "u32", len = "items" }]"#;

/// Runs the kernel `k` of `source` on 64 items, with `rest` as its bench's other keys.
fn run_in(folder: &Path, source: &str, rest: &str) -> (Outcome, Vec<Row>) {
    let _ = fs::remove_dir_all(folder.join("r"));
    fs::write(folder.join("k.cl"), source).unwrap();
    let bench = "[[bench]]\nworkload = 'custom'\nsource = 'k.cl'\nkernel = 'k'\nitems = 64\nwork_group_size = 16";
    fs::write(folder.join("k.toml"), format!("[measure]\nmax_samples = 8\n{bench}\n{rest}"))
        .unwrap();
    let run = fieldbench(folder, "run k.toml --device opencl:0 --out r");
    let rows = if run.code == 2 { vec![] } else { csv_rows(&folder.join("r/results.csv")) };
    (run, rows)
}

fn run(source: &str, rest: &str) -> (Outcome, Vec<Row>) {
    run_in(folder_with(&[]).path(), source, rest)
}

fn brief(rows: &[Row]) -> Vec<String> {
    rows.iter().map(|row| format!("{} {}{}", row["status"], row["verified"], row["note"])).collect()
}

#[test]
fn the_examples_run_and_their_resolved_configs_run_anywhere() {
    let folder = folder_with(&["examples/blur.cl", "examples/blur.toml"]);
    let run = fieldbench(
        folder.path(),
        "run blur.toml --set max_samples=2 --set work_group_size=8X8,32x4x1 --out r",
    );
    assert_eq!(run.code, 0, "{}", run.messages);
    let rows = csv_rows(&folder.path().join("r/results.csv"));
    let cells = rows.iter().map(|row| {
        ["kernel", "work_group_size", "grid", "items", "verified"].map(|name| &*row[name]).join(" ")
    });
    assert_eq!(
        cells.take(2).collect::<Vec<_>>(),
        ["blur 8x8 1000x750 750000 full", "blur 32x4 1000x750 750000 full"]
    );
    assert_eq!(fieldbench(&folder.path().join("r"), "run config.toml --out again").code, 0);
    assert_eq!(fieldbench(folder.path(), "compare r r/again --fail-above 9999%").code, 0);
}

#[test]
fn the_subset_and_our_headers_give_their_known_answers() {
    let folder = folder_with(&[]);
    let mut command = common::command(folder.path(), "run --device opencl:0 --out r");
    let run = common::outcome(command.arg(own("tests/kernels/both_apis.toml")));
    assert!(run.messages.contains("3 ok, 2 skipped, 0 failed"), "{}", run.messages);
}

#[test]
fn floats_are_compared_within_the_tolerance_and_nan_is_no_number() {
    let source = "#define ARGS __global float *out\n\
        __kernel void k(ARGS) { if (CASE < 4 || get_global_id(0)) out[get_global_id(0)] = CASE == 0 ? 1.00001f : CASE == 1 ? 1.01f : CASE < 4 ? NAN : 0; }\n\
        __kernel void plain(ARGS) { out[get_global_id(0)] = CASE == 3 ? NAN : CASE < 4; }";
    let rest = "reference = 'plain'\ntolerance = 1e-4\nabsolute_tolerance = 1e-9\nparameters = { CASE = [0, 1, 2, 3, 4] }\n\
        args = [{ type = 'f32', len = 'items', output = true }]";
    let mut rows = run(source, rest).1;
    rows.sort_by_key(|row| row["CASE"].clone());
    let statuses = Vec::from_iter(rows.iter().map(|row| &*row["status"]));
    assert_eq!(statuses, ["ok", "wrong", "wrong", "ok", "wrong"]);
    assert!(rows[2]["note"].contains("is NaN, not 1.0") && rows[4]["note"].contains("not written"));
}

#[test]
fn buffers_that_change_in_place_are_restored_for_each_run() {
    let source = "__kernel void k(__global uint *sum, __global uint *step) { size_t i = get_global_id(0); sum[i] += step[i]++; }\n\
        __kernel void plain(__global uint *sum, __global uint *step) { sum[get_global_id(0)] = 12; }";
    let rest = "reference = 'plain'\nargs = [{ type = 'u32', len = 64, fill = 5, output = true }, { type = 'u32', len = 64, fill = 7, in_place = true }]";
    assert_eq!(brief(&run(source, rest).1), ["ok full"]);
}

#[test]
fn without_a_reference_a_row_says_so_and_guards_still_hold() {
    let source = "__kernel void k(__global uint *out, __global uint *in) { out[get_global_id(0)] = 1; if (STRAY) in[-1] = 0; }";
    let rows = brief(&run(source, &format!("defines = {{ STRAY = [1, 0] }}\n{TWO_BUFFERS}")).1);
    assert!(
        rows[0] == "wrong the kernel wrote before the start of argument 2, at element -1"
            && rows[1].starts_with("ok none"),
        "{rows:?}"
    );
}

#[test]
fn sizes_and_constraints_may_depend_on_macros_and_the_group() {
    let source = "__kernel void k(__global uint *sums) { if (!get_local_id(0)) sums[get_group_id(0)] = WORK_GROUP_SIZE * SHARE; }\n\
        __kernel void plain(__global uint *sums) { sums[get_group_id(0)] = 16 * SHARE; }";
    let rest = "reference = { kernel = 'plain', launch = 'items / SHARE' }\nparameters = { SHARE = [1, 2, 3, 4] }\nconstraints = ['items % SHARE == 0 && SHARE < 2^2']\n\
        launch = 'items / SHARE'\nargs = [{ type = 'u32', len = 'items / SHARE / work_group_size', output = true }]";
    let rows = run(source, rest).1;
    assert!(
        rows.iter().map(|row| [&row["SHARE"], &row["verified"]]).eq([["1", "full"], ["2", "full"]])
    );
}

fn npy(dtype: &str, order: &str, data: &[u8]) -> Vec<u8> {
    let header = format!(
        "{:<117}\n",
        format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': (8, 8), }}")
    );
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), data].concat()
}

#[test]
fn buffers_come_from_npy_and_raw_files() {
    let folder = folder_with(&[]);
    let words = |convert: fn(u32) -> [u8; 4]| Vec::from_iter((0..64).flat_map(convert));
    fs::write(folder.path().join("out.bin"), words(|word| (2 * word).to_le_bytes())).unwrap();
    let source = "__kernel void k(__global uint *out, __global uint *in) { out[get_global_id(0)] = 2 * in[get_global_id(0)]; }";
    for (file, expected) in [
        (npy("<u4", "False", &words(u32::to_le_bytes)), "1 ok"),
        (npy(">u4", "False", &words(u32::to_be_bytes)), "1 ok"),
        (npy("<u4", "False", &words(u32::to_be_bytes)), "element 1 of argument 1"),
        (npy("<f4", "False", &words(u32::to_le_bytes)), "dtype is `<f4`, not u32"),
        (npy("<u4", "True", &words(u32::to_le_bytes)), "Fortran order"),
        (npy("<u4", "False", &[0; 100]), "are not 64 elements"),
    ] {
        fs::write(folder.path().join("in.npy"), file).unwrap();
        let rest =
            "args = [{ type = 'u32', expected = 'out.bin' }, { type = 'u32', file = 'in.npy' }]";
        let messages = run_in(folder.path(), source, rest).0.messages;
        assert!(messages.contains(expected), "{messages}");
    }
}

#[test]
fn includes_lie_beside_their_file_and_errors_name_the_users_line() {
    let folder = folder_with(&[]);
    fs::create_dir(folder.path().join("lib")).unwrap();
    fs::write(
        folder.path().join("lib/a.h"),
        "\u{feff}#pragma once\r\n#include \"b.h\"\r\n#include \"a.h\"\r\n",
    )
    .unwrap();
    fs::write(folder.path().join("lib/b.h"), "uint seven(void) { return 7; }").unwrap();
    let source = "#include \"lib/a.h\"\n#if BAD == 2\n#include \"absent.h\"\n#include \"lib/a.h\"\n#endif\n/*\n#include \"k.toml\"\n*/\n\
        __kernel void k(__global uint *out, __global uint *in) {\n#if BAD == 1\noops;\n#endif\nout[get_global_id(0)] = seven(); }\n\
        __kernel void plain(__global uint *out, __global uint *in) { out[get_global_id(0)] = 7; }";
    let rest = format!("reference = 'plain'\ndefines = {{ BAD = [0, 1, 2] }}\n{TWO_BUFFERS}");
    let (run, rows) = run_in(folder.path(), source, &rest);
    let rows = brief(&rows);
    assert!(
        run.code == 1
            && rows[0].contains("k.cl:11:")
            && rows[1].contains("k.cl:3:")
            && rows[2].starts_with("ok full"),
        "{rows:?}"
    );
    edit(&folder.path().join("lib/b.h"), "return 7", "return 8");
    assert!(run_in(folder.path(), source, &rest).0.messages.contains("is 8, not 7"));
}

#[test]
fn a_wrong_number_or_kind_of_arguments_is_named() {
    for (parameters, expected) in [
        ("__global uint *a", "does not take the 2 arguments"),
        ("__global uint *a, ulong b", "argument 2 of `k` is not a buffer of u32"),
        ("__global uint *a, __local uint *b", "argument 2 of `k`"),
        ("__global float *a, __global uint *b", "argument 1 of `k`"),
    ] {
        let (run, rows) = run(&format!("__kernel void k({parameters}) {{}}"), TWO_BUFFERS);
        assert!(
            run.code == 1
                && rows[0]["status"] == "build_error"
                && rows[0]["note"].contains(expected),
            "{rows:?}"
        );
    }
    assert!(
        run("__kernel void other() {}", TWO_BUFFERS).1[0]["note"].contains("the source has: other")
    );
}

#[test]
fn mistakes_in_a_custom_bench_exit_2_and_name_their_cause() {
    for (rest, expected) in [
        ("", "needs `args`"),
        ("args = [{ type = 'u33', len = 1 }]", "k.toml:9:"),
        ("args = [{ type = 'u8', lenght = 1 }]", "lenght"),
        ("args = [{ type = 'u8', len = 'itmes' }]", "`itmes` is not a key"),
        ("args = [{ type = 'u8', value = 256 }]", "does not fit"),
        ("args = [{ type = 'u8', len = 'items / 0' }]", "argument 1"),
        ("args = [{ type = 'u64', len = '2^60' }]", "256 GiB"),
        ("args = [{ type = 'u32', len = 9, fill = 'goldilocks' }]", "must divide"),
        ("args = [{ type = 'u8', len = 1, fill = 'randon' }]", "`fill` takes"),
        ("args = [{ type = 'u8', file = 'absent.npy' }]", "absent.npy"),
        ("args = []\nreference = 'k'", "output = true"),
        ("args = []\ndefines = { status = 1 }", "no key or column"),
        ("args = []\nrefrence = 'k'", "did you mean `reference`?"),
    ] {
        let (run, _) = run("__kernel void k() {}", rest);
        assert!(run.code == 2 && run.messages.contains(expected), "{rest}: {}", run.messages);
    }
}

#[test]
fn tune_prints_a_config_that_runs_and_copes_with_a_huge_space() {
    let folder = folder_with(&["examples/scramble.cl", "examples/scramble.toml"]);
    let many = format!("{:?}", Vec::from_iter(1..=1000));
    edit(
        &folder.path().join("scramble.toml"),
        "[1, 2, 4]",
        &format!("[1, 2, 4], A = {many}, B = {many}"),
    );
    assert_eq!(fieldbench(folder.path(), "run scramble.toml").code, 2);
    let tune =
        fieldbench(folder.path(), "tune scramble.toml --device opencl:0 --budget 1s --out t");
    assert!(
        tune.code == 0
            && tune.out.contains("# flags: -DPER_ITEM=")
            && tune.out.contains(" of 6000000 settings"),
        "{}",
        tune.messages
    );
    assert!(RunFolder::open(&folder.path().join("t")).unwrap().records.len() > 1);
    fs::write(folder.path().join("best.toml"), tune.out).unwrap();
    assert!(
        fieldbench(folder.path(), "run best.toml --device opencl:0 --set max_samples=2")
            .messages
            .contains("1 ok")
    );
}
