//! The `msm` workload.

use std::time::Duration;

use ark_bls12_381::{Fr, G1Affine, G1Projective};
use ark_ec::{CurveGroup, PrimeGroup};
use ark_ff::AdditiveGroup;
use rand::RngExt;
use rayon::prelude::*;

use super::scalars;
use crate::{
    Block, Result,
    case::{About, Check, Problem, Workload, random::fill_records},
    device::DeviceInfo,
    ops::curve::{
        Pippenger,
        encoding::{
            POINT_BYTES, point_block, read_points, read_scalars, scalar_block, write_points,
        },
        msm::MultiScalarMul,
    },
    runtime::{Key, Settings, Tuning},
};

/// A product for each random point would take longer than the sum, so points are a walk by random
/// steps, which starts anew after this many.
const WALK: usize = 1 << 10;

const STEPS: usize = 256;

pub struct Msm;

impl Workload for Msm {
    fn name(&self) -> &'static str {
        "msm"
    }

    fn about(&self) -> About {
        About {
            summary: "Multi-scalar multiplication on G1 of BLS12-381",
            item: "term",
            sized_kernels: "msm_accumulate",
            records: "none; use the library".into(),
            buffers: "input0 holds the points, each as x and y of 48 bytes in Montgomery form (times 2^384), \
                with (0, 0) for the identity. input1 holds canonical scalars of 32 bytes, and output the \
                sum as one such point.",
        }
    }

    fn host_steps(&self) -> &'static str {
        "msm_collect leaves each window's sum as x, y, zz and zzz, lowest first, and the host adds \
         those up. A window has one bit more than the fourth argument of msm_clear."
    }

    fn keys(&self) -> Vec<Key> {
        vec![scalars::size_key(1 << 12), Pippenger::window_key(false)]
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        Ok(Box::new(MultiScalarMul { size: settings.parse("size")? }))
    }

    fn checks(&self, _: &DeviceInfo) -> Vec<Check> {
        let random = MultiScalarMul { size: 1501 }.random_inputs(1);
        let (points, drawn, edges) =
            (read_points(&random[0]), read_scalars(&random[1]), scalars::edges());
        let few = [
            points[0],
            points[0],
            -points[0],
            G1Affine::identity(),
            points[1],
            -points[1],
            -points[1],
        ];
        let cases: [(_, &[G1Affine], &[Fr], _); 7] = [
            ("one term", &points, &drawn, 1),
            ("random", &points, &drawn, 1501),
            ("edge scalars", &points, &edges, 301),
            ("zero scalars", &points, &[Fr::ZERO], 40),
            ("one bucket", &points, &drawn[..1], 1501),
            ("one point and one scalar", &points[..1], &drawn[..1], 1024),
            ("equal, opposite and zero points", &few, &drawn[..3], 500),
        ];
        let checks = cases.map(|(name, points, scalars, size)| {
            let inputs = vec![
                point_block(&Vec::from_iter(points.iter().copied().cycle().take(size))),
                scalar_block(&Vec::from_iter(scalars.iter().copied().cycle().take(size))),
            ];
            let windows = ["3", "10"].map(|window| Tuning::default().with("window", window));
            Check::new(name, MultiScalarMul { size: size as u64 }, inputs)
                .under([Tuning::default()].into_iter().chain(windows))
        });
        checks.into()
    }
}

impl Problem for MultiScalarMul {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        let (size, mut points) =
            (self.size as usize, Block::zeroed(self.size as usize * POINT_BYTES));
        let logarithms = read_scalars(&scalars::random(
            (STEPS + size.div_ceil(WALK)) as u64,
            scalars::ANY,
            (seed, 2),
        ));
        let known: Vec<G1Affine> = logarithms
            .par_iter()
            .map(|log| (G1Projective::generator() * log).into_affine())
            .collect();
        let mut choices = vec![0u8; size];
        fill_records(&mut choices, 1, (seed, 0), |rng, choice| choice[0] = rng.random());
        let walks = points
            .par_chunks_mut(WALK * POINT_BYTES)
            .zip(choices.par_chunks(WALK))
            .zip(&known[STEPS..]);
        walks.for_each(|((place, choices), &start)| {
            let mut point = G1Projective::from(start);
            let walk = choices.iter().map(|&choice| {
                point += known[usize::from(choice)];
                point
            });
            write_points(&G1Projective::normalize_batch(&Vec::from_iter(walk)), place);
        });
        vec![points, scalars::random(self.size, scalars::ANY, (seed, 1))]
    }

    fn reference_library(&self) -> &'static str {
        "arkworks"
    }

    fn reference_cost(&self) -> Duration {
        Duration::from_micros(12 * self.size + 500)
    }
}
