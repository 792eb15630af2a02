//! Run folders: what a run writes, and what every view reads.

mod description;
mod export;
mod folder;
mod histogram;
mod record;
mod table;
mod writer;

pub use crate::measure::Summary;
pub use description::Description;
pub use export::Format;
pub use folder::RunFolder;
pub use record::{Case, Record, Status, Timing, Verified};
pub(crate) use writer::RunWriter;

const DESCRIPTION_FILE: &str = "run.json";
const CONFIG_FILE: &str = "config.toml";
const RECORDS_FILE: &str = "records.jsonl";
const CSV_FILE: &str = "results.csv";
const HISTOGRAMS_FILE: &str = "histograms.hlog";
const FILES: [&str; 5] = [DESCRIPTION_FILE, CONFIG_FILE, RECORDS_FILE, CSV_FILE, HISTOGRAMS_FILE];
