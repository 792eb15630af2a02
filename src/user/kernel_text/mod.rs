//! Work on kernel source as text: a user's includes, and OpenCL to CUDA.

mod group_size;
mod includes;
mod passages;
mod scalar_types;
mod subset;
mod swizzles;
mod to_cuda;
pub mod tokens;
mod vector_casts;
mod vector_names;
mod vector_words;

pub use group_size::{GroupAttribute, GroupLimit, group_attribute, has_group_attribute};
pub use includes::{HEADER_FOLDER, Sources};
pub use to_cuda::{ENTRY_NAMESPACE, forbids_contraction, opencl_to_cuda};
pub use tokens::{is_identifier, mentions};
