//! Checks a user's operands, and packs them as kernels read them.

use std::slice::from_ref;

use bytemuck::cast_slice;
use num_bigint::BigUint;

use super::{
    Op, Operand,
    batch::{Batch, Sharing},
    constant_time::{is_below_two, prime_digits, wiping_stack},
    op::Role,
};
use crate::{Error, Result, runtime::Input};

/// How many numbers an operand holds.
pub enum List {
    Numbers(usize),
    Digits(usize),
}

/// An operand's numbers.
enum Values<'a> {
    Numbers(&'a [BigUint]),
    Digits(&'a [u32]),
}

impl<'a> Operand<'a> {
    fn split(&self) -> (Values<'a>, Sharing) {
        match *self {
            Self::Each(values) => (Values::Numbers(values), Sharing::PerItem),
            Self::Packed(digits) => (Values::Digits(digits), Sharing::PerItem),
            Self::Shared(value) => (Values::Numbers(from_ref(value)), Sharing::Shared),
            Self::SharedPacked(digits) => (Values::Digits(digits), Sharing::Shared),
            Self::Public(value) => (Values::Numbers(from_ref(value)), Sharing::Public),
            Self::PublicEach(values) => (Values::Numbers(values), Sharing::PublicPerItem),
            Self::PublicPacked(digits) => (Values::Digits(digits), Sharing::PublicPerItem),
        }
    }

    pub(crate) fn list(&self) -> (List, Sharing) {
        match self.split() {
            (Values::Numbers(values), sharing) => (List::Numbers(values.len()), sharing),
            (Values::Digits(digits), sharing) => (List::Digits(digits.len()), sharing),
        }
    }
}

fn at(item: usize, cause: String) -> Error {
    Error::Input(format!("item {item}: {cause}"))
}

impl Batch {
    pub fn name(&self, operand: usize) -> &'static str {
        self.op.operands()[operand].0
    }

    pub fn too_wide(&self, operand: usize) -> String {
        format!("`{}` is wider than {} bits", self.name(operand), 32 * self.operand_digits(operand))
    }

    pub fn check_least(&self, operand: usize, digits: &[u32]) -> Result<(), String> {
        let role = self.op.operands()[operand].1;
        let least = role.least();
        let is_below = match role {
            Role::Prime => is_below_two(digits),
            _ => least > 0 && digits.iter().all(|&digit| digit == 0),
        };
        match is_below {
            true => Err(format!("`{}` must be at least {least}", self.name(operand))),
            false => Ok(()),
        }
    }

    /// The digits of the longer prime.
    pub fn check_key(&self, p: &[u32], q: &[u32]) -> Result<usize, String> {
        prime_digits(p, q).ok_or_else(|| format!("p * q is wider than {} bits", self.bits))
    }

    /// The batch that a caller's operands make.
    pub fn of(op: Op, bits: usize, operands: &[Operand<'_>]) -> Result<Self> {
        Self::of_lists(op, bits, operands.iter().map(Operand::list))
    }

    pub fn of_lists(
        op: Op,
        bits: usize,
        lists: impl ExactSizeIterator<Item = (List, Sharing)>,
    ) -> Result<Self> {
        op.check_width(bits)?;
        let (given, mut counts, mut sharing) = (lists.len(), Vec::new(), Vec::new());
        for ((list, shares), (name, role)) in lists.zip(op.operands()) {
            let (length, is_shared) = (role.digits(bits), shares.is_shared());
            let count = match list {
                List::Numbers(count) => count,
                List::Digits(digits)
                    if digits == length || !is_shared && digits.is_multiple_of(length) =>
                {
                    digits / length
                }
                List::Digits(digits) => {
                    return Err(Error::Input(format!(
                        "each packed `{name}` has {length} digits here, but the list has {digits}"
                    )));
                }
            };
            counts.extend((!is_shared).then_some(count));
            sharing.push(shares);
        }
        let expected = op.operands().len();
        if given != expected {
            return Err(Error::Input(format!("`{op}` takes {expected} operands, not {given}")));
        }
        if counts.iter().any(|&count| count != counts[0]) {
            return Err(Error::Input(format!(
                "`{op}` takes lists of one length, but those that are not shared have {counts:?} numbers"
            )));
        }
        Ok(Self::new(op, bits, counts.first().map_or(1, |&count| count as u64), sharing))
    }

    /// An input for each of the operands that made it.
    pub fn pack<'a>(&mut self, operands: &[Operand<'a>]) -> Result<Vec<Input<'a>>> {
        let inputs = operands.iter().enumerate();
        let inputs = Vec::from_iter(inputs.map(|(operand, given)| self.input(operand, given)));
        if self.op == Op::PaillierDecrypt {
            let [p, q] = [inputs[1].to_block()?, inputs[2].to_block()?];
            let items = if self.is_shared(1) && self.is_shared(2) { 1 } else { self.count };
            self.prime_digits = wiping_stack(|| {
                (0..items as usize).try_fold(self.prime_digits, |longest, item| {
                    let key =
                        self.check_key(self.digits_of(1, &p, item), self.digits_of(2, &q, item));
                    key.map(|digits| longest.max(digits)).map_err(|cause| at(item, cause))
                })
            })?;
        }
        Ok(inputs)
    }

    fn input<'a>(&self, operand: usize, given: &Operand<'a>) -> Input<'a> {
        let (batch, length) = (self.clone(), self.operand_digits(operand));
        let input = match given.split().0 {
            Values::Digits(digits) if self.op.operands()[operand].1.least() == 0 => {
                Input::copy(digits)
            }
            Values::Digits(digits) => {
                Input::checked(cast_slice(digits), 4 * length, move |first, chunk| {
                    let mut numbers = (first..).zip(cast_slice(chunk).chunks(length));
                    numbers.try_for_each(|(item, digits)| {
                        batch.check_least(operand, digits).map_err(|cause| at(item, cause))
                    })
                })
            }
            Values::Numbers(list) => {
                let has_least = self.op.operands()[operand].1.least() > 0;
                Input::each(list.len(), length, move |item, digits| {
                    let bits = list[item].bits();
                    if bits > 32 * length as u64 {
                        return Err(at(item, batch.too_wide(operand)));
                    }
                    write_integer(digits, &list[item]);
                    // No operand's least value is above 2.
                    match has_least && bits < 2 {
                        true => batch.check_least(operand, digits).map_err(|cause| at(item, cause)),
                        false => Ok(()),
                    }
                })
            }
        };
        input.secret_if(self.is_secret(operand))
    }
}

/// Writes `value`, which must fit, and pads it with zeros.
#[inline]
pub fn write_integer(digits: &mut [u32], value: &BigUint) {
    let (mut words, (pairs, odd)) = (value.iter_u64_digits(), digits.as_chunks_mut::<2>());
    pairs.fill_with(|| bytemuck::cast(words.next().unwrap_or(0)));
    odd.fill_with(|| words.next().unwrap_or(0) as u32);
}
