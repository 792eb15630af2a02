//! OpenCL buffers as the host sees them.

use std::{ptr, slice};

use opencl3::{
    command_queue::CommandQueue,
    context::Context,
    event::Event,
    memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem},
    types::{CL_BLOCKING, cl_map_flags, cl_mem},
};

use crate::{Result, device::STAGE_BYTES};

/// The start of a buffer, which must outlive it.
pub struct Mapping {
    buffer: cl_mem,
    memory: cl_mem,
    bytes: usize,
}

// SAFETY: neither the buffer nor its memory is tied to a thread.
unsafe impl Send for Mapping {}

impl Mapping {
    /// Waits for all that is queued.
    pub fn new(
        queue: &CommandQueue,
        buffer: &Buffer<u8>,
        bytes: usize,
        flags: cl_map_flags,
    ) -> Result<Self> {
        let mut memory = ptr::null_mut();
        // SAFETY: the driver checks the range.
        unsafe {
            queue.enqueue_map_buffer(buffer, CL_BLOCKING, flags, 0, bytes, &mut memory, &[])
        }?;
        Ok(Self { buffer: buffer.get(), memory, bytes })
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the driver mapped this much, until `end`.
        unsafe { slice::from_raw_parts_mut(self.memory.cast(), self.bytes) }
    }

    pub fn end(self, queue: &CommandQueue) -> Result<()> {
        // SAFETY: the memory is this buffer's, and nothing borrows it any more.
        unsafe { queue.enqueue_unmap_mem_object(self.buffer, self.memory, &[]) }?;
        Ok(())
    }
}

/// A buffer in pinned host memory that stays mapped. Drivers copy from and to it directly.
pub struct Stage {
    pub mapping: Mapping,
    pub last_copy: Option<Event>,
    _buffer: Buffer<u8>,
}

impl Stage {
    pub fn new(context: &Context, queue: &CommandQueue) -> Result<Self> {
        let flags = CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR;
        // SAFETY: no host pointer is given.
        let buffer = unsafe { Buffer::create(context, flags, STAGE_BYTES, ptr::null_mut()) }?;
        let mapping = Mapping::new(queue, &buffer, STAGE_BYTES, CL_MAP_READ | CL_MAP_WRITE)?;
        Ok(Self { mapping, last_copy: None, _buffer: buffer })
    }

    pub fn end(self, queue: &CommandQueue) -> Result<()> {
        self.mapping.end(queue)
    }
}
