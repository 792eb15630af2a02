//! The gate's findings as data, and as text, Markdown and JSON.

use std::fmt::Write;

use serde::Serialize;

use super::{
    finding::{Finding, Row},
    side::Side,
};
use crate::{
    report::{
        estimate::Ratio,
        text::{Footnotes, fitted_table, time, weak_check},
    },
    results::{Description, Status, markdown_line, markdown_text},
    words::counted,
};

/// The summary always has the first four, and the others where there are any.
const COUNTED: [(Finding, &str); 12] = [
    (Finding::Slower, "slower"),
    (Finding::Fails, "failing"),
    (Finding::Faster, "faster"),
    (Finding::Unclear, "unclear"),
    (Finding::Skipped, "newly skipped"),
    (Finding::CheckLost, "with a lost check"),
    (Finding::DeviceLost, "on a lost device"),
    (Finding::Missing, "missing"),
    (Finding::Ambiguous, "ambiguous"),
    (Finding::Untimed, "untimed"),
    (Finding::Removed, "removed"),
    (Finding::Added, "added"),
];

/// A pull request's comment may have 65,536 characters.
const MAX_MARKDOWN_ROWS: usize = 100;
const MAX_MARKDOWN_NOTE: usize = 200;

const HEADER: [&str; 6] = ["case", "old", "new", "new/old", "95% bounds", "finding"];

/// How a case ended in one run.
#[derive(Clone, Copy, Serialize)]
pub struct Outcome {
    /// The index of its record in the run.
    #[serde(skip)]
    pub index: usize,
    pub status: Status,
    pub median_ns: Option<u64>,
}

impl Outcome {
    fn of(side: &Side<'_>) -> Self {
        let median_ns = side.estimate.map(|estimate| estimate.median_ns);
        Self { index: side.index, status: side.record.status, median_ns }
    }

    pub fn text(outcome: Option<Self>) -> String {
        outcome.map_or("-".into(), |own| own.median_ns.map_or(own.status.to_string(), time))
    }
}

/// A case that at least one of the runs has.
#[derive(Serialize)]
pub struct CaseFinding {
    pub case: String,
    pub finding: Finding,
    pub old: Option<Outcome>,
    pub new: Option<Outcome>,
    /// The new time over the old.
    pub ratio: Option<Ratio>,
    pub reasons: Vec<String>,
    /// Whether it only repeats the finding of another work-group size, which shares its samples.
    #[serde(skip)]
    pub is_repeat: bool,
}

impl CaseFinding {
    pub(super) fn of(row: Row<'_>) -> Self {
        let is_repeat = row.is_repeat();
        let Row { old, new, finding, ratio, mut reasons } = row;
        let check = new.and_then(Side::verified).and_then(weak_check);
        reasons.extend(check.filter(|_| finding == Finding::Added).map(String::from));
        let case = new.or(old).map(|side| side.record.case.to_string()).unwrap_or_default();
        Self {
            case,
            finding,
            old: old.map(Outcome::of),
            new: new.map(Outcome::of),
            ratio,
            reasons,
            is_repeat,
        }
    }

    fn cells(&self) -> Vec<String> {
        let [ratio, bounds] = self.ratio.map(|ratio| ratio.cells()).unwrap_or_default();
        let [old, new] = [self.old, self.new].map(Outcome::text);
        vec![self.case.clone(), old, new, ratio, bounds, self.finding.to_string()]
    }
}

/// All that the gate says of two runs.
#[derive(Serialize)]
pub struct Findings {
    pub passes: bool,
    /// The share by which a case may be slower.
    pub threshold: f64,
    /// Whether the two were sampled side by side, by `run --against`.
    pub paired: bool,
    pub summary: String,
    /// Differences besides the code that could explain a change, such as another driver.
    pub differences: Vec<String>,
    /// Warnings about how far the findings can be trusted.
    pub notices: Vec<String>,
    /// The worst first.
    pub cases: Vec<CaseFinding>,
}

impl Findings {
    /// The table, the reasons for its findings, and the cases that were removed or added.
    pub fn text(&self) -> String {
        let is_unpaired =
            |own: &&CaseFinding| matches!(own.finding, Finding::Removed | Finding::Added);
        let (listed, tabled): (Vec<_>, Vec<_>) = self.cases.iter().partition(is_unpaired);
        let mut notes = Footnotes::default();
        let rows = tabled.iter().map(|case| {
            let mut cells = case.cells();
            cells[0].extend(case.reasons.iter().map(|reason| format!(" {}", notes.mark(reason))));
            cells
        });
        let mut text = String::from_iter(self.differences.iter().map(|lines| format!("{lines}\n")));
        text += &fitted_table(&HEADER, rows.collect(), 1..5, &[0]);
        text += &notes.lines();
        for CaseFinding { case, finding, old, reasons, .. } in listed {
            let side = if old.is_some() { "old" } else { "new" };
            let _ = write!(text, "\n{finding}, only in the {side} run: {case}");
            reasons.iter().for_each(|reason| _ = write!(text, " ({reason})"));
        }
        self.notices.iter().chain([&self.summary]).fold(text, |text, line| text + "\n" + line)
    }

    /// For a comment on a pull request.
    pub fn markdown(&self) -> String {
        let verdict = if self.passes { "passes" } else { "fails" };
        let mut text = format!("**The benchmark gate {verdict}.** {}.\n\n", self.summary);
        text += &markdown_line(
            &[&HEADER[..], &["note"]].concat().into_iter().map(String::from).collect::<Vec<_>>(),
        );
        text += "|---|--:|--:|--:|--:|---|---|\n";
        for case in self.cases.iter().take(MAX_MARKDOWN_ROWS) {
            let note = format!("{:.MAX_MARKDOWN_NOTE$}", case.reasons.join("; "));
            text += &markdown_line(&[case.cells(), vec![note]].concat());
        }
        let more = self.cases.len().saturating_sub(MAX_MARKDOWN_ROWS);
        let more = (more > 0).then(|| format!("This leaves out {}.", counted(more, "more case")));
        for remark in more.iter().chain(&self.differences).chain(&self.notices) {
            let _ = write!(text, "\n- {}", markdown_text(remark));
        }
        text.trim_end().into()
    }
}

pub fn summary(rows: &[Row<'_>]) -> String {
    let counts = COUNTED.iter().enumerate().filter_map(|(place, (finding, words))| {
        let count = rows.iter().filter(|row| row.finding == *finding).count();
        (place < 4 || count > 0).then(|| format!("{count} {words}"))
    });
    format!("{}: {}", counted(rows.len(), "case"), Vec::from_iter(counts).join(", "))
}

pub fn differences(old: &Description, new: &Description) -> Vec<String> {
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
        .map(|((what, old), (_, new))| format!("The {what} differ.\n  old: {old}\n  new: {new}"))
        .collect()
}
