//! Checks lists of canonical elements.

use bytemuck::cast_slice;

use super::{Field, PrimeField, host::HostField, on_host};
use crate::{
    Error,
    runtime::{DeviceElement, Input, Output, Sealed},
};

impl Field {
    /// An input that refuses elements at or above p. `place` describes an element's index for the
    /// error message.
    pub(crate) fn input<'a>(
        self,
        bytes: &'a [u8],
        place: impl Fn(usize) -> String + Sync + 'a,
    ) -> Input<'a> {
        let modulus = self.modulus().to_u32_digits();
        let limit = modulus.clone();
        Input::checked(bytes, self.element_bytes(), move |first, chunk| {
            let digits: &[u32] = cast_slice(chunk);
            if on_host!(self, F => tops_are_below::<F>(digits, modulus[modulus.len() - 1])) {
                return Ok(());
            }
            let mut elements = (first..).zip(digits.chunks(modulus.len()));
            match elements.find(|(_, element)| !is_below(element, &modulus)) {
                // The value stays out of the message, since it may be a secret.
                Some((index, _)) => Err(Error::Input(format!(
                    "{}: {}",
                    place(index),
                    self.not_canonical("the value")
                ))),
                None => Ok(()),
            }
        })
        .with_limit(limit)
    }

    pub(crate) fn not_canonical(self, value: impl std::fmt::Display) -> String {
        format!("{value} is not below the modulus of {self}, {}", self.modulus())
    }
}

/// A quick check that compares only each element's top digit, in a loop that the compiler
/// vectorises. Nearly every valid list passes it.
fn tops_are_below<F: HostField>(digits: &[u32], top: u32) -> bool {
    let length = F::BITS.div_ceil(32) as usize;
    digits.chunks_exact(length).fold(true, |all, element| all & (element[length - 1] < top))
}

pub fn is_below(digits: &[u32], modulus: &[u32]) -> bool {
    digits.iter().rev().lt(modulus.iter().rev())
}

impl<F: PrimeField> Sealed for F {}

impl<F: PrimeField> DeviceElement for F {
    type Host = F::Element;

    fn input(values: &[F::Element]) -> Input<'_> {
        F::FIELD.input(cast_slice(values), |index| format!("elements[{index}]"))
    }

    fn output() -> Output<'static, F::Element> {
        Output::copy()
    }
}
