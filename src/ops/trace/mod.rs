//! Commitments to a STARK's trace: each column is extended over a coset, each row of the extension is
//! hashed, and a Merkle tree is built over those leaves.
//!
//! ```
//! use fieldbench::{Convention, Engine, field::Koalabear, lde::Domain, merkle::{Config, Hash}, trace};
//!
//! let engine = Engine::open("cpu")?;
//! let config = Config::new(Convention::Plonky3, Hash::Poseidon2);
//! let elements = Vec::from_iter(0..16 * 3);
//! let matrix = trace::Matrix { elements: &elements, columns: 3, domain: Domain::new(Convention::Plonky3, 2) };
//! let commitment = trace::commit::<Koalabear>(&engine, &config, &[matrix])?;
//! let opening = &commitment.open(&[7])?[0];
//! assert_eq!((opening.rows[0].len(), opening.path.len()), (3, 5));
//! # Ok::<(), fieldbench::Error>(())
//! ```

pub(crate) mod whole;

use super::{
    field::PrimeField,
    lde::{
        self, Domain,
        stages::{Lde, Stages},
    },
    merkle::{Commitment, Config},
};
use crate::{
    DeviceMatrix, Engine, Error, Result, Tuning,
    runtime::{DeviceElement, count_rows},
};

/// A row-major matrix of a trace, and where to evaluate its columns.
#[derive(Clone, Copy)]
pub struct Matrix<'a, E> {
    /// The elements in row-major order. The number of rows must be a power of two.
    pub elements: &'a [E],
    /// The number of elements in a row.
    pub columns: usize,
    /// The coset on which its columns are evaluated.
    pub domain: Domain,
}

/// Computes the low-degree extension of each matrix, and commits to the rows of the extensions.
/// Only Plonky3's convention accepts more than one matrix.
///
/// The extensions and the tree stay on the device. If it has no room for them, they are computed in
/// parts, and the commitment is kept on the host. Settings from [`Engine::with_tuning`] apply only
/// to the hashing.
pub fn commit<F: PrimeField>(
    engine: &Engine,
    config: &Config,
    matrices: &[Matrix<'_, F::Element>],
) -> Result<Commitment<F>> {
    let extensions = matrices.iter().map(|&Matrix { elements, columns, domain }| {
        if domain.convention != config.convention {
            return Err(Error::Input(format!(
                "the domain has the convention {}, and the hash {}",
                domain.convention, config.convention
            )));
        }
        Lde::new(
            F::FIELD,
            &domain,
            Stages::Both,
            count_rows(elements.len(), columns)?,
            columns as u64,
        )
    });
    let (extensions, untuned) =
        (extensions.collect::<Result<Vec<_>>>()?, engine.with_tuning(Tuning::default()));
    let on_device = || {
        let extended = matrices.iter().map(|matrix| {
            lde::device::extend(
                &untuned,
                &matrix.domain,
                &DeviceMatrix::<F>::upload(engine, matrix.elements, matrix.columns)?,
            )
        });
        let extended = extended.collect::<Result<Vec<_>>>()?;
        Commitment::on_device(engine, config, &Vec::from_iter(&extended))
    };
    match on_device() {
        Err(error) if error.is_lack_of_memory() => {}
        outcome => return outcome,
    }
    let extended = matrices.iter().zip(&extensions).map(|(matrix, extension)| {
        Ok((untuned.run(extension, &[F::input(matrix.elements)], &F::output())?, matrix.columns))
    });
    Commitment::in_parts(engine, config, extended.collect::<Result<_>>()?)
}
