//! The three ways to run a batch: a work-item to a number, streamed sums, and jobs for teams.

use strum::VariantNames;

use super::{
    Op,
    batch::{Batch, Sharing},
    form::{Form, Limb, team_program},
    op::Feedback,
};
use crate::{
    Result,
    device::{Arg, DeviceInfo, Launch, Plan, Program, Work},
    workloads::Tuning,
};

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Variant {
    Tuned,
    /// Plain C and integer limbs, with a number to a work-item.
    Portable,
    /// Montgomery products with the reduction interleaved.
    Cios,
    /// Montgomery products with the reduction after the product.
    Redc,
}

/// Up to this many digits, a work-item keeps its numbers in registers in every operation.
const MOST_UNROLLED_DIGITS: usize = 16;

/// A wave fills the device up to this many times, within `WAVE_BYTES` of scratch memory.
const MOST_FILLS: usize = 8;
const WAVE_BYTES: usize = 512 << 20;

/// Loads that each work-item of a streamed sum keeps in flight, for each operand.
const STREAMED_DIGITS: usize = 4;

/// The eight warps of `cuda/ptx/montgomery_table.cuh`.
const TABLE_GROUP_SIZE: u32 = 256;

pub fn plan(batch: &Batch, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
    let variant = tuning.variant()?;
    let planner = Planner { batch, tuning, device, variant, group_size: tuning.group_size(device) };
    let is_tuned_for_nvidia = variant != Variant::Portable && device.compute_capability.is_some();
    let asks_for_jobs =
        !tuning.keys.0.is_empty() || matches!(variant, Variant::Cios | Variant::Redc);
    let is_chained = batch.chain > 1 && variant == Variant::Tuned;
    let is_streamable =
        batch.chain == 1 && batch.bits > 32 && batch.sharing == [Sharing::PerItem; 2];
    match batch.op {
        op if op.is_power() => planner.jobs(),
        Op::Modmul | Op::Modsqr if asks_for_jobs || is_chained => planner.jobs(),
        Op::MulWide
            if (asks_for_jobs || is_chained) && planner.form(batch.bits)?.limb != Limb::Integer =>
        {
            planner.jobs()
        }
        Op::Add | Op::Sub
            if is_streamable && is_tuned_for_nvidia && planner.group_size.is_multiple_of(32) =>
        {
            planner.stream()
        }
        _ => Ok(planner.each()),
    }
}

struct Planner<'a> {
    batch: &'a Batch,
    tuning: &'a Tuning,
    device: &'a DeviceInfo,
    variant: Variant,
    group_size: u32,
}

impl Planner<'_> {
    fn digits(&self) -> usize {
        self.batch.bits / 32
    }

    /// The settings that `cl/fixnum/records.cl` needs.
    fn record_program(&self, family: &'static str) -> Program {
        let op = self.batch.op;
        Program::new(family)
            .choice("OP", Op::VARIANTS, op)
            .define("DIGITS", self.digits())
            .define("OPERANDS", op.operands().len())
            .define("RESULT_DIGITS", op.result_digits(self.batch.bits))
    }

    /// Four buffers, of which unused ones repeat the first, and the mask of the shared ones.
    fn operand_args(&self) -> Vec<Arg> {
        let operands = self.batch.sharing.len();
        let buffers = (0..4).map(|index| Arg::Input(if index < operands { index } else { 0 }));
        let shared = (0..operands).filter(|&index| self.batch.is_shared(index));
        buffers.chain([Arg::Word(shared.map(|index| 1 << index).sum())]).collect()
    }

    fn each(&self) -> Plan {
        let (batch, digits) = (self.batch, self.digits());
        let second_digits = if batch.sharing.len() > 1 { batch.operand_digits(1) } else { 0 };
        let digit_products = (digits * digits) as f64 * batch.op.whole_products();
        let work = Some(Work::integer(digit_products * (batch.count * batch.chain) as f64));
        let mut plan = Plan { work, ..Plan::default() };
        let program = plan.add_program(
            (self.record_program("fixnum").for_group_size(self.group_size, self.device))
                .define("MAX_DIGITS", digits)
                .define("SECOND_DIGITS", second_digits)
                .switch(
                    "UNROLL_DIGITS",
                    (digits <= MOST_UNROLLED_DIGITS || batch.op.is_one_sweep())
                        && !self.device.is_processor,
                )
                .switch("RESULT_REPLACES_OPERAND", batch.op.feedback() == Some(Feedback::Replace)),
        );
        let mut args = self.operand_args();
        if batch.op == Op::QuoremPreinv && batch.is_shared(1) {
            plan.scratch.push(4 * digits);
            let all_args = [&args[..], &[Arg::Scratch(0)]].concat();
            plan.launches.push(Launch::over(
                1,
                self.group_size,
                program,
                "fixnum_reciprocal",
                all_args,
            ));
            (args[2], args[4]) =
                (Arg::Scratch(0), Arg::Word(0b110 | u64::from(batch.is_shared(0))));
        }
        args.extend([Arg::Output, Arg::Word(batch.count), Arg::Word(batch.chain)]);
        plan.launches.push(Launch::over(
            batch.count,
            self.group_size,
            program,
            "fixnum_each",
            args,
        ));
        plan
    }

    fn stream(&self) -> Result<Plan> {
        let threads = (1 << self.digits().trailing_zeros()).min(32);
        let numbers = STREAMED_DIGITS.div_ceil(self.digits() / threads as usize);
        let mut plan = Plan { work: Some(Work::default()), ..Plan::default() };
        let program = plan.add_program(
            team_program("fixnum_stream", threads, true, self.group_size, self.device)?
                .define("DIGITS", self.digits())
                .define("NUMBERS", numbers)
                .switch("SUBTRACTS", self.batch.op == Op::Sub),
        );
        let work_items = (self.batch.count * u64::from(threads)).div_ceil(numbers as u64);
        let args = vec![Arg::Input(0), Arg::Input(1), Arg::Output, Arg::Word(self.batch.count)];
        plan.launches.push(Launch::over(
            work_items,
            self.group_size,
            program,
            "fixnum_stream",
            args,
        ));
        Ok(plan)
    }

    fn form(&self, bits: usize) -> Result<Form> {
        Form::choose(bits as u32, self.variant, &self.tuning.keys, self.device)
    }

    /// Filling the table takes as long as some dozens of products.
    fn reduces_by_table(&self, form: &Form) -> bool {
        let Batch { op, chain, sharing, .. } = self.batch;
        let is_long = match op {
            Op::Modmul | Op::Modsqr => *chain >= 256,
            _ => matches!(op, Op::Modexp | Op::PaillierEncrypt),
        };
        (form.limb, form.all_limbs()) == (Limb::Tensor, 64)
            && is_long
            && self.batch.is_shared(sharing.len() - 1)
            && self.tuning.work_group_size.is_none_or(|size| size == TABLE_GROUP_SIZE)
    }

    fn job_group_size(&self, form: &Form) -> u32 {
        match self.reduces_by_table(form) {
            true => TABLE_GROUP_SIZE,
            false => {
                self.tuning.work_group_size.unwrap_or(form.default_group_size(self.device)).max(1)
            }
        }
    }

    /// The form, and the programs that prepare and finish the jobs and that do them.
    fn job_programs(&self) -> Result<(Form, [Program; 2], usize)> {
        let (batch, digits) = (self.batch, self.digits());
        let (modulus_digits, base_digits, other_digits) = match batch.op {
            Op::PaillierEncrypt => (2 * digits, 2 * digits, digits),
            Op::PaillierDecrypt => (2 * batch.prime_digits, 2 * digits, batch.prime_digits),
            _ => (digits, digits, digits),
        };
        let (kind, exponent_digits) = match batch.op {
            Op::Modmul => ("multiply", 0),
            Op::Modsqr => ("square", 0),
            Op::MulWide => ("wide_product", 0),
            _ => ("power", other_digits),
        };
        let bits = 32 * modulus_digits as u32;
        let form = self.form(bits as usize)?;
        let has_public_exponent = match batch.op {
            Op::PaillierEncrypt => batch.is_shared(2),
            _ => batch.sharing[1] == Sharing::Public && batch.op == Op::Modexp,
        };
        let by_table = self.reduces_by_table(&form);
        let of_this_kind = |program: Program| {
            program
                .choice("JOB", &["multiply", "square", "wide_product", "power"], kind)
                .define("EXPONENT_DIGITS", exponent_digits)
                .switch("REDUCES_BY_TABLE", by_table)
                .switch("WHOLE_INVERSE", form.limb == Limb::Tensor && !by_table)
        };
        let tasks = (self.record_program("fixnum_tasks").within_registers(64, 32))
            .define("MAX_DIGITS", modulus_digits)
            .define("MODULUS_DIGITS", modulus_digits)
            .define("BASE_DIGITS", base_digits)
            .define("OTHER_DIGITS", other_digits);
        let jobs = (form.program(self.job_group_size(&form), self.device)?)
            .define("SPARE_BITS", form.all_limbs() * form.limb_bits - bits)
            .switch("SLIDING_WINDOWS", has_public_exponent)
            .switch("SEPARATE_REDUCTION", self.variant == Variant::Redc);
        let job_words = 2 + exponent_digits + 4 * form.all_limbs() as usize;
        Ok((form, [tasks, jobs].map(of_this_kind), job_words))
    }

    /// Jobs go through in waves, so that scratch memory does not grow with the batch.
    fn jobs(&self) -> Result<Plan> {
        let (batch, device) = (self.batch, self.device);
        let (form, programs, job_words) = self.job_programs()?;
        let group_size = self.job_group_size(&form);
        // A power takes a square for each bit, and a product for about every fifth.
        let square = if form.limb == Limb::Tensor { 2.0 } else { 1.5 };
        let products = if batch.op.is_power() {
            batch.bits as f64 * (square + 0.35)
        } else {
            batch.op.whole_products()
        };
        let work = Some(form.work(products * (batch.count * batch.chain) as f64));
        let mut plan = Plan { work, ..Plan::default() };
        let [tasks, jobs] = programs.map(|program| plan.add_program(program));

        let jobs_per_item = if batch.op == Op::PaillierDecrypt { 2 } else { 1 };
        let jobs_per_group = u64::from(group_size / form.threads * form.lanes);
        let table_bytes = if batch.op.is_power() { form.table_bytes() } else { 8 };
        let bytes_per_group =
            [8 * job_words * jobs_per_group as usize, table_bytes * group_size as usize];
        let groups_per_fill = form.resident_groups(group_size, device) as usize;
        let fills = (WAVE_BYTES / (groups_per_fill * bytes_per_group.iter().sum::<usize>()))
            .clamp(1, MOST_FILLS);
        let items_per_wave =
            ((fills * groups_per_fill) as u64 * jobs_per_group).div_ceil(jobs_per_item);
        let groups_for = |items: u64| (items * jobs_per_item).div_ceil(jobs_per_group);
        let most_groups = groups_for(items_per_wave.min(batch.count)) as usize;
        plan.scratch = bytes_per_group.map(|bytes| bytes * most_groups).into();

        let task_group_size = if device.is_processor { 4 } else { 32 };
        for start in (0..batch.count).step_by(items_per_wave as usize) {
            let items = items_per_wave.min(batch.count - start);
            let (groups, chain) = (groups_for(items), Arg::Word(batch.chain));
            let slots = groups * jobs_per_group;
            let sizes =
                [slots, form.all_limbs().into(), form.limb_bits.into(), start, start + items];
            let wave =
                [self.operand_args(), vec![Arg::Scratch(0)], sizes.map(Arg::Word).into()].concat();
            let job_args = vec![Arg::Scratch(0), Arg::Scratch(1), Arg::Word(slots), chain];
            let finish_args = [&wave[..], &[Arg::Output, chain]].concat();
            plan.launches.extend([
                Launch::over(slots, task_group_size, tasks, "fixnum_prepare", wave),
                Launch::of_groups(groups, group_size, jobs, "fixnum_jobs", job_args),
                Launch::over(items, task_group_size, tasks, "fixnum_finish", finish_args),
            ]);
        }
        Ok(plan)
    }
}
