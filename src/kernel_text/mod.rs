//! Work on kernel source as text: a user's includes, OpenCL to CUDA, and one file for a plan.

mod includes;
mod standalone;
mod subset;
mod to_cuda;
mod tokens;

pub use includes::{HEADER_FOLDER, Sources};
pub use standalone::standalone;
pub use to_cuda::{ENTRY_NAMESPACE, opencl_to_cuda};
pub use tokens::{is_identifier, mentions};
