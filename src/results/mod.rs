//! Run folders: what a run writes, and what every view reads.

mod bench;
mod ceilings;
mod commit;
mod completeness;
mod derived;
mod description;
mod details;
mod export;
mod files;
mod folder;
mod gbench;
mod histogram;
mod merge;
mod named_table;
pub(crate) mod paired;
mod recognition;
mod record;
mod records_file;
pub(crate) mod statistics;
mod table;
mod writer;

pub use bench::{BenchDescription, CheckedOutput};
pub use ceilings::Ceilings;
pub use commit::Commit;
pub(crate) use completeness::Completeness;
pub use completeness::Damage;
pub use description::{Description, Machine, Shard};
pub use details::{Details, KernelDetails, Limit, Readings};
pub use export::Format;
pub(crate) use export::{markdown_line, markdown_text};
pub use folder::RunFolder;
pub(crate) use merge::merge;
pub use named_table::NamedTable;
pub use record::{Record, Status, Timing};
pub(crate) use records_file::RecordIndex;
pub use statistics::Summary;
pub(crate) use writer::RunWriter;

pub use crate::case::{Cache, Case, Clock, Verified};

const DESCRIPTION_FILE: &str = "run.json";
const CONFIG_FILE: &str = "config.toml";
const RECORDS_FILE: &str = "records.jsonl";
const CSV_FILE: &str = "results.csv";
const HISTOGRAMS_FILE: &str = "histograms.hlog";
/// Where `--resume` puts the lines that it takes out of the records' file.
const DAMAGED_FILE: &str = "records.damaged";
const FILES: [&str; 6] =
    [DESCRIPTION_FILE, CONFIG_FILE, RECORDS_FILE, CSV_FILE, HISTOGRAMS_FILE, DAMAGED_FILE];

/// Where `submit` keeps the shards, within the folder that they are merged into.
pub(crate) const SHARDS_FOLDER: &str = "shards";
