//! A batch of transforms of one size.

use rayon::prelude::*;
use strum::VariantNames;

use super::{passes, tables};
use crate::{
    Error, Result,
    device::DeviceInfo,
    ops::field::{Arithmetic, Field, host::HostField, on_host},
    runtime::{Arg, Key, Kind, Launch, Layout, Operation, Plan, Tuning, Work},
};

/// Which way a transform goes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Direction {
    /// From a polynomial's coefficients to its values at the powers of the root.
    Forward,
    /// From the values back to the coefficients.
    Inverse,
}

#[derive(strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Variant {
    Tuned,
    Radix2,
}

/// Kernels number the columns of a transform in 32 bits, and so does winter-math.
pub const MAX_LOG_SIZE: u32 = 31;

#[derive(Clone, PartialEq)]
pub struct Transforms {
    pub field: Field,
    pub log_size: u32,
    pub direction: Direction,
    pub batch: u64,
}

impl Transforms {
    pub fn new(field: Field, size: u64, direction: Direction, batch: u64) -> Result<Self> {
        let most = field.two_adicity().min(MAX_LOG_SIZE);
        if !size.is_power_of_two() || size.ilog2() > most {
            return Err(Error::Input(format!(
                "the size of a transform over {field} must be a power of two up to 2^{most}, but is {size}"
            )));
        }
        Ok(Self { field, log_size: size.ilog2(), direction, batch })
    }

    /// For each run of `size` in a list of that many elements.
    pub fn of_list(field: Field, direction: Direction, count: usize, size: usize) -> Result<Self> {
        let transforms = Self::new(field, size as u64, direction, (count / size.max(1)) as u64)?;
        match count.is_multiple_of(size) {
            true => Ok(transforms),
            false => Err(Error::Input(format!(
                "{count} elements do not divide into transforms of {size}"
            ))),
        }
    }

    pub fn elements(&self) -> u64 {
        self.batch << self.log_size
    }

    fn radix2(&self, group_size: u32, device: &DeviceInfo) -> Plan {
        let mut arithmetic = Arithmetic::tuned(self.field, device);
        arithmetic.lanes = 1;
        let (elements, log_size, log_fine) =
            (self.elements(), self.log_size.into(), self.log_size / 2);
        let launch = |work_items, kernel, buffers: &[Arg], words: &[u64]| {
            let args = buffers.iter().copied().chain(words.iter().copied().map(Arg::Word));
            Launch::over(work_items, group_size, 0, kernel, args.collect())
        };
        let mut plan = Plan::default();
        let powers = on_host!(self.field, F => tables::Tables::<F>::new(self).radix2(log_fine));
        let buffers = [Arg::Input(0), Arg::Output, plan.add_block(powers)];
        let mut launches = vec![launch(elements, "ntt_reorder", &buffers, &[elements, log_size])];
        launches.extend((0..log_size).map(|stage| {
            launch(
                elements / 2,
                "ntt_stage",
                &buffers[1..],
                &[elements, log_size, log_fine.into(), stage],
            )
        }));
        plan.programs.push(arithmetic.program("ntt/radix2").for_group_size(group_size, device));
        Plan { launches, ..plan }
    }

    /// Takes any whole number of transforms.
    pub fn transform_on_host(&self, input: &[u8], output: &mut [u8]) {
        match self.log_size {
            0 => output.copy_from_slice(input),
            _ => on_host!(self.field, F => self.on_host::<F>(input, output)),
        }
    }

    fn on_host<F: HostField>(&self, input: &[u8], output: &mut [u8]) {
        const CHUNK: usize = 1 << 12;
        let (bytes, size) = (self.field.element_bytes(), 1 << self.log_size);
        let transform = F::transformer(size, self.direction == Direction::Inverse);
        let records = input.par_chunks(bytes * size).zip(output.par_chunks_mut(bytes * size));
        records.for_each(|(input, output)| {
            let mut elements: Vec<F> =
                input.par_chunks(bytes).with_min_len(CHUNK).map(F::read).collect();
            transform(&mut elements);
            let places = output.par_chunks_mut(bytes).zip(elements).with_min_len(CHUNK);
            places.for_each(|(place, element)| element.write(place));
        });
    }
}

impl Operation for Transforms {
    fn layout(&self) -> Layout {
        let record_bytes = self.field.element_bytes() << self.log_size;
        Layout {
            input_bytes: vec![self.batch * record_bytes as u64],
            records: self.batch,
            record_bytes,
            items: self.batch,
        }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let variant = tuning.variant()?;
        // Tuned Goldilocks transforms shift within a radix of 16, and multiply only between them.
        let stages = f64::from(self.log_size.saturating_sub(1));
        let (plan, products) = match variant {
            Variant::Tuned if self.field == Field::Goldilocks => {
                (passes::plan(self, tuning, device)?, (stages / 4.0).floor())
            }
            Variant::Tuned => (passes::plan(self, tuning, device)?, stages / 2.0),
            Variant::Radix2 => (self.radix2(tuning.group_size(device), device), stages / 2.0),
        };
        let elements = self.elements() as f64;
        // Passes over memory are left out, since their number is the method's choice.
        let work = Work::integer(elements * products * self.field.digit_products());
        Ok(Plan { work: Some(work), ..plan })
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        self.transform_on_host(inputs[0], output);
        Ok(())
    }

    fn tuning_keys(&self) -> Vec<Key> {
        tuning_keys()
    }

    fn with_records(&self, batch: u64) -> Option<Self> {
        Some(Self { batch, ..self.clone() })
    }

    fn work_items_per_record(&self) -> u64 {
        (1u64 << self.log_size).div_ceil(8)
    }
}

pub fn tuning_keys() -> Vec<Key> {
    vec![
        Key::variant(Variant::VARIANTS),
        Key::new(
            "radix",
            "elements that a work-item of `tuned` holds",
            Kind::PowerOfTwo { min: 4, max: 32 },
            None,
        )
        .tuning()
        .only_if(|settings| settings.is(Key::VARIANT, |v| matches!(v, Variant::Tuned))),
    ]
}
