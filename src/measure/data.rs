//! A problem's data on the host, and the reference that the host works out for it.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use rayon::prelude::*;

use super::{
    check::{SampledCheck, first_difference},
    protocol::{Run, Samples, Verdict},
    sampling::{Lap, Timer, take_turn},
};
use crate::{
    Block, Error, Result,
    block::POISON,
    device::{Backend, DeviceInfo, Program, flush_bytes, host},
    results::{Cache, Case, Verified},
    workloads::{Finding, Problem},
};

/// A reference that takes longer on all cores gives way to a sampled check.
const FULL_CHECK_LIMIT: Duration = Duration::from_secs(5);

pub struct Data {
    /// The case that ran last.
    pub case: Case,
    pub seed: u64,
    pub problem: Box<dyn Problem>,
    pub inputs: Vec<Block>,
    pub expected: Option<Block>,
    /// The programs that `expected` came from, if it came from a device.
    pub expected_from: Vec<Program>,
    pub output: Block,
}

impl Data {
    pub fn new(run: &Run, problem: Box<dyn Problem>) -> Result<Self> {
        let mut inputs = problem.random_inputs(run.seed);
        problem.judge().map_or(Ok(()), |judge| judge.read_files(&mut inputs))?;
        let output = Block::zeroed(problem.layout().output_bytes() as usize);
        Ok(Self {
            case: run.case.clone(),
            seed: run.seed,
            problem,
            inputs,
            expected: None,
            expected_from: vec![],
            output,
        })
    }

    pub fn suits(&self, run: &Run, problem: &dyn Problem) -> bool {
        let key = |problem: &dyn Problem| problem.judge().map(|judge| judge.input_key());
        self.case.has_problem_of(&run.case)
            && self.seed == run.seed
            && key(&*self.problem) == key(problem)
    }

    /// The first run on the host is the reference for all other cases.
    pub fn run_on_host(&mut self, run: &Run, running: &mut dyn FnMut(bool)) -> Result<Samples> {
        let inputs = Block::views(&self.inputs);
        if run.afresh {
            self.output.fill(POISON);
        }
        let Some(turn) = &run.turn else {
            self.problem.reference(&inputs, &mut self.output);
            if self.problem.judge().is_none() {
                self.expected.get_or_insert_with(|| self.output.clone());
            }
            return Ok(Samples::default());
        };
        let sweep =
            vec![1u64; if run.cache == Cache::Cold { flush_bytes(&run.device) / 8 } else { 0 }];
        let timer = Timer {
            tick_ns: run.device.timer_resolution_ns,
            batches: sweep.is_empty(),
            holds: false,
        };
        running(true);
        take_turn(turn, timer, |repeats, _| {
            black_box(sweep.par_iter().sum::<u64>());
            let start = Instant::now();
            (0..repeats).for_each(|_| self.problem.reference(&inputs, &mut self.output));
            let wall = start.elapsed();
            Ok(Lap { device: Some(wall), wall, is_throttled: false })
        })
    }

    pub fn verdict(&mut self, agreed: Option<&[u64]>) -> Result<Verdict, String> {
        let (problem, inputs) = (&*self.problem, Block::views(&self.inputs));
        if let Some(judge) = problem.judge() {
            return judge.verdict(&inputs, &self.output, self.expected.as_deref()).map(
                |Finding { verified, figures }| Verdict { figures, ..Verdict::alone(verified) },
            );
        }
        let layout = problem.layout();
        // A sample of one record is the whole.
        let is_quick = layout.records == 1
            || problem.reference_cost() / host().compute_units <= FULL_CHECK_LIMIT;
        if self.expected.is_none() && (is_quick || self.case.device.backend == Backend::Cpu) {
            problem.reference(&inputs, self.expected.insert(Block::zeroed(self.output.len())));
        }
        let Some(expected) = &self.expected else {
            let check = SampledCheck { problem, layout, inputs, output: &self.output };
            return check.verdict(self.seed, agreed);
        };
        let right = Verdict::alone(Verified::Full);
        first_difference(&self.output, expected, layout.record_bytes).map_or(Ok(right), Err)
    }
}

/// The host holds the inputs, the output and the reference, and a processor's buffers too.
pub fn check_host_memory(problem: &dyn Problem, device: &DeviceInfo) -> Result<()> {
    let layout = problem.layout();
    let copies = if device.is_processor && device.id.backend != Backend::Cpu { 2 } else { 1 };
    let needed = copies * layout.data_bytes().iter().sum::<u64>() + layout.output_bytes();
    // A tenth is left for the drivers and the system.
    let usable = host().memory_bytes / 10 * 9;
    match needed > usable {
        true => Err(Error::Unsupported(format!(
            "needs {} MiB of host memory, and the machine has {} to spare",
            needed >> 20,
            usable >> 20
        ))),
        false => Ok(()),
    }
}
