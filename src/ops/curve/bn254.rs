//! Multi-scalar multiplication on G1 of BN254, with arkworks' types.
//!
//! [`Bases`](super::Bases) and [`device::msm`](super::device::msm) take these types too.

pub use ark_bn254::{Fr, G1Affine};

use super::msm::MultiScalarMul;
use crate::{Engine, Result};

/// The sum of each point times its scalar. The points must lie on the curve, as arkworks' checked
/// ones do.
pub fn msm(engine: &Engine, points: &[G1Affine], scalars: &[Fr]) -> Result<G1Affine> {
    MultiScalarMul::run_slices(engine, points, scalars, false)
}
