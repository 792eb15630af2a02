//! The command line.

mod compare;
mod compute;
mod devices;
mod export;
mod list;
mod progress;
mod report;
mod run;
mod verify;

use std::{
    fmt::Display,
    fs::File,
    io::{self, ErrorKind, Write},
    path::Path,
    process::ExitCode,
};

use clap::Parser;

use crate::{Error, Result, device::Inventory, error::About, measure, results::RunFolder};

/// Verified benchmarks of GPU cryptography kernels, through OpenCL and CUDA.
#[derive(Parser)]
#[command(name = "fieldbench", version)]
enum Command {
    /// Show the devices, and what keeps others from showing
    Devices(devices::Args),
    /// Show the workloads, or one workload's keys, values and defaults
    List(list::Args),
    /// Check and time every case of a matrix
    Run(run::Args),
    /// Rank one axis of a run, or check a new run against an old one
    Compare(compare::Args),
    /// Write charts and tables of runs, as one HTML file
    Report(report::Args),
    /// Write a run in another format
    Export(export::Args),
    /// Run a kernel on your own numbers
    Compute(compute::Args),
    /// Check known answers and edge cases on each device
    Verify(verify::Args),
    #[command(hide = true)]
    Worker,
}

/// Runs the command that this process was started with.
pub fn main() -> ExitCode {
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
