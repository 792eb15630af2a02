//! The settings that say how an operation runs.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Key, Settings, Value};
use crate::{Error, Result, device::DeviceInfo};

const DEFAULT_VARIANT: &str = "tuned";

/// The settings that choose how an operation runs: its variant of the kernels, its work-group size,
/// and its own tuning keys. They affect its speed, but not what it computes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tuning {
    /// Which of the operation's kernels run. Every operation has `tuned`.
    pub variant: String,
    /// The number of work-items in a work-group. `None` uses the default for the device.
    pub work_group_size: Option<u32>,
    /// The sides of a group in several dimensions, whose product is `work_group_size`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group_shape: Option<[u32; 3]>,
    /// The operation's own tuning keys. For any that is left out, the operation chooses a value for
    /// the device.
    pub keys: Settings,
}

impl Default for Tuning {
    fn default() -> Self {
        Self::new(DEFAULT_VARIANT, None)
    }
}

impl Tuning {
    /// Makes a tuning with this variant and work-group size, and none of the operation's own keys
    /// set.
    pub fn new(variant: &str, work_group_size: Option<u32>) -> Self {
        Self {
            variant: variant.into(),
            work_group_size,
            group_shape: None,
            keys: Settings::default(),
        }
    }

    /// Sets the work-group size from a number, or from a shape such as `16x8`.
    pub(crate) fn set_group(&mut self, value: &Value) {
        let shape = value.shape().unwrap_or([1; 3]).map(|side| side as u32);
        self.work_group_size = Some(shape.iter().product());
        self.group_shape = Some(shape).filter(|shape| shape[1..] != [1, 1]);
    }

    /// The work-group size as a config spells it.
    pub fn group(&self) -> Option<Value> {
        match self.group_shape {
            Some([x, y, 1]) => Some(Value::Text(format!("{x}x{y}"))),
            Some([x, y, z]) => Some(Value::Text(format!("{x}x{y}x{z}"))),
            None => self.work_group_size.map(|size| Value::Number(size.into())),
        }
    }

    /// The value of `variant`, of `work_group_size`, or of one of the operation's own keys.
    pub fn get(&self, key: &str) -> Option<Value> {
        match key {
            Key::VARIANT => Some(Value::Text(self.variant.clone())),
            Key::GROUP_SIZE => self.group(),
            _ => self.keys.get(key).cloned(),
        }
    }

    /// Sets `variant`, `work_group_size` or one of the operation's own keys.
    #[must_use]
    pub fn with(mut self, key: &str, value: &str) -> Self {
        match (key, value.parse()) {
            (Key::VARIANT, _) => self.variant = value.into(),
            (Key::GROUP_SIZE, Ok(size)) => self.work_group_size = Some(size),
            _ => {
                self.keys.0.retain(|(name, _)| name != key);
                self.keys.0.push((
                    key.into(),
                    value.parse().map_or(Value::Text(value.into()), Value::Number),
                ));
            }
        }
        self
    }

    pub(crate) fn is_default(&self) -> bool {
        self.variant == DEFAULT_VARIANT && self.work_group_size.is_none() && self.keys.0.is_empty()
    }

    /// Refuses a key that is not one of these, and a value that its key does not take.
    pub(super) fn check(&self, own_keys: Vec<Key>) -> Result<()> {
        let keys = Key::with_common(own_keys);
        let common = [
            (Key::VARIANT, Some(Value::Text(self.variant.clone()))),
            (Key::GROUP_SIZE, self.group()),
        ];
        let common = common.iter().filter_map(|(name, value)| Some((*name, value.as_ref()?)));
        common.chain(self.keys.0.iter().map(|(name, value)| (name.as_str(), value))).try_for_each(
            |(name, value)| {
                let Some(Key { kind, .. }) = keys.iter().find(|key| key.name == name) else {
                    let known = keys.iter().map(|key| key.name.to_string()).collect();
                    return Err(Error::UnknownSetting { key: name.into(), known });
                };
                match kind.admits(value) {
                    true => Ok(()),
                    false => Err(Error::InvalidSetting {
                        key: name.into(),
                        value: value.to_string(),
                        expected: kind.to_string(),
                    }),
                }
            },
        )
    }

    /// The default tuning of a different variant, to cross-check this one. That is `plain`, or
    /// `tuned` if this variant is `plain`.
    pub(crate) fn other_variant(&self, plain: &str) -> Self {
        if self.variant == plain { Self::default() } else { Self::new(plain, None) }
    }

    /// The work-group size that is set, or else the device's default.
    pub fn group_size(&self, device: &DeviceInfo) -> u32 {
        self.work_group_size.unwrap_or(device.default_group_size()).max(1)
    }

    /// Parses the variant's name into the operation's enum of variants.
    pub fn variant<T: FromStr>(&self) -> Result<T> {
        let unknown = |_| Error::Input(format!("there is no variant `{}`", self.variant));
        self.variant.parse().map_err(unknown)
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.variant)?;
        if !self.keys.0.is_empty() {
            write!(f, " {}", self.keys)?;
        }
        self.group().map_or(Ok(()), |size| write!(f, " in groups of {size}"))
    }
}
