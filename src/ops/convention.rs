//! The choices in which provers differ.

use crate::{Error, Result, ops::field::Field};

/// Whose commitments to match, bit for bit. It fixes the root of unity, the coset, the order of an
/// extension's rows, and how a row is hashed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Convention {
    /// Winterfell 0.13, in Goldilocks.
    Winterfell,
    /// Plonky3 0.8, in Goldilocks, BabyBear and KoalaBear.
    Plonky3,
    /// Miden 0.36, in Goldilocks.
    Miden,
}

/// The order of a polynomial's values.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Order {
    /// Value i belongs to the i-th power of the root.
    Natural,
    /// Value i belongs to the power whose bits are those of i, reversed.
    BitReversed,
}

impl Convention {
    /// The one whose roots of unity apply where none is named.
    pub(crate) fn default_for(field: Field) -> Self {
        if field == Field::Goldilocks { Self::Winterfell } else { Self::Plonky3 }
    }

    /// Refuses a field that the prover does not have.
    pub(crate) fn check(self, field: Field) -> Result<()> {
        let fields = match self {
            _ if field == Field::Goldilocks => return Ok(()),
            Self::Plonky3 if !field.is_wide() => return Ok(()),
            Self::Plonky3 => "goldilocks, babybear or koalabear",
            Self::Winterfell | Self::Miden => "goldilocks",
        };
        Err(Error::Input(format!("the convention {self} needs the field {fields}, not {field}")))
    }
}

impl Order {
    /// Where value `index` of 2^log_count lies. It is also which value lies at that place.
    pub(crate) fn place(self, index: usize, log_count: u32) -> usize {
        match self {
            Self::Natural => index,
            Self::BitReversed => index.reverse_bits().unbounded_shr(usize::BITS - log_count),
        }
    }
}
