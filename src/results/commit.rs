//! The git commit that a config's folder was at.

use std::{fmt, path::Path, process::Command};

use serde::{Deserialize, Serialize};

/// A commit, and the state of its work tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    /// Its full name, in hex.
    pub hash: String,
    /// Whether any tracked file had changed since.
    pub dirty: bool,
}

impl Commit {
    /// `None` outside a repository, and without git.
    pub(crate) fn of(folder: &Path) -> Option<Self> {
        let git = |arguments: &[&str]| {
            let mut git = Command::new("git");
            // In a git hook these variables would name another repository. A file system monitor
            // would outlive the run.
            git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
            git.args(["--no-optional-locks", "-c", "core.fsmonitor=false"]).args(arguments);
            let output = git.current_dir(folder).output().ok()?;
            output
                .status
                .success()
                .then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
        };
        let hash = git(&["rev-parse", "--verify", "HEAD"])?;
        Some(Self {
            hash,
            dirty: !git(&["status", "--porcelain", "--untracked-files=no"])?.is_empty(),
        })
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.12}{}", self.hash, if self.dirty { "-dirty" } else { "" })
    }
}
