//! Scalars as signed entries of some width.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ark_bls12_381::Fr;
use ark_ff::{BigInt, BigInteger, PrimeField};

/// The most scalars in a list.
pub const MAX: u64 = 1 << 28;

/// The width of an entry that may be any element.
pub const ANY: u32 = 255;

/// A canonical scalar as the signed number nearest to 0: whether that is negative, and its magnitude.
pub fn sign_and_size(words: [u64; 4]) -> (bool, BigInt<4>) {
    let (scalar, mut opposite) = (BigInt(words), Fr::MODULUS);
    opposite.sub_with_borrow(&scalar);
    (opposite < scalar, scalar.min(opposite))
}

/// Whether the scalar's size has at most `bits` bits and fits a word. Signs are often random, so this
/// does not branch on them.
#[inline]
fn is_within_word(words: [u64; 4], bits: u32) -> bool {
    let mut opposite = Fr::MODULUS;
    opposite.sub_with_borrow(&BigInt(words));
    let excess = |[low, a, b, c]: [u64; 4]| low.unbounded_shr(bits) | a | b | c;
    excess(words).min(excess(opposite.0)) == 0
}

/// The least width that holds all the canonical scalars that it has seen.
#[derive(Default)]
pub struct Width(AtomicU32);

impl Width {
    #[inline]
    pub fn see(&self, words: [u64; 4]) {
        // Reading first spares the cores from taking the cache line from each other.
        let known = self.0.load(Relaxed);
        if known + 1 < ANY
            && !is_within_word(words, known)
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
