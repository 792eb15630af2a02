//! Keeps a worker process, and replaces it when it crashes or hangs.

use std::{
    io::{self, BufRead, BufReader, ErrorKind},
    net::Shutdown,
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::{Child, Command},
    sync::Mutex,
    thread,
    time::Duration,
};

use wait_timeout::ChildExt;

use super::protocol::{Executor, Failure, Reply, Request, send};
use crate::{
    Error, Result,
    device::{Backend, Ceilings, DeviceInfo, Inventory, Selector, host},
    results::Status,
};

/// The limit for building a program or working out a reference.
const PREPARATION_LIMIT: Duration = Duration::from_secs(3600);

/// Time for a worker to end by itself, which lets a profiler inside it write its report.
pub const GRACE: Duration = Duration::from_secs(1);

/// Each worker of a rehearsal holds a compiler and the data.
const MOST_REHEARSING: u32 = 8;

#[derive(Default)]
pub struct Supervisor {
    worker: Option<Worker>,
    /// For rehearsals. They are idle at all other times.
    helpers: Vec<Supervisor>,
}

struct Worker {
    child: Child,
    stream: BufReader<UnixStream>,
}

impl Worker {
    /// The socket is the worker's standard input. Its standard output joins standard error, since
    /// drivers and kernels print there.
    fn start() -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = Command::new(std::env::current_exe()?);
        let child =
            command.arg("worker").stdin(OwnedFd::from(theirs)).stdout(io::stderr()).spawn()?;
        Ok(Self { child, stream: BufReader::new(ours) })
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
        let note = match self.child.wait_timeout(GRACE) {
            Ok(Some(status)) => format!("the worker process ended with {status}"),
            _ => "the worker process stopped answering".into(),
        };
        Failure::new(Status::Crashed, note)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.stream.get_ref().shutdown(Shutdown::Both);
        let _ = self.child.wait_timeout(GRACE);
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Supervisor {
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
            devices.iter().filter(|device| device.id.backend != Backend::Cpu).filter_map(
                |device| match self.ask(&Request::Ceilings(device.clone()), PREPARATION_LIMIT) {
                    Ok(Reply::Ceilings(ceilings)) => Some(ceilings),
                    _ => None,
                },
            );
        measured.collect()
    }
}

impl Executor for Supervisor {
    fn ask(&mut self, request: &Request, timeout: Duration) -> Result<Reply, Failure> {
        let mut worker = self.worker.take().map_or_else(Worker::start, Ok).map_err(|error| {
            Failure::new(Status::Crashed, format!("the worker process did not start: {error}"))
        })?;
        let outcome = worker.ask(request, timeout);
        if !matches!(outcome, Err(Failure { status: Status::Crashed | Status::Timeout, .. })) {
            self.worker = Some(worker);
        }
        outcome
    }

    fn restart(&mut self) {
        self.worker = None;
    }

    /// PoCL compiles one kernel at a time in a process, so this takes several.
    fn rehearse(&mut self, lists: &[Vec<Request>], timeout: Duration) {
        let mut helpers = std::mem::take(&mut self.helpers);
        helpers.resize_with(host().compute_units.min(MOST_REHEARSING) as usize - 1, Self::default);
        let waiting = Mutex::new(lists.iter());
        let next = || waiting.lock().ok()?.next();
        thread::scope(|scope| {
            for supervisor in helpers.iter_mut().chain([&mut *self]) {
                scope.spawn(|| {
                    while let Some(list) = next() {
                        // What fails may have damaged the worker, and would keep the others waiting.
                        let failure =
                            list.iter().find_map(|request| supervisor.ask(request, timeout).err());
                        if failure.is_some_and(|failure| failure.status == Status::Wrong) {
                            supervisor.restart();
                        }
                    }
                });
            }
        });
        self.helpers = helpers;
    }
}
