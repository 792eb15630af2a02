//! The columns that every table of results has. No key may take one of their names.

pub const LEADING_COLUMNS: [&str; 5] =
    ["workload", "variant", "backend", "device", "work_group_size"];

pub const TRAILING_COLUMNS: [&str; 16] = [
    "status",
    "verified",
    "samples",
    "min_ns",
    "p50_ns",
    "p90_ns",
    "p99_ns",
    "max_ns",
    "mean_ns",
    "stddev_ns",
    "p50_low_ns",
    "p50_high_ns",
    "wall_p50_ns",
    "items",
    "items_per_s",
    "note",
];

/// Only a merged run has these.
pub const SHARD_COLUMNS: [&str; 2] = ["shard", "machine"];

/// These come last. A key may have one of their names, and then gets a prefix.
pub const LAST_COLUMNS: [&str; 6] =
    ["clock", "bytes_per_s", "flops_per_s", "run", "label", "commit"];

pub fn is_fixed_column(name: &str) -> bool {
    LEADING_COLUMNS.contains(&name)
        || TRAILING_COLUMNS.contains(&name)
        || SHARD_COLUMNS.contains(&name)
}
