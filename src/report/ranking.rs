//! Ranks the values of one key, with everything else held equal.

use std::collections::HashMap;

use indexmap::IndexMap;
use rayon::prelude::*;
use serde_json::json;

use super::{
    standing::{Place, Standing},
    text::{MAX_WIDTH, fitted_table, rate, time, with_weak_check},
};
use crate::{
    Error, Result,
    config::suggest,
    device::Backend,
    results::{Case, Record, RunFolder, markdown_line, markdown_text},
    runtime::Key,
};

const COMMON_KEYS: [&str; 4] = [Key::GROUP_SIZE, Key::VARIANT, "backend", "device"];

/// Returns the title of the record's table, which lists the keys that are held equal, and its value
/// of `by`. When variants are ranked, a rival's own keys go into its value, since no other variant
/// has them.
fn split(run: &RunFolder, record: &Record, by: &str) -> Option<(String, String)> {
    let Case { workload, settings, device, tuning } = &record.case;
    let is_whole = by == Key::VARIANT && run.description.named_table(record).is_some();
    let own = settings.0.iter().chain(tuning.keys.0.iter().filter(|_| !is_whole));
    let mut keys = Vec::from_iter(own.map(|(key, value)| (key.as_str(), value.short())));
    keys.push((if by == "backend" { by } else { "device" }, device.to_string()));
    keys.push((Key::VARIANT, tuning.variant.clone()));
    keys.extend(tuning.group().map(|size| (Key::GROUP_SIZE, size.to_string())));
    let (_, mut value) = keys.remove(keys.iter().position(|&(key, _)| key == by)?);
    if is_whole && !tuning.keys.0.is_empty() {
        value += &format!(" {}", tuning.keys);
    }
    let held: String = keys.iter().map(|(key, value)| format!(" {key}={value}")).collect();
    Some((format!("{workload}{held}"), value))
}

/// A program has no device or work-group size to hold equal, so it joins each table of its problem.
fn add_programs(groups: &mut IndexMap<String, Vec<(String, &Record)>>) {
    let is_program = |record: &Record| record.case.device.backend == Backend::Command;
    let of_programs =
        Vec::from_iter(groups.values().filter(|entries| is_program(entries[0].1)).cloned());
    for programs in of_programs {
        let case = &programs[0].1.case;
        let others = groups
            .values_mut()
            .filter(|own| !is_program(own[0].1) && own[0].1.case.has_problem_of(case));
        others.for_each(|entries| entries.extend_from_slice(&programs));
    }
}

/// The cases that differ in just one key.
struct Table<'a> {
    title: String,
    /// Each case with its value of the key.
    entries: Vec<(String, &'a Record)>,
    standing: Standing<'a>,
}

pub struct Ranking<'a> {
    by: &'a str,
    tables: Vec<Table<'a>>,
    /// How far the run has come, if it is unfinished.
    unfinished: Option<String>,
}

impl<'a> Ranking<'a> {
    /// Ranks by the time for an item, since a key may change their number.
    pub fn of(run: &'a RunFolder, by: &'a str) -> Result<Self> {
        let known = || {
            COMMON_KEYS
                .into_iter()
                .chain(run.description.keys.iter().map(String::as_str))
                .chain(["items"])
        };
        if !known().any(|key| key == by) {
            return Err(Error::Input(format!(
                "this run has no key `{by}`; {}",
                suggest(by, known())
            )));
        }
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for record in &run.records {
            if let Some((title, value)) = split(run, record, by) {
                groups.entry(title).or_default().push((value, record));
            }
        }
        if by == Key::VARIANT {
            add_programs(&mut groups);
        }
        let groups = Vec::from_iter(groups.into_iter().filter(|(_, entries)| entries.len() > 1));
        if groups.is_empty() {
            return Err(Error::Input(format!(
                "no two cases differ in just `{by}`; choose another key with --by"
            )));
        }
        // The intervals must hold for as many cases as in `run`'s table, or the two could disagree
        // about a tie.
        let key = |Record { case, .. }: &'a Record| (&case.workload, &case.settings, case.device);
        let mut timed = HashMap::<_, usize>::new();
        run.records
            .iter()
            .filter(|own| own.timing.is_some())
            .for_each(|own| *timed.entry(key(own)).or_default() += 1);
        let tables = groups.into_par_iter().map(|(title, entries)| {
            let cases = timed.get(&key(entries[0].1)).copied().unwrap_or(0);
            let standing =
                Standing::of(&run.description, entries.iter().map(|entry| entry.1), cases);
            Table { title, entries, standing }
        });
        Ok(Self { by, tables: tables.collect(), unfinished: run.unfinished() })
    }

    fn joined(&self, table: impl Fn(&Table<'_>) -> String + Sync + Send) -> String {
        let mut parts: Vec<_> = self.tables.par_iter().map(table).collect();
        parts.extend(
            self.unfinished.iter().map(|count| format!("This run is unfinished: it has {count}.")),
        );
        parts.join("\n\n")
    }

    pub fn text(&self) -> String {
        self.joined(|table| {
            let (header, rows) = table.cells(self.by);
            let lines =
                [textwrap::fill(&table.title, MAX_WIDTH), fitted_table(&header, rows, 1..5, &[0])]
                    .into_iter();
            Vec::from_iter(lines.chain(table.verdict(self.by))).join("\n")
        })
    }

    pub fn markdown(&self) -> String {
        self.joined(|table| {
            let (header, rows) = table.cells(self.by);
            let [title, verdict] = [Some(table.title.clone()), table.verdict(self.by)]
                .map(|own| markdown_text(&own.unwrap_or_default()));
            let rule = "|---".repeat(header.len());
            let header = markdown_line(&Vec::from_iter(header.into_iter().map(String::from)));
            let rows = String::from_iter(rows.iter().map(|cells| markdown_line(cells)));
            format!("**{title}**\n\n{header}{rule}|\n{rows}\n{verdict}")
        })
    }

    pub fn json(&self) -> serde_json::Value {
        let tables = self.tables.iter().map(|table| {
            let timed = table.standing.0.iter().map(|place @ Place { record, median_ns, ratio }| {
                json!({
                    "value": table.value(record), "status": record.status, "median_ns": median_ns, "ratio": ratio,
                    "leads": place.leads(), "clock": record.clock(), "verified": record.timing.as_ref().map(|own| own.verified),
                })
            });
            let untimed = table.untimed().map(|(value, record)| json!({"value": value, "status": record.status}));
            json!({"title": table.title, "tie": table.standing.is_tie(), "verdict": table.verdict(self.by), "cases": Vec::from_iter(timed.chain(untimed))})
        });
        json!({"by": self.by, "unfinished": self.unfinished, "rankings": Vec::from_iter(tables)})
    }
}

impl Table<'_> {
    fn value(&self, record: &Record) -> String {
        let own = self
            .entries
            .iter()
            .filter(|(_, other)| std::ptr::eq(*other, record) || other.is_copy_of(record));
        Vec::from_iter(own.map(|(value, _)| &**value)).join(", ")
    }

    fn untimed(&self) -> impl Iterator<Item = &(String, &Record)> {
        self.entries.iter().filter(|(_, record)| record.timing.is_none())
    }

    fn cells<'a>(&self, by: &'a str) -> (Vec<&'a str>, Vec<Vec<String>>) {
        let has_clocks = self.standing.clock_caveat().is_some();
        let mut header = vec![by, "median", "items/s", "ratio", "95% bounds"];
        header.extend(has_clocks.then_some("clock"));
        let timed =
            self.standing.0.iter().enumerate().map(|(rank, Place { record, median_ns, ratio })| {
                let ([times, bounds], per_second) =
                    (ratio.cells(), record.items as f64 * 1e9 / *median_ns as f64);
                let bounds = if rank == 0 { String::new() } else { bounds };
                let mut row =
                    vec![self.value(record), time(*median_ns), rate(per_second), times, bounds];
                row.extend(record.clock().filter(|_| has_clocks).map(|clock| clock.to_string()));
                row
            });
        let untimed =
            self.untimed().map(|(value, record)| vec![value.clone(), record.status.to_string()]);
        (header, timed.chain(untimed).collect())
    }

    fn verdict(&self, by: &str) -> Option<String> {
        let named = |place: &Place<'_>| with_weak_check(&self.value(place.record), place.record);
        let (first, leaders) =
            (self.standing.0.first()?, Vec::from_iter(self.standing.leaders().map(named)));
        let text = match (&leaders[..], first.record.ran_in()) {
            (_, Some(sizes)) if by == Key::GROUP_SIZE && self.standing.0.len() == 1 => {
                format!("the size makes no difference: the kernels ran in groups of {sizes}")
            }
            ([only], _) => format!("best: {only}"),
            _ => format!("tie: {}", leaders.join(", ")),
        };
        Some(
            text + &self
                .standing
                .clock_caveat()
                .map(|caveat| format!(", but {caveat}"))
                .unwrap_or_default(),
        )
    }
}
