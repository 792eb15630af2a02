//! The transform of `cl/tfhe/fft.cl` on the host, and the kernels' tables for it.

use std::{
    f64::consts::PI,
    sync::{Arc, LazyLock},
};

use rustfft::{Fft, FftPlanner, num_complex::Complex64};

use super::params::POLYNOMIAL_SIZE;
use crate::Block;

pub const POINTS: usize = POLYNOMIAL_SIZE / 2;

/// exp(i pi power / 2048), from an angle in the first octant so that it is exact to the last bit or so.
fn root(power: usize) -> Complex64 {
    let (quarters, rest) = (power / POINTS, power % POINTS);
    let (sin, cos) = (PI * rest.min(POINTS - rest) as f64 / POLYNOMIAL_SIZE as f64).sin_cos();
    let within =
        if rest <= POINTS / 2 { Complex64::new(cos, sin) } else { Complex64::new(sin, cos) };
    within * Complex64::I.powu(quarters as u32)
}

struct Transforms {
    twist: Vec<Complex64>,
    to_values: Arc<dyn Fft<f64>>,
    from_values: Arc<dyn Fft<f64>>,
}

static TRANSFORMS: LazyLock<Transforms> = LazyLock::new(|| {
    let mut planner = FftPlanner::new();
    Transforms {
        twist: (0..POINTS).map(root).collect(),
        to_values: planner.plan_fft_inverse(POINTS),
        from_values: planner.plan_fft_forward(POINTS),
    }
});

/// The polynomial's value at exp(i pi (1 + 4k) / 2048), for each k.
pub fn values(coefficient: impl Fn(usize) -> f64) -> Vec<Complex64> {
    let twisted = TRANSFORMS
        .twist
        .iter()
        .enumerate()
        .map(|(j, twist)| Complex64::new(coefficient(j), coefficient(j + POINTS)) * twist);
    let mut values = Vec::from_iter(twisted);
    TRANSFORMS.to_values.process(&mut values);
    values
}

/// Adds `words` times a polynomial of bits, given by its values. Each half of a word gives sums below
/// 2^43, which rounding makes exact.
pub fn add_exact_product(sums: &mut [u64], words: &[u64], bits: &[Complex64]) {
    for shift in [0, 32] {
        let mut product = values(|j| f64::from((words[j] >> shift) as u32));
        product.iter_mut().zip(bits).for_each(|(value, factor)| *value *= factor);
        TRANSFORMS.from_values.process(&mut product);
        for (j, (value, twist)) in product.iter().zip(&TRANSFORMS.twist).enumerate() {
            let pair = value * twist.conj() / POINTS as f64;
            for (place, part) in [(j, pair.re), (j + POINTS, pair.im)] {
                sums[place] = sums[place]
                    .wrapping_add((((part + 0.5f64.copysign(part)) as i64) << shift) as u64);
            }
        }
    }
}

/// Four polynomials as `cl/tfhe/bootstrap.cl` wants a step's key.
pub fn write_key(polynomials: &[u64], key: &mut [[f64; 2]]) {
    let scale = 1.0 / (POINTS as f64 * 2f64.powi(64));
    for (entry, polynomial) in polynomials.chunks(POLYNOMIAL_SIZE).enumerate() {
        for (k, value) in values(|j| polynomial[j] as i64 as f64 * scale).into_iter().enumerate() {
            let place = k.reverse_bits() >> (usize::BITS - POINTS.ilog2());
            key[128 * (place / 512 * 16 + place % 4 * 4 + entry) + place / 4 % 128] =
                [value.re, value.im];
        }
    }
}

/// The twiddles of passes of 4, 4 and 2 stages, and then every root.
pub static TABLE: LazyLock<Arc<Block>> = LazyLock::new(|| {
    let mut powers = Vec::new();
    for (done, stages) in [(0, 4), (4, 4), (8, 2)] {
        for (stage, block) in (0..stages)
            .flat_map(|stage| (0..1usize << stage).step_by(2).map(move |block| (stage, block)))
        {
            let depth = done + stage;
            let reversed =
                |index: usize| index.reverse_bits().checked_shr(usize::BITS - depth).unwrap_or(0);
            powers.extend((0..1 << done).map(|start| {
                (1 + 4 * reversed((start << stage) + block)) * (POINTS >> (depth + 1))
            }));
        }
    }
    powers.extend((0..4 * POINTS).map(|index| index % 32 * 128 + index / 32));
    Block::copy_of(&Vec::from_iter(powers.into_iter().map(root).map(|value| [value.re, value.im])))
        .into()
});

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_exact_product_equals_the_schoolbook_one() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for is_extreme in [false, true] {
            let words = Vec::from_iter(
                (0..POLYNOMIAL_SIZE).map(|_| if is_extreme { u64::MAX } else { rng.random() }),
            );
            let bits = Vec::from_iter((0..POLYNOMIAL_SIZE).map(|_| is_extreme || rng.random()));
            let mut sums = vec![0; POLYNOMIAL_SIZE];
            add_exact_product(&mut sums, &words, &values(|j| f64::from(bits[j])));
            for (place, sum) in sums.into_iter().enumerate() {
                let term = |j: usize| {
                    if j <= place {
                        words[place - j]
                    } else {
                        words[POLYNOMIAL_SIZE + place - j].wrapping_neg()
                    }
                };
                assert_eq!(
                    sum,
                    (0..POLYNOMIAL_SIZE).filter(|&j| bits[j]).map(term).fold(0, u64::wrapping_add)
                );
            }
        }
    }
}
