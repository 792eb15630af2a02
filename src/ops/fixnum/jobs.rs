//! Plans work in Montgomery form: jobs are prepared, done by cooperative groups, and finished.

use super::{
    Op,
    batch::{Batch, Sharing},
    limbs::{Limb, LimbLayout},
    plan::{Planner, Variant},
};
use crate::{
    Result,
    device::Program,
    runtime::{Arg, Launch, Plan},
};

/// A wave fills the device up to this many times, within `WAVE_BYTES` of scratch memory.
const MAX_FILLS: usize = 8;
const WAVE_BYTES: usize = 512 << 20;

/// With fewer, each cooperative group becomes a work-group.
const MIN_JOBS_PER_CORE: u64 = 32;

/// The eight warps of `cuda/fixnum/montgomery/tensor_table.cuh`.
const TABLE_GROUP_SIZE: u32 = 256;

/// As in `cl/fixnum/montgomery/table.cl`.
const INTERLEAVED_TABLES: usize = 32;

impl Planner<'_> {
    pub fn form(&self, bits: usize) -> Result<LimbLayout> {
        let powers = self.batch.op.is_power().then(|| self.jobs_in_all());
        let (is_secret, keys) = (self.batch.has_secret_exponent(), &self.tuning.keys);
        LimbLayout::choose(bits as u32, powers, is_secret, self.variant, keys, self.device)
    }

    /// Filling the table takes as long as some dozens of products.
    fn reduces_by_table(&self, form: &LimbLayout) -> bool {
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

    fn jobs_per_item(&self) -> u64 {
        if self.batch.op == Op::PaillierDecrypt { 2 } else { 1 }
    }

    fn jobs_in_all(&self) -> u64 {
        self.batch.count * self.jobs_per_item()
    }

    fn job_group_size(&self, form: &LimbLayout) -> u32 {
        match self.reduces_by_table(form) {
            true => TABLE_GROUP_SIZE,
            // A processor would work through a group's empty slots.
            false
                if self.device.is_processor
                    && self.jobs_in_all()
                        < MIN_JOBS_PER_CORE * u64::from(self.device.compute_units) =>
            {
                form.threads
            }
            false => self
                .tuning
                .work_group_size
                .unwrap_or(form.default_group_size(self.jobs_in_all(), self.device))
                .max(1),
        }
    }

    /// The form, and the programs that prepare and finish the jobs and that do them.
    fn job_programs(&self) -> Result<(LimbLayout, [Program; 2], usize)> {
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
                .switch("CONSTANT_TIME", batch.has_secrets())
                .switch("SECRET_EXPONENT", batch.has_secret_exponent())
                .switch("REDUCES_BY_TABLE", by_table)
                .switch("WHOLE_INVERSE", form.limb == Limb::Tensor && !by_table)
        };
        let tasks = (self
            .with_records(Program::new("fixnum/montgomery/prepare_finish"))
            .within_registers(64, 32))
        .switch("SECRET_OPERANDS", matches!(batch.op, Op::PaillierEncrypt | Op::PaillierDecrypt))
        .switch("SECRET_DIVISOR", batch.op == Op::PaillierDecrypt)
        .define("MAX_DIGITS", modulus_digits)
        .define("MODULUS_DIGITS", modulus_digits)
        .define("BASE_DIGITS", base_digits)
        .define("OTHER_DIGITS", other_digits);
        let jobs = (form.program(self.job_group_size(&form), self.device)?)
            .define("SPARE_BITS", form.all_limbs() * form.limb_bits - bits)
            .switch("SLIDING_WINDOWS", has_public_exponent)
            .switch("SEPARATE_REDUCTION", self.variant == Variant::Redc);
        let inverse_words = if batch.op == Op::PaillierDecrypt { other_digits + 1 } else { 0 };
        let job_words = 2 + exponent_digits + 4 * form.all_limbs() as usize + inverse_words;
        Ok((form, [tasks, jobs].map(of_this_kind), job_words))
    }

    /// Jobs go through in waves, so that scratch memory does not grow with the batch.
    pub fn jobs(&self) -> Result<Plan> {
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

        let jobs_per_item = self.jobs_per_item();
        let jobs_per_group = u64::from(group_size / form.threads * form.lanes);
        let table_bytes = if batch.op.is_power() { form.table_bytes() } else { 8 };
        let bytes_per_group =
            [8 * job_words * jobs_per_group as usize, table_bytes * group_size as usize];
        let groups_per_fill = form.resident_groups(group_size, device) as usize;
        let fills = (WAVE_BYTES / (groups_per_fill * bytes_per_group.iter().sum::<usize>()))
            .clamp(1, MAX_FILLS);
        let items_per_wave =
            ((fills * groups_per_fill) as u64 * jobs_per_group).div_ceil(jobs_per_item);
        let groups_for = |items: u64| (items * jobs_per_item).div_ceil(jobs_per_group);
        let most_groups = groups_for(items_per_wave.min(batch.count)) as usize;
        plan.scratch = bytes_per_group.map(|bytes| bytes * most_groups).into();
        plan.scratch[1] = plan.scratch[1].next_multiple_of(INTERLEAVED_TABLES * table_bytes);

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
            // In a Paillier decryption, every second group inverts the primes.
            let task_groups = slots.div_ceil(task_group_size.into()) * jobs_per_item;
            plan.launches.extend([
                Launch::of_groups(task_groups, task_group_size, tasks, "fixnum_prepare", wave),
                Launch::of_groups(groups, group_size, jobs, "fixnum_montgomery", job_args),
                Launch::over(items, task_group_size, tasks, "fixnum_finish", finish_args),
            ]);
        }
        Ok(plan)
    }
}
