//! Runs the cases of each problem: a check, shuffled rounds of samples, and a second check.

mod course;
mod explorer;
mod race;

use std::time::Duration;

use course::{Course, OVERRULED};
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::{
    Summary,
    protocol::{Executor, Failure, Profile, Reply, Request, Run, Samples, Turn},
};
use crate::{
    Result,
    config::{Options, ProblemCases},
    device::{Backend, Ceilings, DeviceInfo, Selector, host},
    results::{Case, Record, Status, Verified},
    workloads::{Problem, Tuning},
};

/// At most this many cases share their rounds, which bounds the work that a kill loses.
const GROUP_SIZE: usize = 32;

/// Unless the user names it, a processor skips a case that would take longer.
const PROCESSOR_LIMIT: Duration = Duration::from_secs(60);

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Measuring energy takes about a third of this. A case is spared it if its budget is smaller, or if it
/// was sampled for less and another of its round is faster.
const LEAST_TIME_FOR_ENERGY: Duration = Duration::from_secs(1);

pub trait Observer: Sync {
    /// Whether the case has its record from an earlier run.
    fn has(&self, case: &Case) -> bool;

    /// A case has ended. A later record of the same case replaces this one.
    fn record(&self, record: &Record) -> Result<()>;

    /// The cases that are being sampled add up to this many whole ones.
    fn progress(&self, cases: f64);
}

pub struct Runner<'a, E> {
    pub executor: E,
    pub options: &'a Options,
    pub selectors: &'a [Selector],
    pub ceilings: &'a [Ceilings],
    /// What all turns so far have taken.
    pub time_sampling: Duration,
}

impl<'a, E> Runner<'a, E> {
    pub fn new(
        executor: E,
        options: &'a Options,
        selectors: &'a [Selector],
        ceilings: &'a [Ceilings],
    ) -> Self {
        Self { executor, options, selectors, ceilings, time_sampling: Duration::ZERO }
    }
}

/// A case that is under way.
struct Trial<'a> {
    case: Case,
    device: &'a DeviceInfo,
    samples: Samples,
    /// Which of the agreed outputs it last matched.
    generation: usize,
    remark: Option<&'static str>,
    /// Whether no case of its round is known to be faster.
    leads: bool,
}

impl Trial<'_> {
    fn summary(&self) -> Option<Summary> {
        Summary::of(&self.samples.device_ns, true)
    }

    fn median(&self) -> Option<u64> {
        self.summary().map(|summary| summary.p50)
    }
}

impl<E: Executor> Runner<'_, E> {
    /// Runs the problem on one device after another.
    pub fn run(
        &mut self,
        cases: &ProblemCases,
        devices: &[DeviceInfo],
        observer: &dyn Observer,
    ) -> Result<()> {
        let course = &mut Course::new(cases, observer)?;
        for device in devices {
            let is_due = |tuning: &Tuning| !observer.has(&cases.case(device, tuning));
            let mut tunings = cases
                .tunings_on(device)
                .filter(|tuning| tuning.as_ref().map_or(true, is_due))
                .peekable();
            while tunings.peek().is_some() {
                let group: Vec<Tuning> =
                    tunings.by_ref().take(GROUP_SIZE).collect::<Result<_>>()?;
                self.build(&group, device, course);
                let trials = group
                    .iter()
                    .filter_map(|tuning| self.begin(tuning, device, course).transpose());
                let mut trials = trials.collect::<Result<_>>()?;
                while self.sample_round(&mut trials, usize::MAX, course)? {}
                let best = trials.iter().map(Trial::median).min();
                for trial in trials {
                    self.finish(Trial { leads: Some(trial.median()) == best, ..trial }, course)?;
                }
            }
        }
        Ok(())
    }

    /// Builds side by side. What fails shows later, in the cases that it affects.
    fn build(&mut self, tunings: &[Tuning], device: &DeviceInfo, course: &Course<'_>) {
        if device.id.backend != Backend::Cpu
            && tunings.len() > 1
            && self.too_slow(&*course.problem, device).is_none()
        {
            let cases = tunings.iter().map(|tuning| course.cases.case(device, tuning)).collect();
            let _ = self.executor.ask(
                &Request::Build(course.cases.workload.clone(), device.clone(), cases),
                DEFAULT_TIMEOUT,
            );
        }
    }

    /// The trial, if it passes its first check.
    fn begin<'a>(
        &mut self,
        tuning: &Tuning,
        device: &'a DeviceInfo,
        course: &mut Course<'_>,
    ) -> Result<Option<Trial<'a>>> {
        let case = course.cases.case(device, tuning);
        let mut trial = Trial {
            case,
            device,
            samples: Samples::default(),
            generation: 0,
            remark: None,
            leads: true,
        };
        let outcome = match self.too_slow(&*course.problem, device) {
            Some(skip) => Err(skip),
            None => self.check(&mut trial, None, course)?,
        };
        match outcome {
            Ok(_) => Ok(Some(trial)),
            Err(failure) => course.fail(trial.case, failure).map(|()| None),
        }
    }

    /// Takes the last sample, checks it, and says whether the case ended well.
    fn finish(&mut self, mut trial: Trial<'_>, course: &mut Course<'_>) -> Result<bool> {
        let last_turn = trial.samples.last_turn();
        let outcome = match trial.generation == course.generation {
            true => self.check(&mut trial, Some(last_turn), course)?,
            false => Err(Failure::new(Status::Wrong, OVERRULED)),
        };
        match outcome {
            Ok(verified) => course.pass(trial, verified).map(|()| true),
            Err(failure) => course.fail(trial.case, failure).map(|()| false),
        }
    }

    /// Gives each trial that needs one a turn of up to `most` samples, in a new order, and says
    /// whether any did. Those that fail leave the list.
    fn sample_round(
        &mut self,
        trials: &mut Vec<Trial<'_>>,
        most: usize,
        course: &mut Course<'_>,
    ) -> Result<bool> {
        let taken: usize = trials.iter().map(|trial| trial.samples.device_ns.len()).sum();
        let mut order = Vec::from_iter(0..trials.len());
        order.shuffle(&mut ChaCha8Rng::seed_from_u64(self.options.seed ^ (taken as u64) << 20));
        let (mut any_turn, mut failed) = (false, Vec::new());
        for index in order {
            let trial = &mut trials[index];
            let Some(turn) =
                trial.samples.next_turn(self.options, trial.device.timer_resolution_ns)
            else {
                continue;
            };
            any_turn = true;
            let turn = Turn { max_samples: turn.max_samples.min(most), ..turn };
            let run = Run {
                afresh: false,
                turn: Some(turn),
                ..self.request(&trial.case, trial.device, course)
            };
            match self.fairly(|runner| runner.sample(&run, &*course.problem)) {
                Ok(samples) => trial.samples.append(samples),
                Err(failure) => {
                    course.fail(run.case.clone(), failure)?;
                    failed.push(run.case);
                }
            }
            course
                .observer
                .progress(trials.iter().map(|trial| trial.samples.progress(self.options)).sum());
        }
        trials.retain(|trial| !failed.contains(&trial.case));
        Ok(any_turn)
    }

    /// Runs the case on a poisoned output, and inspects that.
    fn check(
        &mut self,
        trial: &mut Trial<'_>,
        turn: Option<Turn>,
        course: &mut Course<'_>,
    ) -> Result<Result<Verified, Failure>> {
        let profile = turn.as_ref().map(|_| Profile {
            ceilings: self
                .ceilings
                .iter()
                .find(|ceilings| ceilings.device == trial.device.id)
                .cloned(),
            measures_energy: self.options.max_time >= LEAST_TIME_FOR_ENERGY
                && trial.remark.is_none()
                && (trial.leads || trial.samples.spent >= LEAST_TIME_FOR_ENERGY),
        });
        let run = Run { turn, profile, ..self.request(&trial.case, trial.device, course) };
        let inspect = Request::Inspect(course.agreed.clone());
        let outcome = self.fairly(|runner| {
            let samples = runner.sample(&run, &*course.problem)?;
            match runner.executor.ask(&inspect, runner.timeout(&*course.problem, &run.device)) {
                Ok(Reply::Checked(verdict)) => Ok((samples, verdict)),
                Ok(other) => Err(unexpected(&other)),
                Err(failure) if failure.status == Status::Wrong => Err(failure),
                Err(Failure { status, note }) => {
                    Err(Failure::new(status, format!("in the reference: {note}")))
                }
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
        trial.samples.details.download_ns = verdict.download.map(|time| time.as_nanos() as u64);
        trial.samples.details.figures.extend(verdict.figures);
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

    /// For one untimed run, on fresh data.
    fn request(&self, case: &Case, device: &DeviceInfo, course: &Course<'_>) -> Run {
        let (workload, case, device) =
            (course.cases.workload.clone(), case.clone(), device.clone());
        let Options { seed, cache, .. } = *self.options;
        Run { workload, case, device, seed, afresh: true, turn: None, cache, profile: None }
    }

    fn timeout(&self, problem: &dyn Problem, device: &DeviceInfo) -> Duration {
        self.options
            .timeout
            .unwrap_or_else(|| DEFAULT_TIMEOUT.max(estimate(problem, device).saturating_mul(10)))
    }

    fn sample(&mut self, run: &Run, problem: &dyn Problem) -> Result<Samples, Failure> {
        let turn_time = run.turn.as_ref().map_or(Duration::ZERO, |turn| turn.max_time);
        let timeout = self.timeout(problem, &run.device).saturating_add(turn_time);
        match self.executor.ask(&Request::Run(Box::new(run.clone())), timeout)? {
            Reply::Ran(samples) => {
                self.time_sampling += samples.spent;
                Ok(*samples)
            }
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

#[cfg(test)]
mod tests;
