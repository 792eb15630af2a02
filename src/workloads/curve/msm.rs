//! The `msm` workload: one sum of multiples of points that have not been seen before.

use std::{sync::Arc, time::Duration};

use ark_bls12_381::{Fr, G1Affine, G1Projective};
use ark_ec::{CurveGroup, PrimeGroup};
use ark_ff::AdditiveGroup;
use rand::RngExt;
use rayon::prelude::*;

use super::{
    Pippenger, Rows,
    encoding::{
        POINT_BYTES, SCALAR_BYTES, point_block, read_points, read_scalars, scalar_block,
        write_points,
    },
    host_msm, scalars,
};
use crate::{
    Block, Result,
    device::{Arg, DeviceInfo, Plan},
    workloads::{
        About, Check, Key, Layout, Problem, Settings, Tuning, Workload, random::fill_records,
    },
};

pub const MOST_SCRATCH_BYTES: u64 = 1 << 30;

/// A product for each random point would take longer than the sum, so points are a walk by random
/// steps, which starts anew after this many.
const WALK: usize = 1 << 10;
const STEPS: usize = 256;

pub struct Msm;

#[derive(Clone, PartialEq)]
pub struct Terms {
    pub size: u64,
}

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
            buffers: "input0 holds points as x and y in Montgomery form, with (0, 0) for the identity, and input1 \
                canonical scalars. msm_collect leaves each window's sum as x, y, zz and zzz, lowest first, and \
                the host adds those up. A window has one bit more than the fourth argument of msm_clear.",
        }
    }

    fn keys(&self) -> Vec<Key> {
        vec![scalars::size_key(1 << 12), Pippenger::window_key(false)]
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        Ok(Box::new(Terms { size: settings.parse("size")? }))
    }

    fn checks(&self, _: &DeviceInfo) -> Vec<Check> {
        let random = Terms { size: 1501 }.random_inputs(1);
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
            Check::new(name, Terms { size: size as u64 }, inputs)
                .under([Tuning::default()].into_iter().chain(windows))
        });
        checks.into()
    }
}

impl Problem for Terms {
    fn layout(&self) -> Layout {
        let input_bytes = [POINT_BYTES, SCALAR_BYTES].map(|bytes| self.size * bytes as u64).into();
        Layout { input_bytes, records: 1, record_bytes: POINT_BYTES, items: self.size }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let mut plan = Plan::default();
        let scalars = Rows {
            sides: [1, 1, self.size],
            rows: 1,
            columns: self.size,
            entry_bits: scalars::ANY,
        };
        let sums = Pippenger::new(&mut plan, tuning, device, MOST_SCRATCH_BYTES).add(
            &mut plan,
            (Arg::Input(1), &scalars),
            Arg::Input(0),
            None,
        );
        // One chain of 255 doublings is quicker on the host.
        plan.host = Some(Arc::new(move |steps| {
            let total = sums.run(steps)?.iter().rev().fold(G1Projective::ZERO, |above, window| {
                (0..sums.window).fold(above, |point, _| point.double()) + window
            });
            steps.write(Arg::Output, &point_block(&[total.into_affine()]))
        }));
        Ok(plan)
    }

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

    fn reference(&self, inputs: &[&[u8]], output: &mut [u8]) {
        write_points(
            &[host_msm(&read_points(inputs[0]), &read_scalars(inputs[1])).into_affine()],
            output,
        );
    }

    fn reference_library(&self) -> &'static str {
        "arkworks"
    }

    fn reference_cost(&self) -> Duration {
        Duration::from_micros(12 * self.size + 500)
    }

    fn expected_record(&self, _: u64, inputs: &[&[u8]], _: &[u8], record: &mut [u8]) {
        self.reference(inputs, record);
    }
}
