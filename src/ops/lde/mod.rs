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

use stages::{Lde, Stages};

use super::{
    convention::{Convention, Order},
    field::PrimeField,
};
use crate::{
    Engine, Result,
    runtime::{DeviceElement, count_rows},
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
    /// Makes the coset that this prover uses, with `blowup` points for each row of the trace. Row i
    /// of an extension is then the prover's leaf i.
    pub fn new(convention: Convention, blowup: usize) -> Self {
        let order =
            if convention == Convention::Plonky3 { Order::BitReversed } else { Order::Natural };
        Self { convention, blowup, shift: None, order }
    }

    /// Replaces the coset's shift, which is its first point. It must be a nonzero element below the
    /// modulus.
    #[must_use]
    pub fn with_shift(self, shift: u64) -> Self {
        Self { shift: Some(shift), ..self }
    }

    /// Sets the order of the coset's points, and so of an extension's rows.
    #[must_use]
    pub fn with_order(self, order: Order) -> Self {
        Self { order, ..self }
    }
}

/// Computes the low-degree extension of each column of a row-major matrix. The number of rows must
/// be a power of two. If the device has no room for all columns at once, they are extended a few at
/// a time.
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
    engine.run(&whole, &[F::input(elements)], &F::output())
}
