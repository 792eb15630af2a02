//! How lists on the host become an operation's input bytes, and its output bytes become a list.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::{Block, Result, device::advise_huge_pages};

/// The bytes that one core copies at a time.
pub const CHUNK_BYTES: usize = 128 << 10;

/// The bytes that one core converts at a time. Converting takes several times as long as copying.
const CONVERTED_CHUNK_BYTES: usize = 16 << 10;

/// A copy of up to this size runs on one core, because waking the others would take about as long.
const MAX_SERIAL_BYTES: usize = 2 << 20;

/// The same limit for a conversion.
const MAX_SERIAL_CONVERTED_BYTES: usize = 128 << 10;

/// Checks a chunk of records. It gets the index of the first one, and the chunk's bytes.
type Check<'a> = Box<dyn Fn(usize, &[u8]) -> Result<()> + Sync + 'a>;
type Write<'a> = Box<dyn Fn(usize, &mut [u8]) -> Result<()> + Sync + 'a>;
type AsBytes<T> = fn(&mut [T]) -> &mut [u8];
type Read<'a, T> = Box<dyn Fn(&[u8], &mut [T]) + Sync + 'a>;

/// One input of an operation: a list on the host, with the way to check it and convert it to the
/// bytes that kernels read. It is a list of records of equal size, each of at most 8 MiB.
pub struct Input<'a> {
    records: usize,
    pub(super) record_bytes: usize,
    source: Source<'a>,
    /// Whether the input is secret, so that its copies must be wiped.
    pub(super) is_secret: bool,
    /// Set if the check only requires each record to be below this number. The device can then do
    /// the check instead.
    pub(super) limit: Option<Vec<u32>>,
}

enum Source<'a> {
    Bytes(&'a [u8], Option<Check<'a>>),
    Converted(Write<'a>),
}

impl<'a> Input<'a> {
    /// Makes an input whose bytes are those of the values, with no check or conversion.
    pub fn copy<T: Pod + Sync>(values: &'a [T]) -> Self {
        let bytes = cast_slice(values);
        Self {
            records: bytes.len(),
            record_bytes: 1,
            source: Source::Bytes(bytes, None),
            is_secret: false,
            limit: None,
        }
    }

    /// Makes an input that is copied as it is, and checked. `check` is called on each chunk of
    /// records, with the index of the chunk's first record.
    pub fn checked(
        bytes: &'a [u8],
        record_bytes: usize,
        check: impl Fn(usize, &[u8]) -> Result<()> + Sync + 'a,
    ) -> Self {
        let source = Source::Bytes(bytes, Some(Box::new(check)));
        Self {
            records: bytes.len() / record_bytes,
            record_bytes,
            source,
            is_secret: false,
            limit: None,
        }
    }

    /// Makes an input of `records` records of `words` words each. `write` gets a record's index,
    /// and must fill all of its words.
    pub fn each<W: Pod>(
        records: usize,
        words: usize,
        write: impl Fn(usize, &mut [W]) -> Result<()> + Sync + 'a,
    ) -> Self {
        let write = move |first: usize, place: &mut [u8]| {
            let mut records = (first..).zip(cast_slice_mut(place).chunks_exact_mut(words));
            records.try_for_each(|(index, record)| write(index, record))
        };
        let source = Source::Converted(Box::new(write));
        Self {
            records,
            record_bytes: words * size_of::<W>(),
            source,
            is_secret: false,
            limit: None,
        }
    }

    /// Makes an input from a range of columns of a row-major matrix, whose rows have `length`
    /// words.
    pub fn column<W: Pod + Sync>(rows: &'a [W], length: usize, columns: Range<usize>) -> Self {
        Self::each(rows.len() / length, columns.len(), move |row, record| {
            record.copy_from_slice(&rows[row * length..][columns.clone()]);
            Ok(())
        })
    }

    /// The range of bytes that belongs to these records of the operation, each of which has
    /// `stride` bytes. A stride of 0 means that all records share the whole input.
    pub(super) fn range(&self, stride: usize, records: Range<u64>) -> Range<usize> {
        match stride {
            0 => 0..self.bytes(),
            _ => records.start as usize * stride..records.end as usize * stride,
        }
    }

    /// The part of the input in this range of bytes. An error still gives a record's index in the
    /// whole input.
    pub(super) fn part(&self, range: Range<usize>) -> Input<'_> {
        let (skipped, records) = (range.start / self.record_bytes, range.len() / self.record_bytes);
        let source = match &self.source {
            Source::Bytes(bytes, None) => Source::Bytes(&bytes[range], None),
            Source::Bytes(bytes, Some(check)) => Source::Bytes(
                &bytes[range],
                Some(Box::new(move |first, chunk| check(skipped + first, chunk))),
            ),
            Source::Converted(write) => {
                Source::Converted(Box::new(move |first, place| write(skipped + first, place)))
            }
        };
        let (record_bytes, is_secret) = (self.record_bytes, self.is_secret);
        Input { records, record_bytes, source, is_secret, limit: self.limit.clone() }
    }

    /// The part of the input that has the bytes `own` of each row. Those must be whole records. The
    /// index in an error may not be that in the whole input.
    pub(super) fn columns(&self, row_bytes: usize, own: Range<usize>) -> Input<'_> {
        let record_bytes = own.len();
        let write = move |first: usize, place: &mut [u8]| {
            let range = first * row_bytes..(first + place.len() / own.len()) * row_bytes;
            let mut gather = |rows: &[u8]| {
                let pairs = place.chunks_exact_mut(own.len()).zip(rows.chunks_exact(row_bytes));
                pairs.for_each(|(cells, row)| cells.copy_from_slice(&row[own.clone()]));
            };
            match &self.source {
                // A check against a limit does not depend on a record's index, so it can run on the
                // gathered columns.
                Source::Bytes(bytes, check) if check.is_none() || self.limit.is_some() => {
                    gather(&bytes[range]);
                    check.as_ref().map_or(Ok(()), |check| check(0, place))
                }
                _ => self.part(range).to_block().map(|rows| gather(&rows)),
            }
        };
        let (records, source) = (self.bytes() / row_bytes, Source::Converted(Box::new(write)));
        Input { records, record_bytes, source, is_secret: self.is_secret, limit: None }
    }

    pub(crate) fn with_limit(self, limit: Vec<u32>) -> Self {
        Self { limit: Some(limit), ..self }
    }

    pub(crate) fn secret_if(self, is_secret: bool) -> Self {
        Self { is_secret, ..self }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.records * self.record_bytes
    }

    pub(crate) fn to_block(&self) -> Result<Block> {
        let mut block = Block::zeroed(self.bytes()).secret_if(self.is_secret);
        advise_huge_pages(&mut block);
        self.fill(0, &mut block).map(|()| block)
    }

    /// Its bytes, if they need no converting.
    pub(super) fn as_bytes(&self) -> Option<&'a [u8]> {
        match self.source {
            Source::Bytes(bytes, _) => Some(bytes),
            Source::Converted(_) => None,
        }
    }

    fn chunk_bytes(&self) -> usize {
        self.record_bytes
            * chunk_records(self.bytes(), self.record_bytes, self.as_bytes().is_some())
    }

    /// Checks and writes the records from this byte on. Of several errors, the first is returned.
    pub(super) fn fill(&self, offset: usize, place: &mut [u8]) -> Result<()> {
        let length = self.chunk_bytes();
        let errors = place.par_chunks_mut(length).enumerate().find_map_first(|(index, place)| {
            let start = offset + index * length;
            let first = start / self.record_bytes;
            match &self.source {
                Source::Converted(write) => write(first, place).err(),
                Source::Bytes(bytes, check) => {
                    let chunk = &bytes[start..][..place.len()];
                    place.copy_from_slice(chunk);
                    check.as_ref()?(first, chunk).err()
                }
            }
        });
        errors.map_or(Ok(()), Err)
    }

    pub(crate) fn check_all(&self) -> Result<()> {
        self.check(0..self.bytes())
    }

    /// Checks a range of the bytes that `as_bytes` gives.
    pub(super) fn check(&self, range: Range<usize>) -> Result<()> {
        let Source::Bytes(bytes, Some(check)) = &self.source else { return Ok(()) };
        let length = self.chunk_bytes();
        let chunks = bytes[range.clone()].par_chunks(length).enumerate();
        let errors = chunks.find_map_first(|(index, chunk)| {
            check((range.start + index * length) / self.record_bytes, chunk).err()
        });
        errors.map_or(Ok(()), Err)
    }
}

/// Describes how the bytes of an operation's output are converted to a list of results of type `T`.
pub struct Output<'a, T> {
    /// The value that a new list of results is filled with. The lock lets threads share it even if
    /// `T` is not `Sync`.
    pub(super) blank: Mutex<T>,
    pub(super) record_bytes: usize,
    /// Set if the results are the output's bytes, with no conversion.
    pub(super) as_bytes: Option<AsBytes<T>>,
    read: Read<'a, T>,
}

impl<'a, T: Send> Output<'a, T> {
    /// Makes an output whose bytes are those of the results, with no conversion.
    pub fn copy() -> Self
    where
        T: Pod,
    {
        let read = |bytes: &[u8], results: &mut [T]| cast_slice_mut(results).copy_from_slice(bytes);
        Self {
            blank: T::zeroed().into(),
            record_bytes: size_of::<T>(),
            as_bytes: Some(cast_slice_mut),
            read: Box::new(read),
        }
    }

    /// Makes an output with records of `words` words each. `read` converts one record, and
    /// overwrites either a copy of `blank` or a recycled result.
    pub fn each<W: Pod>(blank: T, words: usize, read: impl Fn(&[W], &mut T) + Sync + 'a) -> Self {
        let read = move |bytes: &[u8], results: &mut [T]| {
            let pairs = cast_slice(bytes).chunks_exact(words).zip(results);
            pairs.for_each(|(record, result)| read(record, result));
        };
        let blank = Mutex::new(blank);
        Self { blank, record_bytes: words * size_of::<W>(), as_bytes: None, read: Box::new(read) }
    }

    /// Converts `bytes` into the range `own` of each of these rows. A whole row has `row_bytes`
    /// bytes.
    pub(super) fn fill_columns(
        &self,
        bytes: &[u8],
        rows: &mut [T],
        row_bytes: usize,
        own: &Range<usize>,
    ) {
        let [length, start, end] =
            [row_bytes, own.start, own.end].map(|bytes| bytes / self.record_bytes);
        let pairs = bytes.chunks_exact(own.len()).zip(rows.chunks_exact_mut(length));
        pairs.for_each(|(cells, row)| (self.read)(cells, &mut row[start..end]));
    }

    /// Converts one piece of a download into `results`. The whole download has `whole_bytes` bytes,
    /// which decides how many cores are used.
    pub(super) fn fill(&self, bytes: &[u8], results: &mut [T], whole_bytes: usize) {
        let (read, size) = (&self.read, self.record_bytes);
        let records = chunk_records(whole_bytes, size, self.as_bytes.is_some());
        let chunks = bytes[..results.len() * size].par_chunks(records * size);
        chunks.zip(results.par_chunks_mut(records)).for_each(|(chunk, place)| read(chunk, place));
    }
}

/// The number of records that one core handles at a time, in a transfer of `bytes` bytes.
fn chunk_records(bytes: usize, record_bytes: usize, is_copy: bool) -> usize {
    let (most_serial, chunk) = match is_copy {
        true => (MAX_SERIAL_BYTES, CHUNK_BYTES),
        false => (MAX_SERIAL_CONVERTED_BYTES, CONVERTED_CHUNK_BYTES),
    };
    if bytes <= most_serial { most_serial } else { chunk }.div_ceil(record_bytes)
}
