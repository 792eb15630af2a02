//! What each GPU API must provide.

use std::{any::Any, ops::Range, ptr::NonNull, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Buffer, Program};
use crate::{Error, Result};

/// One of a driver's objects. It is freed with its last clone, once queued work no longer needs it.
pub type Handle = Arc<dyn Any + Send + Sync>;

/// The object behind a handle that this driver gave out.
pub fn object<T: 'static>(handle: &Handle) -> &T {
    handle.downcast_ref().expect("a handle goes only to the driver that made it")
}

/// A GPU API on one device, which many threads may use at once. [`super::Device`] checks every range
/// before it gets here. A method without a queue uses [`Queue::Compute`].
pub trait Driver: Send + Sync {
    /// Builds the programs on all cores, and says how long each took. The list may end early, at an
    /// error of the driver.
    fn build(&self, programs: &[&Program]) -> Vec<(Result<Handle>, Duration)>;
    fn kernel(&self, module: &Handle, name: &str) -> Result<Kernel>;

    fn allocate(&self, bytes: usize) -> Result<Handle>;
    /// A buffer that is a range of another, and keeps that one alive.
    fn view(&self, buffer: &Handle, bytes: Range<usize>) -> Result<Handle>;
    /// Page-locked host memory, which lives as long as the handle.
    fn allocate_pinned(&self, bytes: usize) -> Result<(Handle, NonNull<u8>)>;
    /// Whether kernels can use pinned memory in place.
    fn has_zero_copy(&self) -> bool;
    /// Pinned memory from this offset on, as a buffer. `None` without zero-copy access.
    fn view_pinned(&self, pinned: &Handle, offset: usize) -> Option<Handle>;

    /// Queues a copy between host memory and a range of a buffer, and returns the event of its end.
    ///
    /// # Safety
    ///
    /// `host` must be valid for that many bytes, and left alone until the event.
    unsafe fn transfer(
        &self,
        queue: Queue,
        direction: Direction,
        host: *mut u8,
        buffer: &Handle,
        bytes: Range<usize>,
    ) -> Result<Handle>;
    /// Lends the start of a processor's buffer, once all that is queued has ended.
    fn map(
        &self,
        buffer: &Handle,
        bytes: usize,
        direction: Direction,
        visit: &mut dyn FnMut(&mut [u8]) -> Result<()>,
    ) -> Result<()>;
    /// Queues the writing of a byte over a range.
    fn fill(&self, buffer: &Handle, byte: u8, bytes: Range<usize>) -> Result<()>;
    /// Queues a copy of a range to the same place in another buffer.
    fn copy(&self, from: &Handle, to: &Handle, bytes: Range<usize>) -> Result<()>;

    /// Queues a call, and does not wait for it.
    fn submit(&self, call: &Call) -> Result<()>;
    /// Runs the calls in order, `repeats` times over, and waits for them.
    fn time(&self, calls: &[Call], repeats: u32, hold: Hold<'_>) -> Result<Timing>;
    /// Runs one call, and says when the driver has done any compiling that it put off until now.
    fn first_run(&self, call: &Call, started: &mut dyn FnMut()) -> Result<()>;

    /// An event that ends after all that is in the queue now.
    fn record(&self, queue: Queue) -> Result<Handle>;
    /// Makes later work of the queue wait for the event.
    fn wait_in(&self, queue: Queue, event: &Handle) -> Result<()>;
    /// Makes the host wait for the event.
    fn wait(&self, event: &Handle) -> Result<()>;
    /// Makes the host wait for all that is in the queue.
    fn finish(&self, queue: Queue) -> Result<()>;
}

/// Each queue works in order, and the three work side by side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Queue {
    Compute,
    Upload,
    Download,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

/// What keeps the device from starting while the host is still submitting.
#[derive(Clone, Copy)]
pub enum Hold<'a> {
    No,
    /// An untimed kernel that waits.
    Kernel(&'a Call),
    /// The driver, which keeps the queue back. Only OpenCL has this.
    Queue,
}

pub struct Timing {
    /// From the start of the first call to the end of the last; `None` if the clock ran backwards.
    pub device_time: Option<Duration>,
    /// How long the host took to submit the calls.
    pub submitting: Duration,
}

/// What the driver tells of a built kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Resources {
    /// The registers of each work-item. OpenCL does not tell.
    pub registers: Option<u32>,
    /// The local memory that is declared for each group.
    pub local_bytes: u64,
    /// Each work-item's stack, which holds spilled registers and indexed arrays.
    pub private_bytes: Option<u64>,
}

#[derive(Clone)]
pub struct Kernel {
    pub(super) handle: Handle,
    pub resources: Resources,
}

/// A launch with its kernel and buffers resolved.
#[derive(Clone)]
pub struct Call {
    pub kernel: Kernel,
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    pub args: Vec<CallArg>,
}

#[derive(Clone)]
pub enum CallArg {
    Buffer(Buffer),
    /// The low bytes of a word, and how many.
    Value(u64, usize),
    /// A vector or a structure.
    Bytes(Arc<[u8]>),
    /// Bytes of local memory.
    Local(usize),
}

/// A driver reads as many arguments as the kernel has parameters, wherever that leads it.
pub fn check_argument_count(given: usize, parameters: usize) -> Result<()> {
    match given == parameters {
        true => Ok(()),
        false => Err(Error::Build(format!("the kernel takes {parameters} arguments, not {given}"))),
    }
}

pub fn wrong_argument_size(index: usize) -> Error {
    Error::Build(format!("argument {} has the wrong size", index + 1))
}
