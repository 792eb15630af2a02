use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    Commitment, Proof, Shape,
    on_device::{Launches, OnDevice},
    on_host::{OnHost, product},
    prover::prove,
    shape::FACTORS,
    verifier::verify,
};
use crate::{
    Block, Result,
    device::{Arg, DeviceInfo, Plan},
    workloads::{
        About, Check, Figure, Finding, Judge, Key, Kind, Layout, Problem, Settings, Tuning,
        Workload,
        curve::{
            Generators,
            encoding::{POINT_BYTES, SCALAR_BYTES, point_block, read_points, scalar_block},
            scalars,
        },
    },
};

pub struct ZkMatMul;

/// Its output is the points of both commitments, and then the proof's bytes.
#[derive(Clone, Copy, PartialEq)]
pub struct Statement {
    pub shape: Shape,
    pub entry_bits: u32,
}

impl Workload for ZkMatMul {
    fn name(&self) -> &'static str {
        "zkmatmul"
    }

    fn about(&self) -> About {
        About {
            summary: "A sound proof of a batch of matrix products. It is not zero-knowledge",
            item: "proof",
            sized_kernels: "msm_accumulate",
            records: "none; use the library".into(),
            buffers: "The inputs hold A, B and C as canonical scalars. The host runs the protocol, and calls the \
                launches in groups: four weighted sums, the two commitments, and the points of an opening's round.",
        }
    }

    fn keys(&self) -> Vec<Key> {
        let side = |name, help, default| {
            Key::size(name, help, Kind::Size { min: 1, max: scalars::MOST }, default)
        };
        vec![
            side("batch", "products", 2),
            side("m", "rows of A", 32),
            side("n", "columns of A and rows of B", 32),
            side("k", "columns of B", 32),
            scalars::entry_bits_key(16),
        ]
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        let shape = Shape::new(
            settings.parse("batch")?,
            settings.parse("m")?,
            settings.parse("n")?,
            settings.parse("k")?,
        )?;
        Ok(Box::new(Statement { shape, entry_bits: settings.parse("entry_bits")? }))
    }

    fn checks(&self, _: &DeviceInfo) -> Vec<Check> {
        let shapes = [
            ([1, 1, 1, 1], 255),
            ([3, 5, 7, 2], 255),
            ([2, 1, 9, 1], 1),
            ([5, 1, 1, 3], 16),
            ([3, 70, 33, 20], 16),
            ([1, 2, 1100, 1], 8),
        ];
        let checks = shapes.map(|([batch, m, n, k], entry_bits)| {
            let statement = Statement {
                shape: Shape::new(batch, m, n, k).expect("the sizes are small"),
                entry_bits,
            };
            Check::new(format!("{batch} of {m} x {n} x {k}"), statement, statement.random_inputs(1))
        });
        checks.into()
    }
}

fn encode((commitments, proof): ([Commitment; 2], Proof)) -> Vec<u8> {
    [&*point_block(&commitments[0].0), &point_block(&commitments[1].0), &proof.to_bytes()].concat()
}

impl Statement {
    fn commitment_bytes(&self) -> [usize; 2] {
        FACTORS.map(|factor| self.shape.rows(factor).rows as usize * POINT_BYTES)
    }

    pub fn decode(&self, output: &[u8]) -> Result<([Commitment; 2], Proof)> {
        let [a, b] = self.commitment_bytes();
        let commitments =
            [&output[..a], &output[a..a + b]].map(|bytes| Commitment(read_points(bytes)));
        Ok((commitments, Proof::from_bytes(self.shape, &output[a + b..])?))
    }
}

impl Problem for Statement {
    fn layout(&self) -> Layout {
        let input_bytes = self.shape.sizes().map(|size| (size * SCALAR_BYTES) as u64).into();
        Layout {
            input_bytes,
            records: 1,
            record_bytes: self.commitment_bytes().iter().sum::<usize>() + Proof::size(self.shape),
            items: 1,
        }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let (shape, (mut plan, launches)) =
            (self.shape, Launches::plan(self.shape, self.entry_bits, tuning, device)?);
        plan.host = Some(Arc::new(move |steps| {
            let output = encode(prove(shape, &mut OnDevice { launches: &launches, steps })?);
            steps.write(Arg::Output, &output)
        }));
        Ok(plan)
    }

    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        let [a, b] = [0, 1].map(|input| {
            scalars::random(self.shape.sizes()[input] as u64, self.entry_bits, (seed, input))
        });
        let c = scalar_block(&product(self.shape, &a, &b));
        vec![a, b, c]
    }

    fn reference(&self, inputs: &[&[u8]], output: &mut [u8]) {
        let proved = prove(self.shape, &mut OnHost::new(self.shape, inputs));
        output.copy_from_slice(&encode(proved.expect("no step on the host can fail")));
    }

    fn reference_library(&self) -> &'static str {
        "arkworks"
    }

    fn reference_cost(&self) -> Duration {
        let [a, b, _] = self.shape.sizes();
        Duration::from_nanos((a + b) as u64 * (500 + 100 * u64::from(self.entry_bits)))
            + Duration::from_micros(500 * self.shape.columns())
    }

    fn judge(&self) -> Option<&dyn Judge> {
        Some(self)
    }

    fn figures(&self) -> Vec<Figure> {
        Generators::get(self.shape.columns()).figures()
    }
}

impl Judge for Statement {
    /// The verifier must accept, and the commitments must be those of the inputs.
    fn verdict(
        &self,
        inputs: &[&[u8]],
        output: &[u8],
        _: Option<&[u8]>,
    ) -> Result<Finding, String> {
        let (commitments, proof) = self.decode(output).map_err(|error| error.to_string())?;
        let start = Instant::now();
        verify(self.shape, commitments.each_ref(), inputs[2], &proof)
            .map_err(|error| error.to_string())?;
        let figures = [
            ("verify_ns", start.elapsed().as_nanos() as u64),
            ("proof_bytes", Proof::size(self.shape) as u64),
        ];
        match OnHost::new(self.shape, inputs).is_committed_to(&commitments) {
            true => Ok(Finding::full(&figures)),
            false => Err("a commitment is not that of its tensor".into()),
        }
    }
}
