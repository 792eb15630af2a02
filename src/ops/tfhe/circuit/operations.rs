//! The circuit of each operation.

use num_bigint::BigInt;

use super::{Builder, Circuit, LinearCombination, sum::Sum};
use crate::ops::tfhe::op::{IntegerOp, Op, Type, digits, test_table};

impl Circuit {
    pub fn of(operation: &IntegerOp) -> Self {
        let (mut builder, op, of) = (Builder::default(), operation.op, operation.of);
        let inputs = Vec::from_iter(
            operation
                .operands()
                .iter()
                .map(|operand| builder.input(operand.blocks(), operand.block_max())),
        );
        let scalar = operation.scalar.clone().unwrap_or_default();
        let x = &inputs[usize::from(op == Op::Select)];
        let other = match operation.scalar {
            Some(_) => {
                digits(&scalar, x.len()).into_iter().map(|digit| i32::from(digit).into()).collect()
            }
            None => inputs[inputs.len() - 1].clone(),
        };
        let count =
            usize::from(digits(&scalar, 4).iter().rev().fold(0, |count, digit| 4 * count + digit))
                % of.bits;
        let b = &mut builder;
        let outputs = match op {
            Op::Bootstrap | Op::KeySwitch => vec![b.look_up(&x[0], test_table)],
            _ if op.is_comparison() && !of.holds(&scalar) => {
                vec![i32::from(op.compares(BigInt::ZERO.cmp(&scalar))).into()]
            }
            _ if op.is_comparison() => vec![b.compare(op, of, x, &other)],
            Op::IsZero => vec![{
                let any = b.any(x);
                b.look_up(&any, |any| 1 - any)
            }],
            Op::Min | Op::Max => {
                let takes_x = b.compare(if op == Op::Min { Op::Lt } else { Op::Gt }, of, x, &other);
                b.select(&takes_x, x, &other)
            }
            Op::Select => b.select(&inputs[0][0], x, &other),
            Op::Add | Op::Sub => {
                let mut sum = Sum::new(x.len());
                sum.add(b, x, &1.into());
                sum.add(b, &other, &if op == Op::Add { 1 } else { -1 }.into());
                sum.finish(b, 0)
            }
            Op::Neg => b.product(x, &(-1).into()),
            Op::MulLo => b.product(x, &scalar),
            Op::MulHi => {
                let (mut sum, above_min) = (Sum::new(2 * x.len()), b.above_min(of, x));
                sum.add(b, &above_min, &scalar);
                sum.constant += of.min() * &scalar;
                sum.finish(b, x.len())
            }
            Op::And => b.masked(x, &scalar),
            Op::Shl => b.product(x, &(BigInt::from(1) << count)),
            Op::Shr => b.shifted_right(of, x, count),
            _ => {
                let quotient = b.quotient(of, x, &scalar);
                let remainder = b.remainder(of, x, &quotient, &scalar);
                match op {
                    Op::Div => quotient,
                    Op::Rem => remainder,
                    _ => [quotient, remainder].concat(),
                }
            }
        };
        builder.finish(outputs)
    }
}

impl Builder {
    /// The differences between the blocks of x and y. The sign of the highest nonzero one says
    /// which integer is larger. If y is not encrypted, one look-up compares two blocks.
    fn differences(
        &mut self,
        of: Type,
        x: &[LinearCombination],
        y: &[LinearCombination],
    ) -> Vec<LinearCombination> {
        let flip = |is_top: bool, bit| if of.is_signed && is_top { bit } else { 0 };
        if y.iter().all(|block| block.terms.is_empty()) {
            let pairs = x.chunks(2).zip(y.chunks(2)).enumerate().map(|(place, (own, other))| {
                let (flip, other) =
                    (flip(2 * place + 2 == x.len(), 8), 4 * other[1].constant + other[0].constant);
                self.look_up(&(&own[1] * 4 + &own[0]), |own| {
                    ((own ^ flip) - (other ^ flip)).signum()
                })
            });
            return pairs.collect();
        }
        let blocks = x.iter().zip(y).enumerate().map(|(place, (own, other))| {
            match flip(place + 1 == x.len(), 2) {
                0 => own.clone() - other,
                flip => self.look_up_pair(own, other, |own, other| {
                    ((own ^ flip) - (other ^ flip)).signum()
                }),
            }
        });
        blocks.collect()
    }

    fn compare(
        &mut self,
        op: Op,
        of: Type,
        x: &[LinearCombination],
        y: &[LinearCombination],
    ) -> LinearCombination {
        let differences = self.differences(of, x, y);
        let flag = if matches!(op, Op::Eq | Op::Ne) {
            let flags = Vec::from_iter(
                differences
                    .iter()
                    .map(|difference| self.look_up(difference, |value| i32::from(value != 0))),
            );
            self.any(&flags)
        } else {
            self.carries(&differences, matches!(op, Op::Ge | Op::Lt).into())
                .swap_remove(differences.len())
        };
        self.look_up(&flag, |flag| flag ^ i32::from(matches!(op, Op::Eq | Op::Lt | Op::Le)))
    }

    /// Selects x if the condition is 1, and otherwise y, as y + condition * (x - y).
    fn select(
        &mut self,
        condition: &LinearCombination,
        x: &[LinearCombination],
        y: &[LinearCombination],
    ) -> Vec<LinearCombination> {
        let blocks = x.iter().zip(y).map(|(x, y)| {
            let step =
                self.look_up(&(&(x.clone() - y) * 2 + condition), |both| (both & 1) * (both >> 1));
            self.look_up(&(step + y), |value| value & 3)
        });
        blocks.collect()
    }

    /// The low half of x times the scalar.
    pub(crate) fn product(
        &mut self,
        x: &[LinearCombination],
        scalar: &BigInt,
    ) -> Vec<LinearCombination> {
        let mut sum = Sum::new(x.len());
        sum.add(self, x, scalar);
        sum.finish(self, 0)
    }

    /// x minus the minimum of its type, as an unsigned integer. For a signed type, that flips the
    /// top bit.
    pub(crate) fn above_min(
        &mut self,
        of: Type,
        x: &[LinearCombination],
    ) -> Vec<LinearCombination> {
        let (top, flip) = (x.len() - 1, 2 * i32::from(of.is_signed));
        [&x[..top], &[self.look_up(&x[top], |block| block ^ flip)]].concat()
    }

    pub(crate) fn masked(
        &mut self,
        x: &[LinearCombination],
        mask: &BigInt,
    ) -> Vec<LinearCombination> {
        x.iter()
            .zip(digits(mask, x.len()))
            .map(|(block, digit)| self.look_up(block, |value| value & i32::from(digit)))
            .collect()
    }

    pub(crate) fn shifted_right(
        &mut self,
        of: Type,
        x: &[LinearCombination],
        count: usize,
    ) -> Vec<LinearCombination> {
        let (top, extend) =
            (x.len() - 1, |block: i32| if of.is_signed && block >= 2 { block - 4 } else { block });
        let blocks = (count / 2..).take(x.len()).map(|place| match place {
            _ if place >= top => self.look_up(&x[top], |block| {
                (extend(block) >> (2 * (place - top) + count % 2).min(2)) & 3
            }),
            _ if count % 2 == 1 => {
                self.look_up_pair(&x[place + 1], &x[place], |high, low| (2 * high + low / 2) % 4)
            }
            _ => x[place].clone(),
        });
        blocks.collect()
    }
}
