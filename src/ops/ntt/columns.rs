//! Transforms of the columns of a row-major matrix, and their passes of `cl/ntt/columns.cl`.

use strum::VariantNames;

use super::{Direction, tables::Tables, transforms::digit_products};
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

/// The most bytes that one load instruction fetches.
const MAX_RUN_BYTES: u32 = 16;

/// A transform this short is done in one round, where the radix allows.
const MAX_LOG_SINGLE_ROUND: u32 = 4;

const TWIDDLE_GROUP_SIZE: u32 = 64;

#[derive(Clone, Copy, PartialEq)]
pub struct ColumnTransforms {
    pub field: Field,
    /// The prover whose root of unity is used.
    pub convention: Convention,
    pub direction: Direction,
    /// The base-2 logarithm of the input's number of rows.
    pub log_size: u32,
    pub columns: u64,
    /// The base-2 logarithm of the blow-up. It is 0 for an inverse.
    pub log_blowup: u32,
    /// The first point of the output's coset. It is 1 for an inverse.
    pub shift: u64,
    pub output_order: Order,
}

/// How a buffer holds its rows, as `cl/ntt/columns.cl` describes.
#[derive(Clone, Copy, strum::Display, strum::VariantNames)]
enum Rows {
    Plain,
    Reversed,
    Tiled,
}

/// The tile of one pass.
#[derive(Clone, Copy)]
struct Tile {
    log_points: u32,
    log_radix: u32,
    /// The tile's columns use local memory in this many turns, because they may not all fit at
    /// once.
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
    pub fn digit_products(&self) -> f64 {
        digit_products(self.field, self.log_size, self.columns << (self.log_size + self.log_blowup))
    }

    /// Adds the launches that take `source` to `target`.
    pub fn add_to(
        &self,
        plan: &mut Plan,
        settings: (&Tuning, &DeviceInfo),
        source: Arg,
        target: Arg,
    ) -> Result<()> {
        let passes = self.passes(settings)?;
        let target = (target, self.target_rows());
        passes.add_to(plan, passes.tiles(), [(source, Rows::Plain), target, target])
    }

    /// The inverse transform that gives the input of this forward one, from values in natural order.
    pub fn inverse(&self) -> Self {
        Self {
            direction: Direction::Inverse,
            log_blowup: 0,
            shift: 1,
            output_order: Order::Natural,
            ..*self
        }
    }

    /// Adds the launches of [`inverse`](Self::inverse), and then its own.
    pub fn add_after_inverse(
        &self,
        plan: &mut Plan,
        settings: (&Tuning, &DeviceInfo),
        source: Arg,
        target: Arg,
    ) -> Result<()> {
        let (forward, inverse) = (self.passes(settings)?, self.inverse());
        let mut tiles = forward.tiles();
        let coefficients =
            (plan.add_scratch(forward.tiled_bytes(tiles[tiles.len() - 1])), Rows::Tiled);
        // The target is free until the forward passes start.
        inverse.passes(settings)?.add_to(
            plan,
            tiles.clone(),
            [(source, Rows::Plain), (target, Rows::Plain), coefficients],
        )?;
        tiles.reverse();
        let target = (target, self.target_rows());
        forward.add_to(plan, tiles, [coefficients, target, target])
    }

    /// The kernel leaves its values in bit-reversed order, unless it reverses their rows.
    fn target_rows(&self) -> Rows {
        if self.output_order == Order::Natural { Rows::Reversed } else { Rows::Plain }
    }

    fn passes<'a>(&'a self, (tuning, device): (&Tuning, &'a DeviceInfo)) -> Result<Passes<'a>> {
        let (default_size, default_radix) = match self.field.element_bytes() {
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
        Ok(Passes {
            transforms: self,
            device,
            arithmetic: Arithmetic::tuned(self.field, device),
            group_size,
            max_log_radix: tuning.keys.parse::<u32>("radix").unwrap_or(default_radix).ilog2(),
        })
    }
}

impl Passes<'_> {
    fn element_bytes(&self) -> u32 {
        self.transforms.field.element_bytes() as u32
    }

    /// The tile for transforms of this size, or `None` if they do not fit in a work-group.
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

    /// Splits the transform into as few passes as possible, of nearly equal sizes.
    fn tiles(&self) -> Vec<Tile> {
        let log_size = self.transforms.log_size;
        let split = |count: u32| {
            (0..count).map(|pass| self.tile((log_size + count - 1 - pass) / count)).collect()
        };
        (1..).find_map(split).expect("passes of one stage always fit")
    }

    /// The number of transforms in a pass, for each coset. With SIMD vectors, one transform covers
    /// a column in each lane.
    fn transforms_in(&self, tile: Tile) -> u64 {
        let ColumnTransforms { log_size, columns, .. } = *self.transforms;
        columns.div_ceil(self.arithmetic.lanes.into()) << (log_size - tile.log_points)
    }

    fn groups(&self, tile: Tile) -> u64 {
        (self.transforms_in(tile) << (tile.log_points - tile.log_radix))
            .div_ceil(self.group_size.into())
    }

    fn tiled_bytes(&self, tile: Tile) -> u64 {
        (self.groups(tile) << tile.log_radix)
            * u64::from(self.group_size * self.arithmetic.lanes * self.element_bytes())
    }

    /// Adds a launch for each pass. The three buffers are the first pass's source, the buffer
    /// between passes, and the last pass's target.
    fn add_to(&self, plan: &mut Plan, tiles: Vec<Tile>, buffers: [(Arg, Rows); 3]) -> Result<()> {
        on_host!(self.transforms.field, F => self.add_in_field::<F>(plan, &tiles, buffers))
    }

    fn add_in_field<F: HostField>(
        &self,
        plan: &mut Plan,
        tiles: &[Tile],
        [first, between, last]: [(Arg, Rows); 3],
    ) -> Result<()> {
        let ColumnTransforms { field, convention, direction, log_size, log_blowup, .. } =
            *self.transforms;
        let tables = Tables::<F>::new(field, convention, log_size + log_blowup, direction);
        let twiddles = plan.add_scratch(u64::from(self.element_bytes()) << (log_size + log_blowup));
        let mut log_stride = log_size;
        for (pass, &tile) in tiles.iter().enumerate() {
            let log_blocks = log_size - log_stride + log_blowup;
            log_stride -= tile.log_points;
            let generators = tables.generators(self.transforms.shift, log_stride, pass == 0);
            self.add_twiddles(plan, tile, log_blocks, generators, twiddles);

            let transforms = self.transforms_in(tile);
            let limit = u64::from(u32::MAX - self.group_size);
            if transforms > limit {
                return Err(Error::TooLarge {
                    needed: transforms,
                    limit,
                    unit: "transforms in a pass",
                });
            }
            let (source, source_rows) = if pass == 0 { first } else { between };
            let (target, target_rows) = if pass + 1 == tiles.len() { last } else { between };
            let program = (self.program(tile, &tables))
                .choice("SOURCE", Rows::VARIANTS, source_rows)
                .choice("TARGET", Rows::VARIANTS, target_rows);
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
            let (program, args) = (plan.add_program(program), buffers.into_iter().chain(sizes));
            plan.launches.push(Launch::of_groups(
                self.groups(tile) << log_blowup,
                self.group_size,
                program,
                "ntt_columns",
                args.collect(),
            ));
        }
        Ok(())
    }

    /// The number of twiddle factors that one load fetches.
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
