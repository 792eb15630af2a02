use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    Case, DESCRIPTION_FILE, Description, FILES, RECORDS_FILE, Record, description::FORMAT_VERSION,
};
use crate::{Error, Result, error::About};

/// A run, read back. The CSV and the histograms are made from these records, and never read.
#[derive(Clone, Debug)]
pub struct RunFolder {
    pub description: Description,
    pub records: Vec<Record>,
}

impl RunFolder {
    /// Reads a run, finished or not. Each case has its last record.
    pub fn open(folder: &Path) -> Result<Self> {
        let (description, mut records) = (read_description(folder)?, IndexMap::new());
        each_line(folder, |record: Record, _| _ = records.insert(record.case.digest(), record))?;
        Ok(Self { description, records: records.into_values().collect() })
    }

    /// Whether the file is one of a run folder's own.
    pub(crate) fn owns(path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| {
            FILES.iter().any(|name| path.ends_with(name))
                && path.with_file_name(DESCRIPTION_FILE).exists()
        })
    }
}

pub fn read_description(folder: &Path) -> Result<Description> {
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

/// Hands over each line with its offset, and returns where the last one ends. A last line without
/// its newline is one that a kill cut short.
fn each_line<T: DeserializeOwned>(folder: &Path, mut take: impl FnMut(T, u64)) -> Result<u64> {
    let path = folder.join(RECORDS_FILE);
    let mut file = BufReader::new(File::open(&path).about(path.display())?);
    let (mut offset, mut line) = (0, Vec::new());
    for number in 1.. {
        line.clear();
        file.read_until(b'\n', &mut line).about(path.display())?;
        match serde_json::from_slice(&line) {
            Err(_) if !line.ends_with(b"\n") => break,
            parsed => {
                take(parsed.about(format_args!("{}, record {number}", path.display()))?, offset)
            }
        }
        offset += line.len() as u64;
    }
    Ok(offset)
}

/// Where each case's last record lies, for reading a run of any length in little memory.
pub struct RecordIndex {
    path: PathBuf,
    /// By each case's digest: the number of its problem, and its offset.
    pub(super) places: IndexMap<u128, (usize, u64)>,
    /// Where the whole records end.
    pub(super) length: u64,
}

impl RecordIndex {
    pub fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Start {
            case: Case,
        }
        let (mut places, mut problems) = (IndexMap::new(), IndexMap::new());
        let length = each_line(folder, |Start { case }, offset| {
            let problem =
                blake3::hash(format!("{:?}", (&case.workload, &case.settings)).as_bytes());
            places.insert(case.digest(), (problems.insert_full(problem, ()).0, offset));
        })?;
        Ok(Self { path: folder.join(RECORDS_FILE), places, length })
    }

    /// Brings the cases of each problem together.
    pub fn by_problem(mut self) -> Self {
        self.places.sort_by(|_, a, _, b| a.0.cmp(&b.0));
        self
    }

    pub fn records(&self) -> Result<impl Iterator<Item = Result<Record>>> {
        let mut file = BufReader::new(File::open(&self.path).about(self.path.display())?);
        let mut read = move |offset| {
            let mut line = Vec::new();
            file.seek(SeekFrom::Start(offset))?;
            file.read_until(b'\n', &mut line)?;
            std::io::Result::Ok(serde_json::from_slice(&line)?)
        };
        Ok(self.places.values().map(move |&(_, offset)| read(offset).about(self.path.display())))
    }
}
