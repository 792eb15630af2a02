use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use super::{Backend, DeviceId, DeviceInfo, Selector, cuda, opencl};
use crate::{Error, Result};

/// The devices of this machine, and what keeps others from showing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inventory {
    pub devices: Vec<DeviceInfo>,
    pub missing: Vec<Missing>,
}

/// Why an API shows no device, or not all.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Missing {
    pub backend: Backend,
    /// The cause and the fix.
    pub advice: String,
    /// True when the hardware is there, so that the user would expect rows from it.
    pub unexpected: bool,
}

const NO_NVIDIA_ICD: &str = "CUDA sees a card that OpenCL does not, most likely because no ICD \
    file names NVIDIA's library. Write `libnvidia-opencl.so.1` to /etc/OpenCL/vendors/nvidia.icd, \
    or to nvidia.icd in a folder that OCL_ICD_VENDORS names.";

impl Inventory {
    /// Asks only the drivers that the selectors need, since starting one takes time.
    pub fn list(selectors: &[Selector]) -> Self {
        let wanted = |backend| selectors.iter().any(|selector| selector.covers(backend));
        let mut inventory = Self::default();
        if wanted(Backend::Cpu) {
            inventory.devices.push(host().clone());
        }
        if wanted(Backend::Cuda) {
            inventory.add(cuda::devices());
        }
        if wanted(Backend::OpenCl) {
            inventory.add(opencl::devices());
            let sees_nvidia = |device: &DeviceInfo| {
                device.id.backend == Backend::OpenCl && device.compute_capability.is_some()
            };
            if !inventory.devices.iter().any(sees_nvidia) && cuda::sees_a_card() {
                inventory.missing.push(Missing {
                    backend: Backend::OpenCl,
                    advice: NO_NVIDIA_ICD.into(),
                    unexpected: true,
                });
            }
        }
        inventory
    }

    fn add(&mut self, found: Result<Vec<DeviceInfo>, Missing>) {
        match found {
            Ok(devices) => self.devices.extend(devices),
            Err(missing) => self.missing.push(missing),
        }
    }

    /// The devices that the selectors name. Each selector must name at least one.
    pub fn select(&self, selectors: &[Selector]) -> Result<Vec<DeviceInfo>> {
        for selector in selectors {
            if !self.devices.iter().any(|device| selector.matches(device.id)) {
                let missing = self.missing.iter().rfind(|m| selector.covers(m.backend));
                let advice = missing.map_or("`fieldbench devices` lists them.", |m| &m.advice);
                return Err(Error::Input(format!("there is no device `{selector}`. {advice}")));
            }
        }
        let named = |device: &&DeviceInfo| selectors.iter().any(|s| s.matches(device.id));
        Ok(self.devices.iter().filter(named).cloned().collect())
    }

    /// The device that is likely to be the fastest of those that the selector names.
    pub fn best(selector: &Selector) -> Result<DeviceInfo> {
        if *selector == Selector::All
            && let Ok(card) = Self::best(&Selector::Backend(Backend::Cuda))
        {
            return Ok(card);
        }
        let mut devices = Self::list(&[*selector]).select(&[*selector])?;
        devices.sort_by_key(|device| (device.is_processor, device.id.backend == Backend::Cpu));
        Ok(devices.swap_remove(0))
    }
}

pub fn host() -> &'static DeviceInfo {
    static HOST: LazyLock<DeviceInfo> = LazyLock::new(describe_host);
    &HOST
}

fn describe_host() -> DeviceInfo {
    let system = System::new_with_specifics(
        RefreshKind::nothing()
            .with_cpu(CpuRefreshKind::nothing())
            .with_memory(MemoryRefreshKind::nothing().with_ram()),
    )
    .ok();
    let memory_bytes = system.as_ref().map_or(u64::MAX, |system| {
        system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
    });
    let processor = system.as_ref().and_then(|system| system.cpus().first());
    DeviceInfo {
        id: DeviceId { backend: Backend::Cpu, index: 0 },
        name: processor.map_or("processor", |cpu| cpu.brand().trim()).into(),
        driver: "reference libraries".into(),
        is_processor: true,
        compute_units: rayon::current_num_threads() as u32,
        max_group_size: 1,
        memory_bytes,
        max_buffer_bytes: memory_bytes,
        local_bytes: 0,
        vector_lanes: 1,
        compute_capability: None,
        has_fp64: true,
        timer_resolution_ns: 50,
        pci_address: None,
    }
}
