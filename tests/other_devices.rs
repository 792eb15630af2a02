//! A sample of every kernel family on other cards, compilers and drivers than the usual ones.

mod common;
mod support;

use std::{collections::HashSet, process::Command};

use fieldbench::{
    Engine, Error,
    device::{Backend, DeviceInfo, Program, nvrtc},
    workloads::{self, Check, Tuning, WORKLOADS},
};
use rayon::prelude::*;

/// A large card's checks have large batches of TFHE, which are slow to make and add no kernel.
fn checks(device: &DeviceInfo) -> Vec<Check> {
    support::all_checks(&DeviceInfo { compute_units: 1, ..device.clone() })
}

/// The checks of `verify`, cut down to the first tuning that launches each kernel. Fields of one word
/// and of several count apart, as do the kinds of limbs, since they share no arithmetic.
fn sample(device: &DeviceInfo) -> Vec<Check> {
    let mut seen = HashSet::new();
    let mut checks = checks(device);
    checks.retain_mut(|Check { name, problem, tunings, .. }| {
        tunings.retain(|tuning| match problem.plan(tuning, device) {
            Ok(plan) => {
                let count = seen.len();
                seen.extend(plan.launches.iter().map(|launch| {
                    let program = &plan.programs[launch.program];
                    let bits =
                        program.defines.get("FIELD_BITS").map(|bits| bits.parse::<u32>().unwrap());
                    let limbs = ["LIMB_FP64", "LIMB_TENSOR"]
                        .map(|name| program.defines.get(name).is_some_and(|is_on| is_on == "1"));
                    (program.family, launch.kernel.to_string(), bits > Some(64), limbs)
                }));
                seen.len() > count
            }
            Err(Error::Unsupported(_)) => false,
            Err(error) => panic!("{name}: {error}"),
        });
        !tunings.is_empty()
    });
    checks
}

/// The programs of the sample, and those that the runtime and the harness use by themselves.
fn programs(device: &DeviceInfo) -> Vec<Program> {
    let mut programs = HashSet::from(support::runtime_programs(device));
    for check in sample(device) {
        let plans = check.tunings.iter().map(|tuning| check.problem.plan(tuning, device).unwrap());
        programs.extend(plans.flat_map(|plan| plan.programs));
    }
    Vec::from_iter(programs)
}

/// The families that have no program here.
fn absent_families(programs: &[Program]) -> Vec<String> {
    let mut absent = common::kernel_families();
    absent.retain(|family| programs.iter().all(|program| program.family != family));
    absent.sort();
    absent
}

/// The device with the least that GPUs have: no FP64, 32 KiB of local memory and groups of 256.
fn least(device: DeviceInfo) -> DeviceInfo {
    DeviceInfo { has_fp64: false, local_bytes: 32 << 10, max_group_size: 256, ..device }
}

#[test]
fn every_family_compiles_for_turing_ada_and_blackwell() {
    for capability in [75, 89, 120] {
        let card = DeviceInfo {
            compute_capability: Some(capability),
            ..DeviceInfo::model_h100(Backend::Cuda)
        };
        let mut programs = programs(&card);
        // This one of MSM's programs is by far the slowest to compile.
        programs.retain(|program| {
            program.defines.get("COOPERATIVE_POINTS").is_none_or(|is_on| is_on == "0")
        });
        assert_eq!(absent_families(&programs), [""; 0], "sm_{capability}");
        let compiled = nvrtc::compile_all(&Vec::from_iter(&programs), capability);
        for (program, outcome) in programs.iter().zip(compiled) {
            let code =
                outcome.unwrap_or_else(|error| panic!("sm_{capability}, {program:?}: {error}"));
            assert!(code.cubin.starts_with(b"\x7fELF"));
        }
    }
}

/// Compiles for a card with waves of 64. The compiler refuses `double` where the device has none.
fn assert_compiles_for_amd(program: &Program, device: &DeviceInfo) {
    let source = tempfile::Builder::new().suffix(".cl").tempfile().unwrap();
    std::fs::write(&source, program.source(Backend::OpenCl)).unwrap();
    let mut clang = Command::new("clang-15");
    clang.args(
        "-cl-std=CL1.2 --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O1 -S -o -".split(' '),
    );
    if !device.has_fp64 {
        clang.args(["-Xclang", "-cl-ext=-cl_khr_fp64"]);
    }
    let output = clang.arg(source.path()).output().expect("clang-15 must be installed");
    assert!(output.status.success(), "{program:?}: {}", String::from_utf8_lossy(&output.stderr));
    let assembly = String::from_utf8(output.stdout).unwrap();
    let figures = |key| {
        let values = assembly.lines().filter_map(move |line| line.split_once(key));
        values.map(|(_, value)| value.trim().parse::<u64>().unwrap())
    };
    assert_eq!(figures(".wavefront_size:").min(), Some(64), "{program:?}");
    assert!(
        figures(".group_segment_fixed_size:").max().unwrap() <= device.local_bytes,
        "{program:?}"
    );
}

#[test]
fn every_family_compiles_for_amd_and_all_but_tfhe_without_fp64_in_32_kib() {
    let full = DeviceInfo { local_bytes: 64 << 10, ..DeviceInfo::model_plain_gpu() };
    let small = least(full.clone());
    let (of_small, mut of_full) = (programs(&small), programs(&full));
    // Without NVIDIA's shuffles, additions go to another family.
    assert_eq!(absent_families(&of_full), ["fixnum/cooperative/add_sub"]);
    assert_eq!(absent_families(&of_small), ["fixnum/cooperative/add_sub", "tfhe/lookup"]);
    of_full.retain(|program| !of_small.contains(program));
    of_small.par_iter().for_each(|program| assert_compiles_for_amd(program, &small));
    of_full.par_iter().for_each(|program| assert_compiles_for_amd(program, &full));
}

/// PoCL runs work-items one after another, so what is right here does not rest on a wave's width.
#[test]
fn the_least_gpu_gets_right_kernels_or_the_reason() {
    let device = least(common::as_gpu());
    let mut refusals = 0;
    // The checks of a larger device ask for FP64 and for large groups.
    let card = DeviceInfo::model_h100(Backend::OpenCl);
    for check in checks(&card) {
        for tuning in &check.tunings {
            let plan = check.problem.plan(tuning, &device);
            let Err(error) = plan.and_then(|plan| plan.check_fit(&[], &device)) else { continue };
            let reason = error.to_string();
            let limits = ["FP64", "double", "local memory", "work-items in a group", "NVIDIA card"];
            assert!(
                matches!(error, Error::Unsupported(_) | Error::TooLarge { .. })
                    && limits.iter().any(|limit| reason.contains(limit)),
                "{}, {tuning}: {reason}",
                check.name
            );
            refusals += 1;
        }
    }
    assert!(refusals > 0);
    assert_sample_is_right(&device);
}

fn assert_sample_is_right(device: &DeviceInfo) {
    let (engine, checks) = (Engine::on(device.clone()).unwrap(), sample(device));
    assert!(checks.len() >= WORKLOADS.len());
    checks.iter().for_each(|check| support::assert_right(&engine, check));
}

#[test]
#[ignore = "scripts/test_intel installs the driver"]
fn the_sample_is_right_on_intels_driver() {
    let device = fieldbench::device::Inventory::best(&"opencl".parse().unwrap()).unwrap();
    assert!(device.driver.contains("Intel"), "{}", device.driver);
    assert_sample_is_right(&device);
    // Some families are only for GPUs.
    assert_sample_is_right(&common::as_gpu());
}

#[test]
#[ignore = "scripts/test_intel installs the driver"]
fn cooperative_inverses_are_right_on_intels_driver() {
    let device = common::as_gpu();
    let mut checks = workloads::find("fixnum").unwrap().checks(&device);
    // By default they start at 1024 bits, where compiling takes much longer.
    checks.retain_mut(|check| {
        check.tunings = vec![Tuning::default().with("threads", "2")];
        ["modinv", "crt"]
            .iter()
            .any(|op| check.name.starts_with(&format!("{op}, 256 bits, chain 1")))
    });
    assert_eq!(checks.len(), 2);
    let engine = Engine::on(device).unwrap();
    checks.iter().for_each(|check| support::assert_right(&engine, check));
}
