//! A weighted sum of blocks, with what is known of its value and its noise.

use std::{
    collections::BTreeMap,
    iter::Sum,
    ops::{Add, Mul, RangeInclusive, Sub},
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Form {
    /// The weight of each slot.
    pub terms: BTreeMap<usize, i32>,
    pub constant: i32,
    pub min: i32,
    pub max: i32,
}

impl Form {
    pub fn slot(slot: usize, min: i32, max: i32) -> Self {
        Self { terms: [(slot, 1)].into(), constant: 0, min, max }
    }

    pub fn range(&self) -> RangeInclusive<i32> {
        self.min..=self.max
    }

    /// As tfhe-rs counts it: a fresh block has 1, and weights add up.
    pub fn noise(&self) -> u32 {
        self.terms.values().map(|weight| weight.unsigned_abs()).sum()
    }
}

impl From<i32> for Form {
    fn from(constant: i32) -> Self {
        Self { terms: BTreeMap::new(), constant, min: constant, max: constant }
    }
}

impl From<&Form> for Form {
    fn from(form: &Form) -> Self {
        form.clone()
    }
}

impl<T: Into<Form>> Add<T> for Form {
    type Output = Form;

    fn add(mut self, other: T) -> Form {
        let other = other.into();
        other
            .terms
            .iter()
            .for_each(|(&slot, weight)| *self.terms.entry(slot).or_default() += weight);
        self.terms.retain(|_, weight| *weight != 0);
        Form {
            constant: self.constant + other.constant,
            min: self.min + other.min,
            max: self.max + other.max,
            ..self
        }
    }
}

impl<T: Into<Form>> Sub<T> for Form {
    type Output = Form;

    fn sub(self, other: T) -> Form {
        self.add(&other.into() * -1)
    }
}

impl Mul<i32> for &Form {
    type Output = Form;

    fn mul(self, factor: i32) -> Form {
        let (terms, ends) = (
            self.terms.iter().map(|(&slot, weight)| (slot, weight * factor)),
            [self.min * factor, self.max * factor],
        );
        Form {
            terms: terms.collect(),
            constant: self.constant * factor,
            min: ends[0].min(ends[1]),
            max: ends[0].max(ends[1]),
        }
    }
}

impl<'a> Sum<&'a Form> for Form {
    fn sum<I: Iterator<Item = &'a Form>>(forms: I) -> Form {
        forms.fold(Form::default(), |sum, form| sum + form)
    }
}
