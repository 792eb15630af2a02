use strum::{VariantArray, VariantNames};

use super::{
    Op, WIDTHS,
    batch::{Batch, Sharing},
    checks,
    form::Limb,
    operands::Operands,
    plan::Variant,
};
use crate::{
    Result,
    device::DeviceInfo,
    workloads::{
        About, Check, Job, Key, Kind, Problem, Settings, Value, Workload,
        integers::{parse_integer, print_lines},
    },
};

pub struct FixnumWorkload;

fn op_is(settings: &Settings, test: impl Fn(Op) -> bool) -> bool {
    settings.parse("op").is_ok_and(test)
}

fn shares_by(op: Op, key: &str) -> bool {
    op.operands().iter().any(|(_, role)| role.sharing_key() == Some(key))
}

fn sharing(op: Op, settings: &Settings) -> Result<Vec<Sharing>> {
    let keys = op.operands().iter().map(|(_, role)| role.sharing_key());
    keys.map(|key| key.map_or(Ok(Sharing::PerItem), |key| settings.parse(key))).collect()
}

impl Workload for FixnumWorkload {
    fn name(&self) -> &'static str {
        "fixnum"
    }

    fn about(&self) -> About {
        let records = <Op as VariantArray>::VARIANTS.iter().map(|op| {
            let names = Vec::from_iter(op.operands().iter().map(|&(name, _)| name));
            format!("\n  {:17} {}", op.to_string(), names.join(" "))
        });
        About {
            summary: "Independent operations on unsigned integers of a fixed width",
            item: "operation",
            sized_kernels: "fixnum_jobs, fixnum_each and fixnum_stream",
            records: records.collect(),
            buffers: "Each input holds one operand of every item, or just one if it is shared, as 32-bit digits. Output holds each result, and then a digit that is 1 if it exists, where it may not.",
        }
    }

    fn keys(&self) -> Vec<Key> {
        let by_device = |name, help, kind| Key::new(name, help, kind, None).tuning();
        let has_jobs = |settings: &Settings| op_is(settings, Op::has_jobs);
        let widths = Kind::OneOf(WIDTHS.map(|bits| bits as u64).into());
        vec![
            Key::word("op", "the operation", <Op as VariantNames>::VARIANTS),
            Key::new("bits", "the width of an operand", widths, Some(Value::Number(256))),
            Key::size(
                "count",
                "operations side by side",
                Kind::Size { min: 1, max: 1 << 30 },
                1 << 14,
            ),
            Key::word(
                "modulus",
                "whether items share the modulus, divisor or key",
                &Sharing::VARIANTS[..2],
            )
            .only_if(|settings| op_is(settings, |op| shares_by(op, "modulus"))),
            Key::word("exponent", "the same; `public` is shared and no secret", Sharing::VARIANTS)
                .only_if(|settings| op_is(settings, |op| shares_by(op, "exponent"))),
            Key::chain().only_if(|settings| op_is(settings, |op| op.feedback().is_some())),
            Key::variant(Variant::VARIANTS),
            by_device("limb", "how products are made", Kind::Word(Limb::VARIANTS.into()))
                .only_if(has_jobs),
            by_device(
                "threads",
                "work-items that share a number",
                Kind::PowerOfTwo { min: 1, max: 32 },
            )
            .only_if(has_jobs),
            by_device("window", "the table holds 2^window powers", Kind::Size { min: 1, max: 7 })
                .only_if(|settings| op_is(settings, Op::is_power)),
        ]
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        let op = settings.parse("op")?;
        let batch = Batch::new(
            op,
            settings.parse("bits")?,
            settings.parse("count")?,
            sharing(op, settings)?,
        );
        Ok(Box::new(Batch { chain: settings.parse("chain").unwrap_or(1), ..batch }))
    }

    fn compute(&self, mut job: Job<'_>) -> Result<()> {
        let (op, bits): (Op, usize) = (job.settings.parse("op")?, job.settings.parse("bits")?);
        let mut operands = Operands::new(op, bits, sharing(op, job.settings)?);
        job.records.name_columns(op.operands().iter().map(|&(name, _)| name));
        job.records.read(Some(op.operands().len()), |numbers| {
            let values = numbers.iter().enumerate().map(|(index, &number)| {
                parse_integer(number, 2 * bits as u64).ok_or_else(|| operands.too_wide(index))
            });
            let values: Vec<_> = values.collect::<Result<_, _>>()?;
            operands.push(&Vec::from_iter(&values))
        })?;
        let results =
            operands.run(job.engine, job.tuning, job.settings.parse("chain").unwrap_or(1))?;
        print_lines(job.out, results.len(), |item| results.line(item))
    }

    fn checks(&self, device: &DeviceInfo) -> Vec<Check> {
        checks::all(device)
    }
}
