//! Keeps a worker process, and replaces it when it crashes or hangs.

use std::{
    io::{self, BufRead, BufReader, ErrorKind, PipeReader, Read, Write},
    net::Shutdown,
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::ExitStatusExt},
    },
    process::{Child, Command},
    sync::mpsc,
    thread,
    time::Duration,
};

use rustix::process::Signal;
use wait_timeout::ChildExt;

use super::{
    Compilers, Precompilation,
    protocol::{Cause, Executor, Failure, Reply, Request, Run, send},
};
use crate::{
    Error, Result,
    device::{DeviceInfo, Inventory, Selector},
    error::About,
    results::{Ceilings, Status},
    terminal::Escaping,
};

/// The limit for building a program or working out a reference.
const PREPARATION_LIMIT: Duration = Duration::from_secs(3600);

/// Time for a worker to end by itself, which lets a profiler inside it write its report.
pub const GRACE: Duration = Duration::from_secs(1);

/// Time for a sanitizer to finish its log.
const WRAPPER_GRACE: Duration = Duration::from_secs(60);

/// How often a sanitizer's log is looked at.
const POLL: Duration = Duration::from_millis(200);

/// A longer line of the worker's output is passed on in parts.
const MAX_LINE_BYTES: u64 = 1 << 16;

/// The signals that a process gets for its own instructions, or sends to itself.
const FAULT_SIGNALS: [Signal; 7] =
    [Signal::SEGV, Signal::BUS, Signal::ILL, Signal::FPE, Signal::ABORT, Signal::TRAP, Signal::SYS];

#[derive(Default)]
pub struct Supervisor {
    worker: Option<Worker>,
    /// A search keeps these from one batch of cases to the next.
    compilers: Compilers,
}

struct Worker {
    child: Child,
    stream: BufReader<UnixStream>,
    /// Arrives once all that the worker printed has been passed on.
    last_line: mpsc::Receiver<String>,
}

/// Copies the lines to standard error, with their control characters escaped. Returns the last one.
fn pass_on(output: PipeReader) -> String {
    let (mut output, mut line, mut last) = (BufReader::new(output), Vec::new(), Vec::new());
    while let Ok(1..) = output.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
        let _ = Escaping(io::stderr()).write_all(&line);
        last = std::mem::take(&mut line);
    }
    String::from_utf8_lossy(&last).into_owned()
}

impl Worker {
    /// The socket is the worker's standard input. What drivers and kernels print joins our standard
    /// error. A `wrapper` is a program that takes the worker's command as its last arguments.
    fn start(wrapper: Option<Command>) -> Result<Self, Failure> {
        Self::spawn(wrapper).map_err(|error| {
            Failure::of_machine(format!("the worker process did not start: {error}"))
        })
    }

    fn spawn(wrapper: Option<Command>) -> io::Result<Self> {
        let ((ours, theirs), (output, pipe)) = (UnixStream::pair()?, io::pipe()?);
        let (sender, last_line) = mpsc::channel();
        thread::Builder::new().spawn(move || sender.send(pass_on(output)))?;
        let mut command = Command::new(std::env::current_exe()?);
        if let Some(mut wrapper) = wrapper {
            wrapper.arg(command.get_program());
            command = wrapper;
        }
        command.arg("worker").stdin(OwnedFd::from(theirs)).stdout(pipe.try_clone()?).stderr(pipe);
        Ok(Self { child: command.spawn()?, stream: BufReader::new(ours), last_line })
    }

    fn ask(&mut self, request: &Request, timeout: Duration) -> Result<Reply, Failure> {
        send(self.stream.get_ref(), request).map_err(|_| self.cause_of_death())?;
        let mut limit = timeout.max(PREPARATION_LIMIT);
        loop {
            match self.receive(limit) {
                Ok(Reply::Running(true)) => limit = timeout,
                Ok(Reply::Running(false)) => limit = timeout.max(PREPARATION_LIMIT),
                Ok(Reply::Failed(failure)) => return Err(failure),
                Ok(reply) => return Ok(reply),
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) =>
                {
                    let _ = self.child.kill();
                    return Err(Failure::new(
                        Status::Timeout,
                        format!("no progress for {limit:.1?}"),
                    ));
                }
                Err(_) => return Err(self.cause_of_death()),
            }
        }
    }

    fn receive(&mut self, limit: Duration) -> io::Result<Reply> {
        self.stream.get_ref().set_read_timeout(Some(limit))?;
        let mut line = String::new();
        self.stream.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }

    fn cause_of_death(&mut self) -> Failure {
        let Ok(Some(status)) = self.child.wait_timeout(GRACE) else {
            return Failure::new(Status::Crashed, "the worker process stopped answering");
        };
        // PoCL 5 does not tell how much local memory a kernel declares, and aborts if it is too much.
        let last_line = self.last_line.recv_timeout(GRACE).unwrap_or_default();
        if last_line.contains("doesn't fit to the local memory") {
            return Failure::new(Status::Skipped, "needs more local memory than the device has");
        }
        let crash =
            Failure::new(Status::Crashed, format!("the worker process ended with {status}"));
        match status.signal() {
            Some(signal) if FAULT_SIGNALS.iter().all(|fault| fault.as_raw() != signal) => Failure {
                note: crash.note
                    + ", sent by another process, or by the system at one of its limits",
                cause: Cause::Signal,
                ..crash
            },
            _ => crash,
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.stream.get_ref().shutdown(Shutdown::Both);
        let _ = self.child.wait_timeout(GRACE);
        let _ = self.child.kill();
        let _ = self.child.wait();
        let _ = self.last_line.recv_timeout(GRACE);
    }
}

/// Asks a worker that runs under the `wrapper`, and waits until both have ended. The worker is told to
/// end early once `has_enough` says so.
pub fn ask_once(
    wrapper: Command,
    request: &Request,
    has_enough: &(dyn Fn() -> bool + Sync),
) -> Result<Reply, Failure> {
    let mut worker = Worker::start(Some(wrapper))?;
    let socket = worker.stream.get_ref().try_clone().about("the worker's socket")?;
    let (answered, waiting) = mpsc::channel::<()>();
    let outcome = thread::scope(|scope| {
        scope.spawn(move || {
            let goes_on = || waiting.recv_timeout(POLL) == Err(mpsc::RecvTimeoutError::Timeout);
            while goes_on() && !has_enough() {}
            // A report that has begun gets time to end.
            goes_on();
            socket.shutdown(Shutdown::Write)
        });
        let outcome = worker.ask(request, PREPARATION_LIMIT);
        drop(answered);
        outcome
    });
    let _ = worker.child.wait_timeout(WRAPPER_GRACE);
    outcome
}

impl Supervisor {
    /// One whose first worker is started by `wrapper`.
    #[cfg(test)]
    pub fn wrapped(wrapper: Command) -> Self {
        Self {
            worker: Some(Worker::spawn(Some(wrapper)).unwrap()),
            compilers: Compilers::default(),
        }
    }

    /// Drivers load in the worker only, so that they start once and cannot crash the run.
    pub fn inventory(&mut self, selectors: &[Selector]) -> Result<Inventory> {
        let request = Request::Devices(selectors.iter().map(Selector::to_string).collect());
        match self.ask(&request, PREPARATION_LIMIT) {
            Ok(Reply::Devices(inventory)) => Ok(inventory),
            Ok(reply) => Err(Error::Driver(format!("the worker answered {reply:?}"))),
            Err(failure) => Err(Error::Driver(format!("listing devices: {}", failure.note))),
        }
    }

    /// Those of the devices' ceilings that can be measured.
    pub fn ceilings(&mut self, devices: &[DeviceInfo]) -> Vec<Ceilings> {
        let measured =
            devices.iter().filter(|device| device.id.backend.has_kernels()).filter_map(|device| {
                match self.ask(&Request::Ceilings(device.clone()), PREPARATION_LIMIT) {
                    Ok(Reply::Ceilings(ceilings)) => Some(ceilings),
                    _ => None,
                }
            });
        measured.collect()
    }
}

impl Executor for Supervisor {
    fn ask(&mut self, request: &Request, timeout: Duration) -> Result<Reply, Failure> {
        let mut worker = self.worker.take().map_or_else(|| Worker::start(None), Ok)?;
        let outcome = worker.ask(request, timeout);
        if !matches!(outcome, Err(Failure { status: Status::Crashed | Status::Timeout, .. }))
            && matches!(worker.child.try_wait(), Ok(None))
        {
            self.worker = Some(worker);
        }
        outcome
    }

    fn restart(&mut self) {
        self.worker = None;
    }

    fn precompile(&mut self, runs: Vec<Run>) {
        self.compilers.compile(&Precompilation::new(runs));
    }
}
