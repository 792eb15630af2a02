//! Reads the table of an outside program, and the list of a program's arguments.

use std::{path::Path, sync::Arc};

use toml::de::DeTable;

use super::{
    Bench, Handle,
    custom::{entries, read, read_name},
    macros::{read_axes, read_macro_names},
    parse::{Item, Mistake, at, scalar},
    values::suggest,
};
use crate::{
    case::Clock,
    user::{Command, CommandLine, Formula, Rival, rival::OUTPUT},
};

const NO_AXES: [&str; 9] = [
    "workload",
    "name",
    "command",
    "defines",
    "parameters",
    "constraints",
    "items",
    "clock",
    "files",
];

/// `known` are the names that may stand in braces.
pub fn read_command_line(
    item: &Item<'_>,
    known: &[String],
    directory: &Path,
) -> Result<CommandLine, Mistake> {
    let items = item.get_ref().as_array().filter(|list| !list.is_empty()).ok_or_else(|| {
        at(item)(
            r#"a command meets no shell, so write it as a list: ["./program", "argument"]"#.into(),
        )
    })?;
    let mut words = Vec::new();
    for item in items {
        let word = scalar(item)?;
        if word.contains('\0') {
            return Err(at(item)("an argument cannot hold a NUL".into()));
        }
        if let Some(name) =
            CommandLine::placeholders_of(&word).find(|name| !known.iter().any(|own| own == name))
        {
            let hint = match known {
                [] => "add it to `defines`".into(),
                _ => suggest(name, known.iter().map(String::as_str)),
            };
            return Err(at(item)(format!(
                "there is no value for `{{{name}}}`; write `{{{{{name}}}}}` for that text itself, or else: {hint}"
            )));
        }
        words.push(word);
    }
    if CommandLine::placeholders_of(&words[0]).next().is_none() {
        CommandLine::find_program(&words[0], directory).map_err(at(&items[0]))?;
    }
    Ok(CommandLine(words))
}

fn read_clock(item: &Item<'_>) -> Result<Clock, Mistake> {
    let clock = read(item).ok().filter(|&clock| clock != Clock::Process);
    clock.ok_or_else(|| {
        at(item)("`clock` says what the printed times are: \"host\" or \"device\"".into())
    })
}

/// The table is a bench's, or a `rival`'s.
pub fn read_command(
    table_item: &Item<'_>,
    table: &DeTable<'_>,
    directory: &Path,
    rival: Option<Rival>,
) -> Result<Bench, Mistake> {
    let line = table.get("command");
    let line = line.ok_or_else(|| at(table_item)("this bench needs a `command`".into()))?;
    let mut names = rival.as_ref().map_or(Vec::new(), |rival| rival.keys.clone());
    let files = rival.as_ref().map_or(Vec::new(), |rival| rival.buffer_names().collect());
    let taken = [&names[..], &files, &[Command::NAME.into()]].concat();
    let [parameters, defines] = read_macro_names(table, &taken)?;
    names.extend(parameters.iter().chain(&defines).cloned());
    names.extend((rival.is_some() || table.contains_key("items")).then(|| "items".into()));

    let items = table.get("items").map(|item| {
        let formula: Formula = read(item)?;
        let checked = formula.check_names(&parameters).and_then(|()| match rival {
            Some(_) => Err("a rival has its problem's items".into()),
            None => Ok(formula),
        });
        checked.map_err(at(item))
    });
    let items = items.transpose()?;
    let constraints = entries(table, "constraints", usize::MAX)?.iter().map(|item| {
        let formula: Formula = read(item)?;
        formula.check_names(&names).map(|()| formula).map_err(at(item))
    });
    let watched = entries(table, "files", usize::MAX)?.iter().map(|item| {
        let name = scalar(item)?;
        let is_file = directory.join(&name).is_file();
        is_file.then(|| name.clone()).ok_or_else(|| at(item)(format!("there is no file `{name}`")))
    });
    let command = Command {
        line: read_command_line(line, &[&names[..], &files].concat(), directory)?,
        directory: directory.into(),
        name: table.get("name").filter(|_| rival.is_none()).map(read_name).transpose()?,
        constraints: constraints.collect::<Result<_, _>>()?,
        clock: table.get("clock").map(read_clock).transpose()?,
        files: watched.collect::<Result<_, _>>()?,
        items,
        defines,
        parameters,
        rival,
    };
    if command.rival.is_some() && command.line.placeholders().all(|name| name != OUTPUT) {
        return Err(at(line)("a rival must write its result to the file `{output}`".into()));
    }
    let mut bench = Bench::with_defaults(Handle::Command(Arc::new(command)));
    read_axes(&mut bench, table, &NO_AXES).map(|()| bench)
}
