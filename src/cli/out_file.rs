//! The file of an `--out` option. An existing file is replaced only if it is an earlier output of
//! the same kind.

use std::{
    fs::{self, File, Permissions},
    io::{self, BufRead, BufReader, BufWriter, ErrorKind, Write},
    os::unix::fs::{FileTypeExt, PermissionsExt},
    path::{Path, PathBuf},
};

use crate::{Error, Result, error::About, results::RunFolder, terminal::Escaping};

const BUFFER_BYTES: usize = 1 << 16;

pub struct OutFile {
    /// As the user spelled it.
    path: PathBuf,
    /// The path after following symbolic links, or `None` for a pipe, a terminal or an open
    /// descriptor.
    target: Option<PathBuf>,
}

impl OutFile {
    /// Refuses a file that is not empty, unless `is_own` recognises it. `kind` names what was
    /// expected, for the error.
    pub fn check(
        path: &Path,
        kind: &str,
        is_own: impl FnOnce(&mut dyn BufRead) -> bool,
    ) -> Result<Self> {
        let name = path.display();
        if RunFolder::owns(path) {
            return Err(Error::Input(format!("{name} is part of a run; choose another name")));
        }
        let metadata = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            metadata => Some(metadata.about(&name)?),
        };
        let is_stream = |kind: fs::FileType| kind.is_fifo() || kind.is_char_device();
        let target = match &metadata {
            Some(metadata) if is_stream(metadata.file_type()) => None,
            _ => link_target(path).about(&name)?,
        };
        if let Some(metadata) = metadata.filter(|_| target.is_some()) {
            // Opening it for writing too keeps a read-only file from being replaced.
            let open = || File::options().read(true).write(true).open(path).about(&name);
            if !metadata.is_file() || !is_own(&mut BufReader::new(open()?)) && metadata.len() > 0 {
                return Err(Error::Input(format!(
                    "{name} exists and is not {kind}, so it is not replaced; choose another name, or remove it"
                )));
            }
        }
        Ok(Self { path: path.into(), target })
    }

    /// Where the file lies, unless it is a stream.
    pub fn folder(&self) -> Option<&Path> {
        self.target.as_deref()?.parent()
    }

    /// Replaces the file atomically, so that a failed write leaves the old one.
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let written = match &self.target {
            Some(target) => replace(target, write),
            None => {
                File::options().append(true).open(&self.path).and_then(|file| stream(file, write))
            }
        };
        written.about(self.path.display())
    }
}

/// Writes to what may be a terminal.
pub fn stream(
    out: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = Escaping(BufWriter::with_capacity(BUFFER_BYTES, out));
    write(&mut out).and_then(|()| out.flush())
}

fn replace(target: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    // The umask applies to these, as it does to any new file.
    builder.prefix(".fieldbench-").permissions(Permissions::from_mode(0o666));
    let draft = builder.tempfile_in(target.parent().unwrap_or(target))?;
    if let Ok(old) = target.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, draft.as_file());
    write(&mut out)?;
    out.into_inner()?.sync_data()?;
    Ok(draft.persist(target).map(drop)?)
}

/// Follows links, even to a file that is not there yet. A path such as `/dev/stdout` leads through
/// `/proc` to an open descriptor, whose file belongs to the shell and must not be replaced.
fn link_target(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = std::path::absolute(path)?;
    loop {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        if folder.starts_with("/proc") {
            return Ok(None);
        }
        match path.read_link() {
            Ok(next) => path = folder.join(next),
            Err(_) => return Ok(Some(path)),
        }
    }
}
