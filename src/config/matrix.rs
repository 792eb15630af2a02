//! Multiplies a config's lists out into cases.

use indexmap::{IndexMap, IndexSet};

use super::{Bench, Config};
use crate::{
    Error, Result,
    device::{Backend, DeviceInfo},
    workloads::{Key, Settings, Tuning, Value, Workload},
};

/// Counted before the devices multiply them.
const MAX_CASES: u64 = 1_000_000;

/// A problem, and the ways in which it is to be run.
pub struct ProblemCases {
    pub workload: &'static dyn Workload,
    pub settings: Settings,
    pub tunings: IndexSet<Tuning>,
}

impl ProblemCases {
    /// The tunings with a sweep in place of each missing work-group size.
    pub fn tunings_on(&self, device: &DeviceInfo) -> IndexSet<Tuning> {
        if device.id.backend == Backend::Cpu {
            return IndexSet::from([Tuning::new("reference", None)]);
        }
        let sized = self.tunings.iter().flat_map(|tuning| {
            let sizes = tuning.work_group_size.map_or(device.group_size_sweep(), |size| vec![size]);
            sizes.into_iter().map(|size| Tuning { work_group_size: Some(size), ..tuning.clone() })
        });
        sized.collect()
    }
}

impl Config {
    /// The problems in the order that the config first names them. Repeated cases count once.
    pub fn problems(&self) -> Result<Vec<ProblemCases>> {
        if self.benches.iter().map(Bench::case_count).fold(0, u64::saturating_add) > MAX_CASES {
            return Err(Error::Input(format!(
                "the matrix has more than {MAX_CASES} cases for each device; shorten its lists"
            )));
        }
        let mut problems = IndexMap::new();
        for bench in &self.benches {
            let workload = bench.workload;
            bench.expand(&bench.axes, &mut Settings::default(), &mut |settings, tuning| {
                let problem = problems.entry((workload.name(), settings.clone()));
                let empty = || ProblemCases { workload, settings, tunings: IndexSet::new() };
                problem.or_insert_with(empty).tunings.insert(tuning);
            });
        }
        for ProblemCases { workload, settings, .. } in problems.values() {
            let invalid = |error| Error::Input(format!("{} {settings}: {error}", workload.name()));
            workload.problem(settings).map_err(invalid)?;
        }
        Ok(problems.into_values().collect())
    }
}

impl Bench {
    fn case_count(&self) -> u64 {
        self.axes.iter().map(|(_, values)| values.len().max(1) as u64).fold(1, u64::saturating_mul)
    }

    /// Visits every way to complete `chosen` with values of the `remaining` axes.
    fn expand(
        &self,
        remaining: &[(Key, Vec<Value>)],
        chosen: &mut Settings,
        visit: &mut impl FnMut(Settings, Tuning),
    ) {
        let Some(((key, values), rest)) = remaining.split_first() else {
            let (settings, tuning) = self.split(chosen);
            return visit(settings, tuning);
        };
        if values.is_empty() || !(key.applies)(chosen) {
            return self.expand(rest, chosen, visit);
        }
        for value in values {
            chosen.0.push((key.name.into(), value.clone()));
            self.expand(rest, chosen, visit);
            chosen.0.pop();
        }
    }

    /// Parts what defines the problem from what tunes it.
    fn split(&self, chosen: &Settings) -> (Settings, Tuning) {
        let (mut settings, mut tuning) = (Settings::default(), Tuning::default());
        for (key, _) in &self.axes {
            let Some(value) = chosen.get(key.name) else { continue };
            match key.name {
                Key::VARIANT => tuning.variant = value.to_string(),
                Key::GROUP_SIZE => tuning.work_group_size = chosen.parse(key.name).ok(),
                name if key.tunes => tuning.keys.0.push((name.into(), value.clone())),
                name => settings.0.push((name.into(), value.clone())),
            }
        }
        (settings, tuning)
    }
}
