//! Numbers in a config that are expressions over a case's keys.

mod candidates;
mod define;
mod evaluate;
mod scalar;
mod syntax;

use std::{cell::RefCell, collections::HashMap, fmt, rc::Rc};

use num_traits::ToPrimitive;
use scalar::Scalar;
use serde::{Deserialize, Deserializer, Serialize, de};
use syntax::Parsed;

use super::data_type::{self, float_bits};
use crate::{
    device::Element,
    runtime::{Settings, Value},
};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Formula(pub String);

/// A derived reader would round an integer from 2^63 up to a float.
impl<'de> Deserialize<'de> for Formula {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        macro_rules! spell {
            ($($visit:ident($type:ty, $format:literal)),*) => {$(
                fn $visit<E>(self, value: $type) -> Result<Formula, E> {
                    Ok(Formula(format!($format, value)))
                }
            )*};
        }

        impl de::Visitor<'_> for Visitor {
            type Value = Formula;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number, or an expression in quotes")
            }

            spell!(visit_i64(i64, "{}"), visit_i128(i128, "{}"), visit_f64(f64, "{:?}"));
            spell!(visit_u64(u64, "{}"), visit_u128(u128, "{}"));
            spell!(visit_bool(bool, "{}"), visit_str(&str, "{}"));
        }

        deserializer.deserialize_any(Visitor)
    }
}

/// The names that formulas may use.
#[derive(Clone, Default)]
pub struct Variables(Vec<(String, Scalar)>);

impl Variables {
    pub fn of(values: &Settings) -> Self {
        let mut variables = Self::default();
        values.0.iter().for_each(|(name, value)| variables.set(name, value));
        variables
    }

    /// A text stands for the value that a kernel would see in a macro.
    pub fn set(&mut self, name: &str, value: &Value) {
        let value = match value {
            Value::Number(number) => Scalar::Integer((*number).into()),
            Value::Text(text) => define::value(text),
        };
        match self.0.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = value,
            None => self.0.push((name.into(), value)),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(known, _)| known == name)
    }

    fn get(&self, name: &str) -> Result<&Scalar, String> {
        let found = self.0.iter().find(|(known, _)| known == name);
        found.map(|(_, value)| value).ok_or_else(|| format!("`{name}` is not a key or a define"))
    }
}

impl Formula {
    /// Each text is parsed once, since a search space evaluates it millions of times.
    fn parsed(&self) -> Result<Rc<Parsed>, String> {
        thread_local!(static KNOWN: RefCell<HashMap<String, Rc<Parsed>>> = RefCell::default());
        if let Some(parsed) = KNOWN.with_borrow(|known| known.get(&self.0).cloned()) {
            return Ok(parsed);
        }
        let parsed = Rc::new(syntax::parse(&self.0).map_err(|cause| self.blame(cause))?);
        KNOWN.with_borrow_mut(|known| known.insert(self.0.clone(), parsed.clone()));
        Ok(parsed)
    }

    fn blame(&self, cause: String) -> String {
        match self.0.len() > syntax::MAX_LENGTH {
            true => cause,
            false => format!("`{}`: {cause}", self.0),
        }
    }

    /// Whether it can be read, and uses only those names.
    pub fn check(&self, variables: &Variables) -> Result<(), String> {
        let known = self.parsed()?.names.iter().try_for_each(|name| variables.get(name).map(drop));
        known.map_err(|cause| self.blame(cause))
    }

    /// As `check`, before the names have values.
    pub fn check_names(&self, names: &[String]) -> Result<(), String> {
        self.check(&Variables(
            names.iter().map(|name| (name.clone(), Scalar::Boolean(true))).collect(),
        ))
    }

    fn evaluate(&self, variables: &Variables) -> Result<Scalar, String> {
        self.parsed()?.tree.evaluate(variables).map_err(|cause| self.blame(cause))
    }

    /// A number holds unless it is 0.
    pub fn holds(&self, variables: &Variables) -> Result<bool, String> {
        self.evaluate(variables)?.is_true().map_err(|cause| self.blame(cause))
    }

    /// A whole number from 1.
    pub fn size(&self, variables: &Variables) -> Result<u64, String> {
        let value = self.evaluate(variables)?;
        value.to_u64().filter(|&size| size > 0).ok_or_else(|| {
            format!("`{}` must be a whole number from 1 to 2^64-1, not {value}", self.0)
        })
    }

    /// A finite number above 0.
    pub fn amount(&self, variables: &Variables) -> Result<f64, String> {
        let value = self.evaluate(variables)?;
        let number = value.to_f64().ok().filter(|number| number.is_finite() && *number > 0.0);
        number.ok_or_else(|| format!("`{}` must be a number above 0, not {value}", self.0))
    }

    /// The value as a macro would spell it.
    pub fn text(&self, variables: &Variables) -> Result<String, String> {
        Ok(match self.evaluate(variables)? {
            Scalar::Word(text) | Scalar::Source(text) => text,
            number => number.to_string(),
        })
    }

    /// The value's bits in that type, which must be able to hold it.
    pub fn bits(&self, element: Element, variables: &Variables) -> Result<u64, String> {
        let width = 8 * element.bytes();
        let range = match element.is_signed() {
            true => -(1 << (width - 1))..1 << (width - 1),
            false => 0..1i128 << width,
        };
        let value = self.evaluate(variables)?;
        let float = value.to_f64().map_err(|cause| self.blame(cause))?;
        let bits = match float_bits(element, float) {
            Some(bits) => Some(bits).filter(|bits| {
                data_type::float(&bits.to_le_bytes()[..element.bytes()]).is_finite()
                    == float.is_finite()
            }),
            None => (value.integer().and_then(|number| number.to_i128()))
                .filter(|number| range.contains(number))
                .map(|number| number as u64),
        };
        bits.ok_or_else(|| match value.to_string() == self.0 {
            true => format!("`{value}` does not fit the type {element}"),
            false => format!("`{}` is {value}, which does not fit the type {element}", self.0),
        })
    }

    /// The value of a text that has no names, if that is a whole number of 64 bits.
    pub fn whole_number(text: &str) -> Option<u64> {
        syntax::parse(text).ok()?.tree.evaluate(&Variables::default()).ok()?.to_u64()
    }
}

#[cfg(test)]
mod model_tests;
#[cfg(test)]
mod tests;
