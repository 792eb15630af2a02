//! Times the transfers and the kernels of the last call apart.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    Engine, Input, Layout, Output, Storage,
    bound_plan::{BoundPlan, Prepared},
    engine::Cacheable,
};
use crate::{Block, Error, Result};

/// The times of a call's parts, one after another. A large batch overlaps them, and takes less.
#[derive(Clone, Copy, Debug)]
pub struct Floor {
    /// Plain copies of its inputs and its output, from and to memory that is in use already.
    pub transfers: Duration,
    /// As a run's sample.
    pub kernels: Duration,
}

/// The last call on host slices, or one part of it.
#[derive(Clone)]
pub struct LastCall {
    prepared: Arc<Prepared>,
    inputs: Vec<KeptInput>,
    output_bytes: usize,
    /// How many times as large the whole call was.
    scale: f64,
}

#[derive(Clone)]
enum KeptInput {
    Public(Storage),
    /// Only the size of a secret is kept. No branch depends on it, so any valid value times the same.
    Secret(usize),
}

fn keep(inputs: Vec<Storage>) -> Vec<KeptInput> {
    let kept = inputs.into_iter().map(|input| match input.is_secret() {
        true => KeptInput::Secret(input.bytes()),
        false => KeptInput::Public(input),
    });
    kept.collect()
}

impl LastCall {
    pub fn of_whole(prepared: Arc<Prepared>, inputs: Vec<Storage>, output_bytes: usize) -> Self {
        Self { prepared, inputs: keep(inputs), output_bytes, scale: 1.0 }
    }

    pub fn of_part(
        prepared: Arc<Prepared>,
        inputs: Vec<Storage>,
        whole: &Layout,
        records: u64,
    ) -> Self {
        let output_bytes = records as usize * whole.record_bytes;
        Self {
            prepared,
            inputs: keep(inputs),
            output_bytes,
            scale: whole.records as f64 / records as f64,
        }
    }
}

impl Engine {
    pub(super) fn set_last_call(&self, call: LastCall) {
        let _earlier = self.shared.last_call.lock().replace(call);
    }

    pub(crate) fn forget_last_call(&self) {
        let _earlier = self.shared.last_call.lock().take();
    }

    /// Makes the operation on these inputs the last call, for a wrapper that uploaded them itself.
    pub(crate) fn note_call(&self, operation: &impl Cacheable, inputs: Vec<Storage>) -> Result<()> {
        let output_bytes = operation.layout().output_bytes() as usize;
        if let Some(context) = self.context().filter(|_| output_bytes > 0) {
            self.set_last_call(LastCall::of_whole(
                self.tuned_for(operation).prepare(context, operation)?,
                inputs,
                output_bytes,
            ));
        }
        Ok(())
    }

    /// Times the parts of the last call on host slices, which must have succeeded. Each is a median of
    /// five. For a batch that went through in parts, one part is timed and scaled up. A hiding
    /// commitment or proof is not kept, and so cannot be timed. Neither can a call that ran on the host.
    pub fn floor_of_last_call(&self) -> Result<Floor> {
        let last = self.shared.last_call.lock().clone();
        let Some((context, last)) = self.context().zip(last) else {
            return Err(Error::Input("the engine holds no last call on a device".into()));
        };
        let LastCall { prepared, inputs, output_bytes, scale } = last;
        // All ones is a valid exponent, message and prime.
        let inputs = Vec::from_iter(inputs.into_iter().map(|input| match input {
            KeptInput::Public(input) => input,
            KeptInput::Secret(bytes) => Block::copy_of(&vec![u8::MAX; bytes]).into(),
        }));
        let blocks =
            inputs.iter().map(|input| context.to_host(input)).collect::<Result<Vec<_>>>()?;
        let mut bound = BoundPlan::with_new_buffers(context, prepared, &inputs, output_bytes)?;
        let mut output = Block::zeroed(output_bytes);
        let (mut transfers, mut kernels) = ([Duration::ZERO; 5], [Duration::ZERO; 5]);
        context.pin_stages()?;
        for (transfers, kernels) in transfers.iter_mut().zip(&mut kernels) {
            *kernels = bound.time(1)?.unwrap_or_default();
            let start = Instant::now();
            for (index, block) in blocks.iter().enumerate() {
                if let Storage::Device(input) = bound.storage(super::Arg::Input(index)) {
                    context.write(input.buffer(), &Input::copy(block))?;
                }
            }
            context.finish()?;
            context.read(&bound.output, &Output::copy(), &mut output)?;
            *transfers = start.elapsed();
        }
        let [transfers, kernels] =
            [transfers, kernels].map(|mut times| times.select_nth_unstable(2).1.mul_f64(scale));
        Ok(Floor { transfers, kernels })
    }
}
