//! Loads a plan onto a device in two steps. `Prepared` has its compiled kernels and tables, and
//! `BoundPlan` adds the buffers for one set of inputs.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    Arg, Input, Plan, Storage,
    context::Context,
    steps::{LaunchMode, StageTimes, Steps},
};
use crate::{
    Block, Result,
    block::POISON,
    device::{Call, CallArg, Hold, Kernel},
};

/// A plan with its compiled kernels and uploaded tables. It does not depend on the data, so calls
/// and threads can share it.
pub struct Prepared {
    pub plan: Arc<Plan>,
    /// The kernel of each launch.
    kernels: Vec<Kernel>,
    tables: Vec<Storage>,
    /// The time that compiling its programs took, or loading them from the cache.
    pub build_time: Duration,
}

impl Prepared {
    /// Compiles the plan's programs and uploads its tables. `inputs` is read only for tables that
    /// are cryptographic keys.
    pub fn new(context: &Context, plan: Arc<Plan>, inputs: &[&[u8]]) -> Result<Arc<Self>> {
        let built = context.build(&plan.programs)?;
        let kernels = plan.launches.iter();
        let kernels =
            kernels.map(|launch| built[launch.program].kernel(&context.device, &launch.kernel));
        let kernels = kernels.collect::<Result<_>>()?;
        context.forget_dead_tables();
        let tables = plan.tables.iter().map(|table| context.table(table.contents(inputs)));
        let tables = tables.collect::<Result<_>>()?;
        let build_time = built.iter().map(|built| built.time).sum();
        Ok(Arc::new(Self { plan, kernels, tables, build_time }))
    }
}

/// A plan with all its buffers, ready to run any number of times.
pub struct BoundPlan<'a> {
    pub context: &'a Context,
    pub prepared: Arc<Prepared>,
    inputs: Vec<Storage>,
    /// A plan with host steps replaces this at each run.
    pub output: Storage,
    scratch: Vec<Storage>,
    parts: Vec<Storage>,
    pub calls: Vec<Call>,
    pub(crate) has_run: bool,
}

impl Context {
    /// Allocates the plan's output. A plan with host steps returns its output on the host, so it
    /// gets an empty placeholder.
    pub fn allocate_output(
        &self,
        plan: &Plan,
        bytes: usize,
        guard_bytes: usize,
    ) -> Result<Storage> {
        match plan.host {
            Some(_) => Ok(Block::default().into()),
            None => self.pool.allocate(bytes, guard_bytes),
        }
    }

    pub(super) fn allocate_scratch(&self, sizes: &[usize]) -> Result<Vec<Storage>> {
        sizes.iter().map(|&bytes| self.pool.allocate(bytes, 0)).collect()
    }

    /// Runs a plan once and downloads its output. The output is first filled with a poison byte, so
    /// that any part that no kernel writes shows up as wrong. `running` is as for
    /// [`BoundPlan::first_run`].
    pub fn run_once(
        &self,
        plan: Plan,
        inputs: &[&[u8]],
        output_bytes: usize,
        running: &mut dyn FnMut(bool),
    ) -> Result<Block> {
        let prepared = Prepared::new(self, plan.into(), inputs)?;
        let inputs = inputs.iter().map(|input| self.upload(&Input::copy(input)));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let mut bound = BoundPlan::with_new_buffers(self, prepared, &inputs, output_bytes)?;
        if let Storage::Device(output) = &bound.output
            && bound.parts.is_empty()
        {
            self.device.fill(output.buffer(), POISON, 0..output_bytes)?;
        }
        bound.first_run(running)?;
        running(false);
        let output = bound.output.clone();
        drop(bound);
        let block = self.to_host(&output)?;
        drop(output);
        Ok(Arc::unwrap_or_clone(block))
    }
}

impl<'a> BoundPlan<'a> {
    /// Binds a plan to its buffers. Each input is copied to the host or to the device, if the plan
    /// reads it there and it is not there yet.
    pub fn new(
        context: &'a Context,
        prepared: Arc<Prepared>,
        inputs: &[Storage],
        output: Storage,
        scratch: Vec<Storage>,
    ) -> Result<Self> {
        let (plan, device) = (&prepared.plan, &context.device);
        let inputs = inputs.iter().enumerate().map(|(index, input)| {
            match plan.host_inputs.contains(&index) {
                true => context.to_host(input).map(Storage::Host),
                false => context.to_device(input),
            }
        });
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let has_secrets = inputs.iter().any(Storage::is_secret);
        scratch.iter().chain([&output]).for_each(|buffer| buffer.mark_secret_if(has_secrets));
        if !plan.parts.is_empty() {
            device.copy(inputs[0].buffer(), output.buffer(), 0..output.bytes())?;
        }
        let parts = plan.parts.iter().map(|part| device.view(output.buffer(), part.bytes.clone()));
        let parts = parts.map(|view| view.map(Storage::from)).collect::<Result<_>>()?;
        let mut bound = Self {
            context,
            prepared,
            inputs,
            output,
            scratch,
            parts,
            calls: Vec::new(),
            has_run: false,
        };
        let launches = bound.prepared.plan.launches.iter().zip(&bound.prepared.kernels);
        let calls = launches.map(|(launch, kernel)| Call {
            kernel: kernel.clone(),
            groups: launch.groups.map(|groups| groups as u32),
            group_size: launch.group_size,
            args: launch.args.iter().map(|&arg| bound.resolve(arg)).collect(),
        });
        bound.calls = calls.collect();
        Ok(bound)
    }

    /// As `new`, with an output and scratch buffers from the pool.
    pub fn with_new_buffers(
        context: &'a Context,
        prepared: Arc<Prepared>,
        inputs: &[Storage],
        output_bytes: usize,
    ) -> Result<Self> {
        let output = context.allocate_output(&prepared.plan, output_bytes, 0)?;
        let scratch = context.allocate_scratch(&prepared.plan.scratch)?;
        Self::new(context, prepared, inputs, output, scratch)
    }

    fn resolve(&self, arg: Arg) -> CallArg {
        match arg {
            Arg::Word(value) => CallArg::Value(value, size_of::<u64>()),
            Arg::Scalar { bits, bytes } => CallArg::Value(bits, bytes),
            Arg::Value(index) => CallArg::Bytes(self.prepared.plan.values[index].clone()),
            Arg::Local(bytes) => CallArg::Local(bytes),
            buffer => CallArg::Buffer(self.storage(buffer).buffer().clone()),
        }
    }

    /// The buffer that an argument refers to. Panics if the argument is not a buffer.
    pub fn storage(&self, arg: Arg) -> &Storage {
        match arg {
            Arg::Output => &self.output,
            Arg::Input(index) => &self.inputs[index],
            Arg::Table(index) => &self.prepared.tables[index],
            Arg::Scratch(index) => &self.scratch[index],
            Arg::Part(index) => &self.parts[index],
            Arg::Word(_) | Arg::Scalar { .. } | Arg::Value(_) | Arg::Local(_) => {
                panic!("the argument is no buffer")
            }
        }
    }

    /// Stores the output that the host steps returned, if there are any, and passes on their stage
    /// times.
    fn end_run(&mut self, (output, stages): (Option<Block>, StageTimes)) -> StageTimes {
        self.has_run = true;
        if let Some(block) = output {
            self.output = block.secret_if(self.output.is_secret()).into();
        }
        stages
    }

    /// Runs the plan, but may return before its last launches have finished. Returns the time of
    /// each stage that its host steps name.
    pub fn start(&mut self) -> Result<StageTimes> {
        Steps::run(self, LaunchMode::Queued).map(|run| self.end_run(run))
    }

    /// Runs the plan one launch at a time. `running` is called with `false` while the driver may be
    /// compiling, and with `true` once a kernel has started.
    pub fn first_run(&mut self, running: &mut dyn FnMut(bool)) -> Result<()> {
        Steps::run(self, LaunchMode::First(running)).map(|run| _ = self.end_run(run))
    }

    /// The time for `repeats` runs; `None` if the device's clock ran backwards.
    pub fn time(&mut self, repeats: u32) -> Result<Option<Duration>> {
        if self.prepared.plan.host.is_none() {
            return Ok(self.context.device.time(&self.calls, repeats, Hold::No)?.device_time);
        }
        let start = Instant::now();
        (0..repeats).try_for_each(|_| self.start().map(drop))?;
        Ok(Some(start.elapsed()))
    }

    /// Runs the plan with each launch timed by itself.
    pub fn time_launches(&mut self) -> Result<Vec<Duration>> {
        let mut times = vec![Duration::ZERO; self.calls.len()];
        let run = Steps::run(self, LaunchMode::Timed(&mut times))?;
        self.end_run(run);
        Ok(times)
    }
}
