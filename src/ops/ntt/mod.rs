//! Number-theoretic transforms, by Cooley and Tukey's method (1965).
//!
//! Unless [`Options`] says otherwise, the coefficients and the values are in natural order. The
//! default roots of unity are Winterfell's for Goldilocks, Plonky3's for BabyBear and KoalaBear,
//! and arkworks' for the other fields.

pub(crate) mod columns;
pub mod device;
pub(crate) mod passes;
mod radix2;
mod reference;
pub(crate) mod tables;
pub(crate) mod transforms;

pub use transforms::Direction;
use transforms::Transforms;

use super::{
    convention::{Convention, Order},
    field::PrimeField,
};
use crate::{Engine, Result, runtime::DeviceElement};

/// The options of a transform. A function that takes them also accepts a [`Direction`], and then
/// uses the default convention and natural order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Whether the transform is forward or inverse.
    pub direction: Direction,
    /// The prover whose root of unity to use. `None` uses the field's default.
    pub convention: Option<Convention>,
    /// The order of the values. Coefficients are always in natural order.
    pub order: Order,
}

impl From<Direction> for Options {
    fn from(direction: Direction) -> Self {
        Self { direction, convention: None, order: Order::Natural }
    }
}

/// Cuts the canonical elements into lists of `size`, which is a power of two, and transforms each.
/// The inverse includes the division by `size`.
pub fn transform<F: PrimeField>(
    engine: &Engine,
    options: impl Into<Options>,
    elements: &[F::Element],
    size: usize,
) -> Result<Vec<F::Element>> {
    let operation = Transforms::of_list(F::FIELD, options.into(), elements.len(), size)?;
    engine.run(&operation, &[F::input(elements)], &F::output())
}

/// Like [`transform`], but writes into a slice that is as long as `elements`. After an error, its
/// contents are unspecified.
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
