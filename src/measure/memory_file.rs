//! A file in this process's memory, which other processes can open and no kill leaves behind.

use std::{
    os::fd::{AsRawFd, OwnedFd},
    path::PathBuf,
    process,
};

use rustix::fs::{MemfdFlags, memfd_create};

use crate::{Result, error::About};

pub struct MemoryFile(OwnedFd);

impl MemoryFile {
    /// `subject` names it in an error.
    pub fn new(subject: &str) -> Result<Self> {
        memfd_create("fieldbench", MemfdFlags::CLOEXEC).map(Self).about(subject)
    }

    pub fn path(&self) -> PathBuf {
        format!("/proc/{}/fd/{}", process::id(), self.0.as_raw_fd()).into()
    }
}
