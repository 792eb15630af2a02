//! What the gate finds of one case.

use super::{checks::lost_check, side::Side, work::changes_of_work};
use crate::{
    case::Clock,
    report::estimate::{Estimate, Ratio},
};

/// `same` needs a confidence interval within this many times the threshold. With 1, a case on a
/// processor could never be `same`, since the noise assumed there is wider than the default
/// threshold.
const SAME_MARGIN: f64 = 2.0;

/// Those in capitals fail the gate.
#[derive(Clone, Copy, PartialEq, serde::Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Finding {
    #[strum(serialize = "SLOWER")]
    Slower,
    #[strum(serialize = "FAILS")]
    Fails,
    #[strum(serialize = "SKIPPED")]
    Skipped,
    #[strum(serialize = "CHECK LOST")]
    CheckLost,
    #[strum(serialize = "DEVICE LOST")]
    DeviceLost,
    /// The new run should have the case, but has no record of it.
    #[strum(serialize = "MISSING")]
    Missing,
    #[strum(serialize = "AMBIGUOUS")]
    Ambiguous,
    Faster,
    Same,
    Unclear,
    Untimed,
    Removed,
    Added,
    /// Only a history has this, for a case that no longer fails.
    Fixed,
}

impl Finding {
    pub fn is_failure(self) -> bool {
        use Finding::*;
        !matches!(self, Faster | Same | Unclear | Untimed | Removed | Added | Fixed)
    }
}

/// A case that at least one of the two runs has.
pub struct Row<'a> {
    pub old: Option<&'a Side<'a>>,
    pub new: Option<&'a Side<'a>>,
    pub finding: Finding,
    pub ratio: Option<Ratio>,
    pub reasons: Vec<String>,
}

impl<'a> Row<'a> {
    pub fn only_old(old: &'a Side<'a>, finding: Finding, reasons: Vec<String>) -> Self {
        Self { old: Some(old), new: None, finding, ratio: None, reasons }
    }

    pub fn only_new(new: &'a Side<'a>) -> Self {
        let finding = if new.record.status.is_failure() { Finding::Fails } else { Finding::Added };
        Self { old: None, new: Some(new), finding, ratio: None, reasons: Vec::new() }
    }

    /// `pairs` is the number of comparisons for which the confidence intervals must hold at once.
    pub fn pair(old: &'a Side<'a>, new: &'a Side<'a>, threshold: f64, pairs: usize) -> Self {
        let timed =
            old.estimate.zip(new.estimate).map(|(a, b)| match paired_ratio(old, new, pairs) {
                Some(ratio) => (judged(ratio, threshold), ratio),
                None => by_time([a, b], threshold, pairs),
            });
        let (finding, reason) = if new.record.status.is_failure() {
            (Finding::Fails, None)
        } else if old.is_timed() && new.estimate.is_none() {
            (Finding::Skipped, new.record.note.lines().next().map(String::from))
        } else if let Some(loss) = lost_check(old, new) {
            (Finding::CheckLost, Some(loss))
        } else if let Some((then, now)) = other_clocks(old, new) {
            (
                Finding::Unclear,
                Some(format!("`clock` was {then}, and is {now}, so the times do not compare")),
            )
        } else {
            (timed.map_or(Finding::Untimed, |(finding, _)| finding), None)
        };
        let reasons = reason.into_iter().chain(changes_of_work(old, new)).collect();
        Self {
            old: Some(old),
            new: Some(new),
            finding,
            ratio: timed.map(|(_, ratio)| ratio),
            reasons,
        }
    }

    /// The old clock and the new, where they differ.
    pub fn clocks(&self) -> Option<(Clock, Clock)> {
        other_clocks(self.old?, self.new?)
    }

    /// Whether, in both runs, its samples are copies of those of one other work-group size. Only
    /// that size's row is shown.
    pub fn is_repeat(&self) -> bool {
        let [then, now] = [self.old, self.new].map(|side| side?.record.timed_as());
        then.is_some() && then == now
    }

    /// Adds a note if the row stands for several work-group sizes.
    pub fn with_shared_timing(mut self) -> Self {
        if [self.old, self.new]
            .iter()
            .all(|side| side.is_some_and(|own| own.record.ran_in().is_some()))
        {
            self.reasons
                .push("timed once, since these work-group sizes give the same launches".into());
        }
        self
    }
}

fn other_clocks(old: &Side<'_>, new: &Side<'_>) -> Option<(Clock, Clock)> {
    old.record.clock().zip(new.record.clock()).filter(|(then, now)| then != now)
}

/// `None` unless `run --against` has sampled the two side by side.
fn paired_ratio(old: &Side<'_>, new: &Side<'_>, pairs: usize) -> Option<Ratio> {
    if !new.run.description.is_paired_with(&old.run.description) {
        return None;
    }
    let (then, now) = old.record.timing.as_ref().zip(new.record.timing.as_ref())?;
    let tick_ns = new.run.description.device(new.record)?.tick_ns(now.batch);
    Ratio::of_pairs(&then.samples_ns, &now.samples_ns, tick_ns, pairs)
}

fn judged(ratio: Ratio, threshold: f64) -> Finding {
    let is_narrow = ratio.high.max(1.0 / ratio.low) <= 1.0 + SAME_MARGIN * threshold;
    match ratio.value.max(1.0 / ratio.value) > 1.0 + threshold {
        true if ratio.low > 1.0 => Finding::Slower,
        true if ratio.high < 1.0 => Finding::Faster,
        false if is_narrow => Finding::Same,
        _ => Finding::Unclear,
    }
}

/// For the cases of two separate runs.
pub fn by_time([old, new]: [Estimate; 2], threshold: f64, pairs: usize) -> (Finding, Ratio) {
    let value = new.median_ns as f64 / old.median_ns as f64;
    let ratio = Ratio::new(value, [old.between_runs, new.between_runs], pairs);
    let has_enough_samples = old.within_run.is_finite() && new.within_run.is_finite();
    match judged(ratio, threshold) {
        Finding::Same if !has_enough_samples => (Finding::Unclear, ratio),
        finding => (finding, ratio),
    }
}
