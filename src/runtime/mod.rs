//! Runs operations on a device: the engine, its buffers, plans and settings.
//!
//! Most programs need only the types that the crate's root exports. The rest is for writing an
//! [`Operation`] of your own.

mod batch;
mod bound_plan;
mod buffer;
mod columns;
mod context;
#[allow(unsafe_code)]
mod custom_operation;
mod download;
mod engine;
mod floor;
mod gather;
mod group;
mod keys;
mod memory;
mod operation;
mod pinned;
mod plan;
mod programs;
mod range_check;
mod records;
mod settings;
mod shares;
mod slice;
mod split;
mod staging;
mod steps;
mod tuning;
mod winners;

pub(crate) use bound_plan::{BoundPlan, Prepared};
pub use buffer::{DeviceBuffer, DeviceElement, DeviceMatrix};
pub(crate) use buffer::{Sealed, count_rows};
pub(crate) use columns::in_column_ranges;
pub(crate) use context::Context;
#[cfg(feature = "cli")]
pub(crate) use engine::Cacheable;
pub use engine::Engine;
pub use floor::Floor;
pub use keys::{Key, Kind};
pub(crate) use memory::Storage;
pub use operation::{Axis, Layout, Operation};
pub use pinned::PinnedBuffer;
pub use plan::{Arg, HostSteps, Launch, Part, Plan, Table, Work};
pub use records::{Input, Output};
pub use settings::{Settings, Value};
pub(crate) use slice::Slice;
#[cfg(feature = "cli")]
pub(crate) use split::count_units;
pub use steps::Steps;
pub use tuning::Tuning;
pub use winners::TuningClass;
pub(crate) use winners::Winners;

#[cfg(test)]
mod wiping_tests;
