//! Finds the cases whose work-group size changes none of their launches, so that they are timed once.

use std::{
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use indexmap::IndexSet;

use crate::{
    config::{ProblemCases, Space},
    device::{DeviceId, DeviceInfo},
    runtime::{Operation, Plan, Tuning},
    user::Custom,
    words::listed,
};

/// Tunings that launch the same.
#[derive(PartialEq, Eq, Hash)]
pub struct SameLaunches {
    /// The one to time.
    pub first: Tuning,
    pub others: Vec<Tuning>,
    /// The group sizes that are launched, such as `32 and 96`.
    pub ran_in: String,
}

/// What is known of one problem's launches. All sizes of a setting are planned together, when the
/// first is asked for, so the answer does not depend on the order or the batches in which cases run.
pub struct Launches<'a> {
    cases: &'a ProblemCases,
    spaces: HashMap<DeviceId, Vec<Space>>,
    known: HashMap<(DeviceId, Tuning), Option<Rc<SameLaunches>>>,
}

impl<'a> Launches<'a> {
    pub fn new(cases: &'a ProblemCases) -> Self {
        Self { cases, spaces: HashMap::new(), known: HashMap::new() }
    }

    /// `None` where no other size launches as this tuning does.
    pub fn same_as(&mut self, tuning: &Tuning, device: &DeviceInfo) -> Option<Rc<SameLaunches>> {
        let (cases, key) = (self.cases, (device.id, tuning.clone()));
        let is_swept = cases.subject(&tuning.variant).custom().is_some_and(Custom::has_swept_step);
        if !device.id.backend.has_kernels() || is_swept {
            return None;
        }
        if !self.known.contains_key(&key) {
            let spaces = self.spaces.entry(device.id).or_insert_with(|| cases.spaces_on(device));
            let mut sizes =
                IndexSet::<_>::from_iter(spaces.iter().flat_map(|own| own.sizes_of(tuning)));
            sizes.retain(|own| cases.admits(device, own).unwrap_or(false));
            self.known.extend(sizes.iter().map(|own| ((device.id, own.clone()), None)));
            for same in find_repeats(sizes, cases, device).into_iter().map(Rc::new) {
                for own in same.others.iter().chain([&same.first]) {
                    self.known.insert((device.id, own.clone()), Some(same.clone()));
                }
            }
        }
        self.known.get(&key).cloned().flatten()
    }
}

fn is_same_work(a: &Plan, b: &Plan) -> bool {
    let parts = |plan: &Plan| Vec::from_iter(plan.parts.iter().map(|part| part.bytes.clone()));
    (&a.launches, &a.programs, &a.scratch, &a.values)
        == (&b.launches, &b.programs, &b.scratch, &b.values)
        && parts(a) == parts(b)
}

fn sizes(plan: &Plan) -> String {
    let sizes = plan.launches.iter().map(|launch| launch.group_size.iter().product::<u32>());
    listed(BTreeSet::from_iter(sizes), "and")
}

/// `None` where the tuning cannot run.
fn plan(cases: &ProblemCases, tuning: &Tuning, device: &DeviceInfo) -> Option<Plan> {
    let subject = cases.subject(&tuning.variant);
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

/// The tunings differ only in their work-group size.
fn find_repeats(
    tunings: IndexSet<Tuning>,
    cases: &ProblemCases,
    device: &DeviceInfo,
) -> Vec<SameLaunches> {
    if tunings.len() < 2 {
        return Vec::new();
    }
    let mut found = Vec::<(Plan, SameLaunches)>::new();
    for tuning in tunings {
        let Some(own) = plan(cases, &tuning, device) else { continue };
        let earlier = found.iter_mut().find(|(plan, same)| {
            is_same_work(plan, &own) && has_same_buffers(cases, [&same.first, &tuning])
        });
        match earlier {
            Some((_, same)) => same.others.push(tuning),
            None => {
                let same = SameLaunches { first: tuning, others: Vec::new(), ran_in: sizes(&own) };
                found.push((own, same));
            }
        }
    }
    found.into_iter().map(|(_, same)| same).filter(|same| !same.others.is_empty()).collect()
}
