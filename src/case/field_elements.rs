//! A field's canonical elements: drawn at random, at the edges, and read from text.

use bytemuck::cast_slice_mut;
use num_bigint::BigUint;
use rand::RngExt;

use super::{integers::parse_digits, random::fill_records, records::Number};
use crate::{
    Block,
    ops::field::{AnyField, Field, is_below},
};

impl Field {
    pub(crate) fn random_elements(self, count: u64, seed: (u64, usize)) -> Block {
        let modulus = self.modulus().to_u32_digits();
        let top = modulus.len() - 1;
        let mut block = Block::zeroed(count as usize * self.element_bytes());
        fill_records(cast_slice_mut(&mut block), modulus.len(), seed, |rng, digits: &mut [u32]| {
            loop {
                digits.fill_with(|| rng.random());
                digits[top] >>= modulus[top].leading_zeros();
                if is_below(digits, &modulus) {
                    break;
                }
            }
        });
        block
    }

    /// Elements around 0, p and the edges of digits.
    pub(crate) fn edge_elements(self) -> Vec<BigUint> {
        let modulus = self.modulus();
        let edges = (0..modulus.bits()).filter(|bit| bit % 32 == 0 || bit + 1 == modulus.bits());
        let near = edges.map(|bit| BigUint::from(1u8) << bit).chain([&modulus >> 1u8]);
        let near = near.flat_map(|edge| [&edge - 1u8, &edge + 1u8, edge]);
        near.flat_map(|value| [(&modulus - &value) % &modulus, value]).collect()
    }

    /// Appends the digits of each number of a record.
    pub(crate) fn parser(self) -> impl Fn(&[Number<'_>], &mut Vec<u32>) -> Result<(), String> {
        let modulus = self.modulus().to_u32_digits();
        let word_limit = u64::try_from(self.modulus()).unwrap_or(u64::MAX);
        move |numbers, words| {
            numbers.iter().try_for_each(|&number| {
                let is_small = number.short_value().is_some_and(|value| value < word_limit);
                match parse_digits(number, modulus.len(), words) {
                    Some(digits) if is_small || is_below(digits, &modulus) => Ok(()),
                    _ => Err(self.not_canonical(number)),
                }
            })
        }
    }
}

impl AnyField {
    /// Elements as lists of coefficients. Each edge of the base field fills one. An extension also
    /// has every mix of 0, 1 and p - 1, which takes in the sparse elements of its subfields.
    pub(crate) fn edge_elements(self) -> Vec<Vec<BigUint>> {
        let (base, degree) = (self.base(), self.degree());
        let mut edges =
            Vec::from_iter(base.edge_elements().into_iter().map(|edge| vec![edge; degree]));
        if degree > 1 {
            let choices = [BigUint::ZERO, BigUint::from(1u8), base.modulus() - 1u8];
            edges.extend((0..3usize.pow(degree as u32)).map(|mix| {
                (0..degree as u32)
                    .map(|place| choices[mix / 3usize.pow(place) % 3].clone())
                    .collect()
            }));
        }
        edges
    }
}
