#![doc = include_str!("../README.md")]
#![deny(unsafe_code)]
#![warn(missing_docs)]

mod constraints;
mod hash;
mod layout;
mod segment;
mod trace;
mod tree;

pub use constraints::DeviceConstraintCommitment;
pub use fieldbench::Engine;
pub use hash::DeviceHasher;
pub use trace::DeviceTraceLde;

/// Ends the proof at an error, because Winterfell's hooks cannot return one.
#[track_caller]
fn or_panic<T>(outcome: fieldbench::Result<T>, task: &str) -> T {
    match outcome {
        Ok(value) => value,
        Err(error) => panic!("fieldbench could not {task}: {error}"),
    }
}
