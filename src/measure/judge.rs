//! Asks a user's program whether a case's outputs are right.

use std::collections::HashSet;

use super::{
    case_memory::CaseMemory, checksums::host_checksum, launcher::Launcher, protocol::Failure,
    subject::Running,
};
use crate::{Result, user::CommandLine};

pub struct Judge {
    line: CommandLine,
    launcher: Launcher,
    /// The checksums of the outputs that it has accepted for the current case.
    accepted: HashSet<Vec<u64>>,
}

impl Judge {
    pub fn new(line: &CommandLine) -> Result<Self> {
        Ok(Self { line: line.clone(), launcher: Launcher::start()?, accepted: HashSet::new() })
    }

    /// Another case may have other scalars.
    pub fn forget(&mut self) {
        self.accepted.clear();
    }

    /// Why it rejects the outputs that `end` holds, if it does.
    pub fn objection(
        &mut self,
        CaseMemory { instance, start, .. }: &CaseMemory,
        end: &[u8],
        running: Running<'_>,
    ) -> Result<Option<String>, Failure> {
        let checksums = instance.outputs().map(|buffer| host_checksum(&end[buffer.bytes.clone()]));
        let (checksums, folder) = (Vec::from_iter(checksums), self.launcher.folder.clone());
        if self.accepted.contains(&checksums) {
            return Ok(None);
        }
        instance.write_inputs(&folder, start, true)?;
        instance.write_outputs(&folder, end)?;
        running(true);
        let ended = self.launcher.run(
            &self.line,
            &instance.placeholders(&folder),
            &instance.custom.directory,
        )?;
        running(false);
        if ended.code == Some(0) {
            self.accepted.insert(checksums);
            return Ok(None);
        }
        Ok(Some(format!("the judge rejects the output, with {}", ended.description)))
    }
}
