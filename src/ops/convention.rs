//! The choices in which provers differ.

use crate::{Error, Result, ops::field::Field};

/// The prover whose commitments to match, bit for bit. It determines the root of unity, the coset,
/// the order of an extension's rows, and how a row is hashed.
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
    /// Entry i is the value at the i-th power of the root of unity.
    Natural,
    /// Entry i is the value at the j-th power of the root of unity, where j is i with its bits
    /// reversed.
    BitReversed,
}

impl Convention {
    /// The convention whose roots of unity are used if the caller names none.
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
    /// The position of value `index` among 2^log_count values. The mapping is its own inverse.
    pub(crate) fn place(self, index: usize, log_count: u32) -> usize {
        match self {
            Self::Natural => index,
            Self::BitReversed => index.reverse_bits().unbounded_shr(usize::BITS - log_count),
        }
    }
}
