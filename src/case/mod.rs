//! The vocabulary that workloads, configs and results share.

pub mod columns;
mod field_elements;
mod identity;
pub mod integers;
mod problem;
pub mod random;
pub mod records;
mod workload;

pub use identity::Case;
pub use problem::{CrossCheck, Figure, Problem, RecordReference, Verifier};
pub use records::Records;
use serde::{Deserialize, Serialize};
pub use workload::{About, Check, Job, Workload, group_sweep};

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
    /// The data may still be in the caches from the last run.
    #[default]
    Warm,
    /// The caches are flushed before each run.
    Cold,
}

/// What a case's times were read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Clock {
    /// The device's timer, from the start of the first kernel to the end of the last.
    Device,
    /// The host's clock, around the work.
    Host,
    /// The host's clock, from the start of a process to its end.
    Process,
}

/// How much of the output was compared with the reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verified {
    /// All of it matches an independent reference.
    Full,
    /// A sample of its records matches the reference, and all of it matches a second computation.
    Sampled,
    /// The kernel is its own reference, so its settings and its runs only agree with each other.
    Consistent,
    /// There was nothing to compare with.
    None,
}
