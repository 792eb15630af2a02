//! What the host can do between a plan's launches.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use indexmap::IndexMap;

use super::{Arg, Call, CallArg, Hold, Input, Output, Session};
use crate::Result;

/// How each launch is made.
pub(super) enum Manner<'a> {
    Queued,
    /// Told `false` while the driver may be compiling, and `true` once a kernel has started.
    First(&'a mut dyn FnMut(bool)),
    /// By itself, with its time added to its place.
    Timed(&'a mut [Duration]),
}

/// A loaded plan's launches and buffers, as its host steps see them.
pub struct Steps<'a> {
    session: &'a mut Session,
    manner: Manner<'a>,
    stages: IndexMap<&'static str, Duration>,
    stage_start: Instant,
}

impl<'a> Steps<'a> {
    /// Goes through the loaded plan, and returns the time of each stage that it names.
    pub(super) fn walk(
        session: &'a mut Session,
        manner: Manner<'a>,
    ) -> Result<IndexMap<&'static str, Duration>> {
        let (host, count) = (session.host.clone(), session.calls.len());
        let mut steps =
            Self { session, manner, stages: IndexMap::new(), stage_start: Instant::now() };
        match host {
            Some(host) => host(&mut steps)?,
            None => steps.launch(0..count)?,
        }
        Ok(steps.stages)
    }

    /// Makes these of the plan's launches, and need not wait for them.
    pub fn launch(&mut self, mut launches: Range<usize>) -> Result<()> {
        launches.try_for_each(|launch| self.launch_with(launch, &[]))
    }

    /// The words are further arguments.
    pub fn launch_with(&mut self, launch: usize, words: &[u64]) -> Result<()> {
        let (mut call, device): (Call, _) =
            (self.session.calls[launch].clone(), &mut self.session.device);
        call.args.extend(words.iter().map(|&word| CallArg::Value(word, 8)));
        match &mut self.manner {
            Manner::Queued => device.submit(&call),
            Manner::First(running) => {
                running(false);
                device.first_run(&call, &mut || running(true))
            }
            Manner::Timed(times) => device
                .run(&[call], 1, Hold::No)
                .map(|ran| times[launch] += ran.device_time.unwrap_or_default()),
        }
    }

    /// Reads the start of a buffer, once all launches have ended.
    pub fn read(&mut self, buffer: Arg, bytes: &mut [u8]) -> Result<()> {
        self.session.read(buffer, &Output::copy(), bytes)
    }

    /// Writes the start of a buffer, once all launches have ended.
    pub fn write(&mut self, buffer: Arg, bytes: &[u8]) -> Result<()> {
        let buffer = self.session.buffer(buffer, bytes.len());
        self.session.upload(buffer, &Input::copy(bytes))
    }

    /// Puts the time since the last stage ended down to this one.
    pub fn end_stage(&mut self, name: &'static str) {
        *self.stages.entry(name).or_default() +=
            std::mem::replace(&mut self.stage_start, Instant::now()).elapsed();
    }
}
