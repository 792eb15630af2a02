//! The page's data. A case is identified by the index of its run and the index of its record.

use indexmap::IndexSet;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{case::case, changes, samples, winners::winners};
use crate::{
    results::{Description, Record, RunFolder},
    runtime::{self, Settings},
};

pub fn json(runs: &[(String, RunFolder)]) -> String {
    let (mut problems, mut devices) = (IndexSet::new(), IndexSet::new());
    let mut listed = Vec::new();
    for (place, (_, run)) in runs.iter().enumerate() {
        for record in &run.records {
            let problem = problems.insert_full((&record.case.workload, &record.case.settings)).0;
            let device = devices.insert_full(device(&run.description, record)).0;
            listed.push((record, [place, problem, device]));
        }
    }
    let points = samples::points_for_each(listed.len());
    // Cases are serialised at once, since JSON text takes a tenth of the memory of `Value`s.
    let cases = listed.par_iter().map(|&(record, places)| case(record, places, points).to_string());
    let described = runs.par_iter().map(|(name, run)| describe(name, run).to_string());
    let problems = problems.into_iter().map(|(workload, settings)| problem(workload, settings));
    let devices = devices.into_iter().map(|(api, name)| json!({"api": api, "name": name}));
    format!(
        r#"{{"runs":[{}],"problems":{},"devices":{},"ranks":{},"changes":{},"trends":{},"cases":[{}]}}"#,
        described.collect::<Vec<_>>().join(","),
        Value::from_iter(problems),
        Value::from_iter(devices),
        json!(samples::RANKS.map(|thousandths| thousandths as f64 / 10.0)),
        json!(changes::of_two(runs)),
        json!(changes::trends(runs)),
        cases.collect::<Vec<_>>().join(",")
    )
}

fn device(run: &Description, record: &Record) -> (String, String) {
    (record.case.device.backend.to_string(), run.device_name(record))
}

fn problem(workload: &str, settings: &Settings) -> Value {
    let name = format!("{workload} {settings}");
    json!({"name": name.trim_end(), "workload": workload, "settings": keys(settings)})
}

/// Numbers go as text, since JavaScript would round those above 2^53.
pub fn keys(settings: &Settings) -> Value {
    Value::from_iter(settings.0.iter().map(|(key, value)| {
        let is_number = matches!(value, runtime::Value::Number(_));
        json!({"key": key, "value": value.to_string(), "short": value.short(), "isNumber": is_number})
    }))
}

fn describe(name: &str, run: &RunFolder) -> Value {
    let about = &run.description;
    let parts = about.parts();
    let machines = IndexSet::<_>::from_iter(parts.iter().map(|part| part.machine.to_string()));
    let drivers = parts.iter().flat_map(|part| &part.devices);
    let drivers = drivers.map(|own| format!("{} {} ({})", own.id, own.name, own.driver));
    json!({
        "name": name, "title": about.title(name), "label": about.label,
        "commit": about.commit.as_ref().map(ToString::to_string), "started": about.started,
        "fieldbench_version": about.fieldbench_version, "seed": about.seed.to_string(),
        "cache": about.cache.to_string(), "shard": about.shard.map(|shard| shard.to_string()),
        "machines": Vec::from_iter(machines), "drivers": Vec::from_iter(IndexSet::<_>::from_iter(drivers)),
        "isFinished": run.is_finished(), "count": run.completeness().count(),
        "notices": run.completeness().notices(name), "winners": winners(run),
    })
}
