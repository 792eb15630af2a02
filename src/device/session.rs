use std::{
    collections::HashMap,
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use indexmap::{IndexMap, IndexSet};

use super::{
    Arg, Backend, Call, CallArg, Device, DeviceInfo, Hold, HostSteps, Launch, Plan, Program,
    Resources,
    cuda::Cuda,
    opencl::OpenCl,
    probes::Probes,
    steps::{Manner, Steps},
};
use crate::{Block, Error, Result};

/// With more programs than this, all are dropped before the next one is built.
const MOST_PROGRAMS: usize = 256;

/// Runs plans on one device, and builds or allocates only what the last plan did not have.
pub struct Session {
    pub(super) device: Box<dyn Device>,
    pub(super) info: DeviceInfo,
    programs: HashMap<Program, Built>,
    /// The output, and then the inputs.
    data: Vec<Buffer>,
    tables: Vec<(Arc<Block>, Buffer)>,
    scratch: Vec<Buffer>,
    parts: Vec<Buffer>,
    pub(super) calls: Vec<Call>,
    pub(super) host: Option<HostSteps>,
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
            tables: Vec::new(),
            scratch: Vec::new(),
            host: None,
            parts: Vec::new(),
            calls: Vec::new(),
            probes: Probes::default(),
        })
    }

    /// Makes the inputs resident, beside room for the output. Returns how long the copies took.
    pub fn load_data(&mut self, inputs: &[&[u8]], output_bytes: usize) -> Result<Duration> {
        let sizes = [output_bytes].into_iter().chain(inputs.iter().map(|input| input.len()));
        if !sizes.clone().eq(self.data.iter().map(|buffer| buffer.bytes)) {
            self.free_data()?;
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
        self.load_tables(&plan.tables)?;
        let has_room = |(index, &bytes)| {
            self.scratch.get(index).is_some_and(|room: &Buffer| room.bytes >= bytes)
        };
        if !plan.scratch.iter().enumerate().all(has_room) {
            self.scratch.drain(..).try_for_each(|buffer| self.device.free(buffer.id))?;
            for &bytes in &plan.scratch {
                self.scratch.push(Buffer { id: self.device.allocate(bytes)?, bytes });
            }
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
        self.host = plan.host.clone();
        Ok(())
    }

    /// Keeps the leading tables that are the same as before.
    fn load_tables(&mut self, tables: &[Arc<Block>]) -> Result<()> {
        let kept = self
            .tables
            .iter()
            .zip(tables)
            .take_while(|((held, _), table)| Arc::ptr_eq(held, table) || held[..] == table[..])
            .count();
        self.tables.drain(kept..).try_for_each(|(_, buffer)| self.device.free(buffer.id))?;
        for table in &tables[kept..] {
            let id = self.device.allocate(table.len())?;
            self.tables.push((table.clone(), Buffer { id, bytes: table.len() }));
            self.device.write(id, table)?;
        }
        Ok(())
    }

    /// The device's number for a buffer, which must have that many bytes.
    pub(super) fn buffer(&self, arg: Arg, bytes: usize) -> usize {
        let buffer = match arg {
            Arg::Output => self.data[OUTPUT],
            Arg::Input(index) => self.data[OUTPUT + 1 + index],
            Arg::Table(index) => self.tables[index].1,
            Arg::Scratch(index) => self.scratch[index],
            Arg::Part(index) => self.parts[index],
            Arg::Word(_) | Arg::Scalar { .. } | Arg::Local(_) => {
                panic!("the argument is no buffer")
            }
        };
        assert!(bytes <= buffer.bytes, "the buffer is too short");
        buffer.id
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
            Arg::Word(value) => CallArg::Value(value, 8),
            Arg::Scalar { bits, bytes } => CallArg::Value(bits, bytes),
            Arg::Local(bytes) => CallArg::Local(bytes),
            buffer => CallArg::Buffer(self.buffer(buffer, 0)),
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
        Steps::walk(self, Manner::First(running)).map(drop)
    }

    /// The time for `repeats` runs of the loaded plan; `None` if the device's clock ran backwards.
    pub fn run(&mut self, repeats: u32) -> Result<Option<Duration>> {
        if self.host.is_none() {
            return Ok(self.device.run(&self.calls, repeats, Hold::No)?.device_time);
        }
        let start = Instant::now();
        (0..repeats).try_for_each(|_| self.time_stages().map(drop))?;
        Ok(Some(start.elapsed()))
    }

    /// Runs a plan that has steps on the host.
    pub fn time_stages(&mut self) -> Result<IndexMap<&'static str, Duration>> {
        Steps::walk(self, Manner::Queued)
    }

    /// Whether `run` could count time in which the device waits for the host.
    pub fn needs_hold(&self) -> bool {
        self.host.is_none() && (self.info.compute_capability.is_some() || self.calls.len() > 1)
    }

    /// As `run`, but the device starts only once all launches are submitted.
    pub fn run_held(&mut self, repeats: u32) -> Result<Option<Duration>> {
        self.probes.run_held(&mut *self.device, &self.info, &self.calls, repeats)
    }

    /// Runs the plan with each launch timed by itself.
    pub fn time_launches(&mut self) -> Result<Vec<Duration>> {
        let mut times = vec![Duration::ZERO; self.calls.len()];
        Steps::walk(self, Manner::Timed(&mut times)).map(drop).map(|()| times)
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
        self.free_data().and_then(|()| self.load_tables(&[]))
    }

    fn free_data(&mut self) -> Result<()> {
        self.calls.clear();
        let mut buffers =
            self.parts.drain(..).chain(self.scratch.drain(..)).chain(self.data.drain(..));
        buffers.try_for_each(|buffer| self.device.free(buffer.id))
    }
}
