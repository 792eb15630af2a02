//! Field arithmetic on data that stays on the device.

use super::{FiniteField, Op, elementwise::Elementwise};
use crate::{DeviceBuffer, Engine, Result};

/// Queues `op` on each element of one buffer, or on each pair of elements of two buffers of equal
/// length.
pub fn apply<F: FiniteField>(
    engine: &Engine,
    op: Op,
    operands: &[&DeviceBuffer<F>],
) -> Result<DeviceBuffer<F>> {
    let operation = Elementwise::new(F::ANY, op, operands.iter().map(|list| list.len()))?;
    let inputs = operands.iter().map(|list| list.storage(engine)).collect::<Result<Vec<_>>>()?;
    Ok(DeviceBuffer::new(engine, engine.enqueue(&operation, &inputs)?))
}
