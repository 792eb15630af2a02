//! The columns of `results.csv`.

use serde_json::{Value, json};

use super::{Description, Record};
use crate::case::columns::{LAST_COLUMNS, LEADING_COLUMNS, SHARD_COLUMNS, TRAILING_COLUMNS};

/// The column of a key. It gets the prefix `key.` if a fixed column has its name, which cannot
/// clash since no key has a dot.
pub fn key_column(key: &str, ours: &[&str]) -> String {
    if ours.contains(&key) { format!("key.{key}") } else { key.into() }
}

/// The columns that say which case a row is, and then `trailing`.
pub fn header_with(run: &Description, trailing: &[&str]) -> Vec<String> {
    let ours = [&LEADING_COLUMNS, trailing].concat();
    let mut header = Vec::from_iter(ours.iter().map(|&name| String::from(name)));
    let place = LEADING_COLUMNS.len();
    header.splice(place..place, run.keys.iter().map(|key| key_column(key, &ours)));
    header
}

/// The columns of `results.csv` that follow the keys.
pub fn trailing_columns(run: &Description) -> Vec<&'static str> {
    let of_shards = SHARD_COLUMNS.into_iter().filter(|_| !run.shards.is_empty());
    TRAILING_COLUMNS.into_iter().chain(of_shards).chain(LAST_COLUMNS).collect()
}

pub fn header(run: &Description) -> Vec<String> {
    header_with(run, &trailing_columns(run))
}

/// Whether the header has the leading columns, then any keys, and then `trailing`.
pub fn frames_keys(header: &[&str], trailing: &[&str]) -> bool {
    header.starts_with(&LEADING_COLUMNS) && header.ends_with(trailing)
}

/// Whether `header` gives this for some run, or did so in any release.
pub fn is_header(header: &[&str]) -> bool {
    let header = header.strip_suffix(&LAST_COLUMNS).unwrap_or(header);
    frames_keys(header.strip_suffix(&SHARD_COLUMNS).unwrap_or(header), &TRAILING_COLUMNS)
}

/// A case's cells, in the order of the header. An empty one is null.
pub fn typed_row(run: &Description, record: &Record) -> Vec<Value> {
    let (case, timing, summary) = (&record.case, record.timing.as_ref(), record.summary());
    let mut cells = vec![
        json!(case.workload),
        json!(case.tuning.variant),
        json!(case.device.backend),
        json!(run.device_name(record)),
        json!(case.tuning.group()),
    ];
    cells.extend(run.keys.iter().map(|key| json!(case.get(key))));
    cells.extend([json!(record.status), json!(timing.map(|timing| timing.verified))]);
    let figures = summary.as_ref().map_or([None; 10], |s| {
        let (low, high) = s.p50_bounds.unzip();
        let (count, min, p50, max) =
            (Some(s.samples as u64), Some(s.min), Some(s.p50), Some(s.max));
        [count, min, p50, s.p90, s.p99, max, Some(s.mean), s.stddev, low, high]
    });
    cells.extend(figures.map(Value::from));
    cells.extend([
        json!(timing.map(|timing| timing.wall_p50_ns)),
        json!(record.items),
        json!(
            summary.as_ref().map(|summary| (record.items_per_second(summary) * 1e3).round() / 1e3)
        ),
        json!(record.note),
    ]);
    if !run.shards.is_empty() {
        cells.extend([json!(record.shard), json!(run.origin(record).machine.to_string())]);
    }
    let rates = summary.map(|summary| record.declared_rates(&summary)).unwrap_or_default();
    cells.push(json!(record.clock()));
    cells.extend(rates.map(|rate| json!(rate.map(f64::round))));
    cells.extend([
        json!(run.identity()),
        json!(run.label),
        json!(run.commit.as_ref().map(ToString::to_string)),
    ]);
    cells
}

pub fn row(run: &Description, record: &Record) -> Vec<String> {
    typed_row(run, record).into_iter().map(cell_text).collect()
}

pub fn cell_text(cell: Value) -> String {
    match cell {
        Value::Null => String::new(),
        Value::String(text) => text,
        number => number.to_string(),
    }
}

/// How many columns say which case a row is.
pub fn case_columns(run: &Description) -> usize {
    LEADING_COLUMNS.len() + run.keys.len()
}

/// One line of CSV. A spreadsheet would run text that starts like a formula, so such text gets
/// an apostrophe first.
pub fn csv_line(cells: &[String]) -> Vec<u8> {
    let inert = cells.iter().map(|cell| {
        let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
        match is_formula && cell.parse::<f64>().is_err() {
            true => format!("'{cell}"),
            false => cell.clone(),
        }
    });
    let mut writer = csv::Writer::from_writer(Vec::new());
    // Writing to memory cannot fail.
    let _ = writer.write_record(inert);
    writer.into_inner().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_numbers_stay_numbers() {
        let cells = ["=1+1", " @x", "-3", "a,\"b\"\nc"].map(String::from);
        assert_eq!(csv_line(&cells), b"'=1+1,' @x,-3,\"a,\"\"b\"\"\nc\"\n");
    }
}
