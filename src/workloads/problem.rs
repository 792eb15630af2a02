use std::time::Duration;

use rayon::prelude::*;

use super::Tuning;
use crate::{
    Block, Result,
    device::{DeviceInfo, Plan},
};

/// The sizes of a problem's data. The output is a row of records of one size.
pub struct Layout {
    pub input_bytes: Vec<u64>,
    pub records: u64,
    pub record_bytes: usize,
    /// What throughput counts.
    pub items: u64,
}

impl Layout {
    pub fn output_bytes(&self) -> u64 {
        self.records * self.record_bytes as u64
    }

    /// The sizes of the inputs and of the output.
    pub fn data_bytes(&self) -> Vec<u64> {
        [&self.input_bytes[..], &[self.output_bytes()]].concat()
    }
}

/// A workload at fixed sizes: one right output for each input.
pub trait Problem: Send + Sync {
    fn layout(&self) -> Layout;

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan>;

    fn random_inputs(&self, seed: u64) -> Vec<Block>;

    /// Works out the whole output on all cores.
    fn reference(&self, inputs: &[&[u8]], output: &mut [u8]) {
        let records = output.par_chunks_mut(self.layout().record_bytes).enumerate();
        records.for_each(|(index, record)| self.expected_record(index as u64, inputs, &[], record));
    }

    fn reference_library(&self) -> &'static str;

    /// Roughly what `reference` takes on one core.
    fn reference_cost(&self) -> Duration;

    /// Works out one record. It may build on the records of `output` that come after it.
    fn expected_record(&self, index: u64, inputs: &[&[u8]], output: &[u8], record: &mut [u8]);

    /// The stretches of records that a sampled check must each draw from, and include the ends of.
    fn strata(&self) -> Vec<std::ops::Range<u64>> {
        std::iter::once(0..self.layout().records).collect()
    }
}

impl dyn Problem + '_ {
    /// The plan, unless it or the data is beyond the device's limits.
    pub(crate) fn fitting_plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let plan = self.plan(tuning, device)?;
        plan.check_fit(&self.layout().data_bytes(), device)?;
        Ok(plan)
    }
}
