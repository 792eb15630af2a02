//! Copies some rows and columns of a matrix of 32-bit words.

use super::{Arg, Launch, Layout, Operation, Plan, Tuning};
use crate::{
    Result,
    device::{DeviceInfo, Program},
};

const WORD_BYTES: usize = size_of::<u32>();

/// Copies `rows` rows of `width` words, of which the first is at `start`. All sizes are in 32-bit
/// words.
#[derive(Clone, Copy, PartialEq)]
pub struct Slice {
    pub source_words: usize,
    /// The distance from the start of one row of the source to the start of the next.
    pub pitch: usize,
    pub start: usize,
    pub rows: usize,
    pub width: usize,
}

impl Program {
    /// The kernel that copies a part of a device matrix.
    pub fn slice() -> Self {
        Self::new("common/slice")
    }
}

impl Slice {
    /// The slice that covers a whole matrix.
    pub fn whole(rows: usize, width: usize) -> Self {
        Self { source_words: rows * width, pitch: width, start: 0, rows, width }
    }

    /// Adds the copy to a plan. In the target, row i is written at `start + i * pitch`.
    pub fn add_to(
        &self,
        plan: &mut Plan,
        device: &DeviceInfo,
        source: Arg,
        (target, start, pitch): (Arg, usize, usize),
    ) {
        let count = self.rows * self.width;
        let sizes = [self.start, self.pitch, start, pitch, self.width, count];
        let args = [source, target].into_iter().chain(sizes.map(|size| Arg::Word(size as u64)));
        let (program, group_size) =
            (plan.add_program(Program::slice()), device.max_group_size.min(256));
        plan.launches.push(Launch::over(
            count as u64,
            group_size,
            program,
            "slice_copy",
            args.collect(),
        ));
    }
}

impl Operation for Slice {
    fn layout(&self) -> Layout {
        let (input_bytes, rows) = (vec![(WORD_BYTES * self.source_words) as u64], self.rows as u64);
        Layout { input_bytes, records: rows, record_bytes: WORD_BYTES * self.width, items: rows }
    }

    fn plan(&self, _: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let mut plan = Plan::default();
        self.add_to(&mut plan, device, Arg::Input(0), (Arg::Output, 0, self.width));
        Ok(plan)
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        let rows = inputs[0][WORD_BYTES * self.start..].chunks(WORD_BYTES * self.pitch);
        for (place, row) in output.chunks_mut(WORD_BYTES * self.width).zip(rows) {
            place.copy_from_slice(&row[..place.len()]);
        }
        Ok(())
    }
}
