//! Plans the stages of the bucket method that all sums share: `cl/curve/accumulate.cl` and
//! `cl/curve/reduce.cl`.

use super::{Curve, curves};
use crate::{
    Block,
    device::DeviceInfo,
    runtime::{Arg, Launch, Plan, Tuning},
};

/// The field products in adding an affine point, and in the reduction of a bucket.
pub const TERM_PRODUCTS: f64 = 9.0;
pub const BUCKET_PRODUCTS: f64 = 30.0;

/// Three warps to a scheduler then hold their points without spilling.
const REGISTERS: u32 = 168;

/// The local memory of this many warps fits in 48 KiB.
const MAX_TENSOR_WARPS: u32 = 8;

/// The fewest and the most entries that a work-item adds up, and the most buckets that it reduces.
const MIN_CHUNK: u64 = 8;
const MAX_CHUNK: u64 = 64;
const MAX_SEGMENT_BITS: u32 = 4;

/// One list has at most this many chunks for each work-item that runs at once.
const MAX_WAVES: u64 = 2;

/// Whether coordinates have 8 digits of 32 bits, and not 12.
fn is_short<C: Curve>() -> bool {
    C::WORDS == 4
}

/// Whether the kernels that add terms inline their products. Longer ones would overflow a GPU's
/// instruction cache, and portable ones compile too slowly.
pub fn inlines_products<C: Curve>(device: &DeviceInfo) -> bool {
    is_short::<C>() && device.capabilities().inline_ptx
}

/// The limit for the kernels that add terms. Short coordinates leave room for a fourth warp.
pub fn registers<C: Curve>() -> u32 {
    if is_short::<C>() { 128 } else { REGISTERS }
}

/// How many work-items of those kernels run at once.
pub fn resident_work_items<C: Curve>(device: &DeviceInfo) -> u64 {
    let per_unit = if device.is_processor { 16 } else { (1 << 16) / registers::<C>() / 128 * 128 };
    u64::from(device.compute_units * per_unit)
}

/// They need whole warps, and save less than they cost on short coordinates.
pub fn uses_tensor_cores<C: Curve>(tuning: &Tuning, device: &DeviceInfo) -> bool {
    let group_size = tuning.group_size(device);
    device.capabilities().byte_tensor_cores
        && !is_short::<C>()
        && group_size.is_multiple_of(32)
        && group_size <= 32 * MAX_TENSOR_WARPS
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
    /// Room for the terms of a list, and how many there will be for random scalars.
    pub capacity: u64,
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
    chunks: u64,
    /// A work-item reduces 2 to this many buckets, which make a segment.
    pub segment_bits: u32,
}

/// All sums of one plan share its working buffers.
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
    /// The ends of the buckets, the terms, the buckets, the partial sums, the chunks' first buckets,
    /// and the segments.
    buffers: [Arg; 6],
}

impl<'a> Pippenger<'a> {
    pub fn new<C: Curve>(plan: &mut Plan, tuning: &Tuning, device: &'a DeviceInfo) -> Self {
        let (group_size, has_ptx) = (tuning.group_size(device), device.capabilities().inline_ptx);
        let program = |family| curves::program::<C>(family, device);
        let uses_tensor_cores = uses_tensor_cores::<C>(tuning, device);
        let reduce = program("curve/reduce").within_registers(REGISTERS, 64);
        let accumulate = program("curve/accumulate")
            .switch("NOINLINE_PRODUCTS", !inlines_products::<C>(device))
            .switch("USE_TENSOR_CORES", uses_tensor_cores)
            .define("MAX_WARPS", (group_size / 32).clamp(4, MAX_TENSOR_WARPS))
            .within_registers(registers::<C>(), group_size);
        let fragments = || Block::copy_of(&curves::reduction_fragments::<C>());
        Self {
            device,
            group_size,
            sum_bytes: 2 * C::POINT_BYTES as u64,
            resident: resident_work_items::<C>(device),
            fragments: uses_tensor_cores.then(|| plan.add_block(fragments())),
            accumulate: plan.add_program(accumulate),
            reduce: plan.add_program(reduce.clone()),
            cooperative: has_ptx
                .then(|| plan.add_program(reduce.switch("COOPERATIVE_POINTS", true))),
            buffers: [(); 6].map(|()| plan.add_scratch(0)),
        }
    }

    /// Work-items that keep the device busy.
    fn width(&self) -> u64 {
        u64::from(self.device.compute_units) * if self.device.is_processor { 16 } else { 256 }
    }

    pub fn divide(&self, lists: &Lists) -> Division {
        let entries = lists.terms / f64::from(1 << lists.levels);
        let chunk = (lists.count as f64 * entries / self.width() as f64)
            .clamp(MIN_CHUNK as f64, MAX_CHUNK as f64);
        // Within whole warps, all chunks are of one length.
        let chunks = match (entries / chunk).ceil() as u64 {
            // One long list is cut so that the last work-groups fill the device too.
            chunks if lists.count == 1 && chunks >= self.resident => {
                (chunks / self.resident).min(MAX_WAVES) * self.resident
            }
            chunks if lists.count == 1 && chunks >= self.width() => self.width(),
            chunks if chunks > 16 && !self.device.is_processor => chunks.next_multiple_of(32),
            chunks => chunks,
        };
        let min_bits = if lists.has_odd_digits { 1 } else { 2 };
        let segment_bits = (lists.count * lists.buckets() / self.width()).max(1).ilog2();
        let segment_bits = segment_bits.clamp(min_bits, MAX_SEGMENT_BITS);
        // The tree of `reduce_to_bits` needs a level.
        let max_bits = lists.bucket_bits - u32::from(!lists.has_odd_digits);
        Division { chunks, segment_bits: segment_bits.min(max_bits) }
    }

    /// What each buffer needs for one list.
    pub fn list_bytes(&self, lists: &Lists, division: Division) -> [u64; 6] {
        [
            4 * lists.buckets(),
            4 * lists.capacity,
            self.sum_bytes * lists.buckets(),
            self.sum_bytes * division.chunks,
            4 * division.chunks,
            2 * self.sum_bytes * (lists.buckets() >> division.segment_bits),
        ]
    }

    /// The arguments that BUCKET_PARAMETERS stands for, and then others.
    pub fn args(&self, lists: &Lists, buffers: &[Arg], words: &[u64]) -> Vec<Arg> {
        let sizes = [lists.count, lists.buckets(), lists.capacity].map(Arg::Word);
        let words = words.iter().copied().map(Arg::Word);
        [&self.buffers[..2], &sizes, buffers].concat().into_iter().chain(words).collect()
    }

    /// The ends of the buckets, and the terms.
    pub fn sorted(&self) -> [Arg; 2] {
        [self.buffers[0], self.buffers[1]]
    }

    /// Small groups spread few tasks over all compute units.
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
        for (buffer, bytes) in self.buffers.into_iter().zip(self.list_bytes(lists, division)) {
            plan.reserve(buffer, lists.count * bytes);
        }
        let (chunks, launches) = (division.chunks, &mut plan.launches);
        let tasks = lists.count * chunks;
        let shared = self.args(lists, &self.buffers[2..5], &[chunks, lists.levels.into()]);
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

    /// Adds the launch that makes segments. Returns their buffer, and that of the buckets. It is
    /// then free, and takes every second level of a tree.
    fn make_segments(&self, plan: &mut Plan, lists: &Lists, bits: u32, doublings: u32) -> [Arg; 2] {
        let [_, _, buckets, _, _, segments] = self.buffers;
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
