//! Splits a tuned transform into passes, and shapes each pass's tile.

use super::{Direction, Transforms, tables::Tables};
use crate::{
    Error, Result,
    device::DeviceInfo,
    ops::field::{Arithmetic, host::HostField, on_host},
    runtime::{Arg, Launch, Plan, Tuning},
};

/// A pass moves memory in runs of at least this many bytes.
const MIN_RUN_BYTES: u32 = 64;

/// Up to this size, a pass reads its factors from a table. Beyond it, it works them out.
const MAX_TABLE_BYTES: u64 = 2 << 20;

/// What the banks of local memory hold side by side.
const BANK_BYTES: u32 = 128;

/// How far a pass prefetches, in work-items for each compute unit: about a memory access's time.
const WORK_ITEMS_AHEAD: u32 = 32;

/// A pass's size must fit four bits.
const MAX_LOG_POINTS: u32 = 12;

pub fn plan(transforms: &Transforms, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
    let default_size = if device.is_processor { 64 } else { 128 };
    let group_size = tuning.work_group_size.unwrap_or(device.max_group_size.min(default_size));
    if !group_size.is_power_of_two() {
        return Err(Error::Unsupported("`tuned` needs a power of two as its group size".into()));
    }
    let field = transforms.field;
    let radix: u32 = tuning.keys.parse("radix").unwrap_or(match transforms.log_size {
        _ if field.is_wide() => 4,
        // A GPU reads memory fast only if several work-items share each transform.
        ..=6 if !device.is_processor => 4,
        _ => 16,
    });
    let mut arithmetic = Arithmetic::tuned(field, device);
    let sizes = pass_sizes(
        transforms.log_size,
        group_size * radix,
        field.element_bytes() as u32 * arithmetic.lanes,
    );
    // A vector of columns must lie within one digit of a column's number.
    if sizes.len() > 1 && sizes.iter().any(|&log_points| 1 << log_points < arithmetic.lanes) {
        arithmetic.lanes = 1;
    }
    let shape =
        Shape { transforms, arithmetic, group_size, log_radix: radix.ilog2(), sizes, device };
    on_host!(field, F => shape.plan(&transforms.tables::<F>()))
}

/// The logarithm of each pass's size: as few passes as tiles of that many elements allow.
fn pass_sizes(log_size: u32, tile: u32, element_bytes: u32) -> Vec<u32> {
    if log_size <= tile.ilog2().min(MAX_LOG_POINTS) {
        return vec![log_size];
    }
    let fewest_columns = MIN_RUN_BYTES.div_ceil(element_bytes);
    let most = (tile / fewest_columns).max(4).ilog2().min(MAX_LOG_POINTS);
    let count = log_size.div_ceil(most);
    (0..count).map(|pass| (log_size + count - 1 - pass) / count).collect()
}

struct Shape<'a> {
    transforms: &'a Transforms,
    arithmetic: Arithmetic,
    group_size: u32,
    log_radix: u32,
    sizes: Vec<u32>,
    device: &'a DeviceInfo,
}

impl Shape<'_> {
    fn plan<F: HostField>(&self, tables: &Tables<F>) -> Result<Plan> {
        let (transforms, mut plan, mut log_done) = (self.transforms, Plan::default(), 0);
        let element_bytes = transforms.field.element_bytes() as u64;
        for &log_points in &self.sizes {
            let log_radix = self.log_radix.min(log_points);
            let rows = 1 << (log_points - log_radix);
            let roots = plan.add_block(tables.tile_roots(log_points, log_radix));
            let (kind, source, log_width, detail) = if log_done == 0 {
                let later =
                    self.sizes[1..].iter().fold(0, |packed, &size| packed << 4 | u64::from(size));
                let kind = if later == 0 { "only" } else { "first" };
                (kind, Arg::Input(0), transforms.log_size - log_points, later)
            } else {
                let is_tabled = element_bytes << (log_done + log_points) <= MAX_TABLE_BYTES;
                let log_fine =
                    (!is_tabled).then(|| log_done.div_ceil(2).max(self.arithmetic.lanes.ilog2()));
                let table_rows =
                    if transforms.field.is_wide() { 1 << log_points } else { rows as usize };
                let factors =
                    tables.add_factors(&mut plan, log_points, log_done, table_rows, log_fine);
                let kind = if is_tabled { "tabled" } else { "computed" };
                (kind, factors, log_done, log_fine.unwrap_or(0).into())
            };
            // Word fields unroll their rounds, and load many factors ahead.
            let registers = if transforms.field.is_wide() { 40 } else { 64 }
                + ((element_bytes as u32 / 4) << log_radix);
            let mut program = (self
                .arithmetic
                .program("ntt/pass")
                .within_registers(registers, self.group_size))
            .choice("PASS", &["only", "first", "tabled", "computed"], kind)
            .define("GROUP_SIZE", self.group_size)
            .define("LOG_POINTS", log_points)
            .define("LOG_RADIX", log_radix)
            .define("COLUMN_PITCH", self.column_pitch(log_points, rows)?)
            .switch("SCALE_INPUT", kind == "only" && transforms.direction == Direction::Inverse);
            program = tables.define_roots(program, log_radix, self.arithmetic.uses_ptx);
            let has_quarter_root = transforms.field.is_wide() && log_radix >= 2;
            if self.arithmetic.uses_ptx && !has_quarter_root && kind != "only" {
                let ahead = self.device.compute_units * WORK_ITEMS_AHEAD / self.group_size;
                program = program.define("PREFETCH_DISTANCE", ahead);
            }
            let columns = transforms.elements() >> log_points;
            let work_items = columns.div_ceil(self.arithmetic.lanes.into()) * u64::from(rows);
            let words = [columns, log_width.into(), detail].map(Arg::Word);
            let args = [[source, Arg::Output, roots], words].concat();
            let program = plan.add_program(program);
            plan.launches.push(Launch::over(
                work_items,
                self.group_size,
                program,
                "ntt_pass",
                args,
            ));
            log_done += log_points;
        }
        Ok(plan)
    }

    /// The elements from one column of the tile to the next. The columns that a warp reaches at
    /// once then start in different banks.
    fn column_pitch(&self, log_points: u32, rows: u32) -> Result<u32> {
        let element_bytes = self.transforms.field.element_bytes() as u32;
        let (columns, banks) = (self.group_size / rows, BANK_BYTES / element_bytes);
        let spaced = (1 << log_points) + rows;
        let pitch = if self.sizes.len() == 1 {
            spaced
        } else {
            spaced.next_multiple_of(banks) + (banks / columns).max(1)
        };
        let bytes = columns * pitch * element_bytes * self.arithmetic.lanes;
        match rows > 1 && u64::from(bytes) > self.device.capabilities().local_bytes {
            true => Err(Error::Unsupported(format!(
                "a group of this size needs {bytes} bytes of local memory"
            ))),
            false => Ok(pitch),
        }
    }
}
