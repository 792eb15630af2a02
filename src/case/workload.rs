//! A family of problems, as configs and the command line see it.

use std::io::Write;

use super::{Problem, Records};
use crate::{
    Block, Engine, Error, Result,
    device::DeviceInfo,
    runtime::{Key, Settings, Tuning, Value},
};

pub fn group_sweep(device: &DeviceInfo) -> Vec<Value> {
    device.group_size_sweep().into_iter().map(|size| Value::Number(size.into())).collect()
}

/// A family of problems, as configs and the command line see it.
pub trait Workload: Sync {
    /// What configs call it.
    fn name(&self) -> &'static str;

    /// What `list` and `emit` say of it.
    fn about(&self) -> About;

    /// What the host does between its launches, for the user of an emitted file.
    fn host_steps(&self) -> &'static str {
        ""
    }

    /// Its keys. The harness adds `work_group_size`, and a `variant` of `tuned` if there is none.
    fn keys(&self) -> Vec<Key>;

    /// The problem for settings that its keys have accepted.
    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>>;

    /// The problem for one case. Only a workload whose data depends on the tuning needs this.
    fn problem_for(&self, settings: &Settings, _tuning: &Tuning) -> Result<Box<dyn Problem>> {
        self.problem(settings)
    }

    /// Whether the case is part of the matrix. An error means that the config is wrong.
    fn admits(&self, _settings: &Settings, _tuning: &Tuning) -> Result<bool> {
        Ok(true)
    }

    /// The values of `work_group_size` for a config that names none.
    fn group_sweep(&self, _settings: &Settings, device: &DeviceInfo) -> Vec<Value> {
        group_sweep(device)
    }

    /// Whether its problems are timed on the host too, beside the kernels.
    fn has_cpu_row(&self) -> bool {
        true
    }

    /// Solves the user's own records, and prints the results.
    fn compute(&self, _job: Job<'_>) -> Result<()> {
        Err(Error::Input(format!("`{}` takes no records", self.name())))
    }

    /// Whether `compute` is fastest on the host at any size, because moving a record to a device takes
    /// as long as solving it. It then starts no driver, unless a device or a tuning is named.
    fn computes_on_host(&self, _settings: &Settings) -> bool {
        false
    }

    /// Known answers and edge cases, which between them reach every kernel path of the device.
    fn checks(&self, device: &DeviceInfo) -> Vec<Check>;
}

/// What `list` says of a workload.
pub struct About {
    /// One line on what it computes.
    pub summary: &'static str,
    /// What throughput counts.
    pub item: &'static str,
    /// The kernels that `work_group_size` applies to.
    pub sized_kernels: &'static str,
    /// What `compute` reads and prints.
    pub records: String,
    /// What the inputs and the output hold, for a rival and for the user of an emitted file.
    pub buffers: &'static str,
}

/// One use of `compute`.
pub struct Job<'a> {
    /// The device, with the case's tuning.
    pub engine: &'a Engine,
    /// The values of the workload's other keys.
    pub settings: &'a Settings,
    /// The user's input.
    pub records: Records<'a>,
    /// Where the results go.
    pub out: &'a mut dyn Write,
}

/// Inputs whose output must equal the reference's under each of some tunings.
pub struct Check {
    /// What `verify` calls it.
    pub name: String,
    /// What is run.
    pub problem: Box<dyn Problem>,
    /// The problem's inputs.
    pub inputs: Vec<Block>,
    /// How the output starts according to an outside source; may be empty.
    pub known_start: Block,
    /// Each of these is run and checked.
    pub tunings: Vec<Tuning>,
}

impl Check {
    /// Makes a check that has no known answer, and runs under the default tuning.
    pub fn new(
        name: impl Into<String>,
        problem: impl Problem + 'static,
        inputs: Vec<Block>,
    ) -> Self {
        let (name, problem) = (name.into(), Box::new(problem));
        Self {
            name,
            problem,
            inputs,
            known_start: Block::default(),
            tunings: vec![Tuning::default()],
        }
    }

    /// Sets how the output must start.
    pub fn starting_with(self, known: &[u64]) -> Self {
        Self { known_start: Block::copy_of(known), ..self }
    }

    /// Sets the tunings to run.
    pub fn under(self, tunings: impl IntoIterator<Item = Tuning>) -> Self {
        Self { tunings: tunings.into_iter().collect(), ..self }
    }

    /// Runs each of these variants, in its default work-group size.
    pub fn under_variants(self, variants: &[&str]) -> Self {
        self.under(variants.iter().map(|variant| Tuning::new(variant, None)))
    }
}
