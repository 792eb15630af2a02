//! Reads a custom bench's `reference`, and fills in what it leaves out from the bench's first values.

use std::collections::BTreeMap;

use toml::de::DeTable;

use super::{
    Bench,
    command::read_command_line,
    custom::{read_arguments, read_launch, read_source},
    macros::check_macro_name,
    parse::{Item, Mistake, at, check_keys, scalar},
    steps::read_steps,
    values,
};
use crate::{
    device::Element,
    runtime::{Key, Settings, Value},
    user::{
        Argument, ArgumentEntry, Custom, FOLDER, PROBLEM_VARIABLES, Reference, VARIABLES,
        compiler_options, is_kernel_name, macro_key,
    },
};

const KEYS: [&str; 10] = [
    "kernel",
    "source",
    "defines",
    "compiler_options",
    "launch",
    "work_group_size",
    "args",
    "steps",
    "command",
    "judge",
];

/// `bench` has the config's values, before any `--set`. The files that the reference names are added
/// to `custom`.
pub fn read_reference(
    item: &Item<'_>,
    bench: &Bench,
    custom: &mut Custom,
) -> Result<Reference, Mistake> {
    let no_keys = DeTable::new();
    let table = item.get_ref().as_table().unwrap_or(&no_keys);
    check_keys(table, "a reference", &KEYS)?;
    let inline = custom.declared.args.iter().filter_map(ArgumentEntry::inline);
    if !inline.chain(custom.declared.buffers.values()).any(Argument::is_output) {
        let advice = "a reference needs something to compare; give a buffer `output = true`";
        return Err(at(item)(advice.into()));
    }
    let first = |name: &String| Some((name.clone(), bench.values_of(name).first()?.clone()));
    let mut defines = BTreeMap::from_iter(custom.defines.iter().filter_map(first));
    if let Some(item) = table.get("defines") {
        defines.extend(read_defines(item, custom)?);
    }
    let auto = Value::Text(Reference::AUTO.into());
    let size_key = bench.axes.iter().find(|(key, _)| key.name == Key::GROUP_SIZE);
    let work_group_size = match table.get(Key::GROUP_SIZE).zip(size_key) {
        Some((item, _)) if scalar(item)? == Reference::AUTO => auto,
        Some((item, (key, _))) => values::value(key, &scalar(item)?).map_err(at(item))?,
        None => bench.values_of(Key::GROUP_SIZE).first().cloned().unwrap_or(auto),
    };
    let mut reference = Reference::new(defines, work_group_size);
    if table.contains_key("command") || table.contains_key("judge") {
        return read_program(table, custom, reference);
    }
    read_kernels(item, table, bench, custom, &mut reference)?;
    if !table.contains_key(Key::GROUP_SIZE) {
        let parameters = Settings(custom.parameters.iter().filter_map(first).collect());
        let required = custom.required_by(&reference, &parameters);
        reference.work_group_size = required.unwrap_or(reference.work_group_size);
    }
    Ok(reference)
}

/// The settings still matter, since the sizes of the inputs may follow them.
fn read_program(
    table: &DeTable<'_>,
    custom: &Custom,
    reference: Reference,
) -> Result<Reference, Mistake> {
    let role = if table.contains_key("command") { "command" } else { "judge" };
    // A judge sees every case, and must not be told settings that could excuse a wrong output.
    let (keys, variables, defines) = match role {
        "command" => (&[role, "defines", Key::GROUP_SIZE][..], &VARIABLES[..], &custom.defines[..]),
        _ => (&[role][..], PROBLEM_VARIABLES, &[][..]),
    };
    check_keys(table, &format!("a reference with a `{role}`"), keys)?;
    let macros = custom.parameters.iter().chain(defines).cloned();
    let known =
        Vec::from_iter([FOLDER].iter().chain(variables).map(|&name| name.into()).chain(macros));
    let [command, judge] = ["command", "judge"].map(|name| {
        let Some(item) = table.get(name) else { return Ok(None) };
        let line = read_command_line(item, &known, &custom.directory)?;
        let has_folder = line.placeholders().any(|name| name == FOLDER);
        match has_folder {
            true => Ok(Some(line)),
            false => {
                Err(at(item)(format!("the program needs `{{{FOLDER}}}`, where its files lie")))
            }
        }
    });
    Ok(Reference { command: command?, judge: judge?, ..reference })
}

fn read_kernels(
    item: &Item<'_>,
    table: &DeTable<'_>,
    bench: &Bench,
    custom: &mut Custom,
    reference: &mut Reference,
) -> Result<(), Mistake> {
    let first = |name: &str| bench.values_of(name).first().map(Value::to_string);
    let kernel_item = if item.get_ref().is_table() { table.get("kernel") } else { Some(item) };
    let has_steps =
        table.contains_key("steps") || kernel_item.is_none() && !custom.declared.steps.is_empty();
    if !has_steps {
        let kernel = kernel_item.map(scalar).transpose()?.or(first("kernel"));
        let kernel = kernel.filter(|name| is_kernel_name(name));
        reference.kernel = kernel
            .ok_or_else(|| at(item)("`reference` takes a kernel's name, or a table".into()))?;
    }
    reference.source = table.get("source").map(|item| read_source(item, custom)).transpose()?;
    reference.compiler_options = match table.get(compiler_options::KEY) {
        Some(item) => Some(
            values::value(&compiler_options::key(), &scalar(item)?).map_err(at(item))?.to_string(),
        ),
        None => first(compiler_options::KEY).filter(|_| custom.has_compiler_options),
    };
    let names = Vec::from_iter(reference.defines.keys().cloned());
    reference.launch = read_launch(table, custom, &names)?;
    reference.steps = read_steps(table, custom, &names)?;
    if !custom.declared.steps.is_empty() && reference.steps.is_empty() {
        let has_args = table.contains_key("args");
        if has_steps && (has_args || table.contains_key("launch")) || !has_steps && !has_args {
            let advice =
                "in place of `steps`, write reference = { kernel = \"name\", args = [...] }";
            return Err(at(item)(advice.into()));
        }
        reference.steps.extend(custom.declared.steps.iter().filter(|_| has_steps).cloned());
    }
    if let Some(item) = table.get("args") {
        let own = reference.args.insert(read_arguments(table, custom, &names)?);
        check_outputs(own, &custom.declared.args).map_err(at(item))?;
    }
    Ok(())
}

fn read_defines(item: &Item<'_>, custom: &Custom) -> Result<Vec<(String, Value)>, Mistake> {
    let table = item.get_ref().as_table();
    let table = table.ok_or_else(|| at(item)("write this as { NAME = 1 }".into()))?;
    let defines = table.iter().map(|(key, item)| {
        let name = key.get_ref().to_string();
        check_macro_name(key, &[])?;
        if custom.parameters.contains(&name) {
            return Err(at(key)(format!(
                "`{name}` is a parameter, so the reference has the problem's value"
            )));
        }
        let key = macro_key(&name, "");
        Ok((name, values::value(&key, &scalar(item)?).map_err(at(item))?))
    });
    defines.collect()
}

fn check_outputs(own: &[ArgumentEntry], of_bench: &[ArgumentEntry]) -> Result<(), String> {
    // A type that follows a macro is compared in each case.
    let [own, right] = [own, of_bench].map(|args| {
        let outputs = args.iter().filter_map(ArgumentEntry::inline).filter(|own| own.is_output());
        Vec::from_iter(outputs.map(|argument| argument.fixed_type().map(|own| own.element)))
    });
    let types = |list: &[Option<Element>]| {
        Vec::from_iter(list.iter().map(|own| own.map_or("?".into(), |own| own.to_string())))
            .join(", ")
    };
    let agree = |(a, b): (&Option<_>, &Option<_>)| a.zip(*b).is_none_or(|(a, b)| a == b);
    match own.len() == right.len() && own.iter().zip(&right).all(agree) {
        true => Ok(()),
        false => Err(format!(
            "the reference needs the bench's outputs in the same order: [{}], not [{}]",
            types(&right),
            types(&own)
        )),
    }
}
