use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, device::DeviceInfo};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Number(u64),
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
    /// For people: large powers of two read `2^20`.
    pub fn short(&self) -> String {
        match *self {
            Self::Number(n) if n > 4096 && n.is_power_of_two() => format!("2^{}", n.ilog2()),
            _ => self.to_string(),
        }
    }
}

/// The values that a key takes.
#[derive(Clone, Debug)]
pub enum Kind {
    Word(Vec<&'static str>),
    OneOf(Vec<u64>),
    Size { min: u64, max: u64 },
    PowerOfTwo { min: u64, max: u64 },
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |&number| Value::Number(number).short();
        match self {
            Self::Word(words) => write!(f, "{}", words.join(", ")),
            Self::OneOf(numbers) => {
                write!(f, "{}", Vec::from_iter(numbers.iter().map(short)).join(", "))
            }
            Self::Size { min, max } => write!(f, "{} to {}", short(min), short(max)),
            Self::PowerOfTwo { min, max } => {
                write!(f, "a power of two from {} to {}", short(min), short(max))
            }
        }
    }
}

/// One axis of a matrix.
#[derive(Clone, Debug)]
pub struct Key {
    pub name: &'static str,
    pub help: &'static str,
    pub kind: Kind,
    /// `None` leaves the choice to the device.
    pub default: Option<Value>,
    /// A tuning key changes how the output is computed, and not what it is.
    pub tunes: bool,
    /// `compute` takes this key from its input.
    pub from_input: bool,
    /// Whether the key means anything, given the keys that are declared before it.
    pub applies: fn(&Settings) -> bool,
}

impl Key {
    pub const VARIANT: &str = "variant";
    pub const GROUP_SIZE: &str = "work_group_size";

    pub fn new(name: &'static str, help: &'static str, kind: Kind, default: Option<Value>) -> Self {
        Self { name, help, kind, default, tunes: false, from_input: false, applies: |_| true }
    }

    /// The first word is the default.
    pub fn word(name: &'static str, help: &'static str, words: &[&'static str]) -> Self {
        let default = words.first().map(|&word| Value::Text(word.into()));
        Self::new(name, help, Kind::Word(words.to_vec()), default)
    }

    /// A size of the input.
    pub fn size(name: &'static str, help: &'static str, kind: Kind, default: u64) -> Self {
        let key = Self::new(name, help, kind, Some(Value::Number(default)));
        Self { from_input: true, ..key }
    }

    pub fn chain() -> Self {
        let kind = Kind::Size { min: 1, max: 1 << 20 };
        Self::new("chain", "dependent operations on each element", kind, Some(Value::Number(1)))
    }

    pub fn variant(words: &[&'static str]) -> Self {
        Self::word(Self::VARIANT, "which kernels run", words).tuning()
    }

    pub fn group_size() -> Self {
        let kind = Kind::Size { min: 1, max: 1 << 16 };
        Self::new(Self::GROUP_SIZE, "work-items in a group", kind, None).tuning()
    }

    pub fn tuning(self) -> Self {
        Self { tunes: true, ..self }
    }

    pub fn only_if(self, applies: fn(&Settings) -> bool) -> Self {
        Self { applies, ..self }
    }
}

/// Keys and their values, in the order that the workload declares them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Settings(pub Vec<(String, Value)>);

impl Settings {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// The value as a number, or as the enum whose variants the key's words name.
    pub fn parse<T: FromStr>(&self, key: &str) -> Result<T> {
        let value = self.get(key).and_then(|value| value.to_string().parse().ok());
        value.ok_or_else(|| Error::Input(format!("`{key}` is missing or not valid")))
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.0.iter().map(|(key, value)| format!("{key}={}", value.short()));
        write!(f, "{}", pairs.collect::<Vec<_>>().join(" "))
    }
}

/// How a problem is run on a device.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tuning {
    pub variant: String,
    /// `None` takes the device's default.
    pub work_group_size: Option<u32>,
    /// The workload's own tuning keys; one that is left out is chosen by device.
    pub keys: Settings,
}

impl Default for Tuning {
    fn default() -> Self {
        Self::new("tuned", None)
    }
}

impl Tuning {
    pub fn new(variant: &str, work_group_size: Option<u32>) -> Self {
        Self { variant: variant.into(), work_group_size, keys: Settings::default() }
    }

    /// Sets one of the workload's own tuning keys.
    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.keys
            .0
            .push((key.into(), value.parse().map_or(Value::Text(value.into()), Value::Number)));
        self
    }

    pub fn group_size(&self, device: &DeviceInfo) -> u32 {
        self.work_group_size.unwrap_or(device.default_group_size()).max(1)
    }

    /// The variant, as the enum whose variants name them.
    pub fn variant<T: FromStr>(&self) -> Result<T> {
        let unknown = |_| Error::Input(format!("there is no variant `{}`", self.variant));
        self.variant.parse().map_err(unknown)
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.variant)?;
        if !self.keys.0.is_empty() {
            write!(f, " {}", self.keys)?;
        }
        self.work_group_size.map_or(Ok(()), |size| write!(f, " in groups of {size}"))
    }
}
