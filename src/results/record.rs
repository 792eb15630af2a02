use serde::{Deserialize, Serialize};

use super::{Details, Summary};
use crate::{
    case::{Case, Clock, Verified},
    device::Backend,
    runtime::Value,
};

/// The workloads of format 1 whose host has work between the launches.
const TIMED_BY_HOST: [&str; 4] = ["msm", "commit", "sumcheck", "zkmatmul"];

/// How a case ended; its note says why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// It passed its checks, and was timed.
    Ok,
    /// The device cannot run it.
    Skipped,
    /// It failed a check.
    Wrong,
    /// It did not compile, or does not take its arguments.
    BuildError,
    /// It crashed the worker process or the driver, and did so again in a new worker.
    Crashed,
    /// It did not end in time.
    Timeout,
}

impl Status {
    /// Whether it is neither `ok` nor `skipped`.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Ok | Self::Skipped)
    }
}

/// How a case ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Which case it is.
    pub case: Case,
    /// How it ended.
    pub status: Status,
    /// Why it is not `ok`, or anything unusual about its samples.
    pub note: String,
    /// The work in one run, as throughput counts it.
    pub items: u64,
    /// Present just when the status is `ok`.
    pub timing: Option<Timing>,
    /// In a merged run, the shard that it came from, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<usize>,
}

/// The samples of a case that was right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// How thoroughly its output was checked.
    pub verified: Verified,
    /// The clock that timed its samples. Format 1 does not record it; [`Record::clock`] works it
    /// out.
    #[serde(default)]
    pub clock: Option<Clock>,
    /// Each sample is the mean of this many runs.
    pub batch: u32,
    /// The median wall-clock time of one run, as the host sees it.
    pub wall_p50_ns: u64,
    /// In the order they were taken.
    pub samples_ns: Vec<u64>,
    /// What was measured besides the samples.
    #[serde(default)]
    pub details: Details,
}

impl Record {
    /// The note of a case that `tune` has dropped as too slow.
    pub(crate) const DROPPED: &str = "dropped from the race";

    pub(crate) fn is_dropped(&self) -> bool {
        self.note.contains(Self::DROPPED)
    }

    /// `None` for a case without timings.
    pub fn summary(&self) -> Option<Summary> {
        let timing = self.timing.as_ref()?;
        Summary::of(&timing.samples_ns, timing.batch > 1)
    }

    /// `None` for a case without timings.
    pub fn clock(&self) -> Option<Clock> {
        let Case { workload, device, .. } = &self.case;
        let is_of_host = device.backend == Backend::Cpu || TIMED_BY_HOST.contains(&&**workload);
        Some(self.timing.as_ref()?.clock.unwrap_or(if is_of_host {
            Clock::Host
        } else {
            Clock::Device
        }))
    }

    /// The group sizes that were launched, where the work-group size made no difference to them.
    pub(crate) fn ran_in(&self) -> Option<&str> {
        self.timing.as_ref()?.details.ran_in.as_deref()
    }

    /// If the samples are a copy, the work-group size of the case that was timed.
    pub(crate) fn timed_as(&self) -> Option<&Value> {
        self.timing.as_ref()?.details.timed_as.as_ref()
    }

    pub(crate) fn is_copy(&self) -> bool {
        self.timed_as().is_some()
    }

    pub(crate) fn is_copy_of(&self, other: &Self) -> bool {
        let [a, b] = [self, other]
            .map(|Self { case, .. }| (case.device, &case.tuning.variant, &case.tuning.keys));
        self.is_copy()
            && self.timed_as() == other.case.tuning.group().as_ref()
            && a == b
            && self.case.has_problem_of(&other.case)
    }

    /// The bytes and the floating-point operations in a second at the median, where the config counts them.
    pub fn declared_rates(&self, summary: &Summary) -> [Option<f64>; 2] {
        let amounts =
            self.timing.as_ref().map(|timing| [timing.details.bytes, timing.details.flops]);
        amounts.unwrap_or_default().map(|amount| Some(amount? * 1e9 / summary.p50.max(1) as f64))
    }

    /// The rate at the median.
    pub fn items_per_second(&self, summary: &Summary) -> f64 {
        self.items as f64 * 1e9 / summary.p50.max(1) as f64
    }
}
