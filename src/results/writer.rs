use std::{
    collections::HashSet,
    fs::{self, File, TryLockError},
    io::{BufWriter, ErrorKind, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use super::{
    CONFIG_FILE, CSV_FILE, Case, DESCRIPTION_FILE, Description, HISTOGRAMS_FILE, RECORDS_FILE,
    Record, RecordIndex, SHARDS_FOLDER, folder::read_description, histogram, table,
};
use crate::{Error, Result, error::About};

const DEFAULT_PARENT: &str = "runs";

/// Writes a run folder, a whole line at a time.
pub struct RunWriter {
    folder: PathBuf,
    pub description: Description,
    /// The digests of the cases.
    written: HashSet<u128>,
    /// The records' file, whose lock keeps other runs out until this process ends.
    lock: File,
}

impl RunWriter {
    /// Starts a run in a new or empty folder; with none given, in a new one under `runs`.
    pub fn create(folder: Option<&Path>, description: Description, config: &str) -> Result<Self> {
        let folder = folder.map_or_else(new_default_folder, |folder| Ok(folder.into()))?;
        let name = folder.display();
        let taken = || {
            Error::Input(format!(
                "{name} is not empty; give --out a new folder, or add --resume to go on with a run"
            ))
        };
        fs::create_dir_all(&folder).about(&name)?;
        // A run that was killed as it began leaves these, with nothing in them.
        let is_harmless = |file: &str| {
            [RECORDS_FILE, SHARDS_FOLDER].contains(&file) || file == draft_name(DESCRIPTION_FILE)
        };
        for entry in fs::read_dir(&folder).about(&name)? {
            if !entry.about(&name)?.file_name().to_str().is_some_and(is_harmless) {
                return Err(taken());
            }
        }
        let lock = lock(&folder)?;
        if lock.metadata().about(&name)?.len() > 0 || Self::has_run(&folder) {
            return Err(taken());
        }
        let writer = Self { folder, description, written: HashSet::new(), lock };
        let json = serde_json::to_string_pretty(&writer.description).about(DESCRIPTION_FILE)?;
        writer
            .replace(DESCRIPTION_FILE, |file| writeln!(file, "{json}").about(DESCRIPTION_FILE))?;
        writer.start(config)
    }

    pub fn has_run(folder: &Path) -> bool {
        folder.join(DESCRIPTION_FILE).exists()
    }

    /// The config that the run in this folder was started with.
    pub fn config_path(folder: &Path) -> PathBuf {
        folder.join(CONFIG_FILE)
    }

    /// Goes on with the folder's run, if `now` describes the same work on the same hardware.
    pub fn resume(folder: &Path, now: &Description, config: &str) -> Result<Self> {
        let (description, name) = (read_description(folder)?, folder.display());
        let changes = description.changes(now);
        if description.cases.is_none() || !description.shards.is_empty() {
            return Err(Error::Input(format!(
                "{name} was not written by `run`, so it cannot be resumed"
            )));
        }
        if !changes.is_empty() {
            return Err(Error::Input(format!(
                "{name} cannot be resumed, since its timings would not fit the new ones. Changed: {}. \
                 Undo that, or give --out a new folder",
                changes.join("; ")
            )));
        }
        Self { folder: folder.into(), description, written: HashSet::new(), lock: lock(folder)? }
            .start(config)
    }

    /// Mends what a kill may have left half done.
    fn start(mut self, config: &str) -> Result<Self> {
        let index = RecordIndex::read(&self.folder)?;
        let mut last_byte = *b"\n";
        self.lock.set_len(index.length).about(RECORDS_FILE)?;
        if index.length > 0 {
            self.lock.read_exact_at(&mut last_byte, index.length - 1).about(RECORDS_FILE)?;
        }
        if last_byte != *b"\n" {
            self.append(RECORDS_FILE, b"\n")?;
        }
        self.written.extend(index.places.keys());
        self.replace(CONFIG_FILE, |file| file.write_all(config.as_bytes()).about(CONFIG_FILE))?;
        self.rewrite_views(&index).map(|()| self)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn rows(&self) -> usize {
        self.written.len()
    }

    pub fn has(&self, case: &Case) -> bool {
        !self.written.is_empty() && self.written.contains(&case.digest())
    }

    pub fn write(&mut self, record: &Record) -> Result<()> {
        let json = serde_json::to_string(record).about(RECORDS_FILE)?;
        self.append(RECORDS_FILE, (json + "\n").as_bytes())?;
        if !self.written.insert(record.case.digest()) {
            return self.rewrite_views(&RecordIndex::read(&self.folder)?);
        }
        self.append(CSV_FILE, &self.csv_line(record))?;
        self.append(HISTOGRAMS_FILE, &histogram_line(self.written.len(), record)?)
    }

    fn csv_line(&self, record: &Record) -> Vec<u8> {
        table::csv_line(&table::row(&self.description, record))
    }

    fn rewrite_views(&self, index: &RecordIndex) -> Result<()> {
        self.replace(CSV_FILE, |csv| {
            csv.write_all(&table::csv_line(&table::header(&self.description))).about(CSV_FILE)?;
            self.replace(HISTOGRAMS_FILE, |log| {
                (1..).zip(index.records()?).try_for_each(|(row, record)| {
                    let record = record?;
                    csv.write_all(&self.csv_line(&record)).about(CSV_FILE)?;
                    log.write_all(&histogram_line(row, &record)?).about(HISTOGRAMS_FILE)
                })
            })
        })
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
    fn replace(&self, name: &str, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let (path, draft) = (self.folder.join(name), self.folder.join(draft_name(name)));
        let mut file = BufWriter::new(File::create(&draft).about(path.display())?);
        write(&mut file)?;
        file.flush().and_then(|()| fs::rename(&draft, &path)).about(path.display())
    }
}

fn draft_name(name: &str) -> String {
    format!(".{name}.new")
}

fn histogram_line(row: usize, record: &Record) -> Result<Vec<u8>> {
    let line = record.timing.as_ref().map(|timing| histogram::log_line(row, &timing.samples_ns));
    Ok(line.transpose().about(HISTOGRAMS_FILE)?.unwrap_or_default())
}

fn lock(folder: &Path) -> Result<File> {
    let path = folder.join(RECORDS_FILE);
    let file = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(&path)
        .about(path.display())?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            Err(Error::Input(format!("another run is writing to {}", folder.display())))
        }
        Err(TryLockError::Error(error)) => {
            Err(error).about(format_args!("locking {}", path.display()))
        }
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
