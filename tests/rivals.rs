//! Users' kernels and programs in built-in problems.

mod common;

use std::fs;

use common::{Bench, assert_contains, column, csv_rows, edit, fieldbench, folder_with};

const KERNELS: &str = "
#define P 0x78000001u
__kernel void add(__global uint *out, __global uint *a, __global const uint *b, uint count) {
    size_t i = get_global_id(0);
    if (i < count) { out[i] = (a[i] + b[i]) % P; }
}
__kernel void add_to(__global uint *sum, __global const uint *b, uint count) {
    size_t i = get_global_id(0);
    if (i < count) sum[i] = (sum[i] + b[i]) % P;
}";

const PROGRAM: &str = "import struct, sys
a, b = (struct.unpack('<100I', open(name, 'rb').read()) for name in sys.argv[1:3])
sums = [(x + y) % 0x78000001 for x, y in zip(a, b)]
open(sys.argv[3], 'wb').write(struct.pack('<100I', *sums))
";

const BENCH: &str = "[[bench]]
workload = 'field'
field = 'babybear'
op = 'add'
count = 100
work_group_size = 16
";

const MINE: &str = "[[bench.rival]]
name = 'mine'
source = 'k.cl'
kernel = 'add'
args = ['output', 'input0', 'input1', { type = 'u32', value = 'count' }]
";

const THEIRS: &str = "[[bench.rival]]
name = 'theirs'
command = ['python3', '-IS', 'add.py', '{input0}', '{input1}', '{output}']
";

fn bench() -> Bench {
    Bench::new(&[("k.cl", KERNELS), ("add.py", PROGRAM)])
}

#[test]
fn a_kernel_and_a_program_share_the_table_and_saved_configs_mean_the_same() {
    let bench = bench();
    let (outcome, rows) = bench.run(&format!("{BENCH}{MINE}{THEIRS}"), "--device cpu,opencl:0");
    assert_eq!(outcome.code, 0, "{}", outcome.messages);
    assert_eq!(column(&rows, "variant"), ["reference", "tuned", "mine", "theirs"]);
    assert_eq!(column(&rows, "backend"), ["cpu", "opencl", "opencl", "command"]);
    assert_eq!(column(&rows, "clock"), ["host", "device", "device", "process"]);
    assert_eq!(column(&rows, "verified"), ["full"; 4]);
    assert_eq!(column(&rows, "work_group_size"), ["", "16", "16", ""]);
    assert_contains(&outcome.out, "different clocks");
    assert_contains(&outcome.messages, "python3 -IS add.py {input0}");

    let ranking = bench.fieldbench("compare out --by variant").out;
    let table = ranking.split("\n\n").find(|table| table.contains("opencl")).unwrap();
    ["tuned", "mine kernel=add", "theirs", "different clocks"]
        .iter()
        .for_each(|part| assert_contains(table, part));

    let resumed = bench.fieldbench("run --out out --resume --device cpu,opencl:0");
    assert_contains(&resumed.messages, "Running 0 cases");
    edit(&bench.path("add.py"), "sums =", "sums  =");
    assert_contains(
        &bench.fieldbench("run --out out --resume --device cpu,opencl:0").messages,
        "the file add.py",
    );

    let tuned = bench.fieldbench("tune k.toml --device opencl:0 --set variant=mine --out search");
    let (_, rows) = bench.run(
        &tuned.out.replace("seed = 1", "seed = 1\n[measure]\nmax_samples = 2"),
        "--device opencl:0",
    );
    assert_eq!(column(&rows, "variant"), ["mine"]);
}

#[test]
fn a_kernel_is_held_to_the_problems_check() {
    let bench = bench();
    for (old, new, verdict) in [
        ("% P; }", "% P + (i == 77); }", "record 77 of the output differs"),
        ("(i < count) {", "(i + 1 < count) {", "record 99 of the output was not written"),
        ("(i < count) {", "(i <= count) {", "past the end of `output`"),
        ("% P; }", "% P; if (!i) out[-1] = 0; }", "before the start of `output`"),
        ("% P; }", "% P; a[i] = 0; }", "wrote to `input0`"),
    ] {
        bench.write("k.cl", &KERNELS.replacen(old, new, 1));
        let verdicts = bench.verdicts(&format!("{BENCH}variant = []\n{MINE}"));
        assert_contains(&verdicts.concat(), verdict);
        assert!(verdicts.len() == 1 && verdicts[0].starts_with("wrong"));
    }
    let in_place = format!("{BENCH}variant = []\n{MINE}buffers.input0 = {{ in_place = true }}");
    assert_eq!(bench.verdicts(&in_place), ["ok full: "]);

    fs::rename(bench.path("out"), bench.path("unwatched")).unwrap();
    bench.write("k.cl", KERNELS);
    bench.verdicts(&format!("{BENCH}variant = []\n{MINE}"));
    let gate = bench.fieldbench("compare out unwatched");
    assert_eq!(gate.code, 1);
    assert_contains(&gate.out, "`input0` may now change unchecked");
}

#[test]
fn an_output_can_start_as_an_input_and_is_restored_for_each_run() {
    let rival = MINE.replace("'add'", "'add_to'").replace("'input0', ", "");
    let config = format!("{BENCH}{rival}buffers.output = {{ copy_of = 'input0' }}");
    assert_eq!(bench().verdicts(&config), ["ok full: "; 2]);
}

#[test]
fn a_program_is_held_to_the_problems_check_in_every_run() {
    let bench = bench();
    let later = "import os\nif os.path.exists('ran'): FAULT\nopen('ran', 'w')\nopen(sys.argv[3]";
    for (old, new, verdict) in [
        ("(x + y)", "(x + y + 1)", "100 of 100 records differ"),
        ("'<100I', *sums", "'<101I', *sums, 0", "wrote 404 bytes to {output}, which has 400"),
        ("open(sys.argv[3]", "open('elsewhere'", "did not write {output}"),
        ("sums =", "open(sys.argv[1], 'w')\nsums =", "changed {input0}"),
        ("open(sys.argv[3]", &later.replace("FAULT", "sys.exit()"), "did not write {output}"),
        ("open(sys.argv[3]", &later.replace("FAULT", "sums[5] = 0"), "changes from run to run"),
    ] {
        let _ = fs::remove_file(bench.path("ran"));
        bench.write("add.py", &PROGRAM.replacen(old, new, 1));
        let (outcome, rows) = bench.run(&format!("{BENCH}{THEIRS}"), "--device command");
        assert_eq!((outcome.code, column(&rows, "status")), (1, vec!["wrong"]));
        assert_contains(&rows[0]["note"], verdict);
    }
}

#[test]
fn a_wrong_rival_is_refused_at_its_line() {
    let (bench, config) = (bench(), format!("{BENCH}{MINE}{THEIRS}"));
    for (old, new, place, message) in [
        ("'mine'", "'tuned'", "'tuned'", "choose another name"),
        ("'theirs'", "'mine'", "'mine'", "choose another name"),
        ("kernel =", "reference =", "reference", "has no `reference`"),
        ("kernel =", "count = 5\nkernel =", "count = 5", "has no `count`"),
        ("'input1'", "'inputs'", "'inputs'", "no buffer `inputs`"),
        ("'count'", "'leaves'", "'leaves'", "`leaves` is not a key"),
        ("{input1}", "{input}", "command", "no value for `{input}`"),
        ("'input1'", "'input2'", "'input2'", "its buffers are input0, input1, output"),
        ("{output}", "{count}", "command", "`{output}`"),
        ("kernel =", "buffers.output = { len = 4 }\nkernel =", "len = 4", "is the problem's"),
        ("kernel =", "defines = { count = 1 }\nkernel =", "defines", "no key or column"),
    ] {
        bench.assert_refused(&config.replacen(old, new, 1), place, message);
    }
    bench.assert_refused(
        &format!("[[bench]]\nworkload = 'zkmatmul'\n{THEIRS}"),
        "[[bench.rival]]",
        "takes no rivals",
    );
    assert_contains(&bench.fieldbench("list merkle").out, "input (2097152 bytes)");
}

#[test]
fn the_examples_pass() {
    let folder = folder_with(&[
        "examples/merkle_levels.cl",
        "examples/merkle_levels.toml",
        "examples/gmp.toml",
        "examples/gmp_modexp.py",
    ]);
    for (name, device, variants) in
        [("merkle_levels", "opencl:0", ["tuned", "levels"]), ("gmp", "cpu", ["reference", "gmp"])]
    {
        let arguments =
            format!("run {name}.toml --device {device} --set max_samples=3 --out {name}");
        let outcome = fieldbench(folder.path(), &arguments);
        assert_eq!(outcome.code, 0, "{}", outcome.messages);
        let rows = csv_rows(&folder.path().join(name).join("results.csv"));
        assert_eq!(
            (column(&rows, "variant"), column(&rows, "verified")),
            (variants.into(), vec!["full"; 2])
        );
    }
}
