//! Built programs on disk. Our cache only saves time, so its failures are not errors. PoCL cannot
//! work without its own.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::DeviceInfo;
use crate::{Result, error::About};

/// More than PoCL writes for any one of our programs.
const BUILD_BYTES: usize = 8 << 20;

/// The place of one built program. The file holds a checksum and then the binary.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Entry(Option<PathBuf>);

impl Entry {
    /// `identity` is all that the binary depends on: source, options, device and driver.
    pub fn new(identity: &[&str]) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in identity {
            hasher.update(blake3::hash(part.as_bytes()).as_bytes());
        }
        let name = hasher.finalize().to_hex();
        Self(dirs::cache_dir().map(|folder| folder.join("fieldbench").join(name.as_str())))
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let contents = fs::read(self.0.as_ref()?).ok()?;
        let (checksum, binary) = contents.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        (blake3::hash(binary) == *checksum).then(|| binary.to_vec())
    }

    pub fn write(&self, binary: &[u8]) {
        if let Some(path) = &self.0 {
            let _ = write_whole(path, binary);
        }
    }
}

/// Another process sees the whole entry or none of it.
fn write_whole(path: &Path, binary: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(blake3::hash(binary).as_bytes())?;
    file.write_all(binary)?;
    file.persist(path)?;
    Ok(())
}

/// Fails, naming the cause, if the device's driver builds in a folder that takes no more files.
pub fn check_driver_cache(device: &DeviceInfo) -> Result<()> {
    match device.driver.starts_with(POCL) {
        true => check_pocl_cache(),
        false => Ok(()),
    }
}

/// The name of PoCL's platform.
pub const POCL: &str = "Portable Computing Language";

/// The folder is the one that `pocl_cache_init_topdir` chooses.
pub fn check_pocl_cache() -> Result<()> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = variable("POCL_CACHE_DIR").unwrap_or_else(|| {
        let base = variable("XDG_CACHE_HOME").or(variable("HOME").map(|home| home.join(".cache")));
        base.unwrap_or("/tmp".into()).join("pocl/kcache")
    });
    let write = || {
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::tempfile_in(&folder)?;
        file.write_all(&vec![1; BUILD_BYTES])
    };
    let subject = "which POCL_CACHE_DIR can move, takes no more files";
    write().about(format_args!("PoCL's cache in {}, {subject}", folder.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_entry_reads_as_absent() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("entry");
        let entry = Entry(Some(path.clone()));
        entry.write(b"machine code");
        assert_eq!(entry.read().unwrap(), b"machine code");

        let whole = fs::read(&path).unwrap();
        for length in [0, 5, whole.len() - 1] {
            fs::write(&path, &whole[..length]).unwrap();
            assert_eq!(entry.read(), None);
        }
    }

    #[test]
    fn the_parts_of_an_identity_do_not_run_together() {
        assert_ne!(Entry::new(&["ab", "c"]).0, Entry::new(&["a", "bc"]).0);
    }
}
