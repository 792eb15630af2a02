#![doc = include_str!("../README.md")]
#![warn(missing_docs)]
#![deny(unsafe_code)]

mod dft;
#[allow(unsafe_code)]
mod field;
mod fri;
mod mmcs;
mod openings;
mod pcs;
mod stock_mmcs;

pub use dft::GpuDft;
pub use field::{DeviceExtension, DeviceField};
pub use fieldbench::{Engine, Error};
pub use mmcs::{GpuMmcs, GpuProverData};
pub use pcs::{GpuPcs, ProverError};
pub use stock_mmcs::StockMmcs;

/// Panics at an error. It is for the methods of Plonky3's traits that cannot return one.
#[track_caller]
fn or_panic<T>(outcome: fieldbench::Result<T>) -> T {
    outcome.unwrap_or_else(|error| panic!("fieldbench: {error}"))
}
