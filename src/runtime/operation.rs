//! The trait `Operation`, which describes a computation that an engine can run.

use std::ops::Range;

use super::{Key, Plan, Tuning, TuningClass};
use crate::{Error, Result, device::DeviceInfo};

/// The sizes of an operation's inputs and output. The output is a list of records of equal size,
/// such as digests or rows.
pub struct Layout {
    /// The size of each input, in bytes.
    pub input_bytes: Vec<u64>,
    /// How many records the output has.
    pub records: u64,
    /// The size of each output record, in bytes.
    pub record_bytes: usize,
    /// The number of items that throughput is counted in.
    pub items: u64,
}

impl Layout {
    /// The size of the output, in bytes.
    pub fn output_bytes(&self) -> u64 {
        self.records * self.record_bytes as u64
    }

    /// The size of each input and then that of the output, in bytes.
    pub fn data_bytes(&self) -> Vec<u64> {
        [&self.input_bytes[..], &[self.output_bytes()]].concat()
    }

    /// The bytes that one record or term takes in each input, where `self` is a part of `whole`
    /// with `count` of them. It is 0 for an input that every part gets in full.
    pub(super) fn strides(&self, whole: &Self, count: u64) -> Vec<usize> {
        let sizes = self.input_bytes.iter().zip(&whole.input_bytes);
        sizes.map(|(part, whole)| if part < whole { (part / count) as usize } else { 0 }).collect()
    }
}

/// The dimension along which an operation is split among several devices.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Axis {
    /// The output's records, as for [`Operation::with_records`].
    Records,
    /// The columns of a matrix, of which there are this many. They must be independent. Each input
    /// has rows as long as the output's records, and a column holds whole records of each
    /// [`Input`](super::Input) and of the [`Output`](super::Output).
    Columns(u64),
    /// The terms of a sum. Each input is either shared by all terms, or has the same number of
    /// bytes for each term.
    Terms {
        /// The number of terms.
        count: u64,
        /// Adds up the devices' partial outputs, and writes the final output.
        add: fn(&[&[u8]], &mut [u8]),
    },
}

/// A computation at fixed sizes, from some inputs to one output.
pub trait Operation: Send + Sync {
    /// The sizes of its inputs and its output.
    fn layout(&self) -> Layout;

    /// Plans the kernels and launches for this device. It must be quick and allocate little,
    /// because a dry run calls it for every case.
    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan>;

    /// Computes the whole output on the host's cores. The device `cpu` runs this, and kernels are
    /// checked against it.
    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()>;

    /// Whether `run_on_host` is faster than launching and running the kernels on this processor. If
    /// so, [`Engine::best`](super::Engine::best) runs it instead, so it must protect secrets as
    /// well as the kernels do.
    fn is_faster_on_host(&self, _processor: &DeviceInfo) -> bool {
        false
    }

    /// The settings that `plan` reads, besides `work_group_size`. An engine refuses any other.
    fn tuning_keys(&self) -> Vec<Key> {
        Vec::new()
    }

    /// Returns the same operation on this many records, or `None` if the records are not
    /// independent. It lets an engine run the operation in parts. Each input must either be shared
    /// by all records, or have the same number of bytes for each record.
    fn with_records(&self, _records: u64) -> Option<Self>
    where
        Self: Sized,
    {
        None
    }

    /// The name and sizes under which `tune --save` stores this operation's best settings. With
    /// `None`, the operation never uses saved settings.
    fn tuning_class(&self) -> Option<TuningClass> {
        None
    }

    /// The dimension along which [`with_share`](Self::with_share) splits the operation.
    fn axis(&self) -> Axis {
        Axis::Records
    }

    /// Returns the same operation on this range of its [`axis`](Self::axis), as one device's share,
    /// or `None` if it cannot be split.
    fn with_share(&self, range: Range<u64>) -> Option<Self>
    where
        Self: Sized,
    {
        self.with_records(range.end - range.start)
    }

    /// Roughly how many work-items one record keeps busy. The engine uses it to make each part
    /// large enough to fill the device.
    fn work_items_per_record(&self) -> u64 {
        1
    }
}

impl dyn Operation + '_ {
    /// Makes the plan, and returns an error if it or the data exceeds the device's limits.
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
