//! The memory of a user's kernels on the host, as a run starts and as it was last downloaded.

use super::{
    protocol::Failure,
    regions::{Region, Regions},
    subject::Subject,
};
use crate::{
    Block, Result,
    device::DeviceInfo,
    runtime::{Operation, Plan},
    user::{Answer, Instance},
};

pub struct CaseMemory {
    pub instance: Instance,
    pub start: Block,
    pub end: Block,
}

impl CaseMemory {
    /// Only a rival needs `inputs`, which are its problem's.
    pub fn new(instance: Instance, seed: u64, inputs: &[&[u8]]) -> Result<Self> {
        let start = instance.initial_memory(seed, inputs)?;
        Ok(Self { instance, end: Block::zeroed(start.len()), start })
    }

    /// The answer tells which inputs may change.
    pub fn regions(&self, answer: &Answer, plan: &Plan, device: &DeviceInfo) -> Regions {
        let mut regions = Regions::of_plan(plan, &self.instance.layout(), device);
        regions.poisoned.retain(|_| !plan.parts.is_empty());
        regions.outputs =
            self.instance.outputs().map(|buffer| Region::of_output(buffer.bytes.clone())).collect();
        let changing =
            self.instance.buffers.iter().filter(|buffer| Instance::may_change(buffer, answer));
        let changing = Vec::from_iter(changing.map(|buffer| buffer.bytes.clone()));
        regions.restored.retain(|bytes| changing.contains(bytes));
        // Guards and inputs lie between the buffers that may change.
        let starts = [0].into_iter().chain(changing.iter().map(|bytes| bytes.end));
        let ends = changing.iter().map(|bytes| bytes.start).chain([self.start.len()]);
        regions.read_only.extend(
            starts.zip(ends).map(|(start, end)| (Region::of_output(start..end), String::new())),
        );
        regions
    }

    pub fn check_stray_writes(
        &mut self,
        answer: &Answer,
        subject: &mut dyn Subject,
    ) -> Result<(), Failure> {
        if subject.stray_write()?.is_none() {
            return Ok(());
        }
        subject.read_output(&mut self.end)?;
        let note = self.instance.stray_write(answer, &self.start, &self.end);
        Err(Failure::wrong(note.unwrap_or("the kernel wrote far outside its buffers".into())))
    }
}
