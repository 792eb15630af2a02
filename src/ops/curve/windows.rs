//! Chooses the method for one sum: its windows, and its levels of batched affine additions.

use std::ops::RangeInclusive;

use super::{
    Curve, curves,
    pippenger::{BUCKET_PRODUCTS, Lists, TERM_PRODUCTS, resident_work_items, uses_tensor_cores},
};
use crate::{
    device::DeviceInfo,
    runtime::{Key, Kind, Tuning},
};

/// The bits in each half of a scalar, with the sign.
const HALF_BITS: u32 = 128;

const WIDTHS: RangeInclusive<u32> = 3..=22;
const MAX_LEVELS: u32 = 6;

// Costs are times, in units of one field product on the integer multiplier of an H100.

/// The field products in a batched addition.
const AFFINE_PRODUCTS: f64 = 6.0;

const INVERSION_COST: f64 = 44.0;

/// On a GPU, an addition of the first level also waits for its points. That costs this much, divided
/// by the words of a coordinate.
const GATHER_COST: f64 = 16.0;

/// A batched addition and an XYZZ addition, with reductions on tensor cores.
const TENSOR_COSTS: [f64; 2] = [4.5, 8.25];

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

/// The tuning's value of the key, or else all values. An engine refuses a value out of range before
/// anything runs.
fn choices(tuning: &Tuning, key: &str, all: RangeInclusive<u32>) -> RangeInclusive<u32> {
    tuning.keys.parse(key).ok().filter(|own| all.contains(own)).map_or(all, |own| own..=own)
}

impl Windows {
    /// Every choice in which each window has its own buckets.
    pub fn unshared() -> impl Iterator<Item = Self> {
        WIDTHS.map(|width| Self { count: HALF_BITS.div_ceil(width), share_buckets: false })
    }

    /// The window's lowest bit.
    pub fn start(self, window: u32) -> u32 {
        HALF_BITS * window / self.count
    }

    /// As `window_width` in the kernels.
    pub fn width(self, window: u32) -> u32 {
        self.start(window + 1) - self.start(window)
    }

    pub fn sums(self) -> u32 {
        if self.share_buckets { 1 } else { self.count }
    }

    fn bucket_bits(self) -> u32 {
        HALF_BITS.div_ceil(self.count) - 1
    }

    /// The narrower windows leave half of their buckets empty.
    pub fn used_buckets(self) -> u64 {
        match self.share_buckets {
            true => 1 << self.bucket_bits(),
            false => (0..self.count).map(|window| 1 << (self.width(window) - 1)).sum(),
        }
    }
}

/// What the stages cost for a curve on a device.
pub struct Costs {
    widths: RangeInclusive<u32>,
    levels: RangeInclusive<u32>,
    /// A batched addition, an XYZZ addition and the reduction of a bucket.
    stages: [f64; 3],
    gather: f64,
    /// The work-items that make batched additions. Each inverts once for a level.
    pub batches: u64,
    /// The products of 32 by 32 bits in a field product, and in one of those that add terms.
    digit_products: [f64; 2],
}

impl Costs {
    pub fn new<C: Curve>(tuning: &Tuning, device: &DeviceInfo) -> Self {
        let has_tensor_cores = uses_tensor_cores::<C>(tuning, device);
        let [affine, term] =
            if has_tensor_cores { TENSOR_COSTS } else { [AFFINE_PRODUCTS, TERM_PRODUCTS] };
        Self {
            widths: choices(tuning, "window", WIDTHS),
            levels: choices(tuning, "affine_levels", 0..=MAX_LEVELS),
            stages: [affine, term, BUCKET_PRODUCTS],
            gather: if device.is_processor { 0.0 } else { GATHER_COST / C::WORDS as f64 },
            batches: resident_work_items::<C>(device),
            digit_products: [false, has_tensor_cores].map(curves::digit_products::<C>),
        }
    }

    /// The fastest for that many points.
    pub fn windows(&self, size: u64, share_buckets: bool) -> Windows {
        let choices = self.widths.clone().map(|width| HALF_BITS.div_ceil(width));
        let choices = choices.map(|count| Windows { count, share_buckets });
        let cost = |&windows: &Windows| self.total(windows, &self.list(windows, size));
        choices.min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("there is a choice")
    }

    /// The terms of that many points, with the fastest number of levels.
    pub fn list(&self, windows: Windows, size: u64) -> Lists {
        let digits = 2 * size * u64::from(windows.count);
        let filled_buckets = windows.used_buckets().min(digits);
        let choices = self.levels.clone().map(|levels| {
            let max_padding = filled_buckets * ((1 << levels) - 1);
            Lists {
                count: 1,
                sums: windows.sums().into(),
                bucket_bits: windows.bucket_bits(),
                has_odd_digits: false,
                capacity: digits + max_padding,
                terms: digits as f64 + max_padding as f64 / 2.0,
                levels,
            }
        });
        let cost = |list: &Lists| self.total(windows, list);
        choices.min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("there is a choice")
    }

    /// The products of 32 by 32 bits that the additions need.
    pub fn digit_products(&self, windows: Windows, list: &Lists) -> f64 {
        let [plain, in_term] = self.digit_products;
        let each = [AFFINE_PRODUCTS * in_term, TERM_PRODUCTS * in_term, BUCKET_PRODUCTS * plain];
        sum_over_stages(windows, list, each)
    }

    fn total(&self, windows: Windows, list: &Lists) -> f64 {
        let first_pairs = if list.levels > 0 { list.terms / 2.0 } else { 0.0 };
        sum_over_stages(windows, list, self.stages)
            + self.gather * first_pairs
            + INVERSION_COST * (u64::from(list.levels) * self.batches) as f64
    }
}

/// Adds up a figure for each batched addition, one for each XYZZ addition and one for each bucket.
fn sum_over_stages(windows: Windows, list: &Lists, [affine, term, bucket]: [f64; 3]) -> f64 {
    let entries = list.terms / f64::from(1 << list.levels);
    affine * (list.terms - entries) + term * entries + bucket * windows.used_buckets() as f64
}
