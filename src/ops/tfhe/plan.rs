//! Turns a circuit into launches: a layer's look-ups, of all items, in as few waves as fit.

use std::ops::Range;

use super::{
    Params,
    batch::Batch,
    circuit::{Circuit, LinearCombination, Table},
    fourier,
    fourier::POINTS,
    op::Op,
    params::{BLOCK_WORDS, MAX_NOISE, POLYNOMIAL_SIZE, SCALE_BITS},
};
use crate::{
    Block, Error, Result,
    device::{DeviceInfo, Program},
    runtime::{Arg, Launch, Plan, Tuning, Work},
};

/// As in the kernels.
const ROTATION_GROUP_SIZE: u32 = 128;
const CLUSTER_SIZE: u64 = 4;
const JOBS_AT_ONCE: u64 = 16;
const CHUNK: u64 = 32;
const STEP_KEY_BYTES: u64 = 64 * POINTS as u64;
const LOCAL_BYTES: u64 = 48 << 10;

/// A job gets a cluster of groups, while that leaves no more than this many on each compute unit.
const MAX_CLUSTERED_GROUPS_PER_UNIT: u64 = 2;

/// A classic wave needs little memory, and fills the device this many times.
const CLASSIC_FILLS: u64 = 16;

/// Items go through in parts, and a multi-bit wave's steps in chunks, within these.
const POOL_BYTES: u64 = 512 << 20;
const BUNDLE_BYTES: u64 = 600 << 20;

/// FP64 instructions in a step of the rotation, and in summing a multi-bit step's keys.
const STEP_OPERATIONS: f64 = 172_032.0;
const BUNDLE_OPERATIONS: f64 = 245_760.0;

/// A form and its table as `cl/tfhe/ciphertext.cl` has them.
fn form_words(form: &LinearCombination, table: &Table) -> Vec<u32> {
    let padded =
        |words: Vec<u32>| words.into_iter().chain(std::iter::repeat(0)).take(MAX_NOISE as usize);
    let (slots, weights) =
        form.terms.iter().map(|(&slot, &weight)| (slot as u32, weight as u32)).unzip();
    let halves = [2 * form.constant].into_iter().chain(table.entries).chain([table.offset]);
    padded(slots)
        .chain(padded(weights))
        .chain(halves.map(|halves| (halves as u32) << (SCALE_BITS - 33)))
        .collect()
}

fn words<const N: usize>(words: [u64; N]) -> [Arg; N] {
    words.map(Arg::Word)
}

struct Planner<'a> {
    batch: &'a Batch,
    device: &'a DeviceInfo,
    group_size: u32,
    /// In a wave.
    most_jobs: u64,
    plan: Plan,
    keys: [Arg; 2],
    twiddles: Arg,
    forms: Arg,
    pool: Arg,
    switched: Arg,
    waiting: Arg,
    bundles: Arg,
}

pub fn plan(batch: &Batch, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
    if !device.capabilities().fp64 || device.capabilities().local_bytes < LOCAL_BYTES {
        return Err(Error::Unsupported(
            "the bootstrap needs FP64 and 48 KiB of local memory".into(),
        ));
    }
    let (params, circuit, mut plan) = (batch.params, &batch.circuit, Plan::default());
    let group_size = tuning.work_group_size.unwrap_or(device.max_group_size.min(128));
    // Fewer registers slow a rotation down, which only a classic one wins back by running three to a unit.
    let widest = circuit.layers.iter().map(|layer| layer.len() as u64 * batch.count).max();
    let is_crowded =
        params == Params::Classic && widest > Some(2 * u64::from(device.compute_units));
    let (registers, jobs_per_unit) = if is_crowded { (168, 3 * CLASSIC_FILLS) } else { (255, 2) };
    let most_jobs = (jobs_per_unit * u64::from(device.compute_units)).max(JOBS_AT_ONCE);
    let program = (Program::new("tfhe/lookup").within_registers(registers, group_size))
        .define("LWE_DIMENSION", params.small_size())
        .define("KS_BASE_LOG", params.switch_base_bits())
        .define("KS_LEVELS", params.switch_levels())
        .define("PBS_BASE_LOG", params.bootstrap_base_bits())
        .define("FIRST_TWIDDLES", fourier::first_twiddles())
        .switch("MULTI_BIT", params == Params::MultiBit)
        .switch("USE_CLUSTERS", device.capabilities().clusters)
        .switch("USE_PTX", device.capabilities().inline_ptx);
    plan.programs.push(program);
    let keys = batch.add_keys(&mut plan);
    let twiddles = plan.add_table(fourier::TABLE.len(), || fourier::TABLE.clone());
    let outputs = circuit.outputs.iter().flat_map(|form| form_words(form, &Table::default()));
    let forms =
        circuit.lookups.iter().flat_map(|(form, table)| form_words(form, table)).chain(outputs);
    let forms = plan.add_block(Block::copy_of(&Vec::from_iter(forms)));
    let [pool, switched, waiting, bundles] = [(); 4].map(|()| plan.add_scratch(0));
    plan.work = Some(work(batch));

    let item_bytes = 4 * (BLOCK_WORDS * (circuit.input_slots + circuit.lookups.len())) as u64;
    let mut planner = Planner {
        batch,
        device,
        group_size,
        most_jobs,
        plan,
        keys,
        twiddles,
        forms,
        pool,
        switched,
        waiting,
        bundles,
    };
    for items in even_parts(0..batch.count, (POOL_BYTES / item_bytes).max(1)) {
        planner.plan.reserve(pool, item_bytes * (items.end - items.start));
        planner.part(items);
    }
    Ok(planner.plan)
}

fn even_parts(range: Range<u64>, most: u64) -> impl Iterator<Item = Range<u64>> {
    let (length, parts) = (range.end - range.start, (range.end - range.start).div_ceil(most));
    (0..parts).map(move |part| {
        range.start + length * part / parts..range.start + length * (part + 1) / parts
    })
}

fn work(batch: &Batch) -> Work {
    let (params, jobs) = (batch.params, (batch.count * batch.circuit.lookups.len() as u64) as f64);
    let steps =
        if batch.operation.op == Op::KeySwitch { 0.0 } else { jobs * params.steps() as f64 };
    let bundles = if params == Params::MultiBit { steps } else { 0.0 };
    Work {
        extra_bytes: 2.0 * bundles * STEP_KEY_BYTES as f64,
        // A low half is half a product.
        integer_products: jobs * params.key_words()[0] as f64 / 2.0,
        fp64_operations: steps * STEP_OPERATIONS + bundles * BUNDLE_OPERATIONS,
        byte_products: 0.0,
    }
}

impl Planner<'_> {
    fn launch(&mut self, kernel: &'static str, work_items: u64, args: &[&[Arg]]) {
        self.plan.launches.push(Launch::over(
            work_items,
            self.group_size,
            0,
            kernel,
            args.concat(),
        ));
    }

    fn part(&mut self, range: Range<u64>) {
        let (Batch { circuit, operation, params, .. }, items, mut first_slot) =
            (self.batch, range.end - range.start, 0);
        let Circuit { layers, lookups, outputs, .. } = &**circuit;
        for (input, operand) in operation.operands().into_iter().enumerate() {
            // One layer of a larger circuit has all its blocks in one operand.
            let is_on_blocks = operation.op.is_on_blocks();
            let blocks = if is_on_blocks { circuit.input_slots } else { operand.blocks() } as u64;
            let args = [
                &[self.pool][..],
                &words([items, range.start, blocks]),
                &[Arg::Input(input), Arg::Word(first_slot)],
            ];
            self.launch("tfhe_import", items * blocks * BLOCK_WORDS as u64, &args);
            first_slot += blocks;
        }
        let most_jobs = self.most_jobs;
        for jobs in layers.iter().flat_map(|layer| {
            even_parts(layer.start as u64 * items..layer.end as u64 * items, most_jobs)
        }) {
            let count = jobs.end - jobs.start;
            self.switch_keys(jobs.start, count, items);
            match operation.op {
                Op::KeySwitch => {
                    let args = [
                        self.switched,
                        Arg::Word(count),
                        Arg::Output,
                        Arg::Word(range.start + jobs.start),
                    ];
                    self.launch(
                        "tfhe_export_switched",
                        count * (params.small_size() as u64 + 1),
                        &[&args],
                    );
                }
                _ => self.rotate(jobs.start, count, items),
            }
        }
        if operation.op != Op::KeySwitch {
            let blocks = outputs.len() as u64;
            let args = [
                &[self.pool][..],
                &words([items, range.start, blocks]),
                &[Arg::Output, self.forms, Arg::Word(lookups.len() as u64)],
            ];
            self.launch("tfhe_export", items * blocks * BLOCK_WORDS as u64, &args);
        }
    }

    /// Few jobs have their masks cut into more slices, so that they still fill the device.
    fn switch_keys(&mut self, first_job: u64, jobs: u64, items: u64) {
        let pitch = self.batch.params.switched_pitch() as u64;
        let work_items =
            jobs.div_ceil(JOBS_AT_ONCE) * (pitch / 4).next_multiple_of(self.group_size.into());
        let wanted = u64::from(self.device.compute_units)
            * if self.device.is_processor { 512 } else { 2048 };
        let slices =
            wanted.div_ceil(work_items).next_power_of_two().min(POLYNOMIAL_SIZE as u64 / CHUNK);
        let start = [self.switched, Arg::Word(jobs)];
        self.plan.reserve(self.switched, 4 * jobs * pitch);
        self.launch("tfhe_clear", jobs * pitch, &[&start]);
        self.launch(
            "tfhe_key_switch",
            work_items * slices,
            &[
                &start,
                &[self.keys[0], self.pool, Arg::Word(items), self.forms],
                &words([first_job, slices]),
            ],
        );
    }

    fn rotate(&mut self, first_job: u64, jobs: u64, items: u64) {
        let (all_steps, is_multi_bit) =
            (self.batch.params.steps() as u64, self.batch.params == Params::MultiBit);
        // A processor's bundles should stay in its cache.
        let room = if self.device.is_processor { BUNDLE_BYTES / 64 } else { BUNDLE_BYTES };
        let most_steps =
            if is_multi_bit { (room / (jobs * STEP_KEY_BYTES)).max(1) } else { all_steps };
        let most_groups = MAX_CLUSTERED_GROUPS_PER_UNIT * u64::from(self.device.compute_units);
        let (kernel, groups) =
            match self.device.capabilities().clusters && jobs * CLUSTER_SIZE <= most_groups {
                true => ("tfhe_cluster_rotate", jobs * CLUSTER_SIZE),
                false => ("tfhe_blind_rotate", jobs),
            };
        for steps in even_parts(0..all_steps, most_steps) {
            let (mut keys, count) = (self.keys[1], steps.end - steps.start);
            let chunk = [self.twiddles, Arg::Word(steps.start), Arg::Word(count)];
            if is_multi_bit {
                self.plan.reserve(self.bundles, jobs * count * STEP_KEY_BYTES);
                self.plan.reserve(self.waiting, jobs * 16 * POINTS as u64);
                self.launch(
                    "tfhe_bundle",
                    count * 2 * POINTS as u64,
                    &[&[self.switched, keys], &chunk, &[self.bundles, Arg::Word(jobs)]],
                );
                keys = self.bundles;
            }
            let place = [self.waiting, self.pool, Arg::Word(items), self.forms];
            let args = [
                &[self.switched, keys][..],
                &chunk,
                &place,
                &words([first_job, self.batch.circuit.input_slots as u64]),
            ];
            self.plan.launches.push(Launch::of_groups(
                groups,
                ROTATION_GROUP_SIZE,
                0,
                kernel,
                args.concat(),
            ));
        }
    }
}
