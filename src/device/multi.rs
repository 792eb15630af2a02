//! Several devices as one, such as `cuda:0+cuda:1`.

use super::{Backend, DeviceId, DeviceInfo};
use crate::{Error, Result};

/// The index of a [`Backend::Multi`] lists its members as digits in this base, lowest first, which keeps
/// every id a small `Copy` value. A member's digit is 1 + 2 × its index + its API's place in [`APIS`].
const BASE: usize = 64;
const APIS: [Backend; 2] = [Backend::Cuda, Backend::OpenCl];
const MAX_INDEX: usize = 30;

/// The index then stays below 2^53, so any reader of JSON keeps it exact.
const MAX_MEMBERS: usize = 8;

impl DeviceId {
    /// Refuses a list of devices that cannot work as one.
    pub(crate) fn check_members(members: &[Self]) -> Result<()> {
        for (place, id) in members.iter().enumerate() {
            let refusal = match () {
                () if !id.backend.has_kernels() => "runs no kernels, and cannot be one of several",
                () if members[..place].contains(id) => "is named twice",
                () => continue,
            };
            return Err(Error::Input(format!("the device `{id}` {refusal}")));
        }
        Ok(())
    }

    pub(super) fn of_several(members: &[Self]) -> Result<Self> {
        Self::check_members(members)?;
        if members.len() > MAX_MEMBERS || members.iter().any(|id| id.index > MAX_INDEX) {
            return Err(Error::Input(format!(
                "`+` joins up to {MAX_MEMBERS} devices here, with numbers up to {MAX_INDEX}"
            )));
        }
        let digit = |id: &Self| 1 + APIS.len() * id.index + usize::from(id.backend == APIS[1]);
        let index = members.iter().rfold(0, |higher, id| higher * BASE + digit(id));
        Ok(Self { backend: Backend::Multi, index })
    }

    /// The devices that it is made of, in order. Any but a [`Backend::Multi`] is its own only member.
    pub fn members(self) -> Vec<Self> {
        if self.backend != Backend::Multi {
            return vec![self];
        }
        let rests = std::iter::successors(Some(self.index), |rest| Some(rest / BASE));
        let members = rests.map_while(|rest| (rest % BASE).checked_sub(1));
        members
            .map(|own| Self { backend: APIS[own % APIS.len()], index: own / APIS.len() })
            .collect()
    }
}

impl DeviceInfo {
    /// Describes `id` by what all its members can do, if they are all among the devices.
    pub(super) fn of_several(id: DeviceId, devices: &[Self]) -> Option<Self> {
        let members =
            id.members().into_iter().map(|id| devices.iter().find(|own| own.id == id).cloned());
        members.collect::<Option<Vec<_>>>()?.into_iter().reduce(|a, b| Self {
            id,
            name: format!("{} + {}", a.name, b.name),
            driver: format!("{} + {}", a.driver, b.driver),
            is_processor: a.is_processor || b.is_processor,
            compute_units: a.compute_units + b.compute_units,
            max_group_size: a.max_group_size.min(b.max_group_size),
            memory_bytes: a.memory_bytes + b.memory_bytes,
            max_buffer_bytes: a.max_buffer_bytes.min(b.max_buffer_bytes),
            local_bytes: a.local_bytes.min(b.local_bytes),
            vector_lanes: a.vector_lanes.min(b.vector_lanes),
            compute_capability: a.compute_capability.min(b.compute_capability),
            has_fp64: a.has_fp64 && b.has_fp64,
            timer_resolution_ns: super::host().timer_resolution_ns,
            pci_address: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::device::Selector;

    #[test]
    fn a_list_of_members_is_printed_as_it_was_written() {
        let eight = Vec::from_iter((23..=30).map(|index| format!("opencl:{index}"))).join("+");
        for text in ["cuda:0+opencl:0", "opencl:1+cuda:30+cuda:0", &eight] {
            assert_eq!(text.parse::<Selector>().unwrap().to_string(), text);
        }
        for text in [&(eight + "+cuda:0"), "cuda:0+cuda:31", "cuda+opencl", "multi", "multi:9"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
