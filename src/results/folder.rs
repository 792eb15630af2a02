use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    path::Path,
};

use indexmap::IndexMap;
use serde::Deserialize;

use super::{
    DESCRIPTION_FILE, Description, FILES, RECORDS_FILE, Record, description::FORMAT_VERSION,
};
use crate::{Error, Result, error::About};

/// A run, read back. The CSV and the histograms are made from these records, and never read.
#[derive(Clone, Debug)]
pub struct RunFolder {
    pub description: Description,
    pub records: Vec<Record>,
}

impl RunFolder {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { description: read_description(folder)?, records: read_records(folder)? })
    }

    /// Whether the file is one of a run folder's own.
    pub(crate) fn owns(path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| {
            FILES.iter().any(|name| path.ends_with(name))
                && path.with_file_name(DESCRIPTION_FILE).exists()
        })
    }
}

fn read_description(folder: &Path) -> Result<Description> {
    #[derive(Deserialize)]
    struct Version {
        format_version: u32,
    }
    let (path, name) = (folder.join(DESCRIPTION_FILE), folder.display());
    if !path.is_file() {
        return Err(Error::Input(format!(
            "{name} is not a run folder: it has no {DESCRIPTION_FILE}"
        )));
    }
    let text = fs::read(&path).about(path.display())?;
    let Version { format_version } = serde_json::from_slice(&text).about(path.display())?;
    if format_version > FORMAT_VERSION {
        return Err(Error::Input(format!(
            "{name} has format version {format_version}, and this fieldbench reads up to \
             {FORMAT_VERSION}; upgrade it"
        )));
    }
    serde_json::from_slice(&text).about(path.display())
}

/// A last line without its newline is one that a kill cut short. A case's last record counts.
fn read_records(folder: &Path) -> Result<Vec<Record>> {
    let path = folder.join(RECORDS_FILE);
    let mut file = BufReader::new(File::open(&path).about(path.display())?);
    let (mut records, mut line) = (IndexMap::new(), Vec::new());
    for number in 1.. {
        line.clear();
        file.read_until(b'\n', &mut line).about(path.display())?;
        let record: Record = match serde_json::from_slice(&line) {
            Err(_) if !line.ends_with(b"\n") => break,
            parsed => parsed.about(format_args!("{}, record {number}", path.display()))?,
        };
        records.insert(record.case.clone(), record);
    }
    Ok(records.into_values().collect())
}
