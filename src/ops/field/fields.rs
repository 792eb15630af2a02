//! The prime fields, and the constants that are derived from each modulus.

use std::fmt::Debug;

use bytemuck::Pod;
use num_bigint::BigUint;

use super::host::{HostElement, HostField};

/// A prime field as a type parameter, such as [`Goldilocks`]. An element is an integer below the
/// modulus, with its least significant word first.
pub trait PrimeField {
    /// An element on the host.
    type Element: Pod + Debug + Send + Sync;
    /// The same field as a value.
    const FIELD: Field;
}

/// Makes `Field`, a `PrimeField` for each, and `on_host!`. `$d` is a dollar sign for that macro.
macro_rules! fields {
    ($d:tt $($name:ident = $text:literal, $element:ty, $host:ty;)*) => {
        /// A prime field, as a value. Each also has a type that implements [`PrimeField`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[derive(strum::Display, strum::EnumString, strum::VariantArray, strum::VariantNames)]
        pub enum Field {
            $(#[doc = concat!("The field `", $text, "`.")] #[strum(serialize = $text)] $name,)*
        }

        $(
            #[doc = concat!("The field `", $text, "` as a type parameter.")]
            #[doc = concat!("Its elements are `", stringify!($element), "`.")]
            pub struct $name;

            impl PrimeField for $name {
                type Element = $element;
                const FIELD: Field = Field::$name;
            }
        )*

        /// Evaluates the expression with `$F` as the field's type on the host.
        macro_rules! on_host {
            ($d field:expr, $d F:ident => $d body:expr) => {
                match $d field {
                    $($crate::ops::field::Field::$name => {
                        type $d F = $host;
                        $d body
                    })*
                }
            };
        }
        pub(crate) use on_host;
    };
}

// Each entry gives the field's name, its element type, and the type that computes in it on the
// host. Everything else is derived from the modulus. That must have at most 31 bits, or fill an
// even number of 32-bit digits with the top bit clear.
fields! { $
    Goldilocks = "goldilocks", u64, winter_math::fields::f64::BaseElement;
    Babybear = "babybear", u32, crate::ops::field::host::BabyBear;
    Koalabear = "koalabear", u32, crate::ops::field::host::KoalaBear;
    Bn254Fr = "bn254_fr", [u64; 4], ark_bn254::Fr;
    Bls12_381Fr = "bls12_381_fr", [u64; 4], ark_bls12_381::Fr;
    Bls12_381Fq = "bls12_381_fq", [u64; 6], ark_bls12_381::Fq;
}

impl Field {
    /// The field's prime modulus.
    pub fn modulus(self) -> BigUint {
        on_host!(self, F => F::modulus())
    }

    /// The largest k for which the field has a root of unity of order 2^k. No transform can be
    /// longer than 2^k.
    pub fn two_adicity(self) -> u32 {
        on_host!(self, F => <F as HostField>::TWO_ADICITY)
    }

    /// The size of an element, on the host and on the device.
    pub fn element_bytes(self) -> usize {
        4 * on_host!(self, F => F::BITS).div_ceil(32) as usize
    }

    pub(crate) fn is_wide(self) -> bool {
        self.element_bytes() > 8
    }

    pub(crate) fn library(self) -> &'static str {
        on_host!(self, F => F::LIBRARY)
    }

    /// Roughly what a product takes on the host, in seconds.
    pub(crate) fn product_cost(self) -> f64 {
        1e-9 * (3 + (self.element_bytes() / 8).pow(2)) as f64
    }

    /// The number of 32 by 32-bit multiplications in one field multiplication.
    pub(crate) fn digit_products(self) -> f64 {
        if self == Self::Goldilocks {
            return 4.0;
        }
        // If the modulus's two lowest digits are 1 and 2^32 - 1, the reduction needs no
        // multiplications for those two.
        let digits = self.modulus().to_u32_digits();
        let free = if digits.starts_with(&[1, u32::MAX]) { 2 } else { 0 };
        (digits.len() * (2 * digits.len() - free)) as f64
    }
}
