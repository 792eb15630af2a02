//! Times a subject. Each run starts from reset memory and is checked, both outside its time.

use std::time::{Duration, Instant};

use super::{
    checker::Checker,
    protocol::{Failure, Samples, Sampling},
    sampling::take_turn,
    subject::{Running, Subject, TimedRun},
};
use crate::{Result, block::POISONS, case::Cache};

/// The supervisor hears at least this often that runs go on.
const HEARTBEAT: Duration = Duration::from_millis(20);

pub struct CheckedRuns<'a> {
    pub subject: &'a mut dyn Subject,
    pub checker: &'a mut dyn Checker,
    pub sampling: &'a Sampling,
    /// How often this worker has run the case. It picks the poison.
    pub runs: &'a mut usize,
}

impl CheckedRuns<'_> {
    /// `work` runs the subject once.
    fn run<T>(
        &mut self,
        running: Running<'_>,
        work: impl FnOnce(&mut dyn Subject, Running<'_>) -> Result<T>,
    ) -> Result<T, Failure> {
        let poison = POISONS[*self.runs % POISONS.len()];
        *self.runs += 1;
        self.subject.reset(poison)?;
        let outcome = work(self.subject, running)?;
        if self.subject.clock() != self.sampling.clock {
            return Err(Failure::wrong("the program prints `time_ns=` in some runs only"));
        }
        let checksums = self.subject.output_checksums()?.into_iter().zip(&self.sampling.checksums);
        let differing = checksums.enumerate().filter_map(|(index, (found, right))| {
            right.is_some_and(|right| right != found).then_some(index)
        });
        let differing = Vec::from_iter(differing);
        if !differing.is_empty() {
            running(false);
            // A stray write into an input would be the cause of a wrong output.
            let verdict = self.checker.check_again(self.subject, &differing, poison, running);
            verdict
                .or_else(|wrong| self.checker.check_stray_writes(self.subject).and(Err(wrong)))?;
            running(true);
        }
        Ok(outcome)
    }

    pub fn take_turn(&mut self, running: Running<'_>) -> Result<Samples, Failure> {
        let Sampling { turn, cache, profile, .. } = self.sampling;
        let flush = |subject: &mut dyn Subject| match cache {
            Cache::Cold => subject.flush_cache(),
            Cache::Warm => Ok(()),
        };
        // The driver may compile at a first launch, which must not count as a hang.
        flush(self.subject)?;
        if *self.runs == 0 || self.subject.has_tables_to_fill() {
            self.run(running, |subject, running| subject.first_run(running))?;
        }
        running(true);
        let mut last_heartbeat = Instant::now();
        let mut samples = take_turn(turn, self.subject.timer(), |repeats, is_held| {
            (0..repeats).try_fold(TimedRun::ZERO, |sum, _| {
                if last_heartbeat.elapsed() > HEARTBEAT {
                    running(true);
                    last_heartbeat = Instant::now();
                }
                let run = self.run(running, |subject, _| {
                    flush(subject)?;
                    subject.timed_run(is_held)
                });
                run.map(|run| sum + run)
            })
        })?;
        samples.details.sensors = self.subject.sensors();
        if let Some(profile) = profile {
            for kind in self.subject.profiling_runs() {
                running(true);
                self.run(running, |subject, _| subject.run_profiled(kind))?;
            }
            let details =
                self.subject.details(profile, &self.checker.problem().layout(), *cache, running)?;
            samples.append(Samples { details, ..Samples::default() });
        }
        samples.details.shares = self.subject.shares();
        // Nothing restores read-only memory, so one look covers all runs of the turn.
        running(false);
        self.checker.check_stray_writes(self.subject).map(|()| samples)
    }
}
