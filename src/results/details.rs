//! What a run records of a case besides its samples.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{device::Resources, runtime::Value};

/// A figure that the device or its driver does not give is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// Compiling the case's programs, or fetching them from a cache.
    pub build_ns: Option<u64>,
    /// Copying the inputs to the device.
    pub upload_ns: Option<u64>,
    /// Copying the output back; `None` where the host computes it.
    pub download_ns: Option<u64>,
    /// What the device's timer adds to a run by itself. It has been taken off each sample.
    pub timer_cost_ns: Option<u64>,
    /// One for each kernel of each program.
    pub kernels: Vec<KernelDetails>,
    /// The work-group sizes that were really launched, if several values of `work_group_size` give
    /// the same launches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ran_in: Option<String>,
    /// If the samples are a copy, the `work_group_size` of the case that was timed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timed_as: Option<Value>,
    /// The workload's own figures, such as the times of its stages. A name ends in its unit, if it
    /// has one.
    pub figures: Vec<(String, u64)>,
    /// With joined devices, how many items, columns, terms or look-ups each device got in the last
    /// run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shares: Vec<u64>,
    /// What one run reads and writes, by the config's `bytes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<f64>,
    /// The floating-point operations of one run, by the config's `flops`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flops: Option<f64>,
    /// The resource that bounds the case, where its work has been counted.
    pub limit: Option<Limit>,
    /// What the card's sensors showed.
    pub sensors: Option<Readings>,
    /// How many samples were taken while the card was throttled. They are not dropped.
    pub throttled_samples: usize,
    /// How many samples were dropped, because the device's clock ran backwards or the host
    /// submitted the launches too late.
    pub dropped_samples: usize,
    /// The whole card's energy, divided by the items.
    pub joules_per_item: Option<f64>,
}

/// All launches of one kernel of one program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelDetails {
    /// Its name in the source.
    pub name: String,
    /// How often one run launches it.
    pub launches: usize,
    /// Its fraction of the time of all launches, from 0 to 1.
    pub share: f64,
    /// Its registers and memory.
    #[serde(flatten)]
    pub resources: Resources,
}

/// The peak rate that limits a case's speed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    /// `memory`, `integer`, `fp32`, `fp64` or `tensor`.
    pub resource: String,
    /// The time that the work would take at that peak rate.
    pub least_ns: f64,
}

impl Limit {
    /// The fraction of the peak rate that a run of that time reaches, from 0 to about 1.
    pub fn share(&self, time_ns: u64) -> f64 {
        self.least_ns / time_ns.max(1) as f64
    }
}

/// The extremes that the sensors showed while a case was sampled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Readings {
    /// The lowest clock of the multiprocessors.
    pub min_clock_mhz: Option<u32>,
    /// Their highest clock.
    pub max_clock_mhz: Option<u32>,
    /// The highest clock of the memory.
    pub memory_clock_mhz: Option<u32>,
    /// The highest temperature, in degrees Celsius.
    pub max_temperature_c: Option<u32>,
    /// The highest power, in watts.
    pub max_power_w: Option<u32>,
    /// Each reason that the card gave for slowing down.
    pub throttle_reasons: BTreeSet<String>,
    /// The largest number of other processes that used the card at once.
    pub other_processes: u32,
}

impl Readings {
    pub(crate) fn absorb(&mut self, more: Self) {
        self.min_clock_mhz = self.min_clock_mhz.into_iter().chain(more.min_clock_mhz).min();
        self.max_clock_mhz = self.max_clock_mhz.max(more.max_clock_mhz);
        self.memory_clock_mhz = self.memory_clock_mhz.max(more.memory_clock_mhz);
        self.max_temperature_c = self.max_temperature_c.max(more.max_temperature_c);
        self.max_power_w = self.max_power_w.max(more.max_power_w);
        self.throttle_reasons.extend(more.throttle_reasons);
        self.other_processes = self.other_processes.max(more.other_processes);
    }
}
