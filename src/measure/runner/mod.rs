//! Runs the cases of each problem: a check, shuffled rounds of samples, and a second check.

use std::time::Duration;

use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::{
    Summary,
    protocol::{Executor, Failure, Reply, Request, Run, Samples, Turn},
};
use crate::{
    Result,
    config::{Options, ProblemCases},
    device::{Backend, DeviceInfo, Selector, host},
    results::{Case, Record, Status, Timing, Verified},
    workloads::Problem,
};

/// At most this many cases share their rounds, which bounds the work that a kill loses.
const GROUP_SIZE: usize = 32;

/// Unless the user names it, a processor skips a case that would take longer.
const PROCESSOR_LIMIT: Duration = Duration::from_secs(60);

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

pub trait Observer {
    /// A case has ended. A later record of the same case replaces this one.
    fn record(&mut self, record: &Record) -> Result<()>;

    /// `cases` of the problem's are done, counting parts of those that are being sampled.
    fn progress(&mut self, cases: f64);
}

pub struct Runner<'a, E> {
    pub executor: E,
    pub options: &'a Options,
    pub devices: &'a [DeviceInfo],
    pub selectors: &'a [Selector],
}

/// A case that is under way.
struct Trial<'a> {
    case: Case,
    device: &'a DeviceInfo,
    samples: Samples,
    /// Which of the agreed outputs it last matched.
    generation: usize,
}

/// The state of one problem.
struct Course<'a> {
    problem: Box<dyn Problem>,
    observer: &'a mut dyn Observer,
    ended: usize,
    /// The fingerprints that sampled cases must match, and the rows that rest on them.
    agreed: Option<Vec<u64>>,
    agreeing: Vec<Case>,
    /// How often the agreed output has turned out to be wrong.
    generation: usize,
}

const OVERRULED: &str = "its output differs from one that is right at that place";

impl<E: Executor> Runner<'_, E> {
    pub fn run(&mut self, cases: &ProblemCases, observer: &mut dyn Observer) -> Result<()> {
        let problem = cases.workload.problem(&cases.settings)?;
        let mut course =
            Course { problem, observer, ended: 0, agreed: None, agreeing: vec![], generation: 0 };
        for device in self.devices {
            for group in Vec::from_iter(cases.tunings_on(device)).chunks(GROUP_SIZE) {
                let trials = group.iter().map(|tuning| Trial {
                    case: Case::new(cases.workload.name(), &cases.settings, device.id, tuning),
                    device,
                    samples: Samples::default(),
                    generation: 0,
                });
                self.run_group(trials.collect(), &mut course)?;
            }
        }
        Ok(())
    }

    fn run_group(&mut self, trials: Vec<Trial<'_>>, course: &mut Course<'_>) -> Result<()> {
        let mut checked = Vec::new();
        for mut trial in trials {
            let outcome = match self.too_slow(&*course.problem, trial.device) {
                Some(skip) => Err(skip),
                None => self.check(&mut trial, None, course)?,
            };
            match outcome {
                Ok(_) => checked.push(trial),
                Err(failure) => course.fail(trial.case, failure)?,
            }
        }
        for mut trial in self.sample_in_rounds(checked, course)? {
            let last_turn = trial.samples.last_turn();
            let outcome = match trial.generation == course.generation {
                true => self.check(&mut trial, Some(last_turn), course)?,
                false => Err(Failure::new(Status::Wrong, OVERRULED)),
            };
            match outcome {
                Ok(verified) => course.pass(trial, verified)?,
                Err(failure) => course.fail(trial.case, failure)?,
            }
        }
        Ok(())
    }

    /// Returns the trials that did not fail.
    fn sample_in_rounds<'a>(
        &mut self,
        trials: Vec<Trial<'a>>,
        course: &mut Course<'_>,
    ) -> Result<Vec<Trial<'a>>> {
        let mut rng = ChaCha8Rng::seed_from_u64(self.options.seed);
        let mut slots: Vec<Option<Trial<'_>>> = trials.into_iter().map(Some).collect();
        let mut order = Vec::from_iter(0..slots.len());
        while !order.is_empty() {
            order.shuffle(&mut rng);
            for index in std::mem::take(&mut order) {
                let Some(trial) = &mut slots[index] else { continue };
                let tick_ns = trial.device.timer_resolution_ns;
                let Some(turn) = trial.samples.next_turn(self.options, tick_ns) else { continue };
                let run = self.request(trial, false, Some(turn));
                match self.fairly(|runner| runner.sample(&run, &*course.problem)) {
                    Ok(samples) => trial.samples.append(samples),
                    Err(failure) => {
                        course.fail(trial.case.clone(), failure)?;
                        slots[index] = None;
                    }
                }
                order.push(index);
                let parts =
                    slots.iter().flatten().map(|trial| trial.samples.progress(self.options));
                course.observer.progress(course.ended as f64 + parts.sum::<f64>());
            }
        }
        Ok(slots.into_iter().flatten().collect())
    }

    /// Runs the case on a poisoned output, and inspects that.
    fn check(
        &mut self,
        trial: &mut Trial<'_>,
        turn: Option<Turn>,
        course: &mut Course<'_>,
    ) -> Result<Result<Verified, Failure>> {
        let (run, inspect) =
            (self.request(trial, true, turn), Request::Inspect(course.agreed.clone()));
        let outcome = self.fairly(|runner| {
            let samples = runner.sample(&run, &*course.problem)?;
            match runner.executor.ask(&inspect, DEFAULT_TIMEOUT)? {
                Reply::Checked(verdict) => Ok((samples, verdict)),
                other => Err(unexpected(&other)),
            }
        });
        let (samples, verdict) = match outcome {
            Ok(checked) => checked,
            Err(failure) => return Ok(Err(failure)),
        };
        if verdict.overrules {
            course.retract()?;
            if run.turn.is_some() {
                return Ok(Err(Failure::new(Status::Wrong, "its output changes from run to run")));
            }
        }
        course.agreed = verdict.fingerprints;
        trial.generation = course.generation;
        trial.samples.append(samples);
        Ok(Ok(verdict.verified))
    }

    /// A crash may be the late effect of another case's stray write, so only a second one, in a
    /// new worker, counts. A case that gave a wrong result may have damaged its worker too.
    fn fairly<T>(&mut self, step: impl Fn(&mut Self) -> Result<T, Failure>) -> Result<T, Failure> {
        let outcome = match step(self) {
            Err(Failure { status: Status::Crashed, .. }) => step(self),
            outcome => outcome,
        };
        if let Err(Failure { status: Status::Wrong, .. }) = outcome {
            self.executor.restart();
        }
        outcome
    }

    fn request(&self, trial: &Trial<'_>, afresh: bool, turn: Option<Turn>) -> Run {
        let (case, device) = (trial.case.clone(), trial.device.clone());
        Run { case, device, seed: self.options.seed, afresh, turn }
    }

    fn sample(&mut self, run: &Run, problem: &dyn Problem) -> Result<Samples, Failure> {
        let by_estimate = || DEFAULT_TIMEOUT.max(10 * estimate(problem, &run.device));
        let turn_time = run.turn.as_ref().map_or(Duration::ZERO, |turn| turn.max_time);
        let timeout = self.options.timeout.unwrap_or_else(by_estimate) + turn_time;
        match self.executor.ask(&Request::Run(Box::new(run.clone())), timeout)? {
            Reply::Ran(samples) => Ok(samples),
            other => Err(unexpected(&other)),
        }
    }

    fn too_slow(&self, problem: &dyn Problem, device: &DeviceInfo) -> Option<Failure> {
        let is_named = self.selectors.iter().any(|s| *s != Selector::All && s.matches(device.id));
        let seconds =
            estimate(problem, device).as_secs_f64() * (self.options.min_samples() + 1) as f64;
        (device.is_processor && !is_named && seconds > PROCESSOR_LIMIT.as_secs_f64()).then(|| {
            let (minutes, id) = ((seconds / 60.0).ceil(), device.id);
            let note = format!("would take about {minutes} minutes; `--device {id}` runs it");
            Failure::new(Status::Skipped, note)
        })
    }
}

/// A rough and generous time for one run. A GPU is taken to be no faster than the host's cores.
fn estimate(problem: &dyn Problem, device: &DeviceInfo) -> Duration {
    let cores = if device.is_processor { device.compute_units } else { host().compute_units };
    problem.reference_cost() / cores.max(1)
}

fn unexpected(reply: &Reply) -> Failure {
    Failure::new(Status::Crashed, format!("the worker answered {reply:?}"))
}

impl Course<'_> {
    fn pass(&mut self, trial: Trial<'_>, verified: Verified) -> Result<()> {
        let Samples { device_ns, wall_ns, batch, backwards, .. } = trial.samples;
        let mut notes = Vec::new();
        if trial.case.device.backend == Backend::Cpu {
            notes.push(self.problem.reference_library().to_owned());
        }
        if batch > 1 {
            notes.push(format!("each sample is the mean of {batch} runs"));
        }
        if backwards > 0 {
            notes.push(format!("dropped {backwards} samples whose clock ran backwards"));
        }
        if verified == Verified::Sampled {
            self.agreeing.push(trial.case.clone());
        }
        let wall_p50_ns = Summary::of(&wall_ns, true).map_or(0, |summary| summary.p50);
        let timing = Timing { verified, batch, wall_p50_ns, samples_ns: device_ns };
        self.end(trial.case, Status::Ok, notes.join("; "), Some(timing))
    }

    fn fail(&mut self, case: Case, failure: Failure) -> Result<()> {
        self.end(case, failure.status, failure.note, None)
    }

    fn end(
        &mut self,
        case: Case,
        status: Status,
        note: String,
        timing: Option<Timing>,
    ) -> Result<()> {
        self.ended += 1;
        self.observer.progress(self.ended as f64);
        let items = self.problem.layout().items;
        self.observer.record(&Record { case, status, note, items, timing })
    }

    /// The agreed output was wrong where no sample fell, and so is every row that matched it.
    fn retract(&mut self) -> Result<()> {
        (self.agreed, self.generation) = (None, self.generation + 1);
        for case in std::mem::take(&mut self.agreeing) {
            self.ended -= 1;
            self.fail(case, Failure::new(Status::Wrong, OVERRULED))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
