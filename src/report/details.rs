//! A case's details as text: its build and transfer times, its kernels and the card's sensors.

use super::text::{energy, time};
use crate::results::{Details, KernelDetails, Limit};

/// What the peak rate that limits a case is called.
pub fn peak_name(limit: &Limit) -> &str {
    match &*limit.resource {
        "memory" => "memory bandwidth",
        "integer" => "integer multiplication rate",
        "fp32" => "FP32 rate",
        "fp64" => "FP64 rate",
        "tensor" => "tensor core rate",
        other => other,
    }
}

/// Such as `85% of peak memory bandwidth`.
pub fn limit_text(details: &Details, median_ns: u64) -> Option<String> {
    details
        .limit
        .as_ref()
        .map(|limit| format!("{:.0}% of peak {}", 100.0 * limit.share(median_ns), peak_name(limit)))
}

fn kernel_text(kernel: &KernelDetails) -> String {
    let uses = &kernel.resources;
    let mut parts = vec![format!("{} takes {:.0}% of the time", kernel.name, 100.0 * kernel.share)];
    parts.extend(uses.registers.map(|count| format!("{count} registers")));
    let memories = [(uses.local_bytes, "local"), (uses.private_bytes.unwrap_or(0), "private")];
    parts.extend(
        memories
            .iter()
            .filter(|(bytes, _)| *bytes > 0)
            .map(|(bytes, kind)| format!("{bytes} B of {kind} memory")),
    );
    parts.join(", ")
}

/// A line for the host's times, one for each kernel, and one for the sensors.
pub fn details_text(details: &Details) -> String {
    let times = [
        ("build", details.build_ns),
        ("upload", details.upload_ns),
        ("download", details.download_ns),
    ];
    let times = times.iter().filter_map(|(name, ns)| Some(format!("{name} {}", time((*ns)?))));
    let figures = details.figures.iter().map(|(name, value)| match name.strip_suffix("_ns") {
        Some(name) => format!("{} {}", name.replace('_', " "), time(*value)),
        None => format!("{value} {}", name.replace('_', " ")),
    });
    let mut lines = vec![Vec::from_iter(times).join(", "), Vec::from_iter(figures).join(", ")];
    lines.retain(|line| !line.is_empty());
    lines.extend(details.kernels.iter().map(kernel_text));
    if let Some(sensors) = &details.sensors {
        let readings = [
            (sensors.min_clock_mhz, "MHz"),
            (sensors.max_temperature_c, "C"),
            (sensors.max_power_w, "W"),
        ];
        let readings =
            readings.iter().filter_map(|(value, unit)| Some(format!("{} {unit}", (*value)?)));
        let per_item = details.joules_per_item.map(|joules| format!("{} per item", energy(joules)));
        lines.push(Vec::from_iter(readings.chain(per_item)).join(", "));
    }
    lines.join("\n")
}
