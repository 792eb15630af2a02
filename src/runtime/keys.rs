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
        /// The least.
        min: u64,
        /// The greatest.
        max: u64,
    },
    /// A power of two in a range.
    PowerOfTwo {
        /// The least.
        min: u64,
        /// The greatest.
        max: u64,
    },
    /// A size, or up to three joined by `x`, whose product is at most `max`.
    Shape {
        /// The greatest product.
        max: u64,
    },
    /// What `accepts` takes, which `what` describes. A whole number becomes a number.
    Text {
        /// The values, in words.
        what: &'static str,
        /// Tests a value.
        accepts: fn(&str) -> bool,
    },
    /// The value of a macro in a user's kernel.
    Macro,
    /// A value for the arguments of an outside program.
    Argument,
}

impl Kind {
    /// Whether it takes this value as it stands.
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

/// One axis of a matrix.
#[derive(Clone, Debug)]
pub struct Key {
    /// What configs call it.
    pub name: Cow<'static, str>,
    /// What `list` says of it.
    pub help: &'static str,
    /// The values that it takes.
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
    /// The name of the key that chooses among an operation's kernels.
    pub const VARIANT: &str = "variant";
    /// The name of the key for the work-items in a group.
    pub const GROUP_SIZE: &str = "work_group_size";

    /// A key of the problem that always applies.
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

    /// The first word is the default.
    pub fn word(name: &'static str, help: &'static str, words: &[&'static str]) -> Self {
        let default = words.first().map(|&word| Value::Text(word.into()));
        Self::new(name, help, Kind::Word(words.to_vec()), default)
    }

    /// One of an enum's variants, of which the first is the default.
    pub fn choice<T: strum::VariantNames>(name: &'static str, help: &'static str) -> Self {
        Self::word(name, help, T::VARIANTS)
    }

    /// A key whose default is a number.
    pub fn number(name: &'static str, help: &'static str, kind: Kind, default: u64) -> Self {
        Self::new(name, help, kind, Some(Value::Number(default)))
    }

    /// A size of the input.
    pub fn size(name: &'static str, help: &'static str, kind: Kind, default: u64) -> Self {
        Self { from_input: true, ..Self::number(name, help, kind, default) }
    }

    /// The key `chain`, which makes each item several dependent operations.
    pub fn chain() -> Self {
        let kind = Kind::Size { min: 1, max: 1 << 20 };
        Self::number("chain", "dependent operations on each element", kind, 1)
    }

    /// The first word is the default.
    pub fn variant(words: &[&'static str]) -> Self {
        Self::word(Self::VARIANT, "which kernels run", words).tuning()
    }

    /// The key `work_group_size`.
    pub fn group_size() -> Self {
        let kind = Kind::Size { min: 1, max: 1 << 16 };
        Self::new(Self::GROUP_SIZE, "work-items in a group", kind, None).tuning()
    }

    /// The keys, with `variant` and `work_group_size` added if they lack them.
    pub fn with_common(mut keys: Vec<Self>) -> Vec<Self> {
        for common in [Self::variant(&["tuned"]), Self::group_size()] {
            if keys.iter().all(|key| key.name != common.name) {
                keys.push(common);
            }
        }
        keys
    }

    /// Makes it a key of the [`Tuning`](super::Tuning), and not of the problem.
    pub fn tuning(self) -> Self {
        Self { tunes: true, ..self }
    }

    /// Takes its default away. A case then has the key only if its config names it.
    pub fn optional(self) -> Self {
        Self { default: None, ..self }
    }

    /// Leaves it out of cases for which it means nothing.
    pub fn only_if(self, applies: fn(&Settings) -> bool) -> Self {
        Self { applies, ..self }
    }
}
