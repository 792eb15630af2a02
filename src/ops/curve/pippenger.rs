//! Plans the stages of the bucket method that all sums share: `cl/curve/accumulate.cl` and
//! `cl/curve/reduce.cl`.

use super::{Curve, curves};
use crate::{
    Block,
    device::{DeviceInfo, Program, REGISTERS_PER_UNIT},
    runtime::{Arg, Launch, Plan, Tuning},
};

/// The field products that it takes to add an affine point to a bucket, and to reduce a bucket.
pub const TERM_PRODUCTS: f64 = 9.0;
pub const BUCKET_PRODUCTS: f64 = 30.0;

/// With this limit, each of a multiprocessor's four schedulers has three warps. Short coordinates
/// leave room for a fourth.
const REGISTERS: u32 = 168;
const SHORT_REGISTERS: u32 = 128;

/// Local memory is declared for at least the default group, so that smaller ones share its program.
pub const MIN_LOCAL_WARPS: u32 = 4;

/// The largest group whose products run on tensor cores.
const MAX_TENSOR_WARPS: u32 = 8;

/// The fewest and the most entries that a work-item adds up, and the most buckets that it reduces.
const MIN_CHUNK: u64 = 8;
const MAX_CHUNK: u64 = 64;
const MAX_SEGMENT_BITS: u32 = 4;

/// From chunks of this length on, filling the device gains more than merging their sums costs.
const LONG_CHUNK: u64 = 36;

/// One list has at most this many chunks for each work-item that runs at once.
const MAX_WAVES: u64 = 2;

/// Whether coordinates have 8 digits of 32 bits, and not 12.
fn is_short<C: Curve>() -> bool {
    C::WORDS == 4
}

fn registers<C: Curve>() -> u32 {
    if is_short::<C>() { SHORT_REGISTERS } else { REGISTERS }
}

/// How many work-items of an [`adding_program`] run at once.
pub fn resident_work_items<C: Curve>(device: &DeviceInfo) -> u64 {
    let on_gpu = REGISTERS_PER_UNIT / registers::<C>() / 128 * 128;
    u64::from(device.compute_units * if device.is_processor { 16 } else { on_gpu })
}

/// Whether kernels can use instructions that all 32 work-items of a warp must run.
fn has_whole_warps(tuning: &Tuning, device: &DeviceInfo) -> bool {
    device.capabilities().inline_ptx && tuning.group_size(device).is_multiple_of(32)
}

/// Tensor cores gain nothing on short coordinates.
pub fn uses_tensor_cores<C: Curve>(tuning: &Tuning, device: &DeviceInfo) -> bool {
    device.capabilities().byte_tensor_cores
        && !is_short::<C>()
        && has_whole_warps(tuning, device)
        && tuning.group_size(device) <= 32 * MAX_TENSOR_WARPS
}

/// A family that adds terms. It inlines only short products in PTX: long ones would overflow a GPU's
/// instruction cache, and portable ones compile too slowly.
pub fn adding_program<C: Curve>(
    family: &'static str,
    tuning: &Tuning,
    device: &DeviceInfo,
) -> Program {
    let group_size = tuning.group_size(device);
    curves::program::<C>(family, device)
        .switch("NOINLINE_PRODUCTS", !(is_short::<C>() && device.capabilities().inline_ptx))
        .switch("USE_TENSOR_CORES", uses_tensor_cores::<C>(tuning, device))
        .switch("HAS_WHOLE_WARPS", has_whole_warps(tuning, device))
        .define("MAX_WARPS", (group_size / 32).clamp(MIN_LOCAL_WARPS, MAX_TENSOR_WARPS))
        .within_registers(registers::<C>(), group_size)
}

/// Lists of terms that are sorted by bucket, as `cl/curve/buckets.cl` describes them.
#[derive(Clone, Copy)]
pub struct Lists {
    pub count: u64,
    /// The sums in a list, each of which has 2^`bucket_bits` buckets.
    pub sums: u64,
    pub bucket_bits: u32,
    /// Whether bucket k has the weight 2k + 1, and not k + 1.
    pub has_odd_digits: bool,
    /// The most terms that a list can have.
    pub capacity: u64,
    /// How many it is likely to have, with random scalars.
    pub terms: f64,
    /// The levels of batched additions, each of which halves the terms.
    pub levels: u32,
}

impl Lists {
    /// The buckets of a list.
    pub fn buckets(&self) -> u64 {
        self.sums << self.bucket_bits
    }
}

/// How the lists are divided among work-items.
#[derive(Clone, Copy)]
pub struct Division {
    /// The work-items that add up one list.
    chunks: u64,
    /// A segment has 2^`segment_bits` buckets, and one work-item reduces it.
    pub segment_bits: u32,
}

/// The working buffers, by their names in the kernels, or something about each of them.
#[derive(Clone, Copy)]
pub struct Buffers<T> {
    pub ends: T,
    pub terms: T,
    buckets: T,
    partials: T,
    first_buckets: T,
    segments: T,
}

impl<T> Buffers<T> {
    pub fn all(self) -> [T; 6] {
        [self.ends, self.terms, self.buckets, self.partials, self.first_buckets, self.segments]
    }
}

/// Adds the stages to a plan. All sums of that plan share their working buffers.
pub struct Pippenger<'a> {
    pub device: &'a DeviceInfo,
    pub group_size: u32,
    /// The size of a point in XYZZ coordinates.
    pub sum_bytes: u64,
    resident: u64,
    /// The constants for reductions on tensor cores, where those are used.
    pub fragments: Option<Arg>,
    accumulate: usize,
    reduce: usize,
    /// The program in which four work-items share each addition, where the device has one.
    cooperative: Option<usize>,
    pub buffers: Buffers<Arg>,
}

impl<'a> Pippenger<'a> {
    pub fn new<C: Curve>(plan: &mut Plan, tuning: &Tuning, device: &'a DeviceInfo) -> Self {
        let (group_size, has_ptx) = (tuning.group_size(device), device.capabilities().inline_ptx);
        let reduce = curves::program::<C>("curve/reduce", device).within_registers(REGISTERS, 64);
        let [ends, terms, buckets, partials, first_buckets, segments] =
            [(); 6].map(|()| plan.add_scratch(0));
        let fragments = || Block::copy_of(&curves::reduction_fragments::<C>());
        Self {
            device,
            group_size,
            sum_bytes: 2 * C::POINT_BYTES as u64,
            resident: resident_work_items::<C>(device),
            fragments: uses_tensor_cores::<C>(tuning, device).then(|| plan.add_block(fragments())),
            accumulate: plan.add_program(adding_program::<C>("curve/accumulate", tuning, device)),
            reduce: plan.add_program(reduce.clone()),
            cooperative: has_ptx
                .then(|| plan.add_program(reduce.switch("COOPERATIVE_POINTS", true))),
            buffers: Buffers { ends, terms, buckets, partials, first_buckets, segments },
        }
    }

    /// The fewest work-items that keep the device busy.
    fn width(&self) -> u64 {
        u64::from(self.device.compute_units) * if self.device.is_processor { 16 } else { 256 }
    }

    pub fn divide(&self, lists: &Lists) -> Division {
        let entries = lists.terms / f64::from(1 << lists.levels);
        let chunk = (lists.count as f64 * entries / self.width() as f64)
            .clamp(MIN_CHUNK as f64, MAX_CHUNK as f64);
        let chunks = match (entries / chunk).ceil() as u64 {
            // One long list is cut so that its last work-groups fill the device too.
            chunks if lists.count == 1 && entries >= (LONG_CHUNK * self.resident) as f64 => {
                (chunks / self.resident).clamp(1, MAX_WAVES) * self.resident
            }
            chunks if lists.count == 1 && chunks >= self.width() => self.width(),
            // A warp then stays within one list, where all chunks have the same length.
            chunks if chunks > 16 && !self.device.is_processor => chunks.next_multiple_of(32),
            chunks => chunks,
        };
        let min_bits = if lists.has_odd_digits { 1 } else { 2 };
        // The power of two that is nearest to each work-item's share of the buckets.
        let segment_bits = (lists.count * lists.buckets() * 3 / 2 / self.width()).max(1).ilog2();
        let segment_bits = segment_bits.clamp(min_bits, MAX_SEGMENT_BITS);
        // The tree of `reduce_to_bits` needs a level.
        let max_bits = lists.bucket_bits - u32::from(!lists.has_odd_digits);
        Division { chunks, segment_bits: segment_bits.min(max_bits) }
    }

    /// The bytes that one list needs in each buffer.
    pub fn list_bytes(&self, lists: &Lists, division: Division) -> Buffers<u64> {
        Buffers {
            ends: 4 * lists.buckets(),
            terms: 4 * lists.capacity,
            buckets: self.sum_bytes * lists.buckets(),
            partials: self.sum_bytes * division.chunks,
            first_buckets: 4 * division.chunks,
            segments: 2 * self.sum_bytes * (lists.buckets() >> division.segment_bits),
        }
    }

    /// The arguments that BUCKET_PARAMETERS stands for, and then others.
    pub fn args(&self, lists: &Lists, buffers: &[Arg], words: &[u64]) -> Vec<Arg> {
        let sorted = [self.buffers.ends, self.buffers.terms];
        let sizes = [lists.count, lists.buckets(), lists.capacity].map(Arg::Word);
        let words = words.iter().copied().map(Arg::Word);
        [&sorted[..], &sizes, buffers].concat().into_iter().chain(words).collect()
    }

    /// A launch of `cl/curve/reduce.cl`. Its groups are small, so that even a few tasks spread over
    /// all compute units.
    fn reduction(&self, kernel: &'static str, tasks: u64, args: Vec<Arg>) -> Launch {
        let group_size = if self.device.is_processor { 4 } else { 64 };
        let is_narrow = 2 * tasks <= self.width() && kernel != "msm_collect";
        match self.cooperative.filter(|_| is_narrow) {
            Some(cooperative) => Launch::over(4 * tasks, group_size, cooperative, kernel, args),
            None => Launch::over(tasks, group_size, self.reduce, kernel, args),
        }
    }

    /// Adds the launches from sorted terms to full buckets. `points` is mirrored or not, as
    /// `cl/curve/buckets.cl` explains.
    pub fn accumulate(
        &self,
        plan: &mut Plan,
        (lists, division): (&Lists, Division),
        points: Arg,
        is_mirrored: bool,
    ) {
        let sizes = self.list_bytes(lists, division);
        for (buffer, bytes) in self.buffers.all().into_iter().zip(sizes.all()) {
            plan.reserve(buffer, lists.count * bytes);
        }
        let (chunks, launches) = (division.chunks, &mut plan.launches);
        let tasks = lists.count * chunks;
        let Buffers { buckets, partials, first_buckets, .. } = self.buffers;
        let shared =
            self.args(lists, &[buckets, partials, first_buckets], &[chunks, lists.levels.into()]);
        let args =
            [&shared[..], &[points, Arg::Word(is_mirrored.into())], self.fragments.as_slice()]
                .concat();
        launches.push(Launch::over(
            tasks,
            self.group_size,
            self.accumulate,
            "msm_accumulate",
            args,
        ));
        let mut stride = 1;
        while stride < chunks {
            // Only skewed scalars reach the later levels, so they are few and wide.
            let arity = if stride < 16 { 4 } else { 8 };
            let args = [&shared[..], &[stride, arity].map(Arg::Word)].concat();
            launches.push(self.reduction("msm_merge", tasks, args));
            stride *= arity;
        }
    }

    /// Adds the launch that makes segments. Returns their buffer and the buckets' buffer, which is
    /// free from then on. The levels of a tree take turns in the two.
    fn make_segments(&self, plan: &mut Plan, lists: &Lists, bits: u32, doublings: u32) -> [Arg; 2] {
        let Buffers { buckets, segments, .. } = self.buffers;
        let words = [bits.into(), lists.has_odd_digits.into(), doublings.into()];
        let (tasks, args) = (
            (lists.count * lists.buckets()) >> bits,
            self.args(lists, &[buckets, segments], &words),
        );
        plan.launches.push(self.reduction("msm_reduce_buckets", tasks, args));
        [segments, buckets]
    }

    /// Adds the launches from buckets to sums, which go to `results` from the sum `first` on.
    pub fn reduce_to_sums(
        &self,
        plan: &mut Plan,
        (lists, Division { segment_bits, .. }): (&Lists, Division),
        (results, first): (Arg, u64),
    ) {
        let doublings = segment_bits + u32::from(lists.has_odd_digits);
        let [mut segments, mut spare] = self.make_segments(plan, lists, segment_bits, doublings);
        let sums = lists.count * lists.sums;
        for count in (0..lists.bucket_bits - segment_bits).rev().map(|level| sums << level) {
            let args = vec![segments, spare, Arg::Word(count)];
            plan.launches.push(self.reduction("msm_reduce_segments", 2 * count, args));
            (segments, spare) = (spare, segments);
        }
        let args = vec![segments, results, Arg::Word(sums), Arg::Word(first)];
        plan.launches.push(self.reduction("msm_collect", sums, args));
    }

    /// Adds the launches from buckets to a node of `msm_reduce_bits` for each sum. They go to
    /// `results` from the point `first` on. A sum must have at least two segments.
    pub fn reduce_to_bits(
        &self,
        plan: &mut Plan,
        (lists, Division { segment_bits, .. }): (&Lists, Division),
        (results, first): (Arg, u64),
    ) {
        let [mut nodes, mut spare] = self.make_segments(plan, lists, segment_bits, 0);
        for (width, level) in (2..).zip((0..lists.bucket_bits - segment_bits).rev()) {
            let count = (lists.count * lists.sums) << level;
            let (joined, first) = if level == 0 { (results, first) } else { (spare, 0) };
            let args = [&[nodes, joined][..], &[count, width, first].map(Arg::Word)].concat();
            plan.launches.push(self.reduction("msm_reduce_bits", count * width, args));
            (nodes, spare) = (spare, nodes);
        }
    }
}
