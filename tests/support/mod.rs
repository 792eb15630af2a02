//! Shared by the tests that run or compile every family of kernels. Each uses a part.
#![allow(dead_code)]

pub mod sample;

use std::{
    env,
    process::{Command, Output},
};

use fieldbench::{
    Block, Engine, Result,
    device::{DeviceInfo, Program},
    workloads::{Check, Tuning, WORKLOADS},
};

/// What `verify` runs on the device.
pub fn all_checks(device: &DeviceInfo) -> Vec<Check> {
    WORKLOADS.iter().flat_map(|workload| workload.checks(device)).collect()
}

/// The programs that the runtime and the harness use by themselves, and no check does.
pub fn runtime_programs(device: &DeviceInfo) -> [Program; 4] {
    [Program::probes(device), Program::slice(), Program::gather(), Program::range_check(&[1, 2])]
}

/// Compares what `run` gives with the reference, under each of the check's tunings.
pub fn assert_outputs_are_right(check: &Check, run: impl Fn(&Tuning, &[&[u8]]) -> Result<Block>) {
    let Check { name, problem, inputs, tunings, .. } = check;
    let inputs = Block::views(inputs);
    let mut expected = Block::zeroed(problem.layout().output_bytes() as usize);
    if problem.verifier().is_none() {
        problem.run_on_host(&inputs, &mut expected).unwrap();
    }
    for tuning in tunings {
        let output =
            run(tuning, &inputs).unwrap_or_else(|error| panic!("{name}, {tuning}: {error}"));
        let fault = match problem.verifier() {
            Some(verifier) => verifier.verify(&inputs, &output).err(),
            None => (*output != *expected).then(|| "differs from the reference".into()),
        };
        assert_eq!(fault, None, "{name}, {tuning}");
    }
}

pub fn assert_right(engine: &Engine, check: &Check) {
    assert_outputs_are_right(check, |tuning, inputs| {
        // SAFETY: the operation is a built-in one, with its own inputs.
        unsafe { engine.with_tuning(tuning.clone()).execute(&*check.problem, inputs) }
    });
}

const CHILD_TASK: &str = "FIELDBENCH_TEST_CHILD_TASK";

/// Runs the test of this name again in another process, where it finds `task` in [`child_task`]. The
/// command must end with this binary's path. Returns what it printed, as an error if it failed.
pub fn run_as_child(command: &mut Command, test: &str, task: &str) -> Result<String, String> {
    let output = command.args(["--exact", test, "--nocapture"]).env(CHILD_TASK, task).output();
    let Output { status, stdout, stderr } =
        output.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    if text.contains("ok. 1 passed") && status.success() {
        Ok(text)
    } else {
        Err(format!("{status}\n{text}"))
    }
}

pub fn child_task() -> Option<String> {
    env::var(CHILD_TASK).ok()
}
