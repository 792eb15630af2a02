//! Finds a problem's fastest tuning: a few samples each, and more only for those still in the race.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use super::{GROUP_SIZE, Observer, ProblemState, Runner, Trial, search_order::SearchOrder};
use crate::{
    Result,
    case::Verified,
    config::ProblemCases,
    device::DeviceInfo,
    measure::{AnswerFile, protocol::Executor},
    results::Record,
    runtime::Tuning,
};

/// The share of the budget for trying new tunings. The rest is for sampling the best ones.
const EXPLORING_SHARE: f64 = 0.8;
const FIRST_BATCH: usize = 8;
const MAX_FINALISTS: usize = 12;

/// A turn's samples while a batch of cases is screened, and in the finals.
const SCREENING_SAMPLES: usize = 2;
const FINAL_SAMPLES: usize = 5;
const ROUNDS_PER_HALVING: usize = 3;

/// After each round of screening, a case is out if its best sample is this much above the leader's
/// median. One slow turn may be a neighbour's doing, so the first margin is wide.
const MARGINS: [f64; 2] = [2.0, 1.03];

/// The fastest tuning that passed its checks.
#[derive(Debug, PartialEq)]
pub struct Winner {
    pub tuning: Tuning,
    pub median_ns: u64,
    pub verified: Verified,
    /// Why its check shows less than it should.
    pub remark: Option<String>,
}

pub struct Outcome {
    pub winner: Option<Winner>,
    /// The number of tunings that were tried, including those of a search that it resumed.
    pub tried: usize,
    /// Whether every tuning was tried.
    pub is_whole: bool,
    /// The last record of each setting that was tried.
    pub timed: Vec<Record>,
}

/// The tunings of an earlier search that could still win. They are timed again, beside the new ones.
fn contenders(earlier: &[&Record]) -> Vec<Tuning> {
    let own = earlier.iter().filter(|record| !record.is_copy());
    let mut timed = Vec::from_iter(own.filter_map(|record| Some((record.summary()?, record))));
    timed.sort_by_key(|(summary, _)| summary.p50);
    let bound = timed.first().map_or(0.0, |(leader, _)| MARGINS[1] * leader.p50 as f64);
    let close = timed.iter().filter(|(summary, _)| summary.min as f64 <= bound).take(MAX_FINALISTS);
    close.map(|(_, record)| record.case.tuning.clone()).collect()
}

impl<E: Executor> Runner<'_, E> {
    /// Searches for the fastest tuning. Even with a smaller budget, it spends up to one second on
    /// finding a tuning that the constraints admit. `earlier` are the records of this problem and
    /// device in a search that it resumes.
    pub fn race(
        &mut self,
        cases: &ProblemCases,
        answer: &AnswerFile,
        device: &DeviceInfo,
        budget: Duration,
        earlier: &[&Record],
        observer: &dyn Observer,
    ) -> Result<Outcome> {
        let (start, state) = (Instant::now(), &mut ProblemState::new(cases, answer, observer)?);
        let exploring = budget.mul_f64(EXPLORING_SHARE);
        let mut order = SearchOrder::new(cases.spaces_on(device), self.options.seed);
        let (mut trials, mut tried) = (Vec::<Trial<'_>>::new(), HashSet::new());
        let (mut is_whole, mut explored_around) = (false, None);
        let done = HashSet::<_>::from_iter(earlier.iter().map(|record| &record.case.tuning));
        let contenders = contenders(earlier);
        state.timed =
            Some(earlier.iter().map(|&record| (record.case.clone(), record.clone())).collect());
        if !contenders.is_empty() {
            self.screen(&contenders, device, &mut trials, state)?;
        }
        while !is_whole && (tried.is_empty() || start.elapsed() < exploring) {
            let pace = start.elapsed().as_secs_f64() / (tried.len() + contenders.len()) as f64;
            let affordable =
                (exploring.saturating_sub(start.elapsed()).as_secs_f64() / pace) as usize;
            let size = if tried.is_empty() { FIRST_BATCH } else { affordable.clamp(1, GROUP_SIZE) };
            // Where time is too short for all, the leader's neighbours are the best bet.
            let leader = trials.first().and_then(|leader| order.point_of(&leader.case.tuning));
            let is_pressed = order.size() > (done.len() + tried.len() + affordable) as u64
                && start.elapsed() > exploring / 4;
            if let Some(leader) = leader.filter(|_| is_pressed && leader != explored_around) {
                order.try_neighbours_first(*explored_around.insert(leader));
            }
            let mut batch = Vec::new();
            while !is_whole
                && batch.len() < size
                && start.elapsed() < budget.max(Duration::from_secs(1))
            {
                match order.step() {
                    Some(tuning)
                        if !tried.contains(&tuning)
                            && !done.contains(&tuning)
                            && cases.admits(device, &tuning)? =>
                    {
                        if let Some(same) = state.launches.same_as(&tuning, device) {
                            let all = same.others.iter().chain([&same.first]);
                            tried.extend(all.filter(|own| !done.contains(own)).cloned());
                        }
                        tried.insert(tuning.clone());
                        batch.push(tuning);
                    }
                    step => is_whole = step.is_none(),
                }
            }
            if batch.is_empty() {
                break;
            }
            self.screen(&batch, device, &mut trials, state)?;
        }
        let winner = self.run_finals(trials, start + budget, state)?;
        let timed = state.timed.take().unwrap_or_default().into_values().collect();
        Ok(Outcome { winner, timed, tried: done.len() + tried.len(), is_whole })
    }

    /// Leaves the trials that are still in the race, fastest first.
    fn screen<'a>(
        &mut self,
        batch: &[Tuning],
        device: &'a DeviceInfo,
        trials: &mut Vec<Trial<'a>>,
        state: &mut ProblemState<'_>,
    ) -> Result<()> {
        let batch = &state.without_repeats(batch, device);
        self.precompile(batch, device, state);
        self.build(batch, device, state);
        for tuning in batch {
            trials.extend(self.begin(tuning, device, state)?);
        }
        for margin in MARGINS {
            self.sample_round(trials, SCREENING_SAMPLES, state)?;
            self.drop_losers(trials, margin, usize::MAX, state)?;
        }
        self.drop_losers(trials, f64::INFINITY, MAX_FINALISTS, state)
    }

    fn run_finals(
        &mut self,
        mut trials: Vec<Trial<'_>>,
        deadline: Instant,
        state: &mut ProblemState<'_>,
    ) -> Result<Option<Winner>> {
        for round in 1.. {
            let most = if trials.len() > 1 { FINAL_SAMPLES } else { usize::MAX };
            if Instant::now() > deadline || !self.sample_round(&mut trials, most, state)? {
                break;
            }
            let kept =
                if round % ROUNDS_PER_HALVING == 0 { trials.len().div_ceil(2) } else { usize::MAX };
            self.drop_losers(&mut trials, MARGINS[1], kept, state)?;
        }
        let mut winner = None;
        for trial in trials {
            let (case, verified) = (trial.case.clone(), trial.verdict.verified);
            let remark = trial.verdict.remark.clone();
            if self.finish(trial, state)? && winner.is_none() {
                // Only the record has the last sample.
                let summary = state.timed.as_ref().and_then(|timed| timed.get(&case)?.summary());
                let median_ns = summary.map_or(0, |summary| summary.p50);
                winner = Some(Winner { tuning: case.tuning, median_ns, verified, remark });
            }
        }
        Ok(winner)
    }

    /// Sorts the trials, and ends those beyond the margin or the first `kept`.
    fn drop_losers(
        &mut self,
        trials: &mut Vec<Trial<'_>>,
        margin: f64,
        kept: usize,
        state: &mut ProblemState<'_>,
    ) -> Result<()> {
        trials.sort_by_cached_key(Trial::median);
        let Some(leader) = trials.first().and_then(Trial::summary) else { return Ok(()) };
        for (place, trial) in std::mem::take(trials).into_iter().enumerate() {
            let is_beaten =
                trial.summary().is_some_and(|own| own.min as f64 > margin * leader.p50 as f64);
            match is_beaten || place >= kept {
                true => _ = self.finish(Trial { remark: Some(Record::DROPPED), ..trial }, state)?,
                false => trials.push(trial),
            }
        }
        Ok(())
    }

    /// Only a processor needs other workers. For a card, the threads of one worker build a batch
    /// quickly enough.
    fn precompile(&mut self, batch: &[Tuning], device: &DeviceInfo, state: &ProblemState<'_>) {
        if device.is_processor && self.too_slow(&*state.problem, device).is_none() {
            self.executor.precompile(self.requests(batch, device, state));
        }
    }
}
