//! The tables that `run` prints: one for each problem.

use std::fmt::Write;

use indexmap::IndexSet;

use super::{
    details::{details_text, peak_name},
    standing::{Standing, by_problem_and_device},
    text::{
        COLUMN_GAP, Footnotes, MAX_WIDTH, Style, clock_caveat, fitted_table, rate, ratio,
        significant, time, weak_check, with_weak_check,
    },
};
use crate::{
    case::Verified,
    results::{Description, Record, Summary, Timing, statistics::SAMPLES_FOR_P99},
    runtime::Key,
};

/// The first column is wrapped down to this width before any other is left out.
const MIN_CASE_WIDTH: usize = 24;

/// The columns between the case and the remarks. One that is empty in all rows is left out.
const FIGURES: [&str; 11] = [
    "group",
    "median",
    "ratio",
    "samples",
    "p99",
    "items/s",
    "of peak",
    "GB/s",
    "GFLOP/s",
    "clock",
    "histogram",
];

/// These columns are dropped, in this order, until a table fits.
const DISPENSABLE: [&str; 4] = ["histogram", "p99", "items/s", "samples"];

/// The notes that are printed once, under all the tables.
pub fn legend(has_blank_p99: bool, has_peak: bool) -> Option<String> {
    let p99 = format!(
        "p99 is left blank below {SAMPLES_FOR_P99} samples, and where a sample is the mean of several runs."
    );
    let p99 = has_blank_p99.then_some(&*p99);
    let peak = has_peak.then_some(
        "`of peak` is the share that a case reaches of the device's measured peak rate, which is named\n\
         above its table. It can exceed 100% if the data fits in a cache.",
    );
    Some(Vec::from_iter(p99.into_iter().chain(peak)).join("\n")).filter(|text| !text.is_empty())
}

pub fn device_lines(run: &Description) -> String {
    let lines = run.devices.iter().map(|device| {
        let ceilings =
            run.ceilings.iter().filter(|ceilings| ceilings.device == device.id).map(|ceilings| {
                let rates = [
                    (Some(ceilings.bytes), "B/s copied"),
                    (Some(ceilings.integer_products), " 32-bit multiplications/s"),
                    (ceilings.fp32_operations, " FP32 instructions/s"),
                    (ceilings.fp64_operations, " FP64 instructions/s"),
                    (ceilings.byte_products, " 8-bit tensor core multiplications/s"),
                ];
                let rates =
                    rates.iter().filter_map(|(per_second, unit)| Some(rate((*per_second)?) + unit));
                let wrapping = textwrap::Options::new(MAX_WIDTH)
                    .initial_indent("  ")
                    .subsequent_indent("    ");
                format!(
                    "\n{}",
                    textwrap::fill(
                        &format!("peak rates: {}", Vec::from_iter(rates).join(", ")),
                        wrapping
                    )
                )
            });
        format!("{}: {} ({}){}", device.id, device.name, device.driver, String::from_iter(ceilings))
    });
    Vec::from_iter(lines).join("\n")
}

/// The case's device, variant and tuning keys, which go into the first column.
fn words(Record { case, .. }: &Record) -> Vec<String> {
    let keys = case.tuning.keys.0.iter().map(|(key, value)| format!("{key}={}", value.short()));
    [case.device.to_string(), case.tuning.variant.clone()].into_iter().chain(keys).collect()
}

/// A cell for each of [`FIGURES`]. `fastest_ns` is the least median of the table.
fn figures(
    record: &Record,
    fastest_ns: Option<u64>,
    has_clocks: bool,
    style: Style,
) -> [Option<String>; 11] {
    let group = record.ran_in().map(|_| "any".into()).or(record
        .case
        .tuning
        .group()
        .map(|size| size.to_string()));
    let mut cells = [const { None }; FIGURES.len()];
    let Some((summary @ Summary { p50, .. }, Timing { details, samples_ns, .. })) =
        record.summary().zip(record.timing.as_ref())
    else {
        (cells[0], cells[1]) = (group, Some(record.status.to_string()));
        return cells;
    };
    let [bytes, flops] =
        record.declared_rates(&summary).map(|own| own.map(|own| significant(own / 1e9)));
    [
        group,
        Some(time(p50)),
        fastest_ns.map(|fastest| ratio(p50 as f64 / fastest.max(1) as f64)),
        Some(summary.samples.to_string()),
        summary.p99.map(time),
        Some(rate(record.items_per_second(&summary))),
        details.limit.as_ref().map(|limit| format!("{:.0}%", 100.0 * limit.share(p50))),
        bytes,
        flops,
        record.clock().filter(|_| has_clocks).map(|clock| clock.to_string()),
        Some(style.sparkline(samples_ns, summary.min, summary.p99.unwrap_or(summary.max))),
    ]
}

/// Each column has its title first. The first column is the case, and the last has the remarks.
fn fitted(mut columns: Vec<Vec<String>>) -> String {
    let width =
        |column: &Vec<String>| column.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
    let room = |columns: &[Vec<String>]| {
        (MAX_WIDTH - 1).saturating_sub(columns[1..].iter().map(|own| width(own) + COLUMN_GAP).sum())
    };
    for title in DISPENSABLE {
        if room(&columns) < width(&columns[0]).min(MIN_CASE_WIDTH) {
            columns.retain(|column| column[0] != title);
        }
    }
    let header = Vec::from_iter(columns.iter().map(|column| &*column[0]));
    let rows =
        (1..columns[0].len()).map(|row| columns.iter().map(|column| column[row].clone()).collect());
    let is_figure = |title: &&&str| !["clock", "histogram", ""].contains(title);
    fitted_table(&header, rows.collect(), 1..1 + header[1..].iter().filter(is_figure).count(), &[0])
}

/// For the records of one problem, of which there is at least one.
pub fn problem_table(run: &Description, records: &[Record], style: Style) -> String {
    let standings =
        by_problem_and_device(records).into_iter().map(|own| Standing::of_problem(run, &own));
    let standings = Vec::from_iter(standings);
    let overall =
        Standing::of(run, standings.iter().filter_map(|own| Some(own.0.first()?.record)), 0);
    // If a device has only one case, `best` or `tie` compares it with the other devices.
    let mark = |record: &Record| {
        let is_own = |standing: &&Standing<'_>| {
            standing.0.len() > 1 && standing.0[0].record.case.device == record.case.device
        };
        let standing = standings.iter().find(is_own).unwrap_or(&overall);
        standing
            .leaders()
            .any(|place| std::ptr::eq(place.record, record))
            .then(|| if standing.is_tie() { "tie" } else { "best" })
    };
    let is_repeat =
        |record: &&Record| record.is_copy() && records.iter().any(|other| record.is_copy_of(other));
    let shown = Vec::from_iter(records.iter().filter(|record| !is_repeat(record)));
    let caveat = clock_caveat(records.iter().filter_map(Record::clock));
    let fastest = overall.0.first();

    let all_words = Vec::from_iter(shown.iter().map(|record| words(record)));
    let mut common = all_words[0].clone();
    common.retain(|word| all_words.iter().all(|own| own.contains(word)));
    let mut columns = Vec::from_iter(
        ["case"].iter().chain(&FIGURES).chain(&[""]).map(|&title| vec![title.to_owned()]),
    );
    let mut notes = Footnotes::default();
    for (record, mut own) in shown.iter().zip(all_words) {
        own.retain(|word| !common.contains(word));
        let verified = record.timing.as_ref().map(|timing| timing.verified);
        let check = verified
            .and_then(|own| weak_check(own).or((own == Verified::Sampled).then_some("sampled")));
        let note = (!record.note.is_empty()).then(|| notes.mark(&record.note));
        let remarks =
            Vec::from_iter(mark(record).into_iter().chain(check).chain(note.as_deref())).join(" ");
        let figures = figures(record, fastest.map(|own| own.median_ns), caveat.is_some(), style);
        let cells = [own.join(" ")]
            .into_iter()
            .chain(figures.map(Option::unwrap_or_default))
            .chain([remarks]);
        columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
    }
    let groups = &columns[1][1..];
    if shown.len() > 1 && !groups[0].is_empty() && groups.iter().all(|own| *own == groups[0]) {
        common.push(format!("{}={}", Key::GROUP_SIZE, columns.remove(1).remove(1)));
    }
    columns.retain(|column| column[1..].iter().any(|cell| !cell.is_empty()));
    let resources = shown
        .iter()
        .filter_map(|record| Some(peak_name(record.timing.as_ref()?.details.limit.as_ref()?)));
    let resources = Vec::from_iter(IndexSet::<_>::from_iter(resources));
    common.extend((!resources.is_empty()).then(|| format!("(peak: {})", resources.join(", "))));

    let case = &records[0].case;
    let heading =
        [vec![case.workload.clone(), case.settings.to_string()], common].concat().join(" ");
    let mut text = format!("\n{}\n{}", textwrap::fill(&heading, MAX_WIDTH), fitted(columns));
    if let Some((best, timing)) =
        fastest.and_then(|own| Some((own.record, own.record.timing.as_ref()?)))
    {
        let is_sole = mark(best) == Some("best") && !overall.is_tie();
        for line in caveat.as_deref().into_iter().chain(details_text(&timing.details).lines()) {
            let _ = write!(
                text,
                "\n{}: {line}",
                with_weak_check(if is_sole { "best" } else { "fastest" }, best)
            );
        }
    }
    text + &notes.lines()
}
