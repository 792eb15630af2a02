//! Checks a new run against an old one.

use std::fmt::Write;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::{
    estimate::{Estimate, Ratio},
    text::{plain_table, time},
};
use crate::{
    Error, Result,
    device::{DeviceId, DeviceInfo},
    results::{Case, Description, Record, RunFolder},
};

pub struct Findings {
    pub text: String,
    pub regressions: usize,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Change {
    #[strum(serialize = "SLOWER")]
    Slower,
    #[strum(serialize = "FAILS")]
    Fails,
    Faster,
    Same,
    /// Beyond the threshold, but within the noise.
    Unclear,
    Untimed,
}

/// A device's number can change from run to run, so its name goes first.
fn counterpart(id: DeviceId, old: &Description, new: &Description) -> Option<DeviceId> {
    fn namesakes<'a>(run: &'a Description, of: &'a DeviceInfo) -> impl Iterator<Item = DeviceId> {
        let is_namesake =
            |other: &&DeviceInfo| other.id.backend == of.id.backend && other.name == of.name;
        run.devices.iter().filter(is_namesake).map(|device| device.id)
    }
    let device = old.devices.iter().find(|device| device.id == id)?;
    let by_name = namesakes(new, device).nth(namesakes(old, device).position(|other| other == id)?);
    let is_unclaimed =
        |other: &&DeviceInfo| other.id == id && namesakes(old, other).next().is_none();
    by_name.or_else(|| Some(new.devices.iter().find(is_unclaimed)?.id))
}

/// `threshold` is the share by which a case may be slower.
pub fn gate(old: &RunFolder, new: &RunFolder, threshold: f64) -> Result<Findings> {
    let mut unmatched: IndexMap<&Case, &Record> =
        new.records.iter().map(|record| (&record.case, record)).collect();
    let (mut pairs, mut only_old) = (Vec::new(), Vec::new());
    for record in &old.records {
        let device = counterpart(record.case.device, &old.description, &new.description);
        match device
            .and_then(|device| unmatched.swap_remove(&Case { device, ..record.case.clone() }))
        {
            Some(other) => pairs.push((record, other)),
            None => only_old.push(&record.case),
        }
    }
    let judged = pairs.par_iter().map(|&(before, after)| {
        let estimates = [Estimate::of(before, old), Estimate::of(after, new)];
        let (change, ratio) = judge(estimates, after, threshold, pairs.len());
        let shown = |estimate: Option<Estimate>, record: &Record| {
            estimate.map_or(record.status.to_string(), |e| time(e.median_ns))
        };
        let mut cells =
            vec![after.case.to_string(), shown(estimates[0], before), shown(estimates[1], after)];
        cells.extend(ratio.map(|ratio| ratio.cells()).unwrap_or_default());
        cells.push(change.to_string());
        (change, cells)
    });
    let (changes, rows): (Vec<Change>, Vec<_>) = judged.unzip();
    if changes.iter().all(|&change| change == Change::Untimed) {
        return Err(Error::Input("the runs have no timed case in common".into()));
    }

    let mut text = differences(&old.description, &new.description);
    text += &plain_table(&["case", "old", "new", "time", "95% bounds", ""], rows, 1..5);
    for (side, cases) in [("old", only_old), ("new", unmatched.into_keys().collect())] {
        cases.iter().for_each(|case| _ = write!(text, "\nonly in the {side} run: {case}"));
    }
    let count = |wanted| changes.iter().filter(|&&change| change == wanted).count();
    let [slower, failing, faster, unclear] =
        [Change::Slower, Change::Fails, Change::Faster, Change::Unclear].map(count);
    let _ = write!(
        text,
        "\n{} cases: {slower} slower, {failing} failing, {faster} faster, {unclear} unclear",
        pairs.len()
    );
    Ok(Findings { text, regressions: slower + failing })
}

fn judge(
    estimates: [Option<Estimate>; 2],
    after: &Record,
    threshold: f64,
    cases: usize,
) -> (Change, Option<Ratio>) {
    let [Some(old), Some(new)] = estimates else {
        return (if after.status.is_failure() { Change::Fails } else { Change::Untimed }, None);
    };
    let ratio = Ratio::new(
        new.median_ns as f64 / old.median_ns as f64,
        [old.between_runs, new.between_runs],
        cases,
    );
    let change = match ratio.value.max(1.0 / ratio.value) > 1.0 + threshold {
        false => Change::Same,
        true if ratio.low > 1.0 => Change::Slower,
        true if ratio.high < 1.0 => Change::Faster,
        true => Change::Unclear,
    };
    (change, Some(ratio))
}

/// A line for each thing besides the code that could explain a change.
fn differences(old: &Description, new: &Description) -> String {
    let facts = |run: &Description| {
        let devices = Vec::from_iter(
            run.devices.iter().map(|device| format!("{} ({})", device.name, device.driver)),
        );
        [
            ("machines", run.machine.to_string()),
            ("devices", devices.join(", ")),
            ("seeds", run.seed.to_string()),
            ("caches", run.cache.to_string()),
        ]
    };
    let differing = facts(old).into_iter().zip(facts(new)).filter(|(old, new)| old != new);
    differing
        .map(|((what, old), (_, new))| format!("The {what} differ.\n  old: {old}\n  new: {new}\n"))
        .collect()
}
