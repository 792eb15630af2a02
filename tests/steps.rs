//! Users' kernels in several launches, on named buffers.

mod common;

use std::{fs, path::Path};

use common::{Bench, Outcome, csv_rows, edit, fieldbench, folder_with};

/// Prefix sums by Hillis and Steele's method, which reads one buffer and writes the other.
const SCAN: &str = "
__kernel void pass(__global uint *to, __global const uint *from, uint distance) {
    size_t i = get_global_id(0);
    to[i] = from[i] + (i >= distance ? from[i - distance] : 0);
}
__kernel void plain(__global uint *values, uint count) {
    for (uint i = 1; i < count; i++) values[i] += values[i - 1];
}";

const CONFIG: &str = "[measure]
max_samples = 8
[[bench]]
workload = 'custom'
source = 'k.cl'
items = [32, 64]
work_group_size = 16
buffers.values = { type = 'u32', len = 'items', fill = 'random', output = true }
buffers.spare = { type = 'u32', len = 'items', scratch = true }
reference = { kernel = 'plain', launch = 1, work_group_size = 1, args = ['values', { type = 'u32', value = 'items' }] }
[[bench.steps]]
kernel = 'pass'
repeat = 'log2(items)'
swap = ['values', 'spare']
args = ['spare', 'values', { type = 'u32', value = '2^step' }]
";

fn run_scan(folder: &Path, out: &str, (old, new): (&str, &str)) -> Outcome {
    assert!(SCAN.contains(old) || CONFIG.contains(old), "{old}");
    fs::write(folder.join("k.cl"), SCAN.replacen(old, new, 1)).unwrap();
    fs::write(folder.join("k.toml"), CONFIG.replacen(old, new, 1)).unwrap();
    fieldbench(folder, &format!("run k.toml --device opencl:0 --out {out}"))
}

fn verdicts(folder: &Path) -> Vec<String> {
    let rows = csv_rows(&folder.join("results.csv"));
    rows.iter().map(|row| format!("{} {}{}", row["status"], row["verified"], row["note"])).collect()
}

#[test]
fn the_sum_runs_resumes_and_tunes_and_its_saved_configs_mean_the_same() {
    let folder = folder_with(&["examples/sum.cl", "examples/sum.toml"]);
    let path = folder.path();
    let options = "--device opencl:0 --set max_samples=4 --set work_group_size=16,64";
    for arguments in [
        format!("run sum.toml {options} --out r"),
        format!("run sum.toml {options} --out r --resume"),
        "run r/config.toml --device opencl:0 --out again".into(),
        "compare r again --fail-above 99999%".into(),
    ] {
        let run = fieldbench(path, &arguments);
        assert_eq!(run.code, 0, "{arguments}: {}", run.messages);
    }
    assert_eq!(verdicts(&path.join("r")), ["ok full"; 2]);
    assert_eq!(csv_rows(&path.join("r/results.csv"))[0]["kernel"], "add_groups+add_all");

    let tune = fieldbench(path, &format!("tune sum.toml {options} --out t"));
    assert_eq!(tune.code, 0, "{}", tune.messages);
    fs::write(path.join("best.toml"), tune.out).unwrap();
    let best = "run best.toml --device opencl:0 --set max_samples=4 --out best";
    assert_eq!(fieldbench(path, best).code, 0);
    assert_eq!(verdicts(&path.join("best")), ["ok full"]);

    edit(
        &path.join("sum.toml"),
        "[bench.reference]\nkernel = \"add_plainly\"",
        "[bench.reference]\nkernel = \"add_all\"",
    );
    assert_eq!(fieldbench(path, &format!("run sum.toml {options} --out own")).code, 0);
    assert_eq!(verdicts(&path.join("own")), ["ok consistent"; 2]);
    assert_eq!(fieldbench(path, "compare r own --fail-above 99999%").code, 1);
}

#[test]
fn the_output_is_the_buffer_with_its_name_after_an_odd_or_an_even_number_of_swaps() {
    let folder = folder_with(&[]);
    let run = run_scan(folder.path(), "r", ("", ""));
    assert_eq!(run.code, 0, "{}", run.messages);
    assert_eq!(verdicts(&folder.path().join("r")), ["ok full"; 2]);
}

#[test]
fn a_fault_in_any_repeat_is_caught() {
    let folder = folder_with(&[]);
    for (number, (change, note)) in [
        (("log2(items)", "log2(items) - 1"), "`values`"),
        (("swap = ['values', 'spare']", ""), "`values`"),
        (("to[i] =", "if (i != 5 || distance != 1) to[i] ="), "`values`"),
        (("to[i] =", "if (distance == 4) to[-1] = 7; to[i] ="), "before the start"),
    ]
    .into_iter()
    .enumerate()
    {
        let run = run_scan(folder.path(), &format!("r{number}"), change);
        assert_eq!(run.code, 1, "{change:?}: {}", run.messages);
        for verdict in verdicts(&folder.path().join(format!("r{number}"))) {
            assert!(
                verdict.starts_with("wrong") && verdict.contains(note),
                "{change:?}: {verdict}"
            );
        }
    }
}

#[test]
fn a_wrong_step_is_refused_with_its_line_or_its_cause() {
    let folder = folder_with(&[]);
    for (change, message) in [
        (("args = ['spare'", "args = ['spaer'"), "k.toml:15:"),
        (("args = ['spare'", "args = [{ type = 'u32', len = 1 }"), "move this one to `buffers`"),
        (("'values', 'spare']", "'values', 'values']"), "k.toml:14:"),
        (("repeat = 'log2(items)'", "repeats = 2"), "did you mean `repeat`?"),
        (("repeat = 'log2(items)'", ""), "`step` is not a key"),
        (("log2(items)", "2^40"), "1024 launches"),
        (("log2(items)", "0"), "no step is launched"),
        (("log2(items)", "log2(items + 1)"), "log2(items + 1)"),
        (("len = 'items', scratch", "len = 1, scratch"), "one type and length"),
        (("work_group_size = 16", "kernel = 'pass'"), "each step has its own `kernel`"),
        (("kernel = 'plain', ", ""), "in place of `steps`"),
    ] {
        let run = run_scan(folder.path(), "r", change);
        assert!(run.code == 2 && run.messages.contains(message), "{change:?}: {}", run.messages);
    }
}

#[test]
fn the_gate_sees_a_check_that_is_lost_with_a_change_of_steps() {
    let folder = folder_with(&[]);
    let path = folder.path();
    let source = "
        __kernel void copy(__global uint *to, __global uint *from) { to[get_global_id(0)] = from[get_global_id(0)]; }
        __kernel void flip(__global uint *to, __global uint *from) { to[get_global_id(0)] = ~from[get_global_id(0)]; }
        __kernel void plain(__global uint *to, __global uint *from) { to[get_global_id(0)] = -1 - from[get_global_id(0)]; }";
    fs::write(path.join("k.cl"), source).unwrap();
    let bench = "[measure]\nmax_samples = 8\n[[bench]]\nworkload = 'custom'\nsource = 'k.cl'
        items = 64\nwork_group_size = 16
        buffers.a = { type = 'u32', len = 64 }
        buffers.b = { type = 'u32', len = 64, scratch = true }
        buffers.c = { type = 'u32', len = 64, output = true }";
    let reference = "reference = { kernel = 'plain', args = ['c', 'a'] }";
    for (name, swap, second, reference, code) in [
        ("old", "", "kernel = 'flip', args = ['c', 'b']", reference, 0),
        ("swapped", ", swap = ['a', 'b']", "kernel = 'flip', args = ['c', 'a']", reference, 1),
        ("unchecked", "", "kernel = 'copy', args = ['c', 'b']", "", 1),
    ] {
        let steps =
            format!("steps = [{{ kernel = 'copy', args = ['b', 'a']{swap} }}, {{ {second} }}]");
        fs::write(path.join("k.toml"), [bench, &steps, reference].join("\n")).unwrap();
        let run = fieldbench(path, &format!("run k.toml --device opencl:0 --out {name}"));
        assert_eq!(run.code, 0, "{}", run.messages);
        let gate = fieldbench(path, &format!("compare old {name} --fail-above 99999%"));
        assert_eq!((gate.code, gate.out.contains("CHECK LOST")), (code, code == 1), "{}", gate.out);
    }
}

#[test]
fn a_fault_that_shows_only_in_a_case_points_at_its_line() {
    let config = "[[bench]]\nworkload = 'merkle'\n\
        [[bench]]\nworkload = 'custom'\nsource = 'k.cl'\nitems = [4, 8]\nwork_group_size = 4\n\
        defines = { N = [2, 1] }\nconstraints = [\n'N > 0',\n'8 / N > 0',\n]\nbytes = '4 * N'\n\
        reference = { kernel = 'k', args = ['a'], launch = '2 * N' }\n\
        buffers.b = { type = 'u32', len = '1 * items' }\n\
        [bench.buffers.a]\ntype = 'u32'\nlen = 'items'\nfill = [5, 6]\nexpected = 7\n\
        [[bench.steps]]\nkernel = 'k'\nargs = ['a']\n\
        [[bench.steps]]\nkernel = 'k'\nrepeat = 2\nswap = ['a', 'b']\nlaunch = '3 * N'\n\
        work_group_size = '5 * N'\nargs = [\n'a',\n{ type = 'u8', value = '6 * N' },\n\
        { type = 'u8', local = true, len = '7 * N' },\n]\n";
    let bench = Bench::new(&[("k.cl", "__kernel void k() {}"), ("k.toml", config)]);
    assert_eq!(bench.fieldbench("run k.toml --dry-run --device opencl:0").code, 0);
    for (old, new, place, message) in [
        ("1 * items", "8 * items", "swap", "need one type and length"),
        ("repeat = 2", "repeat = 5000", "repeat", "may have 1024 launches"),
        ("repeat = 2", "repeat = -1", "repeat", "a whole number from 0"),
        ("expected = 7", "expected = [1, 2, 3]", "expected", "3 values for 4 elements"),
        ("expected = 7", "expected = [1, 2, 3, 4]", "expected", "4 values for 8 elements"),
        ("[5, 6]", "[5, 6, 7]", "fill", "do not repeat evenly"),
        ("'items'", "'items - 4'", "items - 4", "a whole number from 1"),
        ("8 / N", "8 / (N - 1)", "8 / (N - 1)", "N=1"),
        ("4 * N", "N - 1", "bytes", "a number above 0"),
        ("2 * N", "N - 2", "reference", "in the reference"),
        ("3 * N", "N - 1", "N - 1", "step 2"),
        ("5 * N", "50000 * N", "50000", "a group may have"),
        ("6 * N", "200 * N", "200", "does not fit the type u8"),
        ("7 * N", "N - 1", "N - 1", "argument 3"),
    ] {
        bench.assert_refused(&config.replace(old, new), place, message);
    }
    for command in ["run", "tune"] {
        let refused = bench.fieldbench(&format!(
            "{command} k.toml --device opencl:0 --set workload=custom --set items=3"
        ));
        assert!(
            refused.code == 2 && refused.messages.contains("| fill = [5, 6]"),
            "{}",
            refused.messages
        );
    }
}
