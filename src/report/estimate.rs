//! A case's median and its standard error. Errors are relative: they are differences of natural
//! logarithms.

pub use crate::results::paired::Ratio;
use crate::results::{Description, Record, Summary, paired::FALSE_ALARM_RATE};

/// Samples that are close in time share their noise, so the error comes from the medians of this
/// many batches, as in the method of batch means.
const BATCHES: usize = 10;

/// The noise that is assumed between runs, which no single run can show: a new process gets other
/// memory pages and cores.
const GPU_RUN_NOISE: f64 = 0.005;
const PROCESSOR_RUN_NOISE: f64 = 0.015;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub median_ns: u64,
    /// The standard error for comparing with a case that was sampled in the same rounds. It is
    /// infinite if there are too few samples.
    pub within_run: f64,
    /// The standard error for comparing with another run. Runs are assumed to differ as much as the
    /// batches of one run do.
    pub between_runs: f64,
}

impl Estimate {
    pub fn of(record: &Record, run: &Description) -> Option<Self> {
        let (summary, timing) = (record.summary()?, record.timing.as_ref()?);
        let device = run.device(record)?;
        let log = |time: u64| (time.max(1) as f64).ln();
        let batches = timing.samples_ns.chunks(summary.samples.div_ceil(BATCHES));
        let medians = batches.filter_map(|batch| Summary::of(batch, true));
        let mut deviations =
            Vec::from_iter(medians.map(|batch| (log(batch.p50) - log(summary.p50)).abs()));
        deviations.sort_by(f64::total_cmp);
        // Of a normal distribution, two thirds lie within one standard deviation.
        let spread = deviations[2 * deviations.len() / 3];

        let tick = device.tick_ns(timing.batch) / summary.p50.max(1) as f64;
        let of_median =
            summary.p50_bounds.map_or(f64::INFINITY, |(low, high)| (log(high) - log(low)) / 4.0);
        let floor = if device.is_processor { PROCESSOR_RUN_NOISE } else { GPU_RUN_NOISE };
        Some(Self {
            median_ns: summary.p50.max(1),
            within_run: of_median.max(spread / (deviations.len() as f64).sqrt()).hypot(tick / 2.0),
            between_runs: spread.hypot(floor).hypot(tick / 2.0),
        })
    }
}

impl Ratio {
    /// The confidence interval holds for all of `comparisons` at once (Bonferroni). It uses the
    /// bound exp(-z^2 / 2) on the chance that a normal error exceeds z standard errors.
    pub fn new(value: f64, errors: [f64; 2], comparisons: usize) -> Self {
        let z = (2.0 * (comparisons.max(1) as f64 / FALSE_ALARM_RATE).ln()).sqrt();
        let factor = (z * errors[0].hypot(errors[1])).exp();
        Self { value, low: value / factor, high: value * factor }
    }

    /// Such as `4.2% longer`, or `3.10x as long`.
    pub fn margin(&self) -> String {
        match self.value < 2.0 {
            true => format!("{:.1}% longer", 100.0 * (self.value - 1.0)),
            false => format!("{} as long", super::text::ratio(self.value)),
        }
    }

    pub fn cells(&self) -> [String; 2] {
        let bounds = format!("{:.3}-{:.3}", self.low, self.high);
        [format!("{:.3}x", self.value), if self.high.is_finite() { bounds } else { "-".into() }]
    }
}
