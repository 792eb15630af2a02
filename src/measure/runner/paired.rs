//! Samples two versions of a case in turns, so that drift and noisy neighbours fall on both alike.

use std::time::{Duration, Instant};

use indexmap::IndexMap;
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::{Observer, ProblemState, Runner, Trial, same_launches::SameLaunches};
use crate::{
    Result,
    case::Case,
    config::ProblemCases,
    device::DeviceInfo,
    measure::{
        AnswerFile,
        protocol::{Executor, Version},
    },
    results::{Summary, paired::Ratio},
};

/// A look at the pairs sorts them all, so looks grow rarer as the pairs grow many.
const PAIRS_PER_SKIPPED_LOOK: usize = 32;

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

/// Leaves the pairs to time. One stands for another only if the two launch the same in both versions,
/// since each sample needs a partner that was taken beside it.
fn without_repeats<'a>(pairs: &[Pair<'a>], states: &mut [ProblemState<'_>; 2]) -> Vec<Pair<'a>> {
    let mut alike = IndexMap::<_, Vec<_>>::new();
    for &pair in pairs {
        let key = [0, 1].map(|side| {
            let (case, device) = pair[side];
            let same = states[side].launches.same_as(&case.tuning, device);
            (device.id, same.ok_or(&case.tuning))
        });
        alike.entry(key).or_default().push(pair);
    }
    for (key, pairs) in alike.iter().filter(|(_, pairs)| pairs.len() > 1) {
        for (side, (_, same)) in key.iter().enumerate() {
            let Ok(same) = same else { continue };
            let others = pairs[1..].iter().map(|pair| pair[side].0.tuning.clone()).collect();
            let same = SameLaunches {
                first: pairs[0][side].0.tuning.clone(),
                others,
                ran_in: same.ran_in.clone(),
            };
            states[side].repeats.insert(pairs[0][side].0.clone(), same.into());
        }
    }
    alike.into_values().map(|pairs| pairs[0]).collect()
}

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
        [states[0].version, states[1].version] = [Version::Old, Version::New];
        for pair in without_repeats(pairs, &mut states) {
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
        let (start, mut order, mut next_look) = (Instant::now(), [0, 1], 0);
        let mut rng = ChaCha8Rng::seed_from_u64(self.options.seed);
        while let [Some(old), Some(new)] = &*trials {
            let (old_ns, new_ns) = (&old.samples.device_ns, &new.samples.device_ns);
            let count = old_ns.len();
            let is_spent =
                start.elapsed() >= rule.budget || count + 1 >= self.options.max_samples();
            if count >= self.options.min_samples() && (is_spent || count >= next_look) {
                next_look = count + count / PAIRS_PER_SKIPPED_LOOK + 1;
                let tick_ns = new.device.tick_ns(new.samples.batch);
                if Ratio::of_pairs(old_ns, new_ns, tick_ns, rule.comparisons).is_some_and(|own| {
                    own.high.is_finite() && (is_spent || own.is_decided(rule.threshold))
                }) {
                    break;
                }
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
