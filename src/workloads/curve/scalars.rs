//! Scalars as signed entries of some width.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ark_bls12_381::Fr;
use ark_ff::{BigInt, BigInteger, PrimeField};
use bytemuck::cast_slice_mut;
use rand::RngExt;

use super::encoding::SCALAR_BYTES;
use crate::{
    Block,
    workloads::{Key, Kind, Value, field::Field, random::fill_records},
};

/// The most scalars in a list.
pub const MOST: u64 = 1 << 28;

/// The width of an entry that may be any element.
pub const ANY: u32 = 255;

pub fn size_key(default: u64) -> Key {
    Key::size("size", "terms", Kind::Size { min: 1, max: MOST }, default)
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

/// Whether the canonical scalar is nearer 0 from below, and how far from it.
pub fn sign_and_size(words: [u64; 4]) -> (bool, BigInt<4>) {
    let (scalar, mut opposite) = (BigInt(words), Fr::MODULUS);
    opposite.sub_with_borrow(&scalar);
    (opposite < scalar, scalar.min(opposite))
}

/// The least width that holds all the canonical scalars that it has seen.
#[derive(Default)]
pub struct Width(AtomicU32);

impl Width {
    pub fn see(&self, words: [u64; 4]) {
        // Cores that only read do not take the line from each other.
        let known = self.0.load(Relaxed);
        if known + 1 < ANY
            && let bits = sign_and_size(words).1.num_bits()
            && bits > known
        {
            self.0.fetch_max(bits, Relaxed);
        }
    }

    pub fn entry_bits(&self) -> u32 {
        self.0.load(Relaxed) + 1
    }
}

/// Zero, the ends of the range, and runs of set bits that make every digit borrow.
pub fn edges() -> Vec<Fr> {
    let runs = [1, 7, 16, 31, 32, 33, 64, 200, 253].map(|bits| Fr::new(BigInt::one() << bits));
    let values = runs.into_iter().chain([Fr::new(Fr::MODULUS_MINUS_ONE_DIV_TWO)]);
    values
        .flat_map(|value| [-2, -1, 0, 1].map(|step| value + Fr::from(step)))
        .flat_map(|value| [value, -value])
        .collect()
}
