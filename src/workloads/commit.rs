//! The `commit` workload.

use std::time::Duration;

use ark_bls12_381::Fr;
use bytemuck::cast_slice;

use super::scalars;
use crate::{
    Block, Result,
    case::{About, Check, CrossCheck, Figure, Problem, RecordReference, Workload},
    device::DeviceInfo,
    ops::curve::{
        Generators, RowCommitments, RowSums,
        encoding::{SCALAR_BYTES, scalar_block, write_points},
        scalars::Width,
    },
    runtime::{Key, Kind, Settings, Tuning},
};

pub struct Commit;

impl Workload for Commit {
    fn name(&self) -> &'static str {
        "commit"
    }

    fn about(&self) -> About {
        About {
            summary: "Hyrax row commitments on G1 of BLS12-381, with a table of the generators' doublings",
            item: "term",
            sized_kernels: "msm_accumulate",
            records: "none; use the library".into(),
            buffers: "input0 holds canonical scalars of 32 bytes and at most entry_bits, a row after another. \
                With hiding, input1 holds a blind for each row. output holds a point for each row, as x \
                and y of 48 bytes in Montgomery form (times 2^384), with (0, 0) for the identity.",
        }
    }

    fn host_steps(&self) -> &'static str {
        "msm_collect leaves each row's sum as x, y, zz and zzz in Montgomery form, and the host \
         divides x by zz and y by zzz."
    }

    fn keys(&self) -> Vec<Key> {
        let generators = Key::number(
            "generators",
            "scalars in a row",
            Kind::Size { min: 1, max: Generators::MAX },
            1024,
        );
        vec![
            scalars::size_key(1 << 12),
            generators,
            scalars::entry_bits_key(scalars::ANY),
            scalars::hiding_key(),
            RowSums::window_key(),
        ]
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        let rows = RowCommitments::flat(settings.parse("size")?, settings.parse("generators")?)?;
        let (entry_bits, hiding) = (settings.parse("entry_bits")?, settings.parse("hiding")?);
        Ok(Box::new(RowCommitments { entry_bits, hiding, ..rows }))
    }

    fn checks(&self, _: &DeviceInfo) -> Vec<Check> {
        let repeated = |values: &[Fr], size| {
            scalar_block(&Vec::from_iter(values.iter().copied().cycle().take(size)))
        };
        let cases = [
            ("one generator", 1, scalars::random(5, scalars::ANY, (1, 0))),
            ("a short last row", 100, scalars::random(1001, scalars::ANY, (1, 0))),
            ("small entries", 100, scalars::random(1001, 16, (1, 0))),
            ("edge scalars", 100, repeated(&scalars::edges(), 250)),
            ("zero scalars", 100, repeated(&[0.into()], 150)),
            ("one bucket", 100, repeated(&[(-1).into()], 300)),
            ("the most digits", 100, repeated(&[0b001_001_001_001.into()], 100)),
        ];
        let checks = cases.into_iter().flat_map(|(name, generators, input)| {
            let rows = RowCommitments::flat((input.len() / SCALAR_BYTES) as u64, generators)
                .expect("the sizes are small");
            let width = Width::default();
            cast_slice(&input).iter().for_each(|&scalar| width.see(scalar));
            let rows = RowCommitments { entry_bits: width.entry_bits(), ..rows };
            let blinds = scalars::random(rows.rows, scalars::ANY, (1, 1));
            let hiding = RowCommitments { hiding: true, ..rows };
            [
                Check::new(name, rows, vec![input.clone()]),
                Check::new(format!("{name}, hiding"), hiding, vec![input, blinds]),
            ]
        });
        let tunings = [Tuning::default(), Tuning::default().with("window", "3")];
        checks.map(|check| check.under(tunings.clone())).collect()
    }
}

impl Problem for RowCommitments {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        let blinds = self.hiding.then(|| scalars::random(self.rows, scalars::ANY, (seed, 1)));
        let tensor = scalars::random(self.size(), self.entry_bits, (seed, 0));
        [tensor].into_iter().chain(blinds).collect()
    }

    fn reference_library(&self) -> &'static str {
        "arkworks"
    }

    fn reference_cost(&self) -> Duration {
        Duration::from_nanos(self.size() * (500 + 100 * u64::from(self.entry_bits)))
            + Duration::from_micros(100 * self.rows)
    }

    fn figures(&self) -> Vec<Figure> {
        self.generators().figures()
    }

    fn record_reference(&self) -> Option<&dyn RecordReference> {
        Some(self)
    }
}

impl RecordReference for RowCommitments {
    fn expected_record(&self, index: u64, inputs: &[&[u8]], _: &[u8], record: &mut [u8]) {
        write_points(&[self.host_row(&self.generators(), inputs, index)], record);
    }

    /// Another window puts the terms in other buckets. A short last row is filled up with zeros.
    fn cross_check(&self, tuning: &Tuning, inputs: &[&[u8]], _: &[u8]) -> CrossCheck {
        let window = if tuning.keys.is("window", |bits: u32| bits == 7) { "6" } else { "7" };
        let whole = Self { sides: [1, 1, self.rows * self.columns], ..*self };
        let mut scalars = inputs[0].to_vec();
        scalars.resize(whole.size() as usize * SCALAR_BYTES, 0);
        let inputs = [&[&scalars[..]], &inputs[1..]].concat();
        CrossCheck::rotated(whole, Tuning::default().with("window", window), &inputs, |_| false)
    }
}

impl Generators {
    pub(super) fn figures(&self) -> Vec<Figure> {
        let (table, time) = self.table();
        vec![
            ("table_ns".into(), time.as_nanos() as u64),
            ("table_bytes".into(), table.len() as u64),
        ]
    }
}
