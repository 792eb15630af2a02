//! The library's operations. The crate's root offers each under its own name.

pub mod convention;
pub mod curve;
pub mod field;
pub mod fixnum;
pub mod fri;
pub mod hash;
pub mod lde;
mod memo;
pub mod merkle;
pub mod ntt;
pub mod plonky3;
pub mod rescue;
mod stack;
pub mod sumcheck;
pub mod tfhe;
pub mod trace;
mod transcript;
pub mod zkmatmul;
