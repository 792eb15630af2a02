//! A device's measured peak rates.

use serde::{Deserialize, Serialize};

use super::Limit;
use crate::{
    device::{DeviceId, Element},
    runtime::Work,
    user::DeclaredWork,
};

/// What a device can do in a second, in the units of [`Work`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ceilings {
    /// The device that was measured.
    pub device: DeviceId,
    /// Bytes read plus bytes written, while copying memory.
    pub bytes: f64,
    /// Products of 32 by 32 bits.
    pub integer_products: f64,
    /// FP32 instructions; `None` in a run that did not measure them.
    #[serde(default)]
    pub fp32_operations: Option<f64>,
    /// FP64 instructions; `None` without FP64.
    pub fp64_operations: Option<f64>,
    /// Products of bytes on tensor cores; `None` without those.
    pub byte_products: Option<f64>,
}

impl Ceilings {
    /// The resource that limits the work, and the least time in seconds that its peak rate allows.
    pub fn limit(&self, data_bytes: u64, work: &Work) -> (&'static str, f64) {
        let others = [
            ("integer", work.integer_products / self.integer_products),
            ("fp64", self.fp64_operations.map_or(0.0, |rate| work.fp64_operations / rate)),
            ("tensor", self.byte_products.map_or(0.0, |rate| work.byte_products / rate)),
        ];
        let memory = ("memory", (data_bytes as f64 + work.extra_bytes) / self.bytes);
        others.into_iter().fold(memory, |most, other| if other.1 > most.1 { other } else { most })
    }

    /// The same for a user's kernel. Its `flops` are held against the peak rate of its widest float
    /// type, at two for each fused multiply-add.
    pub(crate) fn limit_of_declared(&self, work: &DeclaredWork) -> Option<Limit> {
        let arithmetic = match work.precision {
            Some(Element::F32) => self.fp32_operations.map(|rate| ("fp32", 2.0 * rate)),
            Some(Element::F64) => self.fp64_operations.map(|rate| ("fp64", 2.0 * rate)),
            _ => None,
        };
        let needs = work
            .bytes
            .zip(Some(("memory", self.bytes)))
            .into_iter()
            .chain(work.flops.zip(arithmetic));
        let limits = needs.map(|(amount, (resource, rate))| Limit {
            resource: resource.into(),
            least_ns: (1e9 * amount / rate).round(),
        });
        limits.max_by(|a, b| a.least_ns.total_cmp(&b.least_ns))
    }
}
