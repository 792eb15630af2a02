//! The peers' versions of fieldbench's workloads, on plain integers.

pub mod curve;
#[cfg(feature = "tfhe")]
pub mod encrypted;
pub mod fixnum;
pub mod rescue;
