//! Division by a clear divisor, as a product with its reciprocal.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::Signed;

use super::{Builder, LinearCombination, sum::Sum};
use crate::ops::tfhe::op::Type;

fn power(exponent: usize) -> BigInt {
    BigInt::from(1) << exponent
}

fn padded(mut blocks: Vec<LinearCombination>, length: usize) -> Vec<LinearCombination> {
    blocks.resize(length, LinearCombination::default());
    blocks
}

impl Builder {
    /// The quotient, rounded toward zero. The divisor must not be 0.
    pub(crate) fn quotient(
        &mut self,
        of: Type,
        x: &[LinearCombination],
        divisor: &BigInt,
    ) -> Vec<LinearCombination> {
        let size = divisor.abs();
        let log = (&size - 1u8).bits() as usize;
        match () {
            () if size > of.max().max(-of.min()) => padded(vec![], x.len()),
            () if log == 0 => self.product(x, divisor),
            () if !of.is_signed && size == power(log) => self.shifted_right(of, x, log),
            () => self.by_reciprocal(of, x, divisor, log),
        }
    }

    /// Computes x / divisor in fixed point. The result may be too large by less than 2^-log without
    /// changing its integer part, so the lower half of the product can be left out. The divisor's
    /// absolute value is at most 2^log.
    fn by_reciprocal(
        &mut self,
        of: Type,
        x: &[LinearCombination],
        divisor: &BigInt,
        log: usize,
    ) -> Vec<LinearCombination> {
        let (point, size) = ((of.bits + log + 1).next_multiple_of(2), divisor.abs());
        let lowest = (point - log - 2 - of.bits.ilog2() as usize) / 2;
        let blocks =
            if of.is_signed { x.len() } else { (of.max() / &size).bits().div_ceil(2) as usize };
        let mut sum = Sum::above(lowest, point / 2 + blocks);

        // The dividend, with the divisor's sign, is `least` plus an unsigned number.
        let (mut above_least, mut least) = (self.above_min(of, x), of.min());
        if divisor.is_negative() {
            above_least.iter_mut().for_each(|block| *block = LinearCombination::from(3) - &*block);
            least = -of.max();
        }
        sum.add(self, &above_least, &power(point).div_ceil(&size));
        sum.constant += (least << point).div_ceil(&size);
        if of.is_signed {
            // Adding nearly 1 rounds a negative quotient up, and leaves 0 as it is.
            let rounds_up = self.look_up(&above_least[x.len() - 1], |top| i32::from(top < 2));
            sum.add(self, &[rounds_up], &(power(point) - power(point - log)));
        }
        padded(sum.finish(self, point / 2), x.len())
    }

    /// An unsigned remainder is below the divisor, so only that many blocks are worked out.
    pub(crate) fn remainder(
        &mut self,
        of: Type,
        x: &[LinearCombination],
        quotient: &[LinearCombination],
        divisor: &BigInt,
    ) -> Vec<LinearCombination> {
        let log = (divisor.abs() - 1u8).bits() as usize;
        if log == 0 || !of.is_signed && *divisor == power(log) {
            return self.masked(x, &(power(log) - 1));
        }
        let mut sum = Sum::new(if of.is_signed { x.len() } else { log.div_ceil(2).min(x.len()) });
        sum.add(self, x, &1.into());
        sum.add(self, quotient, &-divisor);
        padded(sum.finish(self, 0), x.len())
    }
}
