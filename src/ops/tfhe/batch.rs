//! One operation on many encrypted items. The inputs are the operands, and then a benchmark's seed.

use std::sync::Arc;

use bytemuck::pod_read_unaligned;

use super::{
    Params, ServerKey,
    circuit::Circuit,
    op::{IntegerOp, Op},
    params::BLOCK_WORDS,
    plan,
    seeded::server_key,
};
use crate::{
    Error, Result,
    device::DeviceInfo,
    ops::memo::Memo,
    runtime::{Arg, Layout, Operation, Plan, Tuning, TuningClass},
};

/// A plan has launches for each wave, so their number is bounded.
const MAX_LOOKUPS: u64 = 1 << 23;

#[derive(Clone)]
pub struct Batch {
    pub params: Params,
    pub operation: IntegerOp,
    pub count: u64,
    pub circuit: Arc<Circuit>,
    /// `None` takes the key of the seed.
    pub key: Option<ServerKey>,
}

/// The circuit follows from the operation.
impl PartialEq for Batch {
    fn eq(&self, other: &Self) -> bool {
        (self.params, &self.operation, self.count, &self.key)
            == (other.params, &other.operation, other.count, &other.key)
    }
}

pub fn needs_device() -> Error {
    Error::Unsupported("encrypted integers need an OpenCL or a CUDA device".into())
}

pub fn seed_of(inputs: &[&[u8]]) -> u64 {
    pod_read_unaligned(inputs[inputs.len() - 1])
}

impl Batch {
    pub fn new(params: Params, operation: IntegerOp, count: u64) -> Result<Self> {
        static KEPT: Memo<IntegerOp, Arc<Circuit>, 16> = Memo::new();
        let circuit = KEPT.get(operation.clone(), |operation| Circuit::of(operation).into());
        match count.saturating_mul(circuit.lookups.len().max(1) as u64) > MAX_LOOKUPS {
            true => Err(Error::Input(format!(
                "{count} operations of {} bootstraps are more than 2^23",
                circuit.lookups.len()
            ))),
            false => Ok(Self { params, operation, count, circuit, key: None }),
        }
    }

    pub fn output_block_words(&self) -> usize {
        if self.operation.op == Op::KeySwitch { self.params.small_size() + 1 } else { BLOCK_WORDS }
    }

    /// The arguments that stand for the keys of the key switch and of the bootstrap.
    pub fn add_keys(&self, plan: &mut Plan) -> [Arg; 2] {
        [0, 1].map(|which| {
            let (params, key) = (self.params, self.key.clone());
            plan.add_key(params.device_key_bytes()[which], move |inputs| {
                key.clone().unwrap_or_else(|| server_key(params, seed_of(inputs))).tables[which]
                    .clone()
            })
        })
    }
}

impl Operation for Batch {
    fn layout(&self) -> Layout {
        let operands = self
            .operation
            .operands()
            .into_iter()
            .map(|operand| self.count * (8 * BLOCK_WORDS * operand.blocks()) as u64);
        let record_bytes = 8 * self.output_block_words() * self.circuit.outputs.len();
        Layout {
            input_bytes: operands.chain([8]).collect(),
            records: self.count,
            record_bytes,
            items: self.count,
        }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        plan::plan(self, tuning, device)
    }

    fn run_on_host(&self, _: &[&[u8]], _: &mut [u8]) -> Result<()> {
        Err(needs_device())
    }

    fn with_records(&self, count: u64) -> Option<Self> {
        Some(Self { count, ..self.clone() })
    }

    fn tuning_class(&self) -> Option<TuningClass> {
        Some(TuningClass::new(
            format!("tfhe {} {}", self.params, self.operation.op),
            &[("count", self.count), ("bits", self.operation.of.bits as u64)],
        ))
    }
}
