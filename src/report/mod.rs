//! Views of run folders. Nothing here touches a device.

mod answers;
mod details;
mod estimate;
mod gate;
mod history;
mod html;
mod ranking;
mod run_tables;
mod standing;
mod text;

pub use answers::Answers;
pub use gate::{DEFAULT_THRESHOLD, gate, pairs, usual_threshold};
pub use history::History;
pub use html::{html_report, is_html_report};
pub use ranking::Ranking;
pub use run_tables::{device_lines, legend, problem_table};
pub use standing::Standing;
pub use text::{Style, plain_table, time};
