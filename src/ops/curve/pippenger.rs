//! Plans the stages of the bucket method that all sums share: `cl/curve/accumulate.cl` and
//! `cl/curve/reduce.cl`.

use super::{Curve, curves};
use crate::{
    device::DeviceInfo,
    runtime::{Arg, Launch, Plan, Tuning},
};

/// The field products in adding an affine point, and in the reduction of a bucket.
pub const TERM_PRODUCTS: f64 = 9.0;
pub const BUCKET_PRODUCTS: f64 = 30.0;

/// Three warps to a scheduler then hold their points without spilling.
pub const REGISTERS: u32 = 168;

/// The fewest and the most entries that a work-item adds up, and the most buckets that it reduces.
const MIN_CHUNK: u64 = 8;
const MAX_CHUNK: u64 = 64;
const MAX_SEGMENT_BITS: u32 = 4;

pub fn lab(name: &str, default: u64) -> u64 {
    std::env::var(format!("LAB_{name}")).map_or(default, |value| value.parse().unwrap())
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
    segment_bits: u32,
}

/// All sums of one plan share its working buffers.
pub struct Pippenger<'a> {
    pub device: &'a DeviceInfo,
    pub group_size: u32,
    /// The size of a point in XYZZ coordinates.
    pub sum_bytes: u64,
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
        let reduce = program("curve/reduce").within_registers(REGISTERS, 64);
        let accumulate = program("curve/accumulate")
            .switch("NOINLINE_PRODUCTS", !has_ptx || lab("ACC_INLINE", 1) == 0)
            .within_registers(lab("ACC_REGS", REGISTERS.into()) as u32, group_size);
        Self {
            device,
            group_size,
            sum_bytes: 2 * C::POINT_BYTES as u64,
            accumulate: plan.add_program(accumulate),
            reduce: plan.add_program(reduce.clone()),
            cooperative: has_ptx.then(|| plan.add_program(reduce.switch("COOPERATIVE_POINTS", true))),
            buffers: [(); 6].map(|()| plan.add_scratch(0)),
        }
    }

    /// Work-items that keep the device busy.
    fn width(&self) -> u64 {
        u64::from(self.device.compute_units) * if self.device.is_processor { 16 } else { 256 }
    }

    /// The work-items in a group of a sort.
    pub fn sort_group_size(&self) -> u32 {
        if self.device.is_processor { 1 } else { 256 }
    }

    pub fn divide(&self, lists: &Lists) -> Division {
        let entries = lists.terms / f64::from(1 << lists.levels);
        let chunk = (lists.count as f64 * entries / self.width() as f64)
            .clamp(lab("MIN_CHUNK", MIN_CHUNK) as f64, MAX_CHUNK as f64);
        // Within whole warps, all chunks are of one length.
        let chunks = match (entries / chunk).ceil() as u64 {
            // One list is cut so that the last work-groups fill the device too.
            chunks if lists.count == 1 && chunks >= self.width() => {
                let width = self.width() * lab("ACC_WIDTH", 256) / 256;
                (chunks / width).clamp(1, lab("ACC_WAVES", 12)) * width
            }
            chunks if chunks > 16 && !self.device.is_processor => chunks.next_multiple_of(32),
            chunks => chunks,
        };
        let segment_bits = (lists.count * lists.buckets() / self.width()).max(2).ilog2();
        let segment_bits = lab("SEG", segment_bits.min(MAX_SEGMENT_BITS).into()) as u32;
        Division { chunks, segment_bits: segment_bits.min(lists.bucket_bits) }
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

    /// Adds the launches from sorted terms to sums, which go to `results` from `first_sum` on.
    pub fn add_sums(
        &self,
        plan: &mut Plan,
        (lists, division): (&Lists, Division),
        points: Arg,
        (results, first_sum): (Arg, u64),
    ) {
        for (buffer, bytes) in self.buffers.into_iter().zip(self.list_bytes(lists, division)) {
            plan.reserve(buffer, lists.count * bytes);
        }
        plan.launches.extend(self.accumulate(lists, division.chunks, points));
        plan.launches.extend(self.reduce(lists, division.segment_bits, results, first_sum));
    }

    /// Small groups spread few tasks over all compute units.
    fn reduction(&self, kernel: &'static str, tasks: u64, args: Vec<Arg>) -> Launch {
        let group_size = if self.device.is_processor { 4 } else { 64 };
        let is_narrow = lab("NARROW", 2) * tasks <= self.width() && kernel != "msm_collect";
        match self.cooperative.filter(|_| is_narrow) {
            Some(cooperative) => Launch::over(4 * tasks, group_size, cooperative, kernel, args),
            None => Launch::over(tasks, group_size, self.reduce, kernel, args),
        }
    }

    fn accumulate(&self, lists: &Lists, chunks: u64, points: Arg) -> Vec<Launch> {
        let tasks = lists.count * chunks;
        let shared = self.args(lists, &self.buffers[2..5], &[chunks, lists.levels.into()]);
        let args = [&shared[..], &[points]].concat();
        let mut launches =
            vec![Launch::over(tasks, self.group_size, self.accumulate, "msm_accumulate", args)];
        let mut stride = 1;
        while stride < chunks {
            // Only skewed scalars reach the later levels, so they are few and wide.
            let arity = if stride < 64 { 4 } else { 32 };
            let args = [&shared[..], &[stride, arity].map(Arg::Word)].concat();
            launches.push(self.reduction("msm_merge", tasks, args));
            stride *= arity;
        }
        launches
    }

    /// The buckets' buffer is free once they are reduced, and takes every second level of segments.
    fn reduce(&self, lists: &Lists, segment_bits: u32, results: Arg, first: u64) -> Vec<Launch> {
        let [_, _, mut spare, _, _, mut segments] = self.buffers;
        let (sums, levels) = (lists.count * lists.sums, lists.bucket_bits - segment_bits);
        let words = [segment_bits.into(), lists.has_odd_digits.into()];
        let args = self.args(lists, &[spare, segments], &words);
        let mut launches = vec![self.reduction("msm_reduce_buckets", sums << levels, args)];
        for count in (0..levels).rev().map(|level| sums << level) {
            let args = vec![segments, spare, Arg::Word(count)];
            launches.push(self.reduction("msm_reduce_segments", 2 * count, args));
            (segments, spare) = (spare, segments);
        }
        let args = vec![segments, results, Arg::Word(sums), Arg::Word(first)];
        launches.push(self.reduction("msm_collect", sums, args));
        launches
    }
}
