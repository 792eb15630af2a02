//! Every kernel, as far as a machine without a GPU can take it.

mod common;

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use fieldbench::{
    Block, Engine,
    device::{Backend, DeviceInfo, Program, nvrtc},
    workloads::WORKLOADS,
};

#[test]
fn verify_passes_on_opencl_and_on_the_references() {
    let run = common::fieldbench(Path::new("."), "verify --device opencl --device cpu");
    assert_eq!(run.code, 0, "{}", run.messages);
    // TFHE has no function on the host.
    assert!(run.out.lines().count() >= 2 * WORKLOADS.len() - 1);
    assert!(
        run.out
            .lines()
            .all(|line| line.ends_with(" passed, 0 skipped, 0 failed")
                && !line.contains(": 0 passed")),
        "{}",
        run.out
    );
}

#[test]
fn the_kernels_for_other_gpus_equal_the_references() {
    let device = common::as_gpu();
    let engine = Engine::on(device.clone()).unwrap();
    let checks = WORKLOADS.iter().flat_map(|workload| workload.checks(&device));
    // One width stands for all big integers, whose kernels differ by device in nothing else.
    let checks = Vec::from_iter(
        checks.filter(|c| !c.name.contains(" bits") || c.name.contains(", 128 bits")),
    );
    assert!(checks.len() > 200, "{}", checks.len());
    for check in checks {
        let (engine, inputs) =
            (engine.with_tuning(check.tunings[0].clone()), Block::views(&check.inputs));
        // SAFETY: the operation is a built-in one, with its own inputs.
        let output = unsafe { engine.execute(&*check.problem, &inputs) }.unwrap();
        if let Some(verifier) = check.problem.verifier() {
            verifier
                .verify(&inputs, &output)
                .unwrap_or_else(|fault| panic!("{}: {fault}", check.name));
        } else {
            let mut expected = Block::zeroed(output.len());
            check.problem.run_on_host(&inputs, &mut expected).unwrap();
            assert!(*output == *expected, "{}", check.name);
        }
    }
}

#[test]
fn every_cuda_kernel_compiles_and_takes_the_arguments_of_its_launches() {
    let card = DeviceInfo::model_h100(Backend::Cuda);
    let checks = WORKLOADS.iter().flat_map(|workload| workload.checks(&card));
    let plans = checks.flat_map(|check| {
        Vec::from_iter(
            check.tunings.iter().map(|tuning| check.problem.plan(tuning, &card).unwrap()),
        )
    });
    let plans = Vec::from_iter(plans);
    let mut programs = HashSet::from([
        Program::probes(&card),
        Program::slice(),
        Program::gather(),
        Program::range_check(&[1, 2]),
    ]);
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
            assert_eq!(*sizes, vec![8; launch.args.len() + added], "{}", launch.kernel);
        }
    }
}
