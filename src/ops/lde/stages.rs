//! The operation that extends each column of a matrix, or does one of the two stages of that.

use std::ops::Range;

use super::Domain;
use crate::{
    Error, Result,
    device::DeviceInfo,
    ops::{
        convention::{Convention, Order},
        field::Field,
        ntt::{Direction, columns::ColumnTransforms, transforms::MAX_LOG_SIZE},
        plonky3,
    },
    runtime::{Arg, Axis, Key, Kind, Layout, Operation, Plan, Tuning, TuningClass, Work},
};

/// The hashes count a row's elements in 32 bits, and BLAKE3's stack is sized for this many.
pub const MAX_COLUMNS: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Stages {
    /// From values to coefficients.
    Interpolate,
    /// From coefficients to values on the coset.
    Evaluate,
    Both,
}

/// The low-degree extension of a matrix whose rows are in natural order.
#[derive(Clone, PartialEq)]
pub struct Lde {
    pub field: Field,
    pub convention: Convention,
    pub stages: Stages,
    pub log_rows: u32,
    pub columns: u64,
    pub log_blowup: u32,
    pub shift: u64,
    /// The order of the output's rows.
    pub order: Order,
}

/// Refuses a matrix that no prover would commit to.
pub fn check_shape(rows: u64, columns: u64) -> Result<()> {
    if !rows.is_power_of_two() {
        return Err(Error::Input(format!(
            "the number of rows must be a power of two, but is {rows}"
        )));
    }
    if !(1..=MAX_COLUMNS).contains(&columns) {
        return Err(Error::Input(format!(
            "a row must have from 1 to {MAX_COLUMNS} elements, but has {columns}"
        )));
    }
    Ok(())
}

impl Lde {
    pub fn new(
        field: Field,
        domain: &Domain,
        stages: Stages,
        rows: u64,
        columns: u64,
    ) -> Result<Self> {
        let Domain { convention, blowup, shift, order } = *domain;
        convention.check(field)?;
        check_shape(rows, columns)?;
        if !blowup.is_power_of_two() {
            return Err(Error::Input(format!(
                "the blow-up must be a power of two, but is {blowup}"
            )));
        }
        let (log_rows, log_blowup, most) =
            (rows.ilog2(), blowup.ilog2(), field.two_adicity().min(MAX_LOG_SIZE));
        if log_rows + log_blowup > most {
            return Err(Error::Input(format!(
                "an extension over {field} can have up to 2^{most} rows, but 2^{log_rows} rows at blow-up {blowup} give 2^{}",
                log_rows + log_blowup
            )));
        }
        let shift =
            shift.unwrap_or_else(|| default_shift(field, convention, log_rows + log_blowup));
        if shift == 0 || field.modulus() <= shift.into() {
            return Err(Error::Input(format!(
                "the shift {shift} is not a nonzero element of {field}"
            )));
        }
        Ok(Self { field, convention, stages, log_rows, columns, log_blowup, shift, order })
    }

    pub fn extended_rows(&self) -> u64 {
        1 << (self.log_rows + self.log_blowup)
    }

    /// Adds the launches that take `source` to `target`, and returns their work.
    pub fn add_to(
        &self,
        plan: &mut Plan,
        settings: (&Tuning, &DeviceInfo),
        source: Arg,
        target: Arg,
    ) -> Result<Work> {
        let forward = ColumnTransforms {
            field: self.field,
            convention: self.convention,
            direction: Direction::Forward,
            log_size: self.log_rows,
            columns: self.columns,
            log_blowup: self.log_blowup,
            shift: self.shift,
            output_order: self.order,
        };
        let inverse = forward.inverse();
        let products = match self.stages {
            Stages::Interpolate => {
                inverse.add_to(plan, settings, source, target).map(|()| inverse.digit_products())
            }
            Stages::Evaluate => {
                forward.add_to(plan, settings, source, target).map(|()| forward.digit_products())
            }
            Stages::Both => forward
                .add_after_inverse(plan, settings, source, target)
                .map(|()| inverse.digit_products() + forward.digit_products()),
        };
        products.map(Work::integer)
    }
}

/// The coset's default shift, which is the field's generator. Miden raises that to a power, so that
/// squaring the points of a coset gives the coset of half the size.
fn default_shift(field: Field, convention: Convention, log_height: u32) -> u64 {
    let squarings =
        if convention == Convention::Miden { field.two_adicity() - log_height } else { 0 };
    plonky3::square_repeatedly(field, plonky3::generator(field), squarings)
}

impl Operation for Lde {
    fn layout(&self) -> Layout {
        let record_bytes = self.columns as usize * self.field.element_bytes();
        Layout {
            input_bytes: vec![(record_bytes as u64) << self.log_rows],
            records: self.extended_rows(),
            record_bytes,
            items: self.extended_rows() * self.columns,
        }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let mut plan = Plan::default();
        plan.work = Some(self.add_to(&mut plan, (tuning, device), Arg::Input(0), Arg::Output)?);
        Ok(plan)
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        self.on_host(inputs[0], output);
        Ok(())
    }

    fn tuning_keys(&self) -> Vec<Key> {
        tuning_keys()
    }

    /// The host extends so small a matrix in less time than the kernel launches take.
    fn is_faster_on_host(&self, processor: &DeviceInfo) -> bool {
        self.layout().items <= 1024 * u64::from(processor.compute_units)
    }

    fn tuning_class(&self) -> Option<TuningClass> {
        Some(TuningClass::new(
            format!("lde {} {}", self.field, self.order),
            &[
                ("rows", 1 << self.log_rows),
                ("columns", self.columns),
                ("blowup", 1 << self.log_blowup),
            ],
        ))
    }

    fn axis(&self) -> Axis {
        Axis::Columns(self.columns)
    }

    fn with_share(&self, columns: Range<u64>) -> Option<Self> {
        Some(Self { columns: columns.end - columns.start, ..self.clone() })
    }
}

pub fn tuning_keys() -> Vec<Key> {
    let radix = Kind::PowerOfTwo { min: 4, max: 64 };
    vec![Key::new("radix", "the most elements that a work-item holds", radix, None).tuning()]
}
