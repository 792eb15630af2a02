//! Plans the launches from the scalars of one sum to the sums of its windows.

use ark_ec::short_weierstrass::Projective;
use ark_ff::AdditiveGroup;

use super::{
    Curve, curves,
    pippenger::{Buffers, Lists, MIN_LOCAL_WARPS, Pippenger, adding_program},
    windows::{Costs, Windows},
};
use crate::{
    device::{DeviceInfo, Program},
    runtime::{Arg, Launch, Plan, Tuning},
};

/// As in `cl/curve/sort_windows.cl`.
const SORT_GROUP_SIZE: u32 = 256;
const SCAN_LENGTH: u64 = 4;
const ENTRY_BYTES: u64 = 8;

/// With this limit, three work-groups of the sort fit on a multiprocessor.
const SORT_REGISTERS: u32 = 80;

/// The local memory of a tile's counters, and the most entries of a tile for each work-item.
const TILE_COUNTER_BYTES: u64 = 18 << 10;
const MAX_TILE_SHARE: u64 = 15;

/// The most pairs in a batch. A larger batch would need fewer inversions, but more memory.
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
    2 + 2 * count * u64::from(multiples)
}

/// What the device leaves of a sum: a node of `msm_reduce_bits` for each window.
pub struct Nodes {
    windows: Windows,
    bucket_bits: u32,
    segment_bits: u32,
}

impl Nodes {
    fn width(&self) -> u32 {
        2 + self.bucket_bits - self.segment_bits
    }

    pub fn points(&self) -> u64 {
        (self.windows.sums() * self.width()).into()
    }

    /// Horner's rule over all bits. One chain of doublings is quicker on the host.
    pub fn add_up<C: Curve>(&self, points: &[Projective<C>]) -> Projective<C> {
        let mut total = Projective::ZERO;
        for (window, node) in points.chunks(self.width() as usize).enumerate().rev() {
            let shares = self.windows.share_buckets;
            let bits = if shares { self.bucket_bits } else { self.windows.width(window as u32) };
            for bit in (0..bits).rev() {
                total.double_in_place();
                if (self.segment_bits..self.bucket_bits).contains(&bit) {
                    total += node[2 + (bit - self.segment_bits) as usize];
                }
            }
            total += node[0];
        }
        total
    }
}

/// Adds any number of ranges of terms to one plan, in which they share their working buffers.
pub struct WindowSums<'a> {
    pippenger: Pippenger<'a>,
    costs: Costs,
    point_bytes: u64,
    sort: usize,
    affine: Program,
    /// The entries in their bins. After the sort it takes the sums of batched additions.
    binned: Arg,
    /// The scalars' digits. After the sort it takes the slots of batched additions.
    digits: Arg,
    bin_ends: Arg,
    group_totals: Arg,
    /// The table that is made from a plain list of points.
    own_table: Arg,
}

impl<'a> WindowSums<'a> {
    pub fn new<C: Curve>(plan: &mut Plan, tuning: &Tuning, device: &'a DeviceInfo) -> Self {
        let pippenger = Pippenger::new::<C>(plan, tuning, device);
        // Cards with such tensor cores have these copies too. A larger group's would not fit in 48 KiB.
        let copies_ahead =
            device.capabilities().byte_tensor_cores && pippenger.group_size <= 32 * MIN_LOCAL_WARPS;
        let affine = adding_program::<C>("curve/batched_affine", tuning, device)
            .define("INTERLEAVED", interleaved(device))
            .switch("USE_ASYNC_COPIES", copies_ahead);
        Self {
            pippenger,
            costs: Costs::new::<C>(tuning, device),
            point_bytes: C::POINT_BYTES as u64,
            sort: plan.add_program(
                curves::glv_program::<C>("curve/sort_windows", device)
                    .define("TILE_SHARE", tile_share(device))
                    .within_registers(SORT_REGISTERS, SORT_GROUP_SIZE),
            ),
            affine,
            binned: plan.add_scratch(0),
            digits: plan.add_scratch(0),
            bin_ends: plan.add_scratch(0),
            group_totals: plan.add_scratch(0),
            own_table: plan.add_scratch(0),
        }
    }

    /// Sums `count` terms from `first` on. The nodes go to `results`, from the given point on.
    pub fn add(
        &self,
        plan: &mut Plan,
        (points, scalars): (Points, Arg),
        (windows, first, count): (Windows, u64, u64),
        results: (Arg, u64),
    ) -> Nodes {
        let list = self.costs.list(windows, count);
        plan.work.get_or_insert_default().integer_products +=
            self.costs.digit_products(windows, &list);
        let table = self.sort(plan, &list, (points, scalars), (windows, first, count));
        let addends = if list.levels > 0 { self.add_batches(plan, &list, table) } else { table };
        let division = self.pippenger.divide(&list);
        self.pippenger.accumulate(plan, (&list, division), addends, list.levels == 0);
        self.pippenger.reduce_to_bits(plan, (&list, division), results);
        Nodes { windows, bucket_bits: list.bucket_bits, segment_bits: division.segment_bits }
    }

    /// Adds the launches that sort the terms. Returns the table of points that they refer to.
    fn sort(
        &self,
        plan: &mut Plan,
        list: &Lists,
        (points, scalars): (Points, Arg),
        (windows, first, count): (Windows, u64, u64),
    ) -> Arg {
        let Self { binned, digits, bin_ends, group_totals, own_table, .. } = *self;
        let (table, first_in_table, window_buckets, window_points) = match points {
            Points::List(source) => {
                plan.reserve(own_table, self.point_bytes * table_length(count, 1));
                let args = vec![source, own_table, Arg::Word(first), Arg::Word(count)];
                plan.launches.push(Launch::over(
                    count,
                    SORT_GROUP_SIZE,
                    self.sort,
                    "msm_make_table",
                    args,
                ));
                (own_table, 0, 1 << list.bucket_bits, 0)
            }
            Points::Table(table, length) => (table, first, 0, length),
        };
        let (Buffers { ends, terms, .. }, buckets) = (self.pippenger.buffers, list.buckets());
        let (windows, bin_bits) = (u64::from(windows.count), u64::from(list.bucket_bits / 2));
        let (entries, bins) = (2 * count * windows, buckets >> bin_bits);
        let groups = |work_items: u64| work_items.div_ceil(SORT_GROUP_SIZE.into());
        let tiles = |entries: u64| groups(entries.div_ceil(tile_share(self.pippenger.device)));
        plan.reserve(digits, 4 * entries);
        plan.reserve(binned, ENTRY_BYTES * entries);
        plan.reserve(bin_ends, 4 * bins);
        plan.reserve(group_totals, 4 * groups(buckets.div_ceil(SCAN_LENGTH)));

        let mut launch = |kernel, groups, args: &[Arg]| {
            let launch = Launch::of_groups(groups, SORT_GROUP_SIZE, self.sort, kernel, args.into());
            plan.launches.push(launch);
        };
        let words = [first, count, windows, window_buckets, bin_bits];
        let args = self.pippenger.args(list, &[bin_ends, digits, scalars], &words);
        launch("msm_digits", groups(count.max(buckets)), &args);

        let words = [bin_bits, first_in_table, count, window_buckets, window_points].map(Arg::Word);
        let passes = [
            (
                ["msm_count_bins", "msm_scatter_bins"],
                windows * tiles(2 * count),
                [&[bin_ends, digits, binned][..], &words].concat(),
                (bin_ends, bins, 0),
            ),
            (
                ["msm_count_buckets", "msm_scatter_buckets"],
                tiles(entries),
                self.pippenger.args(list, &[bin_ends, binned], &[bin_bits]),
                (ends, buckets, list.levels.into()),
            ),
        ];
        for ([count, scatter], tiles, args, (counters, length, levels)) in passes {
            let scan_args = [counters, group_totals, terms, Arg::Word(length), Arg::Word(levels)];
            let scan_groups = groups(length.div_ceil(SCAN_LENGTH));
            launch(count, tiles, &args);
            if scan_groups > 1 {
                launch("msm_total_groups", scan_groups, &scan_args);
            }
            launch("msm_scan", scan_groups, &scan_args);
            launch(scatter, tiles, &args);
        }
        table
    }

    /// Adds the launch of batched additions. Returns the buffer with a sum for each group of terms.
    fn add_batches(&self, plan: &mut Plan, list: &Lists, table: Arg) -> Arg {
        let (sums, slots, device) = (self.binned, self.digits, self.pippenger.device);
        let groups = list.capacity >> list.levels;
        let work_items = self.costs.batches.min(groups).next_multiple_of(interleaved(device));
        let max_groups = groups.div_ceil(work_items).min(MAX_BATCH_PAIRS >> (list.levels - 1));
        plan.reserve(sums, self.point_bytes * groups);
        plan.reserve(
            slots,
            self.point_bytes * 3 / 2 * work_items * (max_groups << (list.levels - 1)),
        );
        let words = [list.levels.into(), work_items, max_groups];
        let mut args = self.pippenger.args(list, &[table, sums, slots], &words);
        args.extend(self.pippenger.fragments);
        let (program, group_size) =
            (plan.add_program(self.affine.clone()), self.pippenger.group_size);
        plan.launches.push(Launch::over(work_items, group_size, program, "msm_add_batches", args));
        sums
    }
}

/// The entries of a tile for each work-item.
fn tile_share(device: &DeviceInfo) -> u64 {
    let room = device.capabilities().local_bytes.saturating_sub(TILE_COUNTER_BYTES);
    (room / (ENTRY_BYTES * u64::from(SORT_GROUP_SIZE))).clamp(1, MAX_TILE_SHARE)
}

/// How many work-items have their slots side by side. On a GPU they are a warp.
fn interleaved(device: &DeviceInfo) -> u64 {
    if device.is_processor { 1 } else { 32 }
}
