//! A batch of independent operations.

use std::time::Duration;

use bytemuck::{cast_slice, cast_slice_mut};
use num_bigint::BigUint;
use rayon::prelude::*;
use strum::VariantNames;

use super::{Op, constant_time::wiping_stack, limbs::Limb, plan, plan::Variant};
use crate::{
    Result,
    device::DeviceInfo,
    runtime::{Key, Kind, Layout, Operation, Plan, Settings, Tuning, TuningClass},
};

const TASKS_PER_CORE: usize = 8;

/// What a launch and its transfers take on a processor, and the simple steps that the host does in it.
const LAUNCH_TIME: Duration = Duration::from_micros(100);
const STEPS_IN_LAUNCH_TIME: u64 = 64;

/// Whether each item has an operand of its own, and whether it may be a secret.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Sharing {
    PerItem,
    Shared,
    /// Shared, and no secret.
    Public,
    /// One for each item, and no secret.
    PublicPerItem,
}

impl Sharing {
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Shared | Self::Public)
    }
}

#[derive(Clone, PartialEq)]
pub struct Batch {
    pub op: Op,
    pub bits: usize,
    pub count: u64,
    pub chain: u64,
    /// One for each operand.
    pub sharing: Vec<Sharing>,
    /// The digits of the longest prime of a decryption.
    pub prime_digits: usize,
}

impl Batch {
    /// Primes are taken to be half as long as their product.
    pub fn new(op: Op, bits: usize, count: u64, sharing: Vec<Sharing>) -> Self {
        Self { op, bits, count, chain: 1, sharing, prime_digits: bits.div_ceil(64) }
    }

    pub fn is_shared(&self, operand: usize) -> bool {
        self.sharing[operand].is_shared()
    }

    /// Whether no branch or address may depend on the operand, and its copies must be wiped.
    pub fn is_secret(&self, operand: usize) -> bool {
        match (self.op, operand) {
            (Op::Modexp, 1) => matches!(self.sharing[1], Sharing::PerItem | Sharing::Shared),
            (Op::PaillierEncrypt, 0 | 1) | (Op::PaillierDecrypt, 1 | 2) => true,
            _ => false,
        }
    }

    pub fn has_secrets(&self) -> bool {
        (0..self.sharing.len()).any(|operand| self.is_secret(operand))
    }

    /// That of an encryption is the public key.
    pub fn has_secret_exponent(&self) -> bool {
        self.has_secrets() && self.op != Op::PaillierEncrypt
    }

    pub fn operand_digits(&self, operand: usize) -> usize {
        self.op.operands()[operand].1.digits(self.bits)
    }

    /// An item's operand, from the buffer of that operand.
    pub fn digits_of<'a>(&self, operand: usize, buffer: &'a [u8], item: usize) -> &'a [u32] {
        let digits = self.operand_digits(operand);
        let start = if self.is_shared(operand) { 0 } else { item * digits };
        &cast_slice(buffer)[start..][..digits]
    }

    pub fn operand(&self, operand: usize, buffer: &[u8], item: usize) -> BigUint {
        BigUint::from_slice(self.digits_of(operand, buffer, item))
    }

    /// By num-bigint, whose time depends on the values.
    pub fn record_on_host(&self, index: u64, inputs: &[&[u8]], record: &mut [u8]) {
        let operands = inputs
            .iter()
            .enumerate()
            .map(|(operand, buffer)| self.operand(operand, buffer, index as usize));
        self.op.run_on_host(self.bits, operands.collect(), self.chain, cast_slice_mut(record));
    }
}

impl Operation for Batch {
    fn layout(&self) -> Layout {
        let bytes = |operand| {
            let count = if self.is_shared(operand) { 1 } else { self.count };
            count * 4 * self.operand_digits(operand) as u64
        };
        Layout {
            input_bytes: (0..self.sharing.len()).map(bytes).collect(),
            records: self.count,
            record_bytes: 4 * self.op.result_digits(self.bits),
            items: self.count * self.chain,
        }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        plan::plan(self, tuning, device)
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        let size = self.layout().record_bytes;
        if !self.has_secrets() {
            let records = output.par_chunks_mut(size).enumerate();
            records.for_each(|(index, record)| self.record_on_host(index as u64, inputs, record));
            return Ok(());
        }
        // Wiping the stack takes longer than a narrow power, so it is done once for many.
        let length = (self.count as usize).div_ceil(TASKS_PER_CORE * rayon::current_num_threads());
        output.par_chunks_mut(length.max(1) * size).enumerate().for_each(|(task, records)| {
            wiping_stack(|| {
                for (index, record) in (task * length..).zip(records.chunks_mut(size)) {
                    self.secret_record_on_host(index, inputs, cast_slice_mut(record));
                }
            });
        });
        Ok(())
    }

    fn tuning_keys(&self) -> Vec<Key> {
        tuning_keys()
    }

    fn with_records(&self, count: u64) -> Option<Self> {
        Some(Self { count, ..self.clone() })
    }

    /// The libraries have carry instructions and 64-bit quotient digits, which tell on wide numbers.
    fn is_faster_on_host(&self, processor: &DeviceInfo) -> bool {
        use Op::*;
        let steps = self.count * self.chain;
        // A kernel takes about as long for one Montgomery job as the host for two.
        let are_few = self.count <= 2 * u64::from(processor.compute_units);
        let is_brief = match self.op.is_power() || self.op.inverts() {
            true => self.op.host_cost(self.bits).mul_f64(steps as f64) <= LAUNCH_TIME,
            false => steps <= STEPS_IN_LAUNCH_TIME,
        };
        is_brief
            || match self.op {
                Modexp | PaillierEncrypt | PaillierDecrypt => are_few,
                // A longer chain wins back the kernels' way into Montgomery form.
                Modmul | Modsqr => self.bits >= 1024 && (self.chain <= 8 || are_few),
                Quorem | QuoremPreinv | DivExact => self.bits >= 1024,
                MulWide | MulHi | SqrWide | SqrHi => self.bits > 2048,
                _ => false,
            }
    }

    fn tuning_class(&self) -> Option<TuningClass> {
        // Settings that suit a public operand must never reach a secret one.
        let name = format!("fixnum {} bits={} {:?}", self.op, self.bits, self.sharing);
        Some(TuningClass::new(name, &[("count", self.count), ("chain", self.chain)]))
    }
}

pub fn tuning_keys() -> Vec<Key> {
    let by_device = |name, help, kind| Key::new(name, help, kind, None).tuning();
    let has_jobs = |settings: &Settings| settings.is("op", Op::has_jobs);
    vec![
        Key::variant(Variant::VARIANTS),
        by_device("limb", "how products are made", Kind::Word(Limb::VARIANTS.into()))
            .only_if(has_jobs),
        by_device(
            "threads",
            "work-items that share a number",
            Kind::PowerOfTwo { min: 1, max: 32 },
        )
        .only_if(|settings| settings.is("op", |op: Op| !op.is_single_pass())),
        by_device("window", "the table holds 2^window powers", Kind::Size { min: 1, max: 7 })
            .only_if(|settings| settings.is("op", Op::is_power)),
    ]
}
