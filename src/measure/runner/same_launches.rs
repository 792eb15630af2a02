//! Finds the cases whose work-group size changes none of their launches, so that they are timed once.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use crate::{
    config::ProblemCases,
    device::DeviceInfo,
    runtime::{Operation, Plan, Tuning},
};

/// Tunings that launch the same as the first, which is the one to time.
pub struct SameLaunches {
    pub others: Vec<Tuning>,
    /// The group sizes that are launched, such as `32 and 96`.
    pub ran_in: String,
}

fn is_same_work(a: &Plan, b: &Plan) -> bool {
    let parts = |plan: &Plan| Vec::from_iter(plan.parts.iter().map(|part| part.bytes.clone()));
    (&a.launches, &a.programs, &a.scratch, &a.values)
        == (&b.launches, &b.programs, &b.scratch, &b.values)
        && parts(a) == parts(b)
}

fn sizes(plan: &Plan) -> String {
    let sizes = plan.launches.iter().map(|launch| launch.group_size.iter().product::<u32>());
    Vec::from_iter(BTreeSet::from_iter(sizes).iter().map(u32::to_string)).join(" and ")
}

/// `None` where the tuning's size is sure to matter, or it cannot run.
fn plan(cases: &ProblemCases, tuning: &Tuning, device: &DeviceInfo) -> Option<Plan> {
    let subject = cases.subject(&tuning.variant);
    if !device.id.backend.has_kernels() || subject.custom().is_some_and(|own| own.has_swept_step())
    {
        return None;
    }
    let problem: Box<dyn Operation> = subject.problem_for(&cases.settings, tuning).ok()?;
    problem.fitting_plan(tuning, device).ok()
}

/// A buffer's contents may follow the size too.
fn has_same_buffers(cases: &ProblemCases, [a, b]: [&Tuning; 2]) -> bool {
    cases.subject(&a.variant).custom().is_none_or(|custom| {
        let [a, b] = [a, b].map(|tuning| custom.instance(&cases.settings, tuning).ok());
        a.zip(b).is_some_and(|(a, b)| a.buffers == b.buffers)
    })
}

/// Leaves the tunings to time, and returns those of them that others repeat.
pub fn take_repeats(
    tunings: &mut Vec<Tuning>,
    cases: &ProblemCases,
    device: &DeviceInfo,
) -> impl Iterator<Item = (Tuning, SameLaunches)> + use<> {
    let mut kept = IndexMap::<Tuning, (Option<Plan>, Vec<Tuning>)>::new();
    let has_several = tunings.len() > 1;
    for tuning in tunings.drain(..) {
        let own = has_several.then(|| plan(cases, &tuning, device)).flatten();
        let first = kept.iter_mut().find(|(first, (plan, _))| {
            (&first.variant, &first.keys) == (&tuning.variant, &tuning.keys)
                && plan.as_ref().zip(own.as_ref()).is_some_and(|(a, b)| is_same_work(a, b))
                && has_same_buffers(cases, [first, &tuning])
        });
        match first {
            Some((_, (_, others))) => others.push(tuning),
            None => _ = kept.insert(tuning, (own, Vec::new())),
        }
    }
    tunings.extend(kept.keys().cloned());
    kept.into_iter().filter_map(|(first, (plan, others))| {
        let ran_in = sizes(&plan.filter(|_| !others.is_empty())?);
        Some((first, SameLaunches { others, ran_in }))
    })
}
