//! Sums of integers times clear coefficients, a column of two bits at a time.

use num_bigint::BigInt;

use super::{Builder, LinearCombination, MAX_NOISE};
use crate::ops::tfhe::op::digits;

/// A sum modulo 4^columns.
pub struct Sum {
    columns: Vec<Vec<LinearCombination>>,
    /// Terms below this column are not computed, and are replaced by their largest possible values.
    lowest: usize,
    pub constant: BigInt,
}

/// The non-adjacent form (NAF) of a number: the position of each nonzero digit, and whether it is
/// negative.
fn non_adjacent_form(number: &BigInt) -> Vec<(usize, bool)> {
    let (mut rest, mut bits) = (number.clone(), Vec::new());
    while let Some(place) = rest.trailing_zeros() {
        let is_negative = rest.bit(place + 1);
        rest -= BigInt::from(if is_negative { -1 } else { 1 }) << place;
        bits.push((place as usize, is_negative));
    }
    bits
}

impl Sum {
    pub fn new(columns: usize) -> Self {
        Self::above(0, columns)
    }

    /// Makes a sum that skips the columns below `lowest`. Its result is too large by less than
    /// 4^lowest for each nonzero NAF digit of the coefficients, plus 4^lowest once more.
    pub fn above(lowest: usize, columns: usize) -> Self {
        Self { columns: vec![Vec::new(); columns], lowest, constant: BigInt::ZERO }
    }

    /// Adds an integer times a coefficient. A block that is subtracted is added as its complement,
    /// so that no column is negative.
    pub fn add(
        &mut self,
        builder: &mut Builder,
        blocks: &[LinearCombination],
        coefficient: &BigInt,
    ) {
        let bits = non_adjacent_form(coefficient);
        let doubled = if bits.iter().any(|(place, _)| place % 2 == 1) {
            builder.doubled(blocks)
        } else {
            Vec::new()
        };
        for (place, is_negative) in bits {
            for (column, block) in
                (place / 2..self.columns.len()).zip(if place % 2 == 0 { blocks } else { &doubled })
            {
                let (base, term) = match is_negative {
                    true => (-block.max, LinearCombination::from(block.max) - block),
                    false => (block.min, block.clone() - block.min),
                };
                let is_kept = column >= self.lowest && term.max > 0;
                self.constant +=
                    BigInt::from(base + if is_kept { 0 } else { term.max }) << (2 * column);
                self.columns[column].extend(is_kept.then_some(term));
            }
        }
    }

    /// Propagates the carries, and returns the blocks of the sum from column `first` on.
    pub fn finish(mut self, builder: &mut Builder, first: usize) -> Vec<LinearCombination> {
        let constant = -((-&self.constant) >> (2 * self.lowest));
        let mut columns = self.columns.split_off(self.lowest);
        for (column, digit) in
            digits(&constant, columns.len()).into_iter().enumerate().filter(|&(_, digit)| digit > 0)
        {
            columns[column].push(i32::from(digit).into());
        }
        while columns.iter().any(|column| terms_that_fit(column).is_some()) {
            columns = shorten(builder, columns);
        }
        // A column that could carry 2, or has no noise to spare for a carry, is split once more.
        let mut carry = LinearCombination::default();
        let sums = columns.iter().enumerate().map(|(place, column)| {
            let own: LinearCombination = column.iter().sum();
            let from_below = std::mem::take(&mut carry);
            let whole = own.clone() + &from_below;
            if whole.max <= 6 + i32::from(place == 0) && whole.noise() < MAX_NOISE {
                return whole;
            }
            carry = builder.look_up(&own, |sum| sum / 4);
            from_below + builder.look_up(&own, |sum| sum % 4)
        });
        let sums = Vec::from_iter(sums);
        let carries = builder.carries(&Vec::from_iter(sums.iter().map(|sum| sum.clone() - 3)), 0);
        let blocks = sums.into_iter().zip(carries).skip(first - self.lowest);
        blocks.map(|(sum, carry)| builder.look_up(&(sum + carry), |sum| sum % 4)).collect()
    }
}

/// The number of leading terms whose sum still fits the range and the noise limit of one look-up.
/// It is `None` if all of them fit.
fn terms_that_fit(terms: &[LinearCombination]) -> Option<usize> {
    let mut sum = LinearCombination::default();
    terms.iter().position(|term| {
        sum = std::mem::take(&mut sum) + term;
        sum.max > 15 || sum.noise() > MAX_NOISE
    })
}

/// Shortens each column. Each group of terms that fills a look-up is replaced by its low two bits,
/// and by its carry in the next column.
fn shorten(
    builder: &mut Builder,
    columns: Vec<Vec<LinearCombination>>,
) -> Vec<Vec<LinearCombination>> {
    let mut shorter = vec![Vec::new(); columns.len() + 1];
    for (place, column) in columns.iter().enumerate() {
        let mut rest = &column[..];
        while let Some(count) = terms_that_fit(rest) {
            let group: LinearCombination = rest[..count].iter().sum();
            shorter[place].push(builder.look_up(&group, |sum| sum % 4));
            shorter[place + 1].push(builder.look_up(&group, |sum| sum / 4));
            rest = &rest[count..];
        }
        shorter[place].splice(..0, rest.iter().cloned());
    }
    shorter.truncate(columns.len());
    shorter
}

impl Builder {
    /// Twice the integer, with one block more.
    pub(crate) fn doubled(&mut self, blocks: &[LinearCombination]) -> Vec<LinearCombination> {
        let padded =
            [&[LinearCombination::default()], blocks, &[LinearCombination::default()]].concat();
        padded
            .windows(2)
            .map(|pair| self.look_up_pair(&pair[1], &pair[0], |high, low| (2 * high + low / 2) % 4))
            .collect()
    }
}
