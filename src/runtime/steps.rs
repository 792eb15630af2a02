//! What the host can do between a plan's launches.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use indexmap::IndexMap;

use super::{Arg, Input, Output, bound_plan::BoundPlan};
use crate::{
    Block, Result,
    device::{CallArg, Hold},
};

/// The time of each stage that a plan's host steps name.
pub type StageTimes = IndexMap<&'static str, Duration>;

pub enum LaunchMode<'a> {
    Queued,
    /// Told `false` while the driver may be compiling, and `true` once a kernel has started.
    First(&'a mut dyn FnMut(bool)),
    /// Each launch runs by itself, and its time is added to its place.
    Timed(&'a mut [Duration]),
}

/// A plan's launches and buffers, as its host steps see them.
pub struct Steps<'a> {
    plan: &'a BoundPlan<'a>,
    mode: LaunchMode<'a>,
    stages: StageTimes,
    stage_start: Instant,
}

impl<'a> Steps<'a> {
    /// Goes through the plan. One with host steps gives its output.
    pub(super) fn run(
        plan: &'a BoundPlan<'a>,
        mode: LaunchMode<'a>,
    ) -> Result<(Option<Block>, StageTimes)> {
        let mut steps = Steps { plan, mode, stages: IndexMap::new(), stage_start: Instant::now() };
        let output = match &plan.prepared.plan.host {
            Some(host) => Some(host(&mut steps)?),
            None => steps.launch(0..plan.calls.len()).map(|()| None)?,
        };
        Ok((output, steps.stages))
    }

    /// Whether the plan has yet to run on these buffers. A later run has the same inputs, and finds
    /// the plan's `kept_scratch` as the last one left it.
    pub fn is_first_run(&self) -> bool {
        !self.plan.has_run
    }

    /// Makes these of the plan's launches, and need not wait for them.
    pub fn launch(&mut self, mut launches: Range<usize>) -> Result<()> {
        launches.try_for_each(|launch| self.launch_with(launch, &[]))
    }

    /// Makes one launch, with the words as further arguments.
    pub fn launch_with(&mut self, launch: usize, words: &[u64]) -> Result<()> {
        let (mut call, device) = (self.plan.calls[launch].clone(), &self.plan.context.device);
        call.args.extend(words.iter().map(|&word| CallArg::Value(word, size_of::<u64>())));
        match &mut self.mode {
            LaunchMode::Queued => device.submit(&call),
            LaunchMode::First(running) => {
                running(false);
                device.first_run(&call, &mut || running(true))
            }
            LaunchMode::Timed(times) => device
                .time(&[call], 1, Hold::No)
                .map(|timing| times[launch] += timing.device_time.unwrap_or_default()),
        }
    }

    /// Reads the start of a buffer, once all launches have ended.
    pub fn read(&mut self, buffer: Arg, bytes: &mut [u8]) -> Result<()> {
        self.plan.context.read(self.plan.storage(buffer), &Output::copy(), bytes)
    }

    /// Writes the start of a scratch buffer, after all launches so far.
    pub fn write(&mut self, buffer: Arg, bytes: &[u8]) -> Result<()> {
        let target = self.plan.storage(buffer);
        self.plan.context.write(target.buffer(), &Input::copy(bytes).secret_if(target.is_secret()))
    }

    /// An input that the plan lists in `host_inputs`. Panics for any other.
    pub fn host_input(&self, index: usize) -> &'a [u8] {
        self.plan.storage(Arg::Input(index)).host_bytes()
    }

    /// Counts the time since the last stage ended for this one.
    pub fn end_stage(&mut self, name: &'static str) {
        *self.stages.entry(name).or_default() +=
            std::mem::replace(&mut self.stage_start, Instant::now()).elapsed();
    }
}
