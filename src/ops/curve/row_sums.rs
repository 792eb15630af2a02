//! Plans a sum for each row of scalars, over a table of the generators' doublings.

use std::ops::Range;

use super::{
    Bls12_381, G1Affine, RowCommitments, curves,
    encoding::read_sums,
    pippenger::{BUCKET_PRODUCTS, Lists, Pippenger, TERM_PRODUCTS},
    scalars::ANY,
};
use crate::{
    Block, Result,
    device::{DeviceInfo, Program},
    runtime::{Arg, Key, Kind, Launch, Plan, Steps, Tuning},
};

/// As MAX_ROW_BUCKETS in the kernels.
const MAX_BUCKET_BITS: u32 = 12;

/// A wNAF digit's sign and its lowest bit do not count towards its bucket.
const SPARE_BITS: u32 = 2;

/// Launches that make some sums of points.
#[derive(Clone)]
pub struct Sums {
    pub launches: Range<usize>,
    results: Arg,
    bytes: u64,
}

impl Sums {
    /// Once its launches have been made.
    pub fn read(&self, steps: &mut Steps<'_>) -> Result<Vec<G1Affine>> {
        let mut bytes = Block::zeroed(self.bytes as usize);
        steps.read(self.results, &mut bytes).map(|()| read_sums(&bytes))
    }

    pub fn run(&self, steps: &mut Steps<'_>) -> Result<Vec<G1Affine>> {
        steps.launch(self.launches.clone())?;
        self.read(steps)
    }
}

/// Adds any number of matrices to one plan, in which they share their working buffers.
pub struct RowSums<'a> {
    pippenger: Pippenger<'a>,
    sort: usize,
    window: Option<u32>,
    /// Rows go through in waves that keep the buffers within this, if one row does.
    max_bytes: u64,
}

/// A list for each row, of the digits of its scalars and its blind.
fn lists(scalars: &RowCommitments, bucket_bits: u32) -> Lists {
    let (bits, columns) = (u64::from(scalars.entry_bits), scalars.columns);
    let (blinds, blind_bits) = (u64::from(scalars.hiding), u64::from(ANY));
    let width = u64::from(bucket_bits + SPARE_BITS);
    let digits = |bits| bits as f64 / (width + 1) as f64 + 0.5;
    Lists {
        count: scalars.rows,
        sums: 1,
        bucket_bits,
        has_odd_digits: true,
        capacity: columns * bits.div_ceil(width) + blinds * blind_bits.div_ceil(width),
        terms: columns as f64 * digits(bits) + blinds as f64 * digits(blind_bits),
        levels: 0,
    }
}

fn products(lists: &Lists) -> f64 {
    lists.count as f64 * (TERM_PRODUCTS * lists.terms + BUCKET_PRODUCTS * lists.buckets() as f64)
}

impl<'a> RowSums<'a> {
    pub fn window_key() -> Key {
        let max = (MAX_BUCKET_BITS + SPARE_BITS).into();
        Key::new("window", "bits in a digit", Kind::Size { min: 3, max }, None).tuning()
    }

    pub fn new(plan: &mut Plan, tuning: &Tuning, device: &'a DeviceInfo, max_bytes: u64) -> Self {
        let sort = Program::new("curve/sort_rows")
            .define("SCALAR_MODULUS_DIGITS", curves::scalar_modulus::<Bls12_381>());
        Self {
            pippenger: Pippenger::new::<Bls12_381>(plan, tuning, device),
            sort: plan.add_program(sort),
            window: tuning.keys.parse("window").ok(),
            max_bytes,
        }
    }

    /// `buffers` has the scalars, and for hiding commitments then a blind for each row. `table` has
    /// rows of `pitch` points.
    pub fn add(
        &self,
        plan: &mut Plan,
        (buffers, scalars): (&[Arg], &RowCommitments),
        table: Arg,
        pitch: u64,
    ) -> Sums {
        let pippenger = &self.pippenger;
        let chosen = self.window.map(|window| (window - SPARE_BITS).min(MAX_BUCKET_BITS));
        let all = (chosen.map_or(1..=MAX_BUCKET_BITS, |bits| bits..=bits))
            .map(|bucket_bits| lists(scalars, bucket_bits))
            .min_by(|a, b| products(a).total_cmp(&products(b)))
            .expect("there is a choice");
        plan.work.get_or_insert_default().integer_products +=
            products(&all) * curves::digit_products::<Bls12_381>(pippenger.fragments.is_some());

        let division = pippenger.divide(&all);
        let row_bytes: u64 = pippenger.list_bytes(&all, division).all().iter().sum();
        let waves = all.count.div_ceil((self.max_bytes / row_bytes).max(1));
        let (rows_at_once, bytes) = (all.count.div_ceil(waves), all.count * pippenger.sum_bytes);
        let (start, results) = (plan.launches.len(), plan.add_scratch(bytes));
        let kernel = if scalars.hiding { "msm_sort_blinded_rows" } else { "msm_sort_rows" };
        let group_size = if pippenger.device.is_processor { 1 } else { 256 };
        for first_row in (0..all.count).step_by(rows_at_once as usize) {
            let wave = Lists { count: rows_at_once.min(all.count - first_row), ..all };
            let words = [scalars.sides, [first_row, scalars.columns, pitch]].concat();
            let args = pippenger.args(&wave, buffers, &words);
            plan.launches.push(Launch::of_groups(wave.count, group_size, self.sort, kernel, args));
            pippenger.accumulate(plan, (&wave, division), table, false);
            pippenger.reduce_to_sums(plan, (&wave, division), (results, first_row));
        }
        Sums { launches: start..plan.launches.len(), results, bytes }
    }
}
