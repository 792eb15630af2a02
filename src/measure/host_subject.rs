//! A problem's function on the host, as a subject. It gives the `cpu` row.

use std::{
    hint::black_box,
    sync::Arc,
    time::{Duration, Instant},
};

use rayon::prelude::*;

use super::{
    checksums::host_checksum,
    probes::flush_bytes,
    subject::{Running, Subject, TimedRun, Timer},
};
use crate::{
    Block, Result,
    case::{Clock, Problem},
    device::host,
};

pub struct HostSubject {
    problem: Arc<dyn Problem>,
    inputs: Arc<[Block]>,
    output: Block,
    /// Reading this flushes the caches.
    filler: Vec<u64>,
}

impl HostSubject {
    pub fn new(problem: Arc<dyn Problem>, inputs: Arc<[Block]>) -> Self {
        let output = Block::zeroed(problem.layout().output_bytes() as usize);
        Self { problem, inputs, output, filler: Vec::new() }
    }
}

impl Subject for HostSubject {
    fn reset(&mut self, poison: u8) -> Result<()> {
        self.output.fill(poison);
        Ok(())
    }

    fn takes_poison(&self) -> bool {
        true
    }

    /// A reference may take long, and is not held to the time-out until it is sampled.
    fn first_run(&mut self, _: Running<'_>) -> Result<()> {
        self.timed_run(false).map(drop)
    }

    fn flush_cache(&mut self) -> Result<()> {
        if self.filler.is_empty() {
            self.filler = vec![1; flush_bytes(host()) / size_of::<u64>()];
        }
        black_box(self.filler.par_iter().sum::<u64>());
        Ok(())
    }

    fn timer(&self) -> Timer {
        Timer { tick_ns: host().timer_resolution_ns, holds: false, warms_up: true }
    }

    fn clock(&self) -> Clock {
        Clock::Host
    }

    fn timed_run(&mut self, _: bool) -> Result<TimedRun> {
        let (inputs, start) = (Block::views(&self.inputs), Instant::now());
        self.problem.run_on_host(&inputs, &mut self.output)?;
        let wall = start.elapsed();
        Ok(TimedRun { device: Some(wall), wall, ..TimedRun::ZERO })
    }

    fn output_checksums(&mut self) -> Result<Vec<u64>> {
        Ok(vec![host_checksum(&self.output)])
    }

    fn read_output(&mut self, output: &mut [u8]) -> Result<Option<Duration>> {
        output.copy_from_slice(&self.output);
        Ok(None)
    }

    /// Safe Rust cannot write outside its output.
    fn stray_write(&mut self) -> Result<Option<String>> {
        Ok(None)
    }

    fn is_reference(&self) -> bool {
        true
    }
}
