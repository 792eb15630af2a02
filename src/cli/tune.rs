use std::{
    collections::HashMap,
    path::PathBuf,
    time::{Duration, Instant},
};

use super::{
    matrix::{Log, Matrix, announce_programs, create_folder, describe, warn_of_unused_keys},
    progress::Progress,
    run::tally,
    show, tell,
    winners_file::WinnersFile,
};
use crate::{
    Error, Result,
    case::Verified,
    config::{Config, Handle, ProblemCases, Space},
    device::{Backend, DeviceInfo},
    measure::{AnswerFile, Outcome, Runner, Supervisor, Winner},
    report::{Standing, time},
    results::{Description, Record, RunFolder, RunWriter},
    runtime::Tuning,
    words::counted,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    matrix: Matrix,
    /// The time for the whole search, such as 30s or 10m
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = humantime::parse_duration)]
    budget: Duration,
    /// A new or empty folder for the results [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Continue the search whose folder --out names, for another --budget
    #[arg(long, requires = "out")]
    resume: bool,
    /// Add the winners of built-in workloads to this JSON file, for the library's
    /// `Engine::with_winners`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

const MAX_BUDGET: Duration = Duration::from_secs(365 * 24 * 3600);

/// Returns whether there is a winner and no case failed or was left out. Standard output is a config.
pub fn main(args: &Args) -> Result<bool> {
    let deadline = Instant::now() + args.budget.min(MAX_BUDGET);
    let resumed = args.out.as_deref().filter(|&folder| args.resume && RunWriter::has_run(folder));
    let config = args.matrix.load(resumed.map(RunWriter::config_path).as_deref())?;
    let problems = config.problems_to_search()?;
    warn_of_unused_keys(&config, &problems);
    let saved = args.save.as_deref().map(|path| WinnersFile::check(path, &problems)).transpose()?;
    let mut supervisor = Supervisor::default();
    let mut devices = args.matrix.devices(&config, &mut supervisor)?;
    devices.retain(|device| device.id.backend != Backend::Cpu);
    if devices.is_empty() {
        return Err(Error::Input(
            "`tune` needs an OpenCL or a CUDA device; `cpu` has no settings".into(),
        ));
    }
    if let Some(DeviceInfo { id, .. }) = devices.iter().find(|own| own.id.backend == Backend::Multi)
        && saved.is_some()
    {
        return Err(Error::Input(format!(
            "`--save` stores winners for single devices; tune each one of `{id}` at the size of its share"
        )));
    }
    let description = Description {
        search: true,
        label: args.matrix.label.clone(),
        ..describe(&config, &problems, &devices)
    };
    let writer = match resumed {
        Some(folder) => RunWriter::resume(folder, &description, &config.to_toml())?,
        None => create_folder(args.out.as_deref(), description, &config, &mut supervisor)?,
    };
    let records = RunFolder::open(writer.folder())?.records;
    let mut earlier = HashMap::<_, Vec<_>>::new();
    for record @ Record { case, .. } in &records {
        earlier.entry((&*case.workload, &case.settings, case.device)).or_default().push(record);
    }
    announce_programs(&config, "Will start");
    let (folder, description) = (writer.folder().to_owned(), writer.description.clone());
    let log = Log::new(writer, &config, Progress::without_end());
    let (options, selectors) = (&config.options, &args.matrix.device);
    let mut runner = Runner::new(supervisor, options, selectors, &description.ceilings);

    let has_cases =
        |problem: &ProblemCases, device: &&DeviceInfo| !problem.spaces_on(device).is_empty();
    let races =
        problems.iter().map(|problem| devices.iter().filter(|own| has_cases(problem, own)).count());
    let (mut winners, mut races_left) = (String::new(), races.sum::<usize>() as f64);
    let mut is_all_saved = true;
    for problem in &problems {
        let answer = AnswerFile::new(problem)?;
        for device in devices.iter().filter(|device| has_cases(problem, device)) {
            let stage =
                format!("{} {} on {}", problem.workload.name(), problem.settings, device.id);
            log.progress.begin(stage.clone());
            let budget = deadline.saturating_duration_since(Instant::now()).div_f64(races_left);
            races_left -= 1.0;
            let key = (problem.workload.name(), &problem.settings, device.id);
            let earlier = earlier.get(&key).map_or(&[][..], Vec::as_slice);
            let outcome = runner.race(problem, &answer, device, budget, earlier, &log)?;
            let tried = tried_text(&outcome, problem, device);
            log.progress.tell(format!("tried {tried}"));
            let Some(winner) = outcome.winner else {
                log.progress.tell(format!("no winner among {tried}"));
                continue;
            };
            let standing = Standing::of(&description, &outcome.timed, 0);
            let ran_in = standing.0.first().and_then(|first| first.record.ran_in());
            let rank = match (standing.0.len(), ran_in) {
                (1, Some(_)) => "the same in",
                _ if standing.is_tie() => "tied for the best of",
                _ => "the best of",
            };
            let mut result = format!("{}, {rank} {tried}", time(winner.median_ns));
            if let Some(caveat) = caveat(&winner, problem) {
                log.progress.tell(format!("warning: the winner of {stage} is {caveat}"));
                result += &format!(", but {caveat}");
            }
            result.extend(standing.clock_caveat().map(|caveat| format!(", but {caveat}")));
            if let Some(verdict) =
                standing.verdict().filter(|_| standing.0.len() > 1 || ran_in.is_some())
            {
                log.progress.tell(verdict.clone());
                result += &format!("\n# {}", verdict.escape_debug());
            }
            winners += &winner_text(problem, device, &winner.tuning, &result);
            if let Some(file) = &saved {
                let is_saved = match caveat(&winner, problem) {
                    None => file.add(problem, device, &winner.tuning),
                    Some(_) => Ok(false),
                };
                // The search goes on after an error, since its winners are printed too.
                is_all_saved &= is_saved.is_ok();
                log.progress.tell(match is_saved {
                    Ok(true) => "saved the winner".into(),
                    Ok(false) => "not saved: the winner is not a checked built-in kernel".into(),
                    Err(error) => format!("warning: the winner of {stage} is not saved: {error}"),
                });
            }
        }
    }
    let is_finished = log.finish()?;
    drop(log);
    let (_, failed) = tally(&folder, |_| Ok(()))?;
    if winners.is_empty() {
        tell("There is no winner, since every case failed or was skipped.");
        return Ok(false);
    }
    show(format_args!(
        "{}seed = {}\n{}",
        Config::directory_line(&config),
        options.seed,
        winners.trim_end()
    ))
    .map(|()| is_finished && failed == 0 && is_all_saved)
}

/// Such as `40 of 1200 settings`.
fn tried_text(outcome: &Outcome, problem: &ProblemCases, device: &DeviceInfo) -> String {
    let tried = outcome.tried;
    match if outcome.is_whole { Some(tried) } else { problem.count_quickly(device) } {
        Some(total) => format!("{tried} of {}", counted(total, "setting")),
        None => {
            let most: u64 = problem.spaces_on(device).iter().map(Space::size).sum();
            format!("{tried} of at most {most} settings")
        }
    }
}

/// Why the winner is not known to be correct, if it is not.
fn caveat(winner: &Winner, problem: &ProblemCases) -> Option<String> {
    let no_reference =
        "it may be the fastest because it is wrong; give each output a `reference` or `expected`";
    match winner.verified {
        Verified::Full | Verified::Sampled => None,
        Verified::Consistent => Some("only consistent: the kernel is its own reference".into()),
        Verified::None if problem.workload.command().is_some() => {
            Some("unchecked: only a rival's output is checked".into())
        }
        Verified::None => {
            Some(format!("unchecked: {}", winner.remark.as_deref().unwrap_or(no_reference)))
        }
    }
}

fn winner_text(
    problem: &ProblemCases,
    device: &DeviceInfo,
    tuning: &Tuning,
    result: &str,
) -> String {
    let bench = problem.bench_of(tuning);
    let (label, words) = match problem.subject(&tuning.variant) {
        Handle::Custom(custom) => ("flags:", custom.flags(&problem.settings, tuning)),
        Handle::Command(command) => {
            let values = command.values(&problem.settings, tuning);
            ("command:", command.line.filled(&values).unwrap_or(command.line.0.clone()))
        }
        Handle::Named(_) => {
            let sets = bench.axes.iter().flat_map(|(key, values)| {
                values.iter().map(|value| format!("--set={}={value}", key.name))
            });
            let first = device.id.members()[0];
            let target = [
                problem.workload.name().into(),
                format!("--for={}", first.backend),
                format!("--device={first}"),
            ];
            ("source: fieldbench emit", target.into_iter().chain(sets).collect())
        }
    };
    let is_plain =
        |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=:.".contains(c));
    let quoted =
        words.iter().map(|word| if is_plain(word) { word.clone() } else { super::quoted(word) });
    // A line break would end the comment.
    let quoted = quoted.map(|word| word.replace('\n', "\\n"));
    let flags = if words.is_empty() { "none".into() } else { Vec::from_iter(quoted).join(" ") };
    format!(
        "\n# {} ({}): {result}\n# {label} {flags}\n{}",
        device.id,
        device.name.escape_debug(),
        bench.to_toml()
    )
}
