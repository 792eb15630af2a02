//! Each problem's winner on each device, and how those compare.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::{
    report::standing::{Place, Standing, by_problem_and_device},
    results::RunFolder,
};

/// One for each problem that has a timed case.
pub fn winners(run: &RunFolder) -> Vec<Value> {
    let mut problems = IndexMap::<_, Vec<_>>::new();
    for records in by_problem_and_device(&run.records) {
        let (case, standing) = (&records[0].case, Standing::of_problem(&run.description, &records));
        if !standing.0.is_empty() {
            problems.entry((&case.workload, &case.settings)).or_default().push(standing);
        }
    }
    problems.values().map(|standings| problem(run, standings)).collect()
}

fn problem(run: &RunFolder, standings: &[Standing<'_>]) -> Value {
    let bests = standings.iter().map(|standing| standing.0[0].record);
    let across = Standing::of(&run.description, bests, 0);
    let devices = across.0.iter().filter_map(|best| {
        let own = standings.iter().find(|own| std::ptr::eq(own.0[0].record, best.record))?;
        let places = Vec::from_iter(own.0.iter().map(|own| place(run, own)));
        Some(json!({"best": place(run, best), "verdict": own.verdict(), "isTie": own.is_tie(), "places": places}))
    });
    json!({"devices": Vec::from_iter(devices), "isTie": across.is_tie(), "caveat": across.clock_caveat()})
}

fn place(run: &RunFolder, place: &Place<'_>) -> Value {
    let index = run.records.element_offset(place.record);
    json!({"index": index, "leads": place.leads(), "margin": place.ratio.margin()})
}
