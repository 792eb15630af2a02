use std::fmt;

use serde::{Deserialize, Serialize};

use super::Backend;
use crate::{Error, Result};

const MIN_GPU_GROUP_SIZE: u32 = 32;
const MAX_COMPUTE_UNITS: u32 = 1 << 14;

/// A device's place in its API's list, written as `cuda:0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DeviceId {
    /// The API that lists it.
    pub backend: Backend,
    /// Its place in that list, from 0. That of a [`Backend::Multi`] stands for its members.
    pub index: usize,
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.backend {
            Backend::Multi => {
                let members = Vec::from_iter(self.members().iter().map(Self::to_string));
                write!(f, "{}", members.join("+"))
            }
            backend if !backend.has_kernels() => write!(f, "{backend}"),
            backend => write!(f, "{backend}:{}", self.index),
        }
    }
}

/// What workloads choose their kernels by, and what a run records of a device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeviceInfo {
    /// What `--device` calls it.
    #[serde(flatten)]
    pub id: DeviceId,
    /// Its model, as the driver tells it.
    pub name: String,
    /// The driver and its version.
    pub driver: String,
    /// True for `cpu`, and for OpenCL on the host's cores.
    pub is_processor: bool,
    /// Multiprocessors of a GPU, or threads of a processor.
    pub compute_units: u32,
    /// The most work-items in a group.
    pub max_group_size: u32,
    /// All of its memory.
    pub memory_bytes: u64,
    /// The size of its largest buffer.
    pub max_buffer_bytes: u64,
    /// The local memory that a kernel can declare.
    pub local_bytes: u64,
    /// How many 64-bit words a vector register holds; 1 on a GPU.
    pub vector_lanes: u32,
    /// Set on NVIDIA cards, which take PTX through either API: 90 stands for 9.0.
    pub compute_capability: Option<u32>,
    /// Whether kernels may use `double`.
    #[serde(default)]
    pub has_fp64: bool,
    /// One tick of its timer.
    pub timer_resolution_ns: u64,
    /// Such as `0000:3b:00.0`, where the driver tells. It is the same through either API.
    #[serde(default)]
    pub pci_address: Option<String>,
}

impl DeviceInfo {
    /// The step between two samples that are each the mean of `batch` runs.
    pub(crate) fn tick_ns(&self, batch: u32) -> f64 {
        self.timer_resolution_ns as f64 / f64::from(batch.max(1))
    }

    /// Refuses figures that no device has, since kernels and plans are not written for them.
    pub(crate) fn check(&self) -> Result<()> {
        let min_group_size = if self.is_processor { 1 } else { MIN_GPU_GROUP_SIZE };
        let fault = match () {
            () if ![1, 2, 4, 8, 16].contains(&self.vector_lanes) => {
                "`vector_lanes` must be 1, 2, 4, 8 or 16"
            }
            () if self.vector_lanes > 1 && !self.is_processor => {
                "only a processor has `vector_lanes` above 1"
            }
            () if !(1..=MAX_COMPUTE_UNITS).contains(&self.compute_units) => {
                "`compute_units` must be from 1 to 2^14"
            }
            () if self.max_group_size < min_group_size => {
                "`max_group_size` must be at least 1, and on a GPU 32"
            }
            () => return Ok(()),
        };
        Err(Error::Input(format!("the description of {} is not valid: {fault}", self.id)))
    }

    /// The work-group size for a caller who names none.
    pub fn default_group_size(&self) -> u32 {
        let size = if self.is_processor { 4 } else { 128 };
        size.min(self.max_group_size)
    }

    /// The sizes that a config without `work_group_size` tries.
    pub fn group_size_sweep(&self) -> Vec<u32> {
        let sizes: &[u32] = match self.is_processor {
            true => &[4, 16, 64],
            false => &[32, 64, 128, 256, 512],
        };
        let mut sweep: Vec<u32> = sizes.iter().map(|&s| s.min(self.max_group_size)).collect();
        sweep.dedup();
        sweep
    }

    /// A GPU that takes only standard OpenCL, with the least limits that are common.
    pub fn model_plain_gpu() -> Self {
        Self {
            name: "any OpenCL GPU".into(),
            compute_capability: None,
            compute_units: 32,
            max_group_size: 256,
            ..Self::model_h100(Backend::OpenCl)
        }
    }

    /// A card, for planning and compiling kernels where there is none to run them on.
    pub fn model_h100(backend: Backend) -> Self {
        Self {
            id: DeviceId { backend, index: 0 },
            name: "NVIDIA H100".into(),
            driver: String::new(),
            is_processor: false,
            compute_units: 132,
            max_group_size: 1024,
            memory_bytes: 80 << 30,
            max_buffer_bytes: 80 << 30,
            local_bytes: 48 << 10,
            vector_lanes: 1,
            compute_capability: Some(90),
            has_fp64: true,
            timer_resolution_ns: 500,
            pci_address: None,
        }
    }
}

pub(super) fn pci_address(domain: u32, bus: u32, slot: u32) -> String {
    format!("{domain:04x}:{bus:02x}:{slot:02x}.0")
}
