//! What a run records of a case besides its samples.

use serde::{Deserialize, Serialize};

use crate::device::{Readings, Resources};

/// The state of the device's caches at the start of each sample.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Cache {
    #[default]
    Warm,
    Cold,
}

/// A figure that the device or its driver does not give is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// Compiling the case's programs, or fetching them from a cache.
    pub build_ns: Option<u64>,
    pub upload_ns: Option<u64>,
    pub download_ns: Option<u64>,
    /// What the device's timer adds to a run by itself. It has been taken off each sample.
    pub timer_cost_ns: Option<u64>,
    pub kernels: Vec<KernelDetails>,
    /// The workload's own, such as its stages' times. A name ends in its unit, if it has one.
    pub figures: Vec<(String, u64)>,
    pub limit: Option<Limit>,
    pub sensors: Option<Readings>,
    /// Taken while the card was throttled. They are among the samples.
    pub throttled_samples: usize,
    /// Left out, since the device's clock ran backwards or the host submitted too late.
    pub dropped_samples: usize,
    pub joules_per_item: Option<f64>,
}

/// All launches of one kernel of one program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelDetails {
    pub name: String,
    pub launches: usize,
    /// Of the time of all launches, from 0 to 1.
    pub share: f64,
    #[serde(flatten)]
    pub resources: Resources,
}

/// The ceiling that a case's work comes nearest to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    /// `memory`, `integer`, `fp64` or `tensor`.
    pub resource: String,
    /// What the work would take at that ceiling.
    pub least_ns: f64,
}

impl Limit {
    /// How much of the ceiling a run of that time reaches, from 0 to about 1.
    pub fn share(&self, time_ns: u64) -> f64 {
        self.least_ns / time_ns.max(1) as f64
    }
}
