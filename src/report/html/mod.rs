//! The HTML report: one page that holds its data, its script and the charting library.

use std::io::{self, BufRead};

use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::{
    details::{details_text, limit_text},
    text::{bin_counts, clock_caveat},
};
use crate::{
    results::{Record, RunFolder, key_column},
    runtime::Settings,
};

const BINS: usize = 30;

/// The charts' own axes, beside a problem's keys.
const AXES: [&str; 4] = ["work_group_size", "variant", "device", "run"];

const DATA_ELEMENT: &str = r#"<script type="application/json" id="data">"#;

/// In thousandths.
const PERCENTILES: [usize; 12] = [0, 100, 250, 500, 600, 700, 800, 900, 950, 980, 990, 999];

/// Each run comes with the name that the page is to call it by.
pub fn html_report(runs: &[(String, RunFolder)]) -> String {
    let cases = runs.par_iter().flat_map(|(name, run)| {
        run.records.par_iter().map(|record| case(name, run, record).to_string())
    });
    let descriptions = Vec::from_iter(
        runs.iter().map(|(name, run)| json!({"name": name, "about": run.description, "notices": notices(name, run)})),
    );
    let data = format!(
        r#"{{"runs":{},"percentiles":{},"cases":[{}]}}"#,
        json!(descriptions),
        json!(PERCENTILES.map(|thousandths| thousandths as f64 / 10.0)),
        cases.collect::<Vec<_>>().join(",")
    );
    // In JSON a `<` can only stand in a string, and without one nothing can end the element.
    let data = data.replace('<', "\\u003c");
    let (page, script, library) =
        (include_str!("page.html"), include_str!("page.js"), plotly::Plot::offline_js_sources());
    format!(
        "{page}{library}\n{DATA_ELEMENT}{data}</script>\n<script type=\"module\">{script}</script>\n"
    )
}

/// The charts set the cases of a problem side by side, whatever their clocks.
fn notices(name: &str, run: &RunFolder) -> Vec<String> {
    let mut notices = run.completeness().notices(name);
    let caveat = clock_caveat(run.records.iter().filter_map(Record::clock));
    notices.extend(
        caveat.map(|caveat| format!("In {name}, {caveat}. The table of cases gives each one's.")),
    );
    notices
}

/// Whether `html_report` could have written the file.
pub fn is_html_report(file: &mut dyn BufRead) -> bool {
    let mut lines = file.lines().map_while(io::Result::ok);
    let is_data = |line: &str| {
        line.strip_prefix(DATA_ELEMENT).is_some_and(|data| {
            data.starts_with(r#"{"runs":["#) && data.contains(r#""fieldbench_version":"#)
        })
    };
    lines.next().is_some_and(|first| first == "<!doctype html>")
        && lines.any(|line| is_data(&line))
        && lines.last().is_some_and(|last| last == "</script>")
}

fn case(run_name: &str, run: &RunFolder, record: &Record) -> Value {
    let as_object = |settings: &Settings| {
        Map::from_iter(settings.0.iter().map(|(key, value)| (key_column(key, &AXES), json!(value))))
    };
    let (case, tuning) = (&record.case, &record.case.tuning);
    let timing = record.summary().zip(record.timing.as_ref()).map(|(summary, timing)| {
        let mut sorted = timing.samples_ns.clone();
        sorted.sort_unstable();
        // Averaged samples have no tail, and others only as far as two samples lie beyond.
        let is_supported = |&&rank: &&usize| rank <= 500 || timing.batch == 1 && (1000 - rank) * sorted.len() >= 2000;
        let ranks = PERCENTILES.iter().filter(is_supported);
        let top = summary.p99.unwrap_or(summary.max);
        json!({
            "median": summary.p50, "bounds": summary.p50_bounds, "p99": summary.p99, "samples": summary.samples,
            "rate": record.items_per_second(&summary), "verified": timing.verified, "clock": record.clock(),
            "limit": limit_text(&timing.details, summary.p50), "details": details_text(&timing.details),
            "range": [summary.min, top], "bins": bin_counts::<BINS>(&sorted, summary.min, top),
            "percentiles": Vec::from_iter(ranks.map(|rank| sorted[(rank * sorted.len()).div_ceil(1000).max(1) - 1])),
        })
    });
    json!({
        "run": run_name, "workload": case.workload, "problem": format!("{} {}", case.workload, case.settings),
        "settings": as_object(&case.settings), "device": format!("{} {}", case.device.backend, run.description.device_name(record)),
        "variant": format!("{} {}", tuning.variant, tuning.keys).trim_end(), "group": tuning.work_group_size, "shape": tuning.group(),
        "status": record.status, "note": record.note, "timing": timing,
    })
}
