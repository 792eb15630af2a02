//! A weighted sum of blocks, with what is known of its value and its noise.

use std::{
    collections::BTreeMap,
    iter::Sum,
    ops::{Add, Mul, RangeInclusive, Sub},
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LinearCombination {
    /// The weight of each slot.
    pub terms: BTreeMap<usize, i32>,
    pub constant: i32,
    pub min: i32,
    pub max: i32,
}

impl LinearCombination {
    pub fn slot(slot: usize, min: i32, max: i32) -> Self {
        Self { terms: [(slot, 1)].into(), constant: 0, min, max }
    }

    pub fn range(&self) -> RangeInclusive<i32> {
        self.min..=self.max
    }

    /// The noise level, as tfhe-rs counts it. A fresh block has level 1, and a sum has the sum of
    /// its weights' absolute values.
    pub fn noise(&self) -> u32 {
        self.terms.values().map(|weight| weight.unsigned_abs()).sum()
    }
}

impl From<i32> for LinearCombination {
    fn from(constant: i32) -> Self {
        Self { terms: BTreeMap::new(), constant, min: constant, max: constant }
    }
}

impl From<&LinearCombination> for LinearCombination {
    fn from(form: &LinearCombination) -> Self {
        form.clone()
    }
}

impl<T: Into<LinearCombination>> Add<T> for LinearCombination {
    type Output = LinearCombination;

    fn add(mut self, other: T) -> LinearCombination {
        let other = other.into();
        other
            .terms
            .iter()
            .for_each(|(&slot, weight)| *self.terms.entry(slot).or_default() += weight);
        self.terms.retain(|_, weight| *weight != 0);
        LinearCombination {
            constant: self.constant + other.constant,
            min: self.min + other.min,
            max: self.max + other.max,
            ..self
        }
    }
}

impl<T: Into<LinearCombination>> Sub<T> for LinearCombination {
    type Output = LinearCombination;

    fn sub(self, other: T) -> LinearCombination {
        self.add(&other.into() * -1)
    }
}

impl Mul<i32> for &LinearCombination {
    type Output = LinearCombination;

    fn mul(self, factor: i32) -> LinearCombination {
        let (terms, ends) = (
            self.terms.iter().map(|(&slot, weight)| (slot, weight * factor)),
            [self.min * factor, self.max * factor],
        );
        LinearCombination {
            terms: terms.collect(),
            constant: self.constant * factor,
            min: ends[0].min(ends[1]),
            max: ends[0].max(ends[1]),
        }
    }
}

impl<'a> Sum<&'a LinearCombination> for LinearCombination {
    fn sum<I: Iterator<Item = &'a LinearCombination>>(forms: I) -> LinearCombination {
        forms.fold(LinearCombination::default(), |sum, form| sum + form)
    }
}
