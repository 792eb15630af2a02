//! The file in which `tune --save` stores the best settings, or winners, and the choice of a winner
//! for a call.

use std::{collections::BTreeMap, fmt, fs, path::Path};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::Tuning;
use crate::{
    Error, Result,
    device::{Backend, DeviceInfo, embedded_fingerprint},
    error::About,
};

/// A winner applies only to calls whose sizes are within this factor of its own. Further away, the
/// defaults are safer, because they adapt to the size.
const MAX_SIZE_RATIO: f64 = 4.0;

/// The name and sizes of an operation, under which `tune --save` stores its best settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TuningClass {
    pub(super) operation: String,
    sizes: BTreeMap<String, u64>,
}

impl TuningClass {
    /// Makes the class of an operation. A call uses saved settings only if their `operation` is the
    /// same, and each of their named sizes is within a factor of 4 of the call's.
    pub fn new(operation: impl Into<String>, sizes: &[(&str, u64)]) -> Self {
        let sizes = sizes.iter().map(|&(name, size)| (name.into(), size)).collect();
        Self { operation: operation.into(), sizes }
    }

    /// The product of the ratios of the sizes, unless the two are too far apart to share a winner.
    fn distance(&self, other: &Self) -> Option<f64> {
        let ratios = self.sizes.iter().map(|(name, &own)| {
            let other = *other.sizes.get(name)?;
            let ratio = own.max(other).max(1) as f64 / own.min(other).max(1) as f64;
            (ratio <= MAX_SIZE_RATIO).then_some(ratio)
        });
        ratios.product::<Option<f64>>().filter(|_| self.operation == other.operation)
    }
}

/// Identifies a model of device. Cards of one model share their winners, whatever their index or
/// their driver's version.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Model {
    backend: Backend,
    name: String,
    /// A partition of a card, such as a MIG instance, may have the same name as the whole card.
    compute_units: u32,
}

impl Model {
    fn of(device: &DeviceInfo) -> Self {
        let (name, compute_units) = (device.name.clone(), device.compute_units);
        Self { backend: device.id.backend, name, compute_units }
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { backend, name, compute_units } = self;
        write!(f, "{name} ({backend}, {compute_units} compute units)")
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Entry {
    device: Model,
    class: TuningClass,
    tuning: Tuning,
}

/// The part of the file that every version can read.
#[derive(PartialEq, Serialize, Deserialize)]
struct Version {
    fieldbench_version: String,
    kernels: String,
}

impl Version {
    fn current() -> Self {
        let fieldbench_version = env!("CARGO_PKG_VERSION").into();
        Self { fieldbench_version, kernels: embedded_fingerprint().to_string() }
    }
}

/// The contents of a file of winners.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Winners {
    winners: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct File<W> {
    #[serde(flatten)]
    version: Version,
    /// Without this, an edited or damaged setting would be taken for one that `tune` had verified.
    checksum: String,
    #[serde(flatten)]
    contents: W,
}

impl Winners {
    /// Refuses a file that is damaged, or from another version.
    pub fn read(path: &Path) -> Result<Self> {
        let (name, bytes) = (path.display(), fs::read(path).about(path.display())?);
        let damaged = |cause: &dyn fmt::Display| {
            Error::Input(format!("{name} is damaged, or not from `tune --save`: {cause}"))
        };
        let version: Version = serde_json::from_slice(&bytes).map_err(|cause| damaged(&cause))?;
        let current = Version::current();
        if version != current {
            let (theirs, ours) = (version.fieldbench_version, current.fieldbench_version);
            let origin = match theirs == ours {
                true => format!("a build of fieldbench {ours} with other kernels"),
                false => format!("fieldbench {theirs}, and this is {ours}"),
            };
            return Err(Error::Input(format!(
                "{name} is from {origin}; make a new file with `tune --save`"
            )));
        }
        let file: File<Self> = serde_json::from_slice(&bytes).map_err(|cause| damaged(&cause))?;
        match file.checksum == file.contents.checksum() {
            true => Ok(file.contents),
            false => Err(damaged(&"its checksum does not match")),
        }
    }

    /// The text of the file.
    pub fn to_json(&self) -> String {
        let file = File { version: Version::current(), checksum: self.checksum(), contents: self };
        serde_json::to_string_pretty(&file).expect("all keys are strings") + "\n"
    }

    fn checksum(&self) -> String {
        blake3::hash(&serde_json::to_vec(self).expect("all keys are strings")).to_string()
    }

    /// Replaces only the winner of the same device, operation and sizes.
    pub fn insert(&mut self, device: &DeviceInfo, class: TuningClass, tuning: Tuning) {
        let device = Model::of(device);
        self.winners.retain(|entry| entry.device != device || entry.class != class);
        self.winners.push(Entry { device, class, tuning });
    }

    /// Returns an error if the file has no winner for this device. `path` is only for the message.
    pub(super) fn check_device(&self, device: &DeviceInfo, path: &Path) -> Result<()> {
        let models = IndexSet::<_>::from_iter(self.winners.iter().map(|entry| &entry.device));
        let own = Model::of(device);
        match models.contains(&own) {
            true => Ok(()),
            false => Err(Error::Input(format!(
                "{} was tuned on {}, but {} is {own}",
                path.display(),
                Vec::from_iter(models.iter().map(ToString::to_string)).join(" and "),
                device.id
            ))),
        }
    }

    /// The winner whose sizes are nearest to those of `class`. In a tie, it is the one that was
    /// saved later.
    pub(super) fn nearest(&self, device: &DeviceInfo, class: &TuningClass) -> Option<&Tuning> {
        let device = Model::of(device);
        let own = self.winners.iter().rev().filter(|entry| entry.device == device);
        let near = own.filter_map(|entry| Some((class.distance(&entry.class)?, &entry.tuning)));
        near.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, tuning)| tuning)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_gets_the_nearest_winner_of_its_device_and_operation() {
        let (card, mut winners) = (DeviceInfo::model_h100(Backend::Cuda), Winners::default());
        let class = |name: &str, count| TuningClass::new(name, &[("count", count)]);
        for (count, size) in [(1024, 16), (1024, 32), (8192, 64)] {
            winners.insert(&card, class("a", count), Tuning::new("tuned", Some(size)));
        }
        let size = |device: &DeviceInfo, name, count| {
            winners.nearest(device, &class(name, count))?.work_group_size
        };
        assert_eq!(
            [255, 256, 2048, 4096, 32768, 32769].map(|count| size(&card, "a", count)),
            [None, Some(32), Some(32), Some(64), Some(64), None]
        );
        assert_eq!(size(&card, "b", 1024), None);
        assert_eq!(size(&DeviceInfo::model_h100(Backend::OpenCl), "a", 1024), None);
        assert_eq!(winners.winners.len(), 2);
    }
}
