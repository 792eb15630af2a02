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
    /// Each launch runs by itself. The function is called with `false` while the driver may be
    /// compiling, and with `true` once a kernel has started.
    First(&'a mut dyn FnMut(bool)),
    /// Each launch runs by itself, and its time is added to its entry in the slice.
    Timed(&'a mut [Duration]),
}

/// The handle through which a plan's [`HostSteps`](super::HostSteps) start its launches, and read
/// and write its buffers.
pub struct Steps<'a> {
    plan: &'a BoundPlan<'a>,
    mode: LaunchMode<'a>,
    stages: StageTimes,
    stage_start: Instant,
}

impl<'a> Steps<'a> {
    /// Runs the whole plan. If it has host steps, their output is returned.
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

    /// Whether this is the plan's first run on these buffers. A later run has the same inputs, and
    /// finds the plan's `kept_scratch` as the previous run left it.
    pub fn is_first_run(&self) -> bool {
        !self.plan.has_run
    }

    /// Starts this range of the plan's launches. It may return before they have finished.
    pub fn launch(&mut self, mut launches: Range<usize>) -> Result<()> {
        launches.try_for_each(|launch| self.launch_with(launch, &[]))
    }

    /// Starts one launch, with these words appended to its arguments.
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

    /// Waits for all launches so far, and fills `bytes` from the beginning of a buffer.
    pub fn read(&mut self, buffer: Arg, bytes: &mut [u8]) -> Result<()> {
        self.plan.context.read(self.plan.storage(buffer), &Output::copy(), bytes)
    }

    /// Copies `bytes` to the beginning of a scratch buffer, after all launches so far.
    pub fn write(&mut self, buffer: Arg, bytes: &[u8]) -> Result<()> {
        let target = self.plan.storage(buffer);
        self.plan.context.write(target.buffer(), &Input::copy(bytes).secret_if(target.is_secret()))
    }

    /// Returns the bytes of an input that the plan lists in `host_inputs`. Panics for any other
    /// input.
    pub fn host_input(&self, index: usize) -> &'a [u8] {
        self.plan.storage(Arg::Input(index)).host_bytes()
    }

    /// Ends a stage of the plan. The time since the previous stage ended is reported under this
    /// name.
    pub fn end_stage(&mut self, name: &'static str) {
        *self.stages.entry(name).or_default() +=
            std::mem::replace(&mut self.stage_start, Instant::now()).elapsed();
    }
}
