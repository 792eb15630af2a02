use std::{fmt::Display, io};

/// Everything that can go wrong, sorted by what the caller can do about it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A bad command line, config or input.
    #[error("{0}")]
    Input(String),
    /// The work is valid, but this device cannot do it.
    #[error("{0}")]
    Unsupported(String),
    /// A kernel did not compile, or does not take its arguments. Holds the compiler's log.
    #[error("{0}")]
    Build(String),
    /// A proof does not show its claim.
    #[error("the proof is rejected: {0}")]
    Rejected(&'static str),
    /// A driver call failed, and the device may be unusable from here on.
    #[error("{0}")]
    Driver(String),
    /// A file or stream could not be read or written.
    #[error("{subject}: {source}")]
    Io { subject: String, source: io::Error },
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Names the file or stream that an I/O error is about.
pub(crate) trait About<T> {
    fn about(self, subject: impl Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> About<T> for Result<T, E> {
    fn about(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| Error::Io { subject: subject.to_string(), source: error.into() })
    }
}
