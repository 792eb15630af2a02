use std::{iter::repeat_n, time::Duration};

use bytemuck::cast_slice_mut;
use strum::{VariantArray, VariantNames};

use crate::{
    Block, Result,
    case::{
        About, Check, CrossCheck, Job, Problem, RecordReference, Workload,
        integers::{print_lines, push_decimals},
    },
    device::DeviceInfo,
    ops::{
        field::{
            AnyField, Extension, Field, Op,
            elementwise::{Elementwise, Variant},
        },
        fixnum::write_integer,
    },
    runtime::{Input, Key, Kind, Output, Settings, Tuning},
};

pub struct FieldWorkload;

fn elementwise(settings: &Settings) -> Result<Elementwise> {
    let (field, op, count) =
        (settings.parse("field")?, settings.parse("op")?, settings.parse("count")?);
    Op::check_field(op, field)?;
    Ok(Elementwise { field, op, count, chain: settings.parse("chain").unwrap_or(1) })
}

impl Workload for FieldWorkload {
    fn name(&self) -> &'static str {
        "field"
    }

    fn about(&self) -> About {
        About {
            summary: "Independent operations in a prime field or an extension",
            item: "operation",
            sized_kernels: "field_elementwise",
            records: "a b, or just a for sqr, inv and batch_inv; in an extension each is its coefficients, the lowest first".into(),
            buffers: "input0 and input1 hold the operands, and output the results, as canonical elements.",
        }
    }

    fn keys(&self) -> Vec<Key> {
        let fields = [<Field as VariantNames>::VARIANTS, <Extension as VariantNames>::VARIANTS];
        vec![
            Key::word("field", "the field", &fields.concat()),
            Key::choice::<Op>("op", "the operation"),
            Key::size("count", "elements", Kind::Size { min: 1, max: 1 << 32 }, 1 << 16),
            Key::chain().only_if(|settings| settings.is("op", |op: Op| op != Op::BatchInv)),
            Key::variant(Variant::VARIANTS),
        ]
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        Ok(Box::new(elementwise(settings)?))
    }

    fn compute(&self, mut job: Job<'_>) -> Result<()> {
        let mut problem = elementwise(job.settings)?;
        let (op, digits) = (problem.op, problem.field.element_bytes() / 4);
        let (base, degree) = (problem.field.base(), problem.field.degree());
        job.records.name_columns(["a", "b"].into_iter().flat_map(|name| repeat_n(name, degree)));
        let records = job.records.read(Some(op.operands() * degree), base.parser())?;
        let length = op.operands() * digits;
        problem.count = (records.len() / length) as u64;
        let inputs = (0..op.operands()).map(|operand| {
            Input::column(&records, length, operand * digits..(operand + 1) * digits)
        });
        let results = job.engine.run(&problem, &Vec::from_iter(inputs), &Output::copy())?;

        // A chain of quotients divides by the first operand next.
        let first_divisor = match op {
            Op::Div if problem.chain == 1 => digits,
            Op::Div | Op::Inv | Op::BatchInv => 0,
            _ => length,
        };
        print_lines(job.out, (&results, digits), |text, item, result| {
            let mut divisors = records[item * length..][first_divisor..length].chunks(digits);
            match divisors.any(|divisor| divisor.iter().all(|&digit| digit == 0)) {
                true => text.extend_from_slice(b"none"),
                false => push_decimals(text, result.chunks(digits / degree)),
            }
        })
    }

    fn computes_on_host(&self, settings: &Settings) -> bool {
        elementwise(settings).is_ok_and(|problem| problem.chain == 1 && !problem.op.is_slow())
    }

    fn checks(&self, _: &DeviceInfo) -> Vec<Check> {
        let mut checks = Vec::new();
        for field in AnyField::all() {
            for &op in <Op as VariantArray>::VARIANTS {
                let variants = checked_variants(field, op);
                let chains = match op {
                    _ if variants.is_empty() => &[][..],
                    Op::BatchInv | Op::Pow => &[1],
                    Op::Inv | Op::Div => &[1, 2],
                    _ => &[1, 11],
                };
                let check = |&chain| edge_check(field, op, chain).under_variants(variants);
                checks.extend(chains.iter().map(check));
            }
        }
        checks
    }
}

/// Each variant is a build, so extensions leave out those that add no code of their own. A quotient
/// takes an inverse, and sums depend only on the size of a coefficient.
fn checked_variants(field: AnyField, op: Op) -> &'static [&'static str] {
    match (field, op) {
        (AnyField::Prime(_), _) | (_, Op::Mul) => Variant::VARIANTS,
        (_, Op::Sqr | Op::Div | Op::BatchInv)
        | (
            AnyField::Extension(Extension::Babybear4 | Extension::Winterfell3),
            Op::Add | Op::Sub | Op::Inv,
        ) => &["tuned"],
        _ => &[],
    }
}

/// Every pair of edge elements, and then random ones up to a count that is odd.
fn edge_check(field: AnyField, op: Op, chain: u64) -> Check {
    let edges = field.edge_elements();
    let pairs = edges.len().pow(2);
    let problem = Elementwise { field, op, count: (pairs + 999) as u64 | 1, chain };
    let mut inputs = problem.random_inputs(1);
    for (input, period) in inputs.iter_mut().zip([1, edges.len()]) {
        let places = cast_slice_mut(input).chunks_mut(field.base().element_bytes() / 4);
        let coefficients = (0..pairs).flat_map(|index| &edges[index / period % edges.len()]);
        places.zip(coefficients).for_each(|(place, value)| write_integer(place, value));
    }
    Check::new(format!("{field} {op}, chain {chain}"), problem, inputs)
}

impl Problem for Elementwise {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        let coefficients = self.count * self.field.degree() as u64;
        (0..self.op.operands())
            .map(|input| self.field.base().random_elements(coefficients, (seed, input)))
            .collect()
    }

    fn reference_library(&self) -> &'static str {
        self.field.library()
    }

    fn reference_cost(&self) -> Duration {
        let base = self.field.base();
        let products = if self.op.is_slow() { 12 * base.element_bytes() as u64 } else { 1 };
        let product_cost = base.product_cost() * self.field.base_products();
        Duration::from_secs_f64(
            product_cost * self.count as f64 * (3 + products * self.chain) as f64,
        )
    }

    fn record_reference(&self) -> Option<&dyn RecordReference> {
        Some(self)
    }
}

impl RecordReference for Elementwise {
    fn expected_record(&self, index: u64, inputs: &[&[u8]], _: &[u8], record: &mut [u8]) {
        self.fill(index as usize, inputs, record);
    }

    fn cross_check(&self, tuning: &Tuning, inputs: &[&[u8]], _: &[u8]) -> CrossCheck {
        CrossCheck::rotated(self.clone(), tuning.other_variant("portable"), inputs, |_| false)
    }
}
