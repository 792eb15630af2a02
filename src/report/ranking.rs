//! Ranks the values of one key, with everything else held equal.

use std::fmt::Write;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::{
    estimate::{Estimate, Ratio},
    text::{clock_caveat, plain_table, rate, time, with_weak_check},
};
use crate::{
    Error, Result,
    config::suggest,
    device::Backend,
    results::{Case, Record, RunFolder},
    runtime::Key,
};

const COMMON_KEYS: [&str; 4] = [Key::GROUP_SIZE, Key::VARIANT, "backend", "device"];

/// What is held equal, as a title, and the value of `by`. Beside other variants, a rival's own keys are
/// part of its name, since no other has them.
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

pub fn ranking(run: &RunFolder, by: &str) -> Result<String> {
    let known = || {
        COMMON_KEYS
            .into_iter()
            .chain(run.description.keys.iter().map(String::as_str))
            .chain(["items"])
    };
    if !known().any(|key| key == by) {
        return Err(Error::Input(format!("this run has no key `{by}`; {}", suggest(by, known()))));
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
    let groups = Vec::from_iter(groups.iter().filter(|(_, entries)| entries.len() > 1));
    if groups.is_empty() {
        return Err(Error::Input(format!(
            "no two cases differ in just `{by}`; choose another key with --by"
        )));
    }
    let tables = groups
        .par_iter()
        .map(|(title, entries)| format!("{title}\n{}", ranked_table(run, by, entries)));
    let mut parts: Vec<_> = tables.collect();
    parts.extend(run.unfinished().map(|count| format!("This run is unfinished: it has {count}.")));
    Ok(parts.join("\n\n"))
}

/// Ranks by the time for an item, since a key may change their number.
fn ranked_table(run: &RunFolder, by: &str, entries: &[(String, &Record)]) -> String {
    let mut timed = Vec::from_iter(entries.iter().filter_map(|(value, record)| {
        let estimate = Estimate::of(record, run)?;
        Some((estimate.median_ns as f64 / record.items.max(1) as f64, value, *record, estimate))
    }));
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    let caveat = clock_caveat(timed.iter().filter_map(|(_, _, record, _)| record.clock()));
    let (mut rows, mut leaders) = (Vec::new(), Vec::new());
    for (place, &(item_ns, value, record, estimate)) in timed.iter().enumerate() {
        let (best_item_ns, _, best_record, best) = timed[0];
        let shared_rounds = record.case.has_problem_of(&best_record.case)
            && record.case.device == best_record.case.device;
        let error = |e: Estimate| {
            if shared_rounds { e.within_run } else { e.within_run.max(e.between_runs) }
        };
        let ratio =
            Ratio::new(item_ns / best_item_ns, [estimate, best].map(error), timed.len() - 1);
        let [times, bounds] = ratio.cells();
        let bounds = if place == 0 { String::new() } else { bounds };
        let row = rows.push_mut(vec![
            value.clone(),
            time(estimate.median_ns),
            rate(1e9 / item_ns),
            times,
            bounds,
        ]);
        row.extend(record.clock().filter(|_| caveat.is_some()).map(|clock| clock.to_string()));
        leaders.extend((ratio.low <= 1.0).then(|| with_weak_check(value, record)));
    }
    let untimed = entries.iter().filter(|(_, record)| record.timing.is_none());
    rows.extend(untimed.map(|(value, record)| vec![value.clone(), record.status.to_string()]));
    let mut header = vec![by, "median", "items/s", "time", "95% bounds"];
    header.extend(caveat.is_some().then_some("clock"));
    let mut text = plain_table(&header, rows, 1..5);
    let _ = match &leaders[..] {
        [] => Ok(()),
        [only] => write!(text, "\nbest: {only}"),
        _ => write!(text, "\ntie: {}", leaders.join(", ")),
    };
    text + &caveat.map(|caveat| format!(", but {caveat}")).unwrap_or_default()
}
