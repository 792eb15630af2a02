//! Checks on the device that each number of a list is below a limit.
//!
//! The host's cores read memory hardly faster than the bus copies it. So a check on the host would
//! slow down a batch that is uploaded straight from pinned memory.

use bytemuck::cast_slice;

use super::{Arg, Launch, Layout, Operation, Plan, Tuning};
use crate::{
    Result,
    device::{DeviceInfo, Program},
};

pub const FLAG_BYTES: usize = size_of::<u32>();

/// Checks `count` numbers against a limit. The output is a flag, which any number that is not below
/// the limit sets. The kernel never clears it.
#[derive(Clone, PartialEq)]
pub struct RangeCheck {
    /// The limit in 32-bit digits, lowest first. Each number has the same number of digits.
    pub limit: Vec<u32>,
    pub count: u64,
}

impl Program {
    /// The kernel that compares numbers with a limit, which is given in 32-bit digits, lowest first.
    pub fn range_check(limit: &[u32]) -> Self {
        let digits = Vec::from_iter(limit.iter().map(|digit| format!("{digit}U")));
        Self::new("common/range_check")
            .define("DIGITS", limit.len())
            .define("LIMIT", digits.join(","))
    }
}

impl Operation for RangeCheck {
    fn layout(&self) -> Layout {
        let input_bytes = vec![self.count * size_of_val(&self.limit[..]) as u64];
        Layout { input_bytes, records: 1, record_bytes: FLAG_BYTES, items: self.count }
    }

    fn plan(&self, _: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let args = vec![Arg::Input(0), Arg::Output, Arg::Word(self.count)];
        let launch =
            Launch::over(self.count, device.max_group_size.min(256), 0, "range_check", args);
        let programs = vec![Program::range_check(&self.limit)];
        Ok(Plan { programs, launches: vec![launch], ..Plan::default() })
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        let mut numbers = cast_slice::<_, u32>(inputs[0]).chunks(self.limit.len());
        output[0] |=
            u8::from(numbers.any(|digits| digits.iter().rev().ge(self.limit.iter().rev())));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Engine,
        runtime::{BoundPlan, Input},
    };

    #[test]
    fn only_a_number_at_or_above_the_limit_sets_the_flag() {
        let engine = Engine::open("opencl").unwrap();
        let context = engine.context().unwrap();
        let check = RangeCheck { limit: vec![5, u32::MAX - 1, 7], count: 300 };
        let prepared = engine.prepare(context, &check).unwrap();
        for (number, is_out) in [
            ([4, u32::MAX - 1, 7], false),
            ([u32::MAX, u32::MAX - 2, 7], false),
            ([u32::MAX, u32::MAX, 6], false),
            ([5, u32::MAX - 1, 7], true),
            ([0, u32::MAX, 7], true),
            ([0, 0, 8], true),
        ] {
            for place in [0, 299] {
                let mut numbers = [[0u32; 3]; 300];
                numbers[place] = number;
                let input = context.upload(&Input::copy(&numbers)).unwrap();
                let flag = context.upload(&Input::copy(&[0u32])).unwrap();
                BoundPlan::new(context, prepared.clone(), &[input], flag.clone(), Vec::new())
                    .and_then(|mut bound| bound.start().map(drop))
                    .unwrap();
                let mut on_host = [0; FLAG_BYTES];
                check.run_on_host(&[cast_slice(&numbers)], &mut on_host).unwrap();
                assert_eq!(on_host, u32::from(is_out).to_le_bytes(), "{number:?}");
                assert_eq!(context.to_host(&flag).unwrap()[..], on_host, "{number:?}");
            }
        }
    }
}
