//! Finds and describes the CUDA cards.

use cudarc::driver::{
    result::{self, device},
    sys::{self, CUdevice_attribute as Attribute},
};

use super::nvrtc_library::Nvrtc;
use crate::{
    Result,
    device::{Backend, DeviceId, DeviceInfo, info::pci_address, inventory::Missing},
};

/// The resolution that the driver's manual gives for event times.
const EVENT_RESOLUTION_NS: u64 = 500;

/// The number of cards, or why there are none.
pub fn card_count() -> Result<usize, String> {
    // SAFETY: this only tries to load the library, without which cudarc would panic.
    if !unsafe { sys::is_culib_present() } {
        return Err("libcuda.so.1 does not load. CUDA needs an NVIDIA card and its driver.".into());
    }
    match result::init().and_then(|()| device::get_count()) {
        Ok(count) if count > 0 => Ok(count as usize),
        Ok(_) => Err("NVIDIA's driver sees no card.".into()),
        Err(error) => Err(format!("NVIDIA's driver sees no card ({:?}).", error.0)),
    }
}

pub fn sees_a_card() -> bool {
    card_count().is_ok()
}

/// A card that no NVRTC fits is left out, so that the next device is taken.
pub fn list() -> (Vec<DeviceInfo>, Vec<Missing>) {
    let missing = |advice, unexpected| Missing { backend: Backend::Cuda, advice, unexpected };
    let count = match card_count() {
        Ok(count) => count,
        Err(advice) => return (Vec::new(), vec![missing(advice, false)]),
    };
    let (mut devices, mut all_missing) = (Vec::new(), Vec::new());
    for index in 0..count {
        match describe(index) {
            Ok(device) => devices.push(device),
            Err(error) => {
                all_missing.push(missing(format!("Card {index} is left out. {error}"), true))
            }
        }
    }
    (devices, all_missing)
}

/// The major and minor version of CUDA that the driver has.
pub fn driver_version() -> Result<(i32, i32)> {
    let mut version = 0;
    // SAFETY: `version` is writable.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    Ok((version / 1000, version % 1000 / 10))
}

pub fn describe(index: usize) -> Result<DeviceInfo> {
    let card = device::get(index as i32)?;
    // SAFETY: `card` came from the driver.
    let attribute = |which| unsafe { device::get_attribute(card, which) }.map(|value| value as u32);
    // SAFETY: as above.
    let memory_bytes = unsafe { device::total_mem(card) }? as u64;
    let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let (driver_major, driver_minor) = driver_version()?;
    let (nvrtc_major, nvrtc_minor) =
        Nvrtc::fitting(10 * major + minor, Some(driver_major))?.version;
    Ok(DeviceInfo {
        id: DeviceId { backend: Backend::Cuda, index },
        name: device::get_name(card)?,
        driver: format!("CUDA {driver_major}.{driver_minor}, NVRTC {nvrtc_major}.{nvrtc_minor}"),
        is_processor: false,
        compute_units: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        max_group_size: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        memory_bytes,
        max_buffer_bytes: memory_bytes,
        local_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?.into(),
        vector_lanes: 1,
        compute_capability: Some(10 * major + minor),
        has_fp64: true,
        timer_resolution_ns: EVENT_RESOLUTION_NS,
        pci_address: Some(pci_address(
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?,
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?,
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?,
        )),
    })
}
