//! `run --sanitize`, under Oclgrind.

mod common;

use common::{Bench, assert_contains, column, command, folder_with, outcome};

#[test]
fn a_fault_that_no_output_shows_fails_with_its_line() {
    let bench = Bench {
        folder: folder_with(&["tests/kernels/sanitized.cl", "tests/kernels/sanitized.toml"]),
    };
    let config = std::fs::read_to_string(bench.path("sanitized.toml")).unwrap();
    assert_eq!(bench.verdicts(&config), ["ok full: "; 5]);
    let resumed = bench.fieldbench("run --out out --resume --device opencl:0 --sanitize");
    assert_contains(&resumed.messages, "Changed: --sanitize");

    let (ran, rows) = bench.run(&config, "--device opencl:0 --sanitize");
    assert_eq!(
        (ran.code, column(&rows, "status")),
        (1, vec!["wrong", "wrong", "wrong", "wrong", "ok"])
    );
    for (row, parts) in rows.iter().zip([
        ["data race", "sanitized.cl:7: spare[0] = get_global_id(0);"],
        ["Invalid read", "sanitized.cl:12: "],
        ["Uninitialized", "sanitized.cl:17: "],
        ["race at local memory", "sanitized.cl:2"],
        ["oclgrind", "found nothing"],
    ]) {
        parts.iter().for_each(|part| assert_contains(row["note"].lines().next().unwrap(), part));
    }

    let mut without_tools = command(&bench.path(""), "run k.toml --device opencl:0 --sanitize");
    let refused = outcome(without_tools.env("PATH", ""));
    assert_eq!(refused.code, 2);
    assert_contains(&refused.messages, "needs `oclgrind`");
}

#[test]
fn a_built_in_and_its_rival_are_found_clean() {
    let bench = Bench {
        folder: folder_with(&["examples/merkle_levels.cl", "examples/merkle_levels.toml"]),
    };
    let config = std::fs::read_to_string(bench.path("merkle_levels.toml")).unwrap();
    let (_, rows) = bench.run(&config, "--device opencl:0 --sanitize --set leaves=4");
    assert_eq!(column(&rows, "status"), ["ok"; 2]);
    rows.iter().for_each(|row| assert_contains(&row["note"], "oclgrind found nothing"));
}

/// Oclgrind would take hours to list them all.
#[test]
fn a_kernel_with_many_races_ends_at_the_first() {
    let kernel = "inline uint next(uint count) { return count + 1; }
        __kernel void k(__global uint *bins, __global const uchar *in) {
            bins[in[get_global_id(0)]] = next(bins[in[get_global_id(0)]]);
        }";
    let config = "[[bench]]\nworkload = 'custom'\nsource = 'k.cl'\nkernel = 'k'\nitems = '2^18'\nwork_group_size = 64\n\
        args = [{ type = 'u32', len = 256, fill = 0, output = true }, { type = 'u8', len = 'items' }]";
    let (_, rows) = Bench::new(&[("k.cl", kernel)]).run(config, "--device opencl:0 --sanitize");
    assert_contains(&rows[0]["note"], "data race at global memory");
}
