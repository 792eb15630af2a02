//! An open device, with what is kept on it from one operation to the next.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{
    Input, Output, Storage,
    memory::Pool,
    programs::{Built, Programs},
    staging::Stages,
};
use crate::{
    Block, Result,
    device::{Device, DeviceInfo, Program, Queue},
};

/// An open device with its memory pool, compiled programs and uploaded tables.
///
/// Threads share it. No thread may hold one of its locks while it calls rayon, because a waiting
/// rayon thread runs other tasks, which could need the same lock.
pub struct Context {
    pub device: Device,
    pub info: DeviceInfo,
    pub pool: Arc<Pool>,
    programs: Programs,
    /// The device's copy of each table, for as long as the table's block on the host is alive.
    tables: Mutex<Vec<(Weak<Block>, Storage)>>,
    pub(super) idle_stages: Mutex<Vec<Stages>>,
}

impl Context {
    pub fn open(info: &DeviceInfo) -> Result<Self> {
        let device = Device::open(info)?;
        Ok(Self {
            pool: Pool::new(device.clone(), info.memory_bytes),
            device,
            info: info.clone(),
            programs: Programs::default(),
            tables: Mutex::default(),
            idle_stages: Mutex::default(),
        })
    }

    pub fn build<'a>(
        &self,
        programs: impl IntoIterator<Item = &'a Program>,
    ) -> Result<Vec<Arc<Built>>> {
        self.programs.get(&self.device, &Vec::from_iter(programs))
    }

    /// Allocates a buffer, and uploads the input to it.
    pub fn upload(&self, input: &Input<'_>) -> Result<Storage> {
        let storage = self.pool.allocate(input.bytes(), 0)?.secret_if(input.is_secret);
        self.write(storage.buffer(), input).map(|()| storage)
    }

    /// Uploads the data, unless it is on the device already.
    pub fn to_device(&self, storage: &Storage) -> Result<Storage> {
        match storage {
            Storage::Host(block) => self.upload(&Input::copy(block).secret_if(storage.is_secret())),
            Storage::Device(_) => Ok(storage.clone()),
        }
    }

    /// Downloads the data, unless it is on the host already.
    pub fn to_host(&self, storage: &Storage) -> Result<Arc<Block>> {
        if let Storage::Host(block) = storage {
            return Ok(block.clone());
        }
        let mut block = Block::zeroed(storage.bytes()).secret_if(storage.is_secret());
        self.read(storage, &Output::copy(), &mut block).map(|()| block.into())
    }

    /// Returns the device's copy of a table, and uploads it if there is none. The copy is kept for
    /// as long as anything holds the block.
    pub fn table(&self, block: &Arc<Block>) -> Result<Storage> {
        let wanted = Arc::downgrade(block);
        self.forget_dead_tables();
        if let Some((_, copy)) = self.tables.lock().iter().find(|(own, _)| own.ptr_eq(&wanted)) {
            return Ok(copy.clone());
        }
        let copy = self.upload(&Input::copy(block))?;
        self.tables.lock().push((wanted, copy.clone()));
        Ok(copy)
    }

    pub(super) fn forget_dead_tables(&self) {
        self.tables.lock().retain(|(block, _)| block.strong_count() > 0);
    }

    /// Frees all device memory that nothing else holds.
    pub fn release_memory(&self) {
        self.tables.lock().clear();
        self.pool.free_idle();
    }

    /// Waits for all queued kernels.
    pub fn finish(&self) -> Result<()> {
        self.device.finish(Queue::Compute)
    }
}
