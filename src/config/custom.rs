//! Reads the `[[bench]]` table of a user's own kernel.

use std::{path::Path, sync::Arc};

use serde::de::DeserializeOwned;
use toml::{
    Spanned,
    de::{DeString, DeTable, ValueDeserializer},
};

use super::{
    Bench, Handle, Options,
    parse::{Item, Mistake, at, list, read_axis, scalar},
    reference::read_reference,
    steps::{read_buffer_name, read_buffers, read_steps},
};
use crate::{
    case::columns::is_fixed_column,
    user::{Argument, ArgumentEntry, Custom, Declared, Formula},
};

const NO_AXES: [&str; 13] = [
    "workload",
    "name",
    "source",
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
];

/// Above what any API passes to a kernel.
const MAX_ARGUMENTS: usize = 128;

pub fn read<T: DeserializeOwned>(item: &Item<'_>) -> Result<T, Mistake> {
    T::deserialize(ValueDeserializer::from(item.clone())).map_err(|error| Mistake {
        span: error.span().unwrap_or(item.span()),
        message: error.message().into(),
    })
}

pub fn read_bench(
    bench_item: &Item<'_>,
    table: &DeTable<'_>,
    directory: &Path,
) -> Result<Bench, Mistake> {
    let missing = |name: &str| at(bench_item)(format!("a custom bench needs `{name}`"));
    let source = table.get("source").ok_or_else(|| missing("source"))?;
    let no_macros = DeTable::new();
    let macros = |name| {
        let macros = table.get(name).map_or(Ok(&no_macros), |item| {
            item.get_ref()
                .as_table()
                .ok_or_else(|| at(item)("write this as { NAME = [1, 2] }".into()))
        })?;
        macros.keys().try_for_each(check_macro_name).map(|()| macros)
    };
    let (defines, parameters) = (macros("defines")?, macros("parameters")?);
    if let Some(name) = parameters.keys().find(|name| defines.contains_key(name.get_ref().as_ref()))
    {
        return Err(at(name)("a macro goes in `defines` or in `parameters`, not both".into()));
    }
    if let Some((items, _)) = table.get("items").zip(table.get("grid")) {
        return Err(at(items)("give `items` or `grid`, not both".into()));
    }
    let mut custom = Custom::open(directory, &scalar(source)?).map_err(at(source))?;
    [custom.defines, custom.parameters] = [defines, parameters]
        .map(|macros| macros.keys().map(|name| name.get_ref().to_string()).collect());
    custom.has_grid = table.contains_key("grid");
    custom.name = table.get("name").map(read_name).transpose()?;
    read_declared(&mut custom, table, directory)?;

    let size = if custom.has_grid { "grid" } else { "items" };
    let mut bench = Bench::with_defaults(Handle::Custom(Arc::new(custom.clone())));
    let axes = table.iter().filter(|(key, _)| !NO_AXES.contains(&key.get_ref().as_ref()));
    let mut axes = axes.chain(defines).chain(parameters);
    axes.try_for_each(|(key, item)| read_axis(&mut bench, key, item, &NO_AXES))?;
    let needed = if table.contains_key("steps") { &[size][..] } else { &["kernel", size, "args"] };
    if let Some(name) = needed.iter().find(|&&name| !table.contains_key(name)) {
        return Err(missing(name));
    }
    if let Some(item) = table.get("reference") {
        custom.declared.reference = Some(read_reference(item, &bench, &mut custom, directory)?);
    }
    Ok(Bench { workload: Handle::Custom(Arc::new(custom)), ..bench })
}

pub fn check_macro_name(key: &Spanned<DeString<'_>>) -> Result<(), Mistake> {
    let name = key.get_ref().as_ref();
    match Custom::is_free_name(name)
        && !is_fixed_column(name)
        && !Options::MEASURE_KEYS.contains(&name)
    {
        true => Ok(()),
        false => Err(at(key)("a macro needs a C name that is no key or column".into())),
    }
}

fn read_name(item: &Item<'_>) -> Result<String, Mistake> {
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

/// The table is a bench, a reference or a step, with these defines.
pub fn read_arguments(
    table: &DeTable<'_>,
    custom: &mut Custom,
    defines: &[String],
    directory: &Path,
) -> Result<Vec<ArgumentEntry>, Mistake> {
    let arguments = entries(table, "args", MAX_ARGUMENTS)?.iter().map(|item| {
        if item.get_ref().is_str() {
            return read_buffer_name(item, custom).map(ArgumentEntry::Named);
        }
        let argument: Argument = read(item)?;
        custom.open_argument(directory, &argument, defines).map_err(at(item))?;
        match argument.is_buffer() && !custom.declared.buffers.is_empty() {
            true => {
                Err(at(item)("this bench names its buffers, so move this one to `buffers`".into()))
            }
            false => Ok(ArgumentEntry::Inline(argument)),
        }
    });
    arguments.collect()
}

/// All but the reference, which needs the axes.
fn read_declared(
    custom: &mut Custom,
    table: &DeTable<'_>,
    directory: &Path,
) -> Result<(), Mistake> {
    let tolerance = |item: &Item<'_>| {
        let number =
            scalar(item)?.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
        number.ok_or_else(|| at(item)("a tolerance is a number from 0, such as 1e-5".into()))
    };
    let defines = &custom.defines.clone();
    custom.declared.buffers = read_buffers(table, custom, directory)?;
    custom.declared = Declared {
        reference: None,
        buffers: custom.declared.buffers.clone(),
        steps: read_steps(table, custom, defines, directory)?,
        args: read_arguments(table, custom, defines, directory)?,
        launch: read_launch(table, custom, defines)?,
        constraints: read_formulas(entries(table, "constraints", usize::MAX)?, custom, defines)?,
        tolerance: table.get("tolerance").map(tolerance).transpose()?,
        absolute_tolerance: table.get("absolute_tolerance").map(tolerance).transpose()?,
    };
    Ok(())
}
