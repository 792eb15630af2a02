//! The operations, and what they give on clear integers.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::{Signed, Zero};

use crate::{Error, Result};

pub const WIDTHS: [u64; 5] = [8, 16, 32, 64, 128];

/// An operation on encrypted integers a and b. Results wrap around, like those of Rust's
/// `wrapping_` methods.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Op {
    /// A key switch and a bootstrap of one block, which map its four-bit value v to 7v + 3 modulo
    /// 16.
    Bootstrap,
    /// The key switch of one block, with no bootstrap. The result is encrypted under the small key.
    KeySwitch,
    /// A flag that says whether a = b.
    Eq,
    /// A flag that says whether a differs from b.
    Ne,
    /// A flag that says whether a > b.
    Gt,
    /// A flag that says whether a >= b.
    Ge,
    /// A flag that says whether a < b.
    Lt,
    /// A flag that says whether a <= b.
    Le,
    /// The lesser of a and b.
    Min,
    /// The greater of a and b.
    Max,
    /// The quotient by a clear divisor, rounded towards zero.
    Div,
    /// The remainder by a clear divisor, with the sign of the dividend.
    Rem,
    /// Both the quotient and the remainder.
    DivRem,
    /// a + b, wrapping.
    Add,
    /// a - b, wrapping.
    Sub,
    /// -a, wrapping.
    Neg,
    /// Takes a flag and two integers. It returns the first integer if the flag is 1, and otherwise
    /// the second.
    Select,
    /// A flag that says whether a = 0.
    IsZero,
    /// a shifted left by a clear count.
    Shl,
    /// a shifted right by a clear count.
    Shr,
    /// The bits of a that a clear mask keeps.
    And,
    /// The low half of a times a clear factor.
    MulLo,
    /// The high half of a times a clear factor.
    MulHi,
}

/// The function that `Op::Bootstrap` applies to a block.
pub fn test_table(value: i32) -> i32 {
    (7 * value + 3) % 16
}

/// The lowest digits in base 4, in two's complement.
pub fn digits(number: &BigInt, count: usize) -> Vec<u8> {
    (0..count as u64)
        .map(|place| u8::from(number.bit(2 * place)) + 2 * u8::from(number.bit(2 * place + 1)))
        .collect()
}

/// The type of an encrypted value. One of up to four bits is a single block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    /// The width in bits.
    pub bits: usize,
    /// Whether the value is signed, in two's complement.
    pub is_signed: bool,
}

impl Type {
    /// The type of a comparison's result.
    pub const FLAG: Self = Self { bits: 1, is_signed: false };
    /// A single block that uses its carry bits too, so that it holds a value from 0 to 15.
    pub const BLOCK: Self = Self { bits: 4, is_signed: false };

    /// Whether it is a flag, or an integer of one of the supported widths.
    pub(crate) const fn is_known(self) -> bool {
        matches!((self.bits, self.is_signed), (1, false) | (8 | 16 | 32 | 64 | 128, _))
    }

    /// How many encrypted blocks hold a value.
    pub fn blocks(self) -> usize {
        if self.bits <= 4 { 1 } else { self.bits / 2 }
    }

    pub(crate) fn block_max(self) -> i32 {
        if self.bits <= 4 { (1 << self.bits) - 1 } else { 3 }
    }

    pub(crate) fn min(self) -> BigInt {
        -(BigInt::from(self.is_signed) << (self.bits - 1))
    }

    pub(crate) fn max(self) -> BigInt {
        self.min() + (BigInt::from(1) << self.bits) - 1
    }

    pub(crate) fn holds(self, value: &BigInt) -> bool {
        (self.min()..=self.max()).contains(value)
    }

    pub(crate) fn wrap(self, value: BigInt) -> BigInt {
        ((value - self.min()) & (self.max() - self.min())) + self.min()
    }

    /// The values of its blocks, lowest first.
    pub(crate) fn split(self, value: &BigInt) -> Vec<u8> {
        if self.bits <= 4 {
            vec![u8::try_from(value).unwrap_or(0)]
        } else {
            digits(value, self.blocks())
        }
    }

    /// The value that has these blocks, or `None` if a block is out of its range.
    pub(crate) fn join(self, blocks: &[u8]) -> Option<BigInt> {
        let is_clean = blocks.iter().all(|&block| i32::from(block) <= self.block_max());
        is_clean.then(|| {
            self.wrap(blocks.iter().rev().fold(BigInt::ZERO, |above, &block| 4 * above + block))
        })
    }
}

impl Op {
    pub(crate) fn is_on_blocks(self) -> bool {
        matches!(self, Self::Bootstrap | Self::KeySwitch)
    }

    pub(crate) fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Gt | Self::Ge | Self::Lt | Self::Le)
    }

    fn is_division(self) -> bool {
        matches!(self, Self::Div | Self::Rem | Self::DivRem)
    }

    pub(crate) fn needs_scalar(self) -> bool {
        self.is_division()
            || matches!(self, Self::Shl | Self::Shr | Self::And | Self::MulLo | Self::MulHi)
    }

    pub(crate) fn takes_scalar(self) -> bool {
        !self.is_on_blocks() && !matches!(self, Self::Neg | Self::IsZero | Self::Select)
    }

    pub(crate) fn compares(self, order: Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Gt => order.is_gt(),
            Self::Ge => order.is_ge(),
            Self::Lt => order.is_lt(),
            _ => order.is_le(),
        }
    }
}

/// An operation on one type, with its clear operand if it has one.
#[derive(Clone, Debug, PartialEq)]
pub struct IntegerOp {
    pub op: Op,
    pub of: Type,
    pub scalar: Option<BigInt>,
}

impl IntegerOp {
    /// Checks that the operation suits the type and the scalar. The scalar must be within the
    /// type's range, unless it is a divisor, a shift's count or the operand of a comparison.
    pub fn new(op: Op, of: Type, scalar: Option<BigInt>) -> Result<Self> {
        let is_count = matches!(op, Op::Shl | Op::Shr);
        let refusal = match &scalar {
            _ if op.is_on_blocks() && of != Type::BLOCK => "takes single blocks",
            _ if !op.is_on_blocks() && !WIDTHS.contains(&(of.bits as u64)) => {
                "takes integers of 8, 16, 32, 64 or 128 bits"
            }
            None if op.needs_scalar() => "needs a `scalar`",
            Some(_) if !op.takes_scalar() => "takes no `scalar`",
            Some(scalar) if op.is_division() && scalar.is_zero() => "cannot divide by 0",
            Some(scalar)
                if scalar.is_negative() && (is_count || op.is_division() && !of.is_signed) =>
            {
                "takes no negative `scalar` here"
            }
            Some(scalar)
                if !(of.holds(scalar) || is_count || op.is_division() || op.is_comparison()) =>
            {
                "needs a `scalar` within the operand's range"
            }
            _ => return Ok(Self { op, of, scalar }),
        };
        Err(Error::Input(format!("`{op}` {refusal}")))
    }

    /// The types of the encrypted operands.
    pub fn operands(&self) -> Vec<Type> {
        match self.op {
            Op::Select => vec![Type::FLAG, self.of, self.of],
            op => vec![self.of; 1 + usize::from(op.takes_scalar() && self.scalar.is_none())],
        }
    }

    pub fn results(&self) -> Vec<Type> {
        match self.op {
            op if op.is_comparison() || op == Op::IsZero => vec![Type::FLAG],
            op => vec![self.of; 1 + usize::from(op == Op::DivRem)],
        }
    }

    pub fn on_clear(&self, operands: &[BigInt]) -> Vec<BigInt> {
        let (x, y) = (&operands[0], self.scalar.as_ref().unwrap_or(&operands[operands.len() - 1]));
        let count = || usize::try_from(y % self.of.bits).unwrap_or(0);
        let results = match self.op {
            Op::Bootstrap => vec![test_table(x.try_into().unwrap_or(0)).into()],
            Op::KeySwitch => vec![x.clone()],
            Op::Eq | Op::Ne | Op::Gt | Op::Ge | Op::Lt | Op::Le => {
                vec![self.op.compares(x.cmp(y)).into()]
            }
            Op::Min => vec![x.min(y).clone()],
            Op::Max => vec![x.max(y).clone()],
            Op::Div => vec![x / y],
            Op::Rem => vec![x % y],
            Op::DivRem => vec![x / y, x % y],
            Op::Add => vec![x + y],
            Op::Sub => vec![x - y],
            Op::Neg => vec![-x],
            Op::Select => vec![operands[1 + usize::from(x.is_zero())].clone()],
            Op::IsZero => vec![x.is_zero().into()],
            Op::Shl => vec![x << count()],
            Op::Shr => vec![x >> count()],
            Op::And => vec![x & y],
            Op::MulLo => vec![x * y],
            Op::MulHi => vec![(x * y) >> self.of.bits],
        };
        results.into_iter().map(|result| self.of.wrap(result)).collect()
    }
}
