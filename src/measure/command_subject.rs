//! An outside program, as a subject. A rival gets its problem's buffers as files.

use std::{
    fs::{self, File},
    io::{ErrorKind, Read},
    path::PathBuf,
    time::Duration,
};

use super::{
    checksums::host_checksum,
    launcher::Launcher,
    protocol::Run,
    subject::{Running, Subject, TimedRun, Timer},
};
use crate::{
    Block, Error, Result,
    case::Clock,
    error::About,
    runtime::{Settings, Value},
    user::Command,
};

pub struct CommandSubject {
    command: Command,
    values: Settings,
    launcher: Launcher,
    /// Each input's placeholder and file, and the checksum of its contents.
    inputs: Vec<(String, PathBuf, u64)>,
    output_file: Option<PathBuf>,
    output: Block,
    /// What was wrong with the output's file after any run so far.
    fault: Option<String>,
    /// Of the last run.
    clock: Clock,
}

impl CommandSubject {
    /// `inputs` are those of a rival's problem.
    pub fn new(run: &Run, command: &Command, inputs: &[&[u8]]) -> Result<Self> {
        let output_bytes = command.rival.as_ref().map_or(0, |rival| rival.sizes.output_bytes);
        let mut subject = Self {
            command: command.clone(),
            values: command.values(&run.case.settings, &run.case.tuning),
            launcher: Launcher::start()?,
            inputs: Vec::new(),
            output_file: None,
            output: Block::zeroed(output_bytes as usize),
            fault: None,
            clock: Clock::Process,
        };
        for (name, input) in command.buffers().map_err(Error::Input)? {
            let path = subject.launcher.folder.join(name);
            subject.values.0.push((name.into(), Value::Text(path.display().to_string())));
            match input.map(|index| inputs[index]) {
                Some(bytes) => {
                    fs::write(&path, bytes).about(path.display())?;
                    subject.inputs.push((name.into(), path, host_checksum(bytes)));
                }
                None => subject.output_file = Some(path),
            }
        }
        Ok(subject)
    }

    /// Moves the file's contents into `output`, so that the next run cannot find them.
    fn take_output(&mut self) -> Result<()> {
        let Some(path) = &self.output_file else { return Ok(()) };
        let wanted = self.output.len() as u64;
        let fault = match path.metadata() {
            Ok(found) if found.is_file() && found.len() == wanted => {
                let file = File::open(path).and_then(|mut file| file.read_exact(&mut self.output));
                return file.and_then(|()| fs::remove_file(path)).about(path.display());
            }
            Ok(found) if !found.is_file() => "made {output} something other than a file".into(),
            Ok(found) => format!("wrote {} bytes to {{output}}, which has {wanted}", found.len()),
            Err(error) if error.kind() == ErrorKind::NotFound => "did not write {output}".into(),
            Err(error) => format!("left an {{output}} that cannot be read: {error}"),
        };
        self.fault.get_or_insert(format!("the program {fault}"));
        Ok(())
    }
}

impl Subject for CommandSubject {
    fn reset(&mut self, poison: u8) -> Result<()> {
        self.output.fill(poison);
        Ok(())
    }

    fn takes_poison(&self) -> bool {
        false
    }

    fn first_run(&mut self, running: Running<'_>) -> Result<()> {
        running(true);
        self.timed_run(false).map(drop)
    }

    /// The program's caches are its own affair.
    fn flush_cache(&mut self) -> Result<()> {
        Ok(())
    }

    fn timer(&self) -> Timer {
        Timer { tick_ns: 1, holds: false, warms_up: false }
    }

    fn clock(&self) -> Clock {
        self.clock
    }

    fn timed_run(&mut self, _: bool) -> Result<TimedRun> {
        let Command { line, directory, clock, .. } = &self.command;
        let ended = self.launcher.run(line, &self.values, directory)?.successful()?;
        let printed_ns = ended.samples_ns.map_err(Error::Driver)?;
        self.clock =
            if printed_ns.is_empty() { Clock::Process } else { clock.unwrap_or(Clock::Host) };
        self.take_output()?;
        Ok(TimedRun {
            device: Some(ended.elapsed),
            wall: ended.elapsed,
            printed_ns,
            ..TimedRun::ZERO
        })
    }

    fn output_checksums(&mut self) -> Result<Vec<u64>> {
        Ok(vec![host_checksum(&self.output)])
    }

    fn read_output(&mut self, output: &mut [u8]) -> Result<Option<Duration>> {
        output.copy_from_slice(&self.output);
        Ok(None)
    }

    fn stray_write(&mut self) -> Result<Option<String>> {
        let changed = self.inputs.iter().find(|(_, path, checksum)| {
            !fs::read(path).is_ok_and(|bytes| host_checksum(&bytes) == *checksum)
        });
        let changed =
            changed.map(|(name, ..)| format!("the program changed {{{name}}}, which is an input"));
        Ok(changed.or(self.fault.clone()))
    }
}
