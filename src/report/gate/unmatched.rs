//! Says why an old case has no partner among the cases that only the new run has.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::{pairing::have_one_kernel, side::Side};
use crate::words::listed;

/// A longer list of a key's values is cut short.
const MAX_VALUES: usize = 4;

/// The added cases of one workload, or of one kernel of one custom bench.
struct Group<'a> {
    first: &'a Side<'a>,
    cases: usize,
    /// For each key, how many of the cases have it, and its values.
    values: BTreeMap<&'a str, (usize, IndexSet<&'a str>)>,
}

pub struct Added<'a>(Vec<Group<'a>>);

/// How the nearest added cases differ from an old one.
pub struct Difference<'a> {
    /// Each names a key.
    pub reasons: Vec<String>,
    /// One of those cases, if they are of the old case's own custom bench and kernel.
    pub successor: Option<&'a Side<'a>>,
}

fn differs(key: &str, old: &str, new: &str) -> Option<String> {
    (old != new).then(|| format!("`{key}` is {old} in the old run, and {new} in the new"))
}

impl<'a> Added<'a> {
    pub fn new(cases: &[&'a Side<'a>]) -> Self {
        let mut groups = IndexMap::new();
        for &side in cases {
            let label = side.record.case.get("bench");
            let group = groups
                .entry((&side.record.case.workload, &side.source, label, &side.kernel))
                .or_insert(Group { first: side, cases: 0, values: BTreeMap::new() });
            group.cases += 1;
            for (key, value) in &side.keys {
                let (count, values) = group.values.entry(key).or_default();
                *count += 1;
                values.insert(value);
            }
        }
        Self(groups.into_values().collect())
    }

    pub fn nearest(&self, old: &Side<'_>) -> Option<Difference<'a>> {
        let differences = self.0.iter().map(|group| {
            let [then, now] = [old, group.first].map(|side| &side.record.case.workload);
            let (workload, bench) = (differs("workload", then, now), of_bench(old, group.first));
            let distance = (workload.is_some(), bench.len());
            let own = bench.is_empty()
                || is_renamed(old, group.first)
                || has_other_steps(old, group.first);
            let reasons =
                workload.map_or_else(|| [bench, group.of_keys(old)].concat(), |text| vec![text]);
            let distance = (distance, reasons.len());
            let successor = (own && group.first.bench.is_some()).then_some(group.first);
            (distance, Difference { reasons, successor })
        });
        differences.min_by_key(|(distance, _)| *distance).map(|(_, difference)| difference)
    }
}

/// Whether the new case's bench has the old one's kernel, and the old one's name is gone.
fn is_renamed(old: &Side<'_>, new: &Side<'_>) -> bool {
    (&old.source, &old.kernel) == (&new.source, &new.kernel)
        && old.name().is_some()
        && !old.has_namesake_in(new.run)
}

/// Whether the new case may be the old one with steps added or dropped, which changes its `kernel`.
fn has_other_steps(old: &Side<'_>, new: &Side<'_>) -> bool {
    let [then, now] = [old, new].map(|side| Vec::from_iter(side.kernel.split('+')));
    old.source == new.source
        && (old.name().is_none() || new.name().is_none())
        && then.len().max(now.len()) > 1
        && then.iter().any(|kernel| now.contains(kernel))
}

fn of_bench(old: &Side<'_>, new: &Side<'_>) -> Vec<String> {
    let kernel = differs("kernel", &old.kernel, &new.kernel);
    if let Some((then, now)) = old.name().zip(new.name()) {
        let kernel = kernel.filter(|_| !have_one_kernel(old, new));
        return differs("name", then, now).into_iter().chain(kernel).collect();
    }
    let key = if old.is_command() { "command" } else { "source" };
    let source = differs(key, &old.source.to_string_lossy(), &new.source.to_string_lossy());
    let types = old.bench.zip(new.bench).and_then(|benches| {
        let [then, now] = [benches.0, benches.1].map(|bench| bench.argument_types.join(", "));
        differs("args", &format!("({then})"), &format!("({now})"))
    });
    [source, kernel, types].into_iter().flatten().collect()
}

impl Group<'_> {
    fn of_keys(&self, old: &Side<'_>) -> Vec<String> {
        let changed = old.keys.iter().filter_map(|(key, value)| match self.values.get(key) {
            None => Some(format!("only the old run has the key `{key}`")),
            Some((_, values)) if values.contains(&**value) => None,
            Some((_, values)) => {
                let more = (values.len() > MAX_VALUES).then_some("others");
                let shown = values.iter().copied().take(MAX_VALUES).chain(more);
                differs(key, value, &listed(shown, "or"))
            }
        });
        let gained = self
            .values
            .iter()
            .filter(|(key, (count, _))| *count == self.cases && !old.keys.contains_key(*key))
            .map(|(key, _)| format!("only the new run has the key `{key}`"));
        gained.chain(changed).collect()
    }
}
