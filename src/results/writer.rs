use std::{
    collections::HashSet,
    fs::{self, File, TryLockError},
    io::ErrorKind,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use super::{
    CONFIG_FILE, DAMAGED_FILE, DESCRIPTION_FILE, Description, FILES, RECORDS_FILE, Record,
    RecordIndex, SHARDS_FOLDER,
    derived::DerivedFiles,
    files::{Draft, append, draft_name},
    folder::read_description,
    records_file::each_line,
};
use crate::{Error, Result, case::Case, error::About};

const DEFAULT_PARENT: &str = "runs";

/// Writes a run folder, a whole line at a time.
pub struct RunWriter {
    folder: PathBuf,
    pub description: Description,
    /// The digests of the cases.
    written: HashSet<u128>,
    derived: DerivedFiles,
    /// The records' file and any that it has replaced. Their locks keep other runs out until this
    /// process ends.
    locks: Vec<File>,
    /// The folders that were made for this run, innermost first.
    made: Vec<PathBuf>,
    /// Warnings about files that were kept or repaired, which have not been printed yet.
    pub notices: Vec<String>,
}

impl RunWriter {
    fn new(folder: &Path, description: Description) -> Self {
        Self {
            folder: folder.into(),
            description,
            written: HashSet::new(),
            derived: DerivedFiles::new(folder),
            locks: Vec::new(),
            made: Vec::new(),
            notices: Vec::new(),
        }
    }

    /// Starts a run in a new or empty folder; with none given, in a new one under `runs`.
    pub fn create(folder: Option<&Path>, description: Description, config: &str) -> Result<Self> {
        let folder = folder.map_or_else(new_default_folder, |folder| Ok(folder.into()))?;
        let mut writer = Self::new(&folder, description);
        let is_absent = |path: &&Path| path.symlink_metadata().is_err();
        writer.made = folder.ancestors().take_while(is_absent).map(PathBuf::from).collect();
        let claimed = writer.claim().and_then(|()| writer.write_description());
        match claimed.and_then(|()| writer.start(config)) {
            Ok(()) => Ok(writer),
            Err(error) => {
                writer.discard();
                Err(error)
            }
        }
    }

    /// Locks the folder, and refuses it if it holds anything but the empty files of a killed run.
    fn claim(&mut self) -> Result<()> {
        let (folder, name) = (&self.folder, self.folder.display());
        let taken = || {
            let can_resume = self.description.resumed_by().is_some();
            let or_resume = if can_resume { ", or add --resume to go on with a run" } else { "" };
            Error::Input(format!("{name} is not empty; give --out a new folder{or_resume}"))
        };
        fs::create_dir_all(folder).about(&name)?;
        // A run that was killed as it began leaves these, with nothing in them.
        let is_harmless = |file: &str| {
            [RECORDS_FILE, SHARDS_FOLDER].contains(&file) || file == draft_name(DESCRIPTION_FILE)
        };
        for entry in fs::read_dir(folder).about(&name)? {
            if !entry.about(&name)?.file_name().to_str().is_some_and(is_harmless) {
                return Err(taken());
            }
        }
        let lock = lock(folder)?;
        if lock.metadata().about(&name)?.len() > 0 || Self::has_run(folder) {
            return Err(taken());
        }
        self.locks.push(lock);
        Ok(())
    }

    /// Removes all that `create` and later writes have made.
    pub(super) fn discard(self) {
        // If this process did not get the lock, the files belong to another run.
        if !self.locks.is_empty() {
            FILES.iter().for_each(|name| _ = fs::remove_file(self.folder.join(name)));
        }
        self.made.iter().for_each(|folder| _ = fs::remove_dir(folder));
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
        if description.against.is_some() {
            return Err(Error::Input(format!(
                "{name} is one side of `run --against`, which cannot be resumed; run that again into a new folder"
            )));
        }
        if let Some(command) = now.resumed_by().filter(|&own| description.resumed_by() != Some(own))
        {
            return Err(Error::Input(format!(
                "{name} was not written by `{command}`, so it cannot be resumed"
            )));
        }
        if !changes.is_empty() {
            return Err(Error::Input(format!(
                "{name} cannot be resumed, since its timings would not fit the new ones. Changed: {}. \
                 Undo that, or give --out a new folder",
                changes.join("; ")
            )));
        }
        let mut writer = Self { locks: vec![lock(folder)?], ..Self::new(folder, description) };
        // A search that had ended counts as unfinished while it is resumed.
        if writer.description.search && writer.description.cases.take().is_some() {
            writer.write_description()?;
        }
        writer.start(config).map(|()| writer)
    }

    /// Repairs writes that a kill interrupted, and any later damage.
    fn start(&mut self, config: &str) -> Result<()> {
        let (mut index, path) = (RecordIndex::read(&self.folder)?, self.folder.join(RECORDS_FILE));
        if !index.damage.is_empty() {
            self.move_damage_aside(&index)?;
            index = RecordIndex::read(&self.folder)?;
        }
        if lacks_last_newline(&path).about(path.display())? {
            append(&path, b"\n")?;
        }
        self.written.extend(index.entries.keys());
        self.write_config(config)?;
        self.notices.extend(self.derived.rewrite(&self.description, &index)?);
        Ok(())
    }

    /// Rewrites the records' file with only the valid records. Otherwise a record that a damaged
    /// line had replaced would count again.
    fn move_damage_aside(&mut self, index: &RecordIndex) -> Result<()> {
        let (path, aside) = (self.folder.join(RECORDS_FILE), self.folder.join(DAMAGED_FILE));
        let counting = HashSet::<_>::from_iter(index.entries.values().map(|entry| entry.offset));
        let (mut draft, mut moved) = (Draft::new(&self.folder, RECORDS_FILE)?, Vec::new());
        each_line(&path, |line, offset| {
            if counting.contains(&offset) {
                draft.write(line)?;
            } else if !line.trim_ascii().is_empty() {
                moved.extend([line.strip_suffix(b"\n").unwrap_or(line), b"\n"].concat());
            }
            Ok(())
        })?;
        self.notices.extend(index.completeness().damage_notices(self.folder.display()));
        if !moved.is_empty() {
            File::options().append(true).create(true).open(&aside).about(aside.display())?;
            append(&aside, &moved)?;
            self.notices.push(format!(
                "the damaged lines are kept in {}, and their cases run again",
                aside.display()
            ));
        }
        let lock = draft.file().try_clone().and_then(|file| file.lock().map(|()| file));
        self.locks.push(lock.about(format_args!("locking {}", path.display()))?);
        draft.commit()
    }

    fn write_config(&mut self, config: &str) -> Result<()> {
        let path = Self::config_path(&self.folder);
        let meaning = |text: &str| text.parse::<toml::Table>().ok();
        match fs::read_to_string(&path) {
            Ok(old) if old == config => {}
            Ok(old) if meaning(&old) == meaning(config) => self.notices.push(format!(
                "{} was edited but means the same, so it is kept as it is",
                path.display()
            )),
            _ => {
                let mut draft = Draft::new(&self.folder, CONFIG_FILE)?;
                draft.write(config.as_bytes())?;
                self.notices.extend(draft.commit_keeping_edits()?);
            }
        }
        Ok(())
    }

    fn write_description(&self) -> Result<()> {
        let json = serde_json::to_string_pretty(&self.description).about(DESCRIPTION_FILE)?;
        let mut draft = Draft::new(&self.folder, DESCRIPTION_FILE)?;
        draft.write((json + "\n").as_bytes())?;
        draft.commit()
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
        append(&self.folder.join(RECORDS_FILE), (json + "\n").as_bytes())?;
        if self.written.insert(record.case.digest()) && self.derived.are_untouched() {
            self.derived.append(&self.description, self.written.len(), record)?;
            if self.derived.are_untouched() {
                return Ok(());
            }
        }
        let index = RecordIndex::read(&self.folder)?;
        self.notices.extend(self.derived.rewrite(&self.description, &index)?);
        Ok(())
    }

    /// Records how many cases a search came to, which marks it as finished.
    pub fn finish(&mut self) -> Result<()> {
        // A network file system may report a full disk only now.
        self.locks.iter().try_for_each(File::sync_data).about(self.folder.display())?;
        self.description.cases.get_or_insert(self.written.len());
        self.write_description()
    }
}

fn lacks_last_newline(path: &Path) -> std::io::Result<bool> {
    let (file, mut last_byte) = (File::open(path)?, *b"\n");
    if let Some(offset) = file.metadata()?.len().checked_sub(1) {
        file.read_exact_at(&mut last_byte, offset)?;
    }
    Ok(last_byte != *b"\n")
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
