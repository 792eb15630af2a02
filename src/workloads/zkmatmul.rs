use std::time::{Duration, Instant};

use ark_serialize::Validate;

use super::scalars;
use crate::{
    Block, Result,
    case::{About, Check, Figure, Problem, Verifier, Workload},
    device::DeviceInfo,
    ops::{
        curve::{
            Generators,
            encoding::{read_scalars, scalar_block},
            host_msm,
        },
        sumcheck::polynomials::inner_product,
        zkmatmul::{
            Commitment, Proof, Shape,
            blinds::Blinds,
            on_host::{OnHost, product},
            prover::{Fold, Tensors},
            statement::{Statement, seeds},
            verifier::verify,
        },
    },
    runtime::{Key, Kind, Settings},
};

pub struct ZkMatMul;

impl Workload for ZkMatMul {
    fn name(&self) -> &'static str {
        "zkmatmul"
    }

    fn about(&self) -> About {
        About {
            summary: "A zero-knowledge proof of a batch of matrix products",
            item: "proof",
            sized_kernels: "msm_accumulate",
            records: "none; use the library".into(),
            buffers: "The inputs hold A, B and C as canonical scalars, and with hiding the seeds of the blinds. The host \
                runs the protocol, and calls the launches in groups: four weighted sums, the commitments to A, to B \
                and to any masks, and the points of an opening's round.",
        }
    }

    fn keys(&self) -> Vec<Key> {
        let side = |name, help, default| {
            Key::size(name, help, Kind::Size { min: 1, max: scalars::MAX }, default)
        };
        vec![
            side("batch", "products", 2),
            side("m", "rows of A", 32),
            side("n", "columns of A and rows of B", 32),
            side("k", "columns of B", 32),
            scalars::entry_bits_key(16),
            scalars::hiding_key(),
        ]
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        let shape = Shape::new(
            settings.parse("batch")?,
            settings.parse("m")?,
            settings.parse("n")?,
            settings.parse("k")?,
        )?;
        let (entry_bits, hiding) = (settings.parse("entry_bits")?, settings.parse("hiding")?);
        Ok(Box::new(Statement { shape, entry_bits, hiding, checks_c: false }))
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
        let checks = shapes.into_iter().flat_map(|([batch, m, n, k], entry_bits)| {
            let shape = Shape::new(batch, m, n, k).expect("the sizes are small");
            [(false, ""), (true, ", hiding")].map(|(hiding, suffix)| {
                let statement = Statement { shape, entry_bits, hiding, checks_c: false };
                let name = format!("{batch} of {m} x {n} x {k}{suffix}");
                Check::new(name, statement, statement.random_inputs(1))
            })
        });
        checks.collect()
    }
}

impl Verifier for Statement {
    /// The verifier must accept, and the commitments must be those of the inputs and their blinds.
    fn verify(&self, inputs: &[&[u8]], output: &[u8]) -> Result<Vec<Figure>, String> {
        let (commitments, proof) =
            self.decode(output, Validate::Yes).map_err(|error| error.to_string())?;
        let start = Instant::now();
        verify(self.shape, commitments.each_ref(), inputs[2], &proof)
            .map_err(|error| error.to_string())?;
        let figures = [
            ("verify_ns", start.elapsed().as_nanos() as u64),
            ("proof_bytes", Proof::size_of(self.shape, self.hiding) as u64),
        ];
        let blinds = self.hiding.then(|| Blinds::expand(self.shape, seeds(inputs[3])));
        if let Some((blinds, hiding)) = blinds.as_ref().zip(proof.hiding.as_ref()) {
            let masks =
                [&blinds.mask_rows(self.shape), &blinds.of_rows[2]].map(|list| scalar_block(list));
            let rows = self.shape.mask_rows();
            if rows.host_rows(&rows.generators(), &Block::views(&masks)) != hiding.masks {
                return Err("a commitment is not that of its mask".into());
            }
        }
        match is_committed_to(self.shape, inputs, blinds.as_ref(), &commitments) {
            true => Ok(figures.map(|(name, value)| (name.into(), value)).into()),
            false => Err("a commitment is not that of its tensor".into()),
        }
    }
}

impl Problem for Statement {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        let [a, b] = [0, 1].map(|input| {
            scalars::random(self.shape.sizes()[input] as u64, self.entry_bits, (seed, input))
        });
        let c = scalar_block(&product(self.shape, &a, &b));
        let seeds = self.hiding.then(|| scalars::random(3, scalars::ANY, (seed, 2)));
        [a, b, c].into_iter().chain(seeds).collect()
    }

    fn reference_library(&self) -> &'static str {
        "arkworks"
    }

    fn reference_cost(&self) -> Duration {
        let [a, b, _] = self.shape.sizes();
        Duration::from_nanos((a + b) as u64 * (500 + 100 * u64::from(self.entry_bits)))
            + Duration::from_micros(500 * self.shape.columns())
    }

    fn verifier(&self) -> Option<&dyn Verifier> {
        Some(self)
    }

    fn figures(&self) -> Vec<Figure> {
        Generators::get(self.shape.columns()).figures()
    }
}

/// Compares a random sum of each commitment's rows with the same sum of its tensor's.
fn is_committed_to(
    shape: Shape,
    tensors: &[&[u8]],
    blinds: Option<&Blinds>,
    commitments: &[Commitment; 2],
) -> bool {
    let (mut on_host, generators) = (OnHost::new(shape, tensors), Generators::get(shape.columns()));
    Fold::of_rows(shape).into_iter().zip(commitments).all(|(fold, commitment)| {
        let weights = read_scalars(&scalars::random(fold.weights, scalars::ANY, (1, 0)));
        let blind = blinds.map_or_default(|blinds| {
            inner_product(&blinds.of_rows[fold.factor as usize], &weights)
        });
        on_host.fold(fold, &weights).is_ok_and(|row| {
            host_msm(&commitment.0, &weights)
                == host_msm(&generators.points, &row) + generators.blinding * blind
        })
    })
}
