//! Finds and describes the OpenCL devices.

use std::sync::OnceLock;

use opencl3::{
    device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device as ClDevice},
    error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED},
    platform::{Platform, get_platforms},
};

use crate::device::{Backend, DeviceId, DeviceInfo, info::pci_address, inventory::Missing};

const HOW_TO_INSTALL: &str = "Install your GPU's OpenCL driver, or PoCL to run on the processor \
    (Debian and Ubuntu: `apt-get install pocl-opencl-icd`).";

type Listing = Result<Vec<(ClDevice, DeviceInfo)>, ClError>;

/// Drivers fail or crash when two threads list them, so this happens once.
pub(super) fn listing() -> &'static Listing {
    static LISTING: OnceLock<Listing> = OnceLock::new();
    LISTING.get_or_init(|| {
        let mut found = Vec::new();
        for platform in get_platforms()? {
            for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
                let device = ClDevice::new(id);
                found.push((device, describe(&platform, &device, found.len())?));
            }
        }
        Ok(found)
    })
}

pub fn devices() -> Result<Vec<DeviceInfo>, Missing> {
    let cause = match listing() {
        Ok(found) if !found.is_empty() => {
            return Ok(found.iter().map(|(_, info)| info.clone()).collect());
        }
        Ok(_) => "No OpenCL driver lists a device.".into(),
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => "libOpenCL.so.1 does not load.".into(),
        Err(error) => format!("No OpenCL driver answers ({error})."),
    };
    Err(Missing {
        backend: Backend::OpenCl,
        advice: format!("{cause} {HOW_TO_INSTALL}"),
        unexpected: false,
    })
}

fn describe(platform: &Platform, device: &ClDevice, index: usize) -> Result<DeviceInfo, ClError> {
    // A simulator claims to be everything, and is of most use with a GPU's kernels.
    let is_processor =
        device.dev_type()? & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU) == CL_DEVICE_TYPE_CPU;
    let compute_capability = match device.extensions()?.contains("cl_nv_device_attribute_query") {
        true => Some(
            10 * device.compute_capability_major_nv()? + device.compute_capability_minor_nv()?,
        ),
        false => None,
    };
    Ok(DeviceInfo {
        id: DeviceId { backend: Backend::OpenCl, index },
        name: device.name()?.trim().into(),
        driver: format!("{} {}", platform.name()?, device.driver_version()?),
        is_processor,
        compute_units: device.max_compute_units()?,
        max_group_size: device.max_work_group_size()? as u32,
        memory_bytes: device.global_mem_size()?,
        max_buffer_bytes: device.max_mem_alloc_size()?,
        local_bytes: device.local_mem_size()?,
        vector_lanes: match is_processor {
            true => device.max_preferred_vector_width_long()?.max(1),
            false => 1,
        },
        compute_capability,
        has_fp64: device.extensions()?.contains("cl_khr_fp64"),
        timer_resolution_ns: device.profiling_timer_resolution()? as u64,
        pci_address: (device.pcibusinfokhr_intel().ok())
            .map(|place| pci_address(place.pci_domain, place.pci_bus, place.pci_device)),
    })
}
