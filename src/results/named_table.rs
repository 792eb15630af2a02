//! What a run records of each rival and each named command, whose rows show only their names.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::bench::short_hash;
use crate::{
    case::Case,
    config::{Config, Handle},
    user::{Command, Custom, rival::is_problem_buffer},
};

/// All the tables of one workload that have one name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NamedTable {
    /// The workload of its rows.
    pub workload: String,
    /// The config's `name`.
    pub name: String,
    /// A hash of its command, or of its launches and buffers, as they are written.
    pub work: String,
    /// A program with its arguments, which is what the rows of a bench without a name show.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The files that its own buffers start from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub data_files: Vec<String>,
    /// The inputs of the problem that it may change unnoticed.
    pub unwatched_inputs: Vec<String>,
}

fn unwatched_inputs(handle: &Handle) -> Vec<String> {
    let Some(custom) = handle.custom() else { return Vec::new() };
    let is_swapped = |name| {
        custom.declared.steps.iter().flat_map(|step| &step.swap).any(|pair| pair.contains(name))
    };
    let inputs =
        custom.declared.buffers.iter().filter(|(name, own)| is_problem_buffer(name) && !own.output);
    inputs
        .filter(|(name, own)| own.in_place || is_swapped(name))
        .map(|(name, _)| name.clone())
        .collect()
}

impl NamedTable {
    pub(crate) fn of_config(config: &Config) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for bench in &config.benches {
            let handles = bench.tables().map(|table| &table.workload);
            for handle in handles.filter(|own| own.rival().is_some() || own.command().is_some()) {
                let Some(name) = handle.own_name() else { continue };
                let workload = bench.workload.name();
                let known =
                    all.iter().position(|own| (&*own.workload, &*own.name) == (workload, name));
                let (work, mut unwatched) = known
                    .map(|place| all.remove(place))
                    .map(|own| (own.work, own.unwatched_inputs))
                    .unwrap_or_default();
                let launches = handle
                    .custom()
                    .map(|own| &own.declared)
                    .map(|own| (&own.buffers, &own.steps, &own.args, &own.launch));
                let work =
                    json!([work, launches, handle.command().map(|own| (&own.line, &own.items))]);
                unwatched.extend(unwatched_inputs(handle));
                all.push(Self {
                    workload: workload.into(),
                    name: name.into(),
                    work: short_hash(&work),
                    command: handle.command().map(|own| own.line.to_string()),
                    data_files: Vec::from_iter(
                        handle.custom().into_iter().flat_map(Custom::data_files).cloned(),
                    ),
                    unwatched_inputs: unwatched,
                });
            }
        }
        all
    }

    pub(crate) fn has(&self, case: &Case) -> bool {
        let name = match self.workload == Command::NAME {
            true => case.get("bench").map(ToString::to_string),
            false => Some(case.tuning.variant.clone()),
        };
        case.workload == self.workload && name.as_ref() == Some(&self.name)
    }
}
