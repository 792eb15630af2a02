//! Finds and describes the OpenCL devices.

use std::{env, sync::OnceLock};

use opencl3::{
    device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device as ClDevice},
    error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED},
    platform::{Platform, get_platforms},
};

use crate::{
    Error,
    device::{
        Backend, DeviceId, DeviceInfo,
        cache::{POCL, check_pocl_cache},
        cuda,
        info::pci_address,
        inventory::Missing,
    },
};

const HOW_TO_INSTALL: &str = "Install your GPU's OpenCL driver, or PoCL to run on the processor \
    (Debian and Ubuntu: `apt-get install pocl-opencl-icd`).";

const NO_NVIDIA_ICD: &str = "CUDA sees a card that OpenCL does not, most likely because no ICD \
    file names NVIDIA's library. Write `libnvidia-opencl.so.1` to /etc/OpenCL/vendors/nvidia.icd, \
    or to nvidia.icd in a folder that OCL_ICD_VENDORS names.";

type Listing = Result<Vec<(ClDevice, DeviceInfo)>, ClError>;

/// Khronos's loader cuts its list of drivers short, in the environment itself, as it reads it. The
/// programs that we start need the whole list.
fn platforms() -> Result<Vec<Platform>, ClError> {
    const DRIVERS: &str = "OCL_ICD_FILENAMES";
    let (before, platforms) = (env::var_os(DRIVERS), get_platforms());
    if let Some(before) = before.filter(|before| env::var_os(DRIVERS).as_ref() != Some(before)) {
        // SAFETY: replacing a variable's value swaps one pointer, and the old text is not freed.
        unsafe { env::set_var(DRIVERS, before) };
    }
    platforms
}

/// Drivers fail or crash when two threads list them, so this happens once.
pub(super) fn listing() -> &'static Listing {
    static LISTING: OnceLock<Listing> = OnceLock::new();
    LISTING.get_or_init(|| {
        let mut found = Vec::new();
        for platform in platforms()? {
            for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
                let device = ClDevice::new(id);
                found.push((device, describe(&platform, &device, found.len())?));
            }
        }
        Ok(found)
    })
}

pub fn list() -> (Vec<DeviceInfo>, Vec<Missing>) {
    let devices = Vec::from_iter(listing().iter().flatten().map(|(_, info)| info.clone()));
    let cause = match listing() {
        Ok(found) => found.is_empty().then(|| "No OpenCL driver lists a device.".into()),
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => Some("libOpenCL.so.1 does not load.".into()),
        Err(error) => Some(format!("No OpenCL driver answers ({error}).")),
    };
    let missing = |advice, unexpected| Missing { backend: Backend::OpenCl, advice, unexpected };
    let mut all_missing = Vec::from_iter(match pocl_fault(&devices) {
        Some(fault) => Some(missing(format!("{fault}. Without it PoCL lists no device."), true)),
        None => cause.map(|cause| missing(format!("{cause} {HOW_TO_INSTALL}"), false)),
    });
    if devices.iter().all(|device| device.compute_capability.is_none()) && cuda::sees_a_card() {
        all_missing.push(missing(NO_NVIDIA_ICD.into(), true));
    }
    (devices, all_missing)
}

/// Why PoCL is installed but lists no device, if its cache is the reason.
fn pocl_fault(devices: &[DeviceInfo]) -> Option<Error> {
    let is_pocl = |platform: &Platform| platform.name().is_ok_and(|name| name == POCL);
    let is_hidden = devices.iter().all(|device| !device.driver.starts_with(POCL))
        && get_platforms().ok()?.iter().any(is_pocl);
    is_hidden.then(check_pocl_cache)?.err()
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
