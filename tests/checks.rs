//! No wrong kernel of a user's passes, and no right one fails.

mod common;

use std::{fs, path::Path};

use common::{Outcome, Row, csv_rows, edit, fieldbench, folder_with};

/// `plain` is right, and `k` has the body that a test gives it.
const START: &str = "#define ARGS __global uint *out, __global uint *in\n#define I get_global_id(0)\n\
    __kernel void plain(ARGS) { out[I] = in[I] / 4; }\n";
const ARGS: &str =
    "args = [{ type = 'u32', len = 'items', output = true }, { type = 'u32', len = 'items' }]";

fn write_bench(folder: &Path, source: &str, keys: &str) {
    fs::write(folder.join("k.cl"), format!("{START}{source}")).unwrap();
    let defaults = ["kernel = 'k'", "items = 256", "work_group_size = 16", ARGS];
    let is_given =
        |line: &str| keys.lines().any(|own| own.split(' ').next() == line.split(' ').next());
    let defaults = Vec::from_iter(defaults.into_iter().filter(|line| !is_given(line))).join("\n");
    let bench = format!("[[bench]]\nworkload = 'custom'\nsource = 'k.cl'\n{defaults}\n{keys}");
    fs::write(folder.join("k.toml"), format!("[measure]\nmax_samples = 4\n{bench}")).unwrap();
}

/// The rows are in the order of `CASE`, if there is such a macro.
fn run_in(folder: &Path, arguments: &str) -> (Outcome, Vec<Row>) {
    let _ = fs::remove_dir_all(folder.join("r"));
    let run = fieldbench(folder, &format!("{arguments} --device opencl:0 --out r"));
    let mut rows = if run.code == 2 { vec![] } else { csv_rows(&folder.join("r/results.csv")) };
    rows.sort_by_key(|row| row.get("CASE").cloned());
    (run, rows)
}

fn run(source: &str, keys: &str) -> (Outcome, Vec<Row>) {
    let folder = folder_with(&[]);
    write_bench(folder.path(), source, keys);
    run_in(folder.path(), "run k.toml")
}

/// Each row must have its status and `verified`, and the text after a colon in its note.
#[track_caller]
fn assert_rows((run, rows): &(Outcome, Vec<Row>), expected: &[&str]) {
    assert_eq!(rows.len(), expected.len(), "{}", run.messages);
    for (row, expected) in rows.iter().zip(expected) {
        let (verdict, note) = expected.split_once(": ").unwrap_or((expected, ""));
        let found = format!("{} {}", row["status"], row["verified"]);
        assert!(
            found.trim() == verdict && row["note"].contains(note),
            "{found}: {}\nis not {expected}",
            row["note"]
        );
    }
}

/// Runs `k` with each body in turn, and requires the verdict beside it.
#[track_caller]
fn assert_bodies(keys: &str, cases: &[(&str, &str)]) {
    let bodies = cases
        .iter()
        .enumerate()
        .map(|(case, (body, _))| format!("if (CASE == {case}) {{ {body} }}"));
    let source = format!("__kernel void k(ARGS) {{ {} }}", String::from_iter(bodies));
    let keys = format!("defines = {{ CASE = {:?} }}\n{keys}", Vec::from_iter(0..cases.len()));
    assert_rows(&run(&source, &keys), &Vec::from_iter(cases.iter().map(|case| case.1)));
}

#[test]
fn the_reference_covers_all_items_whatever_the_launch() {
    let source = "__kernel void k(ARGS) { for (int i = 0; i < (CASE == 2 ? 1 : CASE); i++) out[I * CASE + i] = in[I * CASE + i] / 4; }";
    let rows =
        run(source, "reference = 'plain'\nlaunch = 'items / CASE'\ndefines = { CASE = [4, 1, 2] }");
    assert_rows(&rows, &["ok full", "wrong: element 1 of argument 1 was not written", "ok full"]);
    assert!(rows.1[1]["note"].contains("128 of 256 elements differ"));
}

const SHARED_HELPER: &str = "uint f(uint x) { return x + CASE; }\n__kernel void k(ARGS) { out[I] = f(in[I] / 4); }\n\
    __kernel void other(ARGS) { out[I] = f(in[I] >> 2); }";

#[test]
fn only_parameters_may_change_the_answer() {
    let rows = run(SHARED_HELPER, "reference = 'other'\ndefines = { CASE = [2, 1, 9] }");
    assert_rows(
        &rows,
        &[
            "wrong: move it from `defines` to `parameters`",
            "ok full",
            "wrong: the largest error is 7",
        ],
    );
    let rows = run(SHARED_HELPER, "reference = 'other'\nparameters = { CASE = [2, 1] }");
    assert_rows(&rows, &["ok full", "ok full"]);
    let rows = run(SHARED_HELPER, "reference = 'k'\ndefines = { CASE = [1, 2] }");
    assert_rows(&rows, &["ok consistent", "wrong"]);
}

#[test]
fn set_saved_configs_and_tune_keep_the_references_first_values() {
    let folder = folder_with(&[]);
    write_bench(
        folder.path(),
        SHARED_HELPER,
        "reference = 'other'\ndefines = { CASE = [1, 2] }\nparameters = { P = 5 }",
    );
    assert_rows(
        &run_in(folder.path(), "run k.toml --set CASE=2"),
        &["wrong: The reference has CASE=1"],
    );
    fs::copy(folder.path().join("r/config.toml"), folder.path().join("saved.toml")).unwrap();
    assert_rows(&run_in(folder.path(), "run saved.toml"), &["wrong"]);

    let tune = run_in(folder.path(), "tune k.toml").0;
    assert!(tune.out.contains("-DP=5 -DCASE=1") && !tune.out.contains("unchecked"), "{}", tune.out);
    fs::write(folder.path().join("best.toml"), tune.out).unwrap();
    assert_rows(&run_in(folder.path(), "run best.toml --set CASE=2,1"), &["ok full", "wrong"]);

    edit(&folder.path().join("k.toml"), "reference = 'other'", "");
    let tune = run_in(folder.path(), "tune k.toml").0;
    assert!(
        tune.out.contains("but unchecked") && tune.messages.contains("is unchecked"),
        "{}",
        tune.out
    );
}

#[test]
fn a_reference_may_have_its_own_source_launch_and_arguments() {
    let folder = folder_with(&[]);
    let alone = "__kernel void k(__global uint *in, uint n, __global uint *out) { printf(\"reference ran\\n\"); \
        for (uint i = 0; i < n; i++) out[i] = in[i] / DIVISOR; }";
    fs::write(folder.path().join("alone.cl"), alone).unwrap();
    let keys = "defines = { CASE = [0, 1, 2] }\nreference = { source = 'alone.cl', defines = { DIVISOR = 4 }, launch = 1, \
        work_group_size = 1, args = [{ type = 'u32', len = 'items' }, { type = 'u32', value = 'items' }, \
        { type = 'u32', len = 'items', output = true }] }";
    write_bench(
        folder.path(),
        "__kernel void k(ARGS) { out[I] = in[I] / (CASE == 1 ? 5 : 4); }",
        keys,
    );
    let rows = run_in(folder.path(), "run k.toml");
    assert_rows(&rows, &["ok full", "wrong", "ok full"]);
    // Once for each of two poisons, though the wrong case cost a worker.
    assert_eq!(rows.0.messages.matches("reference ran").count(), 2);
    fs::copy(folder.path().join("r/config.toml"), folder.path().join("saved.toml")).unwrap();
    assert_rows(&run_in(folder.path(), "run saved.toml --set CASE=2"), &["ok full"]);
}

#[test]
fn the_reference_takes_a_group_size_that_the_device_can_run() {
    let rows = run(
        "__kernel void k(ARGS) { out[I] = in[I] / 4; }",
        "reference = 'plain'\nwork_group_size = [65536, 8]",
    );
    assert_rows(&rows, &["skipped", "ok full"]);
}

#[test]
fn a_reference_that_shows_nothing_verifies_nothing() {
    let floats = |fill| {
        format!("reference = 'r'\nargs = [{{ type = 'f32', len = 'items', output = true{fill} }}]")
    };
    for (kernel, reference, fill, expected) in [
        ("out[I] = NAN", "out[I] = NAN", "", "ok none: only NaN"),
        ("if (I) out[I] = NAN", "if (I) out[I] = NAN", ", fill = 0", "ok none: only NaN"),
        ("out[I] = 1", "if (I) out[I] = 1", "", "ok none: leaves 1 of the 256 elements"),
        ("if (I) out[I] = 1", "if (I) out[I] = 1", "", "ok none: verifies nothing"),
        (
            "if (I > 1) out[I] = 1",
            "if (I) out[I] = 1",
            "",
            "wrong: element 1 of argument 1 was not written",
        ),
        ("", "", "", "wrong: not written"),
        ("", "", ", fill = 0", "ok none: changes no output"),
        ("out[I] += 1", "out[I] += 1", "", "wrong: in the reference (`r`): two runs differ"),
        (
            "out[I] = 1",
            "out[I + 1] = 1",
            "",
            "wrong: wrote past the end of argument 1, at element 256",
        ),
        ("if (I) out[I] = 1", "if (I) out[I] = 1", ", fill = 0", "ok full"),
        ("", "out[I] += 1e-6f", ", fill = 1", "ok none: changes no output beyond its tolerance"),
    ] {
        let source = format!(
            "__kernel void k(__global float *out) {{ {kernel}; }}\n__kernel void r(__global float *out) {{ {reference}; }}"
        );
        assert_rows(&run(&source, &floats(fill)), &[expected]);
    }
}

#[test]
fn no_run_may_use_what_its_output_held() {
    let reads = "wrong: may read an output";
    assert_bodies(
        "reference = 'plain'",
        &[
            ("if (out[I] >> 30) out[I] = in[I] / 4;", reads),
            ("out[I] += in[I] / 4;", reads),
            ("out[I] = min(out[I], in[I] / 4);", reads),
            ("out[I] = max((int)out[I], (int)(in[I] / 4));", reads),
            ("if (out[I] != in[I] / 4) out[I] = in[I] / 4;", "ok full"),
        ],
    );
    assert_bodies(
        "",
        &[
            ("out[I] += in[I];", "wrong: depends on what memory held"),
            ("if (I != 77) out[I] = 1;", "wrong: element 77 of argument 1 was not written"),
            ("out[I] = 0xa5a5a5a5;", "ok none"),
        ],
    );
}

#[test]
fn an_input_may_change_only_with_leave() {
    let cases = |change| {
        [
            ("out[I] = in[I] / 4; in[I] = 0;", change),
            ("out[I] = in[I] / 4; if (!I) out[300] = 1;", "wrong: at element 300"),
        ]
    };
    assert_bodies(
        "reference = 'plain'",
        &cases("wrong: wrote to argument 2, which is an input: 256 of"),
    );
    let in_place = ARGS.replace("'items' }]", "'items', in_place = true }]");
    assert_bodies(&format!("reference = 'plain'\n{in_place}"), &cases("ok full"));
    assert_bodies("reference = 'k'", &cases("ok consistent"));
    // The input starts 12 KiB after the output.
    let far = "out[I] = in[I] / 4; if (I == 5) out[3072 + 5] = 1;";
    assert_bodies(
        "reference = 'plain'",
        &[(far, "wrong: 1 of its elements changed, the first at 5")],
    );
}

#[test]
fn scratch_is_poisoned_before_each_run_and_not_checked() {
    let source = "__kernel void k(ARGS, __global uint *kept) { if (!CASE || kept[I] >> 30) kept[I] = in[I] / 4; out[I] = kept[I]; }";
    let args = ARGS.replace("}]", "}, { type = 'u32', len = 'items', scratch = true }]");
    let keys = format!(
        "defines = {{ CASE = [0, 1] }}\n{args}\nreference = {{ kernel = 'plain', {ARGS} }}"
    );
    assert_rows(&run(source, &keys), &["ok full", "wrong: may read an output or a scratch buffer"]);
}

/// The processor's cycle counter stands in for a race that spoils one run in fifty.
#[cfg(target_arch = "x86_64")]
#[test]
fn a_sample_that_is_wrong_fails_its_case() {
    let source = "__kernel void k(ARGS) { out[I] = in[I] / 4; if (I == 9 && __builtin_ia32_rdtsc() % 1009 < 20) out[I] ^= 2; }";
    let folder = folder_with(&[]);
    write_bench(folder.path(), source, "reference = 'plain'\nwork_group_size = [1, 2, 4, 8]");
    let rows = run_in(folder.path(), "run k.toml --set min_samples=2000 --set max_samples=2000");
    assert_rows(&rows, &["wrong: 1 of 256 elements differ"; 4]);
    assert!(rows.1.iter().any(|row| row["note"].contains("changes from run to run")));
}

#[test]
fn a_parameter_that_no_argument_can_fill_is_a_build_error() {
    let types = "typedef struct { ulong words[4]; } Big; typedef struct { uint a, b; } Pair; typedef double real;\n";
    let (scalar, buffer) = ("{ type = 'u64', value = 1 }", "{ type = 'u64', len = 1 }");
    for (parameter, argument, expected) in [
        ("Big x", scalar, "build_error: argument 1 of `k` is not one u64"),
        ("real x", scalar, "build_error: declared as `real`"),
        ("sampler_t x", scalar, "build_error: sampler_t"),
        ("read_only image2d_t x", buffer, "build_error: image2d_t"),
        ("__global real *x", buffer, "build_error: is not a buffer of u64"),
        ("Pair x", scalar, "ok none"),
        ("__global Big *x", buffer, "ok none"),
        ("real x", "{ type = 'f64', value = 1 }", "ok none"),
    ] {
        let source = format!("{types}__kernel void k({parameter}) {{}}");
        assert_rows(&run(&source, &format!("args = [{argument}]")), &[expected]);
    }
}

#[test]
fn too_much_local_memory_is_skipped_and_an_empty_source_is_named() {
    let source = "__kernel void k(ARGS) { __local uint tile[1 << 24]; tile[in[I] >> 8] = 1; barrier(CLK_LOCAL_MEM_FENCE); out[I] = tile[I]; }";
    assert_rows(&run(source, ""), &["skipped: bytes of local memory"]);
    let folder = folder_with(&[]);
    write_bench(folder.path(), "", "");
    fs::write(folder.path().join("k.cl"), "// Nothing.").unwrap();
    assert_rows(&run_in(folder.path(), "run k.toml"), &["build_error: the source has no kernels"]);
}

#[test]
fn mistakes_in_references_and_parameters_exit_2_and_name_their_cause() {
    let partial_sums = ARGS.replacen("'items'", "'items / work_group_size'", 1);
    for (keys, expected) in [
        ("reference = { kernal = 'plain' }", "did you mean `kernel`?"),
        ("reference = { source = 'absent.cl' }", "absent.cl"),
        ("reference = { launch = 'itmes' }", "`itmes`"),
        ("reference = { work_group_size = [1, 2] }", "expected one value"),
        ("reference = { args = [{ type = 'f32', len = 1, output = true }] }", "[u32], not [f32]"),
        ("reference = { defines = { R = 1 } }\nparameters = { R = 2 }", "`R` is a parameter"),
        ("defines = { R = 1 }\nparameters = { R = 2 }", "not both"),
        ("args = [{ type = 'u8', len = 1, scratch = true, output = true }]", "`scratch`"),
        (
            &format!("reference = 'plain'\nwork_group_size = [8, 16]\n{partial_sums}"),
            "to `parameters`",
        ),
    ] {
        let (run, _) = run("", keys);
        assert!(run.code == 2 && run.messages.contains(expected), "{keys}: {}", run.messages);
    }
}

#[test]
fn a_guard_absorbs_no_usual_change_of_a_float() {
    for (element, change) in
        [("f32", "y[I] + 1"), ("f64", "y[I] + 1"), ("f32", "fmax(y[I], 0)"), ("f32", "y[I - 1]")]
    {
        let real = if element == "f32" { "float" } else { "double" };
        let source = format!(
            "__kernel void k(__global {real} *y) {{ if (I < 250) y[I] = 1; if (I == 251 - AT) y[I] = {change}; }}"
        );
        let at = usize::from(!change.contains("I - 1"));
        let keys = format!(
            "items = 252\ndefines = {{ AT = {at} }}\nargs = [{{ type = '{element}', len = 250, output = true, fill = 0 }}]"
        );
        assert_rows(&run(&source, &keys), &["wrong: past the end of argument 1"]);
    }
}

#[test]
fn what_a_check_leaves_open_is_said() {
    let changes = "__kernel void r(ARGS) { out[I] = in[I] / 4; in[I] = 0; }\n__kernel void k(ARGS) { out[I] = in[I] / 4; }";
    assert_rows(
        &run(changes, "reference = 'r'"),
        &["ok full: the reference changes argument 2, which is not checked"],
    );

    let small = "__kernel void r(__global float *y) { y[I] = 0.01f; }\n__kernel void k(__global float *y) { y[I] = 0; }";
    let keys = "reference = 'r'\nabsolute_tolerance = 0.1\nargs = [{ type = 'f32', len = 'items', output = true }]";
    assert_rows(&run(small, keys), &["ok none: zeros are within the tolerance"]);

    let keys =
        "reference = 'other'\ndefines = { CASE = [8, 16] }\nconstraints = ['CASE == group_x']";
    assert_rows(&run(SHARED_HELPER, keys), &["wrong: break the constraint `CASE == group_x`"]);

    let folder = folder_with(&[]);
    let keys = "reference = 'plain'\nargs = [{ type = 'u32', expected = 'e.bin' }, { type = 'u32', len = 'items', fill = 8 }]";
    write_bench(folder.path(), "__kernel void k(ARGS) { out[I] = 0; }", keys);
    fs::write(folder.path().join("e.bin"), [0; 1024]).unwrap();
    assert_rows(
        &run_in(folder.path(), "run k.toml"),
        &["ok full: e.bin is taken as the right output, but the reference differs"],
    );
}

#[test]
fn a_references_own_buffers_pair_with_the_benchs_however_they_are_spelt() {
    let source = "__kernel void k(ARGS, __global uint *b) { out[I] = in[I] - b[I]; }\n\
        __kernel void same(ARGS, __global uint *b) { out[I] = in[I] - b[I]; }\n\
        __kernel void swapped(ARGS, __global uint *a) { out[I] = a[I] - in[I]; }";
    let args = |[a, b]: [&str; 2]| {
        format!(
            "args = [{{ type = 'u32', len = 'items', output = true }}, {{ type = 'u32', len = '{a}' }}, {{ type = 'u32', len = '{b}' }}]"
        )
    };
    for (kernel, own) in [("same", ["items", "items"]), ("swapped", ["items", "items + 8"])] {
        let keys = format!(
            "{}\nreference = {{ kernel = '{kernel}', {} }}",
            args(["items + 8", "items"]),
            args(own)
        );
        assert_rows(&run(source, &keys), &["ok full"]);
    }
}
