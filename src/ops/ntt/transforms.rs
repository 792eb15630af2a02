//! A batch of transforms of one size.

use strum::VariantNames;

use super::{Options, passes, radix2, tables::Tables};
use crate::{
    Error, Result,
    device::DeviceInfo,
    ops::{
        convention::{Convention, Order},
        field::{Field, host::HostField},
    },
    runtime::{Key, Kind, Layout, Operation, Plan, Tuning, TuningClass, Work},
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
        let plan = match tuning.variant()? {
            Variant::Tuned => passes::plan(self, tuning, device)?,
            Variant::Radix2 => radix2::plan(self, tuning.group_size(device), device),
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
