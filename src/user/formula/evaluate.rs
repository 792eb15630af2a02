//! Works out a parsed expression.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{FromPrimitive, Signed};
use strum::{EnumString, VariantNames};

use super::{
    Variables,
    scalar::{Comparison, Operator, Scalar},
    syntax::Node,
};

impl Node {
    pub fn evaluate(&self, variables: &Variables) -> Result<Scalar, String> {
        let value = |node: &Node| node.evaluate(variables);
        match self {
            Self::Constant(constant) => Ok(constant.clone()),
            Self::Name(name) => variables.get(name).cloned(),
            Self::Not(operand) => Ok(Scalar::Boolean(!value(operand)?.is_true()?)),
            Self::Negate(operand) => negate(&value(operand)?),
            Self::Binary(operator, pair) => value(&pair[0])?.apply(*operator, &value(&pair[1])?),
            Self::Chain(first, links) => {
                let mut left = value(first)?;
                for (comparison, right) in links {
                    let right = value(right)?;
                    if !left.compare(*comparison, &right)? {
                        return Ok(Scalar::Boolean(false));
                    }
                    left = right;
                }
                Ok(Scalar::Boolean(true))
            }
            Self::In(item, list) => {
                let item = value(item)?;
                for member in list {
                    if item.compare(Comparison::Equal, &value(member)?)? {
                        return Ok(Scalar::Boolean(true));
                    }
                }
                Ok(Scalar::Boolean(false))
            }
            Self::And(pair) | Self::Or(pair) => {
                let left = value(&pair[0])?;
                let is_decided = left.is_true()? == matches!(self, Self::Or(_));
                if is_decided { Ok(left) } else { value(&pair[1]) }
            }
            Self::If(parts) => value(&parts[if value(&parts[0])?.is_true()? { 1 } else { 2 }]),
            Self::Call(function, arguments) => {
                function.call(&arguments.iter().map(value).collect::<Result<Vec<_>, _>>()?)
            }
        }
    }
}

/// A product keeps the sign of a float's zero.
fn negate(value: &Scalar) -> Result<Scalar, String> {
    value.apply(Operator::Multiply, &Scalar::Integer((-1).into()))
}

#[derive(Clone, Copy, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Function {
    Min,
    Max,
    CeilDiv,
    Abs,
    Log2,
    Ceil,
    Floor,
    Int,
    Float,
}

impl Function {
    pub fn named(name: &str, arguments: usize) -> Result<Self, String> {
        let function = name.parse().map_err(|_| {
            format!("there is no function `{name}`; use one of {}", Self::VARIANTS.join(", "))
        })?;
        let (fits, wanted) = match function {
            Self::Min | Self::Max => (arguments >= 2, "two or more numbers"),
            Self::CeilDiv => (arguments == 2, "two integers"),
            _ => (arguments == 1, "one number"),
        };
        if fits { Ok(function) } else { Err(format!("`{name}` takes {wanted}")) }
    }

    fn call(self, arguments: &[Scalar]) -> Result<Scalar, String> {
        let first = &arguments[0];
        let rounded = |round: fn(f64) -> f64| match first.integer() {
            Some(number) => Ok(Scalar::Integer(number.into_owned())),
            None => Scalar::bounded(
                BigInt::from_f64(round(first.to_f64()?)).ok_or(format!("{first} is not finite"))?,
            ),
        };
        match self {
            Self::Min | Self::Max => {
                let beats = if self == Self::Min { Comparison::Less } else { Comparison::Greater };
                let best = arguments[1..].iter().try_fold(first, |best, next| {
                    next.compare(beats, best).map(|wins| if wins { next } else { best })
                });
                best.cloned()
            }
            Self::CeilDiv => match first.integer().zip(arguments[1].integer()) {
                _ if !arguments[1].is_true()? => Err("division by zero".into()),
                Some((a, b)) => Ok(Scalar::Integer(Integer::div_ceil(&*a, &*b))),
                None => Err("`ceil_div` takes two integers".into()),
            },
            Self::Abs => Ok(match first.integer() {
                Some(number) => Scalar::Integer(number.abs()),
                None => Scalar::Float(first.to_f64()?.abs()),
            }),
            Self::Log2 => match first.integer() {
                Some(number) if number.is_positive() => {
                    let floor = number.bits() - 1;
                    // Only a power of two gives a whole number, however near a float would round.
                    let (low, high) = ((floor as f64).next_up(), (floor as f64 + 1.0).next_down());
                    Ok(match number.trailing_zeros() == Some(floor) {
                        true => Scalar::Integer(floor.into()),
                        false => Scalar::Float(first.to_f64()?.log2().clamp(low, high)),
                    })
                }
                _ => Err("`log2` takes a whole number from 1".into()),
            },
            Self::Ceil => rounded(f64::ceil),
            Self::Floor => rounded(f64::floor),
            Self::Int => rounded(f64::trunc),
            Self::Float => first.to_f64().map(Scalar::Float),
        }
    }
}
