//! A user's operands, checked and packed, and the results for them.

use bytemuck::{cast_slice, cast_slice_mut};
use num_bigint::BigUint;

use super::{
    Op,
    batch::{Batch, Sharing},
};
use crate::{
    Engine, Result,
    workloads::{Tuning, integers::write_integer},
};

pub struct Operands {
    pub batch: Batch,
    pub buffers: Vec<Vec<u32>>,
}

impl Operands {
    pub fn new(op: Op, bits: usize, sharing: Vec<Sharing>) -> Self {
        Self { buffers: vec![Vec::new(); sharing.len()], batch: Batch::new(op, bits, 0, sharing) }
    }

    pub fn too_wide(&self, operand: usize) -> String {
        let (name, bits) =
            (self.batch.op.operands()[operand].0, 32 * self.batch.operand_digits(operand));
        format!("`{name}` is wider than {bits} bits")
    }

    pub fn push(&mut self, record: &[&BigUint]) -> Result<(), String> {
        for (index, (value, (name, role))) in
            record.iter().zip(self.batch.op.operands()).enumerate()
        {
            let digits = self.batch.operand_digits(index);
            if value.bits() > 32 * digits as u64 {
                return Err(self.too_wide(index));
            }
            if value.bits() < role.least().into() {
                return Err(format!("`{name}` must be at least {}", role.least()));
            }
            let buffer = &mut self.buffers[index];
            if buffer.is_empty() || !self.batch.is_shared(index) {
                let start = buffer.len();
                buffer.resize(start + digits, 0);
                write_integer(&mut buffer[start..], value);
            } else if !value
                .iter_u32_digits()
                .chain(std::iter::repeat(0))
                .take(digits)
                .eq(buffer.iter().copied())
            {
                return Err(format!("`{name}` is shared, but differs from the first record's"));
            }
        }
        if let (Op::PaillierDecrypt, &[_, p, q]) = (self.batch.op, record) {
            if (p * q).bits() > self.batch.bits as u64 {
                return Err(format!("p * q is wider than {} bits", self.batch.bits));
            }
            let digits = p.max(q).bits().div_ceil(32) as usize;
            self.batch.prime_digits = self.batch.prime_digits.max(digits);
        }
        self.batch.count += 1;
        Ok(())
    }

    pub fn run(self, engine: &mut Engine, tuning: &Tuning, chain: u64) -> Result<Results> {
        let batch = Batch { chain, ..self.batch };
        let (op, bits) = (batch.op, batch.bits);
        let mut digits = vec![0; batch.count as usize * op.result_digits(bits)];
        if batch.count > 0 {
            let inputs = Vec::from_iter(self.buffers.iter().map(|buffer| cast_slice(buffer)));
            engine.execute(&batch, tuning, &inputs, cast_slice_mut(&mut digits))?;
        }
        Ok(Results {
            op,
            fields: op.result_fields(bits),
            record_digits: op.result_digits(bits),
            digits,
        })
    }
}

/// The results of a batch, in the order of its items.
pub struct Results {
    op: Op,
    fields: Vec<usize>,
    record_digits: usize,
    digits: Vec<u32>,
}

impl Results {
    pub fn len(&self) -> usize {
        self.digits.len() / self.record_digits
    }

    pub fn is_empty(&self) -> bool {
        self.digits.is_empty()
    }

    /// An item's numbers, or `None` for an inverse or a quotient that does not exist. `cmp` gives
    /// 2^32 - 1 for "less". Panics if there is no such item.
    pub fn get(&self, item: usize) -> Option<Vec<BigUint>> {
        let mut record = &self.digits[item * self.record_digits..][..self.record_digits];
        if self.op.may_have_no_result() && record.last() == Some(&0) {
            return None;
        }
        self.fields
            .iter()
            .map(|&length| record.split_off(..length).map(BigUint::from_slice))
            .collect()
    }

    /// The first number of each item's result.
    pub fn firsts(&self) -> impl Iterator<Item = Option<BigUint>> {
        (0..self.len()).map(|item| self.get(item)?.into_iter().next())
    }

    /// As `compute` prints it.
    pub(super) fn line(&self, item: usize) -> String {
        match self.get(item) {
            None => "none".into(),
            Some(_) if self.op == Op::Cmp => (self.digits[item] as i32).to_string(),
            Some(values) => Vec::from_iter(values.iter().map(BigUint::to_string)).join(" "),
        }
    }
}
