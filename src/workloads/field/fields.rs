//! The fields, and all that follows from a modulus.

use std::fmt::Debug;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use num_bigint::BigUint;
use rand::RngExt;
use rayon::prelude::*;

use super::host::{HostField, on_host};
use crate::{
    Block, Error, Result,
    device::{DeviceInfo, Program},
    workloads::{Records, integers::parse_digits, random::fill_records},
};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
pub enum Field {
    #[strum(serialize = "goldilocks")]
    Goldilocks,
    #[strum(serialize = "babybear")]
    Babybear,
    #[strum(serialize = "bn254_fr")]
    Bn254Fr,
    #[strum(serialize = "bls12_381_fr")]
    Bls12_381Fr,
    #[strum(serialize = "bls12_381_fq")]
    Bls12_381Fq,
}

/// A field as a type. An element is a canonical integer, with its least significant word first.
pub trait PrimeField {
    type Element: Pod + Debug + Send + Sync;
    const FIELD: Field;
}

macro_rules! prime_fields {
    ($($name:ident: $element:ty),*) => {$(
        #[doc = concat!("Its elements are `", stringify!($element), "`.")]
        pub struct $name;

        impl PrimeField for $name {
            type Element = $element;
            const FIELD: Field = Field::$name;
        }
    )*};
}
prime_fields!(Goldilocks: u64, Babybear: u32, Bn254Fr: [u64; 4], Bls12_381Fr: [u64; 4], Bls12_381Fq: [u64; 6]);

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
            lanes: if field.is_wide() { 1 } else { device.vector_lanes },
            uses_ptx: device.compute_capability.is_some(),
            has_long_digits: field == Field::Goldilocks || field.is_wide() && device.is_processor,
        }
    }

    /// The settings that `cl/field/element.cl` needs.
    pub fn program(self, family: &'static str) -> Program {
        let modulus = self.field.modulus();
        let listed = |value: &BigUint| {
            let digits: Vec<_> = match self.has_long_digits {
                true => value.iter_u64_digits().map(|digit| format!("{digit:#x}UL")).collect(),
                false => value.iter_u32_digits().map(|digit| format!("{digit:#x}U")).collect(),
            };
            digits.join(",")
        };
        let word = BigUint::from(1u8) << 64u8;
        let inverse = modulus.modinv(&word).unwrap_or_default();
        let r_squared = (BigUint::from(1u8) << (16 * self.field.element_bytes())) % &modulus;
        Program::new(family)
            .define("FIELD_BITS", modulus.bits())
            .define("MODULUS_DIGITS", listed(&modulus))
            .define(
                "ONE_DIGITS",
                listed(&((BigUint::from(1u8) << (8 * self.field.element_bytes())) % &modulus)),
            )
            .define("R_SQUARED_DIGITS", listed(&r_squared))
            .define("NEGATIVE_INVERSE", format!("{:#x}UL", word - inverse))
            .define("LANES", self.lanes)
            .switch("LONG_DIGITS", self.has_long_digits)
            .switch("USE_PTX", self.uses_ptx)
    }
}

impl Field {
    pub fn modulus(self) -> BigUint {
        on_host!(self, F => F::modulus())
    }

    /// The longest transform has 2 to this many elements.
    pub fn two_adicity(self) -> u32 {
        on_host!(self, F => <F as HostField>::TWO_ADICITY)
    }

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

    /// The products of 32 by 32 bits in one of the field's.
    pub(crate) fn digit_products(self) -> f64 {
        match self {
            Self::Goldilocks => 4.0,
            // The modulus's lowest two digits need none.
            Self::Bls12_381Fr => 112.0,
            _ => 2.0 * (self.element_bytes() / 4).pow(2) as f64,
        }
    }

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

    /// Refuses elements at or above p. `name` stands for the list in the message.
    pub(crate) fn require_canonical(self, bytes: &[u8], name: &str) -> Result<()> {
        let modulus = self.modulus().to_u32_digits();
        let elements = cast_slice(bytes).par_chunks(modulus.len()).with_min_len(1 << 14);
        match elements.position_first(|digits| !is_below(digits, &modulus)) {
            None => Ok(()),
            Some(index) => {
                Err(Error::Input(format!("{name}[{index}] is not below the modulus of {self}")))
            }
        }
    }

    /// Reads records of `width` elements, into a list for each column.
    pub(crate) fn read_columns(
        self,
        records: &mut Records<'_>,
        width: usize,
    ) -> Result<Vec<Vec<u32>>> {
        let modulus = self.modulus().to_u32_digits();
        let mut columns = vec![Vec::new(); width];
        records.read(Some(width), |numbers| {
            for (column, &number) in columns.iter_mut().zip(numbers) {
                let start = column.len();
                column.resize(start + modulus.len(), 0);
                let digits = &mut column[start..];
                if !(parse_digits(number, digits) && is_below(digits, &modulus)) {
                    return Err(format!(
                        "{number} is not below the field's modulus, {}",
                        self.modulus()
                    ));
                }
            }
            Ok(())
        })?;
        Ok(columns)
    }
}

fn is_below(digits: &[u32], modulus: &[u32]) -> bool {
    digits.iter().rev().lt(modulus.iter().rev())
}
