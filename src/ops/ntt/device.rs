//! Transforms of data that stays on the device.

use super::{Options, transforms::Transforms};
use crate::{DeviceBuffer, DeviceMatrix, Engine, Result, ops::field::PrimeField};

/// Queues the transform of each row. The inverse includes the division by the row's length.
pub fn transform<F: PrimeField>(
    engine: &Engine,
    options: impl Into<Options>,
    rows: &DeviceMatrix<F>,
) -> Result<DeviceMatrix<F>> {
    let operation = Transforms::of_list(F::FIELD, options.into(), rows.len(), rows.columns())?;
    let output = engine.enqueue(&operation, &[rows.storage(engine)?])?;
    DeviceBuffer::new(engine, output).into_matrix(rows.columns())
}
