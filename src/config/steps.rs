//! Reads a custom bench's named `buffers`, and the `steps` of a bench or of its reference.

use std::{collections::BTreeMap, path::Path};

use toml::de::DeTable;

use super::{
    custom::{entries, read, read_arguments, read_formulas, read_launch},
    parse::{Item, Mistake, at, list, scalar},
    values,
};
use crate::user::{
    Argument, Custom, Formula, MAX_LAUNCHES, STEP, Step, is_kernel_name, kernel_text::is_identifier,
};

const KEYS: [&str; 6] = ["kernel", "args", "launch", "work_group_size", "repeat", "swap"];

const MAX_BUFFERS: usize = 128;

pub fn read_buffers(
    table: &DeTable<'_>,
    custom: &mut Custom,
    directory: &Path,
) -> Result<BTreeMap<String, Argument>, Mistake> {
    let Some(item) = table.get("buffers") else { return Ok(BTreeMap::new()) };
    let advice = "write each buffer as buffers.NAME = { type = \"u32\", len = \"items\" }";
    let buffers = item.get_ref().as_table().ok_or_else(|| at(item)(advice.into()))?;
    if buffers.len() > MAX_BUFFERS {
        return Err(at(item)(format!("`buffers` may have {MAX_BUFFERS} entries")));
    }
    let defines = custom.defines.clone();
    let buffers = buffers.iter().map(|(name, item)| {
        if !is_identifier(name.get_ref()) {
            return Err(at(name)("a buffer needs a C name".into()));
        }
        if !item.get_ref().is_table() {
            return Err(at(item)(advice.into()));
        }
        let argument: Argument = read(item)?;
        if !argument.is_buffer() {
            return Err(at(item)("a scalar or local memory goes in `args`".into()));
        }
        custom.open_argument(directory, &argument, &defines).map_err(at(item))?;
        Ok((name.get_ref().to_string(), argument))
    });
    buffers.collect()
}

/// The name of one of the bench's buffers.
pub fn read_buffer_name(item: &Item<'_>, custom: &Custom) -> Result<String, Mistake> {
    let (name, buffers) = (scalar(item)?, &custom.declared.buffers);
    let hint = match () {
        () if buffers.contains_key(&name) => return Ok(name),
        () if buffers.is_empty() => "declare it under `buffers`".into(),
        () => values::suggest(&name, buffers.keys().map(String::as_str)),
    };
    Err(at(item)(format!("there is no buffer `{}`; {hint}", name.escape_debug())))
}

/// The table is a bench or a reference, with these defines. It may have no steps.
pub fn read_steps(
    table: &DeTable<'_>,
    custom: &mut Custom,
    defines: &[String],
    directory: &Path,
) -> Result<Vec<Step>, Mistake> {
    let Some(item) = table.get("steps") else { return Ok(Vec::new()) };
    if let Some(key) =
        table.keys().find(|key| ["kernel", "args", "launch"].contains(&key.get_ref().as_ref()))
    {
        return Err(at(key)(format!("with `steps`, each step has its own `{}`", key.get_ref())));
    }
    if list(item).is_empty() || custom.declared.buffers.is_empty() {
        return Err(at(item)("`steps` needs at least one step, and named `buffers`".into()));
    }
    let steps = entries(table, "steps", MAX_LAUNCHES)?.iter();
    steps.map(|item| read_step(item, custom, defines, directory)).collect()
}

fn read_step(
    item: &Item<'_>,
    custom: &mut Custom,
    defines: &[String],
    directory: &Path,
) -> Result<Step, Mistake> {
    let advice = || at(item)("write a step as { kernel = \"name\", args = [...] }".into());
    let table = item.get_ref().as_table().ok_or_else(advice)?;
    if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.get_ref().as_ref())) {
        let hint = values::suggest(key.get_ref(), KEYS);
        return Err(at(key)(format!("a step has no key `{}`; {hint}", key.get_ref())));
    }
    let kernel_item =
        table.get("kernel").filter(|_| table.contains_key("args")).ok_or_else(advice)?;
    let kernel = Some(scalar(kernel_item)?).filter(|name| is_kernel_name(name));
    let kernel = kernel.ok_or_else(|| at(kernel_item)("`kernel` takes a kernel's name".into()))?;

    let (mut names, mut repeat) = (defines.to_vec(), None);
    if let Some(item) = table.get("repeat") {
        if names.iter().chain(&custom.parameters).any(|name| name == STEP) {
            return Err(at(item)(format!("`{STEP}` counts the repeats, so rename that macro")));
        }
        repeat = read_formulas(std::slice::from_ref(item), custom, defines)?.pop();
        names.push(STEP.into());
    }
    Ok(Step {
        kernel,
        launch: read_launch(table, custom, &names)?,
        work_group_size: read_group_size(table, custom, &names)?,
        repeat,
        swap: table.get("swap").map(|item| read_swap(item, custom)).transpose()?,
        args: read_arguments(table, custom, &names, directory)?,
    })
}

/// A shape such as "16x8", or an expression for each dimension.
fn read_group_size(
    table: &DeTable<'_>,
    custom: &Custom,
    defines: &[String],
) -> Result<Vec<Formula>, Mistake> {
    let items = entries(table, "work_group_size", 3)?;
    if let [item] = items {
        let text = scalar(item)?;
        let sides = text.split('x').map(|side| side.parse().ok().filter(|&side: &u32| side > 0));
        if let Some(sides) = sides.collect::<Option<Vec<_>>>().filter(|sides| sides.len() <= 3) {
            return Ok(sides.iter().map(|side| Formula(side.to_string())).collect());
        }
    }
    read_formulas(items, custom, defines)
}

fn read_swap(item: &Item<'_>, custom: &Custom) -> Result<[String; 2], Mistake> {
    let names = list(item).iter().map(|item| read_buffer_name(item, custom));
    let pair = <[String; 2]>::try_from(names.collect::<Result<Vec<_>, _>>()?).ok();
    pair.filter(|[a, b]| a != b)
        .ok_or_else(|| at(item)("`swap` takes two different buffers".into()))
}
