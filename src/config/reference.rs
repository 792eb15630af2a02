//! Reads a custom bench's `reference`, and fills in what it leaves out from the bench's first values.

use std::{collections::BTreeMap, path::Path};

use toml::de::DeTable;

use super::{
    Bench,
    custom::{check_macro_name, read_arguments, read_launch},
    parse::{Item, Mistake, at, scalar},
    steps::read_steps,
    values,
};
use crate::{
    runtime::{Key, Kind, Value},
    user::{Argument, ArgumentEntry, Custom, Reference, is_kernel_name},
};

const KEYS: [&str; 7] =
    ["kernel", "source", "defines", "launch", "work_group_size", "args", "steps"];

/// `bench` has the config's values, before any `--set`. The files that the reference names are added
/// to `custom`.
pub fn read_reference(
    item: &Item<'_>,
    bench: &Bench,
    custom: &mut Custom,
    directory: &Path,
) -> Result<Reference, Mistake> {
    let no_keys = DeTable::new();
    let table = item.get_ref().as_table().unwrap_or(&no_keys);
    if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.get_ref().as_ref())) {
        let hint = values::suggest(key.get_ref(), KEYS);
        return Err(at(key)(format!("a reference has no key `{}`; {hint}", key.get_ref())));
    }
    let inline = custom.declared.args.iter().filter_map(ArgumentEntry::inline);
    if !inline.chain(custom.declared.buffers.values()).any(Argument::is_output) {
        let advice = "a reference needs something to compare; give a buffer `output = true`";
        return Err(at(item)(advice.into()));
    }
    let axis = |name: &str| bench.axes.iter().find(|(key, _)| key.name == name);
    let first = |name: &str| axis(name).and_then(|(_, values)| values.first().cloned());

    let kernel_item = if item.get_ref().is_table() { table.get("kernel") } else { Some(item) };
    let has_steps =
        table.contains_key("steps") || kernel_item.is_none() && !custom.declared.steps.is_empty();
    let kernel = kernel_item.map(scalar).transpose()?;
    let kernel =
        kernel.or(first("kernel").map(|name| name.to_string())).filter(|name| is_kernel_name(name));
    let kernel = if has_steps { Some(String::new()) } else { kernel };
    let kernel =
        kernel.ok_or_else(|| at(item)("`reference` takes a kernel's name, or a table".into()))?;

    let mut source = None;
    if let Some(item) = table.get("source") {
        custom.add_source(directory, source.insert(scalar(item)?)).map_err(at(item))?;
    }
    let pinned = custom.defines.iter().filter_map(|name| Some((name.clone(), first(name)?)));
    let mut defines = BTreeMap::from_iter(pinned);
    if let Some(item) = table.get("defines") {
        defines.extend(read_defines(item, custom)?);
    }
    let auto = Value::Text(Reference::AUTO.into());
    let work_group_size = match table.get(Key::GROUP_SIZE).zip(axis(Key::GROUP_SIZE)) {
        Some((item, _)) if scalar(item)? == Reference::AUTO => auto,
        Some((item, (key, _))) => values::value(key, &scalar(item)?).map_err(at(item))?,
        None => first(Key::GROUP_SIZE).unwrap_or(auto),
    };
    let names = Vec::from_iter(defines.keys().cloned());
    let launch = read_launch(table, custom, &names)?;
    let mut steps = read_steps(table, custom, &names, directory)?;
    if !custom.declared.steps.is_empty() && steps.is_empty() {
        let has_args = table.contains_key("args");
        if has_steps && (has_args || table.contains_key("launch")) || !has_steps && !has_args {
            let advice =
                "in place of `steps`, write reference = { kernel = \"name\", args = [...] }";
            return Err(at(item)(advice.into()));
        }
        steps.extend(custom.declared.steps.iter().filter(|_| has_steps).cloned());
    }
    let mut args = None;
    if let Some(item) = table.get("args") {
        let own = args.insert(read_arguments(table, custom, &names, directory)?);
        check_outputs(own, &custom.declared.args).map_err(at(item))?;
    }
    Ok(Reference { kernel, source, defines, launch, work_group_size, args, steps })
}

fn read_defines(item: &Item<'_>, custom: &Custom) -> Result<Vec<(String, Value)>, Mistake> {
    let table = item.get_ref().as_table();
    let table = table.ok_or_else(|| at(item)("write this as { NAME = 1 }".into()))?;
    let defines = table.iter().map(|(key, item)| {
        let name = key.get_ref().to_string();
        check_macro_name(key)?;
        if custom.parameters.contains(&name) {
            return Err(at(key)(format!(
                "`{name}` is a parameter, so the reference has the problem's value"
            )));
        }
        let key = Key { name: name.clone().into(), ..Key::new("", "", Kind::Macro, None) };
        Ok((name, values::value(&key, &scalar(item)?).map_err(at(item))?))
    });
    defines.collect()
}

fn check_outputs(own: &[ArgumentEntry], of_bench: &[ArgumentEntry]) -> Result<(), String> {
    let types = |args: &[ArgumentEntry]| {
        let outputs =
            args.iter().filter_map(ArgumentEntry::inline).filter(|argument| argument.is_output());
        Vec::from_iter(outputs.map(|argument| argument.element.to_string())).join(", ")
    };
    match types(own) == types(of_bench) {
        true => Ok(()),
        false => Err(format!(
            "the reference needs the bench's outputs in the same order: [{}], not [{}]",
            types(of_bench),
            types(own)
        )),
    }
}
