//! Compares two versions of a case whose samples were taken in pairs, each pair in a random order.

/// The accepted chance that noise is reported as a difference, over all cases and all the times
/// that the samples are tested.
pub const FALSE_ALARM_RATE: f64 = 0.05;

/// The ratio of two times, with its confidence interval.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Ratio {
    pub value: f64,
    pub low: f64,
    /// The upper bound, which is infinite if there are too few samples.
    pub high: f64,
}

impl Ratio {
    /// The median of the pairs' ratios, with the confidence interval of the sign test. That holds
    /// for any noise, since the order within a pair is random. It is widened to hold for all of
    /// `comparisons` at once. Sampling stops as soon as the interval decides, so each doubling of
    /// the samples counts as one more test.
    pub fn of_pairs(
        old_ns: &[u64],
        new_ns: &[u64],
        tick_ns: f64,
        comparisons: usize,
    ) -> Option<Self> {
        let pairs = old_ns.iter().zip(new_ns);
        let mut ratios =
            Vec::from_iter(pairs.map(|(&old, &new)| new.max(1) as f64 / old.max(1) as f64));
        ratios.sort_by(f64::total_cmp);
        let (count, value) = (ratios.len() as f64, *ratios.get(ratios.len() / 2)?);
        let tests = comparisons.max(1) as f64 * count.log2().max(1.0);
        // By Hoeffding's inequality, the chance that `count` fair coins give more than `excess`
        // heads above or below half is at most `FALSE_ALARM_RATE / tests`.
        let excess = (count / 2.0 * (2.0 * tests / FALSE_ALARM_RATE).ln()).sqrt();
        let Some(outside) = ((count / 2.0 - excess) as usize).checked_sub(1) else {
            return Some(Self { value, low: 0.0, high: f64::INFINITY });
        };
        // Some drivers report a coarser timer than they have, so the smallest gap between two
        // samples is used if it is less.
        let mut times = [old_ns, new_ns].concat();
        times.sort_unstable();
        let gaps = times.array_windows().map(|[a, b]| (b - a) as f64).filter(|&gap| gap > 0.0);
        let rounding = 1.0 + gaps.fold(tick_ns, f64::min) / 2.0 / times[0].max(1) as f64;
        Some(Self {
            value,
            low: ratios[outside] / rounding,
            high: ratios[ratios.len() - 1 - outside] * rounding,
        })
    }

    /// Whether the bounds lie wholly within the threshold, or wholly beyond it.
    pub fn is_decided(&self, threshold: f64) -> bool {
        let (least, most) = (1.0 / (1.0 + threshold), 1.0 + threshold);
        self.low > most || self.high < least || least <= self.low && self.high <= most
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn equal_samples_are_only_as_exact_as_the_timer() {
        let is_decided =
            |times: &[u64]| Ratio::of_pairs(times, times, 1000.0, 1).unwrap().is_decided(0.01);
        assert!(!is_decided(&[10_000; 40]));
        assert!(is_decided(&[10_000, 10_032].repeat(20)));
    }

    /// Bursts triple the time of a third of the samples, and the speed drifts by half.
    #[test]
    fn bursts_and_drift_neither_hide_a_change_nor_make_one() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for factor in [1.0, 1.1].repeat(20) {
            let mut times = [Vec::new(), Vec::new()];
            let ratio = (0..).find_map(|round| {
                let drift = 1.25 + 0.25 * (f64::from(round) / 9.0).sin();
                for (all, own) in times.iter_mut().zip([1.0, factor]) {
                    let burst = if rng.random_bool(0.3) { rng.random_range(1.0..3.0) } else { 1.0 };
                    all.push((1e6 * own * drift * burst * rng.random_range(0.99..1.01)) as u64);
                }
                Ratio::of_pairs(&times[0], &times[1], 1.0, 1).filter(|ratio| ratio.is_decided(0.05))
            });
            let Ratio { low, high, .. } = ratio.unwrap();
            assert!((low..=high).contains(&factor) && times[0].len() < 500, "{low} {high}");
        }
    }
}
