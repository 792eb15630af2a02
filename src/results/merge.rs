//! Joins the shards of a matrix into one run.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{Description, Record, RecordIndex, RunWriter, folder::read_description};
use crate::{Error, Result, device::DeviceInfo, error::About};

/// A longer list of missing shards is cut short.
const MAX_NAMED: usize = 20;

/// Returns how many cases there are, and how many of them failed. After an error nothing is left in `out`.
pub fn merge(folders: &[PathBuf], out: &Path) -> Result<(usize, usize)> {
    let shards = whole_set(folders)?;
    let mut merged = Description { shard: None, cases: Some(0), ..shards[0].1.clone() };
    for (_, shard) in &shards {
        let is_known = |device: &&DeviceInfo| {
            merged.devices.iter().any(|known| (known.id, &known.name) == (device.id, &device.name))
        };
        merged.devices.extend(Vec::from_iter(
            shard.devices.iter().filter(|device| !is_known(device)).cloned(),
        ));
        merged.cases = merged.cases.zip(shard.cases).map(|(sum, more)| sum + more);
        merged.shards.push(shard.clone());
    }
    let config_path = RunWriter::config_path(shards[0].0);
    let config = fs::read_to_string(&config_path).about(config_path.display())?;
    let mut writer = RunWriter::create(Some(out), merged, &config)?;
    match copy_records(&shards, &mut writer) {
        Ok(failed) => Ok((writer.rows(), failed)),
        Err(error) => {
            writer.discard();
            Err(error)
        }
    }
}

/// Returns how many cases failed.
fn copy_records(shards: &[(&Path, Description)], writer: &mut RunWriter) -> Result<usize> {
    let mut failed = 0;
    for (number, (folder, _)) in (1..).zip(shards) {
        for record in RecordIndex::read(folder)?.records()? {
            let record = Record { shard: Some(number), ..record? };
            failed += usize::from(record.status.is_failure());
            writer.write(&record)?;
        }
    }
    writer.finish().map(|()| failed)
}

/// The shards in order, or an error that names each thing that is wrong with the set.
fn whole_set(folders: &[PathBuf]) -> Result<Vec<(&Path, Description)>> {
    let (mut shards, mut faults) = (Vec::<(usize, &Path, Description)>::new(), Vec::new());
    for folder in folders {
        let name = folder.display();
        let description = match read_description(folder) {
            Err(Error::Input(fault)) => {
                faults.push(fault);
                continue;
            }
            description => description?,
        };
        let Some(shard) = description.shard else {
            faults.push(format!("{name} is not a shard: it was not run with --shard"));
            continue;
        };
        if let Some((_, first_folder, first)) = shards.first() {
            let mut changes = first.changes_of_basis(&description);
            changes.extend(
                first
                    .shard
                    .filter(|first| first.count != shard.count)
                    .map(|_| "the number of shards".into()),
            );
            if !changes.is_empty() {
                faults.push(format!(
                    "{name} belongs to another run: it differs from {} in {}",
                    first_folder.display(),
                    changes.join(", ")
                ));
                continue;
            }
        }
        if let Some((_, twin, _)) = shards.iter().find(|(number, ..)| *number == shard.number) {
            faults.push(format!("shard {shard} is given twice: {} and {name}", twin.display()));
            continue;
        }
        let index = RecordIndex::read(folder)?;
        let state = index.completeness();
        if !state.is_finished() {
            let count = state.count();
            faults.push(format!(
                "shard {shard} is unfinished: {name} has {count}; run it with --resume"
            ));
            faults.extend(state.damage_notices(name));
        }
        shards.push((shard.number, folder, description));
    }
    shards.sort_by_key(|&(number, ..)| number);
    let count = shards.first().and_then(|(.., first)| first.shard).map_or(0, |shard| shard.count);
    let missing = (1..=count.min(super::Shard::MAX))
        .filter(|number| shards.binary_search_by_key(number, |shard| shard.0).is_err());
    faults
        .extend(missing.take(MAX_NAMED).map(|number| format!("shard {number}/{count} is missing")));
    match faults.is_empty() {
        true => {
            Ok(shards.into_iter().map(|(_, folder, description)| (folder, description)).collect())
        }
        false => Err(Error::Input(format!("nothing was merged:\n  {}", faults.join("\n  ")))),
    }
}
