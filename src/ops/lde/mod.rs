//! Low-degree extension: each column of a matrix is taken as a polynomial's values on a subgroup, and
//! is evaluated on a larger coset.
//!
//! Matrices are row-major. The extension is linear, so elements in Montgomery form pass through it as
//! they are.
//!
//! ```
//! use fieldbench::{Convention, Engine, field::Babybear, lde::{self, Domain}};
//!
//! let engine = Engine::open("cpu")?;
//! let domain = Domain::new(Convention::Plonky3, 2);
//! let extended = lde::extend::<Babybear>(&engine, &domain, &[5, 1, 5, 2], 2)?;
//! assert!(extended.len() == 8 && extended.chunks(2).all(|row| row[0] == 5));
//! # Ok::<(), fieldbench::Error>(())
//! ```

pub mod device;
mod reference;
pub(crate) mod stages;

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;
use stages::{Lde, Stages};

use super::{
    convention::{Convention, Order},
    field::PrimeField,
};
use crate::{
    Engine, Error, Result,
    runtime::{DeviceElement, Input, Output},
};

/// The coset on which columns are evaluated, and the order of its points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Domain {
    pub(crate) convention: Convention,
    pub(crate) blowup: usize,
    shift: Option<u64>,
    order: Order,
}

impl Domain {
    /// The prover's own coset of `blowup` times as many points as there are rows. Row i of an extension
    /// is then the prover's leaf i.
    pub fn new(convention: Convention, blowup: usize) -> Self {
        let order =
            if convention == Convention::Plonky3 { Order::BitReversed } else { Order::Natural };
        Self { convention, blowup, shift: None, order }
    }

    /// The coset that starts at this canonical element.
    #[must_use]
    pub fn with_shift(self, shift: u64) -> Self {
        Self { shift: Some(shift), ..self }
    }

    /// The same points in this order.
    #[must_use]
    pub fn with_order(self, order: Order) -> Self {
        Self { order, ..self }
    }
}

/// Extends a matrix with rows of `columns` elements. The number of rows must be a power of two. If the
/// device has no room for all columns at once, they go through in parts.
pub fn extend<F: PrimeField>(
    engine: &Engine,
    domain: &Domain,
    elements: &[F::Element],
    columns: usize,
) -> Result<Vec<F::Element>> {
    let whole = Lde::new(
        F::FIELD,
        domain,
        Stages::Both,
        count_rows(elements.len(), columns)?,
        columns as u64,
    )?;
    match engine.run(&whole, &[F::input(elements)], &F::output()) {
        Err(error) if error.is_lack_of_memory() => extend_in_parts::<F>(engine, &whole, elements),
        outcome => outcome,
    }
}

pub(crate) fn count_rows(elements: usize, columns: usize) -> Result<u64> {
    match columns > 0 && elements.is_multiple_of(columns) {
        true => Ok((elements / columns) as u64),
        false => {
            Err(Error::Input(format!("{elements} elements do not divide into rows of {columns}")))
        }
    }
}

/// Takes as many columns at a time as fit the device.
pub(crate) fn extend_in_parts<F: PrimeField>(
    engine: &Engine,
    whole: &Lde,
    elements: &[F::Element],
) -> Result<Vec<F::Element>> {
    F::input(elements).check_all()?;
    let columns = whole.columns as usize;
    let mut extended = engine.new_results(
        &F::output(),
        whole.extended_rows() as usize * columns * size_of::<F::Element>(),
    );
    let (mut start, mut width, mut part) = (0, columns.div_ceil(2), Vec::<u32>::new());
    // Parts are moved as 32-bit words, which every field's elements are made of.
    let words = size_of::<F::Element>() / size_of::<u32>();
    while start < columns {
        width = width.min(columns - start);
        let (operation, range) = (
            Lde { columns: width as u64, ..whole.clone() },
            words * start..words * (start + width),
        );
        let input = Input::column::<u32>(cast_slice(elements), words * columns, range.clone());
        engine.recycle(std::mem::take(&mut part));
        part = match engine.run(&operation, &[input], &Output::copy()) {
            Err(error) if error.is_lack_of_memory() && width > 1 => {
                width = width.div_ceil(2);
                continue;
            }
            outcome => outcome?,
        };
        let rows = cast_slice_mut::<_, u32>(&mut extended).par_chunks_mut(words * columns);
        rows.zip(part.par_chunks(range.len()))
            .for_each(|(row, part)| row[range.clone()].copy_from_slice(part));
        start += width;
    }
    Ok(extended)
}
