//! Checks and times cases. The runner decides what to run, and a worker process runs it, so that
//! a driver's crash or a kernel's hang costs one case.

mod check;
mod data;
mod desk;
mod known_answers;
mod lanes;
mod profile;
mod protocol;
mod runner;
mod sampling;
mod station;
mod statistics;
mod supervisor;
mod worker;

pub use known_answers::{build_ahead, verify};
pub use lanes::Lanes;
pub use runner::{Observer, Runner};
pub use statistics::Summary;
pub use supervisor::Supervisor;
pub use worker::serve;
