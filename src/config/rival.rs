//! Reads the `[[bench.rival]]` tables of a built-in bench.

use std::{collections::BTreeSet, path::Path};

use super::{
    Bench, Config, ProblemCases,
    command::read_command,
    custom::{read_kernel, read_name},
    origin::locate,
    parse::{Item, Mistake, at, list},
};
use crate::{
    device::DeviceInfo,
    runtime::{Key, Value},
    user::{Fault, Rival, rival::ProblemSizes},
};

/// The problem has its own answer, and its own keys.
pub const NOT_FOR_RIVALS: [&str; 6] =
    ["workload", "variant", "reference", "parameters", "tolerance", "absolute_tolerance"];

/// `bench` has its axes already.
pub fn read_rivals(item: &Item<'_>, bench: &mut Bench, directory: &Path) -> Result<(), Mistake> {
    let mut buffers = BTreeSet::new();
    for cases in problems(bench).map_err(at(&list(item)[0]))? {
        let problem = cases.workload.problem(&cases.settings);
        buffers
            .extend(problem.iter().flat_map(|problem| ProblemSizes::of(&problem.layout()).names()));
    }
    for item in list(item) {
        let rival = read_rival(item, bench, buffers.iter().cloned().collect(), directory)?;
        try_first_cases(&Bench { rivals: vec![rival.clone()], ..bench.clone() })
            .map_err(|fault| locate(item, fault))?;
        bench.rivals.push(rival);
    }
    Ok(())
}

fn problems(bench: &Bench) -> Result<Vec<ProblemCases>, String> {
    let config = Config { benches: vec![bench.clone()], ..Config::default() };
    config.problems_to_search().map_err(|error| error.to_string())
}

fn read_rival(
    item: &Item<'_>,
    bench: &Bench,
    buffers: Vec<String>,
    directory: &Path,
) -> Result<Bench, Mistake> {
    let table = item.get_ref().as_table();
    let table = table.ok_or_else(|| at(item)("a rival is a [[bench.rival]] table".into()))?;
    let (keys, others): (Vec<_>, Vec<_>) =
        bench.axes.iter().map(|(key, _)| key).partition(|key| !key.tunes);
    for key in table.keys() {
        let name = key.get_ref().as_ref();
        if NOT_FOR_RIVALS.contains(&name) || keys.iter().any(|own| own.name == name) {
            return Err(at(key)(format!(
                "a rival joins its bench's problem and is held to its check, so it has no `{name}`"
            )));
        }
    }
    let name_item = table.get("name").ok_or_else(|| at(item)("a rival needs a `name`".into()))?;
    let name = read_name(name_item)?;
    let is_variant =
        |key: &&Key| key.name == Key::VARIANT && key.kind.admits(&Value::Text(name.clone()));
    let mut names = bench.rivals.iter().filter_map(|rival| rival.workload.own_name());
    if name == "reference" || others.iter().any(is_variant) || names.any(|other| other == name) {
        return Err(at(name_item)(format!(
            "other rows have the variant `{name}`; choose another name"
        )));
    }
    let keys = keys.iter().map(|key| key.name.to_string()).collect();
    let rival = Some(Rival { name, keys, buffers, ..Rival::default() });
    match (table.contains_key("command"), table.contains_key("source")) {
        (true, false) => return read_command(item, table, directory, rival),
        (false, true) => {}
        _ => return Err(at(item)("a rival has either a `source` or a `command`".into())),
    }
    let mut rival = read_kernel(item, table, directory, rival)?;
    let has_own_sizes = rival.workload.custom().is_some_and(|own| own.limits_group_size());
    for (key, sizes) in rival.axes.iter_mut().filter(|(key, _)| key.name == Key::GROUP_SIZE) {
        if sizes.is_empty() && !has_own_sizes {
            sizes.extend_from_slice(bench.values_of(&key.name));
        }
    }
    Ok(rival)
}

/// Works out one case of the bench's only rival in each problem.
fn try_first_cases(bench: &Bench) -> Result<(), Fault> {
    let is_command = bench.rivals[0].workload.command().is_some();
    let device = if is_command { DeviceInfo::of_commands() } else { DeviceInfo::model_plain_gpu() };
    for problem in problems(bench)? {
        for space in problem.spaces_on(&device).iter().rev().take(1) {
            let tuning = space.tuning(0);
            let admitted = problem.subject(&tuning.variant).has_case(&problem.settings, &tuning);
            admitted.map_err(|fault| fault.about(format_args!("with {}", problem.settings)))?;
        }
    }
    Ok(())
}
