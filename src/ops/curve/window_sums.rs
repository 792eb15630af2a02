//! Plans the launches from the scalars of one sum to the sums of its windows.

use super::{
    Curve, curves,
    pippenger::{Lists, Pippenger, REGISTERS, lab},
    windows::{Windows, batch_work_items},
};
use crate::{
    device::DeviceInfo,
    runtime::{Arg, Launch, Plan, Tuning},
};

/// As in `cl/curve/sort_windows.cl`.
const SCAN_LENGTH: u64 = 8;
const DIGIT_BYTES: u64 = 8;

/// The most pairs in a batch. More would spread an inversion further, but take more memory.
const MAX_BATCH_PAIRS: u64 = 512;

/// Where the points are.
#[derive(Clone, Copy)]
pub enum Points {
    /// A plain list.
    List(Arg),
    /// A table of precomputed multiples of this many points.
    Table(Arg, u64),
}

/// The size in points of a table with that many multiples of each point, and their images.
pub fn table_length(count: u64, multiples: u32) -> u64 {
    1 + 2 * count * u64::from(multiples)
}

/// Adds any number of ranges of terms to one plan, in which they share their working buffers.
pub struct WindowSums<'a> {
    pippenger: Pippenger<'a>,
    tuning: &'a Tuning,
    point_bytes: u64,
    digit_products: f64,
    sort: usize,
    affine: crate::device::Program,
    /// The digits and then the sums of batched additions; the slots of those; the totals of the
    /// scan; and the table of a plain list.
    buffers: [Arg; 4],
}

impl<'a> WindowSums<'a> {
    pub fn new<C: Curve>(plan: &mut Plan, tuning: &'a Tuning, device: &'a DeviceInfo) -> Self {
        let pippenger = Pippenger::new::<C>(plan, tuning, device);
        let affine = curves::program::<C>("curve/batched_affine", device)
            .define("INTERLEAVED", interleaved(device))
            .define("PREFETCH", lab("PREFETCH", 0))
            .define("SKIP_INVERSE", lab("SKIP_INVERSE", 0))
            .switch("NOINLINE_PRODUCTS", !device.capabilities().inline_ptx || lab("INLINE", 1) == 0)
            .within_registers(lab("REGS", REGISTERS.into()) as u32, pippenger.group_size);
        Self {
            pippenger,
            tuning,
            point_bytes: C::POINT_BYTES as u64,
            digit_products: curves::digit_products::<C>(),
            sort: plan.add_program(curves::glv_program::<C>("curve/sort_windows", device)),
            affine,
            buffers: [(); 4].map(|()| plan.add_scratch(0)),
        }
    }

    /// Sums `count` terms from `first` on. The windows' sums go to `results` from `first_sum` on.
    pub fn add(
        &self,
        plan: &mut Plan,
        (points, scalars): (Points, Arg),
        (windows, first, count): (Windows, u64, u64),
        results: (Arg, u64),
    ) {
        let list = windows.list(count, self.tuning, self.pippenger.device);
        plan.work.get_or_insert_default().integer_products +=
            windows.products(&list) * self.digit_products;
        let table = self.sort(plan, &list, (points, scalars), (windows, first, count));
        let addends = if list.levels > 0 { self.add_batches(plan, &list, table) } else { table };
        self.pippenger.add_sums(plan, (&list, self.pippenger.divide(&list)), addends, results);
    }

    /// Returns the table that the terms refer to.
    fn sort(
        &self,
        plan: &mut Plan,
        list: &Lists,
        (points, scalars): (Points, Arg),
        (windows, first, count): (Windows, u64, u64),
    ) -> Arg {
        let [digits, _, totals, own_table] = self.buffers;
        let (source, table, first_in_table, window_buckets, window_points) = match points {
            Points::List(source) => {
                plan.reserve(own_table, self.point_bytes * table_length(count, 1));
                (source, own_table, 0, 1 << list.bucket_bits, 0)
            }
            Points::Table(table, length) => (table, table, first, 0, length),
        };
        let (windows, levels) = (u64::from(windows.count), u64::from(list.levels));
        let group_size = if self.pippenger.device.is_processor { 16 } else { 256 };
        let groups = |work_items: u64| work_items.div_ceil(group_size.into());
        let (scan_groups, window_groups) =
            (groups(list.buckets().div_ceil(SCAN_LENGTH)), groups(2 * count));
        plan.reserve(digits, DIGIT_BYTES * 2 * count * windows);
        plan.reserve(totals, 4 * scan_groups);
        let launch = |kernel, groups, buffers: &[Arg], words: &[u64]| {
            let args = self.pippenger.args(list, buffers, words);
            Launch::of_groups(groups, group_size, self.sort, kernel, args)
        };
        plan.launches.extend([
            launch("msm_clear", groups(list.buckets()), &[], &[]),
            launch(
                "msm_digits",
                groups(count),
                &[digits, scalars, source, table],
                &[first, count, windows, window_buckets],
            ),
            launch("msm_count", scan_groups, &[totals], &[levels]),
            launch("msm_scan", scan_groups, &[totals], &[levels]),
            launch(
                "msm_scatter",
                windows * window_groups,
                &[digits],
                &[first_in_table, count, window_groups, window_points],
            ),
        ]);
        table
    }

    /// Returns the buffer with the sums of the groups of terms.
    fn add_batches(&self, plan: &mut Plan, list: &Lists, table: Arg) -> Arg {
        let ([sums, slots, ..], device) = (self.buffers, self.pippenger.device);
        let groups = list.capacity >> list.levels;
        let work_items = batch_work_items(device).min(groups).next_multiple_of(interleaved(device));
        let max_groups =
            groups.div_ceil(work_items).min(lab("PAIRS", MAX_BATCH_PAIRS) >> (list.levels - 1));
        plan.reserve(sums, self.point_bytes * groups);
        plan.reserve(slots, self.point_bytes * 3 / 2 * work_items * (max_groups << (list.levels - 1)));
        let words = [list.levels.into(), work_items, max_groups];
        let args = self.pippenger.args(list, &[table, sums, slots], &words);
        let (program, group_size) = (plan.add_program(self.affine.clone()), self.pippenger.group_size);
        plan.launches.push(Launch::over(work_items, group_size, program, "msm_add_batches", args));
        sums
    }
}

/// The work-items whose slots lie side by side: a warp.
fn interleaved(device: &DeviceInfo) -> u64 {
    if device.is_processor { 1 } else { 32 }
}
