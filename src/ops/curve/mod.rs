//! Multi-scalar multiplication and row commitments on G1 of BLS12-381, with arkworks' types.
//! [`bn254`] has the multiplication on that curve, and [`Bases`] keeps points for many sums.
//!
//! ```
//! use fieldbench::{Engine, curve::{self, Fr}};
//!
//! let engine = Engine::open("cpu")?;
//! let scalars = [Fr::from(3), Fr::from(-4)];
//! let sum = curve::msm(&engine, &curve::generators(2)?, &scalars)?;
//! assert_eq!(curve::commit_non_hiding(&engine, &scalars, 2)?, [sum]);
//!
//! let (rows, opening) = curve::commit(&engine, &scalars, 2)?;
//! assert_eq!(rows[0], sum + curve::blinding_generator() * opening.blinds(1)[0]);
//! # Ok::<(), fieldbench::Error>(())
//! ```

mod bases;
pub mod bn254;
pub(crate) mod commit;
mod curves;
pub mod device;
pub(crate) mod encoding;
pub(crate) mod generators;
mod glv;
mod host;
pub(crate) mod msm;
pub(crate) mod opening;
pub(crate) mod pippenger;
mod row_sums;
pub(crate) mod scalars;
mod window_sums;
pub(crate) mod windows;

pub use ark_bls12_381::{Fr, G1Affine};
use ark_ec::{
    VariableBaseMSM,
    short_weierstrass::{Affine, Projective},
};
pub use bases::Bases;
pub(crate) use commit::RowCommitments;
pub use curves::{Bls12_381, Bn254, Curve};
pub(crate) use generators::Generators;
pub use opening::Opening;
use rayon::prelude::*;
pub(crate) use row_sums::{RowSums, Sums};

use crate::{Engine, Result};

/// The sum of each point times its scalar. The points must lie in G1, as arkworks' checked ones do.
pub fn msm(engine: &Engine, points: &[G1Affine], scalars: &[Fr]) -> Result<G1Affine> {
    msm::MultiScalarMul::run_slices(engine, points, scalars, false)
}

/// arkworks' sum, in a part for each core. The longer list is cut short.
pub(crate) fn host_msm<C: Curve>(
    points: &[Affine<C>],
    scalars: &[C::ScalarField],
) -> Projective<C> {
    let length = points.len().min(scalars.len()).div_ceil(rayon::current_num_threads()).max(128);
    let parts = points.par_chunks(length).zip(scalars.par_chunks(length));
    parts.map(|(points, scalars)| Projective::<C>::msm_unchecked(points, scalars)).sum()
}

/// The first of the generators that commitments use. Nobody knows a relation among them.
pub fn generators(count: usize) -> Result<Vec<G1Affine>> {
    Generators::check_count(count as u64)?;
    Ok(Generators::get(count as u64).points[..count].to_vec())
}

/// The generator that a commitment's blind multiplies.
pub fn blinding_generator() -> G1Affine {
    Generators::get(1).blinding
}

/// Cuts the scalars into rows of that many generators, and gives a hiding commitment to each row.
pub fn commit(
    engine: &Engine,
    scalars: &[Fr],
    generators: usize,
) -> Result<(Vec<G1Affine>, Opening)> {
    let rows = RowCommitments::flat(scalars.len() as u64, generators as u64)?;
    rows.commit_slice_hiding(engine, scalars)
}

/// As [`commit`] without blinds, for public data. Anyone can test a guess of a row against its point.
pub fn commit_non_hiding(
    engine: &Engine,
    scalars: &[Fr],
    generators: usize,
) -> Result<Vec<G1Affine>> {
    let rows = RowCommitments::flat(scalars.len() as u64, generators as u64)?;
    rows.commit_slice(engine, scalars, None)
}
