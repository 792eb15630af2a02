use super::{DeviceInfo, Program};
use crate::{Block, Error, Result};

/// CUDA's limit, which every OpenCL device also meets.
const MAX_GROUPS: u64 = i32::MAX as u64;

/// What a device must do to turn a problem's inputs into its output. It is plain data.
#[derive(Default)]
pub struct Plan {
    pub programs: Vec<Program>,
    /// Constants that are uploaded beside the inputs.
    pub tables: Vec<Block>,
    /// The sizes in bytes of working buffers, whose contents start undefined.
    pub scratch: Vec<usize>,
    pub launches: Vec<Launch>,
}

pub struct Launch {
    /// An index into the plan's programs.
    pub program: usize,
    pub kernel: &'static str,
    pub groups: u64,
    pub group_size: u32,
    pub args: Vec<Arg>,
}

impl Launch {
    /// A launch with enough groups for that many work-items.
    pub fn over(
        work_items: u64,
        group_size: u32,
        program: usize,
        kernel: &'static str,
        args: Vec<Arg>,
    ) -> Self {
        Self { program, kernel, groups: work_items.div_ceil(group_size.into()), group_size, args }
    }
}

#[derive(Clone, Copy)]
pub enum Arg {
    Input(usize),
    Output,
    Table(usize),
    Scratch(usize),
    /// A 64-bit integer.
    Word(u64),
}

impl Plan {
    /// The index of the program, which is added if it is new.
    pub fn add_program(&mut self, program: Program) -> usize {
        let known = self.programs.iter().position(|known| *known == program);
        known.unwrap_or_else(|| {
            self.programs.push(program);
            self.programs.len() - 1
        })
    }

    /// The sizes of the buffers that the plan needs beyond the inputs and the output.
    pub fn own_buffer_bytes(&self) -> impl Iterator<Item = usize> {
        self.tables.iter().map(|table| table.len()).chain(self.scratch.iter().copied())
    }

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
