//! Checks a new run against an old one.

mod checks;
mod finding;
mod output;
mod pairing;
mod side;
mod unmatched;
mod work;

use finding::Row;
pub use finding::{Finding, by_time};
use indexmap::IndexSet;
pub use output::{CaseFinding, Findings, Outcome};
use pairing::Partner;
use side::Side;
use unmatched::Added;

use crate::{Error, Result, device::Backend, results::RunFolder, user};

/// The share by which a case may be slower, unless `--fail-above` gives another.
pub const DEFAULT_THRESHOLD: f64 = 0.05;

/// The error for runs with nothing in common gives at most this many reasons.
const MAX_REASONS: usize = 10;

/// Returns the threshold to use without `--fail-above`: that of the `run --against` that made the
/// two runs, or else the default.
pub fn usual_threshold(old: &RunFolder, new: &RunFolder) -> f64 {
    let about = &new.description;
    about.fail_above.filter(|_| about.is_paired_with(&old.description)).unwrap_or(DEFAULT_THRESHOLD)
}

/// A finding for each case of either run, in the order of their records.
pub fn case_findings(old: &RunFolder, new: &RunFolder, threshold: f64) -> Vec<CaseFinding> {
    let (old_sides, new_sides) = (Side::all_of(old), Side::all_of(new));
    rows(&old_sides, &new_sides, new, threshold).into_iter().map(CaseFinding::of).collect()
}

/// `threshold` is the share by which a case may be slower.
pub fn findings(old: &RunFolder, new: &RunFolder, threshold: f64) -> Findings {
    let (old_sides, new_sides) = (Side::all_of(old), Side::all_of(new));
    let mut rows = rows(&old_sides, &new_sides, new, threshold);
    rows.retain(|row| !row.is_repeat());
    // A failure that has no ratio counts as worse than any slow-down.
    let badness = |row: &Row<'_>| match row.ratio {
        _ if row.finding.is_failure() && row.finding != Finding::Slower => f64::INFINITY,
        ratio => ratio.map_or(0.0, |ratio| ratio.value),
    };
    rows.sort_by(|a, b| {
        (b.finding.is_failure().cmp(&a.finding.is_failure()))
            .then(badness(b).total_cmp(&badness(a)))
    });
    let paired = new.description.is_paired_with(&old.description);
    let mut notices = [notices("old", old, &old_sides), notices("new", new, &new_sides)].concat();
    if rows.iter().any(|row| row.finding == Finding::Unclear && row.clocks().is_none()) {
        notices.push(match paired {
            true => "The noise leaves some cases undecided. A longer --budget may decide them.".into(),
            false => "The noise between separate runs leaves some cases undecided. `fieldbench run NEW.toml \
                --against OLD.toml` samples both versions side by side, which cancels it.".into(),
        });
    }
    let is_reversed = paired && old.description.fail_above.is_some();
    if is_reversed {
        notices.push(
            "The runs are in the wrong order. Give the old version's folder, `old`, first.".into(),
        );
    }
    if paired && old.description.changes_of_basis(&new.description).is_empty() {
        notices.push(
            "The two versions have the same matrix, kernel files and programs, and share the built-in kernels.".into(),
        );
    }
    Findings {
        passes: new.is_finished()
            && !is_reversed
            && !rows.iter().any(|row| row.finding.is_failure()),
        threshold,
        paired,
        summary: output::summary(&rows),
        differences: output::differences(&old.description, &new.description),
        notices,
        cases: rows.into_iter().map(Row::with_shared_timing).map(CaseFinding::of).collect(),
    }
}

/// As `findings`, but runs that have nothing to compare must not pass.
pub fn gate(old: &RunFolder, new: &RunFolder, threshold: f64) -> Result<Findings> {
    let found = findings(old, new, threshold);
    if found.passes && found.cases.iter().all(|case| case.ratio.is_none()) {
        let of_old = found.cases.iter().filter(|case| case.old.is_some());
        let reasons = IndexSet::<_>::from_iter(of_old.flat_map(|case| &case.reasons));
        let lines = reasons.into_iter().take(MAX_REASONS).chain(&found.notices);
        let lines = String::from_iter(lines.map(|line| format!("\n  {line}")));
        return Err(Error::Input(format!("the runs have no timed case in common{lines}")));
    }
    Ok(found)
}

/// The indices of the records that are the same case in the two runs.
pub fn pairs(old: &RunFolder, new: &RunFolder) -> Vec<[usize; 2]> {
    let partners =
        pairing::partners(&Side::all_of(old), &Side::all_of(new)).into_iter().enumerate();
    partners
        .filter_map(
            |(own, partner)| {
                if let Partner::Found(other) = partner { Some([own, other]) } else { None }
            },
        )
        .collect()
}

fn rows<'a>(
    old: &'a [Side<'a>],
    new: &'a [Side<'a>],
    run: &RunFolder,
    threshold: f64,
) -> Vec<Row<'a>> {
    let (partners, mut unpaired) =
        (pairing::partners(old, new), Vec::from_iter(new.iter().map(Some)));
    for partner in &partners {
        if let Partner::Found(index) = partner {
            unpaired[*index] = None;
        }
    }
    let unpaired = Vec::from_iter(unpaired.into_iter().flatten());
    let (pairs, added) = (new.len() - unpaired.len(), Added::new(&unpaired));
    let rows = old.iter().zip(partners).map(|(side, partner)| match partner {
        Partner::Found(index) => Row::pair(side, &new[index], threshold, pairs),
        Partner::Absent => absent(side, run, &added),
        Partner::Ambiguous => {
            let source = side.source.display();
            let reason = match side.is_command() {
                true => format!("several benches have the command {source}; make the old run again with their names"),
                false => format!(
                    "several benches of {source} have this kernel and these argument types, and their content \
                     does not pair them; give each a `name`, and make both runs again"
                ),
            };
            Row::only_old(side, Finding::Ambiguous, vec![reason])
        }
    });
    rows.chain(unpaired.iter().map(|side| Row::only_new(side))).collect()
}

/// An old case counts as removed only if no lost device or unfinished run explains its absence.
fn absent<'a>(old: &'a Side<'a>, new: &RunFolder, added: &Added<'_>) -> Row<'a> {
    let about = &new.description;
    let parts = about.parts();
    // A run lists the device of commands only if its config has any.
    if old.is_timed()
        && old.record.case.device.backend != Backend::Command
        && let Some(part) = parts.iter().find(|part| old.device_in(part).is_none())
    {
        let run = part
            .shard
            .map_or("the new run".into(), |shard| format!("shard {shard} of the new run"));
        let (id, name) = (old.record.case.device, old.run.description.device_name(old.record));
        let reason = format!("{run} has lost the device {id}, {name}");
        return Row::only_old(old, Finding::DeviceLost, vec![reason]);
    }
    if !new.is_finished() {
        return Row::only_old(old, Finding::Missing, Vec::new());
    }
    if let Some(shard) = about.shard.filter(|_| about.shard != old.run.description.shard) {
        let reason =
            format!("the new run is unfinished: it is only shard {shard}; merge the shards first");
        return Row::only_old(old, Finding::Missing, vec![reason]);
    }
    let Some(nearest) = added.nearest(old) else {
        return Row::only_old(old, Finding::Removed, Vec::new());
    };
    // A change of keys must not hide that the same bench is now checked less.
    match nearest.successor.and_then(|successor| checks::lost_check(old, successor)) {
        Some(loss) => {
            Row::only_old(old, Finding::CheckLost, [vec![loss], nearest.reasons].concat())
        }
        None => Row::only_old(old, Finding::Removed, nearest.reasons),
    }
}

/// Warnings about how far a run can be trusted.
fn notices(which: &str, run: &RunFolder, sides: &[Side<'_>]) -> Vec<String> {
    let (name, about) = (format!("the {which} run"), &run.description);
    let mut notices = run.completeness().notices(&name);
    if about.format_version == 1 && about.cases.is_none() {
        notices.push(format!(
            "{name} is a search of format 1, which does not record whether it ended"
        ));
    }
    if sides.iter().any(|side| side.record.case.workload == user::NAME && side.bench.is_none()) {
        notices.push(format!(
            "{name} has cases whose bench is not in its config.toml, so their arguments and tolerances are not compared"
        ));
    }
    notices
}
