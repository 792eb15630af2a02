//! Starts outside programs, through a process that ends all their children when we end in any way.

mod printed;
mod serve;

use std::{
    io::{self, BufRead, BufReader},
    net::Shutdown,
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::{Child, Command},
    time::Duration,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
pub use serve::serve_launcher;

use super::protocol::send;
use crate::{Error, Result, error::About, runtime::Settings, user::CommandLine};

const SUBJECT: &str = "the process that starts programs";

/// It differs from our own name, so that `pkill fieldbench` leaves the launcher to clean up.
const PROCESS_NAME: &str = "bench-launcher";

#[derive(Serialize, Deserialize)]
struct Start {
    words: Vec<String>,
    directory: PathBuf,
}

/// What became of a program that started.
#[derive(Serialize, Deserialize)]
pub struct Ended {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    /// Its exit status, and the last that it printed.
    pub description: String,
    pub elapsed: Duration,
    /// The times that it printed. An error names a line that holds none.
    pub samples_ns: Result<Vec<u64>, String>,
}

impl Ended {
    /// Any exit status but 0 counts as a crash.
    pub fn successful(self) -> Result<Self> {
        match self.code {
            Some(0) => Ok(self),
            _ => Err(Error::Driver(format!("the program ended with {}", self.description))),
        }
    }
}

pub struct Launcher {
    process: Child,
    stream: BufReader<UnixStream>,
    /// A private folder for the programs' files, which goes when the launcher does.
    pub folder: PathBuf,
}

impl Launcher {
    pub fn start() -> Result<Self> {
        let start = || {
            let (ours, theirs) = UnixStream::pair()?;
            let mut command = Command::new(std::env::current_exe()?);
            // In a group of its own, it outlives the Ctrl-C that ends us.
            command
                .arg0(PROCESS_NAME)
                .arg("launcher")
                .process_group(0)
                .stdin(OwnedFd::from(theirs));
            io::Result::Ok((command.spawn()?, BufReader::new(ours)))
        };
        let (process, stream) = start().about(SUBJECT)?;
        let mut launcher = Self { process, stream, folder: PathBuf::new() };
        let folder: Result<PathBuf, String> = launcher.receive().about(SUBJECT)?;
        launcher.folder = folder.map_err(io::Error::other).about("a temporary folder")?;
        Ok(launcher)
    }

    fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = String::new();
        self.stream.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }

    /// Runs the program in the `directory`, and waits until it and its children are gone.
    pub fn run(
        &mut self,
        line: &CommandLine,
        values: &Settings,
        directory: &Path,
    ) -> Result<Ended> {
        let mut words = line.filled(values).map_err(Error::Input)?;
        // A relative path would be taken from our own folder.
        if words[0].contains('/') {
            words[0] = directory.join(&words[0]).display().to_string();
        }
        let ended = send(self.stream.get_ref(), &Start { words, directory: directory.into() })
            .and_then(|()| self.receive::<Result<Ended, String>>());
        ended.unwrap_or_else(|_| Err(format!("{SUBJECT} was killed"))).map_err(Error::Driver)
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        let _ = self.stream.get_ref().shutdown(Shutdown::Both);
        let _ = self.process.wait();
    }
}
