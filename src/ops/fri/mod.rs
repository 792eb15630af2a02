//! The steps of opening polynomials with FRI, on data that stays on the device.
//!
//! A polynomial's values are laid out as in Plonky3: they are on the coset that
//! [`Domain::new`](crate::lde::Domain::new) gives for its convention, in bit-reversed order. Points
//! and coefficients must be canonical. The values may be in Montgomery form, because every step is
//! linear in them, and the results are then in that form too.

pub(crate) mod step;

use bytemuck::{Zeroable, bytes_of, bytes_of_mut};
use step::{Kind, Step, from_base, times_power};

use super::{
    field::{ExtensionField, host::HostElement, on_extension_host},
    plonky3,
};
use crate::{DeviceBuffer, DeviceMatrix, Engine, Error, Result, runtime::Storage};

/// A point z at which polynomials are opened. It lies outside their coset, and holds 1 / (z - x) on
/// the device for each point x of the coset.
pub struct Point<E: ExtensionField> {
    z: E::Host,
    inverses: DeviceBuffer<E>,
}

impl<E: ExtensionField> Point<E> {
    /// Queues the computation of 1 / (z - x) for the coset of `rows` points. It is an error if `z`
    /// is one of those points.
    pub fn new(engine: &Engine, z: E::Host, rows: usize) -> Result<Self> {
        let (field, log_rows) = (E::EXTENSION.base(), log_size::<E>(rows)?);
        if bytes_of(&vanishing_polynomial::<E>(z, rows as u64)).iter().all(|&byte| byte == 0) {
            return Err(Error::Input(format!(
                "the point lies on the coset of {rows} points, so nothing can be opened there"
            )));
        }
        let constants = [
            z,
            constant::<E>(plonky3::generator(field)),
            constant::<E>(plonky3::root_of_unity(field, log_rows)),
        ];
        Ok(Self { z, inverses: enqueue(engine, Kind::Denominators, rows, &constants, [])? })
    }

    /// Queues the evaluation of each column's polynomial at this point, by the barycentric formula.
    /// The matrix must be a low-degree extension with this blow-up, with a row for each point of
    /// the coset.
    pub fn evaluate(
        &self,
        engine: &Engine,
        matrix: &DeviceMatrix<E::Base>,
        blowup: usize,
    ) -> Result<DeviceBuffer<E>> {
        let rows = self.check_rows(matrix.rows())?;
        if !blowup.is_power_of_two() || blowup > rows {
            return Err(Error::Input(format!(
                "{rows} rows cannot be an extension with blow-up {blowup}"
            )));
        }
        // The first n rows are the values on a smaller coset with the same shift s. The barycentric
        // formula for that coset has the factor ((z / s)^n - 1) / n.
        let (extension, used, mut constants) =
            (E::EXTENSION, (rows / blowup) as u64, [E::Host::zeroed(); 2]);
        on_extension_host!(extension, H => {
            let count = from_base::<H>(extension, &used.to_le_bytes());
            let z = H::read(bytes_of(&self.z));
            let factor = H::read(bytes_of(&vanishing_polynomial::<E>(self.z, used))) * count.inverted();
            (factor * z).write(bytes_of_mut(&mut constants[0]));
            factor.write(bytes_of_mut(&mut constants[1]));
        });
        let kind = Kind::Barycentric { columns: matrix.columns() as u64, log_used: used.ilog2() };
        enqueue(
            engine,
            kind,
            rows,
            &constants,
            [matrix.storage(engine)?, self.inverses.storage(engine)?],
        )
    }

    /// Queues `factor` times (f(z) - f(x)) / (z - x) for each point x of the coset, plus `addend`
    /// if there is one. `values` holds f(x), and `at_point` is f(z), which is in Montgomery form if
    /// the values are.
    pub fn quotient(
        &self,
        engine: &Engine,
        values: &DeviceBuffer<E>,
        at_point: E::Host,
        factor: E::Host,
        addend: Option<&DeviceBuffer<E>>,
    ) -> Result<DeviceBuffer<E>> {
        let lists = [values, &self.inverses].into_iter().chain(addend);
        let lists =
            lists.map(|list| self.check_rows(list.len()).and_then(|_| list.storage(engine)));
        let kind = Kind::Quotient { has_addend: addend.is_some() };
        enqueue(engine, kind, values.len(), &[factor, at_point], lists.collect::<Result<Vec<_>>>()?)
    }

    fn check_rows(&self, rows: usize) -> Result<usize> {
        match self.inverses.len() {
            own if own == rows => Ok(rows),
            own => Err(Error::Input(format!("the point was made for {own} rows, not {rows}"))),
        }
    }
}

/// Queues the linear combination of the matrix's columns with these coefficients.
pub fn combine<E: ExtensionField>(
    engine: &Engine,
    matrix: &DeviceMatrix<E::Base>,
    coefficients: &[E::Host],
) -> Result<DeviceBuffer<E>> {
    if coefficients.len() != matrix.columns() {
        return Err(Error::Input(format!(
            "{matrix:?} cannot take {} coefficients",
            coefficients.len()
        )));
    }
    let kind = Kind::Combine { columns: matrix.columns() as u64 };
    enqueue(engine, kind, matrix.rows(), coefficients, [matrix.storage(engine)?])
}

/// Queues one round of FRI folding, which halves the number of values. The result is the even part
/// of the polynomial, plus `beta` times its odd part. As in Plonky3, the values are treated as
/// lying on the subgroup, and not on its coset.
///
/// `addend` is a list of the result's length and a factor. Their product is added to the result.
pub fn fold<E: ExtensionField>(
    engine: &Engine,
    values: &DeviceBuffer<E>,
    beta: E::Host,
    addend: Option<(&DeviceBuffer<E>, E::Host)>,
) -> Result<DeviceBuffer<E>> {
    let (field, rows) = (E::EXTENSION.base(), values.len());
    if rows < 2 || addend.is_some_and(|(addend, _)| 2 * addend.len() != rows) {
        return Err(Error::Input("a fold takes at least 2 values, and adds half as many".into()));
    }
    let root = plonky3::root_of_unity(field, log_size::<E>(rows)?);
    let [half, inverse_root] = [2, root].map(|word| constant::<E>(plonky3::inverse(field, word)));
    let constants = [beta, half, inverse_root, addend.map_or(beta, |(_, factor)| factor)];
    let lists =
        [values].into_iter().chain(addend.map(|(list, _)| list)).map(|list| list.storage(engine));
    enqueue(
        engine,
        Kind::Fold { has_addend: addend.is_some() },
        rows,
        &constants,
        lists.collect::<Result<Vec<_>>>()?,
    )
}

/// Views a list of extension elements as a matrix over the base field, without copying it. Each row
/// has the coefficients of `columns` elements.
pub fn flatten<E: ExtensionField>(
    values: &DeviceBuffer<E>,
    columns: usize,
) -> Result<DeviceMatrix<E::Base>> {
    let engine = values.engine();
    DeviceBuffer::new(engine, values.storage(engine)?)
        .into_matrix(columns.saturating_mul(E::EXTENSION.degree()))
}

fn log_size<E: ExtensionField>(rows: usize) -> Result<u32> {
    let most = E::EXTENSION.base().two_adicity();
    match rows.is_power_of_two() && rows.ilog2() <= most {
        true => Ok(rows.ilog2()),
        false => Err(Error::Input(format!(
            "the number of rows must be a power of two up to 2^{most}, but is {rows}"
        ))),
    }
}

/// (z / s)^size - 1, which is 0 just on the coset of that size with the shift s.
fn vanishing_polynomial<E: ExtensionField>(mut z: E::Host, size: u64) -> E::Host {
    let extension = E::EXTENSION;
    on_extension_host!(extension, H => {
        let words = [1, plonky3::generator(extension.base())];
        let [one, shift] = words.map(|word| from_base::<H>(extension, &word.to_le_bytes()));
        let quotient = H::read(bytes_of(&z)) * shift.inverted();
        (times_power(one, quotient, size) - one).write(bytes_of_mut(&mut z));
    });
    z
}

/// Embeds an element of the base field in the extension.
fn constant<E: ExtensionField>(word: u64) -> E::Host {
    let mut element = E::Host::zeroed();
    bytes_of_mut(&mut element)[..size_of::<u64>()].copy_from_slice(&word.to_le_bytes());
    element
}

fn enqueue<E: ExtensionField>(
    engine: &Engine,
    kind: Kind,
    rows: usize,
    constants: &[E::Host],
    inputs: impl IntoIterator<Item = Storage>,
) -> Result<DeviceBuffer<E>> {
    let step = Step { extension: E::EXTENSION, kind, log_rows: log_size::<E>(rows)? };
    let inputs = Vec::from_iter([engine.upload(&E::input(constants))?].into_iter().chain(inputs));
    Ok(DeviceBuffer::new(engine, engine.enqueue(&step, &inputs)?))
}
