//! Number-theoretic transforms, in natural order. The roots of unity are Winterfell's for
//! Goldilocks, Plonky3's for BabyBear, and arkworks' for the other fields.

mod passes;
mod tables;
mod transforms;
mod workload;

use bytemuck::cast_slice;
pub use transforms::Direction;
use transforms::Transforms;
pub(crate) use workload::Ntt;

use super::{Tuning, field::PrimeField};
use crate::{Engine, Error, Result, device::Output};

/// Transforms each run of `size` canonical elements. The inverse includes the division by `size`.
pub fn transform<F: PrimeField>(
    engine: &mut Engine,
    direction: Direction,
    elements: &[F::Element],
    size: usize,
) -> Result<Vec<F::Element>> {
    let problem =
        Transforms::new(F::FIELD, size as u64, direction, (elements.len() / size.max(1)) as u64)?;
    if !elements.len().is_multiple_of(size) {
        let count = elements.len();
        return Err(Error::Input(format!(
            "{count} elements do not divide into transforms of {size}"
        )));
    }
    let input = F::FIELD.input(cast_slice(elements), |index| format!("elements[{index}]"));
    engine.call(&problem, &Tuning::default(), &[input], &Output::copy())
}
