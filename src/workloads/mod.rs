//! What can be run. A workload knows nothing of timing, files or the API underneath.

pub mod field;
pub mod fixnum;
mod goldilocks;
mod integers;
mod keys;
pub mod merkle;
pub mod ntt;
mod problem;
mod random;
mod records;
pub mod rescue;

use std::io::Write;

pub use keys::{Key, Kind, Settings, Tuning, Value};
pub use problem::{Layout, Problem};
pub use records::Records;

use crate::{Block, Engine, Result, device::DeviceInfo};

/// Every built-in workload.
pub static WORKLOADS: &[&dyn Workload] =
    &[&merkle::Merkle, &rescue::Rescue, &fixnum::FixnumWorkload, &field::FieldWorkload, &ntt::Ntt];

pub fn find(name: &str) -> Option<&'static dyn Workload> {
    WORKLOADS.iter().copied().find(|workload| workload.name() == name)
}

/// The workload's own keys, and then `work_group_size`.
pub fn all_keys(workload: &dyn Workload) -> Vec<Key> {
    [workload.keys(), vec![Key::group_size()]].concat()
}

/// A family of problems, as configs and the command line see it.
pub trait Workload: Sync {
    fn name(&self) -> &'static str;

    fn about(&self) -> About;

    /// Its keys, `variant` among them. `work_group_size` is common to all workloads.
    fn keys(&self) -> Vec<Key>;

    /// The problem for settings that its keys have accepted.
    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>>;

    /// Solves the user's own records, and prints the results.
    fn compute(&self, job: Job<'_>) -> Result<()>;

    /// Known answers and edge cases, which between them reach every kernel path of the device.
    fn checks(&self, device: &DeviceInfo) -> Vec<Check>;
}

/// What `list` says of a workload.
pub struct About {
    pub summary: &'static str,
    /// What throughput counts.
    pub item: &'static str,
    /// The kernels that `work_group_size` applies to.
    pub sized_kernels: &'static str,
    /// What `compute` reads and prints.
    pub records: String,
}

/// One use of `compute`.
pub struct Job<'a> {
    pub engine: &'a mut Engine,
    pub settings: &'a Settings,
    pub tuning: &'a Tuning,
    pub records: Records<'a>,
    pub out: &'a mut dyn Write,
}

/// Inputs whose output must equal the reference's under each of some tunings.
pub struct Check {
    pub name: String,
    pub problem: Box<dyn Problem>,
    pub inputs: Vec<Block>,
    /// How the output starts according to an outside source; may be empty.
    pub known_start: Block,
    pub tunings: Vec<Tuning>,
}
