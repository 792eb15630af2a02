//! A computation and its provers, for the tests and the example.

pub mod air;
mod coin;
pub mod provers;
