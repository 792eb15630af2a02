//! Lists of canonical elements: drawn, checked and read from text.

use bytemuck::{cast_slice, cast_slice_mut};
use num_bigint::BigUint;
use rand::RngExt;

use super::{Field, host::HostField, on_host};
use crate::{
    Block, Error,
    device::Input,
    workloads::{integers::parse_digits, random::fill_records, records::Number},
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

    /// An input that refuses elements at or above p. `place` says where an index is, for the message.
    pub(crate) fn input<'a>(
        self,
        bytes: &'a [u8],
        place: impl Fn(usize) -> String + Sync + 'a,
    ) -> Input<'a> {
        let modulus = self.modulus().to_u32_digits();
        Input::checked(bytes, self.element_bytes(), move |first, stretch| {
            let digits: &[u32] = cast_slice(stretch);
            if on_host!(self, F => tops_are_below::<F>(digits, modulus[modulus.len() - 1])) {
                return Ok(());
            }
            let mut elements = (first..).zip(digits.chunks(modulus.len()));
            elements.find(|(_, element)| !is_below(element, &modulus)).map_or(
                Ok(()),
                |(index, element)| {
                    let cause = self.not_canonical(BigUint::from_slice(element));
                    Err(Error::Input(format!("{}: {cause}", place(index))))
                },
            )
        })
    }

    /// Appends the digits of each number of a record.
    pub(crate) fn parser(self) -> impl Fn(&[Number<'_>], &mut Vec<u32>) -> Result<(), String> {
        let modulus = self.modulus().to_u32_digits();
        move |numbers, words| {
            numbers.iter().try_for_each(|&number| {
                match parse_digits(number, modulus.len(), words) {
                    Some(digits) if is_below(digits, &modulus) => Ok(()),
                    _ => Err(self.not_canonical(number)),
                }
            })
        }
    }

    fn not_canonical(self, value: impl std::fmt::Display) -> String {
        format!("{value} is not below the modulus of {self}, {}", self.modulus())
    }
}

/// Settles nearly every list, in a loop that the compiler turns into vectors.
fn tops_are_below<F: HostField>(digits: &[u32], top: u32) -> bool {
    let length = F::BITS.div_ceil(32) as usize;
    digits.chunks_exact(length).fold(true, |all, element| all & (element[length - 1] < top))
}

fn is_below(digits: &[u32], modulus: &[u32]) -> bool {
    digits.iter().rev().lt(modulus.iter().rev())
}
