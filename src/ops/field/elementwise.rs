//! One operation on each of many elements.

use rayon::prelude::*;
use strum::VariantNames;

use super::{
    AnyField, Arithmetic,
    host::{HostElement, HostField},
    on_extension_host, on_host,
};
use crate::{
    Error, Result,
    device::DeviceInfo,
    runtime::{Arg, Key, Launch, Layout, Operation, Plan, Tuning, TuningClass, Work},
};

/// An operation on field elements a and b, or on a alone. The inverse of 0, and a division by 0,
/// give 0.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Op {
    /// a times b.
    Mul,
    /// a plus b.
    Add,
    /// a minus b.
    Sub,
    /// The square of a.
    Sqr,
    /// The inverse of a.
    Inv,
    /// a divided by b.
    Div,
    /// a to the power of b, which is read as an integer. Extension fields do not have it.
    Pow,
    /// The inverse of a, by Montgomery's trick, which shares one inversion among many elements.
    BatchInv,
}

impl Op {
    /// The number of operands, which is 1 or 2.
    pub fn operands(self) -> usize {
        if matches!(self, Self::Sqr | Self::Inv | Self::BatchInv) { 1 } else { 2 }
    }

    pub(crate) fn check_field(self, field: AnyField) -> Result<()> {
        match (self, field) {
            (Self::Pow, AnyField::Extension(extension)) => Err(Error::Input(format!(
                "`pow` needs a prime field, since it reads an element as the exponent, \
                 but `{extension}` is an extension"
            ))),
            _ => Ok(()),
        }
    }

    pub(crate) fn is_slow(self) -> bool {
        matches!(self, Self::Inv | Self::Div | Self::Pow)
    }
}

#[derive(PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Variant {
    Tuned,
    Portable,
}

/// The choices for how many elements, or SIMD vectors, share one inversion. A GPU gets the largest
/// that still leaves `WORK_ITEMS_PER_UNIT` work-items for each compute unit.
const BATCH_INVERSE_LENGTHS: [u64; 3] = [128, 32, 8];
const WORK_ITEMS_PER_UNIT: u64 = 200;

/// The independent elements that each work-item handles, in fields whose elements fit in a word.
const WORD_ITEMS_PER_THREAD: u64 = 4;

/// The same for extension fields. They need fewer, because one product already has many independent
/// instructions.
const EXTENSION_ITEMS_PER_THREAD: u64 = 2;

/// The host works on this many elements at a time, side by side.
const HOST_CHUNK: usize = 1024;

#[derive(Clone, PartialEq)]
pub struct Elementwise {
    pub field: AnyField,
    pub op: Op,
    pub count: u64,
    pub chain: u64,
}

impl Elementwise {
    /// Checks that the operands' lengths suit the operation.
    pub fn new(field: AnyField, op: Op, lengths: impl Iterator<Item = usize>) -> Result<Self> {
        op.check_field(field)?;
        match (op.operands(), &Vec::from_iter(lengths)[..]) {
            (1, &[count]) => Ok(Self { field, op, count: count as u64, chain: 1 }),
            (2, &[count, other]) if count == other => {
                Ok(Self { field, op, count: count as u64, chain: 1 })
            }
            (wanted, lengths) => Err(Error::Input(format!(
                "`{op}` takes {}, but the lists have the lengths {lengths:?}",
                if wanted == 1 { "one list" } else { "two lists of one length" }
            ))),
        }
    }

    /// `first` and `second` are the operands of just the elements in `output`.
    fn on_host<F: HostElement>(
        &self,
        [first, second]: [&[u8]; 2],
        output: &mut [u8],
        size: usize,
        power: impl Fn(F, &[u8]) -> F,
    ) {
        let read = |bytes: &[u8]| Vec::from_iter(bytes.chunks_exact(size).map(F::read));
        let mut values = read(first);
        let mut others = if self.op.operands() == 2 { read(second) } else { Vec::new() };
        for _ in 0..self.chain {
            let pairs = values.iter_mut().zip(&mut others);
            match self.op {
                Op::Add => pairs.for_each(|(a, b)| *a = *a + *b),
                Op::Sub => pairs.for_each(|(a, b)| *a = *a - *b),
                Op::Mul => pairs.for_each(|(a, b)| *a = *a * *b),
                Op::Div => pairs.for_each(|(a, b)| (*a, *b) = (*a * b.inverted(), *a)),
                Op::Pow => {
                    values.iter_mut().zip(second.chunks(size)).for_each(|(a, b)| *a = power(*a, b))
                }
                Op::Sqr => values.iter_mut().for_each(|a| *a = a.squared()),
                Op::Inv => values.iter_mut().for_each(|a| *a = a.inverted()),
                Op::BatchInv => F::invert_all(&mut values),
            }
        }
        values
            .iter()
            .zip(output.chunks_exact_mut(size))
            .for_each(|(value, bytes)| value.write(bytes));
    }

    /// Works out the results from the element `start` on.
    pub fn fill(&self, start: usize, inputs: &[&[u8]], output: &mut [u8]) {
        let size = self.field.element_bytes();
        let operands =
            [0, inputs.len() - 1].map(|index| &inputs[index][start * size..][..output.len()]);
        match self.field {
            AnyField::Prime(field) => {
                on_host!(field, F => self.on_host(operands, output, size, F::power));
            }
            AnyField::Extension(extension) => on_extension_host!(extension, E => {
                self.on_host::<E>(operands, output, size, |_, _| unreachable!("`pow` was refused"));
            }),
        }
    }
}

impl Operation for Elementwise {
    fn layout(&self) -> Layout {
        let record_bytes = self.field.element_bytes();
        Layout {
            input_bytes: vec![self.count * record_bytes as u64; self.op.operands()],
            records: self.count,
            record_bytes,
            items: self.count * self.chain,
        }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let is_tuned = tuning.variant::<Variant>()? == Variant::Tuned;
        let base = self.field.base();
        let mut arithmetic =
            if is_tuned { Arithmetic::tuned(base, device) } else { Arithmetic::portable(base) };
        // An exponentiation is one long chain of dependent products. Working on several vectors at
        // once hides their latency.
        if self.op.is_slow() && arithmetic.lanes > 1 {
            arithmetic.lanes = 16;
        }
        let group_size = tuning.group_size(device);
        let is_light = is_tuned && !base.is_wide() && !self.op.is_slow();
        let (share, steps_at_once) = match self.op {
            Op::BatchInv => {
                let most = self.count / (WORK_ITEMS_PER_UNIT * u64::from(device.compute_units));
                let share = BATCH_INVERSE_LENGTHS
                    .into_iter()
                    .find(|&share| share <= most || device.is_processor);
                (share.unwrap_or(BATCH_INVERSE_LENGTHS[2]), 1)
            }
            _ if is_light && self.field.degree() > 1 => (EXTENSION_ITEMS_PER_THREAD, 2),
            _ if is_light => (WORD_ITEMS_PER_THREAD, 8),
            _ if is_tuned && device.is_processor && !self.op.is_slow() => (2, 1),
            _ => (1, 1),
        };
        let mut program =
            (arithmetic.program("field/elementwise").for_group_size(group_size, device))
                .choice("OP", Op::VARIANTS, self.op)
                .define("ITEMS_PER_THREAD", share)
                .define("CHAIN_UNROLL", steps_at_once)
                .switch("USE_SAFEGCD", is_tuned && base.is_wide())
                .switch("UNROLL_DIGITS", true);
        if let AnyField::Extension(extension) = self.field {
            program = extension.define(program);
        }
        let inputs = [0, self.op.operands() - 1].map(Arg::Input);
        let args =
            [&inputs[..], &[Arg::Output, Arg::Word(self.count), Arg::Word(self.chain)]].concat();
        let work_items = self.count.div_ceil(share * u64::from(arithmetic.lanes));
        let launch = Launch::over(work_items, group_size, 0, "field_elementwise", args);
        let bits = base.modulus().bits() as f64;
        let product = self.field.base_products();
        let products = match self.op {
            Op::Add | Op::Sub => 0.0,
            Op::Mul => product,
            Op::Sqr => 0.75 * product,
            Op::BatchInv => 3.0 * product,
            // safegcd takes about as many digit products as this many field multiplications.
            Op::Inv | Op::Div if is_tuned && base.is_wide() => 12.0,
            // An extension's inverse takes one in the base field, and little else.
            Op::Inv | Op::Div | Op::Pow => bits,
        };
        let work =
            Some(Work::integer(products * base.digit_products() * self.layout().items as f64));
        Ok(Plan { programs: vec![program], launches: vec![launch], work, ..Plan::default() })
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        let chunks = output.par_chunks_mut(HOST_CHUNK * self.field.element_bytes());
        chunks
            .enumerate()
            .for_each(|(index, output)| self.fill(index * HOST_CHUNK, inputs, output));
        Ok(())
    }

    fn tuning_keys(&self) -> Vec<Key> {
        vec![Key::variant(Variant::VARIANTS)]
    }

    fn with_records(&self, count: u64) -> Option<Self> {
        Some(Self { count, ..self.clone() })
    }

    /// The host finishes a call of this size in less time than a kernel launch takes.
    fn is_faster_on_host(&self, _: &DeviceInfo) -> bool {
        let bytes = self.field.element_bytes() as u64;
        let is_cheap = matches!(self.op, Op::Mul | Op::Add | Op::Sub | Op::Sqr);
        self.count * self.chain <= (16 << 10) / if is_cheap { bytes } else { bytes * bytes }
    }

    fn tuning_class(&self) -> Option<TuningClass> {
        Some(TuningClass::new(
            format!("field {} {}", self.field, self.op),
            &[("count", self.count), ("chain", self.chain)],
        ))
    }
}
