//! Copies that go on while the host does other work, and the page-locked memory that makes them fast.

use std::{
    marker::PhantomData,
    ops::{Deref, DerefMut, Range},
    ptr::NonNull,
    slice,
};

use rayon::prelude::*;
use zeroize::Zeroize;

use super::{Buffer, Device, Direction, Event, Queue, driver::Handle, host};
use crate::{Error, Result};

/// The size of a [`Stage`].
pub const STAGE_BYTES: usize = 8 << 20;

/// A core wipes this many at a time.
const WIPE_WORDS: usize = 1 << 16;

/// Page-locked host memory. It starts as zeros.
pub struct Pinned {
    handle: Handle,
    memory: NonNull<[u8]>,
    device: Device,
}

// SAFETY: it owns its memory, as a `Box` does.
unsafe impl Send for Pinned {}
// SAFETY: as above.
unsafe impl Sync for Pinned {}

fn addresses(bytes: &[u8]) -> Range<usize> {
    bytes.as_ptr().addr()..bytes.as_ptr().addr() + bytes.len()
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the handle keeps the memory alive, and it was zeroed.
        unsafe { self.memory.as_ref() }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and nothing else points to it.
        unsafe { self.memory.as_mut() }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        self.device.pinned.lock().retain(|range| range.start != self.memory.addr().get());
    }
}

impl Device {
    pub fn allocate_pinned(&self, bytes: usize) -> Result<Pinned> {
        // Drivers do not agree on the error for this.
        if bytes > STAGE_BYTES && bytes as u64 > host().memory_bytes {
            return Err(Error::OutOfMemory);
        }
        let (handle, start) = self.driver.allocate_pinned(bytes.max(1))?;
        // SAFETY: the driver gave this much.
        let memory = unsafe {
            start.write_bytes(0, bytes);
            slice::from_raw_parts_mut(start.as_ptr(), bytes)
        };
        self.pinned.lock().push(addresses(memory));
        Ok(Pinned { handle, memory: memory.into(), device: self.clone() })
    }

    pub fn has_zero_copy(&self) -> bool {
        self.driver.has_zero_copy()
    }

    /// Whether the bytes lie in pinned memory of this device.
    pub fn is_pinned(&self, bytes: &[u8]) -> bool {
        let own = addresses(bytes);
        self.pinned.lock().iter().any(|range| range.start <= own.start && own.end <= range.end)
    }

    /// Lets `work` copy from and to borrowed memory. It returns once all those copies have ended.
    pub fn with_transfers<'a, R>(&'a self, work: impl FnOnce(&mut Transfers<'a>) -> R) -> R {
        work(&mut Transfers { device: self, ends: Vec::new(), borrows: PhantomData })
    }

    /// # Safety
    ///
    /// As for `Driver::transfer`.
    unsafe fn transfer(
        &self,
        queue: Queue,
        direction: Direction,
        host: *mut u8,
        buffer: &Buffer,
        bytes: Range<usize>,
    ) -> Result<Event> {
        // SAFETY: the caller vouches for the host's side, and the range is checked.
        let end =
            unsafe { self.driver.transfer(queue, direction, host, buffer.checked(&bytes), bytes) };
        // A copy may have started without an event to wait for.
        end.map(Event).inspect_err(|_| _ = self.finish(queue))
    }
}

/// Copies between borrowed memory and the starts of buffers.
pub struct Transfers<'a> {
    device: &'a Device,
    ends: Vec<Event>,
    /// Keeps the lifetime from being shortened.
    borrows: PhantomData<&'a mut &'a ()>,
}

impl<'a> Transfers<'a> {
    pub fn upload(&mut self, queue: Queue, from: &'a [u8], to: &Buffer) -> Result<()> {
        let host = from.as_ptr().cast_mut();
        // SAFETY: the memory is only read, and stays borrowed until `drop` has waited.
        let end =
            unsafe { self.device.transfer(queue, Direction::ToDevice, host, to, 0..from.len()) }?;
        self.ends.push(end);
        Ok(())
    }

    pub fn download(&mut self, queue: Queue, from: &Buffer, to: &'a mut [u8]) -> Result<Event> {
        let (host, bytes) = (to.as_mut_ptr(), 0..to.len());
        // SAFETY: the memory stays borrowed until `drop` has waited.
        let end = unsafe { self.device.transfer(queue, Direction::ToHost, host, from, bytes) }?;
        Ok(self.ends.push_mut(end).clone())
    }
}

impl Drop for Transfers<'_> {
    /// A wait fails only after a fault, which ends all copies.
    fn drop(&mut self) {
        self.ends.iter().for_each(|end| _ = self.device.wait(end));
    }
}

/// A staging buffer: pinned memory that copies from and to ordinary memory go through.
pub struct Stage {
    memory: Pinned,
    last_copy: Option<(Queue, Event)>,
}

impl Stage {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self { memory: device.allocate_pinned(STAGE_BYTES)?, last_copy: None })
    }

    /// Its memory, once its last copy has ended.
    pub fn bytes(&mut self) -> Result<&mut [u8]> {
        if let Some((_, end)) = self.last_copy.take() {
            self.memory.device.wait(&end)?;
        }
        Ok(&mut self.memory)
    }

    /// Clears its first bytes, once its last copy has ended. A wait fails only after a fault, which ends
    /// all copies.
    pub fn wipe(&mut self, bytes: usize) {
        let _ = self.bytes();
        let words: &mut [u64] =
            bytemuck::cast_slice_mut(&mut self.memory[..bytes.next_multiple_of(8)]);
        words.par_chunks_mut(WIPE_WORDS).for_each(Zeroize::zeroize);
    }

    /// Queues a copy between its start and a range of a buffer.
    pub fn start_copy(
        &mut self,
        queue: Queue,
        direction: Direction,
        buffer: &Buffer,
        bytes: Range<usize>,
    ) -> Result<()> {
        assert!(bytes.len() <= STAGE_BYTES, "the stage is too short");
        if self.last_copy.as_ref().is_some_and(|&(last, _)| last != queue) {
            self.bytes()?;
        }
        let Pinned { memory, device, .. } = &self.memory;
        // SAFETY: the memory is neither lent nor freed before the event.
        let end =
            unsafe { device.transfer(queue, direction, memory.as_ptr().cast(), buffer, bytes) }?;
        self.last_copy = Some((queue, end));
        Ok(())
    }

    /// Lets `work` queue kernels that use these ranges of the stage in place, and waits for them.
    pub fn lend_to_kernels(
        &mut self,
        ranges: &[Range<usize>],
        work: impl FnOnce(Vec<Buffer>) -> Result<()>,
    ) -> Result<()> {
        let Pinned { handle, device, .. } = &self.memory;
        let views = ranges.iter().map(|range| {
            assert!(range.end <= STAGE_BYTES, "the stage is too short");
            let handle = device.driver.view_pinned(handle, range.start)?;
            Some(Buffer { handle, bytes: range.len() })
        });
        let unreachable = || Error::Unsupported("kernels cannot reach the host's memory".into());
        let outcome = work(views.collect::<Option<_>>().ok_or_else(unreachable)?);
        outcome.and(device.finish(Queue::Compute))
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let _ = self.bytes();
    }
}
