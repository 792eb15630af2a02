//! A batch of independent calls of one hash.

use bytemuck::{Pod, cast_slice, from_bytes};
use rayon::prelude::*;
use strum::VariantNames;

use super::{
    Hash,
    instance::{RATE, WIDTH},
};
use crate::{
    Engine, Error, Result,
    device::DeviceInfo,
    ops::{
        field::Field,
        hash::{HashKernel, Hasher, Role, TablePlace},
    },
    runtime::{Arg, Key, Layout, Operation, Output, Plan, Tuning, TuningClass},
};

#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Op {
    Permute,
    Merge,
    Hash,
}

impl Op {
    /// The elements in a record, where the operation fixes that.
    pub fn length(self) -> Option<usize> {
        match self {
            Self::Permute => Some(WIDTH),
            Self::Merge => Some(RATE),
            Self::Hash => None,
        }
    }

    pub fn output_length(self) -> usize {
        if self == Self::Permute { WIDTH } else { 4 }
    }
}

#[derive(strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Variant {
    Tuned,
    Portable,
}

#[derive(Clone, PartialEq)]
pub struct HashBatch {
    pub hash: Hash,
    pub op: Op,
    pub count: u64,
    pub length: usize,
}

/// Runs `op` on each record of `length` elements.
pub fn call_each<T: Pod + Send>(
    engine: &Engine,
    (hash, op): (Hash, Op),
    (elements, length): (&[u64], usize),
) -> Result<Vec<T>> {
    let input =
        Field::Goldilocks.input(cast_slice(elements), |index| format!("record {}", index / length));
    let calls = HashBatch { hash, op, count: (elements.len() / length) as u64, length };
    engine.run(&calls, &[input], &Output::copy())
}

impl HashBatch {
    pub fn permutations(&self) -> u64 {
        self.count * if self.op == Op::Hash { self.length.div_ceil(RATE) as u64 } else { 1 }
    }

    pub fn record_on_host(&self, index: u64, inputs: &[&[u8]], record: &mut [u8]) {
        let input = &inputs[0][8 * self.length * index as usize..][..8 * self.length];
        match self.op {
            Op::Permute => {
                record.copy_from_slice(cast_slice(&self.hash.host_permute(from_bytes(input))))
            }
            _ => record.copy_from_slice(cast_slice(&self.hash.host_digest(cast_slice(input)))),
        }
    }
}

impl Operation for HashBatch {
    fn layout(&self) -> Layout {
        Layout {
            input_bytes: vec![8 * self.count * self.length as u64],
            records: self.count,
            record_bytes: 8 * self.op.output_length(),
            items: self.count,
        }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan, Error> {
        let (hasher, settings) = (Hasher::rescue(self.hash), (tuning, device));
        let form = match tuning.variant()? {
            Variant::Tuned => HashKernel::tuned((hasher, Role::Row), settings, self.count)?,
            Variant::Portable => {
                HashKernel::portable((hasher, Role::Row), settings, TablePlace::Global)
            }
        };
        let mut plan = Plan::default();
        let buffers =
            [Arg::Input(0), Arg::Output, hasher.add_to(&mut plan, Role::Row, self.permutations())];
        let op = self.op.to_string().to_uppercase();
        let program = plan.add_program(form.program("hash/rescue/batch").switch(&op, true));
        let sizes = [self.count, self.length as u64];
        plan.launches.push(form.launch(program, "rescue_calls", self.count, buffers, &sizes));
        Ok(plan)
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        let records = output.par_chunks_mut(self.layout().record_bytes).enumerate();
        records.for_each(|(index, record)| self.record_on_host(index as u64, inputs, record));
        Ok(())
    }

    fn tuning_keys(&self) -> Vec<Key> {
        vec![Key::variant(Variant::VARIANTS)]
    }

    fn with_records(&self, count: u64) -> Option<Self> {
        Some(Self { count, ..self.clone() })
    }

    /// The host finishes a call of this size in less time than a kernel launch takes.
    fn is_faster_on_host(&self, _: &DeviceInfo) -> bool {
        self.permutations() <= 4
    }

    fn tuning_class(&self) -> Option<TuningClass> {
        Some(TuningClass::new(
            format!("rescue {} {}", self.hash, self.op),
            &[("count", self.count), ("length", self.length as u64)],
        ))
    }
}
