//! Run folders: what a run writes, and what every view reads.

mod description;
mod details;
mod export;
mod folder;
mod histogram;
mod merge;
mod record;
mod table;
mod writer;

pub use crate::measure::Summary;
pub use description::{Description, Machine, Shard};
pub use details::{Cache, Details, KernelDetails, Limit};
pub use export::Format;
pub(crate) use folder::RecordIndex;
pub use folder::RunFolder;
pub(crate) use merge::merge;
pub use record::{Case, Record, Status, Timing, Verified};
pub(crate) use table::is_fixed_column;
pub(crate) use writer::RunWriter;

const DESCRIPTION_FILE: &str = "run.json";
const CONFIG_FILE: &str = "config.toml";
const RECORDS_FILE: &str = "records.jsonl";
const CSV_FILE: &str = "results.csv";
const HISTOGRAMS_FILE: &str = "histograms.hlog";
const FILES: [&str; 5] = [DESCRIPTION_FILE, CONFIG_FILE, RECORDS_FILE, CSV_FILE, HISTOGRAMS_FILE];

/// Where `submit` keeps the shards, within the folder that they are merged into.
pub(crate) const SHARDS_FOLDER: &str = "shards";
