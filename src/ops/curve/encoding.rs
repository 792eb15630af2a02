//! Points and scalars as kernels hold them. A scalar is canonical. A coordinate is in Montgomery
//! form, as in arkworks, and (0, 0) is the identity.

use ark_ec::{
    AffineRepr,
    short_weierstrass::{Affine, Projective},
};
use ark_ff::{BigInt, Field, PrimeField, Zero, serial_batch_inversion_and_mul};
use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::{Bls12_381, Curve, curves::Coordinates};
use crate::{
    Block,
    device::with_huge_pages,
    runtime::{DeviceElement, Input, Output, Sealed},
};

pub const SCALAR_BYTES: usize = 32;

/// The size of a commitment or a generator.
pub const POINT_BYTES: usize = Bls12_381::POINT_BYTES;

/// Shorter lists are not worth a second core.
pub const CHUNK: usize = 1 << 13;

fn coordinates<C: Curve, const COUNT: usize>(words: &[u64]) -> [C::BaseField; COUNT] {
    std::array::from_fn(|index| C::coordinate(&words[index * C::WORDS..][..C::WORDS]))
}

fn write_point<C: Curve>(point: &Affine<C>, place: &mut [u64]) {
    let (x, y) = point.xy().unwrap_or_default();
    place[..C::WORDS].copy_from_slice(C::words(&x));
    place[C::WORDS..].copy_from_slice(C::words(&y));
}

fn point_of<C: Curve>(words: &[u64]) -> Affine<C> {
    let [x, y] = coordinates::<C, 2>(words);
    if y.is_zero() { Affine::identity() } else { Affine::new_unchecked(x, y) }
}

pub fn point_input<C: Curve>(points: &[Affine<C>]) -> Input<'_> {
    Input::each(points.len(), 2 * C::WORDS, |index, place| {
        write_point(&points[index], place);
        Ok(())
    })
}

pub fn point_output<C: Curve>() -> Output<'static, Affine<C>> {
    Output::each(Affine::identity(), 2 * C::WORDS, |words, point| *point = point_of(words))
}

/// `see` gets each canonical scalar.
pub fn scalar_input<'a>(
    scalars: &'a [impl PrimeField<BigInt = BigInt<4>>],
    see: impl Fn([u64; 4]) + Sync + 'a,
) -> Input<'a> {
    Input::each(scalars.len(), 1, move |index, place| {
        place[0] = scalars[index].into_bigint().0;
        see(place[0]);
        Ok(())
    })
}

pub fn write_points<C: Curve>(points: &[Affine<C>], bytes: &mut [u8]) {
    let places = cast_slice_mut(bytes).par_chunks_exact_mut(2 * C::WORDS);
    places.zip(points).with_min_len(CHUNK).for_each(|(place, point)| write_point(point, place));
}

pub fn point_block<C: Curve>(points: &[Affine<C>]) -> Block {
    let mut block = Block::zeroed(C::POINT_BYTES * points.len());
    write_points(points, &mut block);
    block
}

pub fn read_points<C: Curve>(bytes: &[u8]) -> Vec<Affine<C>> {
    cast_slice(bytes).par_chunks_exact(2 * C::WORDS).with_min_len(CHUNK).map(point_of).collect()
}

/// A point in XYZZ coordinates. In Jacobian ones it has z = zz, since zz^3 is zzz^2.
pub fn read_xyzz<C: Curve>(bytes: &[u8]) -> Projective<C> {
    let [x, y, zz, zzz] = coordinates::<C, 4>(cast_slice(bytes));
    Projective::new_unchecked(x * zz, y * zzz, zz)
}

/// Points in XYZZ coordinates, of which a chunk shares one inversion. 1 / zz is (zz / zzz)^2.
pub fn read_sums<C: Curve>(bytes: &[u8]) -> Vec<Affine<C>> {
    let chunks = cast_slice(bytes).par_chunks(CHUNK / 32 * 4 * C::WORDS);
    let points = chunks.flat_map_iter(|sums| {
        let sums = sums.chunks_exact(4 * C::WORDS).map(coordinates::<C, 4>);
        let mut inverses = Vec::from_iter(sums.clone().map(|[.., zzz]| zzz));
        serial_batch_inversion_and_mul(&mut inverses, &C::BaseField::ONE);
        sums.zip(inverses).map(|([x, y, zz, _], inverse)| match zz.is_zero() {
            true => Affine::identity(),
            false => Affine::new_unchecked(x * (zz * inverse).square(), y * inverse),
        })
    });
    points.collect()
}

pub fn scalar_block(scalars: &[impl PrimeField<BigInt = BigInt<4>>]) -> Block {
    // A list of zeros would not do, since the allocator may write those on one core.
    let mut words = with_huge_pages(Vec::with_capacity(scalars.len()));
    words.par_extend(scalars.par_iter().with_min_len(CHUNK).map(|scalar| scalar.into_bigint().0));
    words.into_flattened().into()
}

pub fn read_scalars<F: PrimeField<BigInt = BigInt<4>>>(bytes: &[u8]) -> Vec<F> {
    let scalar = |&words| F::from_bigint(BigInt(words)).expect("scalars are canonical");
    cast_slice(bytes).par_iter().with_min_len(CHUNK).map(scalar).collect()
}

impl<C: Curve> Sealed for Affine<C> {}

/// Points must lie in G1, as arkworks' checked ones do. That is not checked again.
impl<C: Curve> DeviceElement for Affine<C> {
    type Host = Self;

    fn input(points: &[Self]) -> Input<'_> {
        point_input(points)
    }

    fn output() -> Output<'static, Self> {
        point_output()
    }
}
