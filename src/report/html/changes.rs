//! What changed from run to run.

use serde_json::{Value, json};

use crate::{
    report::{
        estimate::Ratio,
        gate::{DEFAULT_THRESHOLD, Finding, Outcome, findings, usual_threshold},
        history::History,
    },
    results::RunFolder,
};

/// `None` unless there are just two runs.
pub fn of_two(runs: &[(String, RunFolder)]) -> Option<Value> {
    let [(_, old), (_, new)] = runs else { return None };
    let found = findings(old, new, usual_threshold(old, new));
    let rows = found.cases.iter().map(|case| {
        json!({
            "old": index(case.old), "new": index(case.new), "reasons": case.reasons,
            "verdict": verdict(case.finding, case.ratio),
        })
    });
    Some(json!({
        "passes": found.passes, "threshold": found.threshold, "paired": found.paired, "summary": found.summary,
        "remarks": found.differences.iter().chain(&found.notices).collect::<Vec<_>>(), "rows": Vec::from_iter(rows),
    }))
}

/// `None` unless there are more than two runs.
pub fn trends(runs: &[(String, RunFolder)]) -> Option<Value> {
    let history = (runs.len() > 2).then(|| History::of(runs, DEFAULT_THRESHOLD))?;
    let rows = history.cases.iter().map(|series| {
        let changes = series.changes.iter();
        let changes =
            changes.map(|own| json!({"run": own.run, "verdict": verdict(own.finding, own.ratio)}));
        json!({
            "indices": Vec::from_iter(series.outcomes.iter().copied().map(index)),
            "changes": Vec::from_iter(changes), "notes": series.notes,
        })
    });
    Some(json!({"summary": history.summary(), "rows": Vec::from_iter(rows)}))
}

fn index(outcome: Option<Outcome>) -> Option<usize> {
    Some(outcome?.index)
}

fn verdict(finding: Finding, ratio: Option<Ratio>) -> Value {
    let tone = match finding {
        _ if finding.is_failure() => "bad",
        Finding::Faster | Finding::Fixed => "good",
        Finding::Unclear => "doubt",
        _ => "plain",
    };
    json!({"word": finding.to_string().to_lowercase(), "tone": tone, "ratio": ratio})
}
