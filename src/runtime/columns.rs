//! Runs an operation on a range of a matrix's columns. The range is either one device's share, or
//! as many columns as fit in memory.

use std::ops::Range;

use parking_lot::Mutex;

use super::{Engine, Input, Output, engine::Cacheable, records::CHUNK_BYTES, split::Call};
use crate::{Error, Result, device::STAGE_BYTES};

/// Calls `visit` on consecutive ranges of `width` columns. Whenever it runs out of device memory,
/// the width is halved and the range is tried again.
pub fn in_column_ranges(
    Range { mut start, end }: Range<usize>,
    mut width: usize,
    mut visit: impl FnMut(Range<usize>) -> Result<()>,
) -> Result<()> {
    while start < end {
        width = width.min(end - start);
        match visit(start..start + width) {
            Err(error) if error.is_lack_of_memory() && width > 1 => width = width.div_ceil(2),
            outcome => start += outcome.map(|()| width)?,
        }
    }
    Ok(())
}

/// A call's results, cut into blocks of whole rows. Every device writes its columns into every row,
/// so each block has a lock.
pub struct RowBlocks<'a, T> {
    blocks: Vec<Mutex<&'a mut [T]>>,
    rows_in_block: usize,
    row_bytes: usize,
    column_bytes: usize,
}

impl<O: Cacheable, T: Send> Call<'_, O, T> {
    /// Cuts the results, which are rows of `columns` columns, into blocks for `work` to fill.
    pub fn with_row_blocks(
        &self,
        columns: u64,
        results: &mut [T],
        work: impl FnOnce(&RowBlocks<'_, T>) -> Result<()>,
    ) -> Result<()> {
        let layout = self.operation.layout();
        let (row_bytes, column_bytes) =
            (layout.record_bytes, layout.record_bytes / columns as usize);
        // All blocks must have the same size. A batch that runs in parts may be cut after any row,
        // so its blocks are single rows.
        let rows_in_block = match self.operation.with_records(1) {
            Some(_) => 1,
            None => {
                1 << (CHUNK_BYTES / row_bytes).max(1).ilog2().min(layout.records.trailing_zeros())
            }
        };
        let blocks = results.chunks_mut(rows_in_block * row_bytes / self.output.record_bytes);
        let blocks = blocks.map(Mutex::new).collect();
        let outcome = work(&RowBlocks { blocks, rows_in_block, row_bytes, column_bytes });
        // A range of columns cannot tell which bad element comes first, or give its index, so the
        // whole input is checked again.
        if let Err(Error::Input(_)) = outcome {
            self.inputs.iter().try_for_each(Input::check_all)?;
        }
        outcome
    }

    /// Runs a whole call, whose columns do not all fit the device at once.
    pub fn run_in_column_ranges(
        &self,
        member: &Engine,
        columns: u64,
        results: &mut [T],
    ) -> Result<()> {
        self.with_row_blocks(columns, results, |blocks| {
            self.run_columns(member, 0..columns, blocks)
        })
    }

    /// Computes these columns on one device, as many at a time as fit its memory.
    pub fn run_columns(
        &self,
        member: &Engine,
        columns: Range<u64>,
        results: &RowBlocks<'_, T>,
    ) -> Result<()> {
        let &RowBlocks { ref blocks, rows_in_block, row_bytes, column_bytes } = results;
        // A part of a row must fit a staging buffer.
        let width = (STAGE_BYTES / column_bytes).max(1);
        in_column_ranges(columns.start as usize..columns.end as usize, width, |range| {
            let share = self.share(&(range.start as u64..range.end as u64))?;
            let own = range.start * column_bytes..range.end * column_bytes;
            let inputs = self.inputs.iter().map(|input| input.columns(row_bytes, own.clone()));
            let scatter = |bytes: &[u8], number: &mut usize| {
                self.output.fill_columns(bytes, &mut blocks[*number].lock(), row_bytes, &own);
            };
            let output = Output::each(0, rows_in_block * own.len(), scatter);
            let numbers = &mut Vec::from_iter(0..blocks.len());
            member.run_share(&share, &Vec::from_iter(inputs), &output, numbers)
        })
    }
}
