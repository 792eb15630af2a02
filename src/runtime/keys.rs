//! The keys that settings have, and the values that each takes.

use std::{borrow::Cow, fmt};

use super::{Settings, Value};

/// The values that a key takes.
#[derive(Clone, Debug)]
pub enum Kind {
    /// One of these words.
    Word(Vec<&'static str>),
    /// One of these numbers.
    OneOf(Vec<u64>),
    /// A whole number in a range.
    Size {
        /// The smallest value that is allowed.
        min: u64,
        /// The largest value that is allowed.
        max: u64,
    },
    /// A power of two in a range.
    PowerOfTwo {
        /// The smallest value that is allowed.
        min: u64,
        /// The largest value that is allowed.
        max: u64,
    },
    /// A size, or up to three sizes joined by `x`, such as `16x8`. Their product is at most `max`.
    Shape {
        /// The largest product that is allowed.
        max: u64,
    },
    /// Any text that `accepts` approves. Text that is a whole number is stored as a number.
    Text {
        /// A description of the valid values, for help and error messages.
        what: &'static str,
        /// Returns whether a value is valid.
        accepts: fn(&str) -> bool,
    },
    /// The value of a macro in a user's kernel.
    Macro,
    /// A value for the arguments of an outside program.
    Argument,
}

impl Kind {
    /// Whether the value is valid for this kind of key.
    pub fn admits(&self, value: &Value) -> bool {
        let text = value.to_string();
        let number = text.parse::<u64>().ok();
        match *self {
            Self::Word(ref words) => words.contains(&&*text),
            Self::OneOf(ref numbers) => number.is_some_and(|number| numbers.contains(&number)),
            Self::Size { min, max } => number.is_some_and(|number| (min..=max).contains(&number)),
            Self::PowerOfTwo { min, max } => number
                .is_some_and(|number| number.is_power_of_two() && (min..=max).contains(&number)),
            Self::Shape { max } => {
                let size =
                    value.shape().and_then(|sides| sides.into_iter().try_fold(1, u64::checked_mul));
                size.is_some_and(|size| (1..=max).contains(&size))
            }
            Self::Text { accepts, .. } => accepts(&text),
            Self::Argument => !text.contains(char::is_control),
            Self::Macro => !text.contains(char::is_control) && !text.ends_with('\\'),
        }
    }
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
            Self::Shape { max } => {
                write!(f, "a size such as 64, 16x8 or 8x4x2, of up to {} in all", short(max))
            }
            Self::Text { what, .. } => write!(f, "{what}"),
            Self::Argument => write!(f, "a number or one line of text"),
            Self::Macro => write!(f, "a number or one line of source"),
        }
    }
}

/// A named parameter of a workload, such as `size`. A config can list several values for it, and
/// each combination of values is a case.
#[derive(Clone, Debug)]
pub struct Key {
    /// The key's name in configs and in `--set`.
    pub name: Cow<'static, str>,
    /// The description that `fieldbench list` prints.
    pub help: &'static str,
    /// The values that the key accepts.
    pub kind: Kind,
    /// The value for a config that does not set the key. With `None`, the operation chooses one for
    /// the device.
    pub default: Option<Value>,
    /// Whether it is a tuning key, which changes how the output is computed but not the output
    /// itself.
    pub tunes: bool,
    /// Whether `compute` derives the key's value from its input, as it does for sizes.
    pub from_input: bool,
    /// Returns whether the key applies, given the values of the keys that are declared before it.
    pub applies: fn(&Settings) -> bool,
}

impl Key {
    /// The name of the key that chooses among an operation's kernels.
    pub const VARIANT: &str = "variant";
    /// The name of the key that sets the work-group size.
    pub const GROUP_SIZE: &str = "work_group_size";

    /// Makes a key that always applies, and is not a tuning key.
    pub fn new(name: &'static str, help: &'static str, kind: Kind, default: Option<Value>) -> Self {
        Self {
            name: name.into(),
            help,
            kind,
            default,
            tunes: false,
            from_input: false,
            applies: |_| true,
        }
    }

    /// Makes a key that takes one of these words. The first is the default.
    pub fn word(name: &'static str, help: &'static str, words: &[&'static str]) -> Self {
        let default = words.first().map(|&word| Value::Text(word.into()));
        Self::new(name, help, Kind::Word(words.to_vec()), default)
    }

    /// Makes a key whose values are the names of an enum's variants. The first is the default.
    pub fn choice<T: strum::VariantNames>(name: &'static str, help: &'static str) -> Self {
        Self::word(name, help, T::VARIANTS)
    }

    /// Makes a key whose default is a number.
    pub fn number(name: &'static str, help: &'static str, kind: Kind, default: u64) -> Self {
        Self::new(name, help, kind, Some(Value::Number(default)))
    }

    /// Makes a key for a size, which `compute` derives from its input.
    pub fn size(name: &'static str, help: &'static str, kind: Kind, default: u64) -> Self {
        Self { from_input: true, ..Self::number(name, help, kind, default) }
    }

    /// The key `chain`, which makes each item several dependent operations.
    pub fn chain() -> Self {
        let kind = Kind::Size { min: 1, max: 1 << 20 };
        Self::number("chain", "dependent operations on each element", kind, 1)
    }

    /// Makes the key `variant` with these values. The first is the default.
    pub fn variant(words: &[&'static str]) -> Self {
        Self::word(Self::VARIANT, "which kernels run", words).tuning()
    }

    /// The key `work_group_size`.
    pub fn group_size() -> Self {
        let kind = Kind::Size { min: 1, max: 1 << 16 };
        Self::new(Self::GROUP_SIZE, "work-items in a group", kind, None).tuning()
    }

    /// Adds `variant` and `work_group_size` to the keys, unless they are there already.
    pub fn with_common(mut keys: Vec<Self>) -> Vec<Self> {
        for common in [Self::variant(&["tuned"]), Self::group_size()] {
            if keys.iter().all(|key| key.name != common.name) {
                keys.push(common);
            }
        }
        keys
    }

    /// Marks the key as part of the [`Tuning`](super::Tuning) instead of the problem.
    pub fn tuning(self) -> Self {
        Self { tunes: true, ..self }
    }

    /// Removes the key's default. A case then has the key only if its config sets it.
    pub fn optional(self) -> Self {
        Self { default: None, ..self }
    }

    /// Limits the key to the cases for which `applies` returns true.
    pub fn only_if(self, applies: fn(&Settings) -> bool) -> Self {
        Self { applies, ..self }
    }
}
