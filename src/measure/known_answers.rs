//! Runs a workload's known answers and edge cases.

use super::{protocol::Failure, records::mismatch};
use crate::{
    Block, Engine,
    block::POISON,
    case::Check,
    runtime::{Operation, Tuning},
    workloads::split::split_call,
};

/// Builds the checks' programs side by side. A failure shows later, in the checks that it affects.
pub fn build_ahead(engine: &Engine, checks: &[Check]) {
    let members = engine.devices().count();
    let is_run = |check: &&Check| members == 1 || split_call(&*check.problem, members).is_ok();
    for member in engine.each_member() {
        let plans = checks.iter().filter(is_run).flat_map(|check| {
            check
                .tunings
                .iter()
                .filter_map(|tuning| check.problem.plan(tuning, member.device()).ok())
        });
        member.context().inspect(|context| {
            _ = context.build(&Vec::from_iter(plans.flat_map(|plan| plan.programs)))
        });
    }
}

/// The outcome under each of the check's tunings. On `cpu` there is one, for the reference.
pub fn verify(engine: &Engine, check: &Check) -> Vec<(Tuning, Result<(), Failure>)> {
    let members = engine.devices().count();
    let split = match (members > 1).then(|| split_call(&*check.problem, members)).transpose() {
        Ok(split) => split,
        Err(refusal) => return vec![(Tuning::default(), Err(refusal.into()))],
    };
    let (layout, inputs) = (check.problem.layout(), Block::views(&check.inputs));
    let (verifier, mut expected) =
        (check.problem.verifier(), Block::zeroed(layout.output_bytes() as usize));
    let mut work_out_reference = || {
        if verifier.is_none() || engine.context().is_none() {
            check.problem.run_on_host(&inputs, &mut expected)?;
        }
        if check.problem.outside_reference(&inputs).is_some_and(|other| *other != *expected) {
            return Err(Failure::wrong("the host's output differs from the outside reference"));
        }
        match expected.starts_with(&check.known_start) {
            true => Ok(()),
            false => Err(Failure::wrong("differs from the known answer")),
        }
    };
    let reference = work_out_reference();
    let compare = |output: &[u8]| {
        let fault = match verifier {
            Some(verifier) => verifier.verify(&inputs, output).err(),
            None => mismatch(output, &expected, layout.record_bytes, POISON),
        };
        fault.map_or(Ok(()), |note| Err(Failure::wrong(note)))
    };
    let Some(context) = engine.context().filter(|_| reference.is_ok()) else {
        return vec![(Tuning::new("reference", None), reference.and_then(|()| compare(&expected)))];
    };
    let run = |tuning: &Tuning| {
        if let Some(call) = &split {
            let mut output = Block::zeroed(expected.len());
            output.fill(POISON);
            engine.release_memory();
            engine.poison_memory(POISON)?;
            engine.forget_speeds();
            call(&engine.with_tuning(tuning.clone()), &inputs, &mut output)?;
            return compare(&output);
        }
        let plan = (&*check.problem as &dyn Operation).fitting_plan(tuning, &context.info)?;
        // Buffers of just the right sizes let a sanitizer see every stray access.
        context.release_memory();
        compare(&context.run_once(plan, &inputs, expected.len(), &mut |_| {})?)
    };
    check.tunings.iter().map(|tuning| (tuning.clone(), run(tuning))).collect()
}
