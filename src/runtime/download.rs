//! Downloads through staging buffers. The device copies the next pieces while the host's cores copy
//! or convert the previous one.

use std::collections::VecDeque;

use super::{
    Output, Storage,
    context::Context,
    staging::{Ring, STAGES, piece_bytes},
};
use crate::{
    Result,
    device::{Buffer, Direction, Event, Queue, STAGE_BYTES, Transfers},
};

/// A queue of downloads, which finish in the order that they were pushed. They are numbered in that
/// order.
pub struct Downloads<'a, 'b, T> {
    context: &'a Context,
    queue: Queue,
    output: &'b Output<'b, T>,
    ring: Option<Ring<'a>>,
    pushed: usize,
    waiting: VecDeque<Piece<'a, T>>,
    /// The pieces that are being copied, each with the index of its staging buffer.
    staged: VecDeque<(Piece<'a, T>, usize)>,
    /// The downloads that go straight to pinned results, each with its number and the event that
    /// marks its end.
    direct: VecDeque<(usize, Event)>,
}

struct Piece<'a, T> {
    number: usize,
    buffer: Buffer,
    offset: usize,
    whole_bytes: usize,
    is_secret: bool,
    results: &'a mut [T],
    /// An event that marks the end of the kernels that write the buffer. Only a download's first
    /// piece has it.
    after: Option<Event>,
}

impl<'a, 'b, T: Send> Downloads<'a, 'b, T> {
    pub fn new(context: &'a Context, queue: Queue, output: &'b Output<'b, T>) -> Self {
        let (waiting, staged, direct) = Default::default();
        Self { context, queue, output, ring: None, pushed: 0, waiting, staged, direct }
    }

    /// Starts a download that fills `results` from the beginning of `from`. It runs after the
    /// kernels that are queued now.
    pub fn push(
        &mut self,
        transfers: &mut Transfers<'a>,
        from: &Storage,
        results: &'a mut [T],
    ) -> Result<()> {
        let (Context { device, info, .. }, output) = (self.context, self.output);
        let (number, whole_bytes) = (self.pushed, results.len() * output.record_bytes);
        self.pushed += 1;
        let buffer = match from {
            Storage::Host(block) => {
                output.fill(block, results, whole_bytes);
                return Ok(());
            }
            Storage::Device(allocation) => allocation.buffer(),
        };
        if info.is_processor || results.is_empty() {
            return device.map(buffer, whole_bytes, Direction::ToHost, &mut |bytes| {
                output.fill(bytes, results, whole_bytes);
                Ok(())
            });
        }
        let is_apart = self.queue != Queue::Compute;
        let mut after = is_apart.then(|| device.record(Queue::Compute)).transpose()?;
        if let Some(as_bytes) = output.as_bytes
            && device.is_pinned(as_bytes(results))
        {
            after.iter().try_for_each(|end| device.wait_in(self.queue, end))?;
            let end = transfers.download(self.queue, buffer, as_bytes(results))?;
            self.direct.push_back((number, end));
            return Ok(());
        }
        // The parts of a batch already overlap with each other, so their pieces can fill a whole
        // staging buffer.
        let length = piece_bytes(
            if is_apart { STAGES * STAGE_BYTES } else { whole_bytes },
            output.record_bytes,
        );
        let pieces = (0..).step_by(length).zip(results.chunks_mut(length / output.record_bytes));
        self.waiting.extend(pieces.map(|(offset, results)| {
            let (buffer, after) = (buffer.clone(), after.take());
            Piece {
                number,
                buffer,
                offset,
                whole_bytes,
                is_secret: from.is_secret(),
                results,
                after,
            }
        }));
        self.fill_stages()
    }

    fn fill_stages(&mut self) -> Result<()> {
        while self.staged.len() < STAGES
            && let Some(piece) = self.waiting.pop_front()
        {
            piece.after.iter().try_for_each(|end| self.context.device.wait_in(self.queue, end))?;
            let ring = self.ring.get_or_insert_with(|| self.context.ring());
            let (stage, length) = (ring.advance(), piece.results.len() * self.output.record_bytes);
            ring.wipe_later(stage, if piece.is_secret { length } else { 0 });
            let bytes = piece.offset..piece.offset + length;
            ring.stage(stage)?.start_copy(self.queue, Direction::ToHost, &piece.buffer, bytes)?;
            self.staged.push_back((piece, stage));
        }
        Ok(())
    }

    /// Waits until every download except the last `pending` has been written to its results.
    pub fn finish(&mut self, pending: usize) -> Result<()> {
        let end = self.pushed.saturating_sub(pending);
        while let Some((_, copy)) = self.direct.pop_front_if(|(number, _)| *number < end) {
            self.context.device.wait(&copy)?;
        }
        while let Some(ring) = &mut self.ring
            && let Some((piece, stage)) = self.staged.pop_front_if(|(piece, _)| piece.number < end)
        {
            self.output.fill(ring.stage(stage)?.bytes()?, piece.results, piece.whole_bytes);
            self.fill_stages()?;
        }
        Ok(())
    }
}

impl Context {
    /// Waits for all queued work, and fills `results` from the beginning of `from`.
    pub fn read<T: Send>(
        &self,
        from: &Storage,
        output: &Output<'_, T>,
        results: &mut [T],
    ) -> Result<()> {
        self.device.with_transfers(|transfers| {
            let mut downloads = Downloads::new(self, Queue::Compute, output);
            downloads.push(transfers, from, results)?;
            downloads.finish(0)
        })
    }
}
