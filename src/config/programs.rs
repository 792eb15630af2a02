//! The outside programs that a config starts.

use std::{
    fs::File,
    path::{Path, PathBuf},
    time::SystemTime,
};

use indexmap::{IndexMap, IndexSet};

use super::{Bench, Config};
use crate::{Error, Result, user::CommandLine};

impl Config {
    /// Each command, with the bench and the table that its placeholders take their values from.
    fn command_tables(&self) -> impl Iterator<Item = (&CommandLine, [&Bench; 2])> {
        let tables =
            self.benches.iter().flat_map(|bench| bench.tables().map(move |own| [own, bench]));
        tables.filter_map(|tables| {
            let workload = &tables[0].workload;
            let of_reference = || workload.custom()?.declared.reference.as_ref()?.program();
            Some((workload.command().map(|own| &own.line).or_else(of_reference)?, tables))
        })
    }

    pub fn commands(&self) -> IndexSet<String> {
        self.command_tables().map(|(line, _)| line.to_string()).collect()
    }

    /// Each program and script, and each of a command's `files`, as it is now.
    pub fn program_files(&self) -> Vec<ProgramFile> {
        let mut paths = IndexMap::<String, PathBuf>::new();
        for (line, [own, bench]) in self.command_tables() {
            let values_of = |name: &str| [own.values_of(name), bench.values_of(name)].concat();
            paths.extend(line.programs(&self.directory, &values_of));
            let files = own.workload.command().into_iter().flat_map(|command| &command.files);
            paths.extend(files.map(|name| (name.clone(), self.directory.join(name))));
        }
        let files = paths.into_iter().map(|(name, path)| ProgramFile {
            stamp: stamp(&path),
            hash: hash(&path),
            name,
            path,
        });
        files.collect()
    }
}

pub struct ProgramFile {
    /// As the config spells it.
    pub name: String,
    pub hash: String,
    path: PathBuf,
    stamp: Option<(u64, SystemTime)>,
}

fn stamp(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

/// A program may be executable and not readable. Its stamp then stands for its contents.
fn hash(path: &Path) -> String {
    let hash =
        File::open(path).and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
    hash.map_or_else(|_| format!("{:?}", stamp(path)), |hash| hash.to_string())
}

impl ProgramFile {
    /// Unlike a kernel, a program is read anew at each start, so an edit would reach the results.
    pub fn require_unchanged(&self) -> Result<()> {
        match stamp(&self.path) == self.stamp || hash(&self.path) == self.hash {
            true => Ok(()),
            false => Err(Error::Input(format!("{} has changed since the run began", self.name))),
        }
    }
}
