//! A case's samples, reduced to what a chart can show.

use crate::results::{Summary, Timing, statistics::SAMPLES_FOR_P99};

/// The percentiles that are drawn, in thousandths.
pub const RANKS: [usize; 9] = [0, 250, 500, 750, 900, 950, 980, 990, 999];

/// A trace gives each time as one of this many steps from the shortest to the longest.
const LEVELS: f64 = 999.0;

/// The traces share this many points, which keeps the page of a large run small.
const POINTS_IN_PAGE: usize = 400_000;

pub fn points_for_each(cases: usize) -> usize {
    (POINTS_IN_PAGE / cases.max(1)).clamp(40, 1000)
}

/// From 0 to 1. The scale is logarithmic, so that a long tail leaves room for the rest.
fn position(sample: u64, summary: &Summary) -> f64 {
    let log = |time: u64| (time.max(1) as f64).ln();
    (log(sample) - log(summary.min)) / (log(summary.max) - log(summary.min)).max(f64::MIN_POSITIVE)
}

/// The counts in bins of equal ratio, from the shortest sample to the longest.
pub fn histogram(timing: &Timing, summary: &Summary) -> Vec<usize> {
    let bins = (2 * summary.samples.isqrt()).clamp(8, 60);
    let mut counts = vec![0; bins];
    for &sample in &timing.samples_ns {
        counts[((position(sample, summary) * bins as f64) as usize).min(bins - 1)] += 1;
    }
    counts
}

/// The samples in order. If they are too many, the least and the greatest of each stretch, so that
/// no spike is lost.
pub fn trace(timing: &Timing, summary: &Summary, points: usize) -> Vec<u16> {
    let level = |&sample: &u64| (position(sample, summary) * LEVELS).round() as u16;
    if summary.samples <= points {
        return timing.samples_ns.iter().map(level).collect();
    }
    let stretches = timing.samples_ns.chunks(summary.samples.div_ceil(points / 2));
    stretches.flat_map(|own| [own.iter().min(), own.iter().max()]).flatten().map(level).collect()
}

/// Leaves out a high percentile unless at least two samples lie above it, and all high ones if the
/// samples are averages.
pub fn percentiles(timing: &Timing) -> Vec<u64> {
    let mut sorted = timing.samples_ns.clone();
    sorted.sort_unstable();
    let is_supported =
        |&rank: &usize| rank <= 500 || timing.batch == 1 && (1000 - rank) * sorted.len() >= 2000;
    let ranks = RANKS.into_iter().filter(is_supported);
    ranks.map(|rank| sorted[(rank * sorted.len()).div_ceil(1000).max(1) - 1]).collect()
}

pub fn why_no_tail(timing: &Timing, summary: &Summary) -> Option<String> {
    summary.p99.is_none().then(|| match timing.batch {
        0 | 1 => format!("needs {SAMPLES_FOR_P99} samples"),
        batch => format!("hidden, as each sample is the mean of {batch} runs"),
    })
}
