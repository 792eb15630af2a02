//! Checks and times cases. The runner decides what to run, and a worker process runs it, so that
//! a driver's crash or a kernel's hang costs one case.

mod built_in;
mod case_memory;
mod checked_runs;
mod checker;
mod checksums;
mod command_subject;
mod handler;
mod host_subject;
mod judge;
mod known_answers;
mod launcher;
mod memory_file;
mod open_device;
mod plan_subject;
#[cfg(test)]
mod planted_faults;
mod precompile;
mod probes;
mod profile;
mod protocol;
mod records;
mod reference;
mod regions;
mod runner;
mod sampled;
mod sampling;
pub mod sanitizer;
mod scheduler;
#[cfg(test)]
mod scheduler_tests;
mod self_test;
mod sensors;
mod subject;
mod supervisor;
mod unchecked;
mod user;
mod worker;

pub use known_answers::{build_ahead, verify};
pub use launcher::serve_launcher;
pub use precompile::{Compilers, Precompilation};
pub use protocol::Cause;
pub use reference::AnswerFile;
pub use runner::{Observer, Outcome, Pair, Runner, StoppingRule, Winner};
pub use scheduler::Scheduler;
pub use supervisor::Supervisor;
pub use worker::serve;
