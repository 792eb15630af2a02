//! One operation on many encrypted items. The inputs are the operands, and then a benchmark's seed.

use std::{sync::Arc, time::Duration};

use bytemuck::{cast_slice, pod_read_unaligned};
use num_bigint::BigInt;
use rayon::prelude::*;

use super::{
    Params, ServerKey,
    circuit::Circuit,
    inputs::{clear_operands, client_key, seeded, server_key},
    op::{Op, Operation},
    params::BLOCK_WORDS,
    plan,
};
use crate::{
    Block, Error, Result,
    device::{Arg, DeviceInfo, Plan},
    workloads::{Finding, Judge, Layout, Problem, Tuning, memo::Memo},
};

/// A plan has launches for each wave, so their number is bounded.
const MOST_LOOKUPS: u64 = 1 << 23;

#[derive(Clone)]
pub struct Batch {
    pub params: Params,
    pub operation: Operation,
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

fn seed_of(inputs: &[&[u8]]) -> u64 {
    pod_read_unaligned(inputs[inputs.len() - 1])
}

impl Batch {
    pub fn new(params: Params, operation: Operation, count: u64) -> Result<Self> {
        static KEPT: Memo<Operation, Arc<Circuit>, 16> = Memo::new();
        let circuit = KEPT.get(operation.clone(), |operation| Circuit::of(operation).into());
        match count.saturating_mul(circuit.lookups.len().max(1) as u64) > MOST_LOOKUPS {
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

impl Problem for Batch {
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

    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        let (key, items, mut rng) = (
            client_key(self.params, seed),
            clear_operands(&self.operation, self.count, seed),
            seeded(seed, 3),
        );
        let operands = self.operation.operands().into_iter().enumerate().map(|(operand, of)| {
            key.encrypt_blocks(
                &Vec::from_iter(items.iter().flat_map(|item| of.split(&item[operand]))),
                &mut rng,
            )
        });
        operands.chain([vec![seed]]).map(Block::from).collect()
    }

    /// What a processor's kernels take.
    fn reference_cost(&self) -> Duration {
        let each = Duration::from_millis(if self.operation.op == Op::KeySwitch { 2 } else { 50 });
        each * (self.count * self.circuit.lookups.len() as u64) as u32
    }

    fn judge(&self) -> Option<&dyn Judge> {
        Some(self)
    }
}

impl Judge for Batch {
    fn verdict(
        &self,
        inputs: &[&[u8]],
        output: &[u8],
        _: Option<&[u8]>,
    ) -> Result<Finding, String> {
        let (seed, of) = (seed_of(inputs), self.operation.results()[0]);
        let (key, words) = (
            client_key(self.params, seed),
            cast_slice(output).par_chunks(self.output_block_words()),
        );
        let (blocks, noise): (Vec<u8>, Vec<i64>) =
            words.map(|block| key.decrypt_block(block)).unzip();
        let items = clear_operands(&self.operation, self.count, seed)
            .into_iter()
            .zip(blocks.chunks(self.circuit.outputs.len()));
        for (item, (operands, blocks)) in items.enumerate() {
            let found: Option<Vec<BigInt>> =
                blocks.chunks(of.blocks()).map(|blocks| of.join(blocks)).collect();
            let expected = self.operation.on_clear(&operands);
            if found.as_ref() != Some(&expected) {
                return Err(format!(
                    "item {item}, of {operands:?}, decrypts to the blocks {blocks:?} and not to {expected:?}"
                ));
            }
        }
        // The root of its mean square, where the torus is 2^64.
        let noise = (noise.iter().map(|&noise| (noise as f64).powi(2)).sum::<f64>()
            / noise.len() as f64)
            .sqrt();
        let bootstraps =
            if self.operation.op == Op::KeySwitch { 0 } else { self.circuit.lookups.len() };
        Ok(Finding::full(&[
            ("bootstraps", bootstraps as u64),
            ("layers", self.circuit.layers.len() as u64),
            ("rms_noise", noise as u64),
        ]))
    }
}
