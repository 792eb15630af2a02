//! Transforms of the columns of row-major matrices, and their passes of `cl/ntt/columns.cl`.

use super::{Direction, tables::Tables};
use crate::{
    Block, Error, Result,
    device::{DeviceInfo, Program},
    ops::{
        convention::{Convention, Order},
        field::{Arithmetic, Field, host::HostField, on_host},
    },
    runtime::{Arg, Launch, Plan, Tuning},
};

/// A GPU reads whole sectors of this size, so a tile should be at least as wide.
const SECTOR_BYTES: u32 = 32;

/// The widest load.
const MAX_RUN_BYTES: u32 = 16;

/// A transform this short is done in one round, where the radix allows.
const MAX_LOG_SINGLE_ROUND: u32 = 4;

/// Prefetching pays only where several cosets wait for the same rows. Elsewhere it adds to the requests
/// that the L2 cache can hardly serve.
const MIN_LOG_BLOWUP_TO_PREFETCH: u32 = 2;

const TWIDDLE_GROUP_SIZE: u32 = 64;

#[derive(Clone, PartialEq)]
pub struct ColumnTransforms {
    pub field: Field,
    /// Whose root of unity it takes.
    pub convention: Convention,
    pub direction: Direction,
    /// A matrix of the input has 2 to this many rows.
    pub log_size: u32,
    pub columns: u64,
    pub matrices: u64,
    /// The output has 2 to this many rows for each of the input. It is 0 for an inverse.
    pub log_blowup: u32,
    /// The first point of the output's coset. It is 1 for an inverse.
    pub shift: u64,
    pub input_order: Order,
    pub output_order: Order,
}

/// The tile of one pass.
#[derive(Clone, Copy)]
struct Tile {
    log_points: u32,
    log_radix: u32,
    /// The turns that its columns take at local memory.
    turns: u32,
}

struct Passes<'a> {
    transforms: &'a ColumnTransforms,
    device: &'a DeviceInfo,
    arithmetic: Arithmetic,
    group_size: u32,
    max_log_radix: u32,
}

impl ColumnTransforms {
    pub fn input_bytes(&self) -> u64 {
        (self.matrices << self.log_size) * self.columns * self.field.element_bytes() as u64
    }

    /// The products of 32 by 32 bits. Goldilocks shifts within a radix of 16, and multiplies between.
    pub fn digit_products(&self) -> f64 {
        let stages = f64::from(self.log_size.saturating_sub(1));
        let each =
            if self.field == Field::Goldilocks { (stages / 4.0).floor() } else { stages / 2.0 };
        let elements = (self.matrices * self.columns) << (self.log_size + self.log_blowup);
        elements as f64 * each * self.field.digit_products()
    }

    /// Adds the launches that take `source` to `target`.
    pub fn add_to(
        &self,
        plan: &mut Plan,
        (tuning, device): (&Tuning, &DeviceInfo),
        source: Arg,
        target: Arg,
    ) -> Result<()> {
        let (default_size, default_radix) = match self.field.element_bytes() {
            9.. => (64, 8),
            _ if device.is_processor => (16, 16),
            8 => (256, 32),
            _ => (256, 64),
        };
        let group_size = tuning.work_group_size.unwrap_or(device.max_group_size.min(default_size));
        if !group_size.is_power_of_two() {
            return Err(Error::Unsupported(
                "`tuned` needs a power of two as its group size".into(),
            ));
        }
        let passes = Passes {
            transforms: self,
            device,
            arithmetic: Arithmetic::tuned(self.field, device),
            group_size,
            max_log_radix: tuning.keys.parse::<u32>("radix").unwrap_or(default_radix).ilog2(),
        };
        on_host!(self.field, F => passes.add_to::<F>(plan, source, target))
    }
}

impl Passes<'_> {
    fn element_bytes(&self) -> u32 {
        self.transforms.field.element_bytes() as u32
    }

    /// `None` if transforms of this size do not fit a group.
    fn tile(&self, log_points: u32) -> Option<Tile> {
        if log_points <= self.max_log_radix.min(MAX_LOG_SINGLE_ROUND) {
            return Some(Tile { log_points, log_radix: log_points, turns: 1 });
        }
        let log_radix = log_points.div_ceil(2);
        let (rows, vector_bytes) =
            (1 << (log_points - log_radix), self.element_bytes() * self.arithmetic.lanes);
        let columns = self.group_size / rows;
        if log_radix > self.max_log_radix || columns * vector_bytes < SECTOR_BYTES {
            return None;
        }
        // Vectors have 64-bit lanes in every field.
        let slot_bytes =
            if self.arithmetic.lanes > 1 { 8 * self.arithmetic.lanes } else { vector_bytes };
        let column_bytes = u64::from(rows * (rows + 1) * slot_bytes);
        let fitting = self.device.capabilities().local_bytes / column_bytes;
        let turns = (columns >> fitting.checked_ilog2()?).max(1);
        Some(Tile { log_points, log_radix, turns })
    }

    /// As few passes as fit, of sizes that are as equal as can be.
    fn tiles(&self) -> Vec<Tile> {
        let log_size = self.transforms.log_size;
        let split = |count: u32| {
            (0..count).map(|pass| self.tile((log_size + count - 1 - pass) / count)).collect()
        };
        (1..).find_map(split).expect("passes of one stage always fit")
    }

    fn add_to<F: HostField>(&self, plan: &mut Plan, mut source: Arg, target: Arg) -> Result<()> {
        let ColumnTransforms { field, convention, direction, log_size, log_blowup, .. } =
            *self.transforms;
        let tables = Tables::<F>::new(field, convention, log_size + log_blowup, direction);
        let twiddles = plan.add_scratch(u64::from(self.element_bytes()) << (log_size + log_blowup));
        let (mut log_stride, mut order) = (log_size, self.transforms.input_order);
        for (pass, tile) in self.tiles().into_iter().enumerate() {
            let log_blocks = log_size - log_stride + log_blowup;
            log_stride -= tile.log_points;
            let generators = tables.generators(self.transforms.shift, log_stride, pass == 0);
            self.add_twiddles(plan, tile, log_blocks, generators, twiddles);

            let transforms = (self.transforms.matrices << (log_size - tile.log_points))
                * self.transforms.columns.div_ceil(self.arithmetic.lanes.into());
            let limit = u64::from(u32::MAX - self.group_size);
            if transforms > limit {
                return Err(Error::TooLarge {
                    needed: transforms,
                    limit,
                    unit: "transforms in a pass",
                });
            }
            // The kernel leaves its values in bit-reversed order, unless it reverses their rows.
            let is_reversed = self.transforms.output_order == Order::Natural;
            let is_shared = pass == 0 && log_blowup >= MIN_LOG_BLOWUP_TO_PREFETCH;
            let ahead =
                if is_shared && self.arithmetic.uses_ptx { self.device.compute_units } else { 0 };
            let program = (self.program(tile, &tables).define("PREFETCH_DISTANCE", ahead))
                .switch("SOURCE_REVERSED", order == Order::BitReversed)
                .switch("TARGET_REVERSED", is_reversed);
            let buffers = [
                source,
                target,
                twiddles,
                plan.add_block(tables.tile_twiddles(
                    tile.log_points,
                    tile.log_radix,
                    self.run_length(tile),
                )),
                plan.add_block(tables.tile_roots(tile.log_radix, tile.log_radix)),
            ];
            let log_source_cosets = if pass == 0 { 0 } else { log_blowup };
            let logs = [log_size, log_stride, log_blowup, log_source_cosets].map(u64::from);
            let sizes =
                [transforms, self.transforms.columns].into_iter().chain(logs).map(Arg::Word);
            let groups =
                (transforms << (tile.log_points - tile.log_radix)).div_ceil(self.group_size.into());
            let (program, args) = (plan.add_program(program), buffers.into_iter().chain(sizes));
            plan.launches.push(Launch::of_groups(
                groups << log_blowup,
                self.group_size,
                program,
                "ntt_columns",
                args.collect(),
            ));
            (source, order) =
                (target, if is_reversed { Order::BitReversed } else { Order::Natural });
        }
        Ok(())
    }

    /// The twiddle factors that one load fetches.
    fn run_length(&self, tile: Tile) -> u32 {
        (MAX_RUN_BYTES / self.element_bytes()).clamp(1, 1 << tile.log_radix)
    }

    fn program<F: HostField>(&self, tile: Tile, tables: &Tables<F>) -> Program {
        let run_length = self.run_length(tile);
        let registers = 64 + ((self.element_bytes() / 4) << tile.log_radix);
        let program = (self.arithmetic.program("ntt/columns"))
            .within_registers(registers, self.group_size)
            .define("GROUP_SIZE", self.group_size)
            .define("LOG_POINTS", tile.log_points)
            .define("LOG_RADIX", tile.log_radix)
            .define("TURNS", tile.turns)
            .define("RUN_LENGTH", run_length)
            .define("RUN_ALIGNMENT", MAX_RUN_BYTES.min(run_length * self.element_bytes()));
        tables.define_roots(program, tile.log_radix, self.arithmetic.uses_ptx)
    }

    fn add_twiddles(
        &self,
        plan: &mut Plan,
        tile: Tile,
        log_blocks: u32,
        generators: Block,
        twiddles: Arg,
    ) {
        let mut arithmetic = self.arithmetic;
        arithmetic.lanes = 1;
        let log_rows = tile.log_points - tile.log_radix;
        let sizes = [log_blocks, log_rows, tile.log_radix, self.run_length(tile)];
        let args = [plan.add_block(generators), twiddles]
            .into_iter()
            .chain(sizes.map(|size| Arg::Word(size.into())));
        let program = plan.add_program(arithmetic.program("ntt/twiddles"));
        plan.launches.push(Launch::over(
            1 << (log_blocks + log_rows),
            self.device.max_group_size.min(TWIDDLE_GROUP_SIZE),
            program,
            "ntt_twiddles",
            args.collect(),
        ));
    }
}
