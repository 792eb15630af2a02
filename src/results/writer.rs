use std::{
    collections::HashSet,
    fs::{self, File},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use super::{
    CONFIG_FILE, CSV_FILE, Case, DESCRIPTION_FILE, Description, HISTOGRAMS_FILE, RECORDS_FILE,
    Record, RunFolder, histogram, table,
};
use crate::{Error, Result, error::About};

const DEFAULT_PARENT: &str = "runs";

/// Writes a run folder, a whole line at a time.
pub struct RunWriter {
    folder: PathBuf,
    description: Description,
    written: HashSet<Case>,
}

impl RunWriter {
    /// Starts a run in a new or empty folder; with none given, in a new one under `runs`.
    pub fn create(folder: Option<&Path>, description: Description, config: &str) -> Result<Self> {
        let folder = folder.map_or_else(new_default_folder, |folder| Ok(folder.into()))?;
        let name = folder.display();
        fs::create_dir_all(&folder).about(&name)?;
        // Of two runs that find the folder empty, only one can make this file.
        let is_empty = fs::read_dir(&folder).about(&name)?.next().is_none();
        match is_empty.then(|| File::create_new(folder.join(RECORDS_FILE))) {
            Some(Ok(_)) => {}
            Some(Err(error)) if error.kind() != ErrorKind::AlreadyExists => {
                return Err(error).about(name);
            }
            _ => return Err(Error::Input(format!("{name} is not empty; give --out a new folder"))),
        }
        let writer = Self { folder, description, written: HashSet::new() };
        let json = serde_json::to_string_pretty(&writer.description).about(DESCRIPTION_FILE)?;
        writer.replace(CONFIG_FILE, config.as_bytes())?;
        writer.replace(DESCRIPTION_FILE, (json + "\n").as_bytes())?;
        writer.rewrite_views(&[])?;
        Ok(writer)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn write(&mut self, record: &Record) -> Result<()> {
        let json = serde_json::to_string(record).about(RECORDS_FILE)?;
        self.append(RECORDS_FILE, (json + "\n").as_bytes())?;
        if !self.written.insert(record.case.clone()) {
            return self.rewrite_views(&RunFolder::open(&self.folder)?.records);
        }
        let (row, histogram) = self.view_lines(self.written.len(), record)?;
        self.append(CSV_FILE, &row)?;
        self.append(HISTOGRAMS_FILE, &histogram)
    }

    fn view_lines(&self, row: usize, record: &Record) -> Result<(Vec<u8>, Vec<u8>)> {
        let histogram = record.timing.as_ref().map(|t| histogram::log_line(row, &t.samples_ns));
        let histogram = histogram.transpose().about(HISTOGRAMS_FILE)?.unwrap_or_default();
        Ok((table::csv_line(&table::row(&self.description, record)), histogram))
    }

    fn rewrite_views(&self, records: &[Record]) -> Result<()> {
        let (mut csv, mut log) = (table::csv_line(&table::header(&self.description)), Vec::new());
        for (number, record) in (1..).zip(records) {
            let (row, histogram) = self.view_lines(number, record)?;
            csv.extend(row);
            log.extend(histogram);
        }
        self.replace(CSV_FILE, &csv)?;
        self.replace(HISTOGRAMS_FILE, &log)
    }

    /// A write that fails partway, as on a full disk, is taken back.
    fn append(&self, name: &str, line: &[u8]) -> Result<()> {
        let path = self.folder.join(name);
        let appended = File::options().append(true).open(&path).and_then(|mut file| {
            let length = file.metadata()?.len();
            file.write_all(line).inspect_err(|_| drop(file.set_len(length)))
        });
        appended.about(path.display())
    }

    /// A reader sees the old file or the new one, and never a part.
    fn replace(&self, name: &str, contents: &[u8]) -> Result<()> {
        let (path, draft) = (self.folder.join(name), self.folder.join(format!(".{name}.new")));
        fs::write(&draft, contents).and_then(|()| fs::rename(&draft, &path)).about(path.display())
    }
}

fn new_default_folder() -> Result<PathBuf> {
    fs::create_dir_all(DEFAULT_PARENT).about(DEFAULT_PARENT)?;
    let stamp = jiff::Timestamp::now().strftime("%Y-%m-%d-%H%M%S").to_string();
    let (mut folder, mut attempt) = (Path::new(DEFAULT_PARENT).join(&stamp), 1);
    loop {
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => attempt += 1,
            made => return made.about(folder.display()).map(|()| folder),
        }
        folder.set_file_name(format!("{stamp}-{attempt}"));
    }
}
