//! What a device can do, as far as that decides which kernels it gets.

use super::{Backend, DeviceInfo, cache::POCL};

/// Operations choose their kernels by this, and never by a vendor or a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// Kernels may hold inline PTX, as on NVIDIA's cards through either API.
    pub inline_ptx: bool,
    /// Kernels may use `double`.
    pub fp64: bool,
    /// FP64 runs at half the rate of FP32, as on NVIDIA's data-centre cards.
    pub fast_fp64: bool,
    /// Tensor cores multiply matrices of bytes, in the shapes of NVIDIA's Ampere.
    pub byte_tensor_cores: bool,
    /// Work-groups can form clusters, and store asynchronously to each other's local memory.
    pub clusters: bool,
    /// Kernels may use `__int128`, and the hardware multiplies 64 by 64 bits.
    pub int128: bool,
    /// How many 64-bit words a vector register holds; 1 on a GPU.
    pub vector_lanes: u32,
    /// The local memory that a kernel can declare.
    pub local_bytes: u64,
    /// The local memory that a launch can ask for, and still leave room for a second group.
    pub dynamic_local_bytes: u64,
}

impl DeviceInfo {
    /// What its kernels may use.
    pub fn capabilities(&self) -> Capabilities {
        Capabilities {
            inline_ptx: self.compute_capability.is_some(),
            fp64: self.has_fp64,
            fast_fp64: matches!(self.compute_capability, Some(60 | 70 | 80 | 90 | 100)),
            byte_tensor_cores: self.compute_capability >= Some(80),
            // The instruction for those stores came with NVRTC 12.1.
            clusters: self.id.backend == Backend::Cuda
                && self.compute_capability >= Some(90)
                && !self.driver.ends_with("NVRTC 12.0"),
            int128: self.is_processor && self.driver.starts_with(POCL),
            vector_lanes: self.vector_lanes,
            local_bytes: self.local_bytes,
            dynamic_local_bytes: match (self.id.backend, self.compute_capability) {
                (Backend::Cuda, Some(80 | 90 | 100)) => 80 << 10,
                _ => self.local_bytes,
            },
        }
    }
}
