//! What `run`, `tune` and `submit` share: a config with its overrides, devices, and a run folder.

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use indexmap::IndexSet;

use super::{progress::Progress, warn_of_hidden_devices};
use crate::{
    Result,
    config::{Config, Override, ProblemCases},
    device::{DeviceInfo, Selector},
    measure::{Observer, Supervisor},
    results::{Case, Description, Record, RunWriter, is_fixed_column},
};

#[derive(clap::Args)]
pub struct Matrix {
    /// A TOML file, or the name of an embedded config [default: quick]
    pub config: Option<PathBuf>,
    /// opencl, cuda, opencl:N, cuda:N, cpu or all
    #[arg(long, value_name = "SEL", default_value = "all", value_delimiter = ',')]
    pub device: Vec<Selector>,
    /// Replace a key's values in every bench that has the key
    #[arg(long, value_name = "KEY=V[,V...]")]
    set: Vec<Override>,
}

impl Matrix {
    /// `fallback` stands in for a missing config.
    pub fn load(&self, fallback: Option<&Path>) -> Result<Config> {
        let mut config =
            Config::load(self.config.as_deref().or(fallback).unwrap_or(Path::new("quick")))?;
        config.apply(&self.set).map(|()| config)
    }

    pub fn devices(&self, supervisor: &mut Supervisor) -> Result<Vec<DeviceInfo>> {
        let inventory = supervisor.inventory(&self.device)?;
        inventory.select(&self.device).inspect(|_| warn_of_hidden_devices(&inventory))
    }
}

/// All but the ceilings, which take time to measure.
pub fn describe(config: &Config, problems: &[ProblemCases], devices: &[DeviceInfo]) -> Description {
    let names = problems.iter().flat_map(|problem| {
        let tuning_keys = problem.spaces.iter().flat_map(|space| &space.0).map(|(name, _)| name);
        problem.settings.0.iter().map(|(name, _)| name).chain(tuning_keys)
    });
    let keys = IndexSet::<_>::from_iter(names).into_iter().filter(|name| !is_fixed_column(name));
    let description =
        Description::here_and_now(config.options.seed, devices, keys.cloned().collect());
    Description { cache: config.options.cache, basis: config.basis(), ..description }
}

/// Nobody has counted the work of a user's kernel, so it needs no ceilings.
pub fn create_folder(
    folder: Option<&Path>,
    mut description: Description,
    config: &Config,
    supervisor: &mut Supervisor,
) -> Result<RunWriter> {
    if config.benches.iter().any(|bench| bench.workload.custom().is_none()) {
        description.ceilings = supervisor.ceilings(&description.devices);
    }
    RunWriter::create(folder, description, &config.to_toml())
}

/// Writes each record, and shows the progress.
pub struct Log {
    writer: Mutex<RunWriter>,
    pub progress: Progress,
}

impl Log {
    pub fn new(writer: RunWriter, progress: Progress) -> Self {
        Self { writer: Mutex::new(writer), progress }
    }

    fn writer(&self) -> MutexGuard<'_, RunWriter> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Log {
    fn has(&self, case: &Case) -> bool {
        self.writer().has(case)
    }

    fn record(&self, record: &Record) -> Result<()> {
        if record.status.is_failure() {
            let mut lines = record.note.lines();
            let cause = lines
                .clone()
                .find(|line| line.contains("error"))
                .or(lines.next())
                .unwrap_or_default();
            self.progress.tell(format!("{}: {}: {cause}", record.status, record.case));
        }
        self.writer().write(record)?;
        self.progress(0.0);
        Ok(())
    }

    fn progress(&self, cases: f64) {
        self.progress.reach(self.writer().rows() as f64 + cases);
    }
}
