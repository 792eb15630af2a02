//! The curves, and the constants that their kernels need.

use ark_ec::scalar_mul::glv::GLVConfig;
use ark_ff::{BigInt, BigInteger, Field, Fp, PrimeField};
use bytemuck::Pod;
use num_bigint::BigUint;

use super::glv::Lattice;
use crate::{
    device::{DeviceInfo, Program},
    ops::field::{self, Arithmetic},
};

/// G1 of BLS12-381.
pub type Bls12_381 = ark_bls12_381::g1::Config;

/// G1 of BN254, which Ethereum calls alt_bn128.
pub type Bn254 = ark_bn254::g1::Config;

/// A group that has kernels: [`Bls12_381`] or [`Bn254`].
pub trait Curve:
    GLVConfig<BaseField: PrimeField, ScalarField: PrimeField<BigInt = BigInt<4>>>
    + Coordinates<Self::BaseField>
    + Clone
    + PartialEq
{
    /// Its scalars, as the elements of a [`DeviceBuffer`](crate::DeviceBuffer).
    type Scalars: field::PrimeField<Element = [u64; 4]>;

    /// Its value of the key `curve`.
    const NAME: &str;
}

/// Coordinates as words in Montgomery form. Other crates cannot name this, and so add no curves.
pub trait Coordinates<F> {
    const WORDS: usize;
    const POINT_BYTES: usize = 16 * Self::WORDS;

    fn words(coordinate: &F) -> &[u64];

    fn coordinate(words: &[u64]) -> F;
}

macro_rules! curves {
    ($($curve:ident = $name:literal, $base:ty, $scalars:ty;)*) => {$(
        impl Curve for $curve {
            type Scalars = $scalars;
            const NAME: &str = $name;
        }

        impl Coordinates<$base> for $curve {
            const WORDS: usize = size_of::<$base>() / 8;

            #[inline]
            fn words(coordinate: &$base) -> &[u64] {
                &coordinate.0.0
            }

            #[inline]
            fn coordinate(words: &[u64]) -> $base {
                Fp::new_unchecked(BigInt(words.try_into().expect("these are a coordinate's words")))
            }
        }
    )*};
}

// The kernels need y^2 = x^3 + b, a scalar field of at most 255 bits, and coordinates of 32 or 48
// bytes.
curves! {
    Bls12_381 = "bls12_381", ark_bls12_381::Fq, field::Bls12_381Fr;
    Bn254 = "bn254", ark_bn254::Fq, field::Bn254Fr;
}

/// The digits of 32 bits in some numbers, as kernels take them.
fn digit_list(numbers: &[impl Pod]) -> String {
    let digits = bytemuck::cast_slice::<_, u32>(numbers).iter();
    Vec::from_iter(digits.map(|digit| format!("{digit:#x}U"))).join(",")
}

pub fn number(words: &[u64]) -> BigUint {
    BigUint::from_slice(bytemuck::cast_slice(words))
}

/// The products of 32 by 32 bits in a product of coordinates.
pub fn digit_products<C: Curve>(uses_tensor_cores: bool) -> f64 {
    let digits = 2 * C::WORDS;
    (digits * (digits + if uses_tensor_cores { 1 } else { digits })) as f64
}

/// The constant matrix of `cuda/curve/tensor_field.cuh`, as the fragments of a warp's 32 lanes.
pub fn reduction_fragments<C: Curve>() -> Vec<u8> {
    let (digits, pieces, tiles) = (2 * C::WORDS, C::WORDS / 2, C::WORDS);
    // Row i is the factor for byte i of a product. Its last digit is not reduced here.
    let (low_bytes, base) = (4 * (digits - 1), C::BaseField::from(256u32));
    let first = base.pow([low_bytes as u64]).inverse().expect("the modulus is odd");
    let factors = std::iter::successors(Some(first), |&factor| Some(factor * base));
    let rows = Vec::from_iter(factors.take(low_bytes).map(|row| row.into_bigint().to_bytes_le()));
    let rows = &rows;
    // Lane 4 g + t holds column g of a tile, and gets the sums of columns 2 t and 2 t + 1. Columns
    // are ordered so that each lane gets a quarter of a number's bytes.
    let word = move |index: usize, lane: usize| {
        let (tile, piece) =
            if index < 2 * tiles { (index / 2, index % 2) } else { (index - 2 * tiles, 2) };
        let column = lane / 8 * digits + 2 * tile + lane / 4 % 2;
        let first_row = 16 * piece + 4 * (lane % 4);
        (first_row..first_row + 4).map(move |row| match rows.get(row) {
            Some(row) if tile < tiles => row[column],
            _ => 0,
        })
    };
    let places = (0..(tiles * pieces).div_ceil(4) * 32).map(|place| (place / 32, place % 32));
    places
        .flat_map(|(row, lane)| (4 * row..4 * row + 4).flat_map(move |index| word(index, lane)))
        .collect()
}

/// The modulus of the scalars, as `cl/curve/sort_rows.cl` takes it.
pub fn scalar_modulus<C: Curve>() -> String {
    digit_list(&C::ScalarField::MODULUS.0)
}

fn arithmetic<C: Curve>(device: &DeviceInfo) -> Arithmetic {
    Arithmetic::tuned(<C::Scalars as field::PrimeField>::FIELD, device)
}

/// A family of kernels on the curve's points.
pub fn program<C: Curve>(family: &'static str, device: &DeviceInfo) -> Program {
    (arithmetic::<C>(device).program_modulo(&number(C::BaseField::MODULUS.as_ref()), family))
        .switch("NOINLINE_PRODUCTS", true)
        .switch("USE_TENSOR_CORES", false)
        .switch("COOPERATIVE_POINTS", false)
}

/// A family that includes `cl/curve/glv.cl`.
pub fn glv_program<C: Curve>(family: &'static str, device: &DeviceInfo) -> Program {
    let lattice = Lattice::of::<C>();
    let beta = number(C::words(&C::ENDO_COEFFS[0]));
    (program::<C>(family, device).define("BETA_DIGITS", arithmetic::<C>(device).digit_list(&beta)))
        .define("GLV_MULTIPLIERS", digit_list(&lattice.multipliers))
        .define("GLV_BASIS", digit_list(&lattice.basis))
}
