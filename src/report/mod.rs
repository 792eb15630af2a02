//! Views of run folders. Nothing here touches a device.

mod run_tables;
mod text;

pub use run_tables::run_tables;
pub use text::{Style, plain_table};
