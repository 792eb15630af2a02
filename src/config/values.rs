//! Reads one value from text, and suggests what a mistyped name was meant to be.

use crate::workloads::{self, Key, Kind, Value, WORKLOADS, Workload};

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
        let hint = suggest(name, WORKLOADS.iter().map(|workload| workload.name()));
        format!("there is no workload `{name}`; {hint}")
    })
}

/// An integer, or a power such as `2^20`, from `min` to `max`.
pub fn size(name: &str, text: &str, min: u64, max: u64) -> Result<u64, String> {
    let number = match text.split_once('^') {
        Some((base, exponent)) => (base.trim().parse::<u64>().ok())
            .zip(exponent.trim().parse().ok())
            .and_then(|(base, exponent)| base.checked_pow(exponent)),
        None => text.trim().parse().ok(),
    };
    number.filter(|number| (min..=max).contains(number)).ok_or_else(|| {
        format!("`{name}` takes a whole number from {}, not `{text}`", Kind::Size { min, max })
    })
}

pub fn value(key: &Key, text: &str) -> Result<Value, String> {
    let name = key.name;
    match key.kind {
        Kind::Word(ref words) if words.contains(&text) => Ok(Value::Text(text.into())),
        Kind::Word(ref words) => {
            Err(format!("`{name}` cannot be `{text}`; {}", suggest(text, words.iter().copied())))
        }
        Kind::OneOf(ref numbers) => match size(name, text, 0, u64::MAX) {
            Ok(number) if numbers.contains(&number) => Ok(Value::Number(number)),
            _ => Err(format!("`{name}` takes one of {}, not `{text}`", key.kind)),
        },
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
