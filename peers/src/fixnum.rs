//! Between fieldbench's integers and GMP's.

use fieldbench::fixnum::BigUint;
use rand::RngExt;
use rug::{Integer, integer::Order};

pub fn ours(values: &[Integer]) -> Vec<BigUint> {
    values.iter().map(|value| BigUint::new(value.to_digits(Order::Lsf))).collect()
}

/// An integer of just that many bits.
pub fn random_integer(rng: &mut impl RngExt, bits: u32) -> Integer {
    let digits: Vec<u32> = (0..bits.div_ceil(32)).map(|_| rng.random()).collect();
    Integer::from_digits(&digits, Order::Lsf).keep_bits(bits) | Integer::from(1) << (bits - 1)
}
