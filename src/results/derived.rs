//! The files that are made from the records: the CSV and the histograms.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    CSV_FILE, Description, HISTOGRAMS_FILE, Record, RecordIndex,
    files::{Draft, append},
    histogram, table,
};
use crate::{Result, error::About};

const NAMES: [&str; 2] = [CSV_FILE, HISTOGRAMS_FILE];

/// A file's length and the time of its last change.
type Stamp = Option<(u64, SystemTime)>;

pub struct DerivedFiles {
    folder: PathBuf,
    /// The stamps that this process last left. Any other stamp means that someone else has edited
    /// the file.
    stamps: [Stamp; 2],
}

impl DerivedFiles {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), stamps: [None; 2] }
    }

    fn stamps_now(&self) -> [Stamp; 2] {
        NAMES.map(|name| {
            let metadata = self.folder.join(name).metadata().ok()?;
            Some((metadata.len(), metadata.modified().ok()?))
        })
    }

    pub fn are_untouched(&self) -> bool {
        self.stamps == self.stamps_now()
    }

    /// Records the files' stamps after a write that should have left them with these lengths. A
    /// file of another length was edited since that write, so it gets no stamp and counts as
    /// edited.
    fn stamp(&mut self, lengths: [u64; 2]) {
        let mut lengths = lengths.into_iter();
        self.stamps = self.stamps_now().map(|now| {
            let expected = lengths.next();
            now.filter(|&(length, _)| Some(length) == expected)
        });
    }

    pub fn append(&mut self, run: &Description, row: usize, record: &Record) -> Result<()> {
        let mut lengths = self.stamps.map(|stamp| stamp.map_or(0, |(length, _)| length));
        for ((name, line), length) in
            NAMES.into_iter().zip(lines(run, row, record)?).zip(&mut lengths)
        {
            append(&self.folder.join(name), &line)?;
            *length += line.len() as u64;
        }
        self.stamp(lengths);
        Ok(())
    }

    /// Returns a sentence for each old file that was kept because of an edit.
    pub fn rewrite(&mut self, run: &Description, index: &RecordIndex) -> Result<Vec<String>> {
        let [csv, log] = NAMES.map(|name| Draft::new(&self.folder, name));
        let mut drafts = [csv?, log?];
        let header = table::csv_line(&table::header(run));
        let mut lengths = [header.len() as u64, 0];
        drafts[0].write(&header)?;
        for (row, record) in (1..).zip(index.records()?) {
            for ((draft, line), length) in
                drafts.iter_mut().zip(lines(run, row, &record?)?).zip(&mut lengths)
            {
                draft.write(&line)?;
                *length += line.len() as u64;
            }
        }
        let mut notices = Vec::new();
        for ((draft, then), now) in drafts.into_iter().zip(self.stamps).zip(self.stamps_now()) {
            match then == now {
                true => draft.commit()?,
                false => notices.extend(draft.commit_keeping_edits()?),
            }
        }
        self.stamp(lengths);
        Ok(notices)
    }
}

/// What a record adds to each file.
fn lines(run: &Description, row: usize, record: &Record) -> Result<[Vec<u8>; 2]> {
    let log = record.timing.as_ref().map(|timing| histogram::log_line(row, &timing.samples_ns));
    let log = log.transpose().about(HISTOGRAMS_FILE)?.unwrap_or_default();
    Ok([table::csv_line(&table::row(run, record)), log])
}
