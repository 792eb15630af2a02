use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use sysinfo::System;

use super::{BenchDescription, Ceilings, Commit, NamedTable, Record};
use crate::{
    case::Cache,
    config::Config,
    device::{DeviceInfo, host},
};

pub const FORMAT_VERSION: u32 = 2;

/// Where and how a run was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// The format of the run folder.
    pub format_version: u32,
    /// The version that made the run.
    pub fieldbench_version: String,
    /// The start time, in RFC 3339.
    pub started: String,
    /// A random identifier, which tells runs that started in the same second apart. Format 1 has
    /// none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The text of `--label`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The git commit of the config's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    /// The `id` of the other run whose samples were taken in pairs with this one's, by `run --against`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub against: Option<String>,
    /// The threshold of that `run --against`, as a fraction. Only the new version's run has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fail_above: Option<f64>,
    /// The seed of the random inputs.
    pub seed: u64,
    /// The host that it ran on.
    pub machine: Machine,
    /// The devices that it ran on.
    pub devices: Vec<DeviceInfo>,
    /// The workloads' own keys in this run, each of which is a column of the CSV.
    pub keys: Vec<String>,
    /// Whether caches were flushed before each sample.
    #[serde(default)]
    pub cache: Cache,
    /// The peak rates of those devices that were measured.
    #[serde(default)]
    pub ceilings: Vec<Ceilings>,
    /// The number of cases in the finished run. For `tune` it is `None` until the search has ended.
    #[serde(default)]
    pub cases: Option<usize>,
    /// Whether `tune` made it. Format 1 does not say.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub search: bool,
    /// The custom benches. Format 1 has them in its config only.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub benches: Vec<BenchDescription>,
    /// The rivals, and the commands that have a name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub named_tables: Vec<NamedTable>,
    /// Hashes of the config and of the files that it names, keyed by the name that messages use for
    /// each.
    #[serde(default)]
    pub basis: BTreeMap<String, String>,
    /// Set if the run is one part of its matrix.
    #[serde(default)]
    pub shard: Option<Shard>,
    /// In a merged run, each shard's own description.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shards: Vec<Description>,
}

/// One of `count` parts of a matrix, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    /// Which part it is, from 1.
    pub number: usize,
    /// How many parts there are.
    pub count: usize,
}

impl Shard {
    /// The most parts that a matrix may have.
    pub const MAX: usize = 100_000;

    /// Problems are dealt out in turn, in the config's order.
    pub fn has_problem(&self, index: usize) -> bool {
        index % self.count + 1 == self.number
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(number, count)| number.parse().ok().zip(count.parse().ok()));
        let shard = numbers.map(|(number, count)| Self { number, count });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.number) && shard.count <= Self::MAX)
            .ok_or_else(|| format!("write I/N, with I from 1 to N and N up to {}", Self::MAX))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

/// The host. Only a shard records its name, so that other run folders can be published as they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    /// The operating system and its version.
    pub system: String,
    /// The version of its kernel.
    pub kernel: String,
    /// The processor's instruction set.
    pub architecture: String,
    /// The processor's model.
    pub processor: String,
    /// The threads that the run could use.
    pub cores: u32,
    /// The host's memory.
    pub memory_bytes: u64,
    /// Only a shard records this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_name: Option<String>,
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.host_name.iter().try_for_each(|name| write!(f, "{name}: "))?;
        write!(f, "{} x {}, {} {}", self.cores, self.processor, self.system, self.kernel)
    }
}

impl Description {
    /// A run that starts now on this machine.
    pub fn here_and_now(seed: u64, devices: &[DeviceInfo], keys: Vec<String>) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            fieldbench_version: env!("CARGO_PKG_VERSION").into(),
            started: format!("{:.0}", jiff::Timestamp::now()),
            id: Some(format!("{:08x}", rand::random::<u32>())),
            label: None,
            commit: None,
            against: None,
            fail_above: None,
            seed,
            machine: Machine {
                system: System::long_os_version().unwrap_or_default(),
                kernel: System::kernel_version().unwrap_or_default(),
                architecture: System::cpu_arch(),
                processor: host().name.clone(),
                cores: host().compute_units,
                memory_bytes: host().memory_bytes,
                host_name: None,
            },
            devices: devices.to_vec(),
            keys,
            cache: Cache::Warm,
            ceilings: Vec::new(),
            cases: None,
            search: false,
            benches: Vec::new(),
            named_tables: Vec::new(),
            basis: BTreeMap::new(),
            shard: None,
            shards: Vec::new(),
        }
    }

    /// The name of its folder, with its label and its commit.
    pub(crate) fn title(&self, folder: &str) -> String {
        let more = Vec::from_iter(
            self.label.iter().cloned().chain(self.commit.iter().map(Commit::to_string)),
        );
        if more.is_empty() { folder.into() } else { format!("{folder} [{}]", more.join(", ")) }
    }

    /// The shards of a merged run, or else the run itself.
    pub(crate) fn parts(&self) -> &[Self] {
        if self.shards.is_empty() { std::slice::from_ref(self) } else { &self.shards }
    }

    pub(crate) fn is_paired_with(&self, old: &Self) -> bool {
        self.against.is_some() && self.against == old.id
    }

    /// The value of the column `run`.
    pub(crate) fn identity(&self) -> String {
        self.id.as_ref().map_or(self.started.clone(), |id| format!("{}-{id}", self.started))
    }

    pub(crate) fn of_shard(mut self, shard: Option<Shard>) -> Self {
        self.machine.host_name = shard.and_then(|_| System::host_name().ok());
        Self { shard, ..self }
    }

    /// The command whose `--resume` can continue the run. There is none for a merged run, a `tune`
    /// of format 1, or either side of `run --against`.
    pub(crate) fn resumed_by(&self) -> Option<&'static str> {
        let command = if self.search { Some("tune") } else { self.cases.map(|_| "run") };
        command.filter(|_| self.shards.is_empty() && self.against.is_none())
    }

    /// The run that measured the record: this one, or one of its shards.
    pub fn origin(&self, record: &Record) -> &Self {
        record.shard.and_then(|number| self.shards.get(number.wrapping_sub(1))).unwrap_or(self)
    }

    /// `None` unless the case is a rival's or a named command's.
    pub(crate) fn named_table(&self, record: &Record) -> Option<&NamedTable> {
        self.named_tables.iter().find(|table| table.has(&record.case))
    }

    /// The device that the case ran on.
    pub fn device(&self, record: &Record) -> Option<&DeviceInfo> {
        self.origin(record).devices.iter().find(|device| device.id == record.case.device)
    }

    /// The name of the record's device, with its selector where its API has two of that name.
    pub fn device_name(&self, record: &Record) -> String {
        let id = record.case.device;
        let Some(device) = self.device(record) else { return id.to_string() };
        let is_twin = |other: &DeviceInfo| {
            other.id != id && other.id.backend == id.backend && other.name == device.name
        };
        match self.origin(record).devices.iter().any(is_twin) {
            true => format!("{} ({id})", device.name),
            false => device.name.clone(),
        }
    }

    /// The hash of the file that the config calls `name`.
    pub(crate) fn hash_of_file(&self, name: &str) -> Option<&String> {
        self.basis.get(&Config::basis_of_file(name))
    }

    /// What differs in the two runs' configs and files.
    pub(crate) fn changes_of_basis(&self, other: &Self) -> Vec<String> {
        let names = self
            .basis
            .keys()
            .chain(other.basis.keys().filter(|name| !self.basis.contains_key(*name)));
        let changed = names.filter(|name| self.basis.get(*name) != other.basis.get(*name));
        // The formats label custom benches differently, and mean different things by `full`.
        let has_benches = !self.benches.is_empty() || !other.benches.is_empty();
        let format = has_benches && self.format_version != other.format_version;
        changed.cloned().chain(format.then(|| "the run folder's format".into())).collect()
    }

    /// The differences that forbid joining the rows of the two runs, by `--resume` or `merge`.
    pub(crate) fn changes(&self, now: &Self) -> Vec<String> {
        let facts = |run: &Self| {
            let devices = run
                .devices
                .iter()
                .map(|d| format!("{} {} ({}, {} units)", d.id, d.name, d.driver, d.compute_units));
            [
                ("the devices or drivers", Vec::from_iter(devices).join(", ")),
                ("the processor", run.machine.processor.clone()),
                ("the shard", run.shard.map_or("none".into(), |shard| shard.to_string())),
            ]
        };
        let differing = facts(self).into_iter().zip(facts(now)).filter(|(then, now)| then != now);
        let differing =
            differing.map(|((what, then), (_, now))| format!("{what} (then {then}; now {now})"));
        self.changes_of_basis(now).into_iter().chain(differing).collect()
    }
}
