use std::{collections::HashMap, time::Duration};

use indexmap::IndexSet;

use super::{
    Arg, Backend, Call, CallArg, Device, DeviceInfo, Launch, Plan, Program, cuda::Cuda,
    opencl::OpenCl,
};
use crate::Result;

/// Runs plans on one device, and builds or allocates only what the last plan did not have.
/// The buffers are the output, the inputs, the tables and the scratch space, in that order.
pub struct Session {
    device: Box<dyn Device>,
    programs: HashMap<Program, usize>,
    kernels: HashMap<(usize, &'static str), usize>,
    data_sizes: Vec<usize>,
    own_sizes: Vec<usize>,
    calls: Vec<Call>,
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
            programs: HashMap::new(),
            kernels: HashMap::new(),
            data_sizes: Vec::new(),
            own_sizes: Vec::new(),
            calls: Vec::new(),
        })
    }

    /// Makes the inputs resident, beside room for the output.
    pub fn load_data(&mut self, inputs: &[&[u8]], output_bytes: usize) -> Result<()> {
        let mut sizes = vec![output_bytes];
        sizes.extend(inputs.iter().map(|input| input.len()));
        if sizes != self.data_sizes {
            self.free_buffers()?;
            self.device.allocate(0, &sizes)?;
            self.data_sizes = sizes;
        }
        (OUTPUT + 1..).zip(inputs).try_for_each(|(buffer, bytes)| self.device.write(buffer, bytes))
    }

    /// Builds the plan's kernels and readies them to run on the resident data.
    pub fn load_plan(&mut self, plan: &Plan) -> Result<()> {
        self.calls.clear();
        self.build(&plan.programs)?;
        let programs = Vec::from_iter(plan.programs.iter().map(|program| self.programs[program]));
        let calls = (plan.launches.iter())
            .map(|launch| self.resolve(launch, programs[launch.program], plan.tables.len()));
        let calls = calls.collect::<Result<_>>()?;

        let sizes: Vec<usize> = plan.own_buffer_bytes().collect();
        let has_room = |(index, size)| self.own_sizes.get(index).is_some_and(|room| room >= size);
        if !sizes.iter().enumerate().all(has_room) {
            self.own_sizes.clear();
            self.device.allocate(self.data_sizes.len(), &sizes)?;
            self.own_sizes = sizes;
        }
        for (buffer, table) in (self.data_sizes.len()..).zip(&plan.tables) {
            self.device.write(buffer, table)?;
        }
        self.calls = calls;
        Ok(())
    }

    /// Builds those of the programs that are new. One that fails does not keep the others back.
    pub fn build<'a>(&mut self, programs: impl IntoIterator<Item = &'a Program>) -> Result<()> {
        let is_new = |program: &&Program| !self.programs.contains_key(program);
        let new: IndexSet<&Program> = programs.into_iter().filter(is_new).collect();
        let new = Vec::from_iter(new);
        let mut outcome = Ok(());
        for (&program, built) in new.iter().zip(self.device.build(&new)) {
            outcome =
                outcome.and(built.map(|index| _ = self.programs.insert(program.clone(), index)));
        }
        outcome
    }

    fn resolve(&mut self, launch: &Launch, program: usize, tables: usize) -> Result<Call> {
        let kernel = match self.kernels.get(&(program, launch.kernel)) {
            Some(&kernel) => kernel,
            None => self.device.kernel(program, launch.kernel)?,
        };
        self.kernels.insert((program, launch.kernel), kernel);
        let args = launch.args.iter().map(|&arg| match arg {
            Arg::Output => CallArg::Buffer(OUTPUT),
            Arg::Input(index) => CallArg::Buffer(OUTPUT + 1 + index),
            Arg::Table(index) => CallArg::Buffer(self.data_sizes.len() + index),
            Arg::Scratch(index) => CallArg::Buffer(self.data_sizes.len() + tables + index),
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
        self.device.fill(OUTPUT, byte, self.data_sizes[OUTPUT])
    }

    pub fn read_output(&mut self, output: &mut [u8]) -> Result<()> {
        self.device.read(OUTPUT, output)
    }

    pub fn free_buffers(&mut self) -> Result<()> {
        self.calls.clear();
        self.data_sizes.clear();
        self.own_sizes.clear();
        self.device.allocate(0, &[])
    }
}
