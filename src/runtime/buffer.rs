//! Typed lists and matrices that stay on the device.

use std::{
    fmt,
    marker::PhantomData,
    ops::{Deref, Range},
    sync::Arc,
};

use super::{Engine, Input, Output, Storage, Tuning, gather::Gather, slice::Slice};
use crate::{Block, Error, Result};

/// What a [`DeviceBuffer`] can hold: a field's elements, curve points, or plain `u32` or `u64` words.
///
/// Values are checked as they are uploaded, so operations need not check them again.
pub trait DeviceElement: Sealed {
    /// The Rust type of an element on the host.
    type Host: Clone + Send + Sync + 'static;

    /// Describes how a list of elements is checked and uploaded.
    #[doc(hidden)]
    fn input(values: &[Self::Host]) -> Input<'_>;

    /// Describes how a list of elements is downloaded. An element takes a multiple of 4 bytes on
    /// the device.
    #[doc(hidden)]
    fn output() -> Output<'static, Self::Host>;
}

/// Stops other crates from adding element types, because the kernels rely on each type's checks.
pub trait Sealed {}

macro_rules! plain_words {
    ($($word:ty),*) => {$(
        impl Sealed for $word {}

        impl DeviceElement for $word {
            type Host = Self;

            fn input(values: &[Self]) -> Input<'_> {
                Input::copy(values)
            }

            fn output() -> Output<'static, Self> {
                Output::copy()
            }
        }
    )*};
}
plain_words!(u32, u64);

/// An immutable list on an engine's device. Clones share its memory, which is freed when the last
/// one is dropped.
///
/// An operation returns its buffer at once, while its kernels are still queued. Downloading waits
/// for them, and returns an error if one of them failed.
pub struct DeviceBuffer<E> {
    engine: Engine,
    storage: Storage,
    element: PhantomData<fn() -> E>,
}

impl<E: DeviceElement> DeviceBuffer<E> {
    /// Checks the values, and copies them to the device. An error names the first bad one.
    pub fn upload(engine: &Engine, values: &[E::Host]) -> Result<Self> {
        Ok(Self::new(engine, engine.upload(&E::input(values))?))
    }

    /// Uploads secret values, like [`upload`](Self::upload). It waits for the copy, and then wipes
    /// the staging memory. The buffer, and every buffer that is computed from it, is wiped when it
    /// is freed.
    pub fn upload_secret(engine: &Engine, values: &[E::Host]) -> Result<Self> {
        Ok(Self::new(engine, engine.upload(&E::input(values).secret_if(true))?))
    }

    /// The storage must hold valid elements.
    pub(crate) fn new(engine: &Engine, storage: Storage) -> Self {
        Self { engine: engine.clone(), storage, element: PhantomData }
    }

    /// The buffer's data. It is an error if the buffer belongs to another engine.
    pub(crate) fn storage(&self, engine: &Engine) -> Result<Storage> {
        match Arc::ptr_eq(&self.engine.shared, &engine.shared) {
            true => Ok(self.storage.clone()),
            false => Err(Error::OtherEngine),
        }
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.storage.bytes() / E::output().record_bytes
    }

    /// Whether the buffer has no elements.
    pub fn is_empty(&self) -> bool {
        self.storage.bytes() == 0
    }

    /// Waits for the operations that compute the buffer, and copies its elements to the host.
    pub fn download(&self) -> Result<Vec<E::Host>> {
        self.engine.download(&self.storage, &E::output())
    }

    /// Like [`download`](Self::download), but writes into a slice, which must be as long as the
    /// buffer.
    pub fn download_into(&self, results: &mut [E::Host]) -> Result<()> {
        self.engine.download_into(&self.storage, &E::output(), results)
    }

    /// Queues a copy of a range of its elements into a new buffer.
    pub fn slice(&self, range: Range<usize>) -> Result<Self> {
        if range.start > range.end || range.end > self.len() {
            return Err(Error::Input(format!("{self:?} has no elements {range:?}")));
        }
        Ok(self.clone().into_matrix(1)?.row_range(range)?.buffer)
    }

    /// Views the buffer as a matrix, without copying it. `columns` must divide its length.
    pub fn into_matrix(self, columns: usize) -> Result<DeviceMatrix<E>> {
        count_rows(self.len(), columns).map(|_| DeviceMatrix { buffer: self, columns })
    }
}

/// The rows of a matrix with that many elements and columns. It is an error if they do not divide.
pub fn count_rows(elements: usize, columns: usize) -> Result<u64> {
    match columns > 0 && elements.is_multiple_of(columns) {
        true => Ok((elements / columns) as u64),
        false => {
            Err(Error::Input(format!("{elements} elements do not divide into rows of {columns}")))
        }
    }
}

/// A row-major matrix on an engine's device. It dereferences to the [`DeviceBuffer`] of its
/// elements.
pub struct DeviceMatrix<E> {
    buffer: DeviceBuffer<E>,
    columns: usize,
}

impl<E: DeviceElement> DeviceMatrix<E> {
    /// Checks the values, and copies them to the device as a matrix with `columns` elements in each
    /// row.
    pub fn upload(engine: &Engine, values: &[E::Host], columns: usize) -> Result<Self> {
        DeviceBuffer::upload(engine, values)?.into_matrix(columns)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.buffer.len() / self.columns
    }

    /// The number of elements in a row.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Queues a copy of a range of its rows into a new matrix.
    pub fn row_range(&self, rows: Range<usize>) -> Result<Self> {
        self.submatrix(rows, 0..self.columns)
    }

    /// Queues a copy of a range of its columns into a new matrix. The range must not be empty.
    pub fn column_range(&self, columns: Range<usize>) -> Result<Self> {
        self.submatrix(0..self.rows(), columns)
    }

    /// Queues a copy of the rows at these indices, in this order, into a new matrix.
    pub fn select_rows(&self, rows: &[usize]) -> Result<Self> {
        if let Some(row) = rows.iter().find(|&&row| row >= self.rows()) {
            return Err(Error::Input(format!("{self:?} has no row {row}")));
        }
        let DeviceBuffer { engine, storage, .. } = &self.buffer;
        let row_bytes = self.columns * E::output().record_bytes;
        let gather = Gather { source_bytes: storage.bytes(), row_bytes, count: rows.len() };
        let rows =
            engine.upload(&Input::copy(&Vec::from_iter(rows.iter().map(|&row| row as u64))))?;
        let copy =
            engine.with_tuning(Tuning::default()).enqueue(&gather, &[storage.clone(), rows])?;
        DeviceBuffer::new(engine, copy).into_matrix(self.columns)
    }

    fn submatrix(&self, rows: Range<usize>, columns: Range<usize>) -> Result<Self> {
        if rows.start > rows.end
            || rows.end > self.rows()
            || columns.is_empty()
            || columns.end > self.columns
        {
            return Err(Error::Input(format!(
                "{self:?} has no rows {rows:?} and columns {columns:?}"
            )));
        }
        let DeviceBuffer { engine, storage, .. } = &self.buffer;
        if rows.is_empty() {
            return DeviceBuffer::new(engine, Block::default().into()).into_matrix(columns.len());
        }
        let words = E::output().record_bytes / size_of::<u32>();
        let slice = Slice {
            source_words: storage.bytes() / size_of::<u32>(),
            pitch: words * self.columns,
            start: words * (rows.start * self.columns + columns.start),
            rows: rows.len(),
            width: words * columns.len(),
        };
        let copy =
            engine.with_tuning(Tuning::default()).enqueue(&slice, std::slice::from_ref(storage))?;
        Ok(Self { buffer: DeviceBuffer::new(engine, copy), columns: columns.len() })
    }
}

impl<E> Deref for DeviceMatrix<E> {
    type Target = DeviceBuffer<E>;

    fn deref(&self) -> &DeviceBuffer<E> {
        &self.buffer
    }
}

impl<E> From<DeviceMatrix<E>> for DeviceBuffer<E> {
    fn from(matrix: DeviceMatrix<E>) -> Self {
        matrix.buffer
    }
}

impl<E> Clone for DeviceBuffer<E> {
    fn clone(&self) -> Self {
        Self { engine: self.engine.clone(), storage: self.storage.clone(), element: PhantomData }
    }
}

impl<E> Clone for DeviceMatrix<E> {
    fn clone(&self) -> Self {
        Self { buffer: self.buffer.clone(), columns: self.columns }
    }
}

impl<E: DeviceElement> fmt::Debug for DeviceBuffer<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a buffer of {} elements on {}", self.len(), self.engine.device().id)
    }
}

impl<E: DeviceElement> fmt::Debug for DeviceMatrix<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a matrix of {} x {} on {}", self.rows(), self.columns, self.engine.device().id)
    }
}
