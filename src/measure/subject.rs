//! What the harness times. Checking, sampling and recording are the same for every subject.

use std::{ops::Add, sync::Arc, time::Duration};

use super::protocol::Profile;
use crate::{
    Block, Result,
    case::{Cache, Clock},
    device::Element,
    results::{Details, Readings},
    runtime::Layout,
    user::Tolerance,
};

/// Told `true` when a subject starts to run, and `false` when the host starts on other slow work.
pub type Running<'a> = &'a mut dyn FnMut(bool);

/// One case's work, with its inputs in place. It can run any number of times.
pub trait Subject {
    /// Takes away all that earlier runs have left, and waits for that.
    fn reset(&mut self, poison: u8) -> Result<()>;

    /// Whether `reset` puts the poison anywhere.
    fn takes_poison(&self) -> bool;

    /// An untimed run, during which a driver may still compile.
    fn first_run(&mut self, running: Running<'_>) -> Result<()>;

    /// Whether the next run would also fill tables that later runs reuse, and so must not be a sample.
    /// Each turn has new buffers, so this can happen in any turn.
    fn has_tables_to_fill(&self) -> bool {
        false
    }

    /// Pushes the subject's data out of the caches.
    fn flush_cache(&mut self) -> Result<()>;

    fn timer(&self) -> Timer;

    /// What its last run was timed by.
    fn clock(&self) -> Clock;

    /// Times one run, with the device held back if it is told to.
    fn timed_run(&mut self, is_held: bool) -> Result<TimedRun>;

    /// A checksum of each output. They compare within one kind of subject and device only.
    fn output_checksums(&mut self) -> Result<Vec<u64>>;

    /// Reads the whole output. Returns how long that took, if it was a transfer.
    fn read_output(&mut self, output: &mut [u8]) -> Result<Option<Duration>>;

    /// Whether an output's floats are known to be within the tolerance, without being read.
    fn is_close(
        &mut self,
        _output: usize,
        _: Element,
        _right: &Arc<Block>,
        _: Tolerance,
    ) -> Result<bool> {
        Ok(false)
    }

    /// Says where any run so far has written that it must not.
    fn stray_write(&mut self) -> Result<Option<String>>;

    /// Whether its output is the problem's reference.
    fn is_reference(&self) -> bool {
        false
    }

    fn sensors(&mut self) -> Option<Readings> {
        None
    }

    /// What each of several devices had of the last run.
    fn shares(&self) -> Vec<u64> {
        Vec::new()
    }

    /// The further runs that `details` needs.
    fn profiling_runs(&self) -> Vec<ProfilingRun> {
        Vec::new()
    }

    fn run_profiled(&mut self, _: ProfilingRun) -> Result<()> {
        Ok(())
    }

    fn details(&mut self, _: &Profile, _: &Layout, _: Cache, _: Running<'_>) -> Result<Details> {
        Ok(Details::default())
    }
}

impl dyn Subject + '_ {
    /// An untimed run from this poison.
    pub fn run_untimed(&mut self, poison: u8, running: Running<'_>) -> Result<()> {
        self.reset(poison)?;
        self.first_run(running).inspect(|()| running(false))
    }
}

#[derive(Clone, Copy)]
pub enum ProfilingRun {
    /// Times the stages that a plan's host steps name.
    Stages,
    /// Times each launch by itself.
    Launches,
}

/// How a subject can be timed.
#[derive(Clone, Copy)]
pub struct Timer {
    pub tick_ns: u64,
    /// Whether the device must be held back while the host submits.
    pub holds: bool,
    /// Whether a turn starts with runs that do not count. A new process would gain nothing by them.
    pub warms_up: bool,
}

pub struct TimedRun {
    /// `None` if the device's clock ran backwards, or the host submitted too late.
    pub device: Option<Duration>,
    pub wall: Duration,
    pub is_throttled: bool,
    /// The samples that a program printed, which take the place of `device`.
    pub printed_ns: Vec<u64>,
}

impl TimedRun {
    pub const ZERO: Self = Self {
        device: Some(Duration::ZERO),
        wall: Duration::ZERO,
        is_throttled: false,
        printed_ns: Vec::new(),
    };
}

impl Add for TimedRun {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            device: self.device.zip(other.device).map(|(own, other)| own + other),
            wall: self.wall + other.wall,
            is_throttled: self.is_throttled || other.is_throttled,
            printed_ns: [self.printed_ns, other.printed_ns].concat(),
        }
    }
}
