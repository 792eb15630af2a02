//! Splits a tuned transform into passes of `cl/ntt/pass.cl`, and shapes each pass's tile.

use std::cmp::Reverse;

use strum::VariantNames;

use super::{Direction, Transforms, tables::Tables};
use crate::{
    Error, Result,
    device::{DeviceInfo, Program, REGISTERS_PER_UNIT},
    ops::{
        convention::Order,
        field::{Arithmetic, host::HostField, on_host},
    },
    runtime::{Arg, Launch, Plan, Tuning},
};

/// A pass moves memory in runs of at least this many bytes.
const MIN_RUN_BYTES: u32 = 64;

/// A pass reads its twiddle factors from a table if that has at most this many bytes. Otherwise it
/// computes them.
const MAX_TABLE_BYTES: u64 = 2 << 20;

/// The width of all banks of local memory together.
const BANK_BYTES: u32 = 128;

/// How far ahead a pass prefetches, in work-items for each compute unit. Running that many takes
/// about as long as one access to memory.
const WORK_ITEMS_AHEAD: u32 = 32;

/// The kernel gets the logarithm of each pass's size in four bits.
const MAX_LOG_POINTS: u32 = 14;

/// The kinds of pass, as the kernel names them.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::VariantNames)]
enum Pass {
    Rows,
    First,
    Tabled,
    Computed,
}

pub fn plan(transforms: &Transforms, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
    if tuning.work_group_size.is_some_and(|size| !size.is_power_of_two()) {
        return Err(Error::Unsupported("`tuned` needs a power of two as its group size".into()));
    }
    let shapes = default_tiles(transforms, device).iter().map(|&(group_size, radix)| {
        let group_size = tuning.work_group_size.unwrap_or(device.max_group_size.min(group_size));
        Shape::new(transforms, device, group_size, tuning.keys.parse("radix").unwrap_or(radix))
    });
    let shape = shapes
        .min_by_key(|shape| (shape.check_local_memory().is_err(), shape.sizes.len()))
        .expect("there is a default tile");
    shape.check_local_memory()?;
    on_host!(transforms.field, F => Ok(shape.plan(&transforms.tables::<F>())))
}

/// The candidate pairs of a work-group size and a radix. A later pair has a larger tile, which is
/// faster only if it saves a pass.
fn default_tiles(transforms: &Transforms, device: &DeviceInfo) -> &'static [(u32, u32)] {
    match (transforms.field.element_bytes(), device.is_processor) {
        (9.., true) => &[(64, 4)],
        (_, true) => &[(64, 16)],
        (9.., _) => &[(128, 4)],
        // A GPU reads memory fast only if several work-items share each transform.
        _ if transforms.log_size <= 6 => &[(128, 4)],
        (8, _) => &[(128, 16), (256, 16), (256, 32)],
        _ => &[(128, 16), (256, 16), (256, 32), (512, 32)],
    }
}

/// The logarithm of each pass's size: as few passes as tiles of that many elements allow.
fn pass_sizes(transforms: &Transforms, log_tile: u32, log_radix: u32, run_length: u32) -> Vec<u32> {
    let (log_size, longest_row) = (transforms.log_size, log_tile.min(MAX_LOG_POINTS));
    if log_size <= longest_row {
        return vec![log_size];
    }
    let longest_column = log_tile.saturating_sub(run_length.ilog2()).clamp(2, MAX_LOG_POINTS);
    let split = |log_size: u32| {
        let count = log_size.div_ceil(longest_column);
        (0..count).map(move |pass| (log_size + count - 1 - pass) / count)
    };
    if transforms.order == Order::Natural {
        return split(log_size).collect();
    }
    // In bit-reversed order, each transform of the first pass is contiguous in memory, so one of
    // them may fill the whole tile. A first pass that is shorter than the second is avoided,
    // because its reads would be too short.
    let rounds = |sizes: &[u32]| sizes.iter().map(|size| size.div_ceil(log_radix)).sum::<u32>();
    (1..=longest_row)
        .map(|row| Vec::from_iter([row].into_iter().chain(split(log_size - row))))
        .min_by_key(|sizes| (sizes.len(), sizes[0] < sizes[1], rounds(sizes), Reverse(sizes[0])))
        .expect("a tile has at least two elements")
}

struct Shape<'a> {
    transforms: &'a Transforms,
    arithmetic: Arithmetic,
    group_size: u32,
    log_radix: u32,
    sizes: Vec<u32>,
    device: &'a DeviceInfo,
}

impl<'a> Shape<'a> {
    fn new(
        transforms: &'a Transforms,
        device: &'a DeviceInfo,
        group_size: u32,
        radix: u32,
    ) -> Self {
        let mut arithmetic = Arithmetic::tuned(transforms.field, device);
        let vector_bytes = transforms.field.element_bytes() as u32 * arithmetic.lanes;
        let (log_radix, run_length) = (radix.ilog2(), MIN_RUN_BYTES.div_ceil(vector_bytes));
        let sizes = pass_sizes(transforms, group_size.ilog2() + log_radix, log_radix, run_length);
        // A column's index has one digit for each pass, and the columns of a SIMD vector may differ
        // only in one such digit.
        if sizes.len() > 1 && sizes.iter().any(|&log_points| 1 << log_points < arithmetic.lanes) {
            arithmetic.lanes = 1;
        }
        Self { transforms, arithmetic, group_size, log_radix, sizes, device }
    }

    fn element_bytes(&self) -> u32 {
        self.transforms.field.element_bytes() as u32
    }

    fn kind(&self, pass: usize) -> Pass {
        let log_matrix: u32 = self.sizes[..=pass].iter().sum();
        match pass {
            0 if self.sizes.len() == 1 || self.transforms.order != Order::Natural => Pass::Rows,
            0 => Pass::First,
            _ if u64::from(self.element_bytes()) << log_matrix <= MAX_TABLE_BYTES => Pass::Tabled,
            _ => Pass::Computed,
        }
    }

    /// The number of work-items that share one transform in this pass.
    fn rows(&self, pass: usize) -> u32 {
        1 << self.sizes[pass].saturating_sub(self.log_radix)
    }

    /// The distance in elements from one column of the tile to the next. It is padded so that the
    /// columns that a warp accesses together start in different banks.
    fn column_pitch(&self, pass: usize) -> u32 {
        let (rows, banks) = (self.rows(pass), BANK_BYTES / self.element_bytes());
        let spaced = (1 << self.sizes[pass]) + rows;
        match self.kind(pass) {
            Pass::Rows => spaced,
            _ => spaced.next_multiple_of(banks) + (banks / (self.group_size / rows)).max(1),
        }
    }

    fn local_bytes(&self, pass: usize) -> u64 {
        let (rows, vector_bytes) = (self.rows(pass), self.element_bytes() * self.arithmetic.lanes);
        let columns = if rows > 1 { self.group_size / rows } else { 0 };
        u64::from(columns * self.column_pitch(pass) * vector_bytes)
    }

    fn check_local_memory(&self) -> Result<()> {
        let bytes = (0..self.sizes.len()).map(|pass| self.local_bytes(pass)).max().unwrap_or(0);
        match bytes > self.device.capabilities().dynamic_local_bytes {
            true => Err(Error::Unsupported(format!(
                "a group of this size needs {bytes} bytes of local memory"
            ))),
            false => Ok(()),
        }
    }

    fn plan<F: HostField>(&self, tables: &Tables<F>) -> Plan {
        let (mut plan, mut passes) = (Plan::default(), Vec::from_iter(0..self.sizes.len()));
        if self.transforms.orders().1 == Order::BitReversed {
            passes.reverse();
        }
        for &pass in &passes {
            let source = if pass == passes[0] { Arg::Input(0) } else { Arg::Output };
            self.add_pass(&mut plan, tables, pass, source);
        }
        plan
    }

    fn add_pass<F: HostField>(
        &self,
        plan: &mut Plan,
        tables: &Tables<F>,
        pass: usize,
        source: Arg,
    ) {
        let (transforms, kind) = (self.transforms, self.kind(pass));
        let (log_points, log_done) = (self.sizes[pass], self.sizes[..pass].iter().sum::<u32>());
        let roots = plan.add_block(tables.tile_roots(log_points, self.log_radix.min(log_points)));
        let columns = transforms.elements() >> log_points;
        let mut args = vec![source, Arg::Output, roots, Arg::Word(columns)];
        if pass == 0 {
            let later = if kind == Pass::First { &self.sizes[1..] } else { &[] };
            let packed = later.iter().fold(0, |packed, &size| packed << 4 | u64::from(size));
            args.extend([(transforms.log_size - log_points).into(), packed].map(Arg::Word));
        } else {
            let log_fine = (kind == Pass::Computed)
                .then(|| log_done.div_ceil(2).max(self.arithmetic.lanes.ilog2()));
            let rows = if transforms.field.is_wide() { 1 << log_points } else { self.rows(pass) };
            args.extend([log_done, log_fine.unwrap_or(0)].map(|log| Arg::Word(log.into())));
            args.push(tables.add_factors(plan, log_points, log_done, rows as usize, log_fine));
        }
        let mut program = self.program(tables, pass);
        if self.local_bytes(pass) > self.device.capabilities().local_bytes {
            program = program.switch("DYNAMIC_LOCAL_MEMORY", true);
            args.push(Arg::Local(self.local_bytes(pass) as usize));
        }
        let work_items =
            columns.div_ceil(self.arithmetic.lanes.into()) * u64::from(self.rows(pass));
        let program = plan.add_program(program);
        plan.launches.push(Launch::over(work_items, self.group_size, program, "ntt_pass", args));
    }

    fn program<F: HostField>(&self, tables: &Tables<F>, pass: usize) -> Program {
        let (transforms, kind, log_points) = (self.transforms, self.kind(pass), self.sizes[pass]);
        let (log_radix, is_wide) = (self.log_radix.min(log_points), transforms.field.is_wide());
        let (input_order, output_order) = transforms.orders();
        let scales = self.sizes.len() == 1 && transforms.direction == Direction::Inverse;
        let program = (self.arithmetic.program("ntt/pass"))
            .within_registers(self.registers(log_radix), self.group_size)
            .choice("PASS", Pass::VARIANTS, kind)
            .define("GROUP_SIZE", self.group_size)
            .define("LOG_POINTS", log_points)
            .define("LOG_RADIX", log_radix)
            .define("COLUMN_PITCH", self.column_pitch(pass))
            .switch("REVERSED_INPUT", input_order == Order::BitReversed)
            .switch("REVERSED_OUTPUT", output_order == Order::BitReversed)
            .switch("SCALE_INPUT", scales);
        let program = tables.define_roots(program, log_radix, self.arithmetic.uses_ptx);
        let has_quarter_root = is_wide && log_radix >= 2;
        if self.arithmetic.uses_ptx && !has_quarter_root && kind != Pass::Rows {
            let ahead = self.device.compute_units * WORK_ITEMS_AHEAD / self.group_size;
            return program.define("PREFETCH_DISTANCE", ahead);
        }
        program
    }

    /// The limit on each work-item's registers. Fields of one word unroll their rounds and load
    /// many twiddle factors ahead, which takes more registers than a wide field's loop. A large
    /// work-group is limited so that two of them fit in a compute unit.
    fn registers(&self, log_radix: u32) -> u32 {
        let values = (self.element_bytes() / 4) << log_radix;
        let wanted = values + if self.transforms.field.is_wide() { 40 } else { 64 };
        let sharing = REGISTERS_PER_UNIT / (2 * self.group_size);
        match self.element_bytes() {
            _ if sharing >= values + 32 && sharing < wanted => sharing,
            4 => wanted.min(80),
            _ => wanted,
        }
    }
}
