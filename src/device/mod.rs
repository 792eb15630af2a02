//! OpenCL and CUDA behind one trait. This is the only layer with `unsafe` blocks.

mod apis;
pub(crate) mod cache;
mod capabilities;
mod cgroup;
mod compiler_threads;
mod cuda;
mod driver;
pub(crate) mod includes;
mod info;
mod inventory;
mod multi;
mod open;
mod opencl;
mod pages;
mod pinned;
mod selector;
mod signature;
mod source;

pub use apis::Backend;
pub(crate) use cache::check_driver_cache;
pub use capabilities::Capabilities;
pub use cuda::nvrtc;
pub use driver::Resources;
pub(crate) use driver::{Call, CallArg, Direction, Hold, Kernel, Queue};
pub use info::{DeviceId, DeviceInfo};
pub(crate) use inventory::host;
pub use inventory::{Inventory, Missing};
pub(crate) use open::{Buffer, Device, Event, Module};
pub(crate) use pages::{advise_huge_pages, with_huge_pages};
pub(crate) use pinned::{Pinned, STAGE_BYTES, Stage, Transfers};
pub use selector::Selector;
pub use signature::{Element, Parameter, Passing, Signature};
pub use source::Program;
pub(crate) use source::{REGISTERS_PER_UNIT, embedded_fingerprint};
