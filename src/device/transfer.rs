//! Moves data between the host and a device, on all cores.
//!
//! A card copies several times as fast from pinned memory as from ordinary pages, so data goes through
//! pinned stages. The cores check, convert and copy one piece while the bus carries the last.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::{Direction, STAGE_BYTES, STAGES, Session};
use crate::{Block, Result};

/// A core takes this much at a time.
const STRETCH_BYTES: usize = 128 << 10;

/// Waking the other cores takes about as long as copying this much.
const MOST_COPIED_ALONE: usize = 2 << 20;

/// A transfer is cut into this many pieces, so that they overlap, unless they would be shorter.
const PIECES: usize = 4;
const SHORTEST_PIECE: usize = 2 << 20;

/// Writes the records from this index on.
type Writer<'a> = Box<dyn Fn(usize, &mut [u8]) -> Result<()> + Sync + 'a>;

/// Says how the records of one of a problem's inputs are written. A record has at most 8 MiB.
pub struct Input<'a> {
    records: usize,
    record_bytes: usize,
    is_copy: bool,
    write: Writer<'a>,
}

impl<'a> Input<'a> {
    /// The values as they lie in memory.
    pub fn copy<T: Pod + Sync>(values: &'a [T]) -> Self {
        Self::checked(cast_slice(values), 1, |_, _| Ok(()))
    }

    /// As `copy`. `check` gets each stretch of records, with the index of its first.
    pub fn checked(
        bytes: &'a [u8],
        record_bytes: usize,
        check: impl Fn(usize, &[u8]) -> Result<()> + Sync + 'a,
    ) -> Self {
        let write = move |first: usize, place: &mut [u8]| {
            let stretch = &bytes[first * record_bytes..][..place.len()];
            place.copy_from_slice(stretch);
            check(first, stretch)
        };
        Self {
            records: bytes.len() / record_bytes,
            record_bytes,
            is_copy: true,
            write: Box::new(write),
        }
    }

    /// `write` fills the record of an index, which has that many words.
    pub fn each<W: Pod>(
        records: usize,
        words: usize,
        write: impl Fn(usize, &mut [W]) -> Result<()> + Sync + 'a,
    ) -> Self {
        let write = move |first: usize, place: &mut [u8]| {
            let mut records = (first..).zip(cast_slice_mut(place).chunks_exact_mut(words));
            records.try_for_each(|(index, record)| write(index, record))
        };
        Self {
            records,
            record_bytes: words * size_of::<W>(),
            is_copy: false,
            write: Box::new(write),
        }
    }

    /// The same stretch of each row of `length` words.
    pub fn column<W: Pod + Sync>(rows: &'a [W], length: usize, stretch: Range<usize>) -> Self {
        Self::each(rows.len() / length, stretch.len(), move |row, record| {
            record.copy_from_slice(&rows[row * length..][stretch.clone()]);
            Ok(())
        })
    }

    pub(crate) fn bytes(&self) -> usize {
        self.records * self.record_bytes
    }

    pub(crate) fn to_block(&self) -> Result<Block> {
        let mut block = Block::zeroed(self.bytes());
        self.fill(0, &mut block).map(|()| block)
    }

    /// Of several errors, the first record's is returned.
    fn fill(&self, offset: usize, place: &mut [u8]) -> Result<()> {
        let (first, records) = (
            offset / self.record_bytes,
            stretch_records(self.bytes(), self.record_bytes, self.is_copy),
        );
        let stretches = place.par_chunks_mut(records * self.record_bytes).enumerate();
        stretches
            .find_map_first(|(index, place)| (self.write)(first + index * records, place).err())
            .map_or(Ok(()), Err)
    }
}

/// Says how a problem's output becomes a list of results.
pub struct Output<'a, T> {
    pub(crate) blank: T,
    pub(crate) record_bytes: usize,
    is_copy: bool,
    #[allow(clippy::type_complexity)]
    read: Box<dyn Fn(&[u8], &mut [T]) + Sync + 'a>,
}

impl<'a, T: Send> Output<'a, T> {
    /// The values as they lie in memory.
    pub fn copy() -> Self
    where
        T: Pod,
    {
        let read = |bytes: &[u8], results: &mut [T]| cast_slice_mut(results).copy_from_slice(bytes);
        Self {
            blank: T::zeroed(),
            record_bytes: size_of::<T>(),
            is_copy: true,
            read: Box::new(read),
        }
    }

    /// `read` puts a record of that many words over `blank`, or over an earlier result.
    pub fn each<W: Pod>(blank: T, words: usize, read: impl Fn(&[W], &mut T) + Sync + 'a) -> Self {
        let read = move |bytes: &[u8], results: &mut [T]| {
            let pairs = cast_slice(bytes).chunks_exact(words).zip(results);
            pairs.for_each(|(record, result)| read(record, result));
        };
        Self { blank, record_bytes: words * size_of::<W>(), is_copy: false, read: Box::new(read) }
    }

    pub(crate) fn fill(&self, offset: usize, bytes: &[u8], results: &mut [T]) {
        let (read, records) = (
            &self.read,
            stretch_records(results.len() * self.record_bytes, self.record_bytes, self.is_copy),
        );
        let places = results[offset / self.record_bytes..][..bytes.len() / self.record_bytes]
            .par_chunks_mut(records);
        let stretches = bytes.par_chunks(records * self.record_bytes);
        stretches.zip(places).for_each(|(stretch, place)| read(stretch, place));
    }
}

/// The records that a core takes at a time, in a transfer of that many bytes.
fn stretch_records(bytes: usize, record_bytes: usize, is_copy: bool) -> usize {
    if is_copy && bytes <= MOST_COPIED_ALONE { MOST_COPIED_ALONE } else { STRETCH_BYTES }
        .div_ceil(record_bytes)
}

/// Each is whole records, and fits a stage.
fn pieces(bytes: usize, record_bytes: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let wanted = bytes.div_ceil(PIECES).next_multiple_of(STRETCH_BYTES);
    let length = wanted.clamp(SHORTEST_PIECE, STAGE_BYTES) / record_bytes * record_bytes;
    let length = length.max(record_bytes);
    (0..bytes).step_by(length).map(move |start| start..bytes.min(start + length))
}

impl Session {
    /// Writes the start of a buffer after all that is queued, and need not wait for that.
    pub(super) fn upload(&mut self, buffer: usize, input: &Input<'_>) -> Result<()> {
        if self.info.is_processor && input.bytes() > 0 {
            let fill = &mut |place: &mut [u8]| input.fill(0, place);
            return self.device.map(buffer, input.bytes(), Direction::ToDevice, fill);
        }
        pieces(input.bytes(), input.record_bytes).try_for_each(|piece| {
            self.last_stage = (self.last_stage + 1) % STAGES;
            input.fill(piece.start, &mut self.device.stage(self.last_stage)?[..piece.len()])?;
            self.device.start_copy(self.last_stage, Direction::ToDevice, buffer, piece)
        })
    }

    /// Reads the start of a buffer after all that is queued.
    pub(super) fn download<T: Send>(
        &mut self,
        buffer: usize,
        output: &Output<'_, T>,
        results: &mut [T],
    ) -> Result<()> {
        let bytes = results.len() * output.record_bytes;
        if self.info.is_processor && bytes > 0 {
            return self.device.map(buffer, bytes, Direction::ToHost, &mut |mapped| {
                output.fill(0, mapped, results);
                Ok(())
            });
        }
        let staged = (0..STAGES).cycle().zip(pieces(bytes, output.record_bytes));
        let (mut ahead, mut under_way) = (staged.clone(), 0);
        for (stage, piece) in staged {
            for (stage, piece) in ahead.by_ref().take(STAGES - under_way) {
                self.device.start_copy(stage, Direction::ToHost, buffer, piece)?;
            }
            output.fill(piece.start, &self.device.stage(stage)?[..piece.len()], results);
            under_way = STAGES - 1;
        }
        Ok(())
    }
}
