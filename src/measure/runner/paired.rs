//! Samples two versions of a case in turns, so that drift and noisy neighbours fall on both alike.

use std::time::{Duration, Instant};

use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::{Observer, ProblemState, Runner, Trial};
use crate::{
    Result,
    case::Case,
    config::ProblemCases,
    device::DeviceInfo,
    measure::{AnswerFile, protocol::Executor},
    results::{Summary, paired::Ratio},
};

/// When a pair has had enough samples.
#[derive(Clone, Copy)]
pub struct StoppingRule {
    /// The share by which a case may be slower.
    pub threshold: f64,
    /// For each case. It is passed where the samples give no bounds yet.
    pub budget: Duration,
    /// How many cases the run compares.
    pub comparisons: usize,
}

/// One case as each version has it, the old one first.
pub type Pair<'a> = [(&'a Case, &'a DeviceInfo); 2];

impl<E: Executor> Runner<'_, E> {
    /// `versions` has the old and the new problem that the pairs belong to, each with its log.
    pub fn run_pairs(
        &mut self,
        versions: [(&ProblemCases, &dyn Observer); 2],
        pairs: &[Pair<'_>],
        rule: StoppingRule,
    ) -> Result<()> {
        let [(old, old_log), (new, new_log)] = versions;
        let answers = [AnswerFile::new(old)?, AnswerFile::new(new)?];
        let mut states = [
            ProblemState::new(old, &answers[0], old_log)?,
            ProblemState::new(new, &answers[1], new_log)?,
        ];
        states.iter_mut().for_each(|state| state.is_paired = true);
        states[0].is_old = true;
        for pair in pairs {
            let mut trials = [None, None];
            for (side, (case, device)) in pair.iter().enumerate() {
                trials[side] = self.begin(&case.tuning, device, &mut states[side])?;
            }
            self.sample_pairs(&mut trials, &mut states, rule)?;
            for (trial, state) in trials.into_iter().zip(&mut states) {
                // A case whose other version has failed still gets its least number of samples.
                let mut alone = Vec::from_iter(trial);
                while self.sample_round(&mut alone, usize::MAX, state)? {}
                alone.into_iter().try_for_each(|trial| self.finish(trial, state).map(drop))?;
            }
        }
        Ok(())
    }

    /// Each round adds one sample to either side. A trial that fails is taken away.
    fn sample_pairs(
        &mut self,
        trials: &mut [Option<Trial<'_>>; 2],
        states: &mut [ProblemState<'_>; 2],
        rule: StoppingRule,
    ) -> Result<()> {
        let (start, mut order) = (Instant::now(), [0, 1]);
        let mut rng = ChaCha8Rng::seed_from_u64(self.options.seed);
        while let [Some(old), Some(new)] = &*trials {
            let tick_ns =
                new.device.timer_resolution_ns as f64 / f64::from(new.samples.batch.max(1));
            let (count, new_ns) = (old.samples.device_ns.len(), &new.samples.device_ns);
            let ratio = Ratio::of_pairs(&old.samples.device_ns, new_ns, tick_ns, rule.comparisons);
            let is_spent =
                start.elapsed() >= rule.budget || count + 1 >= self.options.max_samples();
            if count >= self.options.min_samples()
                && ratio.is_some_and(|own| {
                    own.high.is_finite() && (is_spent || own.is_decided(rule.threshold))
                })
            {
                break;
            }
            order.shuffle(&mut rng);
            for side in order {
                let Some(trial) = &mut trials[side] else { continue };
                match self.sample(trial, trial.samples.last_turn(), None, &states[side]) {
                    // A program may print several samples at one start.
                    Ok(()) => {
                        let turn = trial.samples.device_ns.split_off(count);
                        trial.samples.device_ns.extend(Summary::of(&turn, true).map(|own| own.p50));
                    }
                    Err(failure) => {
                        states[side].fail(trial.case.clone(), failure)?;
                        trials[side] = None;
                    }
                }
            }
        }
        Ok(())
    }
}
