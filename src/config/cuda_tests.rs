//! Users' kernels as far as NVRTC takes them without a card.

use std::{fs, path::Path};

use super::Config;
use crate::{
    Error, Result,
    device::{Backend, DeviceInfo, nvrtc},
    runtime::Plan,
};

/// The plan for the last case of each problem.
pub(super) fn last_plans(config: &Path, device: &DeviceInfo) -> Result<Vec<Plan>> {
    let problems = Config::load(config)?.problems()?;
    let plans = problems.iter().map(|cases| {
        let tuning = cases.tunings_on(device).last().unwrap()?;
        cases.subject(&tuning.variant).problem_for(&cases.settings, &tuning)?.plan(&tuning, device)
    });
    plans.collect()
}

/// Compiles those plans, and counts them.
fn compile(config: &Path) -> Result<usize> {
    let plans = last_plans(config, &DeviceInfo::model_h100(Backend::Cuda))?;
    for plan in &plans {
        for compiled in nvrtc::compile_all(&Vec::from_iter(&plan.programs), 90) {
            compiled?;
        }
    }
    Ok(plans.len())
}

#[test]
fn the_examples_the_subset_and_our_headers_compile_for_cuda() {
    for (config, problems) in [
        ("examples/scramble.toml", 1),
        ("examples/blur.toml", 1),
        ("examples/sum.toml", 1),
        ("examples/python.toml", 2),
        ("tests/kernels/by_value.toml", 1),
        ("examples/merkle_levels.toml", 1),
        ("tests/kernels/both_apis.toml", 4),
    ] {
        assert_eq!(compile(Path::new(config)).unwrap_or_else(|error| panic!("{error}")), problems);
    }
}

#[test]
fn a_pragma_against_contraction_reaches_nvrtc() {
    let folder = tempfile::tempdir().unwrap();
    let config = "[[bench]]\nworkload = 'custom'\nsource = 'k.cl'\nkernel = 'k'\nitems = 1\n\
        args = [{ type = 'f64', len = 3 }]";
    fs::write(folder.path().join("k.toml"), config).unwrap();
    let machine_code = |pragma: &str| {
        let source =
            format!("{pragma}\nkernel void k(global double *a) {{ *a = *a * a[1] + a[2]; }}");
        fs::write(folder.path().join("k.cl"), source).unwrap();
        let card = DeviceInfo::model_h100(Backend::Cuda);
        let plan = last_plans(&folder.path().join("k.toml"), &card).unwrap().remove(0);
        nvrtc::compile_all(&[&plan.programs[0]], 90).remove(0).unwrap().cubin
    };
    let fused = machine_code("");
    assert!(machine_code("#pragma OPENCL FP_CONTRACT ON") == fused);
    assert!(machine_code("#pragma OPENCL FP_CONTRACT OFF") != fused);
}

#[test]
fn on_cuda_wrong_arguments_and_errors_are_named_and_the_rest_of_opencl_is_skipped() {
    let folder = tempfile::tempdir().unwrap();
    for (file, source, is_skipped, expected) in [
        ("k.cl", "__kernel void k(__global uint *a) {}", false, "does not take the 2 arguments"),
        (
            "k.cl",
            "__kernel void k(__local uint *a, uint n) {}",
            false,
            "argument 1 of `k` is not a buffer",
        ),
        (
            "k.cl",
            "__kernel void k(__global uint *a, float n) {}",
            false,
            "argument 2 of 'k' is not one u32",
        ),
        ("k.cl", "__kernel void k(__global uint *a, uint n) {\n\noops; }", false, "k.cl(3)"),
        (
            "k.cl",
            "__kernel void k(__global uint *a, uint n) { *a = ((half2)(1, 2)).x; }",
            true,
            "`half2`",
        ),
        ("k.cl", "__kernel void k(__global float4 *a, uint n) {}", false, "argument 1 of 'k'"),
        ("k.cl", "__kernel void k(__global half *a, uint n) {}", false, "argument 1 of 'k'"),
        (
            "k.cl",
            "__kernel void __attribute__((vec_type_hint(int))) k(__local uint *a, uint n) {}",
            false,
            "argument 1 of `k` is not a buffer",
        ),
        ("k.cu", "__global__ void k(const float4 *a, int n) {}", false, "argument 1 of 'k'"),
        ("k.cu", "__global__ void k(const double *a, int n) {}", false, "argument 1 of 'k'"),
        ("k.cu", "__global__ void k(int *a, size_t n) {}", false, "argument 2 of 'k'"),
    ] {
        fs::write(folder.path().join(file), source).unwrap();
        let args = "[{ type = 'u32', len = 1 }, { type = 'u32', value = 1 }]";
        let config = format!(
            "[[bench]]\nworkload = 'custom'\nsource = '{file}'\nkernel = 'k'\nitems = 1\ndefines = {{ T = 4 }}\nargs = {args}"
        );
        fs::write(folder.path().join("k.toml"), config).unwrap();
        let error = compile(&folder.path().join("k.toml")).unwrap_err();
        assert!(
            matches!(error, Error::Unsupported(_)) == is_skipped
                && error.to_string().contains(expected),
            "{error}"
        );
    }
}
