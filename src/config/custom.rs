//! Reads the table of a user's own kernel, which is a bench or a rival.

use std::{path::Path, sync::Arc};

use serde::de::DeserializeOwned;
use toml::de::{DeTable, ValueDeserializer};

use super::{
    Bench, Handle,
    macros::{macro_entries, read_axes, read_macro_names},
    parse::{Item, Mistake, at, list, scalar},
    reference::read_reference,
    rival::NOT_FOR_RIVALS,
    steps::{read_buffer_name, read_buffers, read_shape, read_steps},
};
use crate::user::{
    Argument, ArgumentEntry, Custom, DataType, Formula, Rival, SourceList, compiler_options,
};

const NO_AXES: [&str; 16] = [
    "workload",
    "name",
    "source",
    "include_paths",
    "defines",
    "parameters",
    "args",
    "buffers",
    "steps",
    "reference",
    "launch",
    "constraints",
    "tolerance",
    "absolute_tolerance",
    "bytes",
    "flops",
];

/// Above what any API passes to a kernel.
const MAX_ARGUMENTS: usize = 128;

pub fn read<T: DeserializeOwned>(item: &Item<'_>) -> Result<T, Mistake> {
    T::deserialize(ValueDeserializer::from(item.clone())).map_err(|error| Mistake {
        span: error.span().unwrap_or(item.span()),
        message: error.message().into(),
    })
}

pub fn read_kernel(
    table_item: &Item<'_>,
    table: &DeTable<'_>,
    directory: &Path,
    rival: Option<Rival>,
) -> Result<Bench, Mistake> {
    let whose = if rival.is_some() { "a rival" } else { "a custom bench" };
    let missing = |name: &str| at(table_item)(format!("{whose} needs `{name}`"));
    let source = table.get("source").ok_or_else(|| missing("source"))?;
    if let Some((items, _)) = table.get("items").zip(table.get("grid")) {
        return Err(at(items)("give `items` or `grid`, not both".into()));
    }
    let mut custom = Custom::default();
    custom.directory = directory.into();
    custom.has_grid = table.contains_key("grid");
    custom.has_compiler_options = table.contains_key(compiler_options::KEY);
    let mut taken = rival.as_ref().map_or(Vec::new(), |rival| rival.keys.clone());
    taken.extend(custom.has_compiler_options.then(|| compiler_options::KEY.into()));
    [custom.parameters, custom.defines] = read_macro_names(table, &taken)?;
    custom.name = table.get("name").filter(|_| rival.is_none()).map(read_name).transpose()?;
    custom.rival = rival;
    for item in entries(table, "include_paths", usize::MAX)? {
        let path = custom.declared.include_paths.push_mut(scalar(item)?);
        if !directory.join(&*path).is_dir() {
            return Err(at(item)(format!("there is no folder `{path}`")));
        }
    }
    custom.source = read_source(source, &mut custom)?;
    read_declared(&mut custom, table)?;

    // A rival's size is an expression of its problem's keys, and no axis.
    let size = custom.size_key();
    let (mut no_axes, mut needed) = (NO_AXES.to_vec(), vec!["kernel", size, "args"]);
    if let Some(rival) = custom.rival.clone() {
        let grid = read_shape(table, size, &custom, &[])?;
        custom.rival = Some(Rival { grid, ..rival });
        no_axes.push(needed.remove(1));
        no_axes.retain(|name| !NOT_FOR_RIVALS.contains(name));
    }
    let mut bench = Bench::with_defaults(Handle::Custom(Arc::new(custom.clone())));
    read_axes(&mut bench, table, &no_axes)?;
    check_macro_values(&bench, table, &custom)?;
    needed.retain(|&name| name == size || !table.contains_key("steps"));
    if let Some(name) = needed.iter().find(|&&name| !table.contains_key(name)) {
        return Err(missing(name));
    }
    if let Some(item) = table.get("reference") {
        custom.declared.reference = Some(read_reference(item, &bench, &mut custom)?);
    }
    Ok(Bench { workload: Handle::Custom(Arc::new(custom)), ..bench })
}

/// Checks the values that other keys depend on: those of `-D` options, and of macros that are types.
fn check_macro_values(bench: &Bench, table: &DeTable<'_>, custom: &Custom) -> Result<(), Mistake> {
    let macros = Vec::from_iter(macro_entries(table));
    for item in table.get(compiler_options::KEY).map_or(&[][..], list) {
        let is_taken = |name: &str| macros.iter().any(|(key, _)| key.get_ref() == name);
        compiler_options::check_macros(&scalar(item)?, is_taken).map_err(at(item))?;
    }
    let declared = &custom.declared;
    let entries = declared.args.iter().chain(declared.steps.iter().flat_map(|step| &step.args));
    let arguments = entries.filter_map(ArgumentEntry::inline).chain(declared.buffers.values());
    for Formula(name) in
        arguments.filter(|own| own.fixed_type().is_none()).flat_map(|own| &own.data_type)
    {
        let wrong = bench
            .values_of(name)
            .iter()
            .find(|value| DataType::parse(&value.to_string()).is_none());
        if let Some((wrong, (_, item))) =
            wrong.zip(macros.iter().find(|(key, _)| key.get_ref() == name))
        {
            return Err(at(item)(format!(
                "`{name}` is a `type`, which takes {}, not `{wrong}`",
                DataType::EXAMPLES
            )));
        }
    }
    Ok(())
}

/// Reads the files into `custom`.
pub fn read_source(item: &Item<'_>, custom: &mut Custom) -> Result<SourceList, Mistake> {
    let files = SourceList(list(item).iter().map(scalar).collect::<Result<_, _>>()?);
    custom.add_source(&files).map(|()| files).map_err(at(item))
}

pub fn read_name(item: &Item<'_>) -> Result<String, Mistake> {
    let name =
        Some(scalar(item)?).filter(|name| !name.is_empty() && !name.contains(char::is_control));
    name.ok_or_else(|| at(item)("`name` takes one line of text".into()))
}

/// The entries of a list that may be left out, and that may have only so many.
pub fn entries<'a, 'b>(
    table: &'a DeTable<'b>,
    name: &str,
    most: usize,
) -> Result<&'a [Item<'b>], Mistake> {
    let entries = table.get(name).map_or(&[][..], list);
    entries
        .get(most)
        .map_or(Ok(entries), |extra| Err(at(extra)(format!("`{name}` may have {most} entries"))))
}

pub fn read_formulas(
    items: &[Item<'_>],
    custom: &Custom,
    defines: &[String],
) -> Result<Vec<Formula>, Mistake> {
    let formulas = items.iter().map(|item| {
        let formula = read(item)?;
        custom.check(&formula, defines).map(|()| formula).map_err(at(item))
    });
    formulas.collect()
}

/// The table is a bench, a reference or a step, with these defines.
pub fn read_launch(
    table: &DeTable<'_>,
    custom: &Custom,
    defines: &[String],
) -> Result<Vec<Formula>, Mistake> {
    read_formulas(entries(table, "launch", 3)?, custom, defines)
}

/// A buffer, a scalar or local memory, with these defines. Its files are opened.
pub fn read_argument(
    item: &Item<'_>,
    custom: &mut Custom,
    defines: &[String],
) -> Result<Argument, Mistake> {
    let argument: Argument = read(item)?;
    if argument.is_output() && custom.rival.is_some() {
        return Err(at(item)("a rival's one output is its problem's buffer `output`".into()));
    }
    custom.open_argument(&argument, defines).map(|()| argument).map_err(at(item))
}

/// The table is a bench, a reference or a step, with these defines.
pub fn read_arguments(
    table: &DeTable<'_>,
    custom: &mut Custom,
    defines: &[String],
) -> Result<Vec<ArgumentEntry>, Mistake> {
    let arguments = entries(table, "args", MAX_ARGUMENTS)?.iter().map(|item| {
        if item.get_ref().is_str() {
            return read_buffer_name(item, custom).map(ArgumentEntry::Named);
        }
        let argument = read_argument(item, custom, defines)?;
        // A rival's buffers have names that it did not choose. Only its own table has a source.
        let is_single_rival = custom.rival.is_some() && table.contains_key("source");
        match argument.is_buffer() && !custom.declared.buffers.is_empty() && !is_single_rival {
            true => {
                Err(at(item)("this bench names its buffers, so move this one to `buffers`".into()))
            }
            false => Ok(ArgumentEntry::Inline(argument.into())),
        }
    });
    arguments.collect()
}

/// All but the reference, which needs the axes.
fn read_declared(custom: &mut Custom, table: &DeTable<'_>) -> Result<(), Mistake> {
    let tolerance = |item: &Item<'_>| {
        let number =
            scalar(item)?.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
        number.ok_or_else(|| at(item)("a tolerance is a number from 0, such as 1e-5".into()))
    };
    let defines = &custom.defines.clone();
    let formulas =
        |name, most, custom: &_| read_formulas(entries(table, name, most)?, custom, defines);
    read_buffers(table, custom)?;
    custom.declared.steps = read_steps(table, custom, defines)?;
    custom.declared.args = read_arguments(table, custom, defines)?;
    custom.declared.launch = read_launch(table, custom, defines)?;
    custom.declared.constraints = formulas("constraints", usize::MAX, custom)?;
    custom.declared.bytes = formulas("bytes", 1, custom)?.pop();
    custom.declared.flops = formulas("flops", 1, custom)?.pop();
    for (name, amount) in [("bytes", &custom.declared.bytes), ("flops", &custom.declared.flops)] {
        if let Some((item, amount)) =
            table.get(name).zip(amount.as_ref()).filter(|(_, own)| own.check_names(&[]).is_ok())
        {
            amount.amount(&Default::default()).map_err(at(item))?;
        }
    }
    custom.declared.tolerance = table.get("tolerance").map(tolerance).transpose()?;
    custom.declared.absolute_tolerance =
        table.get("absolute_tolerance").map(tolerance).transpose()?;
    Ok(())
}
