//! Changes a run folder's files so that a kill or a full disk never leaves a part of a write.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write},
    path::{Path, PathBuf},
};

use crate::{Result, error::About};

/// A write that fails partway, as on a full disk, is taken back.
pub fn append(path: &Path, bytes: &[u8]) -> Result<()> {
    let appended = File::options().append(true).open(path).and_then(|mut file| {
        let length = file.metadata()?.len();
        file.write_all(bytes).inspect_err(|_| drop(file.set_len(length)))
    });
    appended.about(path.display())
}

/// The name of the temporary file. It is fixed, so that killed runs do not leave more and more of
/// them.
pub fn draft_name(name: &str) -> String {
    format!(".{name}.new")
}

/// The next contents of a file. A reader sees the old file or the new one, and never a part.
pub struct Draft {
    path: PathBuf,
    target: PathBuf,
    file: BufWriter<File>,
}

impl Draft {
    pub fn new(folder: &Path, name: &str) -> Result<Self> {
        let (path, target) = (folder.join(draft_name(name)), folder.join(name));
        let file = BufWriter::new(File::create(&path).about(target.display())?);
        Ok(Self { path, target, file })
    }

    pub fn file(&self) -> &File {
        self.file.get_ref()
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).about(self.target.display())
    }

    pub fn commit(mut self) -> Result<()> {
        let renamed = self.file.flush().and_then(|()| fs::rename(&self.path, &self.target));
        renamed.about(self.target.display())
    }

    /// As `commit`, but the old file is kept under another name unless it is a prefix of the new
    /// one. Returns a warning if it was kept.
    pub fn commit_keeping_edits(mut self) -> Result<Option<String>> {
        let kept = self.file.flush().and_then(|()| match starts_with(&self.path, &self.target) {
            Ok(true) => Ok(None),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
            Ok(false) => {
                let path = unused_name(&self.target);
                fs::rename(&self.target, &path).map(|()| Some(path))
            }
        });
        let notice = kept.about(self.target.display())?.map(|kept| {
            let (target, kept) = (self.target.display(), kept.display());
            format!("{target} is not what the run would write, so the old file is kept as {kept}")
        });
        self.commit().map(|()| notice)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn starts_with(whole: &Path, start: &Path) -> io::Result<bool> {
    let (mut whole, mut start) = (File::open(whole)?, BufReader::new(File::open(start)?));
    loop {
        let (wanted, mut found) = (start.fill_buf()?, Vec::new());
        (&mut whole).take(wanted.len() as u64).read_to_end(&mut found)?;
        if wanted.is_empty() || found != wanted {
            return Ok(wanted.is_empty());
        }
        start.consume(found.len());
    }
}

/// Such as `results.old-1.csv`.
fn unused_name(path: &Path) -> PathBuf {
    let extension = path.extension().unwrap_or_default().display();
    let mut names = (1u64..).map(|number| path.with_extension(format!("old-{number}.{extension}")));
    names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}
