use serde::{Deserialize, Serialize};
use sysinfo::System;

use crate::device::{DeviceId, DeviceInfo, host};

pub const FORMAT_VERSION: u32 = 1;

/// Where and how a run was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub format_version: u32,
    pub fieldbench_version: String,
    /// In RFC 3339.
    pub started: String,
    pub seed: u64,
    pub machine: Machine,
    pub devices: Vec<DeviceInfo>,
    /// The workloads' own keys in this run, each of which is a column of the CSV.
    pub keys: Vec<String>,
}

/// It has no host name or user name, so that a run folder can be published as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub system: String,
    pub kernel: String,
    pub architecture: String,
    pub processor: String,
    pub cores: u32,
    pub memory_bytes: u64,
}

impl Description {
    pub fn here_and_now(seed: u64, devices: &[DeviceInfo], keys: Vec<String>) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            fieldbench_version: env!("CARGO_PKG_VERSION").into(),
            started: format!("{:.0}", jiff::Timestamp::now()),
            seed,
            machine: Machine {
                system: System::long_os_version().unwrap_or_default(),
                kernel: System::kernel_version().unwrap_or_default(),
                architecture: System::cpu_arch(),
                processor: host().name.clone(),
                cores: host().compute_units,
                memory_bytes: host().memory_bytes,
            },
            devices: devices.to_vec(),
            keys,
        }
    }

    /// The device's name, with its selector where its API has two of that name.
    pub fn device_name(&self, id: DeviceId) -> String {
        let Some(device) = self.devices.iter().find(|device| device.id == id) else {
            return id.to_string();
        };
        let is_twin = |other: &DeviceInfo| {
            other.id != id && other.id.backend == id.backend && other.name == device.name
        };
        match self.devices.iter().any(is_twin) {
            true => format!("{} ({id})", device.name),
            false => device.name.clone(),
        }
    }
}
