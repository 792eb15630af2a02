//! Reads one value from text, and suggests what a mistyped name was meant to be.

use crate::{
    case::Workload,
    runtime::{Key, Kind, Value},
    user,
    user::{Command, Formula},
    workloads,
};

/// The nearest of `known`, or all of them where none is near.
pub fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let typed: String = typed.chars().take(100).flat_map(char::to_lowercase).collect();
    let scored = known.iter().map(|name| (strsim::jaro_winkler(&typed, name), name));
    match scored.rev().max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score > 0.75 => format!("did you mean `{name}`?"),
        _ => format!("use one of {}", known.join(", ")),
    }
}

pub fn find_workload(name: &str) -> Result<&'static dyn Workload, String> {
    workloads::find(name).ok_or_else(|| {
        if name == user::NAME {
            return "`custom` needs a config that describes the kernel, and `run` or `tune`".into();
        }
        if name == Command::NAME {
            return "`command` needs a config that names the program, and `run` or `tune`".into();
        }
        let names = workloads::all().map(|workload| workload.name());
        let hint = suggest(name, names.chain([user::NAME, Command::NAME]));
        format!("there is no workload `{name}`; {hint}")
    })
}

/// An integer, or an expression such as `2^20`, from `min` to `max`.
pub fn size(name: &str, text: &str, min: u64, max: u64) -> Result<u64, String> {
    let number = text.trim().parse().ok().or_else(|| Formula::whole_number(text));
    number.filter(|number| (min..=max).contains(number)).ok_or_else(|| {
        format!("`{name}` takes a whole number from {}, not `{text}`", Kind::Size { min, max })
    })
}

/// `None` unless it has up to three sides, whose product is at most `max`.
pub fn shape(text: &str, max: u64) -> Option<Value> {
    let sides = text.split(['x', 'X', '×']).map(|side| size("", side, 1, max).ok());
    let sides: Vec<u64> = sides.collect::<Option<_>>().filter(|sides: &Vec<_>| sides.len() <= 3)?;
    sides.iter().try_fold(1u64, |all, &side| all.checked_mul(side)).filter(|&all| all <= max)?;
    Some(Value::from_sides(&sides))
}

/// Only a number that reads back the same is taken as one, since 010 is octal to a compiler.
fn number_or_text(text: &str) -> Value {
    let number =
        text.parse().ok().filter(|number: &i64| *number >= 0 && number.to_string() == text);
    number.map_or(Value::Text(text.into()), |number| Value::Number(number as u64))
}

pub fn value(key: &Key, text: &str) -> Result<Value, String> {
    let name = &*key.name;
    match key.kind {
        Kind::Word(ref words) if words.contains(&text) => Ok(Value::Text(text.into())),
        Kind::Word(ref words) => {
            Err(format!("`{name}` cannot be `{text}`; {}", suggest(text, words.iter().copied())))
        }
        Kind::OneOf(ref numbers) => match size(name, text, 0, u64::MAX) {
            Ok(number) if numbers.contains(&number) => Ok(Value::Number(number)),
            _ => Err(format!("`{name}` takes one of {}, not `{text}`", key.kind)),
        },
        Kind::Text { accepts, .. } if accepts(text) => Ok(number_or_text(text)),
        Kind::Macro if key.kind.admits(&Value::Text(text.into())) => {
            let text = Formula::macro_text(text).map_err(|cause| format!("`{name}`: {cause}"))?;
            Ok(number_or_text(&text))
        }
        // Only a power or a shift is worked out, since `2024-10-15` and `1/2` mean other things to a program.
        Kind::Argument if key.kind.admits(&Value::Text(text.into())) => {
            let is_size = ["^", "**", "<<"].iter().any(|operator| text.contains(operator));
            let size = Formula::whole_number(text).filter(|_| is_size);
            Ok(number_or_text(&size.map_or(text.into(), |size| size.to_string())))
        }
        Kind::Text { .. } | Kind::Macro | Kind::Argument => {
            Err(format!("`{name}` takes {}, not `{}`", key.kind, text.escape_debug()))
        }
        Kind::Shape { max } => {
            shape(text, max).ok_or_else(|| format!("`{name}` takes {}, not `{text}`", key.kind))
        }
        Kind::Size { min, max } => size(name, text, min, max).map(Value::Number),
        Kind::PowerOfTwo { min, max } => match size(name, text, min, max) {
            Ok(number) if number.is_power_of_two() => Ok(Value::Number(number)),
            Ok(number) => {
                let below = 1u64 << number.ilog2();
                Err(format!("`{name}` must be a power of two; try {below} or {}", 2 * below))
            }
            Err(_) => Err(format!("`{name}` takes {}, not `{text}`", key.kind)),
        },
    }
}
