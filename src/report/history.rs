//! Follows each case through many runs, and finds the runs at which it changed.

use std::{collections::HashMap, fmt::Write};

use indexmap::IndexMap;
use serde::Serialize;

use super::{
    estimate::{Estimate, Ratio},
    gate::{CaseFinding, Finding, Outcome, by_time, case_findings},
    text::{Footnotes, fitted_table},
};
use crate::{
    results::{RunFolder, markdown_line, markdown_text},
    words::counted,
};

#[derive(Serialize)]
pub struct Change {
    /// The index of the first run that shows the change.
    pub run: usize,
    pub finding: Finding,
    /// The time in that run divided by the time at the last change, or at first by the time in the
    /// case's first run.
    pub ratio: Option<Ratio>,
}

/// A reason that the gate gives, such as that the work may differ.
#[derive(Serialize)]
pub struct Note {
    pub run: usize,
    pub text: String,
}

#[derive(Serialize)]
pub struct Series {
    pub case: String,
    /// One for each run.
    pub outcomes: Vec<Option<Outcome>>,
    pub changes: Vec<Change>,
    pub notes: Vec<Note>,
    /// The time at the last change. Later times are compared with it, so that a slow drift adds up
    /// until it shows.
    #[serde(skip)]
    level: Option<Estimate>,
    /// Whether, in every run, its samples were copies of those of another work-group size.
    #[serde(skip)]
    is_repeat: bool,
}

/// The runs, and the series that they have given so far.
struct Tracker<'a> {
    runs: &'a [(String, RunFolder)],
    threshold: f64,
    series: Vec<Series>,
    /// For each run, the series that no later run has, keyed by the index of their record in that
    /// run.
    last_seen: Vec<HashMap<usize, usize>>,
}

impl Tracker<'_> {
    fn estimate(&self, run: usize, outcome: Option<Outcome>) -> Option<Estimate> {
        let run = &self.runs[run].1;
        Estimate::of(&run.records[outcome?.index], &run.description)
    }

    fn findings(&self, old: usize, new: usize) -> Vec<CaseFinding> {
        case_findings(&self.runs[old].1, &self.runs[new].1, self.threshold)
    }

    fn add_run(&mut self, place: usize) {
        let found = self.findings(place - 1, place);
        let comparisons = found.len() * (self.runs.len() - 1);
        let mut unmatched = IndexMap::new();
        for case in found {
            match (case.old, case.new) {
                (None, Some(new)) => _ = unmatched.insert(new.index, case),
                _ => self.follow(case, [place - 1, place], comparisons),
            }
        }
        // A case that the run before lacks is compared with the last run that had it.
        for earlier in (0..place - 1).rev() {
            if unmatched.is_empty() || self.last_seen[earlier].is_empty() {
                continue;
            }
            for case in self.findings(earlier, place) {
                if let Some((old, new)) = case.old.zip(case.new)
                    && self.last_seen[earlier].contains_key(&old.index)
                    && unmatched.swap_remove(&new.index).is_some()
                {
                    self.follow(case, [earlier, place], comparisons);
                }
            }
        }
        unmatched.sort_keys();
        for case in unmatched.into_values() {
            self.follow(case, [place - 1, place], comparisons);
        }
    }

    /// Adds what the gate has found between those two runs to the case's series.
    fn follow(&mut self, case: CaseFinding, [earlier, place]: [usize; 2], comparisons: usize) {
        let CaseFinding { case, finding, old, new, reasons, is_repeat, .. } = case;
        let (then, now) = (self.estimate(earlier, old), self.estimate(place, new));
        let known = old.and_then(|own| self.last_seen[earlier].remove(&own.index));
        let number = known.unwrap_or_else(|| {
            let (outcomes, changes, notes) = (vec![None; self.runs.len()], Vec::new(), Vec::new());
            self.series.push(Series {
                case: String::new(),
                outcomes,
                changes,
                notes,
                level: then,
                is_repeat,
            });
            self.series.len() - 1
        });
        if let Some((run, outcome)) = new.map(|own| (place, own)).or(old.map(|own| (earlier, own)))
        {
            self.last_seen[run].insert(outcome.index, number);
        }
        let series = &mut self.series[number];
        (series.case, series.outcomes[earlier], series.outcomes[place]) = (case, old, new);
        series.is_repeat &= is_repeat;
        if old.is_some() {
            series.notes.extend(reasons.into_iter().map(|text| Note { run: place, text }));
        }
        if series.changes.last().is_some_and(|last| last.finding == Finding::Removed) {
            series.changes.push(Change { run: place, finding: Finding::Added, ratio: None });
        }

        let clock = |run: usize, own: Option<Outcome>| self.runs[run].1.records[own?.index].clock();
        if clock(earlier, old).zip(clock(place, new)).is_some_and(|(a, b)| a != b) {
            series.level = None;
        }
        let timed =
            series.level.zip(now).map(|(a, b)| by_time([a, b], self.threshold, comparisons));
        let had_failed = old.is_some_and(|own| own.status.is_failure());
        let finding = match finding {
            Finding::Fails if had_failed => None,
            Finding::Slower | Finding::Faster | Finding::Same | Finding::Unclear => timed
                .map(|(own, _)| own)
                .filter(|own| matches!(own, Finding::Slower | Finding::Faster)),
            Finding::Untimed => (had_failed && now.is_some()).then_some(Finding::Fixed),
            other => Some(other),
        };
        let ratio = timed.map(|(_, ratio)| ratio);
        series.changes.extend(finding.map(|finding| Change { run: place, finding, ratio }));
        series.level = if finding.is_some() { now.or(series.level) } else { series.level.or(now) };
    }
}

#[derive(Serialize)]
pub struct History {
    /// The runs' names, in the order given.
    pub runs: Vec<String>,
    pub notices: Vec<String>,
    /// Those that changed last come first.
    pub cases: Vec<Series>,
}

impl History {
    /// Takes at least two runs, each with its name. A time has changed if it differs by more than
    /// `threshold`, a fraction.
    pub fn of(runs: &[(String, RunFolder)], threshold: f64) -> Self {
        let last_seen = vec![HashMap::new(); runs.len()];
        let mut tracker = Tracker { runs, threshold, series: Vec::new(), last_seen };
        (1..runs.len()).for_each(|place| tracker.add_run(place));
        let mut cases = tracker.series;
        cases.retain(|series| !series.is_repeat);
        cases.sort_by_key(|series| {
            std::cmp::Reverse(
                series.changes.last().map(|last| (last.run, last.finding.is_failure())),
            )
        });
        let notices =
            runs.iter().flat_map(|(name, run)| run.completeness().notices(name)).collect();
        Self {
            runs: runs.iter().map(|(name, run)| run.description.title(name)).collect(),
            notices,
            cases,
        }
    }

    /// Such as `SLOWER at runs/c (1.310x)`.
    pub fn change_text(&self, Change { run, finding, ratio }: &Change) -> String {
        let ratio = ratio.map(|ratio| format!(" ({})", ratio.cells()[0])).unwrap_or_default();
        format!("{finding} at {}{ratio}", self.runs[*run])
    }

    /// `noted` turns a note into the text that its row shows.
    fn rows(&self, separator: &str, mut noted: impl FnMut(String) -> String) -> Vec<Vec<String>> {
        let rows = self.cases.iter().map(|series| {
            let changes = series.changes.iter().map(|own| self.change_text(own));
            let notes = series
                .notes
                .iter()
                .map(|Note { run, text }| noted(format!("at {}: {text}", self.runs[*run])));
            let first = series.outcomes.iter().flatten().next().copied();
            let [first, last] = [first, series.outcomes[self.runs.len() - 1]].map(Outcome::text);
            vec![
                series.case.clone(),
                first,
                last,
                Vec::from_iter(changes.chain(notes)).join(separator),
            ]
        });
        rows.collect()
    }

    pub fn summary(&self) -> String {
        let changed = self.cases.iter().filter(|series| !series.changes.is_empty()).count();
        format!(
            "{changed} of {} changed in {} runs",
            counted(self.cases.len(), "case"),
            self.runs.len()
        )
    }

    pub fn text(&self) -> String {
        let mut notes = Footnotes::default();
        let rows = self.rows("\n", |note| notes.mark(&note));
        let table = fitted_table(&HEADER, rows, 1..3, &[0, 3]) + &notes.lines();
        self.notices.iter().chain([&self.summary()]).fold(table, |text, line| text + "\n" + line)
    }

    pub fn markdown(&self) -> String {
        let header = markdown_line(&HEADER.map(String::from));
        let mut text = format!("**{}.**\n\n{header}|---|--:|--:|---|\n", self.summary());
        text.extend(self.rows("; ", |note| note).iter().map(|cells| markdown_line(cells)));
        self.notices.iter().for_each(|notice| _ = write!(text, "\n- {}", markdown_text(notice)));
        text.trim_end().into()
    }
}

const HEADER: [&str; 4] = ["case", "first", "last", "changes"];
