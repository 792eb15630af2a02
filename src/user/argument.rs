//! An entry of `args`: as the config has it, and with its formulas worked out for one case.

use bytemuck::cast_slice_mut;
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::{
    formula::{Formula, Variables},
    instance::Role,
};
use crate::{
    block::POISON,
    case::random::fill_records,
    device::{Element, Parameter, Passing},
    ops::field::Field,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Argument {
    #[serde(rename = "type")]
    pub element: Element,
    pub value: Option<Formula>,
    pub len: Option<Formula>,
    pub fill: Option<Formula>,
    /// Bounds random integers.
    pub below: Option<Formula>,
    pub file: Option<String>,
    pub expected: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub output: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub local: bool,
    /// An input that the kernel may change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_place: bool,
    /// Working memory, which starts poisoned and is not checked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub scratch: bool,
}

/// What a buffer starts with.
#[derive(Clone, Debug, PartialEq)]
pub enum Fill {
    Poison,
    Random { below: Option<u64> },
    Constant(u64),
    Field(Field),
    File(String),
}

impl Argument {
    pub fn parameter(&self) -> Parameter {
        let passing = match () {
            () if self.value.is_some() => Passing::Value,
            () if self.local => Passing::Local,
            () => Passing::Buffer,
        };
        Parameter { passing, element: Some(self.element) }
    }

    pub fn is_output(&self) -> bool {
        self.output || self.expected.is_some()
    }

    pub fn is_buffer(&self) -> bool {
        self.parameter().passing == Passing::Buffer
    }

    pub(super) fn role(&self) -> Role {
        match () {
            () if self.is_output() => Role::Output,
            () if self.in_place || self.scratch => Role::Workspace,
            () => Role::Input,
        }
    }

    fn field(&self) -> Option<Field> {
        self.fill.as_ref()?.0.parse().ok()
    }

    fn constant(&self) -> Option<&Formula> {
        self.fill.as_ref().filter(|fill| fill.0 != "random" && self.field().is_none())
    }

    pub fn check(&self, variables: &Variables) -> Result<(), String> {
        let has_contents = self.fill.is_some() || self.file.is_some() || self.below.is_some();
        let is_random = self.constant().is_none() && self.field().is_none() && self.file.is_none();
        let is_written = self.role() != Role::Input;
        let refusal = match self.parameter().passing {
            Passing::Value if self.len.is_some() || self.local || has_contents || is_written => {
                "a scalar has just `type` and `value`"
            }
            Passing::Local if self.len.is_none() || has_contents || is_written => {
                "local memory has just `type`, `len` and `local`"
            }
            Passing::Buffer
                if self.len.is_none() && self.file.is_none() && self.expected.is_none() =>
            {
                "a buffer needs `len` or a file, and a scalar `value`"
            }
            _ if self.scratch && (self.in_place || self.is_output()) => {
                "a `scratch` buffer is neither an output nor `in_place`"
            }
            _ if self.fill.is_some() && self.file.is_some() => "give `fill` or `file`, not both",
            _ if self.below.is_some() && (!is_random || self.element.is_float()) => {
                "`below` is for random integers"
            }
            _ if self.field().is_some_and(|field| {
                !matches!(self.element, Element::U32 | Element::U64)
                    || self.element.bytes() > field.element_bytes()
            }) =>
            {
                "a field's elements are held in u32, or in u64 if they are that wide"
            }
            _ => "",
        };
        if !refusal.is_empty() {
            return Err(refusal.into());
        }
        let fills =
            |error| format!("`fill` takes \"random\", a field's name or a number, not {error}");
        self.constant().map_or(Ok(()), |constant| constant.check(variables).map_err(fills))?;
        [&self.value, &self.len, &self.below]
            .into_iter()
            .flatten()
            .try_for_each(|formula| formula.check(variables))
    }

    pub fn fill(&self, bytes: u64, variables: &Variables) -> Result<Fill, String> {
        if let Some(field) = self.field() {
            return match bytes.is_multiple_of(field.element_bytes() as u64) {
                true => Ok(Fill::Field(field)),
                false => Err(format!(
                    "an element of {field} takes {} of {}, which must divide `len`",
                    field.element_bytes() / self.element.bytes(),
                    self.element
                )),
            };
        }
        let below = self.below.as_ref().map(|below| below.size(variables)).transpose()?;
        let value_bits = 8 * self.element.bytes() - usize::from(self.element.is_signed());
        match (&self.file, self.constant()) {
            (Some(file), _) => Ok(Fill::File(file.clone())),
            (_, Some(constant)) => constant.bits(self.element, variables).map(Fill::Constant),
            _ if below.is_some_and(|below| u128::from(below) > 1 << value_bits) => {
                Err(format!("`below` does not fit the type {}", self.element))
            }
            _ if self.fill.is_some() || below.is_some() || self.in_place => {
                Ok(Fill::Random { below })
            }
            _ if self.is_output() || self.scratch => Ok(Fill::Poison),
            _ => Ok(Fill::Random { below }),
        }
    }
}

impl Fill {
    /// Random floats lie from 0 to 1. A file is read apart from this.
    pub fn write(&self, element: Element, bytes: &mut [u8], seed: (u64, usize)) {
        let size = element.bytes();
        match *self {
            Self::Poison | Self::File(_) => bytes.fill(POISON),
            Self::Constant(bits) => bytes
                .chunks_mut(size)
                .for_each(|place| place.copy_from_slice(&bits.to_le_bytes()[..size])),
            Self::Field(field) => bytes.copy_from_slice(
                &field.random_elements((bytes.len() / field.element_bytes()) as u64, seed),
            ),
            Self::Random { .. } if element == Element::F32 => {
                fill_records(cast_slice_mut(bytes), 1, seed, |rng, place: &mut [f32]| {
                    place[0] = rng.random()
                })
            }
            Self::Random { .. } if element == Element::F64 => {
                fill_records(cast_slice_mut(bytes), 1, seed, |rng, place: &mut [f64]| {
                    place[0] = rng.random()
                })
            }
            Self::Random { below: None } => {
                fill_records(bytes, 256, seed, |rng, place| rng.fill_bytes(place))
            }
            Self::Random { below: Some(bound) } => fill_records(bytes, size, seed, |rng, place| {
                place.copy_from_slice(&rng.random_range(0..bound).to_le_bytes()[..size]);
            }),
        }
    }
}
