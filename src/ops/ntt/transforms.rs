//! A batch of transforms of one size.

use rayon::prelude::*;
use strum::VariantNames;

use super::{Options, passes, tables::Tables};
use crate::{
    Block, Error, Result,
    device::DeviceInfo,
    ops::{
        convention::{Convention, Order},
        field::{Arithmetic, Field, host::HostField, on_host},
        lde::stages::{Lde, Stages},
    },
    runtime::{Arg, Key, Kind, Launch, Layout, Operation, Plan, Tuning, TuningClass, Work},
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

#[derive(Clone, Copy, PartialEq)]
pub struct Transforms {
    pub field: Field,
    pub log_size: u32,
    pub direction: Direction,
    pub batch: u64,
    /// The prover whose root of unity is used.
    pub convention: Convention,
    /// The order of the values. Coefficients are always in natural order.
    pub order: Order,
}

/// The number of 32 by 32-bit multiplications in transforms of size 2^log_size that have `elements`
/// elements in all. In Goldilocks, the twiddle factors within a radix-16 step are shifts, so only
/// those between steps count.
pub fn digit_products(field: Field, log_size: u32, elements: u64) -> f64 {
    let stages = f64::from(log_size.saturating_sub(1));
    let each = if field == Field::Goldilocks { (stages / 4.0).floor() } else { stages / 2.0 };
    elements as f64 * each * field.digit_products()
}

impl Transforms {
    pub fn new(field: Field, size: u64, options: Options, batch: u64) -> Result<Self> {
        let Options { direction, convention, order } = options;
        convention.iter().try_for_each(|convention| convention.check(field))?;
        let convention = convention.unwrap_or(Convention::default_for(field));
        let most = field.two_adicity().min(MAX_LOG_SIZE);
        if !size.is_power_of_two() || size.ilog2() > most {
            return Err(Error::Input(format!(
                "the size of a transform over {field} must be a power of two up to 2^{most}, but is {size}"
            )));
        }
        Ok(Self { field, log_size: size.ilog2(), direction, batch, convention, order })
    }

    /// The transforms of a list of `count` elements, which is cut into lists of `size`.
    pub fn of_list(field: Field, options: Options, count: usize, size: usize) -> Result<Self> {
        let transforms = Self::new(field, size as u64, options, (count / size.max(1)) as u64)?;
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

    pub fn tables<F: HostField>(&self) -> Tables<F> {
        Tables::new(self.field, self.convention, self.log_size, self.direction)
    }

    /// The order of the input, and that of the output.
    pub fn orders(&self) -> (Order, Order) {
        match self.direction {
            Direction::Forward => (Order::Natural, self.order),
            Direction::Inverse => (self.order, Order::Natural),
        }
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
        let powers = on_host!(self.field, F => self.tables::<F>().radix2(log_fine));
        let (input_order, output_order) = self.orders();
        let values = match output_order {
            Order::Natural => Arg::Output,
            Order::BitReversed => plan.add_scratch(self.layout().output_bytes()),
        };
        let buffers = [Arg::Input(0), values, plan.add_block(powers)];
        let reversed_bits = if input_order == Order::Natural { log_size } else { 0 };
        let mut launches =
            vec![launch(elements, "ntt_reorder", &buffers, &[elements, reversed_bits])];
        launches.extend((0..log_size).map(|stage| {
            launch(
                elements / 2,
                "ntt_stage",
                &buffers[1..],
                &[elements, log_size, log_fine.into(), stage],
            )
        }));
        if output_order == Order::BitReversed {
            let buffers = [values, Arg::Output, buffers[2]];
            launches.push(launch(elements, "ntt_reorder", &buffers, &[elements, log_size]));
        }
        plan.programs.push(arithmetic.program("ntt/radix2").for_group_size(group_size, device));
        Plan { launches, ..plan }
    }

    /// Runs the transforms on the host. The input may hold any whole number of them.
    pub fn transform_on_host(&self, input: &[u8], output: &mut [u8]) {
        if self.log_size == 0 {
            return output.copy_from_slice(input);
        }
        let (record_bytes, (input_order, output_order)) =
            (self.layout().record_bytes, self.orders());
        let transform = match self.has_reference_in_plonky3() {
            true => self.by_plonky3(),
            false => on_host!(self.field, F => self.by_library::<F>()),
        };
        let records = input.par_chunks(record_bytes).zip(output.par_chunks_mut(record_bytes));
        records.for_each(|(input, output)| match (input_order, output_order) {
            (Order::BitReversed, _) => transform(&self.bit_reversed(input), output),
            (_, order) => {
                transform(input, output);
                if order == Order::BitReversed {
                    output.copy_from_slice(&self.bit_reversed(output));
                }
            }
        });
    }

    /// Whether the reference is Plonky3, because the convention's root of unity is not the one that
    /// winter-math has.
    pub fn has_reference_in_plonky3(&self) -> bool {
        self.convention != Convention::default_for(self.field)
    }

    fn bit_reversed(&self, record: &[u8]) -> Block {
        let (bytes, mut reversed) = (self.field.element_bytes(), Block::zeroed(record.len()));
        for (index, place) in reversed.chunks_mut(bytes).enumerate() {
            place.copy_from_slice(
                &record[Order::BitReversed.place(index, self.log_size) * bytes..][..bytes],
            );
        }
        reversed
    }

    fn by_plonky3(&self) -> HostTransform {
        let column = Lde {
            field: self.field,
            convention: self.convention,
            stages: if self.direction == Direction::Forward {
                Stages::Evaluate
            } else {
                Stages::Interpolate
            },
            log_rows: self.log_size,
            columns: 1,
            log_blowup: 0,
            shift: 1,
            order: Order::Natural,
        };
        Box::new(move |input, output| column.on_host(input, output))
    }

    fn by_library<F: HostField>(&self) -> HostTransform {
        const CHUNK: usize = 1 << 12;
        let bytes = self.field.element_bytes();
        let transform = F::transformer(1 << self.log_size, self.direction == Direction::Inverse);
        Box::new(move |input, output| {
            let mut elements: Vec<F> =
                input.par_chunks(bytes).with_min_len(CHUNK).map(F::read).collect();
            transform(&mut elements);
            let places = output.par_chunks_mut(bytes).zip(elements).with_min_len(CHUNK);
            places.for_each(|(place, element)| element.write(place));
        })
    }
}

/// One transform in natural order.
type HostTransform = Box<dyn Fn(&[u8], &mut [u8]) + Sync>;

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
        let plan = match tuning.variant()? {
            Variant::Tuned => passes::plan(self, tuning, device)?,
            Variant::Radix2 => self.radix2(tuning.group_size(device), device),
        };
        let products = digit_products(self.field, self.log_size, self.elements());
        // Passes over memory are left out, since their number is the method's choice.
        Ok(Plan { work: Some(Work::integer(products)), ..plan })
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        self.transform_on_host(inputs[0], output);
        Ok(())
    }

    fn tuning_keys(&self) -> Vec<Key> {
        tuning_keys()
    }

    fn with_records(&self, batch: u64) -> Option<Self> {
        Some(Self { batch, ..*self })
    }

    fn work_items_per_record(&self) -> u64 {
        (1u64 << self.log_size).div_ceil(8)
    }

    /// The host finishes a call of this size in less time than a kernel launch takes.
    fn is_faster_on_host(&self, _: &DeviceInfo) -> bool {
        self.layout().output_bytes() <= 8 << 10
    }

    fn tuning_class(&self) -> Option<TuningClass> {
        Some(TuningClass::new(
            format!("ntt {} {} {}", self.field, self.direction, self.order),
            &[("size", 1 << self.log_size), ("batch", self.batch)],
        ))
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
