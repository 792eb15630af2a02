use std::{fmt, str::FromStr};

use super::{Backend, DeviceId};
use crate::Error;

/// What `--device` takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selector {
    /// Every device.
    All,
    /// Every device of one API.
    Backend(Backend),
    /// One device.
    One(DeviceId),
}

impl Selector {
    /// Whether it names this device.
    pub fn matches(&self, id: DeviceId) -> bool {
        match *self {
            Self::All => true,
            Self::Backend(backend) => backend == id.backend,
            Self::One(wanted) => wanted == id,
        }
    }

    pub(super) fn covers(&self, backend: Backend) -> bool {
        match *self {
            Self::One(id) => id.members().iter().any(|member| member.backend == backend),
            _ => self.matches(DeviceId { backend, index: 0 }),
        }
    }
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.contains('+') {
            if text.split('+').any(str::is_empty) {
                return Err(Error::Input(format!("`{text}` needs a device on each side of a `+`")));
            }
            let ids = text.split('+').map(|member| match member.parse()? {
                Self::One(id) => Ok(id),
                Self::Backend(backend) if !backend.has_kernels() => {
                    Ok(DeviceId { backend, index: 0 })
                }
                _ => Err(Error::Input(format!(
                    "each device of `{text}` needs its number, as in cuda:0+cuda:1"
                ))),
            });
            return DeviceId::of_several(&ids.collect::<Result<Vec<_>, _>>()?).map(Self::One);
        }
        let api = |name: &str| name.parse().ok().filter(|&backend| backend != Backend::Multi);
        let selector = match text.split_once(':') {
            None if text == "all" => Some(Self::All),
            None => api(text).map(Self::Backend),
            Some((backend, index)) => (api(backend).zip(index.parse().ok()))
                .map(|(backend, index)| Self::One(DeviceId { backend, index })),
        };
        selector.ok_or_else(|| {
            Error::Input(format!(
                "`{text}` is not a device; use opencl, cuda, opencl:N, cuda:N, cpu or all, or join some as in cuda:0+cuda:1"
            ))
        })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => write!(f, "all"),
            Self::Backend(backend) => write!(f, "{backend}"),
            Self::One(id) if id.backend == Backend::Multi => write!(f, "{id}"),
            Self::One(id) => write!(f, "{}:{}", id.backend, id.index),
        }
    }
}
