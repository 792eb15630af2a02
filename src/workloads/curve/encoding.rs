//! Points and scalars as kernels hold them. A scalar is canonical. A coordinate is in Montgomery
//! form, as in arkworks, and (0, 0) is the identity.

use ark_bls12_381::{Fq, Fr, G1Affine, G1Projective};
use ark_ec::AffineRepr;
use ark_ff::{BigInt, PrimeField, Zero};
use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;

use crate::Block;

pub const SCALAR_BYTES: usize = 32;
pub const POINT_BYTES: usize = 96;

/// Of a point with the two denominators.
pub const SUM_BYTES: usize = 192;

/// Shorter lists are not worth a second core.
pub const STRETCH: usize = 1 << 11;

fn coordinate(words: [u64; 6]) -> Fq {
    Fq::new_unchecked(BigInt(words))
}

pub fn write_points(points: &[G1Affine], bytes: &mut [u8]) {
    let places =
        cast_slice_mut::<_, [[u64; 6]; 2]>(bytes).par_iter_mut().zip(points).with_min_len(STRETCH);
    places.for_each(|(place, point)| {
        *place = point.xy().map_or([[0; 6]; 2], |(x, y)| [x.0.0, y.0.0])
    });
}

pub fn point_block(points: &[G1Affine]) -> Block {
    let mut block = Block::zeroed(POINT_BYTES * points.len());
    write_points(points, &mut block);
    block
}

pub fn read_points(bytes: &[u8]) -> Vec<G1Affine> {
    let pairs = cast_slice::<_, [[u64; 6]; 2]>(bytes)
        .par_iter()
        .with_min_len(STRETCH)
        .map(|pair| pair.map(coordinate));
    pairs
        .map(
            |[x, y]| if y.is_zero() { G1Affine::identity() } else { G1Affine::new_unchecked(x, y) },
        )
        .collect()
}

/// With zz as Jacobian z, whose cube is zzz squared.
pub fn read_sums(bytes: &[u8]) -> Vec<G1Projective> {
    let sums = cast_slice::<_, [[u64; 6]; 4]>(bytes).iter().map(|sum| sum.map(coordinate));
    sums.map(|[x, y, zz, zzz]| G1Projective::new_unchecked(x * zz, y * zzz, zz)).collect()
}

pub fn scalar_block(scalars: &[Fr]) -> Block {
    let words: Vec<[u64; 4]> =
        scalars.par_iter().with_min_len(STRETCH).map(|scalar| scalar.into_bigint().0).collect();
    words.into_flattened().into()
}

pub fn read_scalars(bytes: &[u8]) -> Vec<Fr> {
    cast_slice(bytes)
        .par_iter()
        .with_min_len(STRETCH)
        .map(|&words| Fr::new(BigInt(words)))
        .collect()
}
