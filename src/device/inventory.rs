use std::{path::Path, sync::LazyLock};

use serde::{Deserialize, Serialize};
use strum::VariantArray;
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use super::{Backend, DeviceId, DeviceInfo, Selector, cgroup};
use crate::{Error, Result};

/// The devices of this machine, and what keeps others from showing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inventory {
    /// Those that can be opened.
    pub devices: Vec<DeviceInfo>,
    /// Why others that a user might expect are not among them.
    pub missing: Vec<Missing>,
}

/// Why an API shows no device, or not all.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Missing {
    /// The API that lacks a device.
    pub backend: Backend,
    /// The cause and the fix.
    pub advice: String,
    /// True when the hardware is there, so that the user would expect rows from it.
    pub unexpected: bool,
}

impl Inventory {
    /// Asks only the drivers that the selectors need, since starting one takes time.
    pub fn list(selectors: &[Selector]) -> Self {
        let mut inventory = Self::default();
        let is_wanted = |backend: &&Backend| selectors.iter().any(|s| s.covers(**backend));
        for backend in Backend::VARIANTS.iter().filter(is_wanted) {
            let of_host = || Vec::from_iter((*backend == Backend::Cpu).then(|| host().clone()));
            let (devices, missing) =
                backend.api().map_or_else(|| (of_host(), vec![]), |api| (api.list)());
            inventory.devices.extend(devices);
            inventory.missing.extend(missing);
        }
        for selector in selectors {
            if let Selector::One(id @ DeviceId { backend: Backend::Multi, .. }) = *selector
                && inventory.devices.iter().all(|device| device.id != id)
            {
                inventory.devices.extend(DeviceInfo::of_several(id, &inventory.devices));
            }
        }
        inventory
    }

    /// The devices that the selectors name. Each selector must name at least one.
    pub fn select(&self, selectors: &[Selector]) -> Result<Vec<DeviceInfo>> {
        let needed = selectors.iter().flat_map(|&selector| match selector {
            Selector::One(id) => id.members().into_iter().map(Selector::One).collect(),
            _ => vec![selector],
        });
        for selector in needed {
            if !self.devices.iter().any(|device| selector.matches(device.id)) {
                return Err(self.lacks(&selector));
            }
        }
        let named = |device: &&DeviceInfo| selectors.iter().any(|s| s.matches(device.id));
        Ok(self.devices.iter().filter(named).cloned().collect())
    }

    /// The device that is likely to be the fastest of those that the selector names.
    pub fn best(selector: &Selector) -> Result<DeviceInfo> {
        if let Selector::One(DeviceId { backend: Backend::Multi, .. }) = selector {
            return Ok(Self::list(&[*selector]).select(&[*selector])?.swap_remove(0));
        }
        let mut seen = Self::default();
        // A card makes it needless to start the later drivers.
        for &backend in Backend::VARIANTS.iter().filter(|&&backend| selector.covers(backend)) {
            let Self { devices, missing } = Self::list(&[Selector::Backend(backend)]);
            seen.devices.extend(devices.into_iter().filter(|device| selector.matches(device.id)));
            seen.missing.extend(missing);
            if let Some(card) = seen.devices.iter().find(|device| !device.is_processor) {
                return Ok(card.clone());
            }
        }
        let best = seen.devices.iter().min_by_key(|device| device.id.backend == Backend::Cpu);
        best.cloned().ok_or_else(|| seen.lacks(selector))
    }

    fn lacks(&self, selector: &Selector) -> Error {
        let missing = self.missing.iter().rfind(|missing| selector.covers(missing.backend));
        match missing {
            Some(Missing { advice, .. }) => {
                Error::NoDevice { selector: selector.to_string(), advice: advice.clone() }
            }
            None => Error::no_device(selector),
        }
    }
}

pub fn host() -> &'static DeviceInfo {
    static HOST: LazyLock<DeviceInfo> = LazyLock::new(describe_host);
    &HOST
}

impl DeviceInfo {
    /// What the rows of outside programs have as their device.
    pub fn of_commands() -> Self {
        let id = DeviceId { backend: Backend::Command, index: 0 };
        Self { id, driver: "outside programs".into(), timer_resolution_ns: 1, ..host().clone() }
    }
}

fn describe_host() -> DeviceInfo {
    let system = System::new_with_specifics(
        RefreshKind::nothing()
            .with_cpu(CpuRefreshKind::nothing())
            .with_memory(MemoryRefreshKind::nothing().with_ram()),
    )
    .ok();
    let installed = system.as_ref().map_or(u64::MAX, System::total_memory);
    let memory_bytes = installed.min(cgroup::memory_limit(Path::new("/")).unwrap_or(u64::MAX));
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
