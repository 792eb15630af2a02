//! The file of `tune --save`.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use super::out_file::OutFile;
use crate::{
    Error, Result,
    config::{Handle, ProblemCases},
    device::DeviceInfo,
    error::About,
    runtime::{Tuning, Winners},
};

pub struct WinnersFile {
    path: PathBuf,
    out: OutFile,
}

impl WinnersFile {
    /// Checks before the search that its winners can be saved, so that a long search is not wasted.
    pub fn check(path: &Path, problems: &[ProblemCases]) -> Result<Self> {
        if !problems.iter().any(|problem| matches!(problem.workload, Handle::Named(_))) {
            return Err(Error::Input(
                "`--save` stores the winners of built-in workloads, and this config has none"
                    .into(),
            ));
        }
        // Any contents pass here, since reading them below gives a better error.
        let out = OutFile::check(path, "a file of winners", |_| true)?;
        let file = Self { path: path.into(), out };
        tempfile::tempfile_in(file.folder()?).about(path.display())?;
        file.read().map(|_| file)
    }

    fn folder(&self) -> Result<&Path> {
        let refusal = || Error::Input(format!("{} is not a file", self.path.display()));
        self.out.folder().ok_or_else(refusal)
    }

    fn read(&self) -> Result<Winners> {
        match self.path.metadata().is_ok_and(|metadata| metadata.len() > 0) {
            true => Winners::read(&self.path),
            false => Ok(Winners::default()),
        }
    }

    /// Adds a winner to those in the file. Returns false if no call of the library could use it.
    pub fn add(
        &self,
        problem: &ProblemCases,
        device: &DeviceInfo,
        tuning: &Tuning,
    ) -> Result<bool> {
        let classes = match problem.subject(&tuning.variant) {
            own @ Handle::Named(_) => own.problem(&problem.settings)?.tuned_classes(),
            _ => Vec::new(),
        };
        if classes.is_empty() {
            return Ok(false);
        }
        // Searches on other cards may save to the same file. The lock is on its folder, because the
        // file itself gets replaced.
        let lock = File::open(self.folder()?).about(self.path.display())?;
        // Some network file systems cannot lock a folder. The winner is then saved without the
        // lock.
        let _ = lock.lock();
        let mut winners = self.read()?;
        classes.into_iter().for_each(|class| winners.insert(device, class, tuning.clone()));
        self.out.write(|out| out.write_all(winners.to_json().as_bytes())).map(|()| true)
    }
}
