mod checks;
mod inputs;
mod records;

use std::time::Duration;

use strum::{VariantArray, VariantNames};

use crate::{
    Block, Result,
    case::{About, Check, CrossCheck, Job, Problem, RecordReference, Workload},
    device::DeviceInfo,
    ops::fixnum::{
        Op, Results, WIDTHS,
        batch::{Batch, Sharing, tuning_keys},
    },
    runtime::{Key, Kind, Output, Settings, Tuning},
};

pub struct FixnumWorkload;

const DEFAULT_BITS: usize = 256;

fn shares_by(op: Op, key: &str) -> bool {
    op.operands().iter().any(|(_, role)| role.sharing_key() == Some(key))
}

fn batch(settings: &Settings) -> Result<Batch> {
    let op: Op = settings.parse("op")?;
    let keys = op.operands().iter().map(|(_, role)| role.sharing_key());
    let sharing = keys.map(|key| key.map_or(Ok(Sharing::PerItem), |key| settings.parse(key)));
    let batch = Batch::new(
        op,
        settings.get("bits").map_or(Ok(DEFAULT_BITS), |_| settings.parse("bits"))?,
        settings.parse("count")?,
        sharing.collect::<Result<_>>()?,
    );
    op.check_width(batch.bits)?;
    Ok(Batch { chain: settings.parse("chain").unwrap_or(1), ..batch })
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
            sized_kernels: "fixnum_montgomery, fixnum_cooperative, fixnum_elementwise and fixnum_add_sub, unless a processor has too few powers to fill its groups",
            records: records.collect(),
            buffers: "input0, input1 and so on each hold one operand of every item, in the order of a record, or \
                just one if it is shared. A number is 32-bit digits, lowest first. output holds each \
                result, and then a digit that is 1 if it exists, where it may not.",
        }
    }

    fn keys(&self) -> Vec<Key> {
        let widths = Kind::OneOf(WIDTHS.map(|bits| bits as u64).into());
        let of_problem = vec![
            Key::choice::<Op>("op", "the operation"),
            Key::number("bits", "the width of an operand", widths, DEFAULT_BITS as u64),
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
            .only_if(|settings| settings.is("op", |op: Op| shares_by(op, "modulus"))),
            Key::choice::<Sharing>(
                "exponent",
                "the same; `public` and `public_per_item` are no secret",
            )
            .only_if(|settings| settings.is("op", |op: Op| shares_by(op, "exponent"))),
            Key::chain().only_if(|settings| settings.is("op", |op: Op| op.feedback().is_some())),
        ];
        [of_problem, tuning_keys()].concat()
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        Ok(Box::new(batch(settings)?))
    }

    fn compute(&self, mut job: Job<'_>) -> Result<()> {
        let mut batch = batch(job.settings)?;
        let may_widen =
            job.settings.get("bits").is_none() && batch.op.is_same_at_any_width(batch.chain);
        let digits = batch.read(&mut job.records, may_widen)?;
        let results = job.engine.run(&batch, &batch.split(&digits), &Output::copy())?;
        Results::new(&batch, results).print(job.out)
    }

    fn checks(&self, device: &DeviceInfo) -> Vec<Check> {
        checks::all(device)
    }
}

impl Problem for Batch {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        inputs::random_operands(self, seed)
    }

    fn reference_library(&self) -> &'static str {
        if self.has_secrets() { "crypto-bigint" } else { "num-bigint" }
    }

    fn reference_cost(&self) -> Duration {
        self.op.host_cost(self.bits).mul_f64(self.count as f64 * self.chain as f64)
    }

    fn record_reference(&self) -> Option<&dyn RecordReference> {
        Some(self)
    }
}

impl RecordReference for Batch {
    fn expected_record(&self, index: u64, inputs: &[&[u8]], _: &[u8], record: &mut [u8]) {
        self.record_on_host(index, inputs, record);
    }

    fn cross_check(&self, tuning: &Tuning, inputs: &[&[u8]], _: &[u8]) -> CrossCheck {
        // On a GPU, `portable` would take hundreds of times as long as the case for a wide power.
        let plain = if self.op.is_power() && self.bits > 1024 { "redc" } else { "portable" };
        CrossCheck::rotated(self.clone(), tuning.other_variant(plain), inputs, |operand| {
            self.is_shared(operand)
        })
    }
}
