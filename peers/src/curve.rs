//! Sums of points by blst.

use ark_ff::PrimeField;
use ark_serialize::CanonicalSerialize;
use blst::{
    MultiPoint,
    min_pk::{AggregatePublicKey, PublicKey},
};
use fieldbench::curve::{Fr, G1Affine};
use rand::Rng;

pub fn random_scalars(rng: &mut impl Rng, count: usize) -> Vec<Fr> {
    let mut bytes = vec![0; 64 * count];
    rng.fill_bytes(&mut bytes);
    bytes.chunks(64).map(Fr::from_le_bytes_mod_order).collect()
}

pub fn compressed(item: &impl CanonicalSerialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    item.serialize_compressed(&mut bytes).unwrap();
    bytes
}

pub fn blst_points(points: &[G1Affine]) -> Vec<blst::blst_p1_affine> {
    points.iter().map(|point| PublicKey::from_bytes(&compressed(point)).unwrap().into()).collect()
}

pub fn blst_scalars(scalars: &[Fr]) -> Vec<u8> {
    scalars.iter().flat_map(compressed).collect()
}

/// On all cores. The sum comes compressed.
pub fn blst_msm(points: &[blst::blst_p1_affine], scalars: &[u8]) -> Vec<u8> {
    AggregatePublicKey::from(points.mult(scalars, 255)).to_public_key().compress().into()
}
