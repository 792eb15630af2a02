//! Runs the cases of each problem: the reference, a check of each case, and shuffled rounds of samples.

mod paired;
mod problem_state;
mod race;
mod same_launches;
mod search_order;

use std::time::Duration;

pub use paired::{Pair, StoppingRule};
use problem_state::{OVERRULED, ProblemState};
pub use race::{Outcome, Winner};
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::{
    AnswerFile,
    protocol::{
        Cause, Executor, Failure, Profile, Reply, Request, Run, Samples, Sampling, Turn, Verdict,
        Version,
    },
    sanitizer::sanitize,
};
use crate::{
    Result,
    case::{Case, Problem},
    config::{Options, ProblemCases},
    device::{Backend, DeviceInfo, Selector, host},
    results::{Ceilings, Record, Status, Summary},
    runtime::Tuning,
    workloads::split::{refusal, split_call},
};

/// At most this many cases are sampled together, which limits the work that is lost if the run is
/// killed.
const GROUP_SIZE: usize = 32;

/// A processor skips a case that would take longer than this, unless `--device` names it.
const PROCESSOR_LIMIT: Duration = Duration::from_secs(60);

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Energy is not measured if `max_time` is below this, since that takes about a third of a second.
/// Neither is it for a case that was sampled for less time and is not the fastest of its group.
const MIN_TIME_FOR_ENERGY: Duration = Duration::from_secs(1);

pub trait Observer: Sync {
    /// Whether the case has its record from an earlier run.
    fn has(&self, case: &Case) -> bool;

    /// A case has ended. A later record of the same case replaces this one.
    fn record(&self, record: &Record) -> Result<()>;

    /// A case gets no record, through no fault of its own.
    fn leave_out(&self, case: &Case, reason: &str);

    /// Reports how far the cases that are being sampled have come, as a number of finished cases.
    fn progress(&self, cases: f64);
}

pub struct Runner<'a, E> {
    pub executor: E,
    pub options: &'a Options,
    pub selectors: &'a [Selector],
    pub ceilings: &'a [Ceilings],
    /// The time that sampling has taken so far.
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
    verdict: Verdict,
    /// Which of the agreed outputs it matched.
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
        answer: &AnswerFile,
        devices: &[DeviceInfo],
        observer: &dyn Observer,
    ) -> Result<()> {
        let state = &mut ProblemState::new(cases, answer, observer)?;
        for device in devices {
            let is_due = |tuning: &Tuning| !observer.has(&cases.case(device, tuning));
            let mut tunings = cases
                .tunings_on(device)
                .filter(|tuning| tuning.as_ref().map_or(true, is_due))
                .peekable();
            while tunings.peek().is_some() {
                let group: Vec<Tuning> =
                    tunings.by_ref().take(GROUP_SIZE).collect::<Result<_>>()?;
                let group = state.without_repeats(&group, device);
                self.build(&group, device, state);
                let trials =
                    group.iter().filter_map(|tuning| self.begin(tuning, device, state).transpose());
                let mut trials = trials.collect::<Result<_>>()?;
                while self.sample_round(&mut trials, usize::MAX, state)? {}
                let best = trials.iter().map(Trial::median).min();
                for trial in trials {
                    self.finish(Trial { leads: Some(trial.median()) == best, ..trial }, state)?;
                }
            }
        }
        Ok(())
    }

    /// Builds the programs of these cases in parallel. A failure is reported later, by the cases
    /// that it affects.
    fn build(&mut self, tunings: &[Tuning], device: &DeviceInfo, state: &ProblemState<'_>) {
        if !device.id.backend.has_kernels() || self.too_slow(&*state.problem, device).is_some() {
            return;
        }
        if tunings.len() > 1 {
            let request = Request::Build(self.requests(tunings, device, state));
            let _ = self.executor.ask(&request, DEFAULT_TIMEOUT);
        }
    }

    /// Runs the problem's reference, if it has one. Its failure is that of each case on the
    /// device, so it is tried only once there.
    fn run_reference(&mut self, run: &Run, state: &mut ProblemState<'_>) -> Result<(), Failure> {
        let Some(custom) = run.workload.custom().filter(|_| run.answer.is_some()) else {
            return Ok(());
        };
        if let Some(known) = state.references.get(&run.device.id) {
            return known.clone();
        }
        let (request, timeout) =
            (Request::Reference(Box::new(run.clone())), self.timeout(&*state.problem, &run.device));
        let outcome = self.ask(&request, &run.device, timeout).map(drop).map_err(|failure| {
            if failure.cause != Cause::Case {
                return failure;
            }
            let is_of_run = !matches!(failure.status, Status::Skipped | Status::BuildError);
            Failure { note: custom.blame_reference(&failure.note, is_of_run), ..failure }
        });
        state.references.insert(run.device.id, outcome.clone());
        outcome
    }

    /// Checks the case, and returns its trial if it passes.
    fn begin<'a>(
        &mut self,
        tuning: &Tuning,
        device: &'a DeviceInfo,
        state: &mut ProblemState<'_>,
    ) -> Result<Option<Trial<'a>>> {
        let case = state.cases.case(device, tuning);
        let mut verdict = match self.check(self.request(&case, device, state), state) {
            Ok(verdict) => verdict,
            Err(failure) => return state.fail(case, failure).map(|()| None),
        };
        if verdict.overrules {
            state.retract()?;
        }
        state.agreed = verdict.fingerprints.take();
        let (samples, generation) = (Samples::default(), state.generation);
        Ok(Some(Trial { case, device, samples, verdict, generation, remark: None, leads: true }))
    }

    fn check(&mut self, run: Run, state: &mut ProblemState<'_>) -> Result<Verdict, Failure> {
        self.too_slow(&*state.problem, &run.device).map_or(Ok(()), Err)?;
        if run.device.id.backend == Backend::Multi {
            if run.workload.custom().is_some() {
                return Err(refusal(
                    "fieldbench cannot tell which parts of your own kernel are independent",
                )
                .into());
            }
            drop(split_call(&*state.problem, run.device.id.members().len())?);
        }
        self.run_reference(&run, state)?;
        let (timeout, device) = (self.timeout(&*state.problem, &run.device), run.device.clone());
        let request = Request::Check(Box::new(run.clone()), state.agreed.clone());
        let mut verdict = self.ask(&request, &device, timeout).and_then(|reply| match reply {
            Reply::Checked(verdict) => Ok(verdict),
            other => Err(unexpected(&other)),
        });
        match &mut verdict {
            Ok(Verdict { remark, .. }) if self.options.sanitize => {
                *remark =
                    remark.take().into_iter().chain(sanitize(&run)?).reduce(|a, b| a + "; " + &b);
            }
            // What the sanitizer finds is the likely cause, and comes with its line.
            Err(Failure { status: Status::Wrong | Status::Crashed, cause: Cause::Case, note })
                if self.options.sanitize =>
            {
                if let Err(finding @ Failure { status: Status::Wrong, .. }) = sanitize(&run) {
                    return Err(Failure::wrong(format!("{}\nBesides: {note}", finding.note)));
                }
            }
            _ => {}
        }
        verdict
    }

    /// Takes the last sample and the details, and says whether the case ended well.
    fn finish(&mut self, mut trial: Trial<'_>, state: &mut ProblemState<'_>) -> Result<bool> {
        let ceilings = self.ceilings.iter().find(|ceilings| ceilings.device == trial.device.id);
        let profile = Profile {
            measures_energy: self.options.max_time >= MIN_TIME_FOR_ENERGY
                && trial.remark.is_none()
                && (trial.leads || trial.samples.spent >= MIN_TIME_FOR_ENERGY),
        };
        let turn = trial.samples.last_turn();
        let outcome = match trial.generation == state.generation {
            // A program may have printed all the samples at once.
            true if trial.samples.device_ns.len() >= self.options.max_samples() => Ok(()),
            // Starting the program once more could print many samples, which would be mistaken for
            // pairs.
            true if state.version != Version::Only
                && trial.device.id.backend == Backend::Command =>
            {
                Ok(())
            }
            true => self.sample(&mut trial, turn, Some(profile), state),
            false => Err(Failure::wrong(OVERRULED)),
        };
        match outcome {
            Ok(()) => state.pass(trial, ceilings).map(|()| true),
            Err(failure) => state.fail(trial.case, failure).map(|()| false),
        }
    }

    /// Gives each trial that needs one a turn of up to `most` samples, in a new order, and says
    /// whether any did. Those that fail leave the list.
    fn sample_round(
        &mut self,
        trials: &mut Vec<Trial<'_>>,
        most: usize,
        state: &mut ProblemState<'_>,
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
            if let Err(failure) = self.sample(trial, turn, None, state) {
                state.fail(trial.case.clone(), failure)?;
                failed.push(trial.case.clone());
            }
            state
                .observer
                .progress(trials.iter().map(|trial| trial.samples.progress(self.options)).sum());
        }
        trials.retain(|trial| !failed.contains(&trial.case));
        Ok(any_turn)
    }

    /// A crash may be the late effect of another case's stray write, so only a second one, in a
    /// new worker, counts. A case that gave a wrong result may have damaged its worker too.
    fn ask(
        &mut self,
        request: &Request,
        device: &DeviceInfo,
        timeout: Duration,
    ) -> Result<Reply, Failure> {
        let outcome = match self.executor.ask(request, timeout) {
            Err(Failure { status: Status::Crashed, .. }) => self.executor.ask(request, timeout),
            // After a kernel's fault, a driver may fail each build until its process ends.
            Err(failure @ Failure { status: Status::BuildError, cause: Cause::Case, .. }) => {
                if self.self_test(device).is_ok() {
                    return Err(failure);
                }
                self.executor.restart();
                self.executor.ask(request, timeout)
            }
            outcome => outcome,
        };
        match &outcome {
            Err(Failure { status: Status::Wrong, .. }) => self.executor.restart(),
            Ok(_) | Err(Failure { status: Status::Skipped, cause: Cause::Case, .. }) => {}
            Err(failure) if failure.cause == Cause::Case => self.self_test(device)?,
            Err(_) => {}
        }
        outcome
    }

    /// A build error, a crash or a hang is its case's doing only if the device still works.
    fn self_test(&mut self, device: &DeviceInfo) -> Result<(), Failure> {
        if !device.id.members()[0].backend.has_kernels() {
            return Ok(());
        }
        let outcome = self.executor.ask(&Request::SelfTest(device.clone()), DEFAULT_TIMEOUT);
        outcome.map(drop).map_err(|failure| match failure.cause {
            Cause::Case => Failure::of_machine(format!(
                "{} cannot run even a trivial kernel: {}",
                device.id, failure.note
            )),
            _ => failure,
        })
    }

    fn request(&self, case: &Case, device: &DeviceInfo, state: &ProblemState<'_>) -> Run {
        let (workload, case, device) =
            (state.cases.subject(&case.tuning.variant).clone(), case.clone(), device.clone());
        Run {
            workload,
            case,
            device,
            seed: self.options.seed,
            version: state.version,
            answer: state.answer.path(),
        }
    }

    fn requests(
        &self,
        tunings: &[Tuning],
        device: &DeviceInfo,
        state: &ProblemState<'_>,
    ) -> Vec<Run> {
        let cases = tunings.iter().map(|tuning| state.cases.case(device, tuning));
        cases.map(|case| self.request(&case, device, state)).collect()
    }

    fn timeout(&self, problem: &dyn Problem, device: &DeviceInfo) -> Duration {
        self.options
            .timeout
            .unwrap_or_else(|| DEFAULT_TIMEOUT.max(estimate(problem, device).saturating_mul(10)))
    }

    /// Adds a turn's samples to the trial.
    fn sample(
        &mut self,
        trial: &mut Trial<'_>,
        turn: Turn,
        profile: Option<Profile>,
        state: &ProblemState<'_>,
    ) -> Result<(), Failure> {
        let timeout = self.timeout(&*state.problem, trial.device).saturating_add(turn.max_time);
        let (clock, checksums) = (trial.verdict.clock, trial.verdict.checksums.clone());
        let sampling = Sampling { turn, cache: self.options.cache, clock, checksums, profile };
        let run = self.request(&trial.case, trial.device, state);
        match self.ask(
            &Request::Sample(Box::new(run), Box::new(sampling)),
            trial.device,
            timeout,
        )? {
            Reply::Sampled(samples) => {
                self.time_sampling += samples.spent;
                trial.samples.append(*samples);
                trial.samples.device_ns.truncate(self.options.max_samples());
                Ok(())
            }
            other => Err(unexpected(&other)),
        }
    }

    fn too_slow(&self, problem: &dyn Problem, device: &DeviceInfo) -> Option<Failure> {
        let is_named = device.id.backend == Backend::Command
            || self.selectors.iter().any(|s| *s != Selector::All && s.matches(device.id));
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
