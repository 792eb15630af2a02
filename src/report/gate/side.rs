//! One case of the old or the new run, with what the gate needs to match it.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
};

use rayon::prelude::*;

use crate::{
    case::Verified,
    device::{DeviceId, DeviceInfo},
    report::estimate::Estimate,
    results::{BenchDescription, Description, NamedTable, Record, RunFolder},
    runtime::Key,
    user::{self, Command},
};

pub struct Side<'a> {
    pub run: &'a RunFolder,
    pub record: &'a Record,
    /// The index of its record in the run.
    pub index: usize,
    /// The problem's keys and the tuning keys, apart from those that identify a bench.
    pub keys: BTreeMap<&'a str, String>,
    pub bench: Option<&'a BenchDescription>,
    name: Option<String>,
    /// These two are empty for a built-in workload. A command's source is its program and arguments.
    pub source: PathBuf,
    pub kernel: String,
    pub estimate: Option<Estimate>,
}

impl<'a> Side<'a> {
    pub fn all_of(run: &'a RunFolder) -> Vec<Self> {
        run.records
            .par_iter()
            .enumerate()
            .map(|(index, record)| Self::new(run, index, record))
            .collect()
    }

    fn new(run: &'a RunFolder, index: usize, record: &'a Record) -> Self {
        let case = &record.case;
        let own = case.settings.0.iter().chain(&case.tuning.keys.0);
        let mut keys = BTreeMap::from_iter(own.map(|(key, value)| (&**key, value.to_string())));
        keys.insert(Key::VARIANT, case.tuning.variant.clone());
        keys.extend(case.tuning.group().map(|size| (Key::GROUP_SIZE, size.to_string())));
        let (bench, estimate) = (run.bench(case), Estimate::of(record, &run.description));
        let (name, source, kernel) = match &*case.workload {
            user::NAME => {
                let [source, kernel, _] =
                    ["source", "kernel", "bench"].map(|key| keys.remove(key).unwrap_or_default());
                (bench.and_then(|own| own.name.clone()), normalised(&source), kernel)
            }
            Command::NAME => {
                let of_named = || run.description.named_table(record)?.command.clone();
                let line = keys.remove(Command::NAME).or_else(of_named).unwrap_or_default();
                (keys.remove("bench"), line.into(), String::new())
            }
            _ => Default::default(),
        };
        Self { run, record, index, keys, bench, name, source, kernel, estimate }
    }

    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub fn is_command(&self) -> bool {
        self.record.case.workload == Command::NAME
    }

    /// Whether that run has a bench of this one's kind and name.
    pub fn has_namesake_in(&self, run: &RunFolder) -> bool {
        let is_command =
            |own: &NamedTable| own.workload == Command::NAME && Some(&*own.name) == self.name();
        match self.is_command() {
            true => run.description.named_tables.iter().any(is_command),
            false => self.name.is_some() && run.benches.iter().any(|own| own.name == self.name),
        }
    }

    pub fn data_files(&self) -> &'a [String] {
        let of_rival = || self.named_table().map(|own| &own.data_files[..]);
        self.bench.map(|own| &own.data_files[..]).or_else(of_rival).unwrap_or_default()
    }

    pub fn named_table(&self) -> Option<&'a NamedTable> {
        self.run.description.named_table(self.record)
    }

    pub fn is_timed(&self) -> bool {
        self.record.timing.is_some()
    }

    pub fn is_own_reference(&self) -> bool {
        self.bench.is_some_and(|bench| bench.reference.as_ref() == Some(&self.kernel))
    }

    /// Format 1 recorded `full` for a kernel that is its own reference, which counts as
    /// `consistent` here.
    pub fn verified(&self) -> Option<Verified> {
        let is_overstated = self.run.description.format_version == 1 && self.is_own_reference();
        Some(match self.record.timing.as_ref()?.verified {
            Verified::Full if is_overstated => Verified::Consistent,
            verified => verified,
        })
    }

    /// The run, or the shard of it, that measured the case.
    pub fn origin(&self) -> &'a Description {
        self.run.description.origin(self.record)
    }

    /// The device of the other run that corresponds to this case's. Names are matched before
    /// numbers, since a device's number can change from run to run.
    pub fn device_in(&self, other: &Description) -> Option<DeviceId> {
        let (own, id) = (self.origin(), self.record.case.device);
        let device = own.devices.iter().find(|device| device.id == id)?;
        let rank = namesakes(own, device).position(|namesake| namesake == id)?;
        // When a card's driver is gone, a processor can inherit its number.
        let is_replacement = |new: &&DeviceInfo| {
            new.id == id
                && namesakes(own, new).next().is_none()
                && (device.is_processor || !new.is_processor)
        };
        let by_name = namesakes(other, device).nth(rank);
        by_name.or_else(|| Some(other.devices.iter().find(is_replacement)?.id))
    }
}

fn namesakes<'a>(run: &'a Description, of: &'a DeviceInfo) -> impl Iterator<Item = DeviceId> {
    let is_namesake =
        |other: &&DeviceInfo| other.id.backend == of.id.backend && other.name == of.name;
    run.devices.iter().filter(is_namesake).map(|device| device.id)
}

/// Normalises the path as text only, since the file may no longer exist.
pub fn normalised(source: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for part in Path::new(source).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => _ = path.pop(),
            part => path.push(part),
        }
    }
    path
}
