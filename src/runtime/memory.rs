//! The pool of a device's memory.
//!
//! Allocating is slow, and freeing waits for the device, so dropped buffers are kept for the next
//! operation. It is safe to reuse a buffer while queued kernels still read it, because all kernels
//! run in order on one queue.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{
    Block, Error, Result,
    block::Secrecy,
    device::{Buffer, Device, Queue},
};

/// The pool keeps at most this many idle buffers. Together they take at most 1 / `IDLE_SHARE` of
/// the device's memory.
const MAX_IDLE_BUFFERS: usize = 64;
const IDLE_SHARE: u64 = 4;

/// An idle buffer is reused for a request that is smaller by up to a fifth, or by up to this many
/// bytes.
const SPARE_BYTES: usize = 4096;

/// Data on the device or on the host. Clones share it.
#[derive(Clone)]
pub enum Storage {
    Device(Arc<Allocation>),
    /// Data that the host has computed or will read. On `cpu`, all data is of this kind.
    Host(Arc<Block>),
}

impl Storage {
    fn secrecy(&self) -> &Secrecy {
        match self {
            Self::Device(allocation) => &allocation.secrecy,
            Self::Host(block) => &block.secrecy,
        }
    }

    /// Whether the data is secret. Secret data is wiped when it is dropped, and so is everything
    /// that is copied or computed from it.
    pub fn is_secret(&self) -> bool {
        self.secrecy().is_set()
    }

    /// Marks the data as secret, for all clones of this storage.
    pub fn mark_secret_if(&self, is_secret: bool) {
        self.secrecy().set_if(is_secret);
    }

    pub fn secret_if(self, is_secret: bool) -> Self {
        self.mark_secret_if(is_secret);
        self
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Device(allocation) => allocation.bytes,
            Self::Host(block) => block.len(),
        }
    }

    /// Panics if it lies on the device.
    pub fn host_bytes(&self) -> &[u8] {
        match self {
            Self::Host(block) => block,
            Self::Device(_) => panic!("the host cannot read data that lies on the device"),
        }
    }

    /// Panics if it lies on the host.
    pub fn buffer(&self) -> &Buffer {
        match self {
            Self::Device(allocation) => &allocation.buffer,
            Self::Host(_) => panic!("a kernel cannot use data that lies on the host"),
        }
    }
}

impl From<Block> for Storage {
    fn from(block: Block) -> Self {
        Self::Host(block.into())
    }
}

/// Wraps a buffer that does not belong to a pool.
impl From<Buffer> for Storage {
    fn from(buffer: Buffer) -> Self {
        Self::Device(Arc::new(Allocation::new(buffer.bytes(), buffer, None)))
    }
}

/// A buffer that goes back to its pool when it is dropped.
pub struct Allocation {
    buffer: Buffer,
    /// The size that was requested. The buffer may be longer.
    bytes: usize,
    pool: Option<Arc<Pool>>,
    secrecy: Secrecy,
}

impl Allocation {
    fn new(bytes: usize, buffer: Buffer, pool: Option<Arc<Pool>>) -> Self {
        Self { buffer, bytes, pool, secrecy: Secrecy::default() }
    }

    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some(pool) = &self.pool {
            if self.secrecy.is_set() {
                // The wipe is queued before any later use of the buffer. If it fails, that use
                // reports the error.
                let _ = pool.device.fill(&self.buffer, 0, 0..self.bytes);
            }
            pool.take_back(self.buffer.clone());
        }
    }
}

pub struct Pool {
    device: Device,
    max_idle_bytes: u64,
    state: Mutex<State>,
}

struct State {
    /// The buffers that can be reused, from the oldest to the most recently dropped.
    idle: Vec<Buffer>,
    used_bytes: u64,
    limit: u64,
    /// The byte that the harness fills each new buffer with.
    poison: Option<u8>,
}

impl State {
    /// Takes out the oldest idle buffers, until the rest have at most this many bytes. The caller
    /// frees them once it has let go of the lock.
    fn shrink_idle(&mut self, bytes: u64) -> Vec<Buffer> {
        let sums = self.idle.iter().rev().scan(0, |sum, buffer| {
            *sum += buffer.bytes() as u64;
            Some(*sum)
        });
        let kept = sums.take(MAX_IDLE_BUFFERS).take_while(|&sum| sum <= bytes).count();
        self.idle.drain(..self.idle.len() - kept).collect()
    }
}

impl Pool {
    pub fn new(device: Device, memory_bytes: u64) -> Arc<Self> {
        let state = Mutex::new(State {
            idle: Vec::new(),
            used_bytes: 0,
            limit: memory_bytes,
            poison: None,
        });
        Arc::new(Self { device, max_idle_bytes: memory_bytes / IDLE_SHARE, state })
    }

    /// Returns `TooLarge` if this many bytes would not fit even in an empty pool.
    pub fn check_fit(&self, needed: u64) -> Result<()> {
        match self.limit() {
            limit if needed > limit => Err(Error::TooLarge { needed, limit, unit: "bytes" }),
            _ => Ok(()),
        }
    }

    /// Frees the buffers, after waiting for the queued kernels. A driver may hold on to a buffer
    /// until the kernels that use it have finished, so without the wait a long queue could hold any
    /// amount of memory. An error is ignored here, because the next wait reports it too.
    fn free(&self, buffers: Vec<Buffer>) {
        if !buffers.is_empty() {
            let _ = self.device.finish(Queue::Compute);
        }
    }

    /// Allocates `bytes`, followed by `guard_bytes` more. The contents are undefined.
    pub fn allocate(self: &Arc<Self>, bytes: usize, guard_bytes: usize) -> Result<Storage> {
        let buffer = self.take(bytes + guard_bytes)?;
        Ok(Storage::Device(Arc::new(Allocation::new(bytes, buffer, Some(self.clone())))))
    }

    fn take(&self, bytes: usize) -> Result<Buffer> {
        self.check_fit(bytes as u64)?;
        let mut state = self.state.lock();
        let room =
            state.limit.checked_sub(state.used_bytes + bytes as u64).ok_or(Error::OutOfMemory)?;
        let fitting = bytes..=bytes + (bytes / 4).max(SPARE_BYTES).min(room as usize);
        let sizes = state.idle.iter().map(Buffer::bytes).zip(0..);
        if let Some((size, place)) = sizes.filter(|(size, _)| fitting.contains(size)).min() {
            state.used_bytes += size as u64;
            return Ok(state.idle.remove(place));
        }
        state.used_bytes += bytes as u64;
        let surplus = state.shrink_idle(room);
        drop(state);
        self.free(surplus);
        let outcome = self.device.allocate(bytes).or_else(|_| {
            self.free_idle();
            self.device.allocate(bytes)
        });
        let outcome = outcome.and_then(|buffer| self.fill_with_poison(&buffer).map(|()| buffer));
        outcome.inspect_err(|_| self.state.lock().used_bytes -= bytes as u64)
    }

    fn take_back(&self, buffer: Buffer) {
        let mut state = self.state.lock();
        state.used_bytes -= buffer.bytes() as u64;
        let most = self.max_idle_bytes.min(state.limit.saturating_sub(state.used_bytes));
        // A buffer that is too large to keep is put first in line to be freed, so that it does not
        // evict the others.
        let place = if buffer.bytes() as u64 <= most { state.idle.len() } else { 0 };
        state.idle.insert(place, buffer);
        let surplus = state.shrink_idle(most);
        drop(state);
        self.free(surplus);
    }

    /// Fills all idle and all future buffers with the byte, so that an earlier output cannot be
    /// mistaken for a new one.
    #[cfg(feature = "cli")]
    pub fn set_poison(&self, byte: u8) -> Result<()> {
        self.state.lock().poison = Some(byte);
        let idle = self.state.lock().idle.clone();
        idle.iter().try_for_each(|buffer| self.fill_with_poison(buffer))?;
        self.device.finish(Queue::Compute)
    }

    pub fn poison(&self) -> Option<u8> {
        self.state.lock().poison
    }

    fn fill_with_poison(&self, buffer: &Buffer) -> Result<()> {
        self.poison().map_or(Ok(()), |byte| self.device.fill(buffer, byte, 0..buffer.bytes()))
    }

    pub fn free_idle(&self) {
        let idle = std::mem::take(&mut self.state.lock().idle);
        self.free(idle);
    }

    pub fn used_bytes(&self) -> u64 {
        self.state.lock().used_bytes
    }

    pub fn limit(&self) -> u64 {
        self.state.lock().limit
    }

    pub fn set_limit(&self, bytes: u64) {
        self.state.lock().limit = bytes;
    }
}
