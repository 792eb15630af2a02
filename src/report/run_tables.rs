//! The tables that `run` prints: one for each problem.

use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};

use super::text::{Style, plain_table, rate, ratio, time, time_bounds};
use crate::{
    device::Backend,
    measure::Summary,
    results::{Record, RunFolder, Verified},
};

const HEADER: [&str; 10] = [
    "device",
    "variant",
    "group",
    "median",
    "95% bounds",
    "p99",
    "items/s",
    "vs cpu",
    "histogram",
    "",
];

pub fn run_tables(run: &RunFolder, style: Style) -> String {
    let mut text = String::new();
    for device in &run.description.devices {
        let _ = writeln!(text, "{}: {} ({})", device.id, device.name, device.driver);
    }
    let mut problems = IndexMap::<_, Vec<&Record>>::new();
    for record in &run.records {
        problems.entry((&record.case.workload, &record.case.settings)).or_default().push(record);
    }
    for ((workload, settings), records) in problems {
        let _ = writeln!(text, "\n{workload} {settings}\n{}", problem_table(&records, style));
    }
    text
}

fn problem_table(records: &[&Record], style: Style) -> String {
    let summaries: Vec<Option<Summary>> = records.iter().map(|record| record.summary()).collect();
    let timed = || records.iter().zip(&summaries).filter_map(|(r, s)| Some((*r, s.as_ref()?)));
    let cpu = timed().find(|(record, _)| record.case.device.backend == Backend::Cpu);
    let best = timed().min_by_key(|(_, summary)| summary.p50);

    let mut notes = IndexSet::new();
    let rows = records.iter().zip(&summaries).map(|(&record, summary)| {
        let (device, tuning) = (record.case.device, &record.case.tuning);
        let mut cells = vec![
            device.to_string(),
            format!("{} {}", tuning.variant, tuning.keys).trim_end().into(),
            tuning.work_group_size.map(|size| size.to_string()).unwrap_or_default(),
        ];
        let mut remarks = Vec::new();
        if let Some((summary, timing)) = summary.as_ref().zip(record.timing.as_ref()) {
            let speed_up = cpu.map(|(_, cpu)| ratio(cpu.p50 as f64 / summary.p50.max(1) as f64));
            cells.extend([
                time(summary.p50),
                summary.p50_bounds.map_or("-".into(), |bounds| time_bounds(bounds, summary.p50)),
                summary.p99.map_or("-".into(), time),
                rate(record.items_per_second(summary)),
                speed_up.unwrap_or("-".into()),
                style.sparkline(
                    &timing.samples_ns,
                    summary.min,
                    summary.p99.unwrap_or(summary.max),
                ),
            ]);
            remarks
                .extend(best.filter(|(best, _)| best.case == record.case).map(|_| "best".into()));
            remarks.extend((timing.verified == Verified::Sampled).then(|| "sampled".into()));
        } else {
            cells.push(record.status.to_string());
            cells.resize(HEADER.len() - 1, String::new());
        }
        if !record.note.is_empty() {
            remarks.push(format!("[{}]", notes.insert_full(&record.note).0 + 1));
        }
        cells.push(remarks.join(" "));
        cells
    });
    let mut text = plain_table(&HEADER, rows.collect(), 2..8);
    for (number, note) in (1..).zip(notes) {
        let _ = write!(text, "\n[{number}] {}", note.trim_end());
    }
    text
}
