//! What element-wise operations need of a field, whether it is prime or an extension.

use std::{fmt, str::FromStr};

use bytemuck::Pod;
use strum::VariantArray;

use super::{Extension, Field, PrimeField, host::HostElement, on_extension_host};
use crate::runtime::{DeviceElement, Input};

/// A field that element-wise operations accept: a [`PrimeField`] or an
/// [`ExtensionField`](super::ExtensionField). Its `Host` type is that trait's `Element`.
pub trait FiniteField: DeviceElement<Host: Pod> {
    /// The same field as a value.
    #[doc(hidden)]
    const ANY: AnyField;
}

impl<F: PrimeField> FiniteField for F {
    const ANY: AnyField = AnyField::Prime(F::FIELD);
}

/// A prime field or an extension field, chosen at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnyField {
    Prime(Field),
    Extension(Extension),
}

impl AnyField {
    pub fn all() -> impl Iterator<Item = Self> {
        let primes = Field::VARIANTS.iter().copied().map(Self::Prime);
        primes.chain(Extension::VARIANTS.iter().copied().map(Self::Extension))
    }

    pub fn base(self) -> Field {
        match self {
            Self::Prime(field) => field,
            Self::Extension(extension) => extension.base(),
        }
    }

    pub fn degree(self) -> usize {
        match self {
            Self::Prime(_) => 1,
            Self::Extension(extension) => extension.degree(),
        }
    }

    pub fn element_bytes(self) -> usize {
        self.degree() * self.base().element_bytes()
    }

    pub fn library(self) -> &'static str {
        match self {
            Self::Prime(field) => field.library(),
            Self::Extension(extension) => on_extension_host!(extension, E => E::LIBRARY),
        }
    }

    /// The cost of a multiplication, counted in multiplications in the base field. It takes one
    /// product for each pair of coefficients, but only one reduction for each coefficient of the
    /// result. In a 31-bit field, the reduction is half of a multiplication's work.
    pub fn base_products(self) -> f64 {
        let degree = self.degree() as f64;
        if self.base().element_bytes() == 4 {
            degree * (degree + 1.0) / 2.0
        } else {
            degree * degree
        }
    }

    /// An input that refuses coefficients at or above p. `list` is its name in the message.
    pub fn input<'a>(self, bytes: &'a [u8], list: &'a str) -> Input<'a> {
        self.base().input(bytes, move |index| match self.degree() {
            1 => format!("{list}[{index}]"),
            degree => format!("{list}[{}][{}]", index / degree, index % degree),
        })
    }
}

impl FromStr for AnyField {
    type Err = strum::ParseError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        name.parse().map(Self::Prime).or_else(|_| name.parse().map(Self::Extension))
    }
}

impl fmt::Display for AnyField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Prime(field) => field.fmt(f),
            Self::Extension(extension) => extension.fmt(f),
        }
    }
}
