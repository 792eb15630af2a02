//! What a device must do for an operation, as data.

use std::{
    borrow::Cow,
    ops::Range,
    sync::{Arc, OnceLock},
};

use super::Steps;
use crate::{
    Block, Error, Result,
    device::{DeviceInfo, Program},
};

/// The most work-groups in a dimension. It is CUDA's limit, and every OpenCL device allows as many.
const MAX_GROUPS: u64 = i32::MAX as u64;

/// What a device must do to turn a problem's inputs into its output.
#[derive(Default)]
pub struct Plan {
    /// The programs to compile. A [`Launch`] refers to one by its index.
    pub programs: Vec<Program>,
    /// The constant tables to upload. [`Arg::Table`] refers to one by its index.
    pub tables: Vec<Table>,
    /// The sizes in bytes of working buffers, whose contents start undefined.
    pub scratch: Vec<usize>,
    /// The scratch buffers that host steps fill only in their [first run](Steps::is_first_run).
    pub kept_scratch: Vec<Arg>,
    /// Ranges of the output that kernels get as separate buffers. If there are any, the output
    /// starts as a copy of the first input, and the kernels change it in place.
    pub parts: Vec<Part>,
    /// The vectors and structures that kernels take by value. [`Arg::Value`] refers to one by its
    /// index.
    pub values: Vec<Arc<[u8]>>,
    /// The kernel launches. They run in this order, unless `host` is set and starts them itself.
    pub launches: Vec<Launch>,
    /// A function that starts the launches, for a plan that has work for the host between them.
    /// Such a plan is timed by the host's clock.
    pub host: Option<HostSteps>,
    /// The inputs that only the host steps read. They are not uploaded.
    pub host_inputs: Vec<usize>,
    /// The work that the plan must do, from which a benchmark computes its share of the device's
    /// peak rate. It is `None` if that has not been counted.
    pub work: Option<Work>,
}

/// Constant data that kernels read, such as twiddle factors. It is computed only when the plan
/// first runs, so that planning is quick. It stays on the device for as long as anything holds its
/// block.
pub struct Table {
    /// The table's size in bytes.
    pub bytes: usize,
    /// Whether the table is a cryptographic key that is derived from the inputs. The user of an
    /// emitted file must then supply their own.
    pub is_key: bool,
    #[allow(clippy::type_complexity)]
    make: Box<dyn Fn(&[&[u8]]) -> Arc<Block> + Send + Sync>,
    made: OnceLock<Arc<Block>>,
}

impl Table {
    /// Returns the table's data, which is computed at the first call. Only a key reads `inputs`.
    pub fn contents(&self, inputs: &[&[u8]]) -> &Arc<Block> {
        let block = self.made.get_or_init(|| (self.make)(inputs));
        assert_eq!(block.len(), self.bytes, "the table has another size than was planned");
        block
    }
}

/// A function that runs a whole plan from the host, and returns its output. That output stays on
/// the host, so no launch may use [`Arg::Output`].
pub type HostSteps = Arc<dyn Fn(&mut Steps<'_>) -> Result<Block> + Send + Sync>;

/// A range of the output that kernels get as a buffer of its own.
pub struct Part {
    /// The range in bytes. It must start at a multiple of 4096.
    pub bytes: Range<usize>,
    /// Whether kernels only write to the range. It then need not be restored between runs.
    pub is_write_only: bool,
}

/// The least work that a plan's algorithm must do, in the units in which a device's peak rates are
/// measured.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    /// The bytes that are read from or written to the device's memory, besides reading the inputs
    /// and writing the output once.
    pub extra_bytes: f64,
    /// The number of multiplications of 32 by 32 bits.
    pub integer_products: f64,
    /// The number of FP64 instructions.
    pub fp64_operations: f64,
    /// The number of multiplications of bytes on tensor cores.
    pub byte_products: f64,
}

impl Work {
    /// Work that is only products of 32 by 32 bits.
    pub fn integer(integer_products: f64) -> Self {
        Self { integer_products, ..Self::default() }
    }
}

/// One run of a kernel, over up to three dimensions.
#[derive(PartialEq)]
pub struct Launch {
    /// An index into the plan's programs.
    pub program: usize,
    /// The kernel's name.
    pub kernel: Cow<'static, str>,
    /// The work-groups in each dimension.
    pub groups: [u64; 3],
    /// The work-items of a group in each dimension.
    pub group_size: [u32; 3],
    /// The kernel's arguments, in order.
    pub args: Vec<Arg>,
}

impl Launch {
    /// Makes a one-dimensional launch of `groups` work-groups.
    pub fn of_groups(
        groups: u64,
        group_size: u32,
        program: usize,
        kernel: &'static str,
        args: Vec<Arg>,
    ) -> Self {
        Self {
            program,
            kernel: kernel.into(),
            groups: [groups, 1, 1],
            group_size: [group_size, 1, 1],
            args,
        }
    }

    /// Makes a one-dimensional launch with enough work-groups for `work_items` work-items.
    pub fn over(
        work_items: u64,
        group_size: u32,
        program: usize,
        kernel: &'static str,
        args: Vec<Arg>,
    ) -> Self {
        Self::of_groups(work_items.div_ceil(group_size.into()), group_size, program, kernel, args)
    }
}

/// An argument of a kernel. A buffer is given by its index in the operation's inputs, or in one of
/// the plan's lists.
#[derive(Clone, Copy, PartialEq)]
pub enum Arg {
    /// One of the operation's inputs.
    Input(usize),
    /// The operation's output.
    Output,
    /// One of the plan's tables.
    Table(usize),
    /// One of the plan's scratch buffers.
    Scratch(usize),
    /// One of the plan's parts of the output.
    Part(usize),
    /// A 64-bit integer.
    Word(u64),
    /// A scalar of any size, which is the low `bytes` bytes of `bits`.
    Scalar {
        /// The value's bits.
        bits: u64,
        /// The value's size in bytes, from 1 to 8.
        bytes: usize,
    },
    /// One of the plan's vectors or structures.
    Value(usize),
    /// Bytes of local memory: a pointer in OpenCL, and dynamic shared memory in CUDA.
    Local(usize),
}

impl Plan {
    /// Adds a program unless the plan has it already, and returns its index.
    pub fn add_program(&mut self, program: Program) -> usize {
        let known = self.programs.iter().position(|known| *known == program);
        known.unwrap_or_else(|| {
            self.programs.push(program);
            self.programs.len() - 1
        })
    }

    /// Adds a table of `bytes` bytes, and returns its argument. `make` computes it when the plan
    /// first runs.
    pub fn add_table<B: Into<Arc<Block>>>(
        &mut self,
        bytes: usize,
        make: impl Fn() -> B + Send + Sync + 'static,
    ) -> Arg {
        let make = Box::new(move |_: &[&[u8]]| make().into());
        self.tables.push(Table { bytes, is_key: false, make, made: OnceLock::new() });
        Arg::Table(self.tables.len() - 1)
    }

    /// Adds a table that has been computed already, and returns its argument.
    pub fn add_block(&mut self, block: Block) -> Arg {
        let block = Arc::new(block);
        self.add_table(block.len(), move || block.clone())
    }

    /// Adds a cryptographic key that `make` derives from the problem's inputs, and returns its
    /// argument.
    pub fn add_key(
        &mut self,
        bytes: usize,
        make: impl Fn(&[&[u8]]) -> Arc<Block> + Send + Sync + 'static,
    ) -> Arg {
        self.tables.push(Table {
            bytes,
            is_key: true,
            make: Box::new(make),
            made: OnceLock::new(),
        });
        Arg::Table(self.tables.len() - 1)
    }

    /// Adds a scratch buffer of `bytes` bytes, and returns its argument.
    pub fn add_scratch(&mut self, bytes: u64) -> Arg {
        self.scratch.push(bytes.max(1) as usize);
        Arg::Scratch(self.scratch.len() - 1)
    }

    /// Makes a scratch buffer at least this large.
    pub fn reserve(&mut self, scratch: Arg, bytes: u64) {
        if let Arg::Scratch(index) = scratch {
            self.scratch[index] = self.scratch[index].max(bytes as usize);
        }
    }

    /// The sizes of the buffers that the plan needs beyond the inputs and the output.
    pub fn own_buffer_bytes(&self) -> impl Iterator<Item = usize> {
        self.tables.iter().map(|table| table.bytes).chain(self.scratch.iter().copied())
    }

    /// The total bytes of device memory that the plan needs, given the sizes of its inputs and
    /// output.
    pub fn device_bytes(&self, data_bytes: &[u64]) -> u64 {
        data_bytes.iter().sum::<u64>() + self.own_buffer_bytes().sum::<usize>() as u64
    }

    /// Whether it is a single kernel, with no buffers but its data and its tables.
    pub(super) fn is_one_launch(&self) -> bool {
        self.launches.len() == 1
            && self.host.is_none()
            && self.scratch.is_empty()
            && self.parts.is_empty()
    }

    /// Refuses a plan that is beyond the limits that the device states.
    pub fn check_fit(&self, data_bytes: &[u64], device: &DeviceInfo) -> Result<()> {
        let own = self.own_buffer_bytes().map(|bytes| bytes as u64);
        let sizes: Vec<u64> = data_bytes.iter().copied().chain(own).collect();
        let over = |unit, needed: u64, limit: u64| match needed > limit {
            true => Err(Error::TooLarge { needed, limit, unit }),
            false => Ok(()),
        };
        over("bytes", self.device_bytes(data_bytes), device.memory_bytes)?;
        for size in sizes {
            over("bytes in one buffer", size, device.max_buffer_bytes)?;
        }
        for launch in &self.launches {
            let group_size = launch.group_size.iter().map(|&size| u64::from(size)).product();
            over("work-items in a group", group_size, device.max_group_size.into())?;
            launch.groups.iter().try_for_each(|&groups| over("work-groups", groups, MAX_GROUPS))?;
        }
        Ok(())
    }
}
