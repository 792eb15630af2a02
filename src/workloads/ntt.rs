use std::time::Duration;

use strum::{VariantArray, VariantNames};

use super::matrices::{convention_key, put_edges};
use crate::{
    Block, Convention, Error, Order, Result,
    case::{
        About, Check, CrossCheck, Job, Problem, RecordReference, Workload,
        integers::{print_lines, push_decimal},
    },
    device::DeviceInfo,
    ops::{
        field::Field,
        ntt::{
            Direction, Options,
            transforms::{MAX_LOG_SIZE, Transforms, Variant, tuning_keys},
        },
        plonky3,
    },
    runtime::{Input, Key, Kind, Output, Settings, Tuning},
};

pub struct Ntt;

fn fields() -> impl Iterator<Item = (Field, &'static str)> {
    let named = <Field as VariantArray>::VARIANTS.iter().zip(<Field as VariantNames>::VARIANTS);
    named.map(|(&field, &name)| (field, name)).filter(|(field, _)| field.two_adicity() > 1)
}

fn options(settings: &Settings) -> Result<Options> {
    Ok(Options {
        direction: settings.parse("direction")?,
        convention: settings.parse("convention").ok(),
        order: settings.parse("order").unwrap_or(Order::Natural),
    })
}

impl Workload for Ntt {
    fn name(&self) -> &'static str {
        "ntt"
    }

    fn about(&self) -> About {
        About {
            summary: "Number-theoretic transforms",
            item: "transform",
            sized_kernels: "all",
            records: "an element a line; prints the transform, an element a line".into(),
            buffers: "input0 and output hold the transforms one after another, as canonical elements.",
        }
    }

    fn keys(&self) -> Vec<Key> {
        let batch = Kind::Size { min: 1, max: 1 << 27 };
        let sizes = vec![
            Key::word("field", "the field", &Vec::from_iter(fields().map(|(_, name)| name))),
            Key::size(
                "size",
                "elements in a transform",
                Kind::PowerOfTwo { min: 1, max: 1 << MAX_LOG_SIZE },
                1 << 16,
            ),
            Key::choice::<Direction>("direction", "the inverse includes the division by the size"),
            Key::number("batch", "transforms, one after another in memory", batch, 1),
            convention_key("whose root of unity; with none, Winterfell's in Goldilocks"),
            Key::choice::<Order>("order", "the order of the values; with none, natural").optional(),
        ];
        [sizes, tuning_keys()].concat()
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        let (field, size) = (settings.parse("field")?, settings.parse("size")?);
        Ok(Box::new(Transforms::new(field, size, options(settings)?, settings.parse("batch")?)?))
    }

    fn compute(&self, mut job: Job<'_>) -> Result<()> {
        let (field, batch): (Field, u64) =
            (job.settings.parse("field")?, job.settings.parse("batch")?);
        let (elements, digits) =
            (job.records.read(Some(1), field.parser())?, field.element_bytes() / 4);
        let count = elements.len() / digits;
        if !(count as u64).is_multiple_of(batch) {
            return Err(Error::Input(format!(
                "{count} elements do not divide into {batch} transforms"
            )));
        }
        let problem = Transforms::new(field, count as u64 / batch, options(job.settings)?, batch)?;
        let results = job.engine.run(&problem, &[Input::copy(&elements)], &Output::copy())?;
        print_lines(job.out, (&results, digits), |text, _, element| push_decimal(text, element))
    }

    /// One pass, with one round and with several; two passes; and three, the last without a table.
    fn checks(&self, _: &DeviceInfo) -> Vec<Check> {
        use Direction::{Forward, Inverse};
        let shapes = [
            (0, Inverse, 5),
            (1, Forward, 37),
            (4, Forward, 37),
            (7, Inverse, 37),
            (10, Forward, 3),
            (13, Forward, 3),
            (13, Inverse, 1),
            (20, Inverse, 1),
        ];
        let natural = |direction| Options::from(direction);
        let reversed = |direction| Options { order: Order::BitReversed, ..natural(direction) };
        let cases = fields().flat_map(|(field, _)| {
            let shapes =
                shapes.map(|(log_size, direction, batch)| (log_size, natural(direction), batch));
            let others = [
                (7, reversed(Forward), 5),
                (10, reversed(Inverse), 3),
                (15, reversed(Inverse), 3),
                (20, reversed(Forward), 1),
            ];
            let others = others
                .into_iter()
                .filter(move |_| field != Field::Bn254Fr && field != Field::Koalabear);
            shapes.into_iter().chain(others).map(move |case| (field, case))
        });
        let plonky3 = Options { convention: Some(Convention::Plonky3), ..natural(Forward) };
        let check = |(field, (log_size, options, batch)): (Field, (u32, Options, u64))| {
            let log_size = log_size.min(if field.is_wide() { 19 } else { 20 });
            let problem =
                Transforms::new(field, 1 << log_size, options, batch).expect("the size is valid");
            let mut inputs = problem.random_inputs(1);
            put_edges(field, &mut inputs[0]);
            let variants = &Variant::VARIANTS[..if log_size > 13 { 1 } else { 2 }];
            let mut name = format!("{field} {}, {batch} x 2^{log_size}", options.direction);
            name.extend(options.convention.map(|convention| format!(", {convention}")));
            name.extend((options.order != Order::Natural).then(|| format!(", {}", options.order)));
            Check::new(name, problem, inputs).under_variants(variants)
        };
        cases.chain([(Field::Goldilocks, (10, plonky3, 3))]).map(check).collect()
    }
}

impl Problem for Transforms {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        vec![self.field.random_elements(self.elements(), (seed, 0))]
    }

    fn reference_library(&self) -> &'static str {
        if self.has_reference_in_plonky3() { plonky3::LIBRARY } else { self.field.library() }
    }

    fn reference_cost(&self) -> Duration {
        let products = self.elements() as f64 * f64::from(self.log_size + 3);
        Duration::from_secs_f64(self.field.product_cost() * products)
    }

    fn record_reference(&self) -> Option<&dyn RecordReference> {
        Some(self)
    }
}

impl RecordReference for Transforms {
    fn expected_record(&self, index: u64, inputs: &[&[u8]], _: &[u8], record: &mut [u8]) {
        self.transform_on_host(&inputs[0][index as usize * record.len()..][..record.len()], record);
    }

    fn cross_check(&self, tuning: &Tuning, inputs: &[&[u8]], _: &[u8]) -> CrossCheck {
        CrossCheck::rotated(*self, tuning.other_variant("radix2"), inputs, |_| false)
    }
}
