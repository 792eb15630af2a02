//! The settings of the kernels' field arithmetic.

use num_bigint::BigUint;

use super::Field;
use crate::device::{DeviceInfo, Program};

/// How kernels do a field's arithmetic on a device.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    pub field: Field,
    pub lanes: u32,
    pub uses_ptx: bool,
    has_long_digits: bool,
}

impl Arithmetic {
    pub fn portable(field: Field) -> Self {
        Self { field, lanes: 1, uses_ptx: false, has_long_digits: field == Field::Goldilocks }
    }

    pub fn tuned(field: Field, device: &DeviceInfo) -> Self {
        Self {
            field,
            lanes: if field.is_wide() { 1 } else { device.capabilities().vector_lanes },
            uses_ptx: device.capabilities().inline_ptx,
            has_long_digits: field == Field::Goldilocks
                || field.is_wide() && device.capabilities().int128,
        }
    }

    /// The digits of a value as a list of C literals, lowest first.
    pub fn digit_list(self, value: &BigUint) -> String {
        let digits: Vec<_> = match self.has_long_digits {
            true => value.iter_u64_digits().map(|digit| format!("{digit:#x}UL")).collect(),
            false => value.iter_u32_digits().map(|digit| format!("{digit:#x}U")).collect(),
        };
        digits.join(",")
    }

    /// The settings that `cl/field/element.cl` needs.
    pub fn program(self, family: &'static str) -> Program {
        self.program_modulo(&self.field.modulus(), family)
    }

    /// The same kind of arithmetic for another prime, such as that of a curve's coordinates.
    pub fn program_modulo(self, modulus: &BigUint, family: &'static str) -> Program {
        let r = BigUint::from(1u8) << modulus.bits().next_multiple_of(32);
        let word = BigUint::from(1u8) << 64u8;
        let inverse = modulus.modinv(&word).unwrap_or_default();
        Program::new(family)
            .define("FIELD_BITS", modulus.bits())
            .define("MODULUS_DIGITS", self.digit_list(modulus))
            .define("ONE_DIGITS", self.digit_list(&(&r % modulus)))
            .define("R_SQUARED_DIGITS", self.digit_list(&(&r * &r % modulus)))
            .define("NEGATIVE_INVERSE", format!("{:#x}UL", word - inverse))
            .define("LANES", self.lanes)
            .switch("LONG_DIGITS", self.has_long_digits)
            .switch("USE_PTX", self.uses_ptx)
    }
}
