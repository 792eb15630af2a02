//! Every kernel, as far as a machine without a GPU can take it.

mod common;
mod support;

use std::{
    collections::{HashMap, HashSet},
    env,
    path::Path,
    process::Command,
};

use fieldbench::{
    Engine,
    device::{Backend, DeviceInfo, nvrtc},
    runtime::Arg,
    workloads::WORKLOADS,
};
use support::sample;

fn assert_verify_passes(arguments: &str, least_lines: usize) {
    let run = common::fieldbench(Path::new("."), &format!("verify {arguments}"));
    assert_eq!(run.code, 0, "{}", run.messages);
    let passed =
        |line: &str| line.ends_with(" passed, 0 skipped, 0 failed") && !line.contains(": 0 passed");
    assert!(run.out.lines().count() >= least_lines && run.out.lines().all(passed), "{}", run.out);
}

#[test]
fn verify_passes_on_the_references_and_runs_on_opencl() {
    // TFHE has no function on the host.
    assert_verify_passes("--device cpu", WORKLOADS.len() - 1);
    assert_verify_passes("msm sumcheck --device opencl", 2);
}

fn assert_sample_is_right(device: DeviceInfo, other: Option<&DeviceInfo>) {
    let checks = sample::checks(&device, other);
    assert!(checks.len() > 100, "{}", checks.len());
    let engine = Engine::on(device).unwrap();
    checks.iter().for_each(|check| support::assert_right(&engine, check));
}

#[test]
fn a_processors_kernels_equal_the_references() {
    assert_sample_is_right(common::opencl().device().clone(), None);
}

#[test]
fn a_gpus_kernels_equal_the_references() {
    if support::child_task().is_some() {
        // With PoCL's own local memory, no tile of a transform would need several turns.
        let gpu = DeviceInfo { local_bytes: 48 << 10, ..common::as_gpu() };
        return assert_sample_is_right(gpu, Some(common::opencl().device()));
    }
    // PoCL compiles one kernel at a time in each process.
    let mut child = Command::new(env::current_exe().unwrap());
    support::run_as_child(&mut child, "a_gpus_kernels_equal_the_references", "sample")
        .unwrap_or_else(|text| panic!("{text}"));
}

#[test]
fn every_cuda_kernel_compiles_and_takes_the_arguments_of_its_launches() {
    let card = DeviceInfo::model_h100(Backend::Cuda);
    let checks = sample::checks(&card, None);
    let plans = checks.iter().flat_map(|check| {
        Vec::from_iter(
            check.tunings.iter().map(|tuning| check.problem.plan(tuning, &card).unwrap()),
        )
    });
    let plans = Vec::from_iter(plans);
    let mut programs = HashSet::from(support::runtime_programs(&card));
    programs.extend(plans.iter().flat_map(|plan| plan.programs.clone()));
    let families = programs.iter().map(|program| program.family.to_string());
    assert_eq!(HashSet::<_>::from_iter(families), HashSet::from_iter(common::kernel_families()));

    let programs = Vec::from_iter(&programs);
    let compiled = programs.iter().zip(nvrtc::compile_all(&programs, 90));
    let compiled = compiled.map(|(&program, outcome)| {
        (program, outcome.unwrap_or_else(|error| panic!("{program:?}: {error}")))
    });
    let compiled = HashMap::<_, _>::from_iter(compiled);
    assert!(compiled.values().all(|code| code.cubin.starts_with(b"\x7fELF")));
    for plan in &plans {
        for launch in &plan.launches {
            let sizes = &compiled[&plan.programs[launch.program]].parameters[&*launch.kernel];
            // The host adds a challenge of four words.
            let added = if launch.kernel == "sumcheck_next" { 4 } else { 0 };
            // Dynamic shared memory is not a parameter.
            let given = launch.args.iter().filter(|arg| !matches!(arg, Arg::Local(_))).count();
            assert_eq!(*sizes, vec![8; given + added], "{}", launch.kernel);
        }
    }
}
