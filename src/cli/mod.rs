//! The command line.

mod compare;
mod compute;
mod devices;
mod emit;
mod export;
mod list;
mod matrix;
mod merge;
mod progress;
mod report;
mod run;
mod submit;
mod tune;
mod verify;

use std::{
    fmt::Display,
    fs::File,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{CommandFactory, Parser};

use crate::{
    Error, Result,
    device::Inventory,
    error::About,
    measure,
    results::RunFolder,
    workloads::{self, Workload},
};

/// Verified benchmarks of GPU cryptography kernels, through OpenCL and CUDA.
#[derive(Parser)]
#[command(name = "fieldbench", version, after_help = examples(&[
    "devices", "run", "run --set workload=merkle --set leaves=2^20", "tune my_kernel.toml", "compare runs/old runs/new",
]))]
enum Command {
    /// Show the devices, and what keeps others from showing
    Devices(devices::Args),
    /// Show the workloads, or one workload's keys, values and defaults
    #[command(after_help = examples(&["list fixnum"]))]
    List(list::Args),
    /// Check and time every case of a matrix
    #[command(after_help = examples(&[
        "run merkle --device cuda --set leaves=2^16,2^20", "run my.toml --out runs/night --resume", "run my.toml --shard 2/4 --out part2",
    ]))]
    Run(run::Args),
    /// Find the best settings of a matrix, without timing every loser in full
    #[command(after_help = examples(&["tune my.toml --device cuda --budget 30s > best.toml"]))]
    Tune(tune::Args),
    /// Rank one axis of a run, or check a new run against an old one
    #[command(after_help = examples(&["compare runs/a --by backend", "compare runs/old runs/new --fail-above 5%"]))]
    Compare(compare::Args),
    /// Write charts and tables of runs, as one HTML file
    #[command(after_help = examples(&["report runs/old runs/new --out report.html"]))]
    Report(report::Args),
    /// Write a run in another format
    #[command(after_help = examples(&["export runs/a --format json"]))]
    Export(export::Args),
    /// Join the shards of a matrix into one run
    #[command(after_help = examples(&["merge part1 part2 --out whole"]))]
    Merge(merge::Args),
    /// Run a matrix as a Slurm job array, and then merge its shards
    #[command(after_help = examples(&["submit my.toml --shards 8 --out runs/night -- --gres=gpu:1 --time=2:00:00"]))]
    Submit(submit::Args),
    /// Run a kernel on your own numbers
    #[command(after_help = examples(&["compute fixnum --set op=modexp --set bits=2048 records.txt"]))]
    Compute(compute::Args),
    /// Write a workload's kernels as one self-contained source file
    #[command(after_help = examples(&["emit merkle --for cuda --set leaves=2^20 > merkle.cu"]))]
    Emit(emit::Args),
    /// Check known answers and edge cases on each device
    #[command(after_help = examples(&["verify merkle ntt --device cuda"]))]
    Verify(verify::Args),
    /// Print a shell's completions
    #[command(after_help = examples(&["completions bash > ~/.local/share/bash-completion/completions/fieldbench"]))]
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, or write one for each command
    #[command(after_help = examples(&["man --out ~/.local/share/man/man1"]))]
    Man {
        /// A folder for the pages
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    #[command(hide = true)]
    Worker,
}

fn examples(lines: &[&str]) -> String {
    lines.iter().fold("Examples:".into(), |text, line| format!("{text}\n  fieldbench {line}"))
}

/// Runs the command that this process was started with, with these workloads beside the built-in
/// ones. Workers are copies of this program, so call it first thing in `main`.
pub fn main(added: &'static [&'static dyn Workload]) -> ExitCode {
    let _ = workloads::ADDED.set(added);
    let all_well = |()| true;
    let outcome = match Command::parse() {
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
        Command::Man { out: None } => clap_mangen::Man::new(Command::command())
            .render(&mut io::stdout())
            .about("standard output")
            .map(all_well),
        Command::Man { out: Some(folder) } => (std::fs::create_dir_all(&folder))
            .and_then(|()| clap_mangen::generate_to(Command::command(), &folder))
            .about(folder.display())
            .map(all_well),
        Command::Worker => measure::serve().map(all_well),
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            tell(format_args!("error: {error}"));
            ExitCode::from(if matches!(error, Error::Input(_) | Error::Io { .. }) { 2 } else { 1 })
        }
    }
}

fn is_closed_pipe(error: &Error) -> bool {
    matches!(error, Error::Io { source, .. } if source.kind() == ErrorKind::BrokenPipe)
}

/// Prints a result. A reader that has left changes neither the work nor the exit status.
fn show(text: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{text}").about("standard output") {
        Err(error) if is_closed_pipe(&error) => Ok(()),
        outcome => outcome,
    }
}

/// Prints a message. Unlike `eprintln!` it survives a closed pipe.
fn tell(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// One word of a shell script. No path or argument can hold a NUL, which alone has no quoting.
fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// Opens an `--out` file, unless that would destroy a run's data.
fn create_file(path: &Path) -> Result<File> {
    match RunFolder::owns(path) {
        true => {
            Err(Error::Input(format!("{} is part of a run; choose another name", path.display())))
        }
        false => File::create(path).about(path.display()),
    }
}

fn warn_of_hidden_devices(inventory: &Inventory) {
    for missing in inventory.missing.iter().filter(|missing| missing.unexpected) {
        tell(format_args!("warning: {}", missing.advice));
    }
}
