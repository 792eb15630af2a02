//! Reads a range of an axis, such as `{ from = 32, to = 1024, times = 2 }`.

use std::iter::successors;

use toml::de::{DeTable, DeValue};

use super::{
    parse::{Item, Mistake, at, check_keys, scalar},
    values,
};

const MAX_VALUES: usize = 100_000;

/// For all of a config's ranges, which could otherwise fill the memory from a short file.
const MAX_TOTAL_VALUES: usize = 10_000_000;

/// Adds the values of every range within the item to `total`. A wrong range is left to its reader.
pub fn count_range_values(item: &Item<'_>, total: &mut usize) -> Result<(), Mistake> {
    match item.get_ref() {
        DeValue::Array(list) => list.iter().try_for_each(|own| count_range_values(own, total)),
        DeValue::Table(table) => {
            *total += read_range(item, table).map_or(0, |values| values.len());
            if *total > MAX_TOTAL_VALUES {
                return Err(at(item)(format!(
                    "a config's ranges may have {MAX_TOTAL_VALUES} values in all"
                )));
            }
            table.values().try_for_each(|own| count_range_values(own, total))
        }
        _ => Ok(()),
    }
}

/// Its values, among which are both ends.
pub fn read_range(item: &Item<'_>, table: &DeTable<'_>) -> Result<Vec<u64>, Mistake> {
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
    let all = Vec::from_iter(all.take(MAX_VALUES + 1));
    match all.len() > MAX_VALUES {
        true => Err(at(item)(format!("a range may have {MAX_VALUES} values"))),
        false => Ok(all),
    }
}
