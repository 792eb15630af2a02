use bytemuck::{cast_slice, cast_slice_mut};
use strum::{VariantArray, VariantNames};

use super::{
    Field, Op,
    elementwise::{Elementwise, Variant},
};
use crate::{
    Block, Result,
    device::DeviceInfo,
    workloads::{
        About, Check, Job, Key, Kind, Problem, Settings, Tuning, Workload,
        integers::{decimal, print_lines, write_integer},
    },
};

pub struct FieldWorkload;

fn elementwise(settings: &Settings) -> Result<Elementwise> {
    let (field, op, count) =
        (settings.parse("field")?, settings.parse("op")?, settings.parse("count")?);
    Ok(Elementwise { field, op, count, chain: settings.parse("chain").unwrap_or(1) })
}

impl Workload for FieldWorkload {
    fn name(&self) -> &'static str {
        "field"
    }

    fn about(&self) -> About {
        About {
            summary: "Independent operations in a prime field",
            item: "operation",
            sized_kernels: "field_each",
            records: "a b, or just a for sqr, inv and batch_inv".into(),
            buffers: "input0 and input1 hold the operands, and output the results, as canonical elements.",
        }
    }

    fn keys(&self) -> Vec<Key> {
        vec![
            Key::word("field", "the field", <Field as VariantNames>::VARIANTS),
            Key::word("op", "the operation", <Op as VariantNames>::VARIANTS),
            Key::size("count", "elements", Kind::Size { min: 1, max: 1 << 32 }, 1 << 16),
            Key::chain()
                .only_if(|settings| settings.parse("op").is_ok_and(|op: Op| op != Op::BatchInv)),
            Key::variant(Variant::VARIANTS),
        ]
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        Ok(Box::new(elementwise(settings)?))
    }

    fn compute(&self, mut job: Job<'_>) -> Result<()> {
        let mut problem = elementwise(job.settings)?;
        let (op, digits) = (problem.op, problem.field.element_bytes() / 4);
        job.records.name_columns(["a", "b"]);
        let columns = problem.field.read_columns(&mut job.records, op.operands())?;
        let mut results = vec![0; columns[0].len()];
        problem.count = (results.len() / digits) as u64;
        let inputs = Vec::from_iter(columns.iter().map(|column| cast_slice(column)));
        job.engine.execute(&problem, job.tuning, &inputs, cast_slice_mut(&mut results))?;

        // A chain of quotients divides by the first operand next.
        let divisors = match op {
            Op::Div if problem.chain == 1 => &columns[1..],
            Op::Div | Op::Inv | Op::BatchInv => &columns[..],
            _ => &[],
        };
        print_lines(job.out, problem.count as usize, |item| {
            let place = item * digits..(item + 1) * digits;
            match divisors
                .iter()
                .any(|column| column[place.clone()].iter().all(|&digit| digit == 0))
            {
                true => "none".into(),
                false => decimal(&results[place]),
            }
        })
    }

    /// Every pair of edge elements, and then random ones up to a count that is odd.
    fn checks(&self, _: &DeviceInfo) -> Vec<Check> {
        let mut checks = Vec::new();
        for &field in <Field as VariantArray>::VARIANTS {
            let edges = field.edge_elements();
            let count = (edges.len().pow(2) + 999) as u64;
            for &op in <Op as VariantArray>::VARIANTS {
                let chains = match op {
                    Op::BatchInv | Op::Pow => &[1][..],
                    Op::Inv | Op::Div => &[1, 2],
                    _ => &[1, 11],
                };
                for &chain in chains {
                    let problem = Elementwise { field, op, count, chain };
                    let mut inputs = problem.random_inputs(1);
                    for (input, period) in inputs.iter_mut().zip([1, edges.len()]) {
                        let places = cast_slice_mut(input).chunks_mut(field.element_bytes() / 4);
                        for (index, place) in places.take(edges.len().pow(2)).enumerate() {
                            write_integer(place, &edges[index / period % edges.len()]);
                        }
                    }
                    checks.push(Check {
                        name: format!("{field} {op}, chain {chain}"),
                        problem: Box::new(problem),
                        inputs,
                        known_start: Block::default(),
                        tunings: Variant::VARIANTS
                            .iter()
                            .map(|name| Tuning::new(name, None))
                            .collect(),
                    });
                }
            }
        }
        checks
    }
}
