//! What a run records of each custom bench, so that the gate can match it and compare its checks.

use std::{collections::BTreeMap, fs, path::Path, slice};

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toml::{Table, Value};

use super::{CONFIG_FILE, Record};
use crate::{
    case::Case,
    user::{self, DataType, SourceList},
};

/// The keys of an argument that decide what work the kernel is given.
const WORK_KEYS: [&str; 6] = ["value", "len", "fill", "below", "file", "fields"];

/// The keys of a step that decide its launches.
const STEP_KEYS: [&str; 3] = ["launch", "repeat", "swap"];

/// One or more `[[bench]]` tables that differ only in the values of their axes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BenchDescription {
    /// The path as the config spells it.
    pub source: String,
    /// The value of its cases' key `bench`.
    pub label: Option<String>,
    /// The config's `name`.
    pub name: Option<String>,
    /// The kernels that it times.
    pub kernels: Vec<String>,
    /// Such as `u32` for a scalar, `u32*` for a buffer and `local u32*`.
    pub argument_types: Vec<String>,
    /// A hash of the launch, and of the arguments' values, lengths and contents as they are written.
    pub work: String,
    /// A hash of the arguments' `expected` as it is written. It is `None` where they have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// The files that its arguments start from or are compared with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub data_files: Vec<String>,
    /// The outputs that are compared with a reference or a file.
    pub checked_outputs: Vec<CheckedOutput>,
    /// The input arguments that a kernel may change without failing a check. They count from 1,
    /// with any named buffers first.
    #[serde(default)]
    pub unwatched_inputs: Vec<usize>,
    /// The name of the reference kernel.
    pub reference: Option<String>,
}

/// The tolerances are those in effect, so both are 0 for integers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CheckedOutput {
    /// Counted from 1.
    pub argument: usize,
    /// The relative tolerance: a float may differ by this fraction of the right value.
    pub tolerance: f64,
    /// The absolute tolerance, which is added to the relative one.
    pub absolute_tolerance: f64,
}

pub(super) fn short_hash(content: &serde_json::Value) -> String {
    format!("{:.16}", blake3::hash(content.to_string().as_bytes()).to_string())
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// Reads a single value as a list of one.
fn list(value: Option<&Value>) -> &[Value] {
    value.map_or(&[], |value| value.as_array().map_or(slice::from_ref(value), Vec::as_slice))
}

/// The values of the key `kernel`, for a bench or a reference.
fn kernels(table: &Value) -> Vec<String> {
    let of_steps = list(table.get("steps")).iter().filter_map(|step| step.get("kernel")?.as_str());
    let joined = table.get("steps").map(|_| user::joined_kernels(of_steps));
    list(table.get("kernel")).iter().map(text).chain(joined).collect()
}

fn is_set(table: &Value, key: &str) -> bool {
    table.get(key).and_then(Value::as_bool) == Some(true)
}

fn type_of(argument: &Value) -> String {
    let element = argument.get("type").map(text).unwrap_or_default();
    match (argument.get("value"), is_set(argument, "local")) {
        _ if argument.get("fields").is_some() => "struct".into(),
        (Some(_), _) => element,
        (None, true) => format!("local {element}*"),
        (None, false) => format!("{element}*"),
    }
}

fn checked_output(bench: &Value, number: usize, argument: &Value) -> Option<CheckedOutput> {
    let is_checked = argument.get("expected").is_some()
        || is_set(argument, "output") && bench.get("reference").is_some();
    // A type that is given by a macro may be a float, so the stated tolerances apply to it.
    let default = DataType::parse(&text(argument.get("type")?))
        .map_or(Some(0.0), |data_type| data_type.element.default_tolerance());
    let stated = |key| bench.get(key).and_then(|value| text(value).parse().ok());
    is_checked.then(|| CheckedOutput {
        argument: number,
        tolerance: default.map_or(0.0, |default| stated("tolerance").unwrap_or(default)),
        absolute_tolerance: default.and(stated("absolute_tolerance")).unwrap_or(0.0),
    })
}

impl BenchDescription {
    fn read(bench: &Value) -> Option<Self> {
        bench.get("workload").filter(|workload| workload.as_str() == Some(user::NAME))?;
        let (steps, buffers) =
            (list(bench.get("steps")), bench.get("buffers").and_then(Value::as_table));
        let entries = list(bench.get("args"))
            .iter()
            .chain(steps.iter().flat_map(|step| list(step.get("args"))));
        let (inline, names): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.is_table());
        let arguments = Vec::from_iter(buffers.into_iter().flat_map(Table::values).chain(inline));
        let of_steps =
            steps.iter().flat_map(|step| STEP_KEYS.iter().filter_map(|key| step.get(key)));
        let launch =
            Vec::from_iter(list(bench.get("launch")).iter().chain(of_steps).chain(names).map(text));
        let contents =
            arguments.iter().map(|argument| WORK_KEYS.map(|key| argument.get(key).map(text)));
        let work = json!([launch, Vec::from_iter(contents)]);
        let expected =
            Vec::from_iter(arguments.iter().filter_map(|own| own.get("expected")).map(text));
        let files = arguments
            .iter()
            .flat_map(|own| ["file", "expected"].map(|key| own.get(key)?.as_str()))
            .flatten();
        let reference = bench
            .get("reference")
            .and_then(|given| kernels(given).pop().or(given.as_str().map(String::from)));
        let outputs = (1..).zip(&arguments);
        let swapped =
            Vec::from_iter(steps.iter().flat_map(|step| list(step.get("swap"))).map(text));
        let is_swapped_input = |number: usize| {
            let named = buffers.and_then(|buffers| buffers.iter().nth(number - 1));
            named.is_some_and(|(name, buffer)| {
                swapped.contains(name)
                    && !is_set(buffer, "output")
                    && buffer.get("expected").is_none()
            })
        };
        Some(Self {
            source: bench.get("source")?.clone().try_into::<SourceList>().ok()?.to_string(),
            label: None,
            name: bench.get("name").map(text),
            kernels: kernels(bench),
            argument_types: arguments.iter().copied().map(type_of).collect(),
            work: short_hash(&work),
            expected: (!expected.is_empty()).then(|| short_hash(&json!(expected))),
            data_files: IndexSet::<_>::from_iter(files).into_iter().map(String::from).collect(),
            checked_outputs: outputs
                .filter_map(|(number, argument)| checked_output(bench, number, argument))
                .collect(),
            unwatched_inputs: (1..)
                .zip(&arguments)
                .filter(|&(number, argument)| {
                    is_set(argument, "in_place")
                        || is_set(argument, "scratch")
                        || is_swapped_input(number)
                })
                .map(|(number, _)| number)
                .collect(),
            reference,
        })
    }

    /// An entry for each table of a saved config. It is read as plain TOML, since the files that it
    /// names may be gone.
    fn read_all(config: &str) -> Vec<Option<Self>> {
        let config = config.parse::<Table>().unwrap_or_default();
        list(config.get("bench")).iter().map(Self::read).collect()
    }

    /// `labels` has an entry for each table of the saved config.
    pub(crate) fn of_config(
        config: &str,
        labels: impl Iterator<Item = Option<String>>,
    ) -> Vec<Self> {
        let labelled = Self::read_all(config).into_iter().zip(labels);
        joined(labelled.filter_map(|(bench, label)| Some(Self { label, ..bench? })))
    }

    /// In format 1 a bench's label is its position in the config. A bench that the saved config
    /// lacks is left out.
    pub(super) fn of_format_1(folder: &Path, records: &[Record]) -> Vec<Self> {
        let tables =
            Self::read_all(&fs::read_to_string(folder.join(CONFIG_FILE)).unwrap_or_default());
        let mut places = BTreeMap::<String, BTreeMap<usize, String>>::new();
        for case in records.iter().map(|record| &record.case) {
            let [source, label] =
                ["source", "bench"].map(|key| case.get(key).map(ToString::to_string));
            if let Some((source, label)) = source.zip(label)
                && let Ok(place) = label.parse()
            {
                places.entry(source).or_default().insert(place, label);
            }
        }
        let mut ranks = BTreeMap::<&str, usize>::new();
        let benches = (1..).zip(&tables).filter_map(|(place, bench)| {
            let bench = bench.as_ref()?;
            let Some(labels) = places.get(&bench.source) else { return Some(bench.clone()) };
            let rank = ranks.entry(&bench.source).and_modify(|rank| *rank += 1).or_default();
            // Positions were counted before `--set` removed benches, so only their order still
            // matches the saved config.
            let of_source = tables.iter().flatten().filter(|other| other.source == bench.source);
            let label = match of_source.count() == labels.len() {
                true => labels.values().nth(*rank)?.clone(),
                false => format!("{place}"),
            };
            Some(Self { label: Some(label), ..bench.clone() })
        });
        joined(benches)
    }

    pub(crate) fn has(&self, case: &Case) -> bool {
        let [source, label, kernel] =
            ["source", "bench", "kernel"].map(|key| case.get(key).map(ToString::to_string));
        source.as_ref() == Some(&self.source)
            && label == self.label
            && kernel.is_some_and(|kernel| self.kernels.contains(&kernel))
    }
}

/// Tables with one source and one label are one bench, with the kernels of all.
fn joined(tables: impl Iterator<Item = BenchDescription>) -> Vec<BenchDescription> {
    let mut benches = IndexMap::<_, BenchDescription>::new();
    for table in tables {
        let kernels = table.kernels.clone();
        let bench = benches.entry((table.source.clone(), table.label.clone())).or_insert(table);
        bench.kernels.extend(kernels);
        bench.kernels.sort();
        bench.kernels.dedup();
    }
    benches.into_values().collect()
}
