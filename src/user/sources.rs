//! The value of `source`: one kernel file, or several that are compiled as one text.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Formula, values::Values};

const OPENCL_ENDINGS: [&str; 2] = [".cl", ".opencl"];
const CUDA_ENDING: &str = ".cu";

/// Paths as the config spells them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Values", into = "Values")]
pub struct SourceList(pub Vec<String>);

impl SourceList {
    pub fn is_cuda(&self) -> bool {
        self.0.iter().any(|path| path.ends_with(CUDA_ENDING))
    }

    /// A list may have headers too.
    pub(super) fn has_kernel_file(&self) -> bool {
        let is_opencl = |path: &String| OPENCL_ENDINGS.iter().any(|end| path.ends_with(end));
        self.is_cuda() || self.0.iter().any(is_opencl)
    }
}

/// The value of the key `source` in results.
impl fmt::Display for SourceList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("+"))
    }
}

impl From<Values> for SourceList {
    fn from(values: Values) -> Self {
        Self(values.all().iter().map(|path| path.0.clone()).collect())
    }
}

impl From<SourceList> for Values {
    fn from(list: SourceList) -> Self {
        match <[String; 1]>::try_from(list.0) {
            Ok([only]) => Self::One(Formula(only)),
            Err(all) => Self::List(all.into_iter().map(Formula).collect()),
        }
    }
}
