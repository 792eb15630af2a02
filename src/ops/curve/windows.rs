//! Chooses the method for one sum: its windows, and its levels of batched affine additions.

use std::ops::RangeInclusive;

use super::pippenger::{BUCKET_PRODUCTS, Lists, REGISTERS, TERM_PRODUCTS, lab};
use crate::{
    device::DeviceInfo,
    runtime::{Key, Kind, Tuning},
};

/// The bits in each half of a scalar, with the sign.
const HALF_BITS: u32 = 128;

const WIDTHS: RangeInclusive<u32> = 3..=22;
const MAX_LEVELS: u32 = 6;

/// The field products in a batched addition, and as many as take the time of an inversion.
const AFFINE_PRODUCTS: f64 = 6.0;
const INVERSION_PRODUCTS: f64 = 60.0;

/// The windows that each half of a scalar is cut into.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Windows {
    pub count: u32,
    /// With a precomputed multiple of each point for each window, they all make one sum.
    pub share_buckets: bool,
}

pub fn keys() -> Vec<Key> {
    let widths = Kind::Size { min: (*WIDTHS.start()).into(), max: (*WIDTHS.end()).into() };
    let levels = Kind::Size { min: 0, max: MAX_LEVELS.into() };
    let help = "how often batched affine additions halve the terms";
    vec![
        Key::new("window", "the most bits in a digit", widths, None).tuning(),
        Key::new("affine_levels", help, levels, None).tuning(),
    ]
}

/// The tuning's value of the key, or else all of them. An engine refuses a value out of range.
fn allowed(tuning: &Tuning, key: &str, all: RangeInclusive<u32>) -> RangeInclusive<u32> {
    tuning.keys.parse(key).ok().filter(|own| all.contains(own)).map_or(all, |own| own..=own)
}

/// The work-items that make batched additions: as many as run at once.
pub fn batch_work_items(device: &DeviceInfo) -> u64 {
    let per_unit = if device.is_processor { 4 } else { (1 << 16) / REGISTERS / 128 * 128 };
    u64::from(device.compute_units) * lab("THREADS", per_unit.into())
}

impl Windows {
    /// The fastest for that many points, unless the tuning has a `window`.
    pub fn choose(size: u64, share_buckets: bool, tuning: &Tuning, device: &DeviceInfo) -> Self {
        let widths = allowed(tuning, "window", WIDTHS);
        let choices = widths.map(|width| Self { count: HALF_BITS.div_ceil(width), share_buckets });
        let cost = |windows: &Self| windows.cost(&windows.list(size, tuning, device), device);
        choices.min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("there is a choice")
    }

    /// As `window_width` in the kernels.
    pub fn width(self, window: u32) -> u32 {
        HALF_BITS * (window + 1) / self.count - HALF_BITS * window / self.count
    }

    pub fn sums(self) -> u32 {
        if self.share_buckets { 1 } else { self.count }
    }

    fn bucket_bits(self) -> u32 {
        HALF_BITS.div_ceil(self.count) - 1
    }

    /// The narrower windows leave half of their buckets empty.
    fn used_buckets(self) -> u64 {
        match self.share_buckets {
            true => 1 << self.bucket_bits(),
            false => (0..self.count).map(|window| 1 << (self.width(window) - 1)).sum(),
        }
    }

    /// The terms of that many points, with the fastest number of levels unless the tuning has one.
    pub fn list(self, size: u64, tuning: &Tuning, device: &DeviceInfo) -> Lists {
        let digits = 2 * size * u64::from(self.count);
        let filled_buckets = self.used_buckets().min(digits);
        let choices = allowed(tuning, "affine_levels", 0..=MAX_LEVELS);
        let choices = choices.map(|levels| {
            let max_padding = filled_buckets * ((1 << levels) - 1);
            Lists {
                count: 1,
                sums: self.sums().into(),
                bucket_bits: self.bucket_bits(),
                has_odd_digits: false,
                capacity: digits + max_padding,
                terms: digits as f64 + max_padding as f64 / 2.0,
                levels,
            }
        });
        let cost = |list: &Lists| self.cost(list, device);
        choices.min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("there is a choice")
    }

    /// The field products that the additions need.
    pub fn products(self, list: &Lists) -> f64 {
        let left = list.terms / f64::from(1 << list.levels);
        AFFINE_PRODUCTS * (list.terms - left)
            + TERM_PRODUCTS * left
            + BUCKET_PRODUCTS * self.used_buckets() as f64
    }

    fn cost(self, list: &Lists, device: &DeviceInfo) -> f64 {
        let inversions = u64::from(list.levels) * batch_work_items(device);
        self.products(list) + INVERSION_PRODUCTS * inversions as f64
    }
}
