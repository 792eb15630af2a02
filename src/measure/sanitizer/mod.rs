//! Runs a case once under Oclgrind or compute-sanitizer, in a worker of its own.

mod case;
mod report;

use std::{fs, path::Path, process::Command};

pub use case::run_once;

use super::{
    memory_file::MemoryFile,
    protocol::{Cause, Failure, Request, Run},
    supervisor::ask_once,
};
use crate::{
    Error, Result,
    device::{Backend, DeviceInfo},
    error::About,
    results::Status,
};

const OCLGRIND: &str = "oclgrind";
const COMPUTE_SANITIZER: &str = "compute-sanitizer";

/// compute-sanitizer runs one of its tools at a time.
const CUDA_TOOLS: [&str; 4] = ["memcheck", "racecheck", "initcheck", "synccheck"];

/// The program that sanitizes a device's kernels.
fn name(device: &DeviceInfo) -> Option<&'static str> {
    match device.id.backend {
        Backend::OpenCl => Some(OCLGRIND),
        Backend::Cuda => Some(COMPUTE_SANITIZER),
        _ => None,
    }
}

/// Fails unless the sanitizer of each device is installed.
pub fn require_installed(devices: &[DeviceInfo]) -> Result<()> {
    if let Some(DeviceInfo { id, .. }) = devices.iter().find(|own| own.id.backend == Backend::Multi)
    {
        return Err(Error::Input(format!(
            "--sanitize cannot watch `{id}`; name each of its devices by itself"
        )));
    }
    let Some(missing) = devices.iter().filter_map(name).find(|name| which::which(name).is_err())
    else {
        return Ok(());
    };
    let source = if missing == OCLGRIND { "Debian's `oclgrind`" } else { "the CUDA toolkit" };
    Err(Error::Input(format!(
        "--sanitize needs `{missing}` on the PATH; install {source}, or choose other devices with --device"
    )))
}

/// One kind of fault to look for.
struct Pass {
    /// Each starts a worker. The next is tried only if the sanitizer crashes.
    commands: Vec<Command>,
    /// What to say in place of a failure, if it crashes with all of them.
    excuse: Option<&'static str>,
}

/// Each writes what it finds to `log`.
fn passes(device: &DeviceInfo, log: &Path) -> Vec<Pass> {
    if device.id.backend == Backend::Cuda {
        let of_tool = |tool| {
            let mut command = Command::new(COMPUTE_SANITIZER);
            command.args(["--tool", tool, "--print-limit", "1", "--show-backtrace", "no"]);
            // Without padding, an access just past one buffer can land in the next.
            if tool == "memcheck" {
                command.args(["--padding", "4096"]);
            }
            // A refused call is the case's own error, and is reported as that.
            command.args(["--report-api-errors", "no", "--log-file"]).arg(log);
            Pass { commands: vec![command], excuse: None }
        };
        return CUDA_TOOLS.map(of_tool).into();
    }
    let of_check = |check, build_options| {
        let mut command = Command::new(OCLGRIND);
        command
            .args([check, "--build-options", build_options, "--max-errors", "1", "--log"])
            .arg(log);
        for (option, limit) in [
            ("--local-mem-size", device.local_bytes),
            ("--max-wgsize", device.max_group_size.into()),
            ("--global-mem-size", u32::MAX.into()),
        ] {
            command.arg(option).arg(limit.to_string());
        }
        // Oclgrind preloads its library, which a program that loads OpenCL itself must be pointed to.
        // It cannot build in two threads.
        command.env("OPENCL_DYLIB_PATH", "liboclgrind-rt.so").env("RAYON_NUM_THREADS", "1");
        command
    };
    // Oclgrind 21.10 cannot run some of what optimising and inlining make, and takes some of it for
    // uninitialised. Its tracking of such values crashes on some right kernels in either build.
    let plain = "-cl-opt-disable -Dalways_inline=noinline";
    vec![
        Pass { commands: vec![of_check("--data-races", plain)], excuse: None },
        Pass {
            commands: [plain, "-w"].map(|options| of_check("--uninitialized", options)).into(),
            excuse: Some("but it crashed while looking for uninitialised values"),
        },
    ]
}

/// Returns the note of a case that passes. A finding makes the case `wrong`, and a case that the
/// sanitizer cannot run does not pass either.
pub fn sanitize(run: &Run) -> Result<Option<String>, Failure> {
    let Some(name) = name(&run.device) else { return Ok(None) };
    let (log, mut note) =
        (MemoryFile::new("the sanitizer's log")?, format!("{name} found nothing"));
    let directory = run.workload.custom().map(|custom| &*custom.directory);
    let finding = || {
        let text = fs::read(log.path()).about("the sanitizer's log")?;
        Result::<_>::Ok(report::finding(&String::from_utf8_lossy(&text), directory))
    };
    let request = Request::Sanitize(Box::new(run.clone()));
    for Pass { commands, excuse } in passes(&run.device, &log.path()) {
        let mut outcome = Ok(());
        for command in commands {
            // Oclgrind can take hours over a kernel with many races, long after it has written the first.
            outcome =
                ask_once(command, &request, &|| finding().is_ok_and(|own| own.is_some())).map(drop);
            if let Some(finding) = finding()? {
                return Err(Failure::wrong(format!("{name}: {finding}")));
            }
            if !matches!(outcome, Err(Failure { status: Status::Crashed, .. })) {
                break;
            }
        }
        match (outcome, excuse) {
            (Ok(()), _) => {}
            (Err(failure), _) if failure.cause == Cause::Machine => return Err(failure),
            (Err(Failure { status: Status::Crashed, .. }), Some(excuse)) => {
                note += &format!(", {excuse}")
            }
            (Err(failure), _) => {
                let status =
                    if failure.status.is_failure() { failure.status } else { Status::Crashed };
                return Err(Failure::new(
                    status,
                    format!("{name} could not run it: {}", failure.note),
                ));
            }
        }
    }
    Ok(Some(note))
}
