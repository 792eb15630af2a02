//! Reads a config's TOML, with errors that point at the line.

use std::{ops::Range, path::Path, sync::Arc};

use toml::{
    Spanned,
    de::{DeString, DeTable, DeValue},
};

use super::{
    Bench, Config, Handle, Options,
    command::read_command,
    custom::read_kernel,
    identity,
    origin::{ConfigText, Origin},
    range::{count_range_values, read_range},
    rival::read_rivals,
    values,
};
use crate::{
    Error, Result,
    runtime::Key,
    user::{self, Command},
};

pub type Item<'a> = Spanned<DeValue<'a>>;

pub struct Mistake {
    pub span: Range<usize>,
    pub message: String,
}

pub fn at<T>(place: &Spanned<T>) -> impl Fn(String) -> Mistake {
    move |message| Mistake { span: place.span(), message }
}

/// `directory` is where the config lies.
pub fn parse(name: &str, directory: &Path, text: &str) -> Result<Config> {
    let text = text.trim_start_matches('\u{feff}');
    let source = Arc::new(ConfigText { name: name.into(), text: text.into() });
    let mut config = read_config(directory, text).map_err(|mistake| source.error(mistake))?;
    let document = Origin { config: source, path: Vec::new() };
    for (index, bench) in config.benches.iter_mut().enumerate() {
        let origin = bench.origin.insert(document.entry("bench", index));
        for (index, rival) in bench.rivals.iter_mut().enumerate() {
            rival.origin = Some(origin.entry("rival", index));
        }
    }
    match config.benches.is_empty() {
        true => Err(Error::Input(format!(
            "{name} has nothing to run; add a table such as\n\n[[bench]]\nworkload = \"merkle\""
        ))),
        false => Ok(config),
    }
}

fn read_config(directory: &Path, text: &str) -> Result<Config, Mistake> {
    let document = DeTable::parse(text).map_err(|error| Mistake {
        span: error.span().unwrap_or_default(),
        message: error.message().into(),
    })?;
    let given = document.get_ref().get("directory").map(scalar).transpose()?;
    let directory = given.map_or(directory.into(), |given| directory.join(given));
    let mut config = Config { directory, ..Config::default() };
    for (key, item) in document.get_ref() {
        match (key.get_ref().as_ref(), item.get_ref()) {
            ("directory", _) => {}
            ("seed", _) => config.options.set("seed", &scalar(item)?).map_err(at(item))?,
            ("measure", DeValue::Table(table)) => read_measure(table, &mut config.options)?,
            ("measure", _) => return Err(at(key)("write this as the table [measure]".into())),
            ("bench", DeValue::Array(tables)) => {
                count_range_values(item, &mut 0)?;
                config.benches = tables
                    .iter()
                    .map(|table| read_bench(table, &config.directory))
                    .collect::<Result<_, _>>()?;
                identity::label_benches(&mut config.benches)
                    .map_err(|(index, message)| at(&tables[index])(message))?;
            }
            ("bench", _) => return Err(at(key)("write [[bench]], in double brackets".into())),
            (name, _) => return Err(at(key)(unknown_key(name, ["seed", "measure", "bench"]))),
        }
    }
    Ok(config)
}

fn unknown_key<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let hint = match name {
        "seed" => "it goes at the top of the file".into(),
        "workload" => "it goes under [[bench]]".into(),
        _ if Options::MEASURE_KEYS.contains(&name) => "it goes under [measure]".into(),
        _ => values::suggest(name, known),
    };
    format!("there is no key `{name}` here; {hint}")
}

fn read_measure(table: &DeTable<'_>, options: &mut Options) -> Result<(), Mistake> {
    for (key, item) in table {
        let name = key.get_ref().as_ref();
        if !Options::MEASURE_KEYS.contains(&name) {
            return Err(at(key)(unknown_key(name, Options::MEASURE_KEYS)));
        }
        options.set(name, &scalar(item)?).and_then(|()| options.check()).map_err(at(item))?;
    }
    Ok(())
}

fn read_bench(bench_item: &Item<'_>, directory: &Path) -> Result<Bench, Mistake> {
    let table = bench_item.get_ref().as_table();
    let table = table.ok_or_else(|| at(bench_item)("a bench is a [[bench]] table".into()))?;
    let Some(workload) = table.get("workload") else {
        let typo = table.keys().find(|key| strsim::levenshtein(key.get_ref(), "workload") <= 2);
        return Err(match typo {
            Some(key) => at(key)(unknown_key(key.get_ref(), ["workload"])),
            None => at(bench_item)("this bench names no `workload`".into()),
        });
    };
    let name = scalar(workload)?;
    if let Some((key, _)) =
        table.get_key_value("rival").filter(|_| [user::NAME, Command::NAME].contains(&&*name))
    {
        return Err(at(key)(format!("a rival joins a built-in workload, and `{name}` is none")));
    }
    let mut bench = match &*name {
        user::NAME => return read_kernel(bench_item, table, directory, None),
        Command::NAME => return read_command(bench_item, table, directory, None),
        name => Bench::with_defaults(Handle::named(name).map_err(at(workload))?),
    };
    let rivals = table.get("rival").filter(|rivals| !list(rivals).is_empty());
    for (key, item) in table {
        match key.get_ref().as_ref() {
            "workload" | "rival" => {}
            Key::VARIANT if rivals.is_some() && list(item).is_empty() => bench.leave_only_rivals(),
            _ => read_axis(&mut bench, key, item, &["rival"])?,
        }
    }
    rivals.map_or(Ok(()), |item| read_rivals(item, &mut bench, directory)).map(|()| bench)
}

/// Refuses a key that is not `known`. `what` says whose table it is.
pub fn check_keys(table: &DeTable<'_>, what: &str, known: &[&str]) -> Result<(), Mistake> {
    table.keys().find(|key| !known.contains(&key.get_ref().as_ref())).map_or(Ok(()), |key| {
        let hint = values::suggest(key.get_ref(), known.iter().copied());
        Err(at(key)(format!("{what} has no key `{}`; {hint}", key.get_ref())))
    })
}

/// `other_keys` are those of the table that are no axes.
pub fn read_axis(
    bench: &mut Bench,
    key: &Spanned<DeString<'_>>,
    item: &Item<'_>,
    other_keys: &[&str],
) -> Result<(), Mistake> {
    let name = key.get_ref().as_ref();
    let Some((known, values)) = bench.axes.iter_mut().find(|(key, _)| key.name == name) else {
        return Err(at(key)(unknown_key(
            name,
            bench.key_names().chain(other_keys.iter().copied()),
        )));
    };
    if list(item).is_empty() {
        return Err(at(item)(format!("`{name}` needs at least one value")));
    }
    values.clear();
    for item in list(item) {
        let texts = match item.get_ref().as_table() {
            Some(range) => read_range(item, range)?.iter().map(u64::to_string).collect(),
            None => vec![scalar(item)?],
        };
        for text in texts {
            values.push(values::value(known, &text).map_err(at(item))?);
        }
    }
    Ok(())
}

/// One value stands for a list of one.
pub fn list<'a, 'b>(item: &'a Item<'b>) -> &'a [Item<'b>] {
    item.get_ref().as_array().map_or(std::slice::from_ref(item), |list| list)
}

/// A value as `--set` would spell it.
pub fn scalar(item: &Item<'_>) -> Result<String, Mistake> {
    match item.get_ref() {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Boolean(flag) => Ok(flag.to_string()),
        DeValue::Float(number) => Ok(number.to_string()),
        DeValue::Integer(number) => Ok(u64::from_str_radix(number.as_str(), number.radix())
            .map_or_else(|_| number.to_string(), |number| number.to_string())),
        other => Err(at(item)(format!("expected one value, not this {}", other.type_str()))),
    }
}
