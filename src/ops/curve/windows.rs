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

/// The field products in a batched addition, and as many as take the time of an inversion.
const AFFINE_PRODUCTS: f64 = 6.0;
const INVERSION_PRODUCTS: f64 = 44.0;

/// On a GPU, the first level also waits for its points. That takes as long as this many products,
/// over the words of a coordinate.
const GATHER_PRODUCTS: f64 = 13.5;

/// With fewer levels a GPU gains less, and with more the padding of buckets outweighs the gain.
const GPU_LEVELS: u32 = 3;

/// As many products as take the time of an XYZZ addition with tensor cores.
const TENSOR_TERM_PRODUCTS: f64 = 8.25;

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

/// The tuning's value of the key. An engine refuses one out of range, before anything runs.
fn chosen(tuning: &Tuning, key: &str, all: RangeInclusive<u32>) -> Option<u32> {
    tuning.keys.parse(key).ok().filter(|own| all.contains(own))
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

/// What the stages cost for a curve on a device, in field products on the integer multiplier.
pub struct Costs {
    widths: RangeInclusive<u32>,
    levels: Vec<u32>,
    term: f64,
    gather: f64,
    /// The work-items that make batched additions. Each inverts once for a level.
    pub batches: u64,
    /// The products of 32 by 32 bits in a field product, and in one of an XYZZ addition.
    digit_products: [f64; 2],
}

impl Costs {
    pub fn new<C: Curve>(tuning: &Tuning, device: &DeviceInfo) -> Self {
        let has_tensor_cores = uses_tensor_cores::<C>(tuning, device);
        let (levels, gather) = match device.is_processor {
            true => (Vec::from_iter(0..=MAX_LEVELS), 0.0),
            false => (vec![0, GPU_LEVELS], GATHER_PRODUCTS / C::WORDS as f64),
        };
        Self {
            widths: chosen(tuning, "window", WIDTHS).map_or(WIDTHS, |own| own..=own),
            levels: chosen(tuning, "affine_levels", 0..=MAX_LEVELS).map_or(levels, |own| vec![own]),
            term: if has_tensor_cores { TENSOR_TERM_PRODUCTS } else { TERM_PRODUCTS },
            gather,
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
        let choices = self.levels.iter().map(|&levels| {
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
        let each = [AFFINE_PRODUCTS * plain, TERM_PRODUCTS * in_term, BUCKET_PRODUCTS * plain];
        sum_over_stages(windows, list, each)
    }

    fn total(&self, windows: Windows, list: &Lists) -> f64 {
        let first_pairs = if list.levels > 0 { list.terms / 2.0 } else { 0.0 };
        sum_over_stages(windows, list, [AFFINE_PRODUCTS, self.term, BUCKET_PRODUCTS])
            + self.gather * first_pairs
            + INVERSION_PRODUCTS * (u64::from(list.levels) * self.batches) as f64
    }
}

/// Given a figure for each batched addition, each XYZZ addition and each bucket.
fn sum_over_stages(windows: Windows, list: &Lists, [affine, term, bucket]: [f64; 3]) -> f64 {
    let entries = list.terms / f64::from(1 << list.levels);
    affine * (list.terms - entries) + term * entries + bucket * windows.used_buckets() as f64
}
