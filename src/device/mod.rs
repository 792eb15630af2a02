//! OpenCL and CUDA behind one trait. Nothing here knows of workloads.

mod cache;
mod cuda;
mod info;
mod inventory;
pub mod nvrtc;
mod opencl;
mod plan;
mod selector;
mod session;
mod source;

use std::{sync::LazyLock, time::Duration};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder, prelude::*};

pub use info::{Backend, DeviceId, DeviceInfo};
pub use inventory::Inventory;
pub(crate) use inventory::host;
pub use plan::{Arg, Launch, Plan};
pub use selector::Selector;
pub(crate) use session::Session;
pub use source::Program;

use crate::{Error, Result};

/// A GPU API on one device. Programs, kernels and buffers are named by their place in the order
/// they were made in.
trait Device: Send {
    /// Builds the programs on all cores.
    fn build(&mut self, programs: &[&Program]) -> Vec<Result<usize>>;
    fn kernel(&mut self, program: usize, name: &str) -> Result<usize>;

    /// Frees all but the first `keep` buffers, and then makes one of each size.
    fn allocate(&mut self, keep: usize, sizes: &[usize]) -> Result<()>;
    fn write(&mut self, buffer: usize, bytes: &[u8]) -> Result<()>;
    fn read(&mut self, buffer: usize, bytes: &mut [u8]) -> Result<()>;
    fn fill(&mut self, buffer: usize, byte: u8, count: usize) -> Result<()>;

    /// Runs the calls in order, `repeats` times over. Returns the device's time from the start of
    /// the first to the end of the last, or `None` if its clock ran backwards.
    fn run(&mut self, calls: &[Call], repeats: u32) -> Result<Option<Duration>>;

    /// Runs one call, and says when the driver has done any compiling that it put off until now.
    fn first_run(&mut self, call: &Call, started: &mut dyn FnMut()) -> Result<()> {
        started();
        self.run(std::slice::from_ref(call), 1).map(drop)
    }
}

/// Compiles on all cores, in threads with stacks as deep as the compilers need.
fn compile_all<T: Send>(
    programs: &[&Program],
    compile: impl Fn(&Program) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    static POOL: LazyLock<Result<ThreadPool, ThreadPoolBuildError>> =
        LazyLock::new(|| ThreadPoolBuilder::new().stack_size(256 << 20).build());
    if programs.is_empty() {
        return Vec::new();
    }
    match &*POOL {
        Ok(pool) => pool.install(|| {
            programs.par_iter().with_max_len(1).map(|program| compile(program)).collect()
        }),
        Err(error) => vec![Err(Error::Driver(format!("no thread to compile in: {error}")))],
    }
}

/// A launch with its kernel and buffers resolved.
struct Call {
    kernel: usize,
    groups: u32,
    group_size: u32,
    args: Vec<CallArg>,
}

enum CallArg {
    Buffer(usize),
    Word(u64),
}
