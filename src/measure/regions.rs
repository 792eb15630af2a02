//! The parts of a case's memory, by what a run may do with them.

use std::ops::Range;

use super::open_device::guard_bytes;
use crate::{
    Result,
    device::DeviceInfo,
    runtime::{Arg, BoundPlan, Layout, Plan, Storage},
};

/// A range of one of a plan's buffers.
#[derive(Clone)]
pub struct Region {
    pub buffer: Arg,
    pub bytes: Range<usize>,
}

impl Region {
    pub fn of_output(bytes: Range<usize>) -> Self {
        Self { buffer: Arg::Output, bytes }
    }

    pub fn of<'a>(&self, plan: &'a BoundPlan<'_>) -> (&'a Storage, Range<usize>) {
        (plan.storage(self.buffer), self.bytes.clone())
    }

    /// Queues the writing of a byte over it.
    pub fn fill(&self, plan: &BoundPlan<'_>, byte: u8) -> Result<()> {
        plan.context.device.fill(plan.storage(self.buffer).buffer(), byte, self.bytes.clone())
    }
}

#[derive(Default)]
pub struct Regions {
    /// Filled with a poison before each run.
    pub poisoned: Vec<Region>,
    /// Ranges of the output that are copied from the first input before each run.
    pub restored: Vec<Range<usize>>,
    pub outputs: Vec<Region>,
    /// What no run may change, each with the words for a write to it.
    pub read_only: Vec<(Region, String)>,
    pub guards: Vec<Region>,
}

impl Regions {
    pub fn of_plan(plan: &Plan, layout: &Layout, device: &DeviceInfo) -> Self {
        let mut all = Self::default();
        let mut add = |buffer, bytes: usize, name: String| {
            let guard = Region { buffer, bytes: bytes..bytes + guard_bytes(device, bytes) };
            let whole = Region { buffer, bytes: 0..bytes };
            match buffer {
                // No kernel can reach what lies on the host.
                Arg::Input(index) if plan.host_inputs.contains(&index) => return,
                Arg::Output if plan.host.is_some() => return,
                Arg::Input(_) | Arg::Table(_) => all.read_only.push((whole, format!("to {name}"))),
                Arg::Output if !plan.parts.is_empty() => {}
                _ if plan.kept_scratch.contains(&buffer) => {}
                _ => all.poisoned.push(whole),
            }
            if !matches!(buffer, Arg::Table(_)) {
                all.read_only.push((guard.clone(), format!("past the end of {name}")));
                all.guards.push(guard);
            }
        };
        for (index, &bytes) in layout.input_bytes.iter().enumerate() {
            add(Arg::Input(index), bytes as usize, format!("input {index}"));
        }
        for (index, table) in plan.tables.iter().enumerate() {
            add(Arg::Table(index), table.bytes, format!("table {index}"));
        }
        for (index, &bytes) in plan.scratch.iter().enumerate() {
            add(Arg::Scratch(index), bytes, format!("scratch buffer {index}"));
        }
        let output_bytes = layout.output_bytes() as usize;
        add(Arg::Output, output_bytes, "the output".into());
        all.outputs.push(Region::of_output(0..output_bytes));
        for part in &plan.parts {
            match part.is_write_only {
                true => all.poisoned.push(Region::of_output(part.bytes.clone())),
                false => all.restored.push(part.bytes.clone()),
            }
        }
        all
    }
}
