//! Multiplies a config's lists out into cases.

use std::{
    collections::{HashMap, HashSet},
    slice,
    sync::Arc,
};

use indexmap::{IndexMap, IndexSet};

use super::{Bench, Config, Handle, Origin, Space};
use crate::{
    Error, Result,
    case::Case,
    device::{Backend, DeviceInfo},
    runtime::{Key, Settings, Tuning, Value},
    user::{Fault, Formula, Under},
};

/// The most cases for each device that may meet the constraints. It also limits the problems of a
/// search.
const MAX_CASES: u64 = 1_000_000;

/// The most cases that a search may choose from, counted before the constraints are applied.
const MAX_SEARCHED_CASES: u64 = 10_000_000_000;

/// The values that backtracking may try in counting the cases, which takes a few seconds.
const MAX_STEPS: u64 = 30_000_000;

/// The limits on a count that is only wanted for a message: steps of backtracking, and cases that
/// are listed in full.
const MAX_QUICK_STEPS: usize = 3_000_000;
const MAX_QUICK_CASES: usize = 50_000;

/// A problem, and the ways in which it is to be run.
pub struct ProblemCases {
    pub workload: Handle,
    pub settings: Settings,
    /// At least one for each bench and each rival that has the problem.
    pub spaces: Vec<Arc<Space>>,
    /// The rivals, by their names.
    pub rivals: IndexMap<String, Handle>,
    /// The first tables that ask for the problem and for each rival. A built-in workload has none.
    origin: Option<Origin>,
    rival_origins: HashMap<String, Origin>,
}

impl ProblemCases {
    pub fn case(&self, device: &DeviceInfo, tuning: &Tuning) -> Case {
        Case::new(self.workload.name(), &self.settings, device.id, tuning)
    }

    /// What runs the cases of this variant: a rival, or else the workload.
    pub fn subject(&self, variant: &str) -> &Handle {
        self.rivals.get(variant).unwrap_or(&self.workload)
    }

    fn subject_of(&self, space: &Space) -> &Handle {
        self.subject(&space.tuning(0).variant)
    }

    /// The device's spaces, with a sweep in place of each missing work-group size.
    pub fn spaces_on(&self, device: &DeviceInfo) -> Vec<Space> {
        if device.id.backend == Backend::Cpu {
            let reference =
                Space(vec![(Key::VARIANT.into(), vec![Value::Text("reference".into())])]);
            return Vec::from_iter(self.workload.has_cpu_row().then_some(reference));
        }
        let runs_commands = device.id.backend == Backend::Command;
        let own = self
            .spaces
            .iter()
            .filter(|space| self.subject_of(space).command().is_some() == runs_commands);
        own.flat_map(|space| self.with_sweep(Space::clone(space), device)).collect()
    }

    /// A kernel's attributes can make the sizes depend on other keys. The space is then split by those.
    fn with_sweep(&self, mut space: Space, device: &DeviceInfo) -> Vec<Space> {
        let Some(place) = space.0.iter().position(|(_, values)| values.is_empty()) else {
            return vec![space];
        };
        let subject = self.subject_of(&space);
        let (sizes, keys) = match subject.custom() {
            Some(custom) => custom.group_sizes(&self.settings, &space.tuning(0), device),
            None => (subject.group_sweep(&self.settings, device), Vec::new()),
        };
        let varies =
            |(name, values): &(String, Vec<Value>)| values.len() > 1 && keys.contains(name);
        let Some(axis) = space.0.iter().position(varies) else {
            space.0[place].1 = sizes;
            return vec![space];
        };
        let parts = std::mem::take(&mut space.0[axis].1).into_iter().flat_map(|value| {
            space.0[axis].1 = vec![value];
            self.with_sweep(space.clone(), device)
        });
        parts.collect()
    }

    /// An error names the case, and shows the line at fault.
    pub fn admits(&self, device: &DeviceInfo, tuning: &Tuning) -> Result<bool> {
        self.subject(&tuning.variant).has_case(&self.settings, tuning).map_err(|fault| {
            let origin = self.rival_origins.get(&tuning.variant).or(self.origin.as_ref());
            error_at(origin, fault.about(self.case(device, tuning)))
        })
    }

    /// The numbers of a space's tunings that may meet the constraints, with a `None` for each other
    /// step of the search for them.
    fn candidates(&self, space: &Space) -> impl Iterator<Item = Option<u64>> + use<> {
        Formula::candidates(self.subject_of(space).constraints(), &self.settings, space.0.clone())
    }

    /// The tunings that meet the constraints. Repeated ones count once.
    pub fn tunings_on<'a>(
        &'a self,
        device: &'a DeviceInfo,
    ) -> impl Iterator<Item = Result<Tuning>> + 'a {
        let all = self.spaces_on(device).into_iter().flat_map(|space| {
            self.candidates(&space).flatten().map(move |index| space.tuning(index))
        });
        let mut seen = HashSet::new();
        let distinct =
            all.filter(move |tuning| self.spaces.len() == 1 || seen.insert(tuning.clone()));
        distinct.filter_map(|tuning| {
            self.admits(device, &tuning).map(|admits| admits.then_some(tuning)).transpose()
        })
    }

    pub fn count_on(&self, devices: &[DeviceInfo]) -> Result<usize> {
        devices
            .iter()
            .flat_map(|device| self.tunings_on(device))
            .try_fold(0, |count, tuning| tuning.map(|_| count + 1))
    }

    /// How many tunings meet the constraints, unless that takes long to find out.
    pub fn count_quickly(&self, device: &DeviceInfo) -> Option<usize> {
        let spaces = self.spaces_on(device);
        if self.spaces.len() == 1
            && spaces.iter().all(|space| self.subject_of(space).constraints().is_empty())
        {
            return Some(spaces.iter().map(Space::size).sum::<u64>() as usize);
        }
        let mut steps = spaces.iter().flat_map(|space| self.candidates(space));
        let count = steps.by_ref().take(MAX_QUICK_STEPS).flatten().count();
        match steps.next() {
            Some(_) => None,
            // Only this count leaves out the tunings that two benches share.
            None if self.spaces.len() > 1 && count <= MAX_QUICK_CASES => {
                self.count_on(slice::from_ref(device)).ok()
            }
            None => Some(count),
        }
    }

    /// The bench of just one case.
    pub fn bench_of(&self, tuning: &Tuning) -> Bench {
        let table = |handle: &Handle, tuning: &Tuning| {
            let mut bench = Bench::with_defaults(handle.clone());
            for (key, values) in &mut bench.axes {
                *values =
                    Vec::from_iter(self.settings.get(&key.name).cloned().or(tuning.get(&key.name)));
            }
            bench
        };
        let Some(rival) = self.rivals.get(&tuning.variant) else {
            return table(&self.workload, tuning);
        };
        let mut bench = table(&self.workload, &Tuning::default());
        bench.leave_only_rivals();
        Bench { rivals: vec![table(rival, tuning)], ..bench }
    }

    /// Adds a rival's table, whose one space is given.
    fn add_rival(&mut self, table: &Bench, space: &Arc<Space>) -> Result<(), String> {
        let problem = self.workload.problem(&self.settings).map_err(|error| error.to_string())?;
        if problem.verifier().is_some() {
            return Err("its right output is not one string of bytes, so it takes no rivals".into());
        }
        let (name, joined) = (space.tuning(0).variant, table.workload.joining(&problem.layout()));
        if *self.rivals.entry(name.clone()).or_insert_with(|| joined.clone()) != joined {
            return Err(format!("two different rivals have the name `{name}`; give each its own"));
        }
        if let Some(origin) = &table.origin {
            self.rival_origins.entry(name).or_insert_with(|| origin.clone());
        }
        self.spaces.push(space.clone());
        Ok(())
    }
}

impl Bench {
    /// The distinct values of its tuning keys, with the work-group size last, and those of its other keys.
    fn distinct_axes(&self) -> [Vec<(Key, Vec<Value>)>; 2] {
        let distinct = |(key, values): &(Key, Vec<Value>)| {
            (key.clone(), Vec::from_iter(IndexSet::<Value>::from_iter(values.clone())))
        };
        let (mut tuning_axes, axes): (Vec<_>, Vec<_>) =
            self.axes.iter().map(distinct).partition(|(key, _)| key.tunes);
        tuning_axes.retain(|(key, values)| !values.is_empty() || key.name == Key::GROUP_SIZE);
        tuning_axes.sort_by_key(|(key, _)| key.name == Key::GROUP_SIZE);
        [tuning_axes, axes]
    }
}

impl Config {
    /// The problems in the order that the config first names them.
    pub fn problems(&self) -> Result<Vec<ProblemCases>> {
        let unconstrained = self
            .benches
            .iter()
            .filter(|bench| bench.tables().all(|table| table.workload.constraints().is_empty()));
        require_at_most(combinations(unconstrained, |_| true), MAX_CASES, "cases for each device")?;
        let problems = self.problems_to_search()?;
        if combinations(&self.benches, |_| true) > MAX_CASES {
            require_few_cases(&problems, MAX_CASES, MAX_STEPS)?;
        }
        Ok(problems)
    }

    /// As `problems`, with room for more tunings than could be run.
    pub fn problems_to_search(&self) -> Result<Vec<ProblemCases>> {
        let cases = combinations(&self.benches, |_| true);
        require_at_most(cases, MAX_SEARCHED_CASES, "cases for each device before its constraints")?;
        require_at_most(combinations(&self.benches, |key| !key.tunes), MAX_CASES, "problems")?;
        let mut problems = IndexMap::new();
        for bench in &self.benches {
            let workload = &bench.workload;
            let [tuning_axes, axes] = bench.distinct_axes();
            let rivals = Vec::from_iter(bench.rivals.iter().map(|rival| {
                let [axes, _] = rival.distinct_axes();
                let axes = axes.into_iter().map(|(key, values)| (key.name.into(), values));
                (rival, Arc::new(Space(axes.collect())))
            }));
            let (mut made, mut fault) = (IndexMap::<_, Vec<Arc<Space>>>::new(), None);
            expand(&axes, &mut Settings::default(), &mut |settings| {
                let spaces = made
                    .entry(applying_keys(&tuning_axes, settings))
                    .or_insert_with_key(|applying| spaces(&tuning_axes, applying));
                let empty = || ProblemCases {
                    workload: workload.clone(),
                    settings: settings.clone(),
                    spaces: vec![],
                    rivals: IndexMap::new(),
                    origin: bench.origin.clone().filter(|_| !matches!(workload, Handle::Named(_))),
                    rival_origins: HashMap::new(),
                };
                let problem =
                    problems.entry((workload.name(), settings.clone())).or_insert_with(empty);
                problem.spaces.extend(spaces.iter().cloned());
                if let Err(error) =
                    rivals.iter().try_for_each(|(rival, space)| problem.add_rival(rival, space))
                {
                    fault.get_or_insert(format!("{} {settings}: {error}", workload.name()));
                }
            });
            fault.map_or(Ok(()), |fault| Err(Error::Input(fault)))?;
        }
        for ProblemCases { workload, settings, origin, .. } in problems.values() {
            // All that can be wrong with a user's problem is its size.
            workload.problem(settings).under("items").map_err(|fault| {
                error_at(
                    origin.as_ref(),
                    fault.about(format_args!("{} {settings}", workload.name())),
                )
            })?;
        }
        Ok(problems.into_values().collect())
    }

    /// The keys of built-in workloads that were given a value and apply to no case, such as a
    /// `window` for sums. Each comes after the name of its workload.
    pub fn unused_keys(&self, problems: &[ProblemCases]) -> IndexSet<(&str, &str)> {
        let benches =
            self.benches.iter().filter(|bench| matches!(bench.workload, Handle::Named(_)));
        let given = benches.flat_map(|bench| {
            let axes = bench.axes.iter().filter(|(key, values)| values != key.default.as_slice());
            axes.map(|(key, _)| (bench.workload.name(), &*key.name))
        });
        let mut keys = IndexSet::from_iter(given);
        keys.retain(|&(workload, key)| {
            let has_key = |problem: &ProblemCases| {
                let mut tuning_axes = problem.spaces.iter().flat_map(|space| &space.0);
                problem.settings.get(key).is_some() || tuning_axes.any(|(name, _)| name == key)
            };
            let mut own = problems.iter().filter(|problem| problem.workload.name() == workload);
            key != Key::VARIANT && !own.any(has_key)
        });
        keys
    }
}

fn error_at(origin: Option<&Origin>, fault: Fault) -> Error {
    match origin {
        Some(origin) => origin.error(fault),
        None => fault.into(),
    }
}

/// Counts the combinations of some keys, without making them.
fn combinations<'a>(
    benches: impl IntoIterator<Item = &'a Bench>,
    counts: impl Fn(&Key) -> bool,
) -> u64 {
    let product = |table: &Bench, counts: &dyn Fn(&Key) -> bool| {
        let axes = table.axes.iter().filter(|(key, _)| counts(key));
        axes.map(|(_, values)| values.len().max(1) as u64).fold(1, u64::saturating_mul)
    };
    let of_each = benches.into_iter().map(|bench| {
        // A rival has only tuning keys, so it adds cases and no problems.
        let rivals =
            bench.rivals.iter().filter(|rival| rival.axes.iter().all(|(key, _)| counts(key)));
        let of_rivals = rivals.map(|rival| product(rival, &counts)).fold(0, u64::saturating_add);
        let problems = product(bench, &|key| !key.tunes);
        product(bench, &counts).saturating_add(problems.saturating_mul(of_rivals))
    });
    of_each.fold(0, u64::saturating_add)
}

fn require_at_most(count: u64, most: u64, what: &str) -> Result<()> {
    match count > most {
        true => {
            Err(Error::Input(format!("the matrix has more than {most} {what}; shorten its lists")))
        }
        false => Ok(()),
    }
}

/// Counts what the constraints leave, and stops at either limit.
pub(super) fn require_few_cases(
    problems: &[ProblemCases],
    most: u64,
    most_steps: u64,
) -> Result<()> {
    let steps = problems
        .iter()
        .flat_map(|problem| problem.spaces.iter().flat_map(|space| problem.candidates(space)));
    let mut cases = 0;
    for (taken, step) in (0..).zip(steps) {
        cases += u64::from(step.is_some());
        require_at_most(cases, most, "cases for each device that meet its constraints")?;
        if taken == most_steps {
            return Err(Error::Input(format!(
                "applying the constraints takes more than {most_steps} steps; put first the defines \
                 that they use, or shorten the lists"
            )));
        }
    }
    Ok(())
}

/// For each variant, which of the tuning keys mean anything.
fn applying_keys(axes: &[(Key, Vec<Value>)], settings: &Settings) -> Vec<(Value, Vec<bool>)> {
    let variants =
        axes.iter().filter(|(key, _)| key.name == Key::VARIANT).flat_map(|(_, values)| values);
    let of_variant = variants.map(|variant| {
        let chosen =
            Settings([&settings.0[..], &[(Key::VARIANT.into(), variant.clone())]].concat());
        (variant.clone(), axes.iter().map(|(key, _)| (key.applies)(&chosen)).collect())
    });
    of_variant.collect()
}

/// Variants with the same keys share a space.
fn spaces(axes: &[(Key, Vec<Value>)], applying: &[(Value, Vec<bool>)]) -> Vec<Arc<Space>> {
    let spaces = applying.chunk_by(|a, b| a.1 == b.1).map(|alike| {
        let kept = axes.iter().zip(&alike[0].1).filter(|(_, applies)| **applies).map(
            |((key, values), _)| {
                let variants = || alike.iter().map(|(variant, _)| variant.clone()).collect();
                (
                    key.name.to_string(),
                    if key.name == Key::VARIANT { variants() } else { values.clone() },
                )
            },
        );
        Arc::new(Space(kept.collect()))
    });
    spaces.collect()
}

/// Visits every way to complete `chosen` with values of the `remaining` axes.
fn expand(
    remaining: &[(Key, Vec<Value>)],
    chosen: &mut Settings,
    visit: &mut impl FnMut(&Settings),
) {
    let Some(((key, values), rest)) = remaining.split_first() else {
        return visit(chosen);
    };
    if values.is_empty() || !(key.applies)(chosen) {
        return expand(rest, chosen, visit);
    }
    for value in values {
        chosen.0.push((key.name.to_string(), value.clone()));
        expand(rest, chosen, visit);
        chosen.0.pop();
    }
}
