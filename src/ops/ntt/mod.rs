//! Number-theoretic transforms, by Cooley and Tukey's method (1965).
//!
//! Unless [`Options`] says otherwise, both sides are in natural order, and the roots of unity are
//! Winterfell's for Goldilocks, Plonky3's for BabyBear and KoalaBear, and arkworks' for the other fields.

pub(crate) mod columns;
pub mod device;
pub(crate) mod passes;
pub(crate) mod tables;
pub(crate) mod transforms;

pub use transforms::Direction;
use transforms::Transforms;

use super::{
    convention::{Convention, Order},
    field::PrimeField,
};
use crate::{Engine, Result, runtime::DeviceElement};

/// Which transform to make. A [`Direction`] can stand for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Which way it goes.
    pub direction: Direction,
    /// The prover whose root of unity it takes.
    pub convention: Option<Convention>,
    /// The order of the values. Coefficients are always in natural order.
    pub order: Order,
}

impl From<Direction> for Options {
    fn from(direction: Direction) -> Self {
        Self { direction, convention: None, order: Order::Natural }
    }
}

/// Transforms each run of `size` canonical elements. The inverse includes the division by `size`.
pub fn transform<F: PrimeField>(
    engine: &Engine,
    options: impl Into<Options>,
    elements: &[F::Element],
    size: usize,
) -> Result<Vec<F::Element>> {
    let operation = Transforms::of_list(F::FIELD, options.into(), elements.len(), size)?;
    engine.run(&operation, &[F::input(elements)], &F::output())
}

/// As [`transform`], into a slice as long as `elements`. After an error its contents mean nothing.
pub fn transform_into<F: PrimeField>(
    engine: &Engine,
    options: impl Into<Options>,
    elements: &[F::Element],
    size: usize,
    results: &mut [F::Element],
) -> Result<()> {
    let operation = Transforms::of_list(F::FIELD, options.into(), elements.len(), size)?;
    engine.run_into(&operation, &[F::input(elements)], &F::output(), results)
}
