//! Reads a custom bench's named `buffers`, and the `steps` of a bench or of its reference.

use toml::de::DeTable;

use super::{
    custom::{entries, read, read_argument, read_arguments, read_formulas, read_launch},
    parse::{Item, Mistake, at, check_keys, list, scalar},
    values,
};
use crate::user::{
    Argument, Custom, Formula, MAX_LAUNCHES, STEP, Step, is_kernel_name,
    kernel_text::is_identifier,
    rival::{OUTPUT, is_problem_buffer},
};

const KEYS: [&str; 6] = ["kernel", "args", "launch", "work_group_size", "repeat", "swap"];

const MAX_BUFFERS: usize = 128;

/// Puts them into `custom`.
pub fn read_buffers(table: &DeTable<'_>, custom: &mut Custom) -> Result<(), Mistake> {
    if custom.rival.is_some() {
        custom
            .declared
            .buffers
            .insert(OUTPUT.into(), Argument { output: true, ..Argument::default() });
    }
    let Some(item) = table.get("buffers") else { return Ok(()) };
    let advice = "write each buffer as buffers.NAME = { type = \"u32\", len = \"items\" }";
    let buffers = item.get_ref().as_table().ok_or_else(|| at(item)(advice.into()))?;
    if buffers.len() > MAX_BUFFERS {
        return Err(at(item)(format!("`buffers` may have {MAX_BUFFERS} entries")));
    }
    let defines = custom.defines.clone();
    for (key, item) in buffers {
        let name = key.get_ref().to_string();
        if !is_identifier(&name) {
            return Err(at(key)("a buffer needs a C name".into()));
        }
        if !item.get_ref().is_table() {
            return Err(at(item)(advice.into()));
        }
        let argument = match custom.rival.is_some() && is_problem_buffer(&name) {
            true => read_problem_buffer(item, name == OUTPUT, custom)?,
            false => read_argument(item, custom, &defines)?,
        };
        let inputs = argument.copy_of.iter().chain(is_problem_buffer(&name).then_some(&name));
        for (rival, input) in custom.rival.iter().cycle().zip(inputs) {
            rival.check_buffer(input).map_err(at(item))?;
        }
        if !argument.is_buffer() {
            return Err(at(item)("a scalar or local memory goes in `args`".into()));
        }
        custom.declared.buffers.insert(name, argument);
    }
    Ok(())
}

/// What a rival may say of a buffer whose size and check are its problem's.
fn read_problem_buffer(
    item: &Item<'_>,
    is_output: bool,
    custom: &Custom,
) -> Result<Argument, Mistake> {
    let (given, bare) = (read::<Argument>(item)?, Argument::default());
    let allowed = match is_output {
        true if given.copy_of.is_some() => {
            Argument { copy_of: given.copy_of.clone(), output: true, ..bare }
        }
        true => Argument { fill: given.fill.clone(), output: true, ..bare },
        false => Argument { in_place: given.in_place, ..bare },
    };
    if allowed != (Argument { output: given.output || is_output, ..given }) {
        let advice = "this buffer is the problem's; an input may have `in_place`, and the output `fill` or `copy_of`";
        return Err(at(item)(advice.into()));
    }
    custom.check_problem_buffer(&allowed).map(|()| allowed).map_err(at(item))
}

/// The name of one of the bench's buffers. A rival gets those inputs of its problem that it names.
pub fn read_buffer_name(item: &Item<'_>, custom: &mut Custom) -> Result<String, Mistake> {
    let (name, buffers) = (scalar(item)?, &mut custom.declared.buffers);
    if let Some(rival) = custom.rival.as_ref().filter(|_| is_problem_buffer(&name)) {
        rival.check_buffer(&name).map_err(at(item))?;
        buffers.entry(name.clone()).or_default();
    }
    let hint = match () {
        () if buffers.contains_key(&name) => return Ok(name),
        () if custom.rival.is_some() => {
            "`fieldbench list` names the problem's, and others go under `buffers`".into()
        }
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
    steps.map(|item| read_step(item, custom, defines)).collect()
}

fn read_step(item: &Item<'_>, custom: &mut Custom, defines: &[String]) -> Result<Step, Mistake> {
    let advice = || at(item)("write a step as { kernel = \"name\", args = [...] }".into());
    let table = item.get_ref().as_table().ok_or_else(advice)?;
    check_keys(table, "a step", &KEYS)?;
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
        work_group_size: read_shape(table, "work_group_size", custom, &names)?,
        repeat,
        swap: table.get("swap").map(|item| read_swap(item, custom)).transpose()?,
        args: read_arguments(table, custom, &names)?,
    })
}

/// A shape such as "16x8", or an expression for each dimension.
pub fn read_shape(
    table: &DeTable<'_>,
    name: &str,
    custom: &Custom,
    defines: &[String],
) -> Result<Vec<Formula>, Mistake> {
    let items = entries(table, name, if name == "items" { 1 } else { 3 })?;
    if let [item] = items
        && let Some(shape) = values::shape(&scalar(item)?, u64::MAX)
    {
        return Ok(shape.to_string().split('x').map(|side| Formula(side.into())).collect());
    }
    read_formulas(items, custom, defines)
}

fn read_swap(item: &Item<'_>, custom: &mut Custom) -> Result<[String; 2], Mistake> {
    let names = list(item).iter().map(|item| read_buffer_name(item, custom));
    let pair = <[String; 2]>::try_from(names.collect::<Result<Vec<_>, _>>()?).ok();
    pair.filter(|[a, b]| a != b)
        .ok_or_else(|| at(item)("`swap` takes two different buffers".into()))
}
