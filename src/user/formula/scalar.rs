//! The values of expressions, and their arithmetic.

use std::{borrow::Cow, cmp::Ordering, fmt};

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{FromPrimitive, Signed, ToPrimitive};
use strum::{Display, EnumString};

/// Room for products of several 64-bit values. It also bounds the time that a power takes.
const MAX_BITS: u32 = 512;

#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Integer(BigInt),
    Float(f64),
    /// It counts as 0 or 1.
    Boolean(bool),
    /// A name such as `float`, which equals no number.
    Word(String),
    /// Other C, whose value only the compiler knows.
    Source(String),
}

#[derive(Clone, Copy, PartialEq, Display, EnumString)]
pub enum Operator {
    #[strum(serialize = "+")]
    Add,
    #[strum(serialize = "-")]
    Subtract,
    #[strum(serialize = "*")]
    Multiply,
    #[strum(serialize = "/")]
    Divide,
    #[strum(serialize = "//")]
    FloorDivide,
    #[strum(serialize = "%")]
    Remainder,
    #[strum(serialize = "^", serialize = "**")]
    Power,
    #[strum(serialize = "<<")]
    ShiftLeft,
    #[strum(serialize = ">>")]
    ShiftRight,
    #[strum(serialize = "&")]
    BitAnd,
    #[strum(serialize = "|")]
    BitOr,
}

#[derive(Clone, Copy, PartialEq, EnumString)]
pub enum Comparison {
    #[strum(serialize = "==")]
    Equal,
    #[strum(serialize = "!=")]
    Unequal,
    #[strum(serialize = "<")]
    Less,
    #[strum(serialize = "<=")]
    AtMost,
    #[strum(serialize = ">")]
    Greater,
    #[strum(serialize = ">=")]
    AtLeast,
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => write!(f, "{number}"),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Boolean(flag) => write!(f, "{flag}"),
            Self::Word(text) | Self::Source(text) => write!(f, "`{text}`"),
        }
    }
}

fn overflow() -> String {
    format!("overflow: an integer may have {MAX_BITS} bits along the way")
}

impl Scalar {
    pub fn bounded(number: BigInt) -> Result<Self, String> {
        if number.bits() > MAX_BITS.into() { Err(overflow()) } else { Ok(Self::Integer(number)) }
    }

    pub fn finite(number: f64) -> Result<Self, String> {
        match number.is_finite() {
            true => Ok(Self::Float(number)),
            false if number.is_nan() => Err("the result is not a real number".into()),
            false => Err("overflow: the result is too large for a float".into()),
        }
    }

    pub fn integer(&self) -> Option<Cow<'_, BigInt>> {
        match self {
            Self::Integer(number) => Some(Cow::Borrowed(number)),
            Self::Boolean(flag) => Some(Cow::Owned((*flag).into())),
            _ => None,
        }
    }

    /// A boolean gives `None`, since a comparison where a size belongs is a mistake.
    pub fn to_u64(&self) -> Option<u64> {
        if let Self::Integer(number) = self { number.to_u64() } else { None }
    }

    pub fn to_f64(&self) -> Result<f64, String> {
        match self {
            Self::Integer(number) => number.to_f64().ok_or_else(overflow),
            Self::Float(number) => Ok(*number),
            Self::Boolean(flag) => Ok(u8::from(*flag).into()),
            _ => Err(format!("{self} is text, which only the kernel's compiler can work out")),
        }
    }

    pub fn is_true(&self) -> Result<bool, String> {
        Ok(self.to_f64()? != 0.0)
    }

    pub fn apply(&self, operator: Operator, other: &Self) -> Result<Self, String> {
        use Operator::*;
        if matches!(operator, Divide | FloorDivide | Remainder) && !other.is_true()? {
            return Err("division by zero".into());
        }
        if let Some((a, b)) = self.integer().zip(other.integer())
            && !(operator == Power && b.is_negative())
        {
            return Self::bounded(on_integers(&a, operator, &b)?);
        }
        let (a, b) = (self.to_f64()?, other.to_f64()?);
        let result = match operator {
            Add => a + b,
            Subtract => a - b,
            Multiply => a * b,
            Divide => a / b,
            FloorDivide => (a / b).floor(),
            Remainder => a % b,
            Power if a == 0.0 && b < 0.0 => return Err("division by zero".into()),
            Power => a.powf(b),
            _ => return Err(format!("`{operator}` takes integers")),
        };
        if a.is_finite() && b.is_finite() { Self::finite(result) } else { Ok(Self::Float(result)) }
    }

    pub fn compare(&self, comparison: Comparison, other: &Self) -> Result<bool, String> {
        use Comparison::*;
        let is_text = |value: &Self| matches!(value, Self::Word(_) | Self::Source(_));
        let is_word = |value: &Self| matches!(value, Self::Word(_));
        if matches!(comparison, Equal | Unequal)
            && (is_word(self) || is_word(other) || is_text(self) && is_text(other))
        {
            return Ok((self == other) == (comparison == Equal));
        }
        Ok(self.order(other)?.map_or(comparison == Unequal, |order| match comparison {
            Equal => order.is_eq(),
            Unequal => order.is_ne(),
            Less => order.is_lt(),
            AtMost => order.is_le(),
            Greater => order.is_gt(),
            AtLeast => order.is_ge(),
        }))
    }

    /// A NaN has no order.
    fn order(&self, other: &Self) -> Result<Option<Ordering>, String> {
        let integers = (self.integer(), other.integer());
        if let (Some(a), Some(b)) = &integers {
            return Ok(Some(a.cmp(b)));
        }
        let (a, b) = (self.to_f64()?, other.to_f64()?);
        // An integer that only rounds to a float is not equal to it.
        Ok(match integers {
            (Some(exact), _) if a == b => BigInt::from_f64(b).map(|b| exact.as_ref().cmp(&b)),
            (_, Some(exact)) if a == b => BigInt::from_f64(a).map(|a| a.cmp(&exact)),
            _ => a.partial_cmp(&b),
        })
    }
}

/// A divisor is not zero, and an exponent is not negative.
fn on_integers(a: &BigInt, operator: Operator, b: &BigInt) -> Result<BigInt, String> {
    use Operator::*;
    // With an exponent above the limit, only the bases 0, 1 and -1 do not overflow, and for those
    // only its parity matters.
    let count = || match b.to_u32().filter(|&count| count <= MAX_BITS) {
        _ if b.is_negative() => Err("a shift cannot be negative".to_owned()),
        count => Ok(count.unwrap_or(MAX_BITS + 2 + u32::from(b.is_odd()))),
    };
    Ok(match operator {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide => a / b,
        FloorDivide => a.div_floor(b),
        Remainder => a % b,
        Power if a.bits() * u64::from(count()?) > 4 * u64::from(MAX_BITS) => {
            return Err(overflow());
        }
        Power => a.pow(count()?),
        ShiftLeft => a << count()?,
        ShiftRight => a >> count()?,
        BitAnd => a & b,
        BitOr => a | b,
    })
}
