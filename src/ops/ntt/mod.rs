//! Number-theoretic transforms, in natural order, by Cooley and Tukey's method (1965).
//!
//! The roots of unity are Winterfell's for
//! Goldilocks, Plonky3's for BabyBear, and arkworks' for the other fields.

pub mod device;
pub(crate) mod passes;
pub(crate) mod tables;
pub(crate) mod transforms;

pub use transforms::Direction;
use transforms::Transforms;

use super::field::PrimeField;
use crate::{Engine, Result, runtime::DeviceElement};

/// Transforms each run of `size` canonical elements. The inverse includes the division by `size`.
pub fn transform<F: PrimeField>(
    engine: &Engine,
    direction: Direction,
    elements: &[F::Element],
    size: usize,
) -> Result<Vec<F::Element>> {
    let operation = Transforms::of_list(F::FIELD, direction, elements.len(), size)?;
    engine.run(&operation, &[F::input(elements)], &F::output())
}

/// As [`transform`], into a slice as long as `elements`. After an error its contents mean nothing.
pub fn transform_into<F: PrimeField>(
    engine: &Engine,
    direction: Direction,
    elements: &[F::Element],
    size: usize,
    results: &mut [F::Element],
) -> Result<()> {
    let operation = Transforms::of_list(F::FIELD, direction, elements.len(), size)?;
    engine.run_into(&operation, &[F::input(elements)], &F::output(), results)
}
