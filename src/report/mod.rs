//! Views of run folders. Nothing here touches a device.

mod details;
mod estimate;
mod gate;
mod html;
mod ranking;
mod run_tables;
mod text;

pub use gate::gate;
pub use html::{html_report, is_html_report};
pub use ranking::ranking;
pub use run_tables::{device_lines, problem_table};
pub use text::{Style, clock_caveat, plain_table, time};
