//! A call from and to the host's memory, as a subject: the problem's own function for the `cpu` row, or
//! the library's call on several devices.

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
    Block, Engine, Result,
    case::{Clock, Problem},
    device::host,
    workloads::split::{SplitCall, split_call},
};

pub struct HostSubject {
    problem: Arc<dyn Problem>,
    /// Takes the place of the problem's own function.
    split: Option<(Engine, SplitCall)>,
    /// What each member had been given before the last run.
    earlier_work: Vec<u64>,
    inputs: Arc<[Block]>,
    output: Block,
    /// Reading this flushes the caches.
    filler: Vec<u64>,
}

impl HostSubject {
    pub fn new(problem: Arc<dyn Problem>, inputs: Arc<[Block]>) -> Self {
        let output = Block::zeroed(problem.layout().output_bytes() as usize);
        Self { problem, split: None, earlier_work: Vec::new(), inputs, output, filler: Vec::new() }
    }

    /// The same problem, divided among the engine's members.
    pub fn split_over(self, engine: Engine) -> Result<Self> {
        let call = split_call(&*self.problem, engine.devices().count())?;
        Ok(Self { split: Some((engine, call)), ..self })
    }

    fn work_by_device(&self) -> Vec<u64> {
        self.engine().map_or_else(Vec::new, Engine::work_by_device)
    }

    fn engine(&self) -> Option<&Engine> {
        self.split.as_ref().map(|(engine, _)| engine)
    }
}

impl Subject for HostSubject {
    fn reset(&mut self, poison: u8) -> Result<()> {
        self.output.fill(poison);
        self.engine().map_or(Ok(()), |engine| engine.poison_memory(poison))
    }

    fn takes_poison(&self) -> bool {
        true
    }

    /// A reference may take long, and is not held to the time-out until it is sampled. Each member
    /// gets a share of this run, so that all are checked.
    fn first_run(&mut self, _: Running<'_>) -> Result<()> {
        self.engine().inspect(|engine| engine.forget_speeds());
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
        self.earlier_work = self.work_by_device();
        let (inputs, start) = (Block::views(&self.inputs), Instant::now());
        match &self.split {
            Some((engine, call)) => call(engine, &inputs, &mut self.output)?,
            None => self.problem.run_on_host(&inputs, &mut self.output)?,
        }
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

    /// Safe Rust cannot write outside its output, and an engine's buffers have no guards.
    fn stray_write(&mut self) -> Result<Option<String>> {
        Ok(None)
    }

    fn is_reference(&self) -> bool {
        self.split.is_none()
    }

    fn shares(&self) -> Vec<u64> {
        self.work_by_device().iter().zip(&self.earlier_work).map(|(now, then)| now - then).collect()
    }
}
