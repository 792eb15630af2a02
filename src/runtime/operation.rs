//! What an engine can run.

use std::ops::Range;

use super::{Key, Plan, Tuning, TuningClass};
use crate::{Error, Result, device::DeviceInfo};

/// The sizes of an operation's data. The output is a row of records of one size.
pub struct Layout {
    /// The size of each input.
    pub input_bytes: Vec<u64>,
    /// How many records the output has.
    pub records: u64,
    /// The size of each record.
    pub record_bytes: usize,
    /// What throughput counts.
    pub items: u64,
}

impl Layout {
    /// The size of the output.
    pub fn output_bytes(&self) -> u64 {
        self.records * self.record_bytes as u64
    }

    /// The sizes of the inputs and of the output.
    pub fn data_bytes(&self) -> Vec<u64> {
        [&self.input_bytes[..], &[self.output_bytes()]].concat()
    }

    /// For a part of `whole` with that many records or terms, the bytes of each input for one of them.
    /// An input that goes whole to each part has 0.
    pub(super) fn strides(&self, whole: &Self, count: u64) -> Vec<usize> {
        let sizes = self.input_bytes.iter().zip(&whole.input_bytes);
        sizes.map(|(part, whole)| if part < whole { (part / count) as usize } else { 0 }).collect()
    }
}

/// What the members of an engine of several devices divide among them.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Axis {
    /// The output's records, as for [`Operation::with_records`].
    Records,
    /// This many independent columns. Each input has rows as long as the output's records, and a
    /// column holds whole records of each [`Input`](super::Input) and of the [`Output`](super::Output).
    Columns(u64),
    /// The terms of a sum. An input is either the same for all terms, or holds as many bytes for each.
    Terms {
        /// How many there are.
        count: u64,
        /// Makes the whole output from those of the shares.
        add: fn(&[&[u8]], &mut [u8]),
    },
}

/// A computation at fixed sizes, from some inputs to one output.
pub trait Operation: Send + Sync {
    /// The sizes of its inputs and its output.
    fn layout(&self) -> Layout;

    /// The kernels and launches for this device. Planning must be quick, and must allocate little.
    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan>;

    /// Works out the whole output on the host's cores. This is what `cpu` runs, and what kernels are
    /// checked against.
    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()>;

    /// Whether `run_on_host` ends sooner than the kernels would on this processor, their launches
    /// included. [`Engine::best`](super::Engine::best) then takes it, so it must keep secrets as they do.
    fn is_faster_on_host(&self, _processor: &DeviceInfo) -> bool {
        false
    }

    /// The settings that `plan` reads, besides `work_group_size`. An engine refuses any other.
    fn tuning_keys(&self) -> Vec<Key> {
        Vec::new()
    }

    /// The same operation on this many records, if its records are independent. An engine can then
    /// run it in parts. An input must either be the same for all records, or hold as many bytes for each.
    fn with_records(&self, _records: u64) -> Option<Self>
    where
        Self: Sized,
    {
        None
    }

    /// What a winner of `tune --save` is stored and looked up by. With `None` it has no winners.
    fn tuning_class(&self) -> Option<TuningClass> {
        None
    }

    /// What [`with_share`](Self::with_share) counts.
    fn axis(&self) -> Axis {
        Axis::Records
    }

    /// The same operation on this range of its axis, for one of several devices.
    fn with_share(&self, range: Range<u64>) -> Option<Self>
    where
        Self: Sized,
    {
        self.with_records(range.end - range.start)
    }

    /// Roughly how many work-items one record keeps busy. Parts are large enough to fill the device.
    fn work_items_per_record(&self) -> u64 {
        1
    }
}

impl dyn Operation + '_ {
    /// The plan, unless it or the data is beyond the device's limits.
    pub(crate) fn fitting_plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        if tuning.work_group_size > Some(device.max_group_size) {
            let most = device.max_group_size;
            return Err(Error::Unsupported(format!(
                "the device allows {most} work-items in a group"
            )));
        }
        let plan = self.plan(tuning, device)?;
        plan.check_fit(&self.layout().data_bytes(), device)?;
        Ok(plan)
    }
}
