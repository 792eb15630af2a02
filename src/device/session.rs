use std::{collections::HashMap, time::Duration};

use super::{
    Arg, Backend, Call, CallArg, Device, DeviceInfo, Launch, Plan, Program, cuda::Cuda,
    opencl::OpenCl,
};
use crate::{Error, Result};

/// CUDA's limit, which every OpenCL device also meets.
const MAX_GROUPS: u64 = i32::MAX as u64;

/// Runs plans on one device, and builds or allocates only what the last plan did not have.
/// The buffers are the output, the inputs, the tables and the scratch space, in that order.
pub struct Session {
    device: Box<dyn Device>,
    info: DeviceInfo,
    programs: HashMap<Program, usize>,
    kernels: HashMap<(usize, &'static str), usize>,
    buffer_sizes: Vec<usize>,
    calls: Vec<Call>,
}

const OUTPUT: usize = 0;

impl Plan {
    /// Refuses a plan that is beyond the limits that the device states.
    pub fn check_fit(&self, data_bytes: &[u64], device: &DeviceInfo) -> Result<()> {
        let own = self.own_buffer_bytes().map(|bytes| bytes as u64);
        let sizes: Vec<u64> = data_bytes.iter().copied().chain(own).collect();
        let over = |what: &str, needed: u64, limit: u64| match needed > limit {
            true => Err(Error::Unsupported(format!(
                "needs {needed} {what}, and the device allows {limit}"
            ))),
            false => Ok(()),
        };
        let mebibytes = |bytes: u64| bytes.div_ceil(1 << 20);
        over("MiB", mebibytes(sizes.iter().sum()), device.memory_bytes >> 20)?;
        for size in sizes {
            over("MiB in one buffer", mebibytes(size), device.max_buffer_bytes >> 20)?;
        }
        for launch in &self.launches {
            over("work-items in a group", launch.group_size.into(), device.max_group_size.into())?;
            over("work-groups", launch.groups, MAX_GROUPS)?;
        }
        Ok(())
    }
}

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
            kernels: HashMap::new(),
            buffer_sizes: Vec::new(),
            calls: Vec::new(),
        })
    }

    /// Builds the plan's kernels and makes its data resident.
    pub fn load(&mut self, plan: &Plan, inputs: &[&[u8]], output_bytes: usize) -> Result<()> {
        self.calls.clear();
        let mut sizes = vec![output_bytes];
        sizes.extend(inputs.iter().map(|input| input.len()));
        plan.check_fit(&Vec::from_iter(sizes.iter().map(|&size| size as u64)), &self.info)?;
        sizes.extend(plan.own_buffer_bytes());

        let programs = plan.programs.iter().map(|program| self.build(program));
        let programs: Vec<usize> = programs.collect::<Result<_>>()?;
        let calls = (plan.launches.iter()).map(|launch| {
            self.resolve(launch, programs[launch.program], inputs.len(), plan.tables.len())
        });
        let calls = calls.collect::<Result<_>>()?;

        if sizes != self.buffer_sizes {
            self.buffer_sizes.clear();
            self.device.allocate(&sizes)?;
            self.buffer_sizes = sizes;
        }
        let uploads = inputs.iter().copied().chain(plan.tables.iter().map(|table| &**table));
        for (index, bytes) in uploads.enumerate() {
            self.device.write(OUTPUT + 1 + index, bytes)?;
        }
        self.calls = calls;
        Ok(())
    }

    fn build(&mut self, program: &Program) -> Result<usize> {
        if let Some(&built) = self.programs.get(program) {
            return Ok(built);
        }
        let built = self.device.build(&program.source(self.info.id.backend))?;
        self.programs.insert(program.clone(), built);
        Ok(built)
    }

    fn resolve(
        &mut self,
        launch: &Launch,
        program: usize,
        inputs: usize,
        tables: usize,
    ) -> Result<Call> {
        let kernel = match self.kernels.get(&(program, launch.kernel)) {
            Some(&kernel) => kernel,
            None => self.device.kernel(program, launch.kernel)?,
        };
        self.kernels.insert((program, launch.kernel), kernel);
        let args = launch.args.iter().map(|&arg| match arg {
            Arg::Output => CallArg::Buffer(OUTPUT),
            Arg::Input(index) => CallArg::Buffer(OUTPUT + 1 + index),
            Arg::Table(index) => CallArg::Buffer(OUTPUT + 1 + inputs + index),
            Arg::Scratch(index) => CallArg::Buffer(OUTPUT + 1 + inputs + tables + index),
            Arg::Word(value) => CallArg::Word(value),
        });
        Ok(Call {
            kernel,
            groups: launch.groups as u32,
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
        self.device.run(&self.calls, repeats)
    }

    pub fn fill_output(&mut self, byte: u8) -> Result<()> {
        self.device.fill(OUTPUT, byte, self.buffer_sizes[OUTPUT])
    }

    pub fn read_output(&mut self, output: &mut [u8]) -> Result<()> {
        self.device.read(OUTPUT, output)
    }

    pub fn free_buffers(&mut self) -> Result<()> {
        self.calls.clear();
        self.buffer_sizes.clear();
        self.device.allocate(&[])
    }
}
