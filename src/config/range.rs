//! Reads a range of an axis, such as `{ from = 32, to = 1024, times = 2 }`.

use std::iter::successors;

use toml::de::DeTable;

use super::{
    parse::{Item, Mistake, at, check_keys, scalar},
    values,
};

const MAX_VALUES: usize = 100_000;

/// Its values, as `--set` would spell them. Both ends count.
pub fn read_range(item: &Item<'_>, table: &DeTable<'_>) -> Result<Vec<String>, Mistake> {
    check_keys(table, "a range", &["from", "to", "step", "times"])?;
    let number = |name: &str, least: u64| {
        let read =
            |item| values::size(name, &scalar(item)?, least, i64::MAX as u64).map_err(at(item));
        table.get(name).map(read).transpose()
    };
    let (step, times) = (number("step", 1)?, number("times", 2)?);
    let ends = number("from", times.is_some().into())?.zip(number("to", 0)?);
    let (from, to) =
        ends.filter(|(from, to)| from <= to && step.zip(times).is_none()).ok_or_else(|| {
            at(item)(
                "a range goes up `from` one number `to` another, and may have `step` or `times`"
                    .into(),
            )
        })?;
    let next = |&last: &u64| match times {
        Some(factor) => last.checked_mul(factor),
        None => last.checked_add(step.unwrap_or(1)),
    };
    let all = successors(Some(from), next).take_while(|&value| value <= to);
    let all = Vec::from_iter(all.take(MAX_VALUES + 1).map(|value| value.to_string()));
    match all.len() > MAX_VALUES {
        true => Err(at(item)(format!("a range may have {MAX_VALUES} values"))),
        false => Ok(all),
    }
}
