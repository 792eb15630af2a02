//! Finds and describes the CUDA cards.

use cudarc::driver::{
    result::{self, device},
    sys::{self, CUdevice_attribute as Attribute},
};

use super::nvrtc;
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

pub fn list() -> (Vec<DeviceInfo>, Vec<Missing>) {
    let none = |advice, unexpected| {
        (Vec::new(), vec![Missing { backend: Backend::Cuda, advice, unexpected }])
    };
    match card_count().map(|count| (0..count).map(describe).collect::<Result<_>>()) {
        Ok(Ok(devices)) => (devices, Vec::new()),
        Ok(Err(error)) => none(error.to_string(), true),
        Err(advice) => none(advice, false),
    }
}

pub fn describe(index: usize) -> Result<DeviceInfo> {
    let (nvrtc_major, nvrtc_minor) = nvrtc::version()?;
    let card = device::get(index as i32)?;
    // SAFETY: `card` came from the driver.
    let attribute = |which| unsafe { device::get_attribute(card, which) }.map(|value| value as u32);
    let mut version = 0;
    // SAFETY: as above, and `version` is writable.
    let memory_bytes = unsafe {
        sys::cuDriverGetVersion(&mut version).result()?;
        device::total_mem(card)? as u64
    };
    let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    Ok(DeviceInfo {
        id: DeviceId { backend: Backend::Cuda, index },
        name: device::get_name(card)?,
        driver: format!(
            "CUDA {}.{}, NVRTC {nvrtc_major}.{nvrtc_minor}",
            version / 1000,
            version % 1000 / 10
        ),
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
