//! Summary statistics of a case's samples. Every percentile is one of the samples, by nearest rank.

/// Fewer samples would leave fewer than two above the percentile.
const SAMPLES_FOR_P90: usize = 20;
pub const SAMPLES_FOR_P99: usize = 200;

/// Times in nanoseconds. A figure that the samples cannot support is `None`.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    /// How many there are.
    pub samples: usize,
    /// The shortest.
    pub min: u64,
    /// The median.
    pub p50: u64,
    /// The 90th percentile, from 20 samples on.
    pub p90: Option<u64>,
    /// The 99th percentile, from 200 samples on.
    pub p99: Option<u64>,
    /// The longest.
    pub max: u64,
    /// Their mean.
    pub mean: u64,
    /// Their standard deviation, from two samples on.
    pub stddev: Option<u64>,
    /// A 95% confidence interval for the median, which holds for any distribution.
    pub p50_bounds: Option<(u64, u64)>,
}

impl Summary {
    /// `averaged` samples are each the mean of several runs, which hides the tail.
    pub fn of(samples: &[u64], averaged: bool) -> Option<Self> {
        let mut sorted = samples.to_vec();
        sorted.sort_unstable();
        let (count, &min, &max) = (sorted.len(), sorted.first()?, sorted.last()?);
        let percentile = |percent: usize| sorted[(count * percent).div_ceil(100) - 1];
        let tail = |percent, needed| (count >= needed && !averaged).then(|| percentile(percent));
        let mean = sorted.iter().map(|&sample| sample as f64).sum::<f64>() / count as f64;
        let squares: f64 = sorted.iter().map(|&sample| (sample as f64 - mean).powi(2)).sum();
        Some(Self {
            samples: count,
            min,
            p50: percentile(50),
            p90: tail(90, SAMPLES_FOR_P90),
            p99: tail(99, SAMPLES_FOR_P99),
            max,
            mean: mean.round() as u64,
            stddev: (count > 1).then(|| (squares / (count - 1) as f64).sqrt().round() as u64),
            p50_bounds: lower_bound_index(count).map(|low| (sorted[low], sorted[count - 1 - low])),
        })
    }
}

/// The largest k for which at most k of `count` fair coins show heads with a chance of at most
/// 2.5%. The sum runs in logarithms, because 2^-count underflows.
fn lower_bound_index(count: usize) -> Option<usize> {
    let (mut log_chance, mut total) = (-(count as f64) * std::f64::consts::LN_2, 0.0);
    let first_too_likely = (0..count).position(|heads| {
        total += log_chance.exp();
        log_chance += ((count - heads) as f64 / (heads + 1) as f64).ln();
        total > 0.025
    });
    first_too_likely?.checked_sub(1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn counting(count: u64) -> Summary {
        Summary::of(&Vec::from_iter((1..=count).rev()), false).unwrap()
    }

    #[test]
    fn bounds_have_the_ranks_of_the_sign_tests_table() {
        assert_eq!(counting(5).p50_bounds, None);
        for (count, ranks) in [(6, (1, 6)), (10, (2, 9)), (20, (6, 15)), (100, (40, 61))] {
            assert_eq!(counting(count).p50_bounds, Some(ranks));
        }
        assert_eq!(counting(10_000).p50_bounds, Some((4902, 5099)));
    }

    #[test]
    fn only_supported_percentiles_are_given() {
        let summary = counting(200);
        assert_eq!((summary.p50, summary.p90, summary.p99), (100, Some(180), Some(198)));
        assert_eq!((summary.mean, summary.stddev), (101, Some(58)));
        assert_eq!((counting(199).p99, counting(19).p90, counting(1).stddev), (None, None, None));
        assert_eq!(Summary::of(&[7; 300], true).unwrap().p90, None);
        assert_eq!(Summary::of(&[], false), None);
    }

    #[test]
    fn bounds_hold_the_true_median_of_a_skewed_distribution() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let true_median = (1e6 * std::f64::consts::LN_2) as u64;
        let covered = (0..2000).filter(|_| {
            let samples = [(); 200].map(|()| (-1e6 * rng.random::<f64>().ln()) as u64);
            let (low, high) = Summary::of(&samples, false).unwrap().p50_bounds.unwrap();
            (low..=high).contains(&true_median)
        });
        assert!((1890..1950).contains(&covered.count()));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(128))]

        #[test]
        fn figures_are_in_order(samples in prop::collection::vec(0..1u64 << 40, 200..300)) {
            let s = Summary::of(&samples, false).unwrap();
            let (low, high) = s.p50_bounds.unwrap();
            prop_assert!([s.min, low, s.p50, high, s.p90.unwrap(), s.p99.unwrap(), s.max].is_sorted());
        }
    }
}
