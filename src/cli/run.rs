use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::{
    against,
    compare::{Format, share},
    matrix::{
        Log, Matrix, announce_programs, create_folder, describe, precompile, warn_of_unused_keys,
    },
    progress::Progress,
    show, tell, warn,
};
use crate::{
    Result,
    config::ProblemCases,
    device::DeviceInfo,
    measure::{Runner, Scheduler, Supervisor, sanitizer},
    report::{Answers, DEFAULT_THRESHOLD, Style, device_lines, legend, problem_table},
    results::{Description, Record, RecordIndex, RunWriter, Shard, Status},
    runtime::{Operation, Tuning},
    words::counted,
};

/// A longer table is printed in parts, so that memory does not grow with it.
const MAX_TABLE_ROWS: usize = 2000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    matrix: Matrix,
    /// A new or empty folder for the results [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// List the cases with the device memory that each needs, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Continue the run whose folder --out names, with the cases that have no result yet
    #[arg(long, requires = "out")]
    resume: bool,
    /// Split the config into N shards and run only shard I, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Also run each case under compute-sanitizer or Oclgrind, and fail it if they find a fault
    #[arg(long)]
    sanitize: bool,
    /// Time this older version of the config side by side with the new one, and exit with status 1
    /// on a regression
    #[arg(long, value_name = "OLD_CONFIG", conflicts_with_all = ["dry_run", "resume", "shard", "sanitize"])]
    against: Option<PathBuf>,
    /// With --against, the slowdown above which a case is a regression [default: 5%]
    #[arg(long, value_name = "PERCENT", requires = "against", value_parser = share)]
    fail_above: Option<f64>,
    /// With --against, the longest time to sample a case whose result stays unclear
    #[arg(long, value_name = "TIME", default_value = "9s", requires = "against", value_parser = humantime::parse_duration)]
    budget: Duration,
    /// With --against, how to print the findings
    #[arg(long, value_enum, default_value_t, requires = "against")]
    format: Format,
}

/// Returns whether the run is finished, some case ran and none failed. A shard may have no cases.
pub fn main(args: &Args) -> Result<bool> {
    if let Some(old) = &args.against {
        let threshold = args.fail_above.unwrap_or(DEFAULT_THRESHOLD);
        return against::main(
            &args.matrix,
            old,
            args.out.as_deref(),
            threshold,
            args.budget,
            args.format,
        )
        .inspect_err(|error| args.format.show_error(error));
    }
    let start = Instant::now();
    let resumed = args.out.as_deref().filter(|&folder| args.resume && RunWriter::has_run(folder));
    let mut config = args.matrix.load(resumed.map(RunWriter::config_path).as_deref())?;
    config.options.sanitize = args.sanitize;
    let mut problems = config.problems()?;
    warn_of_unused_keys(&config, &problems);
    let mut supervisor = Supervisor::default();
    let devices = args.matrix.devices(&config, &mut supervisor)?;
    let description = describe(&config, &problems, &devices).of_shard(args.shard);
    let mut indices = 0..;
    problems.retain(|_| {
        indices.next().zip(args.shard).is_none_or(|(index, shard)| shard.has_problem(index))
    });
    let total = problems.iter().map(|problem| problem.count_on(&devices)).sum::<Result<usize>>()?;
    if args.dry_run {
        tell(counted(total, "case"));
        announce_programs(&config, "Would start");
        return list_cases(&problems, &devices).map(|()| true);
    }

    if args.sanitize {
        sanitizer::require_installed(&devices)?;
    }
    let description =
        Description { cases: Some(total), label: args.matrix.label.clone(), ..description };
    let writer = match resumed {
        Some(folder) => RunWriter::resume(folder, &description, &config.to_toml())?,
        None => {
            precompile(&config, &problems, &devices, &mut supervisor);
            create_folder(args.out.as_deref(), description, &config, &mut supervisor)?
        }
    };
    let (folder, description) = (writer.folder().to_owned(), writer.description.clone());
    tell(format_args!(
        "Running {} into {}",
        counted(total.saturating_sub(writer.rows()), "case"),
        folder.display()
    ));
    announce_programs(&config, "Will start");
    let log = Log::new(writer, &config, Progress::new(total));
    let (options, selectors) = (&config.options, &args.matrix.device);
    let runner = Runner::new(supervisor, options, selectors, &description.ceilings);
    let mut scheduler = Scheduler::new(runner, &devices);
    let ran = problems.iter().try_for_each(|problem| {
        log.progress.begin(format!("{} {}", problem.workload.name(), problem.settings));
        scheduler.run(problem, &log)
    });
    drop(log);
    let index = RecordIndex::read(&folder);
    let notices = index.as_ref().map(|index| index.completeness().notices(folder.display()));
    let notices = notices.unwrap_or_default();
    ran.inspect_err(|_| notices.iter().for_each(warn))?;
    let is_finished = index?.completeness().is_finished();
    let (sampling, whole) = (scheduler.time_sampling(), start.elapsed());
    tell(format_args!("Took {whole:.1?}, of which {sampling:.1?} was sampling"));

    show(device_lines(&description))?;
    let (mut answers, mut has_blank_p99, mut has_peak) = (Answers::new(&description), false, false);
    let (ok, failed) = tally(&folder, |records| {
        answers.add(records);
        has_blank_p99 |= records.iter().filter_map(Record::summary).any(|own| own.p99.is_none());
        has_peak |=
            records.iter().flat_map(|own| &own.timing).any(|own| own.details.limit.is_some());
        show(problem_table(&description, records, Style::of_stdout()))
    })?;
    let answers = Some(answers.lines().join("\n")).filter(|text| !text.is_empty());
    legend(has_blank_p99, has_peak)
        .iter()
        .chain(&answers)
        .try_for_each(|text| show(format_args!("\n{text}")))?;
    notices.iter().try_for_each(show)?;
    if total == 0 {
        tell("The matrix has no case for these devices, constraints and shard.");
    }
    Ok(is_finished && failed == 0 && (ok > 0 || problems.is_empty()))
}

/// Hands over the records of one problem at a time, and returns how many are ok and how many failed.
pub fn tally(
    folder: &Path,
    mut take: impl FnMut(&[Record]) -> Result<()>,
) -> Result<(usize, usize)> {
    let (mut ok, mut skipped, mut failed, mut problem) = (0, 0, 0, Vec::<Record>::new());
    for record in RecordIndex::read(folder)?.by_problem().records()? {
        let record = record?;
        *match record.status {
            Status::Ok => &mut ok,
            Status::Skipped => &mut skipped,
            _ => &mut failed,
        } += 1;
        let is_full = problem.len() == MAX_TABLE_ROWS;
        if is_full || problem.first().is_some_and(|first| !first.case.has_problem_of(&record.case))
        {
            take(&std::mem::take(&mut problem))?;
        }
        problem.push(record);
    }
    if !problem.is_empty() {
        take(&problem)?;
    }
    tell(format_args!(
        "{ok} ok, {skipped} skipped, {failed} failed. Results: {}",
        folder.display()
    ));
    Ok((ok, failed))
}

fn list_cases(problems: &[ProblemCases], devices: &[DeviceInfo]) -> Result<()> {
    for (problem, device) in
        problems.iter().flat_map(|problem| devices.iter().map(move |device| (problem, device)))
    {
        for tuning in problem.tunings_on(device) {
            let tuning = tuning?;
            show(format_args!(
                "{}{}",
                problem.case(device, &tuning),
                needs(problem, device, &tuning)
            ))?;
        }
    }
    Ok(())
}

fn needs(cases: &ProblemCases, device: &DeviceInfo, tuning: &Tuning) -> String {
    if !device.id.backend.has_kernels() {
        return String::new();
    }
    let bytes =
        cases.subject(&tuning.variant).problem_for(&cases.settings, tuning).and_then(|problem| {
            let plan = (&*problem as &dyn Operation).fitting_plan(tuning, device)?;
            Ok(plan.device_bytes(&problem.layout().data_bytes()))
        });
    bytes.map_or_else(
        |error| format!(": {error}"),
        |bytes| format!(": {} MiB", bytes.div_ceil(1 << 20)),
    )
}
