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

/// Our kernels' points lie in memory as blst's do.
pub fn read_points(bytes: &[u8]) -> Vec<blst::blst_p1_affine> {
    let points = bytemuck::pod_collect_to_vec::<_, [[u64; 6]; 2]>(bytes).into_iter();
    points
        .map(|[x, y]| blst::blst_p1_affine { x: blst::blst_fp { l: x }, y: blst::blst_fp { l: y } })
        .collect()
}

pub fn point_bytes(point: PublicKey) -> Vec<u8> {
    let blst::blst_p1_affine { x, y } = point.into();
    bytemuck::pod_collect_to_vec(&[x.l, y.l])
}

/// On all cores.
pub fn blst_sum(points: &[blst::blst_p1_affine], scalars: &[u8]) -> PublicKey {
    AggregatePublicKey::from(points.mult(scalars, 255)).to_public_key()
}

/// The sum, compressed.
pub fn blst_msm(points: &[blst::blst_p1_affine], scalars: &[u8]) -> Vec<u8> {
    blst_sum(points, scalars).compress().into()
}
