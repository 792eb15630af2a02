//! The forms in which people write kernels and their configs.

mod common;

use std::fs;

use common::{Bench, assert_contains, column, folder_with};

const START: &str = "[[bench]]\nworkload = 'custom'\nkernel = 'k'\n";

#[test]
fn vectors_and_structures_arrive_by_value_and_a_wrong_layout_is_named() {
    let bench = Bench {
        folder: folder_with(&["tests/kernels/by_value.cl", "tests/kernels/by_value.toml"]),
    };
    let config = fs::read_to_string(bench.path("by_value.toml")).unwrap();
    assert_eq!(bench.verdicts(&config), ["ok full: "]);
    assert_contains(
        &bench.fieldbench("run --out out --resume --device opencl:0").messages,
        "Running 0 cases",
    );
    for (old, new, verdict) in [
        ("14, 16, 17", "14, 16, 18", "element 8 of argument 1 is 17, not 18"),
        ("[15, 16]", "[15, 16, 0]", "argument 4 of `by_value` is not a structure of 24 bytes"),
        ("u32x2", "f32x2", "argument 3 of `by_value` is not a vector of f32"),
    ] {
        assert_contains(&bench.verdicts(&config.replace(old, new)).concat(), verdict);
    }
    bench.assert_refused(&config.replace("u32x2", "u32x5"), "u32x5", "`type` takes");
    bench.assert_refused(&config.replace("[13, 14]", "[13, 14, 15]"), "u32x2", "takes 2 values");
    bench.assert_refused(
        &config.replace("16, 17]", "16, 'group_x']"),
        "expected",
        "one right answer",
    );
    bench.assert_refused(&config.replace("16, 17]", "16, 0.5]"), "expected", "does not fit");
    bench.assert_refused(&config.replace("[13, 14]", "[]"), "u32x2", "at least one value");
    bench.assert_refused(&config.replace("[13, 14]", "[13, 'N']"), "u32x2", "`N` is not a key");
}

#[test]
fn a_type_follows_its_macro() {
    let bench = Bench::new(&[(
        "k.cl",
        "__kernel void k(__global T *data) { data[get_global_id(0)] *= 2; }",
    )]);
    let config = format!(
        "{START}source = 'k.cl'\nitems = 8\nwork_group_size = 1\nreference = 'k'\nlaunch = 'items / N'\n\
         defines = {{ T = ['int', 'int4'], N = [1, 4] }}\nconstraints = \"(N == 4) == (T == 'int4')\"\n\
         args = [{{ type = 'T', len = 'items / N', fill = [1, 2], expected = [2, 4, 2, 4, 2, 4, 2, 4] }}]"
    );
    assert_eq!(bench.verdicts(&config), ["ok full: "; 2]);
    let config = config.replace("int4", "float4");
    bench.write("k.toml", &config);
    assert_contains(&bench.fieldbench("run k.toml --device opencl:0").messages, "to `parameters`");
    let config = config.replace("defines", "parameters").replace("reference = 'k'\n", "");
    assert_eq!(bench.verdicts(&config), ["ok full: "; 2]);
}

#[test]
fn options_include_paths_and_a_list_of_sources_reach_the_compiler() {
    let bench = Bench::new(&[
        ("first.opencl", "// For C++.\nR\"(\n#include <lib/two.h>\n)\"\n// The end.\n"),
        ("headers/lib/two.h", "#define TWO 2"),
        (
            "k.cl",
            "__kernel void k(__global int *out) {\n#ifdef __FAST_RELAXED_MATH__\n*out = 7;\n#else\n*out = TWO + N;\n#endif\n}",
        ),
    ]);
    let config = format!(
        "{START}source = ['first.opencl', 'k.cl']\ninclude_paths = 'headers'\nitems = 1\nwork_group_size = 1\n\
         compiler_options = ['-DN=6', '-D N=5', '-cl-fast-relaxed-math', '--use_fast_math', '-DN -cl-nonsense']\n\
         args = [{{ type = 'i32', expected = 7 }}]"
    );
    let (_, mut rows) = bench.run(&config, "--device opencl:0");
    rows.sort_by_key(|row| row["status"].clone());
    assert_eq!(column(&rows, "status"), ["build_error", "ok", "ok", "skipped", "wrong"]);
    assert_eq!(rows[4]["compiler_options"], "'-DN=6");
    bench.write("headers/lib/two.h", "#define TWO 3");
    assert_contains(
        &bench.fieldbench("run --out out --resume --device opencl:0").messages,
        "Changed: the file headers/lib/two.h.",
    );
    bench.assert_refused(
        &format!("{config}\ndefines = {{ N = 5 }}"),
        "-DN=6",
        "has a value already",
    );
    bench.assert_refused(&config.replace("-DN=6", "-Iheaders"), "-Iheaders", "`include_paths`");
    bench.assert_refused(&config.replace("'headers'", "'gone'"), "'gone'", "no folder `gone`");
    bench.assert_refused(&config.replace("'k.cl'", "'gone.cl'"), "gone.cl", "gone.cl");
}

#[test]
fn a_define_follows_the_group_size_in_the_kernel_and_in_expressions() {
    let kernel = "__kernel void k(__global int *out, int twice) {
        *out = block_size_x == get_local_size(0) && twice == TWICE && twice == 2 * block_size_x;
    }";
    let config = format!(
        "{START}source = 'k.cl'\nitems = 16\nwork_group_size = {{ from = 2, to = 20, times = 2 }}\n\
         defines = {{ block_size_x = 'GROUP_X', TWICE = 'GROUP_X * 2' }}\nconstraints = 'block_size_x != 4'\n\
         args = [{{ type = 'i32', expected = 1 }}, {{ type = 'i32', value = 'TWICE' }}]"
    );
    let bench = Bench::new(&[("k.cl", kernel)]);
    let (outcome, rows) = bench.run(&config, "--device opencl:0");
    assert_eq!((outcome.code, column(&rows, "work_group_size")), (0, vec!["2", "8", "16"]));
    for (new, message) in [
        ("to = 1", "goes up"),
        ("to = 20, by = 2", "no key `by`"),
        ("to = 20, step = 2", "goes up"),
    ] {
        bench.assert_refused(&config.replace("to = 20", new), new, message);
    }
}

#[test]
fn a_required_size_is_the_sweep_and_the_references_size() {
    let kernel = "__kernel __attribute__((reqd_work_group_size(WGS, 1, 1)))
        void k(__global int *out) { out[get_global_id(0)] = get_global_id(0); }
        __kernel __attribute__((reqd_work_group_size(6, 1, 1)))
        void plain(__global int *out) { out[get_global_id(0)] = get_global_id(0); }";
    let config = format!(
        "{START}source = 'k.cl'\nitems = 24\ndefines = {{ WGS = [3, 12] }}\nreference = 'plain'\n\
         args = [{{ type = 'i32', len = 'items', output = true }}]"
    );
    let (_, rows) = Bench::new(&[("k.cl", kernel)]).run(&config, "--device opencl:0");
    assert_eq!(
        (column(&rows, "work_group_size"), column(&rows, "verified")),
        (vec!["3", "12"], vec!["full"; 2])
    );
}

#[test]
fn each_step_runs_in_the_size_that_it_requires() {
    let kernel = |name, size| {
        format!(
            "__kernel __attribute__((reqd_work_group_size({size}, 1, 1)))
             void {name}(__global int *out) {{ if (!get_global_id(0)) *out += get_local_size(0); }}\n"
        )
    };
    let config = "[[bench]]\nworkload = 'custom'\nsource = 'k.cl'\nitems = 1\n\
        buffers.sum = { type = 'i32', fill = 0, expected = 13 }\n\
        steps = [{ kernel = 'a', args = ['sum'] }, { kernel = 'b', args = ['sum'] }]";
    let bench = Bench::new(&[("k.cl", &(kernel("a", 8) + &kernel("b", 5)))]);
    assert_eq!(bench.verdicts(config), ["ok full: "]);
}

#[test]
fn bytes_and_flops_give_rates_and_a_share_of_the_limit() {
    let bench =
        Bench::new(&[("k.cl", "__kernel void k(__global float *a) { a[get_global_id(0)] *= 2; }")]);
    let config = format!(
        "{START}source = 'k.cl'\nitems = 4096\nwork_group_size = 16\nbytes = '8 * items'\nflops = 'items'\n\
         args = [{{ type = 'f32', len = 'items', fill = 3, expected = 6 }}]"
    );
    let (outcome, rows) = bench.run(&config, "--device opencl:0");
    let [items, bytes, flops] = ["items_per_s", "bytes_per_s", "flops_per_s"]
        .map(|name| rows[0][name].parse::<f64>().unwrap());
    assert!((bytes - 8.0 * items).abs() < 1.0 && (flops - items).abs() < 1.0);
    ["GB/s", "GFLOP/s", "peak: memory"].iter().for_each(|part| assert_contains(&outcome.out, part));
    bench.assert_refused(&config.replace("8 * items", "8 * item"), "bytes", "`item` is not a key");
}
