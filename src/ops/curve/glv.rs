//! The lattice that splits scalars for the GLV method, as `cl/curve/glv.cl` describes it.

use ark_ff::{BigInt, BigInteger, PrimeField};

use super::{Curve, curves::number};

/// The multipliers are fixed-point numbers with this many bits after the point.
const MULTIPLIER_SHIFT: u32 = 352;

/// The pairs (k_0, k_1) with k_0 + k_1 lambda = 0.
pub struct Lattice {
    /// k times one of these is the magnitude of a coordinate of (k, 0) in the basis.
    pub multipliers: [[u64; 4]; 2],
    /// The basis modulo 2^128. A row is negated if its coordinate is negative.
    pub basis: [[u128; 2]; 2],
}

fn low_half(number: BigInt<4>) -> u128 {
    u128::from(number.0[1]) << 64 | u128::from(number.0[0])
}

impl Lattice {
    pub fn of<C: Curve>() -> Self {
        // The rows (a, b) and (c, d) have the determinant r, so (k, 0) has the coordinates k d / r
        // and -k b / r.
        let [a, b, c, d] = C::SCALAR_DECOMP_COEFFS;
        let rows = [(d, [a, b]), ((!b.0, b.1), [c, d])];
        let multipliers = rows.map(|((_, size), _)| {
            let order = number(&C::ScalarField::MODULUS.0);
            let multiplier = (number(&size.0) << MULTIPLIER_SHIFT) / order;
            let mut words = multiplier.iter_u64_digits();
            [(); 4].map(|()| words.next().unwrap_or(0))
        });
        let basis = rows.map(|((is_positive, _), row)| {
            row.map(|(sign, size)| match sign == is_positive {
                true => low_half(size),
                false => low_half(size).wrapping_neg(),
            })
        });
        Self { multipliers, basis }
    }

    /// The halves of a canonical scalar.
    pub fn split(&self, scalar: [u64; 4]) -> [i128; 2] {
        let mut halves = [low_half(BigInt(scalar)), 0];
        for (multiplier, row) in self.multipliers.into_iter().zip(self.basis) {
            let doubled = BigInt(scalar).mul_high(&BigInt(multiplier)) >> (MULTIPLIER_SHIFT - 257);
            let coordinate = low_half(doubled >> 1) + u128::from(doubled.is_odd());
            for (half, entry) in halves.iter_mut().zip(row) {
                *half = half.wrapping_sub(coordinate.wrapping_mul(entry));
            }
        }
        halves.map(u128::cast_signed)
    }
}
