//! Keys that take one value or a list, and are saved as they were written.

use std::{fmt, slice};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, IntoDeserializer, value::SeqAccessDeserializer},
};

use super::Formula;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Values {
    One(Formula),
    List(Vec<Formula>),
}

impl Values {
    pub fn all(&self) -> &[Formula] {
        match self {
            Self::One(one) => slice::from_ref(one),
            Self::List(list) => list,
        }
    }
}

/// The right contents of an output.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Expected {
    File(String),
    Values(Vec<Formula>),
}

/// Gives the values, and whether they were one string. A derived reader would lose the cause of an
/// error.
struct Visitor;

macro_rules! one_value {
    ($($visit:ident($type:ty)),*) => {$(
        fn $visit<E: de::Error>(self, value: $type) -> Result<Self::Value, E> {
            Formula::deserialize(value.into_deserializer()).map(|one| (Values::One(one), false))
        }
    )*};
}

impl<'de> de::Visitor<'de> for Visitor {
    type Value = (Values, bool);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, an expression in quotes, or a list of those")
    }

    one_value!(visit_i64(i64), visit_i128(i128), visit_u64(u64), visit_u128(u128));
    one_value!(visit_f64(f64), visit_bool(bool));

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok((Values::One(Formula(text.into())), true))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        let list = Vec::deserialize(SeqAccessDeserializer::new(entries))?;
        match list.is_empty() {
            true => Err(de::Error::custom("this list needs at least one value")),
            false => Ok((Values::List(list), false)),
        }
    }
}

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor).map(|(values, _)| values)
    }
}

impl<'de> Deserialize<'de> for Expected {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match deserializer.deserialize_any(Visitor)? {
            (Values::One(name), true) => Self::File(name.0),
            (values, _) => Self::Values(values.all().into()),
        })
    }
}
