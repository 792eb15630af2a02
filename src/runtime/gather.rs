//! Copies chosen rows of a matrix of 32-bit words.

use bytemuck::cast_slice;

use super::{Arg, Launch, Layout, Operation, Plan, Tuning};
use crate::{
    Result,
    device::{DeviceInfo, Program},
};

/// Copies chosen rows into a new matrix. The inputs are the matrix, and `count` row indices as
/// 64-bit words.
#[derive(Clone, PartialEq)]
pub struct Gather {
    pub source_bytes: usize,
    pub row_bytes: usize,
    pub count: usize,
}

impl Program {
    /// The kernel that copies chosen rows of a device matrix.
    pub fn gather() -> Self {
        Self::new("common/gather")
    }
}

impl Operation for Gather {
    fn layout(&self) -> Layout {
        let input_bytes =
            [self.source_bytes, self.count * size_of::<u64>()].map(|bytes| bytes as u64).into();
        Layout {
            input_bytes,
            records: self.count as u64,
            record_bytes: self.row_bytes,
            items: self.count as u64,
        }
    }

    fn plan(&self, _: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let width = (self.row_bytes / size_of::<u32>()) as u64;
        let words = self.count as u64 * width;
        let args =
            vec![Arg::Input(0), Arg::Input(1), Arg::Output, Arg::Word(width), Arg::Word(words)];
        let launch = Launch::over(words, device.max_group_size.min(256), 0, "gather_rows", args);
        Ok(Plan { programs: vec![Program::gather()], launches: vec![launch], ..Plan::default() })
    }

    /// The host may have to copy all of the source first, which at this size is still quicker than a launch.
    fn is_faster_on_host(&self, _: &DeviceInfo) -> bool {
        self.source_bytes <= 64 << 10
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        for (place, &row) in output.chunks_mut(self.row_bytes).zip(cast_slice::<_, u64>(inputs[1]))
        {
            place.copy_from_slice(&inputs[0][row as usize * self.row_bytes..][..self.row_bytes]);
        }
        Ok(())
    }
}
