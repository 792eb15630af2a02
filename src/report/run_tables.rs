//! The tables that `run` prints: one for each problem.

use std::fmt::Write;

use indexmap::IndexSet;

use super::{
    details::{details_text, limit_text},
    text::{
        Style, clock_caveat, plain_table, rate, ratio, significant, time, time_bounds, weak_check,
        with_weak_check,
    },
};
use crate::{
    case::Verified,
    device::Backend,
    results::{Description, Record, Summary},
};

/// Columns that only some tables have come before the histogram.
const FIRST_OPTIONAL: usize = 9;

const HEADER: [&str; 11] = [
    "device",
    "variant",
    "group",
    "median",
    "95% bounds",
    "p99",
    "items/s",
    "vs cpu",
    "of limit",
    "histogram",
    "",
];

pub fn device_lines(run: &Description) -> String {
    let lines = run.devices.iter().map(|device| {
        let ceilings =
            run.ceilings.iter().filter(|ceilings| ceilings.device == device.id).map(|ceilings| {
                let rates = [
                    (Some(ceilings.bytes), "B/s copied"),
                    (Some(ceilings.integer_products), " 32-bit products/s"),
                    (ceilings.fp32_operations, " FP32/s"),
                    (ceilings.fp64_operations, " FP64/s"),
                    (ceilings.byte_products, " byte products/s"),
                ];
                let rates =
                    rates.iter().filter_map(|(per_second, unit)| Some(rate((*per_second)?) + unit));
                format!("\n  ceilings: {}", Vec::from_iter(rates).join(", "))
            });
        format!("{}: {} ({}){}", device.id, device.name, device.driver, String::from_iter(ceilings))
    });
    Vec::from_iter(lines).join("\n")
}

fn shown<T>(cells: [T; 3], is_shown: [bool; 3]) -> impl Iterator<Item = T> {
    cells.into_iter().zip(is_shown).filter_map(|(cell, is_shown)| is_shown.then_some(cell))
}

/// For the records of one problem, of which there is at least one.
pub fn problem_table(records: &[Record], style: Style) -> String {
    let summaries: Vec<Option<Summary>> = records.iter().map(|record| record.summary()).collect();
    let timed = || records.iter().zip(&summaries).filter_map(|(r, s)| Some((r, s.as_ref()?)));
    let cpu = timed().find(|(record, _)| record.case.device.backend == Backend::Cpu);
    let best = timed().min_by_key(|(_, summary)| summary.p50);

    let caveat = clock_caveat(records.iter().filter_map(Record::clock));
    let optional_cells = |record: &Record, summary: &Summary| {
        let [bytes, flops] =
            record.declared_rates(summary).map(|own| own.map(|own| significant(own / 1e9)));
        [bytes, flops, record.clock().filter(|_| caveat.is_some()).map(|clock| clock.to_string())]
    };
    let is_shown =
        [0, 1, 2].map(|column| timed().any(|(r, s)| optional_cells(r, s)[column].is_some()));
    let mut header = HEADER.to_vec();
    header.splice(FIRST_OPTIONAL..FIRST_OPTIONAL, shown(["GB/s", "GFLOP/s", "clock"], is_shown));

    let mut notes = IndexSet::new();
    let rows = records.iter().zip(&summaries).map(|(record, summary)| {
        let (device, tuning) = (record.case.device, &record.case.tuning);
        let mut cells = vec![
            device.to_string(),
            format!("{} {}", tuning.variant, tuning.keys).trim_end().into(),
            tuning.group().map(|size| size.to_string()).unwrap_or_default(),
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
                limit_text(&timing.details, summary.p50).unwrap_or("-".into()),
            ]);
            cells.extend(
                shown(optional_cells(record, summary), is_shown)
                    .map(|cell| cell.unwrap_or("-".into())),
            );
            cells.push(style.sparkline(
                &timing.samples_ns,
                summary.min,
                summary.p99.unwrap_or(summary.max),
            ));
            remarks
                .extend(best.filter(|(best, _)| best.case == record.case).map(|_| "best".into()));
            remarks.extend((timing.verified == Verified::Sampled).then(|| "sampled".into()));
            remarks.extend(weak_check(timing.verified).map(String::from));
        } else {
            cells.push(record.status.to_string());
            cells.resize(header.len() - 1, String::new());
        }
        if !record.note.is_empty() {
            remarks.push(format!("[{}]", notes.insert_full(&record.note).0 + 1));
        }
        cells.push(remarks.join(" "));
        cells
    });
    let (case, table) = (&records[0].case, plain_table(&header, rows.collect(), 2..8));
    let mut text = format!("\n{} {}\n{table}", case.workload, case.settings);
    if let Some((best, timing)) = best.and_then(|(best, _)| Some((best, best.timing.as_ref()?))) {
        for line in caveat.as_deref().into_iter().chain(details_text(&timing.details).lines()) {
            let _ = write!(text, "\n{}: {line}", with_weak_check("best", best));
        }
    }
    for (number, note) in (1..).zip(notes) {
        let _ = write!(text, "\n[{number}] {}", note.trim_end());
    }
    text
}
