//! The GPU APIs. A new one is a module that implements `Driver`, and its entries here.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{DeviceInfo, cuda, driver::Driver, inventory::Missing, opencl};
use crate::Result;

/// An API, or the host. Of two cards, the one whose API comes first is preferred.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Backend {
    /// The reference libraries, on all cores.
    Cpu,
    /// NVIDIA's driver API, with NVRTC as the compiler.
    Cuda,
    /// OpenCL 1.2 or later.
    OpenCl,
    /// The outside programs of a config. It has no device that an engine could open.
    Command,
    /// Several devices as one. Only its [members](super::DeviceId::members) have kernels.
    Multi,
}

pub(super) struct Api {
    /// Its devices, and why any that a user would expect are not among them.
    pub list: fn() -> (Vec<DeviceInfo>, Vec<Missing>),
    pub open: fn(&DeviceInfo) -> Result<Arc<dyn Driver>>,
    /// The embedded file that defines the macros of the kernels' dialect.
    pub dialect: &'static str,
    /// The embedded file that a family of kernels starts from.
    pub family_file: fn(&str) -> String,
    pub language: &'static str,
}

impl Backend {
    pub(super) fn api(self) -> Option<&'static Api> {
        match self {
            Self::Cpu | Self::Command | Self::Multi => None,
            Self::Cuda => Some(&cuda::API),
            Self::OpenCl => Some(&opencl::API),
        }
    }

    /// Whether it builds and runs kernels.
    pub fn has_kernels(self) -> bool {
        self.api().is_some()
    }

    /// The host has no kernels, and is shown the portable ones.
    pub(super) fn source_api(self) -> &'static Api {
        self.api().unwrap_or(&opencl::API)
    }

    /// What its kernels are compiled as.
    pub fn language(self) -> &'static str {
        self.source_api().language
    }
}
