//! The transform of `cl/tfhe/fft.cl` on the host, and the kernels' tables for it.

use std::sync::{Arc, LazyLock};

use num_bigint::BigInt;
use num_traits::ToPrimitive;
use rustfft::{
    Fft, FftPlanner,
    num_complex::{Complex, Complex64},
};
use zeroize::Zeroize;

use super::params::POLYNOMIAL_SIZE;
use crate::Block;

pub const POINTS: usize = POLYNOMIAL_SIZE / 2;

/// The bits after the point in `ROOTS`.
const ROOT_BITS: u32 = 60;

/// The powers of exp(i pi / 2048), in fixed point. Rounding errors in keys and twiddle factors add
/// noise to every result, so these are more precise than a double.
static ROOTS: LazyLock<Vec<Complex<i128>>> = LazyLock::new(|| {
    const BITS: u32 = 128;
    let one = BigInt::from(1) << BITS;
    let cos = (0..POINTS.ilog2()).fold(BigInt::ZERO, |cos, _| ((&one + cos) << (BITS - 1)).sqrt());
    let first = Complex::new(cos.clone(), (&one * &one - &cos * &cos).sqrt());
    let powers = std::iter::successors(Some(Complex::new(one.clone(), BigInt::ZERO)), |power| {
        Some((power * &first).unscale(one.clone()))
    });
    let rounded = |part: BigInt| {
        (((part >> (BITS - ROOT_BITS - 1)) + 1u8) >> 1u8).to_i128().unwrap_or_default()
    };
    powers
        .take(4 * POINTS)
        .map(|power| Complex::new(rounded(power.re), rounded(power.im)))
        .collect()
});

fn scaled(value: Complex<i128>, fraction_bits: u32) -> Complex64 {
    Complex64::new(value.re as f64, value.im as f64) / (1u128 << fraction_bits) as f64
}

fn root(power: usize) -> Complex64 {
    scaled(ROOTS[power % ROOTS.len()], ROOT_BITS)
}

/// The index in `ROOTS` of the twiddle factor for this block of this stage of the FFT.
fn twiddle_power(stage: u32, block: usize) -> usize {
    (1 + 4 * block.reverse_bits().checked_shr(usize::BITS - stage).unwrap_or(0))
        * (POINTS >> (stage + 1))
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
pub fn values(coefficient: impl Fn(usize) -> f64) -> Values {
    let twisted = TRANSFORMS
        .twist
        .iter()
        .enumerate()
        .map(|(j, twist)| Complex64::new(coefficient(j), coefficient(j + POINTS)) * twist);
    let mut values = Values(twisted.collect());
    values.transform(&*TRANSFORMS.to_values);
    values
}

/// A polynomial in the Fourier domain. It may be derived from the client's key, so it is wiped when
/// it is dropped.
pub struct Values(Vec<Complex64>);

impl Values {
    fn transform(&mut self, transform: &dyn Fft<f64>) {
        let mut scratch = Self(vec![Complex64::ZERO; transform.get_inplace_scratch_len()]);
        transform.process_with_scratch(&mut self.0, &mut scratch.0);
    }
}

impl Drop for Values {
    fn drop(&mut self) {
        self.0
            .iter_mut()
            .flat_map(|value| [&mut value.re, &mut value.im])
            .for_each(Zeroize::zeroize);
    }
}

/// Rounds a number of absolute value below 2^51 to the nearest integer, without the branches of a
/// cast. Adding the constant leaves the integer in the low bits of the double.
fn nearest_integer(number: f64) -> u64 {
    const OFFSET: f64 = (3u64 << 51) as f64;
    (number + OFFSET).to_bits().wrapping_sub(OFFSET.to_bits())
}

/// Adds the product of two polynomials to `sums`. One has the coefficients `words`. The other has
/// binary coefficients, and is given in the Fourier domain. The words are multiplied in 32-bit
/// halves, whose sums stay below 2^43, so rounding gives the exact result.
pub fn add_exact_product(sums: &mut [u64], words: &[u64], bits: &Values) {
    for shift in [0, 32] {
        let mut product = values(|j| f64::from((words[j] >> shift) as u32));
        product.0.iter_mut().zip(&bits.0).for_each(|(value, factor)| *value *= factor);
        product.transform(&*TRANSFORMS.from_values);
        for (j, (value, twist)) in product.0.iter().zip(&TRANSFORMS.twist).enumerate() {
            let pair = value * twist.conj() / POINTS as f64;
            for (place, part) in [(j, pair.re), (j + POINTS, pair.im)] {
                sums[place] = sums[place].wrapping_add(nearest_integer(part) << shift);
            }
        }
    }
}

/// Transforms the four polynomials of a GGSW ciphertext, and writes them in the layout that
/// `cl/tfhe/blind_rotation.cl` describes. The transform is in fixed point, so that each value is
/// rounded to a double only once.
pub fn write_key(polynomials: &[u64], key: &mut [[f64; 2]]) {
    // Without these bits, transformed random coefficients stay small enough to be multiplied by a
    // root in 128 bits.
    const DROPPED_BITS: u32 = 6;
    let times = |a: i128, b: i128| a.wrapping_mul(b as i64 as i128) >> ROOT_BITS;
    for (entry, polynomial) in polynomials.chunks(POLYNOMIAL_SIZE).enumerate() {
        let coefficient = |j: usize| {
            (i128::from(polynomial[j] as i64) + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS
        };
        let mut values = Vec::from_iter(
            (0..POINTS).map(|j| Complex::new(coefficient(j), coefficient(j + POINTS))),
        );
        for stage in 0..POINTS.ilog2() {
            for (block, values) in values.chunks_mut(POINTS >> stage).enumerate() {
                let (w, (lows, highs)) = (
                    ROOTS[twiddle_power(stage, block)],
                    values.split_at_mut(POINTS >> (stage + 1)),
                );
                for (low, high) in lows.iter_mut().zip(highs) {
                    let product = Complex::new(
                        times(high.re, w.re) - times(high.im, w.im),
                        times(high.re, w.im) + times(high.im, w.re) + 1,
                    );
                    (*low, *high) = (*low + product, *low - product);
                }
            }
        }
        for (place, value) in values.into_iter().enumerate() {
            let value = scaled(value, 64 - DROPPED_BITS + POINTS.ilog2());
            key[128 * (place / 512 * 16 + place % 4 * 4 + entry) + place / 4 % 128] =
                [value.re, value.im];
        }
    }
}

/// The twiddles of passes of 4, 4 and 2 stages, and then the sines of `cl/tfhe/key_bundle.cl`.
pub static TABLE: LazyLock<Arc<Block>> = LazyLock::new(|| {
    let mut numbers = Vec::new();
    for (done, stages) in [(0, 4), (4, 4), (8, 2)] {
        for (stage, block) in (0..stages)
            .flat_map(|stage| (0..1usize << stage).step_by(2).map(move |block| (stage, block)))
        {
            let roots = (0..1 << done)
                .map(|start| root(twiddle_power(done + stage, (start << stage) + block)));
            numbers.extend(roots.flat_map(|root| [root.re, root.im]));
        }
    }
    numbers.extend((0..20 * 257).map(|index| root(index - index / 257).im));
    Block::copy_of(&numbers).into()
});

/// The twiddles of the first pass, as a list in C. Rust prints digits enough to give each double back.
pub fn first_twiddles() -> String {
    let factors = &bytemuck::cast_slice::<u8, [f64; 2]>(&TABLE)[..8];
    Vec::from_iter(factors.iter().map(|[re, im]| format!("{{{re:?},{im:?}}}"))).join(",")
}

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
