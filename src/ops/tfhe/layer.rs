//! A circuit one layer at a time, so that several devices can share the look-ups of a single item.
//!
//! The host makes the linear combinations between layers, in the same 32 bits as the kernels.

use std::{ops::Range, sync::Arc};

use super::{
    BLOCK_WORDS, NO_SEED, Op, Type,
    batch::{Batch, needs_device},
    circuit::{Circuit, LinearCombination, Table},
    op::IntegerOp,
    params::SCALE_BITS,
};
use crate::{
    Engine, Result,
    device::DeviceInfo,
    runtime::{Input, Layout, Operation, Output, Plan, Tuning, TuningClass},
};

/// Blocks that are each looked up in a table of their own.
#[derive(Clone, PartialEq)]
struct Layer {
    /// The batch that it is a layer of.
    whole: Batch,
    tables: Vec<Table>,
}

impl Operation for Layer {
    fn layout(&self) -> Layout {
        let (records, record_bytes) = (self.tables.len() as u64, 8 * BLOCK_WORDS);
        let input_bytes = vec![records * record_bytes as u64, size_of_val(&NO_SEED) as u64];
        Layout { input_bytes, records, record_bytes, items: records }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let (count, slot) = (self.tables.len(), |slot| LinearCombination::slot(slot, 0, 15));
        let circuit = Arc::new(Circuit {
            input_slots: count,
            lookups: (0..count).map(slot).zip(self.tables.iter().copied()).collect(),
            layers: std::iter::once(0..count).collect(),
            outputs: (count..2 * count).map(slot).collect(),
        });
        let operation = IntegerOp::new(Op::Bootstrap, Type::BLOCK, None)?;
        Batch { operation, count: 1, circuit, ..self.whole.clone() }.plan(tuning, device)
    }

    fn run_on_host(&self, _: &[&[u8]], _: &mut [u8]) -> Result<()> {
        Err(needs_device())
    }

    fn tuning_class(&self) -> Option<TuningClass> {
        self.whole.tuning_class()
    }

    fn with_share(&self, range: Range<u64>) -> Option<Self> {
        let tables = self.tables[range.start as usize..range.end as usize].into();
        Some(Self { whole: self.whole.clone(), tables })
    }
}

/// Whether there are too few items to give each device one, and a layer has look-ups to share.
pub fn is_worthwhile(batch: &Batch, devices: usize) -> bool {
    (batch.count as usize) < devices && batch.circuit.layers.iter().any(|layer| layer.len() > 1)
}

/// Gives the same words as the batch's own plan, from the same operands.
pub fn run(engine: &Engine, batch: &Batch, operands: &[&[u64]], output: &mut [u64]) -> Result<()> {
    let Circuit { lookups, layers, outputs, .. } = &*batch.circuit;
    // Each item has its slots, one block after another.
    let mut items = Vec::from_iter((0..batch.count as usize).map(|item| {
        let words = operands.iter().flat_map(|list| {
            let length = list.len() / batch.count as usize;
            &list[item * length..][..length]
        });
        Vec::from_iter(words.map(|word| word.wrapping_add(1 << 31) >> 32 << 32))
    }));
    for layer in layers.iter().filter(|layer| !layer.is_empty()) {
        let (lookups, width) = (&lookups[layer.clone()], layer.len());
        let tables = items.iter().flat_map(|_| lookups.iter().map(|&(_, table)| table)).collect();
        let blocks = Input::each(items.len() * width, BLOCK_WORDS, |job, block| {
            combine(&lookups[job % width].0, &items[job / width], block);
            Ok(())
        });
        let (layer, seed) = (Layer { whole: batch.clone(), tables }, Input::copy(&NO_SEED));
        let results: Vec<u64> = engine.run(&layer, &[blocks, seed], &Output::copy())?;
        let pairs = items.iter_mut().zip(results.chunks(width * BLOCK_WORDS));
        pairs.for_each(|(slots, results)| slots.extend_from_slice(results));
    }
    let forms = items.iter().flat_map(|slots| outputs.iter().map(move |form| (form, slots)));
    let pairs = forms.zip(output.chunks_mut(BLOCK_WORDS));
    pairs.for_each(|((form, slots), block)| combine(form, slots, block));
    Ok(())
}

fn combine(form: &LinearCombination, slots: &[u64], block: &mut [u64]) {
    block.fill(0);
    block[BLOCK_WORDS - 1] = (form.constant as u64) << SCALE_BITS;
    for (&slot, &weight) in &form.terms {
        for (sum, word) in block.iter_mut().zip(&slots[slot * BLOCK_WORDS..]) {
            *sum = sum.wrapping_add(word.wrapping_mul(weight as u64));
        }
    }
}
