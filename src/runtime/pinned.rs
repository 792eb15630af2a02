//! Lists in page-locked host memory.

use std::{
    marker::PhantomData,
    ops::{Deref, DerefMut},
};

use bytemuck::{Pod, cast_slice, cast_slice_mut, try_zeroed_vec};

use super::Engine;
use crate::{Error, Result, device::Pinned};

/// A list in page-locked host memory, which a card copies from and to without the host's help.
///
/// Use it, or any part of it, wherever a call on its engine takes a slice. Pinning takes about as
/// long as ten copies, so keep a buffer for many calls. If the device is a processor, the memory is
/// not pinned.
pub struct PinnedBuffer<T>(Memory<T>);

enum Memory<T> {
    Pinned(Pinned, PhantomData<T>),
    Ordinary(Vec<T>),
}

impl<T: Pod> PinnedBuffer<T> {
    /// Allocates a list of `length` zeros.
    pub fn zeroed(engine: &Engine, length: usize) -> Result<Self> {
        // OpenCL guarantees only this alignment for mapped memory.
        const { assert!(align_of::<T>() <= 128, "the type's alignment is too large") };
        let bytes = length.checked_mul(size_of::<T>()).ok_or(Error::OutOfMemory)?;
        Ok(Self(match engine.context().filter(|context| !context.info.is_processor && bytes > 0) {
            Some(context) => Memory::Pinned(context.device.allocate_pinned(bytes)?, PhantomData),
            None => Memory::Ordinary(try_zeroed_vec(length).map_err(|()| Error::OutOfMemory)?),
        }))
    }

    /// Allocates a list, and copies the values into it.
    pub fn from_slice(engine: &Engine, values: &[T]) -> Result<Self> {
        let mut buffer = Self::zeroed(engine, values.len())?;
        buffer.copy_from_slice(values);
        Ok(buffer)
    }
}

impl<T: Pod> Deref for PinnedBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.0 {
            Memory::Pinned(bytes, _) => cast_slice(bytes),
            Memory::Ordinary(list) => list,
        }
    }
}

impl<T: Pod> DerefMut for PinnedBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Memory::Pinned(bytes, _) => cast_slice_mut(bytes),
            Memory::Ordinary(list) => list,
        }
    }
}
