//! The steps of `cl/fri/steps.cl`, each as an operation.

use rayon::prelude::*;

use crate::{
    Result,
    device::DeviceInfo,
    ops::{
        convention::Order,
        field::{Arithmetic, Extension, host::HostElement, on_extension_host},
    },
    runtime::{Arg, Launch, Layout, Operation, Plan, Tuning},
};

/// A barycentric sum is split among about this many work-items for each compute unit.
const WORK_ITEMS_PER_UNIT: u64 = 1024;

/// The most partial sums that one work-item adds up.
const MAX_TERMS: u64 = 64;

/// The steps of FRI. The first input of each is a list of constants. `cl/fri/steps.cl` says what
/// those are, and what each step computes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Denominators,
    /// It takes a matrix and its inverse denominators, and reads the first 2^log_used rows of each.
    Barycentric {
        columns: u64,
        log_used: u32,
    },
    /// It takes a matrix.
    Combine {
        columns: u64,
    },
    /// It takes values, their inverse denominators and perhaps an addend.
    Quotient {
        has_addend: bool,
    },
    /// It takes values, and perhaps half as many to add.
    Fold {
        has_addend: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub struct Step {
    pub extension: Extension,
    pub kind: Kind,
    /// The coset has 2 to this many points.
    pub log_rows: u32,
}

/// Reads an element of the base field, and embeds it in the extension.
pub fn from_base<E: HostElement>(extension: Extension, bytes: &[u8]) -> E {
    let mut padded = [0; 32];
    padded[..bytes.len()].copy_from_slice(bytes);
    E::read(&padded[..extension.element_bytes()])
}

/// factor * base^exponent
pub fn times_power<E: HostElement>(mut factor: E, mut base: E, mut exponent: u64) -> E {
    while exponent > 0 {
        if exponent & 1 == 1 {
            factor = factor * base;
        }
        (base, exponent) = (base.squared(), exponent >> 1);
    }
    factor
}

impl Step {
    fn on_host<E: HostElement>(&self, inputs: &[&[u8]], output: &mut [u8]) {
        let (bytes, base_bytes) =
            (self.extension.element_bytes(), self.extension.base().element_bytes());
        let at = |input: usize, index: usize| E::read(&inputs[input][index * bytes..][..bytes]);
        let entry = |index: usize| {
            from_base::<E>(self.extension, &inputs[1][index * base_bytes..][..base_bytes])
        };
        let zero = from_base::<E>(self.extension, &[]);
        let value = |i: usize| match self.kind {
            Kind::Denominators => {
                let power = Order::BitReversed.place(i, self.log_rows);
                (at(0, 0) - times_power(at(0, 1), at(0, 2), power as u64)).inverted()
            }
            Kind::Barycentric { columns, log_used } => (0..1 << log_used).fold(zero, |sum, row| {
                sum + entry(row * columns as usize + i) * (at(0, 0) * at(2, row) - at(0, 1))
            }),
            Kind::Combine { columns } => (0..columns as usize).fold(zero, |sum, column| {
                sum + at(0, column) * entry(i * columns as usize + column)
            }),
            Kind::Quotient { has_addend } => {
                at(0, 0) * (at(0, 1) - at(1, i)) * at(2, i)
                    + if has_addend { at(3, i) } else { zero }
            }
            Kind::Fold { has_addend } => {
                let (at_x, at_minus_x, power) = (
                    at(1, 2 * i),
                    at(1, 2 * i + 1),
                    Order::BitReversed.place(i, self.log_rows - 1),
                );
                let odd = times_power(at(0, 0) * (at_x - at_minus_x), at(0, 2), power as u64);
                (at_x + at_minus_x + odd) * at(0, 1)
                    + if has_addend { at(0, 3) * at(2, i) } else { zero }
            }
        };
        output
            .par_chunks_mut(bytes)
            .enumerate()
            .for_each(|(index, place)| value(index).write(place));
    }
}

impl Operation for Step {
    fn layout(&self) -> Layout {
        let (rows, element) = (1u64 << self.log_rows, self.extension.element_bytes() as u64);
        let matrix = |columns| rows * columns * self.extension.base().element_bytes() as u64;
        let list = rows * element;
        let (constants, others, records) = match self.kind {
            Kind::Denominators => (3, vec![], rows),
            Kind::Barycentric { columns, .. } => (2, vec![matrix(columns), list], columns),
            Kind::Combine { columns } => (columns, vec![matrix(columns)], rows),
            Kind::Quotient { has_addend } => (2, vec![list; 2 + usize::from(has_addend)], rows),
            Kind::Fold { has_addend } => {
                (4, [list].into_iter().chain(has_addend.then_some(list / 2)).collect(), rows / 2)
            }
        };
        let input_bytes = [constants * element].into_iter().chain(others).collect();
        Layout { input_bytes, records, record_bytes: element as usize, items: rows }
    }

    fn plan(&self, _: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let mut arithmetic = Arithmetic::tuned(self.extension.base(), device);
        arithmetic.lanes = 1;
        let mut plan = Plan {
            programs: vec![self.extension.define(arithmetic.program("fri/steps"))],
            ..Plan::default()
        };
        let launch = |kernel, work_items, buffers: &[Arg], sizes: &[u64]| {
            let args = buffers.iter().copied().chain(sizes.iter().copied().map(Arg::Word));
            Launch::over(work_items, device.max_group_size.min(128), 0, kernel, args.collect())
        };
        let (rows, log_rows, [constants, first, second]) =
            (1 << self.log_rows, self.log_rows.into(), [0, 1, 2].map(Arg::Input));
        // Without an addend, the kernel gets a buffer that it does not read.
        let last = Arg::Input(self.layout().input_bytes.len() - 1);
        plan.launches = match self.kind {
            Kind::Denominators => {
                vec![launch("fri_denominators", rows, &[constants, Arg::Output], &[log_rows])]
            }
            Kind::Barycentric { columns, log_used } => {
                let wanted =
                    (WORK_ITEMS_PER_UNIT * u64::from(device.compute_units)).div_ceil(columns);
                let mut sums = wanted.next_power_of_two().min(1 << log_used);
                let partial =
                    plan.add_scratch(sums * columns * self.extension.element_bytes() as u64);
                let buffers = [constants, first, second, partial];
                let mut launches = vec![launch(
                    "fri_barycentric",
                    sums * columns,
                    &buffers,
                    &[1 << log_used, columns, sums],
                )];
                while sums > MAX_TERMS {
                    sums /= MAX_TERMS;
                    launches.push(launch(
                        "fri_sum",
                        sums * columns,
                        &[partial, partial],
                        &[sums * columns, MAX_TERMS],
                    ));
                }
                launches.push(launch(
                    "fri_sum",
                    columns,
                    &[partial, Arg::Output],
                    &[columns, sums],
                ));
                launches
            }
            Kind::Combine { columns } => vec![launch(
                "fri_combine",
                rows,
                &[constants, first, Arg::Output],
                &[rows, columns],
            )],
            Kind::Quotient { has_addend } => {
                vec![launch(
                    "fri_quotient",
                    rows,
                    &[constants, first, second, last, Arg::Output],
                    &[rows, has_addend.into()],
                )]
            }
            Kind::Fold { has_addend } => {
                vec![launch(
                    "fri_fold",
                    rows / 2,
                    &[constants, first, last, Arg::Output],
                    &[log_rows - 1, has_addend.into()],
                )]
            }
        };
        Ok(plan)
    }

    /// Up to these sizes, the host finishes in less time than the kernel launches take. The limits of
    /// inverses and quotients are about the same on 2 cores and on 16.
    fn is_faster_on_host(&self, processor: &DeviceInfo) -> bool {
        let (rows, scale) = (1u64 << self.log_rows, u64::from(processor.compute_units.isqrt()));
        match self.kind {
            Kind::Denominators => rows <= 1024,
            Kind::Quotient { .. } => rows <= 8192,
            Kind::Fold { .. } => rows <= 1024 * scale,
            Kind::Combine { columns } => rows * columns <= 4096 * scale,
            Kind::Barycentric { columns, log_used } => columns << log_used <= 8192 * scale,
        }
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        on_extension_host!(self.extension, E => self.on_host::<E>(inputs, output));
        Ok(())
    }
}
