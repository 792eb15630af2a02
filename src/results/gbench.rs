//! A run as Google Benchmark's JSON.

use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Record, RunFolder};

pub const EXECUTABLE: &str = "fieldbench";

pub fn document(run: &RunFolder) -> Value {
    let about = &run.description;
    let mut context =
        json!({"date": about.started, "executable": EXECUTABLE, "num_cpus": about.machine.cores});
    if let Some(count) = run.unfinished() {
        context["unfinished"] = json!(count);
    }
    let benchmarks: Vec<_> = run.records.par_iter().filter_map(benchmark).collect();
    json!({"context": context, "benchmarks": benchmarks})
}

/// `real_time` is the device's median, and `cpu_time` what the host waits. A skipped case has no entry.
fn benchmark(record: &Record) -> Option<Value> {
    let case = &record.case;
    let keys = case.settings.0.iter().chain(&case.tuning.keys.0);
    let mut parts =
        vec![case.workload.clone(), case.tuning.variant.clone(), case.device.to_string()];
    parts.extend(keys.map(|(key, value)| format!("{key}:{value}")));
    parts.extend(case.tuning.group().map(|size| format!("work_group_size:{size}")));
    let name = parts.join("/");
    let mut entry = json!({
        "name": name, "run_name": name, "run_type": "iteration",
        "repetitions": 1, "repetition_index": 0, "threads": 1,
        "iterations": 0, "real_time": 0, "cpu_time": 0, "time_unit": "ns",
    });
    if record.status.is_failure() {
        entry["error_occurred"] = json!(true);
        entry["error_message"] = json!(format!("{}: {}", record.status, record.note));
    } else {
        let summary = record.summary()?;
        entry["label"] = json!(format!("clock={}", record.clock()?));
        entry["iterations"] = json!(summary.samples);
        entry["real_time"] = json!(summary.p50);
        entry["cpu_time"] = json!(record.timing.as_ref()?.wall_p50_ns);
        entry["items_per_second"] = json!(record.items_per_second(&summary));
    }
    Some(entry)
}
