//! References in another language. NumPy reads and writes the files.

mod common;

use common::{Bench, assert_contains, edit, folder_with};

fn example() -> (Bench, [String; 2]) {
    let files = ["python.cl", "python.toml", "histogram_answer.py", "keep_even_judge.py"];
    let files = files.map(|name| format!("examples/{name}"));
    let bench = Bench { folder: folder_with(&files.each_ref().map(String::as_str)) };
    let config = std::fs::read_to_string(bench.path("python.toml")).unwrap();
    let table = |place| {
        format!("[[bench]]\nwork_group_size = 16{}", config.split("[[bench]]").nth(place).unwrap())
    };
    (bench, [table(1), table(2)])
}

#[test]
fn the_example_passes_and_each_program_catches_a_wrong_kernel() {
    let (bench, tables) = example();
    assert_eq!(bench.verdicts(&tables.concat()), ["ok full: "; 2]);
    assert_contains(
        &bench.fieldbench("run --out out --resume --device opencl:0").messages,
        "Running 0 cases",
    );
    edit(&bench.path("python.cl"), "(0) < count", "(0) + 1 < count");
    edit(&bench.path("python.cl"), "] = values[i];", "] = values[i] + (i % 9999 == 1);");
    let verdicts = bench.verdicts(&tables.concat());
    assert_contains(&verdicts[0], "1 of 256 elements differ");
    assert_contains(
        &verdicts[1],
        "wrong : the judge rejects the output, with exit status: 1: the list has other values",
    );
}

#[test]
fn a_program_that_gives_no_answer_passes_nothing() {
    let (bench, [histogram, keep_even]) = example();
    let start = "import sys, numpy\npath = sys.argv[1] + '/bins.npy'\n";
    for (script, verdict) in [
        ("", "did not write bins.npy"),
        ("import os; os.remove(path)", "did not write bins.npy"),
        ("numpy.save(path, numpy.zeros(256))", "its dtype is `<f8`, not u32"),
        ("numpy.save(path, numpy.zeros(9, 'u4'))", "has 9 elements, and the buffer 256"),
        (
            "1 / 0",
            "crashed : in the reference (python3 histogram_answer.py {dir}): the program ended with exit status: 1: ZeroDivisionError",
        ),
    ] {
        bench.write("histogram_answer.py", &format!("{start}{script}"));
        assert_contains(&bench.verdicts(&histogram).concat(), verdict);
    }
    bench.write("keep_even_judge.py", "");
    assert_contains(&bench.verdicts(&keep_even).concat(), "ok none: the judge also accepts");
    let with_setting = keep_even.replace("{dir}", "{dir}{work_group_size}");
    bench.assert_refused(&with_setting, "reference", "no value for `{work_group_size}`");
    bench.assert_refused(&histogram.replace("{dir}", "."), "reference", "needs `{dir}`");
    bench.assert_refused(
        &histogram.replace("{ command", "{ kernel = 'k', command"),
        "reference",
        "no key `kernel`",
    );
}

#[test]
fn unnamed_arguments_scalars_parameters_and_halves_reach_the_program() {
    let kernel = "__kernel void k(__global half *out, __global const half *in, float scale) {
        vstore_half(scale * vload_half(get_global_id(0), in) + SHIFT, get_global_id(0), out);
    }";
    let script = "import sys, numpy\nload = lambda name: numpy.load(f'{sys.argv[1]}/{name}.npy')\n\
        assert load('arg3').shape == ()\n\
        numpy.save(sys.argv[1] + '/arg1', (load('arg3') * load('arg2').astype('f4') + int(sys.argv[2])).astype('f2'))";
    let bench = Bench::new(&[("k.cl", kernel), ("answer.py", script)]);
    let config = "[[bench]]\nworkload = 'custom'\nsource = 'k.cl'\nkernel = 'k'\nitems = 64\nwork_group_size = 16\n\
        parameters = { SHIFT = [0, 2] }\nreference = { command = ['python3', 'answer.py', '{dir}', '{SHIFT}'] }\n\
        args = [{ type = 'f16', len = 'items', output = true }, { type = 'f16', len = 'items' }, { type = 'f32', value = 3 }]";
    assert_eq!(bench.verdicts(config), ["ok full: "; 2]);
    bench.write("k.cl", &kernel.replace("scale *", "1.02f * scale *"));
    assert!(bench.verdicts(config).iter().all(|verdict| verdict.contains("beyond the tolerance")));
}
