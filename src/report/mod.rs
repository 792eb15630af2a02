//! Views of run folders. Nothing here touches a device.

mod details;
mod estimate;
mod gate;
mod history;
mod html;
mod ranking;
mod run_tables;
mod standing;
mod text;

pub use gate::{gate, pairs};
pub use history::History;
pub use html::{html_report, is_html_report};
pub use ranking::Ranking;
pub use run_tables::{device_lines, problem_table};
pub use text::{Style, clock_caveat, plain_table, time};
