//! Plonky3's types for the fields of one word, which are the references for its convention and Miden's.

use p3_field::{Field as _, PrimeCharacteristicRing, PrimeField64, TwoAdicField};

use super::field::Field;

/// Evaluates the expression with `$F` as Plonky3's type for the field, which must not be wide.
macro_rules! on_plonky3 {
    ($field:expr, $F:ident => $body:expr) => {
        match $field {
            $crate::ops::field::Field::Goldilocks => {
                type $F = p3_goldilocks::Goldilocks;
                $body
            }
            $crate::ops::field::Field::Babybear => {
                type $F = p3_baby_bear::BabyBear;
                $body
            }
            $crate::ops::field::Field::Koalabear => {
                type $F = p3_koala_bear::KoalaBear;
                $body
            }
            wide => unreachable!("Plonky3 has no {wide}"),
        }
    };
}
pub(crate) use on_plonky3;

pub const LIBRARY: &str = "Plonky3 0.8";

/// The generator of the multiplicative group, which all three provers shift their cosets by.
pub fn generator(field: Field) -> u64 {
    on_plonky3!(field, F => F::GENERATOR.as_canonical_u64())
}

/// Plonky3's root of unity of order 2^log_order. Miden uses the same one.
pub fn root_of_unity(field: Field, log_order: u32) -> u64 {
    on_plonky3!(field, F => F::two_adic_generator(log_order as usize).as_canonical_u64())
}

/// The inverse of `word`, which must not be 0.
pub fn inverse(field: Field, word: u64) -> u64 {
    on_plonky3!(field, F => F::from_u64(word).inverse().as_canonical_u64())
}

/// `word` to the power of 2^squarings.
pub fn square_repeatedly(field: Field, word: u64, squarings: u32) -> u64 {
    on_plonky3!(field, F => F::from_u64(word).exp_power_of_2(squarings as usize).as_canonical_u64())
}

/// Reads an element from its little-endian bytes.
pub fn read<F: PrimeField64>(bytes: &[u8]) -> F {
    let mut word = [0; 8];
    word[..size_of::<F>()].copy_from_slice(bytes);
    let word = u64::from_le_bytes(word);
    // Converting from 32 bits saves the 31-bit fields a 64-bit division.
    if size_of::<F>() == 4 { F::from_u32(word as u32) } else { F::from_u64(word) }
}

pub fn read_all<F: PrimeField64>(bytes: &[u8]) -> impl Iterator<Item = F> {
    bytes.chunks_exact(size_of::<F>()).map(read)
}

/// Writes canonical elements until the bytes are full.
pub fn write_all<F: PrimeField64>(elements: impl IntoIterator<Item = F>, bytes: &mut [u8]) {
    for (place, element) in bytes.chunks_exact_mut(size_of::<F>()).zip(elements) {
        place.copy_from_slice(&element.as_canonical_u64().to_le_bytes()[..size_of::<F>()]);
    }
}
