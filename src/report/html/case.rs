//! One record, as the page needs it.

use serde_json::{Value, json};

use super::{data::keys, samples};
use crate::{
    report::{
        details::{details_text, limit_text},
        text::weak_check,
    },
    results::Record,
};

/// `run`, `problem` and `device` are indices into the page's lists. `points` is the most samples to
/// include in time order.
pub fn case(record: &Record, [run, problem, device]: [usize; 3], points: usize) -> Value {
    let tuning = &record.case.tuning;
    json!({
        "run": run, "problem": problem, "device": device, "variant": tuning.variant, "keys": keys(&tuning.keys),
        "group": tuning.work_group_size, "shape": tuning.group().map(|shape| shape.to_string()),
        "status": record.status, "fails": record.status.is_failure(), "note": record.note,
        "timing": timing(record, points),
    })
}

fn timing(record: &Record, points: usize) -> Option<Value> {
    let (summary, timing) = (record.summary()?, record.timing.as_ref()?);
    let (details, [bytes_rate, flops_rate]) = (&timing.details, record.declared_rates(&summary));
    let mut value = json!({
        "median": summary.p50, "bounds": summary.p50_bounds, "min": summary.min, "max": summary.max,
        "mean": summary.mean, "stddev": summary.stddev, "p90": summary.p90, "p99": summary.p99,
        "noTail": samples::why_no_tail(timing, &summary), "samples": summary.samples,
        "items": record.items, "rate": record.items_per_second(&summary),
        "verified": timing.verified, "weakCheck": weak_check(timing.verified), "clock": record.clock(),
        "peak": details.limit.as_ref().map(|limit| limit.share(summary.p50)),
        "peakText": limit_text(details, summary.p50), "details": details_text(details).trim(),
        "bytesRate": bytes_rate, "flopsRate": flops_rate,
        "ranIn": record.ran_in(), "copyOf": details.timed_as.as_ref().map(ToString::to_string),
        "percentiles": samples::percentiles(timing), "bins": samples::histogram(timing, &summary),
        "trace": samples::trace(timing, &summary, points),
    });
    // Most of these fields are null in most cases, which would add megabytes to the page of a large
    // run.
    value.as_object_mut()?.retain(|_, field| !field.is_null());
    Some(value)
}
