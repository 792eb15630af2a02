//! What the runner and the worker say to each other: one JSON value a line.

use std::{
    io::{self, Write},
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{
    Error,
    case::{Cache, Case, Clock, Verified},
    config::Handle,
    device::{DeviceInfo, Inventory},
    results::{Ceilings, Details, Status},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// Lists the devices that these selectors name.
    Devices(Vec<String>),
    Ceilings(DeviceInfo),
    /// Builds and runs a kernel that is known to be right.
    SelfTest(DeviceInfo),
    /// Builds the programs of these cases of one device, side by side.
    Build(Vec<Run>),
    /// Runs the case once and checks nothing, so that the driver compiles all that it launches.
    Launch(Box<Run>),
    /// Leaves the output of the problem's reference in its answer file.
    Reference(Box<Run>),
    /// Runs the case untimed, and checks it. Holds the fingerprints that earlier cases agree on.
    Check(Box<Run>, Option<Vec<u64>>),
    Sample(Box<Run>, Box<Sampling>),
    /// Runs the case once, for a sanitizer that the worker runs under.
    Sanitize(Box<Run>),
}

/// Which config a case is from. The two of `run --against` may have cases with the same keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Version {
    Only,
    Old,
    New,
}

/// A case, and all that a new worker needs to run it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// For the case of a rival, this is the rival.
    pub workload: Handle,
    pub case: Case,
    pub device: DeviceInfo,
    pub seed: u64,
    pub version: Version,
    /// The answer file, for a problem with a reference.
    pub answer: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sampling {
    pub turn: Turn,
    pub cache: Cache,
    /// These two are from the case's verdict.
    pub clock: Clock,
    pub checksums: Vec<Option<u64>>,
    /// Asks for the case's details.
    pub profile: Option<Profile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    pub measures_energy: bool,
}

/// A case's share of one round of sampling. It takes at least one sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub max_samples: usize,
    pub max_time: Duration,
    /// Runs in a sample; `None` leaves the choice to the worker.
    pub batch: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Samples {
    pub device_ns: Vec<u64>,
    pub wall_ns: Vec<u64>,
    pub batch: u32,
    pub spent: Duration,
    pub details: Details,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub verified: Verified,
    pub clock: Clock,
    /// Why the check shows less than it should.
    pub remark: Option<String>,
    /// The checksum of each correct output on this device, or `None` for an output that is not
    /// compared.
    pub checksums: Vec<Option<u64>>,
    /// Hashes of the output's chunks, after a sampled check.
    pub fingerprints: Option<Vec<u64>>,
    /// Set if this output differs from the one that earlier cases agreed on, and the reference
    /// shows that those were wrong.
    pub overrules: bool,
    pub upload: Option<Duration>,
    pub download: Option<Duration>,
    pub figures: Vec<(String, u64)>,
}

impl Verdict {
    /// Makes a verdict that does not depend on other cases.
    pub fn new(verified: Verified) -> Self {
        Self {
            verified,
            clock: Clock::Device,
            remark: None,
            checksums: Vec::new(),
            fingerprints: None,
            overrules: false,
            upload: None,
            download: None,
            figures: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub status: Status,
    pub note: String,
    pub cause: Cause,
}

/// Only a failure that its case caused is recorded, so that `--resume` runs the others again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    Case,
    /// Another process or the system ended the worker. Later cases may still work.
    Signal,
    /// No later case could be trusted either, so the run stops.
    Machine,
}

impl Failure {
    pub fn new(status: Status, note: impl Into<String>) -> Self {
        Self { status, note: note.into(), cause: Cause::Case }
    }

    pub fn of_machine(note: impl Into<String>) -> Self {
        Self { cause: Cause::Machine, ..Self::new(Status::Crashed, note) }
    }

    pub fn into_machine_error(self) -> Error {
        Error::Driver(format!("stopped by a fault of this machine: {}", self.note.trim_end()))
    }

    pub fn wrong(note: impl Into<String>) -> Self {
        Self::new(Status::Wrong, note)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.without_member() {
            Error::Input(_)
            | Error::UnknownSetting { .. }
            | Error::InvalidSetting { .. }
            | Error::Unsupported(_)
            | Error::TooLarge { .. }
            | Error::OutOfMemory => Status::Skipped,
            Error::Rejected(_) => Status::Wrong,
            Error::Build(_) => Status::BuildError,
            Error::Driver(_) | Error::OtherEngine | Error::Member { .. } => Status::Crashed,
            Error::Io { .. } | Error::NoDevice { .. } => {
                return Self::of_machine(error.to_string());
            }
        };
        Self::new(status, error.to_string())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    /// A sign of life before the answer. True while kernels run, and false during slow work on
    /// the host, such as building or working out the reference.
    Running(bool),
    Devices(Inventory),
    Ceilings(Ceilings),
    Done,
    Checked(Verdict),
    Sampled(Box<Samples>),
    Failed(Failure),
}

pub fn send(mut stream: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    stream.write_all(&line)
}

/// Where the runner's requests go: a worker process, or in tests a script.
pub trait Executor {
    /// Kernels that run for `timeout` without progress end the request.
    fn ask(&mut self, request: &Request, timeout: Duration) -> Result<Reply, Failure>;

    /// Makes sure that nothing of earlier requests affects the next one.
    fn restart(&mut self);

    /// Fills the compilers' caches for these cases, in other workers.
    fn precompile(&mut self, _runs: Vec<Run>) {}
}
