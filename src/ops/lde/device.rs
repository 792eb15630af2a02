//! Low-degree extensions of matrices that stay on the device. The number of rows must be a power of
//! two.

use super::{
    Domain,
    stages::{Lde, Stages},
};
use crate::{
    DeviceBuffer, DeviceMatrix, Engine, Result,
    ops::{
        convention::{Convention, Order},
        field::PrimeField,
    },
};

/// Queues the low-degree extension of each column. The input rows are in natural order.
pub fn extend<F: PrimeField>(
    engine: &Engine,
    domain: &Domain,
    values: &DeviceMatrix<F>,
) -> Result<DeviceMatrix<F>> {
    enqueue(engine, domain, Stages::Both, values)
}

/// Queues the first half of [`extend`], which is an inverse transform of each column. Row i of the
/// result holds each column's coefficient of x^i.
pub fn interpolate<F: PrimeField>(
    engine: &Engine,
    convention: Convention,
    values: &DeviceMatrix<F>,
) -> Result<DeviceMatrix<F>> {
    enqueue(
        engine,
        &Domain::new(convention, 1).with_order(Order::Natural),
        Stages::Interpolate,
        values,
    )
}

/// Queues the second half of [`extend`], which evaluates the coefficients from [`interpolate`] on
/// the domain.
pub fn evaluate<F: PrimeField>(
    engine: &Engine,
    domain: &Domain,
    coefficients: &DeviceMatrix<F>,
) -> Result<DeviceMatrix<F>> {
    enqueue(engine, domain, Stages::Evaluate, coefficients)
}

fn enqueue<F: PrimeField>(
    engine: &Engine,
    domain: &Domain,
    stages: Stages,
    matrix: &DeviceMatrix<F>,
) -> Result<DeviceMatrix<F>> {
    let operation =
        Lde::new(F::FIELD, domain, stages, matrix.rows() as u64, matrix.columns() as u64)?;
    let output = engine.enqueue(&operation, &[matrix.storage(engine)?])?;
    DeviceBuffer::new(engine, output).into_matrix(matrix.columns())
}
