//! The operations, and the shapes of their records.

use super::WIDTHS;
use crate::{Error, Result};

/// An operation on unsigned integers of a fixed width.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Op {
    /// a to the power of the exponent, modulo the modulus. 0^0 is 1.
    Modexp,
    /// a + b modulo 2^bits, and the carry.
    Add,
    /// a - b modulo 2^bits, and the borrow.
    Sub,
    /// -a modulo 2^bits.
    Neg,
    /// 2^32 - 1, 0 or 1, as a is less than, equal to or greater than b.
    Cmp,
    /// a shifted left by a count of one digit. A count of `bits` or more gives 0.
    Shl,
    /// a shifted right by a count of one digit.
    Shr,
    /// a rotated left by a count of one digit.
    Rotl,
    /// a rotated right by a count of one digit.
    Rotr,
    /// The bits of a without its leading zeros.
    BitLength,
    /// The trailing zeros of a. 0 has `bits` of them.
    TrailingZeros,
    /// The low half of a times b.
    MulLo,
    /// The high half of a times b.
    MulHi,
    /// All of a times b.
    MulWide,
    /// The low half of the square of a.
    SqrLo,
    /// The high half of the square of a.
    SqrHi,
    /// All of the square of a.
    SqrWide,
    /// The quotient and the remainder of a by b. There are none for b = 0.
    Quorem,
    /// As `Quorem`, with a reciprocal that is worked out once for a shared divisor.
    QuoremPreinv,
    /// a / b, if b divides a.
    DivExact,
    /// From a, b, p and q, the x below pq that is a modulo p and b modulo q, if p and q are coprime.
    Crt,
    /// a + b modulo the modulus.
    Modadd,
    /// a - b modulo the modulus.
    Modsub,
    /// -a modulo the modulus.
    Modneg,
    /// a times b modulo the modulus.
    Modmul,
    /// The square of a modulo the modulus.
    Modsqr,
    /// The inverse of a modulo the modulus, if they are coprime.
    Modinv,
    /// Paillier's encryption (1999) of m with randomness r under n: (n + 1)^m r^n modulo n^2.
    PaillierEncrypt,
    /// The message of a Paillier ciphertext c, under the primes p and q.
    PaillierDecrypt,
}

/// What an operand is for, which decides its width and what it may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Value,
    ShiftCount,
    Exponent,
    Divisor,
    Modulus,
    Prime,
    Ciphertext,
}

impl Role {
    pub fn digits(self, bits: usize) -> usize {
        match self {
            Self::ShiftCount => 1,
            Self::Ciphertext => bits / 16,
            _ => bits / 32,
        }
    }

    pub fn least(self) -> u32 {
        match self {
            Self::Modulus => 1,
            Self::Prime => 2,
            _ => 0,
        }
    }

    /// The key that says whether all items share this operand.
    pub fn sharing_key(self) -> Option<&'static str> {
        match self {
            Self::Exponent => Some("exponent"),
            Self::Divisor | Self::Modulus | Self::Prime => Some("modulus"),
            _ => None,
        }
    }
}

/// How a chain makes its next operands from a result.
#[derive(Clone, Copy, PartialEq)]
pub enum Feedback {
    /// The result replaces the first operand.
    Replace,
    /// The result's record is XORed into the first operand, where it would shrink to nothing.
    Mix,
    /// The complement of the high half, and the low half made odd, are the next factors.
    Halves,
}

impl Op {
    pub(crate) fn operands(self) -> &'static [(&'static str, Role)] {
        use Op::*;
        use Role::*;
        const A: (&str, Role) = ("a", Value);
        const B: (&str, Role) = ("b", Value);
        const MODULUS: (&str, Role) = ("modulus", Modulus);
        match self {
            Neg | BitLength | TrailingZeros | SqrLo | SqrHi | SqrWide => &[A],
            Add | Sub | Cmp | MulLo | MulHi | MulWide => &[A, B],
            Shl | Shr | Rotl | Rotr => &[A, ("count", ShiftCount)],
            Quorem | QuoremPreinv | DivExact => &[A, ("b", Divisor)],
            Crt => &[A, B, ("p", Modulus), ("q", Modulus)],
            Modneg | Modsqr | Modinv => &[A, MODULUS],
            Modadd | Modsub | Modmul => &[A, B, MODULUS],
            Modexp => &[A, ("exponent", Exponent), MODULUS],
            PaillierEncrypt => &[("m", Value), ("r", Value), ("n", Modulus)],
            PaillierDecrypt => &[("c", Ciphertext), ("p", Prime), ("q", Prime)],
        }
    }

    /// Paillier's modulus is the square of a key, and must have one of the widths too.
    pub(crate) fn max_bits(self) -> usize {
        let is_paillier = matches!(self, Self::PaillierEncrypt | Self::PaillierDecrypt);
        WIDTHS[WIDTHS.len() - 1] >> u32::from(is_paillier)
    }

    pub(crate) fn check_width(self, bits: usize) -> Result<()> {
        let most = self.max_bits();
        match bits <= most {
            true => Ok(()),
            false => Err(Error::Input(format!("`{self}` takes up to {most} bits, not {bits}"))),
        }
    }

    /// The digits of each number in a result.
    pub(crate) fn result_fields(self, bits: usize) -> Vec<usize> {
        use Op::*;
        let digits = bits / 32;
        match self {
            Add | Sub => vec![digits, 1],
            Cmp | BitLength | TrailingZeros => vec![1],
            MulWide | SqrWide | Crt | PaillierEncrypt => vec![2 * digits],
            Quorem | QuoremPreinv => vec![digits, digits],
            _ => vec![digits],
        }
    }

    /// The record of such an operation ends in a digit that is 1 if the result exists.
    pub(crate) fn may_have_no_result(self) -> bool {
        use Op::*;
        matches!(self, Quorem | QuoremPreinv | DivExact | Crt | Modinv | PaillierDecrypt)
    }

    pub(crate) fn result_digits(self, bits: usize) -> usize {
        self.result_fields(bits).iter().sum::<usize>() + usize::from(self.may_have_no_result())
    }

    /// `None` where a result cannot be an operand.
    pub(crate) fn feedback(self) -> Option<Feedback> {
        use Op::*;
        match self {
            DivExact | Crt | PaillierEncrypt | PaillierDecrypt => None,
            MulWide => Some(Feedback::Halves),
            Add | Sub | Neg | Rotl | Rotr | Modadd | Modsub | Modneg | Modmul | Modsqr | Modexp => {
                Some(Feedback::Replace)
            }
            _ => Some(Feedback::Mix),
        }
    }

    /// Whether a chain of that length gives the same at every width that holds its operands.
    pub(crate) fn is_same_at_any_width(self, chain: u64) -> bool {
        use Op::*;
        match self {
            Add | Sub | Neg | Shl | Rotl | Rotr | TrailingZeros | MulLo | MulHi | SqrLo | SqrHi => {
                false
            }
            MulWide | SqrWide => chain == 1,
            _ => true,
        }
    }

    /// Whether it goes through the digits once or twice, in order.
    pub(crate) fn is_single_pass(self) -> bool {
        use Op::*;
        matches!(self, Add | Sub | Neg | Cmp | BitLength | TrailingZeros | Modadd | Modsub | Modneg)
    }

    /// Its schoolbook cost in products of two whole numbers, unless it is a power.
    pub(crate) fn whole_products(self) -> f64 {
        use Op::*;
        match self {
            SqrLo | Quorem | QuoremPreinv | DivExact => 0.25,
            MulLo | SqrHi | SqrWide => 0.5,
            MulHi | MulWide => 1.0,
            Modsqr => 1.5,
            Modmul => 2.0,
            Modinv | Crt => 20.0,
            _ => 0.0,
        }
    }

    pub(crate) fn is_power(self) -> bool {
        matches!(self, Self::Modexp | Self::PaillierEncrypt | Self::PaillierDecrypt)
    }

    pub(crate) fn inverts(self) -> bool {
        matches!(self, Self::Modinv | Self::Crt)
    }

    /// Whether it divides by its last operand.
    pub(crate) fn divides(self) -> bool {
        use Op::*;
        matches!(self, Quorem | QuoremPreinv | DivExact | Modmul | Modsqr | Modinv)
    }

    /// Whether it has a form in Montgomery's limbs.
    pub(crate) fn has_jobs(self) -> bool {
        self.is_power() || matches!(self, Self::Modmul | Self::Modsqr | Self::MulWide)
    }
}
