//! Staging buffers, and uploads.
//!
//! A card copies several times as fast from pinned memory as from ordinary pages. So data that is
//! not pinned goes through pinned staging buffers, called stages. The host's cores check, convert
//! and copy one piece while the device copies the previous one.

use std::ops::Range;

use parking_lot::Mutex;

use super::{Input, context::Context, records::CHUNK_BYTES};
use crate::{
    Result,
    device::{Buffer, Device, Direction, Queue, STAGE_BYTES, Stage, Transfers},
};

pub const STAGES: usize = 4;

/// The most sets of stages that are kept while no transfer uses them.
const MAX_IDLE_RINGS: usize = 4;

/// A transfer is cut into one piece for each stage, so that the pieces overlap in time. But a piece
/// is never shorter than this.
const MIN_PIECE_BYTES: usize = 2 << 20;

/// The size of each piece of a transfer. A piece holds whole records, and fits in a stage.
pub fn piece_bytes(bytes: usize, record_bytes: usize) -> usize {
    let wanted = bytes.div_ceil(STAGES).next_multiple_of(CHUNK_BYTES);
    (wanted.clamp(MIN_PIECE_BYTES, STAGE_BYTES) / record_bytes).max(1) * record_bytes
}

/// Stages that are used in turn. Pinning takes milliseconds, so each is made at its first use.
#[derive(Default)]
pub struct Stages {
    stages: [Option<Stage>; STAGES],
    last: usize,
}

/// A set of stages that one transfer has to itself, so that no thread waits for another.
pub struct Ring<'a> {
    own: Stages,
    /// The number of bytes at the start of each stage that have held a secret.
    secret_bytes: [usize; STAGES],
    device: &'a Device,
    idle: &'a Mutex<Vec<Stages>>,
}

impl Ring<'_> {
    /// Moves on to the stage that was used longest ago, and returns its index.
    pub fn advance(&mut self) -> usize {
        self.own.last = (self.own.last + 1) % STAGES;
        self.own.last
    }

    /// Marks the first `bytes` bytes of a stage to be wiped when the transfer ends.
    pub fn wipe_later(&mut self, number: usize, bytes: usize) {
        self.secret_bytes[number] = self.secret_bytes[number].max(bytes);
    }

    pub fn stage(&mut self, number: usize) -> Result<&mut Stage> {
        let place = &mut self.own.stages[number];
        let stage = place.take().map_or_else(|| Stage::new(self.device), Ok)?;
        Ok(place.insert(stage))
    }
}

impl Drop for Ring<'_> {
    fn drop(&mut self) {
        for (stage, bytes) in self.own.stages.iter_mut().zip(self.secret_bytes) {
            stage.iter_mut().filter(|_| bytes > 0).for_each(|stage| stage.wipe(bytes));
        }
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE_RINGS {
            idle.push(std::mem::take(&mut self.own));
        }
    }
}

impl Context {
    pub(super) fn ring(&self) -> Ring<'_> {
        let own = self.idle_stages.lock().pop().unwrap_or_default();
        Ring { own, secret_bytes: [0; STAGES], device: &self.device, idle: &self.idle_stages }
    }

    /// Makes the stages now, so that a later transfer's time does not include that.
    pub fn pin_stages(&self) -> Result<()> {
        let mut ring = self.ring();
        (0..STAGES).filter(|_| !self.info.is_processor).try_for_each(|n| ring.stage(n).map(drop))
    }

    /// Uploads the input to the beginning of the buffer, after all queued work. It waits for the
    /// copy only if the input is pinned or secret.
    pub fn write(&self, buffer: &Buffer, input: &Input<'_>) -> Result<()> {
        self.device.with_transfers(|transfers| {
            self.start_upload(
                transfers,
                &mut self.ring(),
                Queue::Compute,
                input,
                0..input.bytes(),
                buffer,
            )
        })
    }

    /// The input's bytes, if the device can copy them from where they lie.
    pub(super) fn pinned_bytes<'a>(&self, input: &Input<'a>) -> Option<&'a [u8]> {
        input.as_bytes().filter(|bytes| self.device.is_pinned(bytes))
    }

    /// Checks a range of the input, and queues its copy to the start of the buffer.
    pub(super) fn start_upload<'a>(
        &self,
        transfers: &mut Transfers<'a>,
        ring: &mut Ring<'_>,
        queue: Queue,
        input: &'a Input<'_>,
        range: Range<usize>,
        buffer: &Buffer,
    ) -> Result<()> {
        if self.info.is_processor || range.is_empty() {
            let fill = &mut |place: &mut [u8]| input.fill(range.start, place);
            return self.device.map(buffer, range.len(), Direction::ToDevice, fill);
        }
        if let Some(bytes) = self.pinned_bytes(input) {
            // No kernel reads the buffer unless the check passes, so the two can overlap.
            transfers.upload(queue, &bytes[range.clone()], buffer)?;
            return input.check(range);
        }
        let length = piece_bytes(input.bytes(), input.record_bytes);
        (0..range.len()).step_by(length).try_for_each(|start| {
            let (piece, number) = (start..range.len().min(start + length), ring.advance());
            ring.wipe_later(number, if input.is_secret { piece.len() } else { 0 });
            let stage = ring.stage(number)?;
            input.fill(range.start + start, &mut stage.bytes()?[..piece.len()])?;
            stage.start_copy(queue, Direction::ToDevice, buffer, piece)
        })
    }
}
