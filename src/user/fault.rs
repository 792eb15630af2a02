//! A mistake in a config that shows only once a case gives its formulas their values.

use crate::Error;

#[derive(Debug)]
pub struct Fault {
    /// The keys and the indices that lead from the bench's table to the value at fault.
    pub path: Vec<String>,
    pub message: String,
}

impl Fault {
    /// Puts the name of a part of the bench before the message.
    pub fn about(self, part: impl std::fmt::Display) -> Self {
        Self { message: format!("{part}: {}", self.message), ..self }
    }
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self { path: Vec::new(), message }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        error.to_string().into()
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Input(fault.message)
    }
}

pub trait Under<T> {
    /// Puts a key or an index at the start of the fault's path.
    fn under(self, key: impl ToString) -> Result<T, Fault>;
}

impl<T, E: Into<Fault>> Under<T> for Result<T, E> {
    fn under(self, key: impl ToString) -> Result<T, Fault> {
        self.map_err(|error| {
            let mut fault = error.into();
            fault.path.insert(0, key.to_string());
            fault
        })
    }
}
