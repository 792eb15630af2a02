//! Keys and inputs for the workloads on curves' scalars.

use ark_ff::{BigInt, BigInteger, PrimeField};
use bytemuck::cast_slice_mut;
use rand::RngExt;

pub use crate::ops::curve::scalars::{ANY, MAX};
use crate::{
    Block,
    case::random::fill_records,
    ops::{
        curve::{Fr, encoding::SCALAR_BYTES},
        field::Field,
    },
    runtime::{Key, Kind, Value},
};

pub fn size_key(default: u64) -> Key {
    Key::size("size", "terms", Kind::Size { min: 1, max: MAX }, default)
}

pub fn hiding_key() -> Key {
    Key::word("hiding", "whether commitments and proofs are blinded", &["true", "false"])
}

pub fn entry_bits_key(default: u32) -> Key {
    let kind = Kind::Size { min: 1, max: ANY.into() };
    Key::new(
        "entry_bits",
        "the width of the signed entries; 255 means any element",
        kind,
        Some(Value::Number(default.into())),
    )
}

/// From -2^(bits - 1) up to 2^(bits - 1).
pub fn random(count: u64, bits: u32, seed: (u64, usize)) -> Block {
    if bits == ANY {
        return Field::Bls12_381Fr.random_elements(count, seed);
    }
    let (mut block, offset) =
        (Block::zeroed(count as usize * SCALAR_BYTES), BigInt::<4>::one() << (bits - 1));
    fill_records(cast_slice_mut(&mut block), 4, seed, |rng, place: &mut [u64]| {
        let mut entry = BigInt::<4>(rng.random()) >> (256 - bits);
        if entry.sub_with_borrow(&offset) {
            entry.add_with_carry(&Fr::MODULUS);
        }
        place.copy_from_slice(&entry.0);
    });
    block
}

/// Zero, the ends of the range, and runs of set bits that make every digit borrow.
pub fn edges<F: PrimeField<BigInt = BigInt<4>>>() -> Vec<F> {
    let runs = [1, 7, 16, 31, 32, 33, 64, 200, 253].map(|bits| F::from(BigInt::one() << bits));
    let values = runs.into_iter().chain([F::from(F::MODULUS_MINUS_ONE_DIV_TWO)]);
    values
        .flat_map(|value| [-2, -1, 0, 1].map(|step| value + F::from(step)))
        .flat_map(|value| [value, -value])
        .collect()
}
