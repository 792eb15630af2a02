//! The command line.

mod against;
mod compare;
pub(crate) mod compute;
mod devices;
mod emit;
mod export;
mod list;
mod man;
mod matrix;
mod merge;
mod out_file;
mod progress;
mod report;
mod run;
mod standalone;
mod submit;
mod tune;
mod verify;
mod winners_file;

use std::{path::Path, process::ExitCode};

use clap::{CommandFactory, Parser};

use crate::{
    Error, Result,
    case::Workload,
    device::{Backend, DeviceInfo, Inventory, Selector},
    measure,
    results::RunFolder,
    terminal::{is_closed_pipe, needs_escape, show, tell, warn},
    workloads,
};

/// Check and time GPU kernels, through OpenCL and CUDA
///
/// A config is a TOML file that lists workloads, and the values to try for each of their keys. Each
/// combination of values on one device is a case. A run checks the output of every case, times
/// those that are correct, and writes the results to a run folder.
#[derive(Parser)]
#[command(name = "fieldbench", version, verbatim_doc_comment, after_help = examples(&[
    "devices", "run", "run --set workload=merkle --set leaves=2^20", "tune my_kernel.toml", "compare runs/old runs/new",
]))]
enum Command {
    /// List the devices, and say why a driver is missing
    Devices(devices::Args),
    /// List the workloads with their keys, values and defaults
    #[command(after_help = examples(&["list fixnum"]))]
    List(list::Args),
    /// Check and time every case of a config
    #[command(after_help = examples(&[
        "run merkle --device cuda --set leaves=2^16,2^20", "run my.toml --out runs/night --resume", "run my.toml --shard 2/4 --out part2",
        "run my.toml --against ../main/my.toml",
    ]))]
    Run(run::Args),
    /// Search a config for its fastest settings, dropping slow ones early
    #[command(after_help = examples(&["tune my.toml --device cuda --budget 30s > best.toml"]))]
    Tune(tune::Args),
    /// Rank one run's cases, check a new run for regressions, or show a history
    #[command(after_help = examples(&["compare runs/a --by backend", "compare runs/old runs/new --fail-above 5%"]))]
    Compare(compare::Args),
    /// Write charts and tables of runs, as one HTML file
    #[command(after_help = examples(&["report runs/old runs/new --out report.html"]))]
    Report(report::Args),
    /// Write a run's results as CSV, JSON or another format
    #[command(after_help = examples(&["export runs/a --format json"]))]
    Export(export::Args),
    /// Join the shards that `run --shard` wrote into one run
    #[command(after_help = examples(&["merge part1 part2 --out whole"]))]
    Merge(merge::Args),
    /// Run a config as a Slurm job array, and then merge its shards
    #[command(after_help = examples(&["submit my.toml --shards 8 --out runs/night -- --gres=gpu:1 --time=2:00:00"]))]
    Submit(submit::Args),
    /// Run a built-in kernel on your own numbers
    #[command(after_help = examples(&["compute fixnum --set op=modexp --set bits=2048 records.txt"]))]
    Compute(compute::Args),
    /// Write a workload's kernels as one self-contained source file
    #[command(after_help = examples(&["emit merkle --for cuda --set leaves=2^20 > merkle.cu"]))]
    Emit(emit::Args),
    /// Test the built-in kernels on each device, with known answers and edge cases
    #[command(after_help = examples(&["verify merkle ntt --device cuda"]))]
    Verify(verify::Args),
    /// Print tab completions for a shell
    #[command(after_help = examples(&["completions bash > ~/.local/share/bash-completion/completions/fieldbench"]))]
    Completions {
        /// The shell to write them for
        shell: clap_complete::Shell,
    },
    /// Print the manual page, or write one for each command
    #[command(after_help = examples(&["man --out ~/.local/share/man/man1"]))]
    Man(man::Args),
    #[command(hide = true)]
    Worker,
    #[command(hide = true)]
    Launcher,
}

fn examples(lines: &[&str]) -> String {
    lines.iter().fold("Examples:".into(), |text, line| format!("{text}\n  fieldbench {line}"))
}

/// Runs the command that this process was started with, with these workloads beside the built-in
/// ones. Workers are copies of this program, so call it first thing in `main`.
pub fn main(added: &'static [&'static dyn Workload]) -> ExitCode {
    let _ = workloads::ADDED.set(added);
    let all_well = |()| true;
    let command = match Command::try_parse() {
        Ok(command) => command,
        // Unlike the help, an error quotes the user's words.
        Err(error) if error.use_stderr() => {
            tell(error.to_string().trim_end());
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    let outcome = match command {
        Command::Devices(args) => devices::main(&args).map(all_well),
        Command::List(args) => list::main(&args).map(all_well),
        Command::Run(args) => run::main(&args),
        Command::Compare(args) => compare::main(&args),
        Command::Report(args) => report::main(&args).map(all_well),
        Command::Export(args) => export::main(&args).map(all_well),
        Command::Compute(args) => compute::main(&args).map(all_well),
        Command::Verify(args) => verify::main(&args),
        Command::Tune(args) => tune::main(&args),
        Command::Merge(args) => merge::main(&args).map(all_well),
        Command::Submit(args) => submit::main(&args),
        Command::Emit(args) => emit::main(&args).map(all_well),
        Command::Completions { shell } => {
            let mut text = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "fieldbench", &mut text);
            show(String::from_utf8_lossy(&text)).map(all_well)
        }
        Command::Man(args) => man::main(&args, Command::command()).map(all_well),
        Command::Launcher => measure::serve_launcher().map(all_well),
        Command::Worker => measure::serve().map(all_well),
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            tell(format_args!("error: {error}"));
            ExitCode::from(match error {
                Error::Input(_)
                | Error::UnknownSetting { .. }
                | Error::InvalidSetting { .. }
                | Error::NoDevice { .. }
                | Error::Io { .. } => 2,
                _ => 1,
            })
        }
    }
}

/// One word of a shell script. `printf` makes its control characters, so the script can be printed.
fn quoted(word: &str) -> String {
    // No path or argument can hold a NUL, which alone has no quoting.
    let plain = |text| shlex::try_quote(text).unwrap_or_default().into_owned();
    let (mut text, mut start) = (String::new(), 0);
    for (index, control) in word.match_indices(needs_escape) {
        let octal = String::from_iter(control.bytes().map(|byte| format!("\\{byte:03o}")));
        text += &format!(r#"{}"$(printf '{octal}')""#, plain(&word[start..index]));
        start = index + control.len();
    }
    text + &plain(&word[start..])
}

/// Reads a run, and warns if it is unfinished or damaged.
fn open_run(folder: &Path) -> Result<RunFolder> {
    let run = RunFolder::open(folder)?;
    run.completeness().notices(folder.display()).iter().for_each(warn);
    Ok(run)
}

/// The devices that the selectors name. If an installed driver does not work and only `cpu` is left,
/// that is an error, so that the run is not taken for one that tested kernels.
fn select_devices(inventory: &Inventory, selectors: &[Selector]) -> Result<Vec<DeviceInfo>> {
    let devices = inventory.select(selectors)?;
    if let Some(missing) = inventory.missing.iter().find(|missing| missing.unexpected)
        && devices.iter().all(|device| device.id.backend == Backend::Cpu)
    {
        let advice = &missing.advice;
        return Err(Error::Input(format!("{advice} `--device cpu` runs without kernels.")));
    }
    warn_of_hidden_devices(inventory);
    Ok(devices)
}

fn warn_of_hidden_devices(inventory: &Inventory) {
    for missing in inventory.missing.iter().filter(|missing| missing.unexpected) {
        warn(&missing.advice);
    }
}
