//! Times the transfers and the kernels of an engine's last call separately.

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

/// The time of a call's transfers and that of its kernels, each measured alone. A large batch
/// overlaps the two, so it can take less than their sum.
#[derive(Clone, Copy, Debug)]
pub struct Floor {
    /// The time to upload the inputs and download the output, with no conversions and with host
    /// memory that is already mapped.
    pub transfers: Duration,
    /// The time of the kernels, measured in the same way as a benchmark's sample.
    pub kernels: Duration,
}

/// The last call on host slices, or one part of it.
#[derive(Clone)]
pub struct LastCall {
    prepared: Arc<Prepared>,
    inputs: Vec<KeptInput>,
    output_bytes: usize,
    /// The size of the whole call, divided by that of this part.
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

    /// Records this operation and its inputs as the last call. It is for functions that upload
    /// their inputs themselves.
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

    /// Repeats the transfers and the kernels of the last call on host slices, and times them
    /// separately. Each time is the median of five. For a batch that ran in parts, one part is
    /// timed and the result is scaled up.
    ///
    /// The last call must have succeeded. A hiding commitment or proof cannot be timed, because its
    /// inputs are not kept. Neither can a call that ran on the host.
    pub fn floor_of_last_call(&self) -> Result<Floor> {
        let last = self.shared.last_call.lock().clone();
        let Some((context, last)) = self.context().zip(last) else {
            return Err(Error::Input("the engine holds no last call on a device".into()));
        };
        let LastCall { prepared, inputs, output_bytes, scale } = last;
        // A secret is replaced by all ones, which is accepted as an exponent, a message or a prime.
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
