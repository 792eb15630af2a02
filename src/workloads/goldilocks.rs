//! Host-side helpers for the field of p = 2^64 - 2^32 + 1.

use rand::RngExt;
use rayon::prelude::*;

use super::{random::fill_records, records::Number};
use crate::{Error, Result};

pub const MODULUS: u64 = 0xffff_ffff_0000_0001;

/// Values at the edges of the 32-bit halves that the kernels' carries cross.
pub const EDGES: [u64; 9] = [
    0,
    1,
    (1 << 32) - 2,
    (1 << 32) - 1,
    1 << 32,
    1 << 63,
    MODULUS - (1 << 32),
    MODULUS - 2,
    MODULUS - 1,
];

pub fn random_elements(count: usize, seed: u64) -> Vec<u64> {
    let mut elements = vec![0; count];
    fill_records(&mut elements, 1, (seed, 0), |rng, word| word[0] = rng.random_range(0..MODULUS));
    elements
}

/// Refuses elements at or above p. `record` names each run of `length` elements.
pub fn require_canonical(elements: &[u64], record: &str, length: usize) -> Result<()> {
    let first_bad = elements.par_iter().with_min_len(1 << 16).position_first(|&x| x >= MODULUS);
    first_bad.map_or(Ok(()), |place| {
        let cause = not_canonical(elements[place]);
        Err(Error::Input(format!("{record} {}: {cause}", place / length)))
    })
}

pub fn parse_element(number: Number<'_>) -> Result<u64, String> {
    let element = number.to_u64().filter(|&element| element < MODULUS);
    element.ok_or_else(|| not_canonical(number))
}

fn not_canonical(value: impl std::fmt::Display) -> String {
    format!("{value} is not below the field's modulus, {MODULUS}")
}
