use std::{
    collections::HashMap,
    ops::Range,
    time::{Duration, Instant},
};

use indexmap::IndexSet;

use super::{
    Arg, Backend, Call, CallArg, Device, DeviceInfo, Hold, Launch, Plan, Program, Resources,
    cuda::Cuda, opencl::OpenCl, probes::Probes,
};
use crate::{Error, Result};

/// With more programs than this, all are dropped before the next one is built.
const MOST_PROGRAMS: usize = 256;

/// Runs plans on one device, and builds or allocates only what the last plan did not have.
pub struct Session {
    pub(super) device: Box<dyn Device>,
    pub(super) info: DeviceInfo,
    programs: HashMap<Program, Built>,
    /// The output, and then the inputs.
    data: Vec<Buffer>,
    /// The tables, and then the scratch space.
    own: Vec<Buffer>,
    parts: Vec<Buffer>,
    calls: Vec<Call>,
    pub(super) probes: Probes,
}

#[derive(Clone, Copy)]
struct Buffer {
    id: usize,
    bytes: usize,
}

struct Built {
    /// The device's number for the program, or the compiler's log.
    outcome: Result<usize, String>,
    time: Duration,
    kernels: HashMap<String, usize>,
}

const OUTPUT: usize = 0;

impl Session {
    pub fn open(info: &DeviceInfo) -> Result<Self> {
        let device: Box<dyn Device> = match info.id.backend {
            Backend::Cuda => Box::new(Cuda::open(info)?),
            _ => Box::new(OpenCl::open(info)?),
        };
        Ok(Self {
            device,
            info: info.clone(),
            programs: HashMap::new(),
            data: Vec::new(),
            own: Vec::new(),
            parts: Vec::new(),
            calls: Vec::new(),
            probes: Probes::default(),
        })
    }

    /// Makes the inputs resident, beside room for the output. Returns how long the copies took.
    pub fn load_data(&mut self, inputs: &[&[u8]], output_bytes: usize) -> Result<Duration> {
        let sizes = [output_bytes].into_iter().chain(inputs.iter().map(|input| input.len()));
        if !sizes.clone().eq(self.data.iter().map(|buffer| buffer.bytes)) {
            self.free_buffers()?;
            for bytes in sizes {
                self.data.push(Buffer { id: self.device.allocate(bytes)?, bytes });
            }
        }
        let start = Instant::now();
        for (buffer, bytes) in self.data[OUTPUT + 1..].iter().zip(inputs) {
            self.device.write(buffer.id, bytes)?;
        }
        Ok(start.elapsed())
    }

    /// Builds the plan's kernels and readies them to run on the resident data.
    pub fn load_plan(&mut self, plan: &Plan) -> Result<()> {
        self.calls.clear();
        self.build(&plan.programs)?;
        let has_room =
            |(index, bytes)| self.own.get(index).is_some_and(|room: &Buffer| room.bytes >= bytes);
        if !plan.own_buffer_bytes().enumerate().all(has_room) {
            self.own.drain(..).try_for_each(|buffer| self.device.free(buffer.id))?;
            for bytes in plan.own_buffer_bytes() {
                self.own.push(Buffer { id: self.device.allocate(bytes)?, bytes });
            }
        }
        for (buffer, table) in self.own.iter().zip(&plan.tables) {
            self.device.write(buffer.id, table)?;
        }
        self.parts.drain(..).try_for_each(|buffer| self.device.free(buffer.id))?;
        if !plan.parts.is_empty() {
            self.restore(0..self.data[OUTPUT].bytes)?;
        }
        for part in &plan.parts {
            let (output, bytes) = (self.data[OUTPUT].id, part.bytes.len());
            self.parts
                .push(Buffer { id: self.device.view(output, part.bytes.start, bytes)?, bytes });
        }
        let calls = plan.launches.iter().map(|launch| self.resolve(launch, plan));
        self.calls = calls.collect::<Result<_>>()?;
        Ok(())
    }

    /// Builds those of the programs that are new. One that does not compile fails when it is used.
    pub fn build<'a>(&mut self, programs: impl IntoIterator<Item = &'a Program>) -> Result<()> {
        let mut new: IndexSet<&Program> = programs.into_iter().collect();
        if self.programs.len() > MOST_PROGRAMS
            && new.iter().any(|&program| !self.programs.contains_key(program))
        {
            self.calls.clear();
            self.programs.clear();
            self.probes.forget_kernels();
            self.device.forget_programs();
        }
        new.retain(|&program| !self.programs.contains_key(program));
        let new = Vec::from_iter(new);
        for (&program, (outcome, time)) in new.iter().zip(self.device.build(&new)) {
            let outcome = match outcome {
                Err(Error::Build(log)) => Err(log),
                outcome => Ok(outcome?),
            };
            self.programs.insert(program.clone(), Built { outcome, time, kernels: HashMap::new() });
        }
        Ok(())
    }

    /// What building the plan's programs took, or fetching them from a cache.
    pub fn build_time(&self, plan: &Plan) -> Duration {
        plan.programs
            .iter()
            .filter_map(|program| self.programs.get(program))
            .map(|built| built.time)
            .sum()
    }

    fn resolve(&mut self, launch: &Launch, plan: &Plan) -> Result<Call> {
        let built =
            self.programs.get_mut(&plan.programs[launch.program]).expect("the plan is built");
        let kernel = match built.kernels.get(&*launch.kernel) {
            Some(&kernel) => kernel,
            None => {
                let kernel = self
                    .device
                    .kernel(built.outcome.clone().map_err(Error::Build)?, &launch.kernel)?;
                *built.kernels.entry(launch.kernel.to_string()).or_insert(kernel)
            }
        };
        let args = launch.args.iter().map(|&arg| match arg {
            Arg::Output => CallArg::Buffer(self.data[OUTPUT].id),
            Arg::Input(index) => CallArg::Buffer(self.data[OUTPUT + 1 + index].id),
            Arg::Table(index) => CallArg::Buffer(self.own[index].id),
            Arg::Scratch(index) => CallArg::Buffer(self.own[plan.tables.len() + index].id),
            Arg::Part(index) => CallArg::Buffer(self.parts[index].id),
            Arg::Word(value) => CallArg::Value(value, 8),
            Arg::Scalar { bits, bytes } => CallArg::Value(bits, bytes),
            Arg::Local(bytes) => CallArg::Local(bytes),
        });
        Ok(Call {
            kernel,
            groups: launch.groups.map(|groups| groups as u32),
            group_size: launch.group_size,
            args: args.collect(),
        })
    }

    /// Runs the loaded plan a launch at a time. `running` is told `false` while the driver may be
    /// compiling, and `true` once a kernel has started.
    pub fn first_run(&mut self, running: &mut dyn FnMut(bool)) -> Result<()> {
        for call in &self.calls {
            running(false);
            self.device.first_run(call, &mut || running(true))?;
        }
        Ok(())
    }

    /// The device's time for `repeats` runs of the loaded plan; `None` if its clock ran backwards.
    pub fn run(&mut self, repeats: u32) -> Result<Option<Duration>> {
        Ok(self.device.run(&self.calls, repeats, Hold::No)?.device_time)
    }

    /// Whether `run` could count time in which the device waits for the host.
    pub fn needs_hold(&self) -> bool {
        self.info.compute_capability.is_some() || self.calls.len() > 1
    }

    /// As `run`, but the device starts only once all launches are submitted.
    pub fn run_held(&mut self, repeats: u32) -> Result<Option<Duration>> {
        self.probes.run_held(&mut *self.device, &self.info, &self.calls, repeats)
    }

    /// Runs one of the launches by itself.
    pub fn time_launch(&mut self, launch: usize) -> Result<Duration> {
        Ok(self
            .device
            .run(&self.calls[launch..=launch], 1, Hold::No)?
            .device_time
            .unwrap_or_default())
    }

    pub fn resources(&self, launch: usize) -> Result<Resources> {
        self.device.resources(self.calls[launch].kernel)
    }

    /// Copies a stretch of the first input over the output.
    pub fn restore(&mut self, bytes: Range<usize>) -> Result<()> {
        self.device.copy(self.data[OUTPUT + 1].id, self.data[OUTPUT].id, bytes.start, bytes.len())
    }

    pub fn fill_output(&mut self, byte: u8) -> Result<()> {
        self.device.fill(self.data[OUTPUT].id, byte, self.data[OUTPUT].bytes)
    }

    pub fn read_output(&mut self, output: &mut [u8]) -> Result<()> {
        self.device.read(self.data[OUTPUT].id, output)
    }

    pub fn free_buffers(&mut self) -> Result<()> {
        self.calls.clear();
        let mut buffers = self.parts.drain(..).chain(self.own.drain(..)).chain(self.data.drain(..));
        buffers.try_for_each(|buffer| self.device.free(buffer.id))
    }
}
