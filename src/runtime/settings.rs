//! Keys with their values.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// One value of a key.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// A whole number.
    Number(u64),
    /// A word, or any other text.
    Text(String),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => write!(f, "{text}"),
        }
    }
}

impl Value {
    /// Formats the value for display. A large power of two is written like `2^20`.
    pub fn short(&self) -> String {
        match *self {
            Self::Number(n) if n > 4096 && n.is_power_of_two() => format!("2^{}", n.ilog2()),
            _ => self.to_string(),
        }
    }

    /// Parses a number, or a shape such as `16x8`, into three sizes. Missing sizes are 1.
    pub fn shape(&self) -> Option<[u64; 3]> {
        let mut shape = [1; 3];
        for (axis, size) in self.to_string().split('x').enumerate() {
            *shape.get_mut(axis)? = size.parse().ok()?;
        }
        Some(shape)
    }

    /// The shape with these sides. Sides of 1 at the end are left out, so that each shape has one spelling.
    pub(crate) fn from_sides(sides: &[u64]) -> Self {
        let count = 1 + sides.iter().rposition(|&side| side > 1).unwrap_or(0);
        match sides[..count] {
            [only] => Self::Number(only),
            ref kept => Self::Text(Vec::from_iter(kept.iter().map(u64::to_string)).join("x")),
        }
    }
}

/// Keys and their values, in the order that the workload declares them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Settings(pub Vec<(String, Value)>);

impl Settings {
    /// The key's value, if it is set.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Parses the key's value as a number or as an enum's variant. It is an error if the key is not
    /// set, or does not parse.
    pub fn parse<T: FromStr>(&self, key: &str) -> Result<T> {
        let value = self.get(key).and_then(|value| value.to_string().parse().ok());
        value.ok_or_else(|| Error::Input(format!("`{key}` is missing or not valid")))
    }

    /// Whether the key is set, to a value that passes the test.
    pub fn is<T: FromStr>(&self, key: &str, test: impl FnOnce(T) -> bool) -> bool {
        self.parse(key).is_ok_and(test)
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.0.iter().map(|(key, value)| format!("{key}={}", value.short()));
        write!(f, "{}", pairs.collect::<Vec<_>>().join(" "))
    }
}
