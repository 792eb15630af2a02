//! Sums and commitments of scalars and points that stay on the device.
//!
//! The host does the last steps of each, so these calls wait for their kernels.

use std::ops::Deref;

use ark_ec::short_weierstrass::Affine;

use super::{
    Curve, Fr, G1Affine, Opening, RowCommitments,
    encoding::scalar_input,
    msm::MultiScalarMul,
    scalars::{ANY, Width},
};
use crate::{DeviceBuffer, Engine, Result, ops::field::Bls12_381Fr};

/// Scalars on the device, with a bound on their width. Short ones make commitments several times as fast.
#[derive(Clone)]
pub struct Scalars {
    buffer: DeviceBuffer<Bls12_381Fr>,
    entry_bits: u32,
}

/// Leaves out the width, which tells something of a secret.
impl std::fmt::Debug for Scalars {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scalars").field("buffer", &self.buffer).finish_non_exhaustive()
    }
}

impl Scalars {
    /// Copies the scalars to the device, and finds their width as signed numbers.
    pub fn upload(engine: &Engine, scalars: &[Fr]) -> Result<Self> {
        Self::upload_as(engine, scalars, false)
    }

    /// As [`upload`](Self::upload), with the wiping of [`DeviceBuffer::upload_secret`].
    pub fn upload_secret(engine: &Engine, scalars: &[Fr]) -> Result<Self> {
        Self::upload_as(engine, scalars, true)
    }

    pub(crate) fn upload_as(engine: &Engine, scalars: &[Fr], is_secret: bool) -> Result<Self> {
        let width = Width::default();
        let input = scalar_input(scalars, |scalar| width.see(scalar));
        let storage = engine.upload(&input.secret_if(is_secret))?;
        Ok(Self { buffer: DeviceBuffer::new(engine, storage), entry_bits: width.entry_bits() })
    }

    pub(crate) fn entry_bits(&self) -> u32 {
        self.entry_bits
    }
}

/// The elements are taken to have the full width.
impl From<DeviceBuffer<Bls12_381Fr>> for Scalars {
    fn from(buffer: DeviceBuffer<Bls12_381Fr>) -> Self {
        Self { buffer, entry_bits: ANY }
    }
}

impl Deref for Scalars {
    type Target = DeviceBuffer<Bls12_381Fr>;

    fn deref(&self) -> &Self::Target {
        &self.buffer
    }
}

/// The sum of each point times its scalar, on either curve.
pub fn msm<C: Curve>(
    engine: &Engine,
    points: &DeviceBuffer<Affine<C>>,
    scalars: &DeviceBuffer<C::Scalars>,
) -> Result<Affine<C>> {
    let terms = MultiScalarMul::<C>::new(points.len(), scalars.len())?;
    terms.run_resident(engine, &[points.storage(engine)?, scalars.storage(engine)?])
}

/// As [`curve::commit`](super::commit).
pub fn commit(
    engine: &Engine,
    scalars: &Scalars,
    generators: usize,
) -> Result<(DeviceBuffer<G1Affine>, Opening)> {
    RowCommitments::flat(scalars.len() as u64, generators as u64)?.commit_hiding(engine, scalars)
}

/// As [`curve::commit_non_hiding`](super::commit_non_hiding).
pub fn commit_non_hiding(
    engine: &Engine,
    scalars: &Scalars,
    generators: usize,
) -> Result<DeviceBuffer<G1Affine>> {
    RowCommitments::flat(scalars.len() as u64, generators as u64)?.commit(engine, scalars, None)
}
