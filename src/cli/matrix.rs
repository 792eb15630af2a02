//! What `run`, `tune` and `submit` share: a config with its overrides, devices, and a run folder.

use std::{
    path::{Path, PathBuf},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use indexmap::IndexSet;

use super::{progress::Progress, select_devices, tell, warn};
use crate::{
    Result,
    case::Case,
    config::{Config, Handle, Override, ProblemCases, ProgramFile},
    device::{DeviceInfo, Selector},
    measure::{Compilers, Observer, Precompilation, Supervisor},
    results::{BenchDescription, Commit, Description, NamedTable, Record, RunWriter, Status},
    runtime::Key,
    user::Custom,
};

#[derive(clap::Args)]
pub struct Matrix {
    /// A TOML file, or the name of an embedded config (see `fieldbench list`) [default: quick]
    pub config: Option<PathBuf>,
    /// The devices to use: all, cuda, opencl, cuda:N, opencl:N or cpu. Join some with + to split
    /// the work among them, as in cuda:0+cuda:1
    #[arg(long, value_name = "SEL", default_value = "all", value_delimiter = ',')]
    pub device: Vec<Selector>,
    /// Replace the values of a key in every bench that has it, as in --set leaves=2^16,2^20
    #[arg(long, value_name = "KEY=V[,V...]")]
    set: Vec<Override>,
    /// A name for the run, which comparisons and reports show
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,
}

impl Matrix {
    /// Loads the config that the command line names, or else `fallback`, or else `quick`.
    pub fn load(&self, fallback: Option<&Path>) -> Result<Config> {
        self.load_file(self.config.as_deref().or(fallback).unwrap_or(Path::new("quick")))
    }

    /// Loads the config at `path`, and applies `--set` to it.
    pub fn load_file(&self, path: &Path) -> Result<Config> {
        let mut config = Config::load(path)?;
        config.apply(&self.set)?;
        config.relabel_benches().map(|()| config)
    }

    /// A config's commands run whichever devices are named. `--device command` leaves only them.
    pub fn devices(&self, config: &Config, supervisor: &mut Supervisor) -> Result<Vec<DeviceInfo>> {
        let of_commands = DeviceInfo::of_commands();
        let is_command = |handle: &Handle| handle.command().is_some();
        if config.benches.iter().all(|bench| is_command(&bench.workload)) {
            return Ok(vec![of_commands]);
        }
        let (has_commands, mut selectors) = (config.handles().any(is_command), self.device.clone());
        selectors
            .retain(|&own| own == Selector::All || !has_commands || !own.matches(of_commands.id));
        let mut devices = select_devices(&supervisor.inventory(&selectors)?, &selectors)?;
        devices.extend(has_commands.then_some(of_commands));
        Ok(devices)
    }
}

/// Says which programs the config starts. `lead` is the sentence's beginning.
pub fn announce_programs(config: &Config, lead: &str) {
    for command in config.commands() {
        tell(format_args!("{lead}, in {}: {command}", config.directory.display()));
    }
}

/// Warns of each key that was given values, and that no case uses.
pub fn warn_of_unused_keys(config: &Config, problems: &[ProblemCases]) {
    for (workload, key) in config.unused_keys(problems) {
        warn(format_args!(
            "`{key}` is ignored, because it applies to no case of `{workload}` here"
        ));
    }
}

/// Describes the run, without the devices' peak rates, which take time to measure.
pub fn describe(config: &Config, problems: &[ProblemCases], devices: &[DeviceInfo]) -> Description {
    let names = problems.iter().flat_map(|problem| {
        let tuning_keys = problem.spaces.iter().flat_map(|space| &space.0).map(|(name, _)| name);
        problem.settings.0.iter().map(|(name, _)| name).chain(tuning_keys)
    });
    let has_fixed_column = |name: &str| [Key::VARIANT, Key::GROUP_SIZE, "items"].contains(&name);
    let keys = IndexSet::<_>::from_iter(names).into_iter().filter(|name| !has_fixed_column(name));
    let labels = config.benches.iter().map(|bench| bench.workload.custom()?.label.clone());
    let benches = BenchDescription::of_config(&config.to_toml(), labels);
    let description =
        Description::here_and_now(config.options.seed, devices, keys.cloned().collect());
    let named_tables = NamedTable::of_config(config);
    Description {
        cache: config.options.cache,
        basis: config.basis(),
        benches,
        named_tables,
        // An embedded config has no folder of its own.
        commit: config.directory.is_absolute().then(|| Commit::of(&config.directory)).flatten(),
        ..description
    }
}

/// Whether any case counts its work, and so can be compared with the ceilings of its device.
fn needs_ceilings(config: &Config) -> bool {
    let counts_work =
        |handle: &Handle| handle.custom().map_or(handle.command().is_none(), Custom::declares_work);
    config.handles().any(counts_work)
}

/// Compiles the first cases on all cores, unless the caches hold them.
pub fn precompile(
    config: &Config,
    problems: &[ProblemCases],
    devices: &[DeviceInfo],
    supervisor: &mut Supervisor,
) {
    let work = Precompilation::of_matrix(problems, devices, config.options.seed);
    if work.is_empty() {
        return;
    }
    tell("Compiling kernels, which later runs will find in a cache");
    thread::scope(|scope| {
        scope.spawn(|| Compilers::default().compile(&work));
        // This compiles the probes. The cores are busy, so their figures are not kept.
        if needs_ceilings(config) {
            supervisor.ceilings(devices);
        }
    });
}

/// Measures the devices' peak rates only if some bench counts its bytes or operations.
pub fn create_folder(
    folder: Option<&Path>,
    mut description: Description,
    config: &Config,
    supervisor: &mut Supervisor,
) -> Result<RunWriter> {
    if needs_ceilings(config) {
        description.ceilings = supervisor.ceilings(&description.devices);
    }
    RunWriter::create(folder, description, &config.to_toml())
}

/// Writes each record, and shows the progress.
pub struct Log {
    writer: Mutex<RunWriter>,
    has_gaps: AtomicBool,
    programs: Vec<ProgramFile>,
    /// Says in messages which version of `run --against` a case is from.
    place: String,
    pub progress: Progress,
}

impl Log {
    pub fn new(writer: RunWriter, config: &Config, progress: Progress) -> Self {
        let programs = config.program_files();
        let log = Self {
            writer: Mutex::new(writer),
            has_gaps: false.into(),
            programs,
            place: String::new(),
            progress,
        };
        log.pass_on_notices();
        log
    }

    pub fn of_version(self, version: &str) -> Self {
        Self { place: format!(" in the {version} version"), ..self }
    }

    /// Marks a search as finished, unless a case was left out. Returns whether it did.
    pub fn finish(&self) -> Result<bool> {
        match self.has_gaps.load(Ordering::Relaxed) {
            true => Ok(false),
            false => self.writer().finish().map(|()| true),
        }
    }

    fn pass_on_notices(&self) {
        let notices = std::mem::take(&mut self.writer().notices);
        notices.into_iter().for_each(|notice| self.progress.tell(format!("warning: {notice}")));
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
        self.programs.iter().try_for_each(ProgramFile::require_unchanged)?;
        if record.status.is_failure() {
            let mut lines = record.note.lines();
            let cause = lines
                .clone()
                .find(|line| record.status == Status::BuildError && line.contains("error"))
                .or(lines.next())
                .unwrap_or_default();
            self.progress
                .tell(format!("{}{}: {}: {cause}", record.status, self.place, record.case));
        }
        self.writer().write(record)?;
        self.pass_on_notices();
        self.progress(0.0);
        Ok(())
    }

    fn leave_out(&self, case: &Case, reason: &str) {
        self.has_gaps.store(true, Ordering::Relaxed);
        self.progress.tell(format!("no result{}: {case}: {reason}", self.place));
    }

    fn progress(&self, cases: f64) {
        self.progress.reach(self.writer().rows() as f64 + cases);
    }
}
