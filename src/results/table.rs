//! The columns of `results.csv`.

use std::fmt::Display;

use super::{Description, Record};

const LEADING_COLUMNS: [&str; 5] = ["workload", "variant", "backend", "device", "work_group_size"];
const TRAILING_COLUMNS: [&str; 16] = [
    "status",
    "verified",
    "samples",
    "min_ns",
    "p50_ns",
    "p90_ns",
    "p99_ns",
    "max_ns",
    "mean_ns",
    "stddev_ns",
    "p50_low_ns",
    "p50_high_ns",
    "wall_p50_ns",
    "items",
    "items_per_s",
    "note",
];

pub fn header(run: &Description) -> Vec<String> {
    let keys = run.keys.iter().map(String::as_str);
    LEADING_COLUMNS.into_iter().chain(keys).chain(TRAILING_COLUMNS).map(String::from).collect()
}

pub fn row(run: &Description, record: &Record) -> Vec<String> {
    fn cell(value: Option<impl Display>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let (case, timing, summary) = (&record.case, record.timing.as_ref(), record.summary());
    let mut cells = vec![
        case.workload.clone(),
        case.tuning.variant.clone(),
        case.device.backend.to_string(),
        run.device_name(case.device),
        cell(case.tuning.work_group_size),
    ];
    cells.extend(run.keys.iter().map(|key| cell(case.get(key))));
    cells.extend([record.status.to_string(), cell(timing.map(|timing| timing.verified))]);
    let figures = summary.as_ref().map_or([None; 10], |s| {
        let (low, high) = s.p50_bounds.unzip();
        let (count, min, p50, max) =
            (Some(s.samples as u64), Some(s.min), Some(s.p50), Some(s.max));
        [count, min, p50, s.p90, s.p99, max, Some(s.mean), s.stddev, low, high]
    });
    cells.extend(figures.map(cell));
    cells.extend([
        cell(timing.map(|timing| timing.wall_p50_ns)),
        record.items.to_string(),
        cell(summary.map(|summary| format!("{:.3}", record.items_per_second(&summary)))),
        record.note.clone(),
    ]);
    cells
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
