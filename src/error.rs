use std::{fmt::Display, io};

/// The errors of this crate. The variants are grouped by what the caller can do about them.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A bad command line, config or input.
    #[error("{0}")]
    Input(String),
    /// A [`Tuning`](crate::Tuning) has a key that the operation does not take.
    #[error("there is no setting `{key}`; this operation has {}", .known.join(", "))]
    UnknownSetting {
        /// The key as it was given.
        key: String,
        /// The keys that the operation takes.
        known: Vec<String>,
    },
    /// A [`Tuning`](crate::Tuning) has a value that its key does not take.
    #[error("the setting `{key}` cannot be `{value}`; it takes {expected}")]
    InvalidSetting {
        /// The setting's name.
        key: String,
        /// The value as it was given.
        value: String,
        /// The values that the key takes, in words.
        expected: String,
    },
    /// No device has this name.
    #[error("there is no device `{selector}`. {advice}")]
    NoDevice {
        /// The name that was asked for.
        selector: String,
        /// The likely cause, and what to do about it.
        advice: String,
    },
    /// A device buffer was passed to an engine other than the one that made it.
    #[error("the buffer belongs to another engine")]
    OtherEngine,
    /// The work is valid, but this device has no kernel for it with these settings.
    #[error("{0}")]
    Unsupported(String),
    /// The work is beyond one of the device's limits, even with nothing else on it.
    #[error("needs {needed} {unit}, and the device allows {limit}")]
    TooLarge {
        /// How much the work needs.
        needed: u64,
        /// How much the device has.
        limit: u64,
        /// What both numbers count, such as `bytes`.
        unit: &'static str,
    },
    /// Too little of the device's memory is free. The engine stays usable.
    #[error("the device is out of memory")]
    OutOfMemory,
    /// A kernel did not compile, or its arguments do not match its parameters. The string is the
    /// compiler's log.
    #[error("{0}")]
    Build(String),
    /// A proof failed verification. The string names the check that failed.
    #[error("the proof is rejected: {0}")]
    Rejected(&'static str),
    /// A driver call failed, and the device may be unusable from here on.
    #[error("{0}")]
    Driver(String),
    /// One member of an engine of several devices failed.
    #[error("{device}: {source}")]
    Member {
        /// The device's name, such as `cuda:1`.
        device: String,
        /// What an engine of that device alone would have returned.
        source: Box<Error>,
    },
    /// A file or stream could not be read or written.
    #[error("{subject}: {source}")]
    Io {
        /// The file or the stream.
        subject: String,
        /// What the system said.
        source: io::Error,
    },
}

impl Error {
    /// Whether this is `OutOfMemory` or `TooLarge`, so that the same work might succeed in smaller
    /// parts.
    pub fn is_lack_of_memory(&self) -> bool {
        matches!(self.without_member(), Self::OutOfMemory | Self::TooLarge { .. })
    }

    /// Returns the cause inside a [`Member`](Self::Member) error. Any other error is returned as it
    /// is.
    pub fn without_member(&self) -> &Self {
        if let Self::Member { source, .. } = self { source } else { self }
    }

    /// Wraps the error with the name of the device that failed. Errors in the caller's input, and
    /// errors that are wrapped already, stay as they are.
    pub(crate) fn of_member(self, device: impl Display) -> Self {
        match self {
            Self::Input(_)
            | Self::UnknownSetting { .. }
            | Self::InvalidSetting { .. }
            | Self::Member { .. } => self,
            _ => Self::Member { device: device.to_string(), source: self.into() },
        }
    }

    pub(crate) fn no_device(selector: impl Display) -> Self {
        let advice = "`fieldbench devices` lists them.".into();
        Self::NoDevice { selector: selector.to_string(), advice }
    }
}

/// A `Result` whose error type defaults to [`Error`].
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
