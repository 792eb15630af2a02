//! `run --against`: times two versions of a config side by side, and judges the new one.

use std::{path::Path, time::Duration};

use indexmap::IndexMap;

use super::{
    compare::{Format, show_gate},
    matrix::{Log, Matrix, announce_programs, create_folder, describe},
    progress::Progress,
    tell,
};
use crate::{
    Error, Result,
    config::{Config, Options, ProblemCases},
    device::DeviceInfo,
    measure::{Observer, Pair, Runner, Scheduler, StoppingRule, Supervisor},
    report,
    results::{Description, Record, RunFolder, Status},
    words::counted,
};

/// The old version's run folder, within the new one's.
const OLD_FOLDER: &str = "old";

/// One config with its cases.
struct Version {
    config: Config,
    problems: Vec<ProblemCases>,
    /// A placeholder record for each case, so that the gate can match cases before any is timed.
    planned: RunFolder,
    /// For each planned case, the index of its problem.
    problem_of: Vec<usize>,
}

impl Version {
    fn new(config: Config, matrix: &Matrix, supervisor: &mut Supervisor) -> Result<Self> {
        let (problems, devices) = (config.problems()?, matrix.devices(&config, supervisor)?);
        let (mut records, mut problem_of) = (Vec::new(), Vec::new());
        for (place, problem) in problems.iter().enumerate() {
            for device in &devices {
                for tuning in problem.tunings_on(device) {
                    let (case, note) = (problem.case(device, &tuning?), String::new());
                    records.push(Record {
                        case,
                        status: Status::Skipped,
                        note,
                        items: 0,
                        timing: None,
                        shard: None,
                    });
                    problem_of.push(place);
                }
            }
        }
        let description =
            Description { cases: Some(records.len()), ..describe(&config, &problems, &devices) };
        let (benches, damage) = (description.benches.clone(), Vec::new());
        Ok(Self {
            config,
            problems,
            planned: RunFolder { description, records, damage, benches },
            problem_of,
        })
    }

    fn device(&self, place: usize) -> &DeviceInfo {
        let planned = &self.planned;
        planned
            .description
            .device(&planned.records[place])
            .expect("a case is planned for a listed device")
    }
}

/// Saved configs name their `directory`, so a copy in another checkout still runs the first one's files.
fn require_own_files(versions: [(&Path, &Config); 2]) -> Result<()> {
    let [old, new] = versions.map(|(path, config)| {
        let folder = path.canonicalize().ok().and_then(|path| Some(path.parent()?.to_owned()));
        (folder, config.directory.canonicalize().ok())
    });
    let config = versions[1].1;
    match old.0 != new.0 && old.1 == new.1 && !config.directory_line().is_empty() {
        true => Err(Error::Input(format!(
            "both configs would run the same files, in {}; take out their `directory`, or point each at its own \
             version. To compare just the configs, put them in one folder",
            config.directory.display()
        ))),
        false => Ok(()),
    }
}

/// Returns whether the gate passes.
pub fn main(
    matrix: &Matrix,
    old_config: &Path,
    out: Option<&Path>,
    threshold: f64,
    budget: Duration,
    format: Format,
) -> Result<bool> {
    let (new, supervisor) = (matrix.load(None)?, &mut Supervisor::default());
    // Both get the same inputs and the same rules.
    let old = Config { options: new.options.clone(), ..matrix.load_file(old_config)? };
    require_own_files([
        (old_config, &old),
        (matrix.config.as_deref().unwrap_or(old_config), &new),
    ])?;
    let (old, new) =
        (Version::new(old, matrix, supervisor)?, Version::new(new, matrix, supervisor)?);
    let places = report::pairs(&old.planned, &new.planned);
    let mut by_problem = IndexMap::<_, Vec<Pair<'_>>>::new();
    for &[a, b] in &places {
        let pair = [(&old, a), (&new, b)]
            .map(|(own, place)| (&own.planned.records[place].case, own.device(place)));
        by_problem.entry((old.problem_of[a], new.problem_of[b])).or_default().push(pair);
    }

    let (then, now) = (old.planned.description.clone(), new.planned.description.clone());
    let now = Description {
        label: matrix.label.clone(),
        against: then.id.clone(),
        fail_above: Some(threshold),
        ..now
    };
    let then = Description { against: now.id.clone(), ..then };
    let new_writer = create_folder(out, now, &new.config, supervisor)?;
    let (folder, ceilings) =
        (new_writer.folder().to_owned(), new_writer.description.ceilings.clone());
    let old_writer = create_folder(Some(&folder.join(OLD_FOLDER)), then, &old.config, supervisor)?;
    tell(format_args!("Comparing {} into {}", counted(places.len(), "case"), folder.display()));
    [&old, &new].iter().for_each(|own| announce_programs(&own.config, "Will start"));
    let old_log = Log::new(old_writer, &old.config, Progress::hidden()).of_version("old");
    let new_log = Log::new(new_writer, &new.config, Progress::new(new.planned.records.len()))
        .of_version("new");

    let (options, rule) = (
        Options::for_pairs(&new.config.options),
        StoppingRule { threshold, budget, comparisons: places.len() },
    );
    let mut runner = Runner::new(std::mem::take(supervisor), &options, &matrix.device, &ceilings);
    for (&(a, b), pairs) in &by_problem {
        let problem = &new.problems[b];
        new_log.progress.begin(format!("{} {}", problem.workload.name(), problem.settings));
        runner.run_pairs(
            [(&old.problems[a], &old_log as &dyn Observer), (problem, &new_log)],
            pairs,
            rule,
        )?;
    }
    drop(runner);
    // The cases that only one version has. Each gets a worker that knows nothing of the other.
    for (own, log) in [(&old, &old_log), (&new, &new_log)] {
        let runner =
            Runner::new(Supervisor::default(), &own.config.options, &matrix.device, &ceilings);
        let mut scheduler = Scheduler::new(runner, &own.planned.description.devices);
        own.problems.iter().try_for_each(|problem| scheduler.run(problem, log))?;
    }
    drop((old_log, new_log));
    let [then, now] = [folder.join(OLD_FOLDER), folder].map(|own| RunFolder::open(&own));
    show_gate(&then?, &now?, threshold, format)
}
