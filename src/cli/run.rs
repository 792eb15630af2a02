use std::path::PathBuf;

use indexmap::IndexSet;

use super::{progress::Progress, show, tell, warn_of_hidden_devices};
use crate::{
    Result,
    config::{Config, Override, ProblemCases},
    device::{DeviceInfo, Selector},
    measure::{Observer, Runner, Supervisor},
    report::{Style, run_tables},
    results::{Case, Description, Record, RunFolder, RunWriter, Status},
};

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file, or the name of an embedded config
    #[arg(default_value = "quick")]
    config: PathBuf,
    /// opencl, cuda, opencl:N, cuda:N, cpu or all
    #[arg(long, value_name = "SEL", default_value = "all", value_delimiter = ',')]
    device: Vec<Selector>,
    /// Replace a key's values in every bench that has the key
    #[arg(long, value_name = "KEY=V[,V...]")]
    set: Vec<Override>,
    /// A new or empty folder for the results [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// List the cases, and run nothing
    #[arg(long)]
    dry_run: bool,
}

/// Returns whether some case ran and none failed.
pub fn main(args: &Args) -> Result<bool> {
    let mut config = Config::load(&args.config)?;
    config.apply(&args.set)?;
    let problems = config.problems()?;
    let mut supervisor = Supervisor::default();
    let inventory = supervisor.inventory(&args.device)?;
    let devices = inventory.select(&args.device)?;
    warn_of_hidden_devices(&inventory);
    if args.dry_run {
        return list_cases(&problems, &devices).map(|()| true);
    }

    let description =
        Description::here_and_now(config.options.seed, &devices, key_names(&problems));
    let writer = RunWriter::create(args.out.as_deref(), description, &config.to_toml())?;
    let folder = writer.folder().to_owned();
    let total = problems.iter().map(|problem| case_count(problem, &devices)).sum();
    tell(format_args!("Running {total} cases into {}", folder.display()));

    let mut log = Log { writer, progress: Progress::new(total), earlier_cases: 0 };
    let options = &config.options;
    let mut runner =
        Runner { executor: supervisor, options, devices: &devices, selectors: &args.device };
    for problem in &problems {
        log.progress.begin(format!("{} {}", problem.workload.name(), problem.settings));
        runner.run(problem, &mut log)?;
        log.earlier_cases += case_count(problem, &devices);
    }
    drop(log);

    let run = RunFolder::open(&folder)?;
    show(run_tables(&run, Style::of_stdout()))?;
    let count = |status| run.records.iter().filter(|record| record.status == status).count();
    let (ok, skipped) = (count(Status::Ok), count(Status::Skipped));
    let failed = run.records.len() - ok - skipped;
    tell(format_args!(
        "{ok} ok, {skipped} skipped, {failed} failed. Results: {}",
        folder.display()
    ));
    Ok(ok > 0 && failed == 0)
}

fn case_count(problem: &ProblemCases, devices: &[DeviceInfo]) -> usize {
    devices.iter().map(|device| problem.tunings_on(device).len()).sum()
}

fn key_names(problems: &[ProblemCases]) -> Vec<String> {
    let all_settings = problems.iter().flat_map(|problem| {
        std::iter::once(&problem.settings).chain(problem.tunings.iter().map(|tuning| &tuning.keys))
    });
    let names = all_settings.flat_map(|settings| &settings.0).map(|(name, _)| name);
    names.collect::<IndexSet<_>>().into_iter().cloned().collect()
}

fn list_cases(problems: &[ProblemCases], devices: &[DeviceInfo]) -> Result<()> {
    let mut count = 0;
    for problem in problems {
        for device in devices {
            for tuning in problem.tunings_on(device) {
                show(Case::new(problem.workload.name(), &problem.settings, device.id, &tuning))?;
                count += 1;
            }
        }
    }
    tell(format_args!("{count} cases"));
    Ok(())
}

struct Log {
    writer: RunWriter,
    progress: Progress,
    earlier_cases: usize,
}

impl Observer for Log {
    fn record(&mut self, record: &Record) -> Result<()> {
        if record.status.is_failure() {
            let first_line = record.note.lines().next().unwrap_or_default();
            self.progress.tell(format!("{}: {}: {first_line}", record.status, record.case));
        }
        self.writer.write(record)
    }

    fn progress(&mut self, cases: f64) {
        self.progress.reach(self.earlier_cases as f64 + cases);
    }
}
