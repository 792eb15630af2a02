//! Follows each case through many runs, and finds the runs at which it changed.

use std::{collections::HashMap, fmt::Write};

use serde::Serialize;

use super::{
    estimate::{Estimate, Ratio},
    gate::{Finding, Outcome, by_time, findings},
    text::fitted_table,
};
use crate::{
    results::{RunFolder, markdown_line, markdown_text},
    words::counted,
};

#[derive(Serialize)]
pub struct Change {
    /// The place of the run that first shows it, from 0.
    pub run: usize,
    pub finding: Finding,
    /// Its time over that of the run at the last change, or else of the case's first run.
    pub ratio: Option<Ratio>,
}

#[derive(Serialize)]
pub struct Series {
    pub case: String,
    /// One for each run.
    pub outcomes: Vec<Option<Outcome>>,
    pub changes: Vec<Change>,
    /// What a later time is compared with, so that a slow drift adds up until it shows.
    #[serde(skip)]
    level: Option<Estimate>,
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
    /// There are at least two runs, each with its name. `threshold` is the least share that is a change.
    pub fn of(runs: &[(String, RunFolder)], threshold: f64) -> Self {
        // For each record of the last run, its series.
        let (mut cases, mut open) = (Vec::<Series>::new(), HashMap::new());
        for (place, pair) in (1..).zip(runs.windows(2)) {
            let (old, new) = (&pair[0].1, &pair[1].1);
            let estimate = |run: &RunFolder, own: Option<Outcome>| {
                Estimate::of(&run.records[own?.index], &run.description)
            };
            let (found, earlier) = (findings(old, new, threshold).cases, std::mem::take(&mut open));
            let comparisons = found.len() * (runs.len() - 1);
            for case in found {
                let known = case.old.and_then(|own| earlier.get(&own.index).copied());
                let number = known.unwrap_or_else(|| {
                    let (outcomes, level) = (vec![None; runs.len()], estimate(old, case.old));
                    cases.push(Series { case: case.case, outcomes, changes: Vec::new(), level });
                    cases.len() - 1
                });
                open.extend(case.new.map(|own| (own.index, number)));
                let (series, now) = (&mut cases[number], estimate(new, case.new));
                (series.outcomes[place - 1], series.outcomes[place]) = (case.old, case.new);
                let clock = |run: &RunFolder, own: Option<Outcome>| run.records[own?.index].clock();
                if clock(old, case.old).zip(clock(new, case.new)).is_some_and(|(a, b)| a != b) {
                    series.level = None;
                }
                let timed =
                    series.level.zip(now).map(|(a, b)| by_time([a, b], threshold, comparisons));
                let had_failed = case.old.is_some_and(|own| own.status.is_failure());
                let finding = match case.finding {
                    Finding::Fails if had_failed => None,
                    Finding::Slower | Finding::Faster | Finding::Same | Finding::Unclear => timed
                        .map(|(own, _)| own)
                        .filter(|own| matches!(own, Finding::Slower | Finding::Faster)),
                    Finding::Untimed => (had_failed && now.is_some()).then_some(Finding::Fixed),
                    other => Some(other),
                };
                if let Some(finding) = finding {
                    series.changes.push(Change {
                        run: place,
                        finding,
                        ratio: timed.map(|(_, ratio)| ratio),
                    });
                }
                series.level =
                    if finding.is_some() { now.or(series.level) } else { series.level.or(now) };
            }
        }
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

    fn rows(&self, separator: &str) -> impl Iterator<Item = Vec<String>> {
        self.cases.iter().map(move |series| {
            let changes = Vec::from_iter(series.changes.iter().map(|own| self.change_text(own)));
            let first = series.outcomes.iter().flatten().next().copied();
            let [first, last] = [first, series.outcomes[self.runs.len() - 1]].map(Outcome::text);
            vec![series.case.clone(), first, last, changes.join(separator)]
        })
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
        let table = fitted_table(&HEADER, self.rows("\n").collect(), 1..3, &[0, 3]);
        self.notices.iter().chain([&self.summary()]).fold(table, |text, line| text + "\n" + line)
    }

    pub fn markdown(&self) -> String {
        let header = markdown_line(&HEADER.map(String::from));
        let mut text = format!("**{}.**\n\n{header}|---|--:|--:|---|\n", self.summary());
        text.extend(self.rows("; ").map(|cells| markdown_line(&cells)));
        self.notices.iter().for_each(|notice| _ = write!(text, "\n- {}", markdown_text(notice)));
        text.trim_end().into()
    }
}

const HEADER: [&str; 4] = ["case", "first", "last", "changes"];
