//! The `msm` workload.

use std::{convert::identity, time::Duration};

use ark_ec::{
    AffineRepr, CurveGroup, PrimeGroup,
    scalar_mul::ScalarMul,
    short_weierstrass::{Affine, Projective},
};
use ark_ff::{AdditiveGroup, Field, PrimeField, Zero};
use bytemuck::cast_slice;
use parking_lot::Mutex;
use rand::RngExt;
use rayon::prelude::*;

use super::scalars;
use crate::{
    Block, Result,
    case::{
        About, Check, Job, Problem, Workload,
        integers::{parse_digits, print_lines, push_decimals},
        random::fill_records,
        records::Number,
    },
    device::DeviceInfo,
    ops::{
        curve::{
            Bls12_381, Bn254, Curve,
            encoding::{point_block, read_points, read_scalars, scalar_block, write_points},
            host_msm,
            msm::MultiScalarMul,
            pippenger::uses_tensor_cores,
            windows,
        },
        field,
    },
    runtime::{Key, Settings, Tuning},
};

/// Random points are made by walks, since a scalar multiplication for each would take longer than
/// the sum. A walk has this many points.
const WALK_LENGTH: usize = 1 << 10;

/// Each point of a walk is the one before it plus one of this many random points.
const STEPS: usize = 256;

/// The hash and the seed of the latest random points. The reference makes their logarithms from it.
static LATEST_POINTS: Mutex<Option<(blake3::Hash, u64)>> = Mutex::new(None);

pub struct Msm;

fn is_bn254(settings: &Settings) -> bool {
    settings.is("curve", |name: String| name == Bn254::NAME)
}

impl Workload for Msm {
    fn name(&self) -> &'static str {
        "msm"
    }

    fn about(&self) -> About {
        About {
            summary: "Multi-scalar multiplication on G1 of BLS12-381 or BN254",
            item: "term",
            sized_kernels: "msm_add_batches and msm_accumulate",
            records:
                "a term a line, as x, y and the scalar; prints x and y of the sum. The identity \
                is 0 0"
                    .into(),
            buffers: "input0 holds the points, each as x and y in Montgomery form, with (0, 0) for the \
                identity. A coordinate has 48 bytes (times 2^384) in bls12_381, and 32 (times 2^256) in \
                bn254. input1 holds canonical scalars of 32 bytes, and output the sum as one such point.",
        }
    }

    fn host_steps(&self) -> &'static str {
        "The last msm_reduce_bits leaves a node for each window, lowest first, of points as x, y, zz \
         and zzz. A window's sum is point 0 plus each point 2 + i times 2^(s + i), where s is \
         segment_bits of msm_reduce_buckets. Window w of n has the weight 2^floor(128 w / n). With \
         precompute there is one node, and msm_precompute is needed only once for the same points."
    }

    fn keys(&self) -> Vec<Key> {
        let precompute = "whether multiples of the points are made beforehand, outside the time";
        let own = [
            scalars::size_key(1 << 12),
            Key::word("curve", "the group", &[Bls12_381::NAME, Bn254::NAME]),
            Key::word("precompute", precompute, &["false", "true"]),
        ];
        own.into_iter().chain(windows::keys()).collect()
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        let (size, precompute) = (settings.parse("size")?, settings.is("precompute", identity));
        Ok(match is_bn254(settings) {
            true => Box::new(MultiScalarMul::<Bn254>::of_list(size, precompute)),
            false => Box::new(MultiScalarMul::<Bls12_381>::of_list(size, precompute)),
        })
    }

    fn compute(&self, job: Job<'_>) -> Result<()> {
        if is_bn254(job.settings) { compute::<Bn254>(job) } else { compute::<Bls12_381>(job) }
    }

    fn checks(&self, device: &DeviceInfo) -> Vec<Check> {
        checks::<Bls12_381>(device).into_iter().chain(checks::<Bn254>(device)).collect()
    }
}

fn parse_element<F: PrimeField>(number: Number<'_>) -> Result<F, String> {
    let (mut value, mut digits) = (F::BigInt::default(), Vec::new());
    let place: &mut [u32] = bytemuck::cast_slice_mut(value.as_mut());
    let parsed =
        parse_digits(number, place.len(), &mut digits).map(|own| place.copy_from_slice(own));
    (parsed.and_then(|()| F::from_bigint(value)))
        .ok_or_else(|| format!("{number} is not below the modulus {}", F::MODULUS))
}

/// The endomorphism that the kernels use is right only within G1.
fn parse_point<C: Curve>(x: Number<'_>, y: Number<'_>) -> Result<Affine<C>, String> {
    let point = Affine::<C>::new_unchecked(parse_element(x)?, parse_element(y)?);
    match () {
        () if point.x.is_zero() && point.y.is_zero() => Ok(Affine::identity()),
        () if !point.is_on_curve() => Err(format!("the point is not on the curve {}", C::NAME)),
        () if !point.is_in_correct_subgroup_assuming_on_curve() => {
            Err("the point is on the curve, but not in its subgroup G1".into())
        }
        () => Ok(point),
    }
}

fn compute<C: Curve>(mut job: Job<'_>) -> Result<()> {
    job.records.name_columns(["x", "y", "scalar"]);
    let terms = job.records.read(Some(3), |numbers, terms| {
        let point = parse_point::<C>(numbers[0], numbers[1])?;
        terms.push((point, parse_element::<C::ScalarField>(numbers[2])?));
        Ok(())
    })?;
    let (points, scalars): (Vec<_>, Vec<_>) = terms.into_iter().unzip();
    let precompute = job.settings.parse("precompute")?;
    let sum = MultiScalarMul::run_slices(job.engine, &points, &scalars, precompute)?;
    let (x, y) = sum.xy().unwrap_or_default();
    let words = [x.into_bigint().as_ref(), y.into_bigint().as_ref()].concat();
    print_lines(job.out, (cast_slice(&words), 4 * C::WORDS), |text, _, sum| {
        push_decimals(text, sum.chunks(2 * C::WORDS));
    })
}

/// Scalars whose halves are 0, 1 or as large as can be, with either sign.
fn extreme_halves<C: Curve>() -> Vec<C::ScalarField> {
    let [a, b, c, d] = C::SCALAR_DECOMP_COEFFS.map(|(_, size)| C::ScalarField::from(size));
    let half = |size: C::ScalarField| C::ScalarField::from(size.into_bigint() >> 1);
    let sizes = [0.into(), 1.into(), half(a + c), half(b + d)];
    let halves = Vec::from_iter(sizes.into_iter().flat_map(|size| [size, -size]));
    halves.iter().flat_map(|&low| halves.iter().map(move |&high| low + C::LAMBDA * high)).collect()
}

fn checks<C: Curve>(device: &DeviceInfo) -> Vec<Check> {
    let random = MultiScalarMul::<C>::of_list(701, false).random_inputs(1);
    let (points, drawn) =
        (read_points::<C>(&random[0]), read_scalars::<C::ScalarField>(&random[1]));
    let (p, q, zero_point) = (points[0], points[1], Affine::identity());
    let few = [p, p, -p, zero_point, q, -q, -q, C::endomorphism_affine(&p)];
    let (zero, one) = (C::ScalarField::ZERO, C::ScalarField::ONE);
    let mostly_bits = [one, zero, one, one, drawn[0], zero, -one];
    let cases: [(_, &[_], &[_], _); 11] = [
        ("one term", &points, &drawn, 1),
        ("random", &points, &drawn, 701),
        ("edge scalars", &points, &scalars::edges(), 161),
        ("extreme halves", &points, &extreme_halves::<C>(), 64),
        ("zero scalars", &points, &[zero], 40),
        ("skewed scalars", &points, &mostly_bits, 300),
        ("one bucket", &points, &drawn[..1], 701),
        ("one point and one scalar", &points[..1], &drawn[..1], 256),
        ("a point and its negative", &[p, -p], &drawn[..1], 64),
        ("only the identity", &[zero_point], &drawn, 40),
        ("equal, opposite and zero points", &few, &drawn[..3], 250),
    ];
    let tuning =
        |window, levels| Tuning::default().with("window", window).with("affine_levels", levels);
    // Part of a warp cannot use tensor cores.
    let without_tensor_cores = (uses_tensor_cores::<C>(&Tuning::default(), device))
        .then(|| Tuning::default().with(Key::GROUP_SIZE, "48"));
    let checks = cases.into_iter().flat_map(|(name, points, scalars, size)| {
        let inputs = vec![
            point_block(&Vec::from_iter(points.iter().copied().cycle().take(size))),
            scalar_block(&Vec::from_iter(scalars.iter().copied().cycle().take(size))),
        ];
        let check = |note, precompute| {
            let problem = MultiScalarMul::<C>::of_list(size as u64, precompute);
            Check::new(format!("{}, {name}{note}", C::NAME), problem, inputs.clone())
        };
        let tunings = [Tuning::default(), tuning("3", "4"), tuning("10", "0"), tuning("7", "1")];
        let tunings = tunings.into_iter().chain(without_tensor_cores.clone());
        let precomputed = (size < 300).then(|| check(", precomputed", true));
        let precomputed =
            precomputed.map(|check| check.under([Tuning::default(), tuning("9", "3")]));
        [check("", false).under(tunings)].into_iter().chain(precomputed)
    });
    checks.collect()
}

/// Random points whose discrete logarithms are known.
struct Walks<C: Curve> {
    steps: Vec<C::ScalarField>,
    starts: Vec<C::ScalarField>,
    /// The step that leads to each point.
    choices: Vec<u8>,
}

impl<C: Curve> Walks<C> {
    fn new(size: usize, seed: u64) -> Self {
        let count = (STEPS + size.div_ceil(WALK_LENGTH)) as u64;
        let mut steps = read_scalars(&random_scalars::<C>(count, (seed, 2)));
        let mut choices = vec![0u8; size];
        fill_records(&mut choices, 1, (seed, 0), |rng, choice| choice[0] = rng.random());
        Self { starts: steps.split_off(STEPS), steps, choices }
    }

    fn points(&self) -> Block {
        let steps = Projective::<C>::generator().batch_mul(&self.steps);
        let mut points = Block::zeroed(self.choices.len() * C::POINT_BYTES);
        let places = points.par_chunks_mut(WALK_LENGTH * C::POINT_BYTES);
        let walks = self.choices.par_chunks(WALK_LENGTH).zip(&self.starts);
        places.zip(walks).for_each(|(place, (choices, start))| {
            let mut point = Projective::<C>::generator() * start;
            let walk = choices.iter().map(|&choice| {
                point += steps[usize::from(choice)];
                point
            });
            write_points(&Projective::normalize_batch(&Vec::from_iter(walk)), place);
        });
        points
    }

    /// The sum of each point times its scalar, from its logarithm. That takes one multiplication
    /// of a point, and so shares no method with the kernels.
    fn sum(&self, scalars: &[C::ScalarField]) -> Projective<C> {
        let walks = self.choices.par_chunks(WALK_LENGTH).zip(&self.starts);
        let sums =
            walks.zip(scalars.par_chunks(WALK_LENGTH)).map(|((choices, &start), scalars)| {
                let mut logarithm = start;
                let terms = choices.iter().zip(scalars).map(|(&choice, scalar)| {
                    logarithm += self.steps[usize::from(choice)];
                    logarithm * scalar
                });
                terms.sum::<C::ScalarField>()
            });
        Projective::generator() * sums.sum::<C::ScalarField>()
    }
}

fn random_scalars<C: Curve>(count: u64, seed: (u64, usize)) -> Block {
    <C::Scalars as field::PrimeField>::FIELD.random_elements(count, seed)
}

fn hash(points: &[u8]) -> blake3::Hash {
    blake3::Hasher::new().update_rayon(points).finalize()
}

impl<C: Curve> Problem for MultiScalarMul<C> {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        let points = Walks::<C>::new(self.size as usize, seed).points();
        *LATEST_POINTS.lock() = Some((hash(&points), seed));
        vec![points, random_scalars::<C>(self.size, (seed, 1))]
    }

    fn reference_library(&self) -> &'static str {
        "fieldbench, on arkworks' fields"
    }

    /// Any points but the latest random ones go through arkworks' MSM.
    fn outside_reference(&self, inputs: &[&[u8]]) -> Option<Block> {
        let (scalars, latest) = (read_scalars(inputs[1]), *LATEST_POINTS.lock());
        let sum = match latest.filter(|&(known, _)| known == hash(inputs[0])) {
            Some((_, seed)) => Walks::<C>::new(scalars.len(), seed).sum(&scalars),
            None => host_msm(&read_points::<C>(inputs[0]), &scalars),
        };
        Some(point_block(&[sum.into_affine()]))
    }

    fn reference_cost(&self) -> Duration {
        Duration::from_micros(self.size * (C::WORDS * C::WORDS) as u64 / 6 + 500)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_is_arkworks_sum_for_random_points_and_for_others() {
        let problem = MultiScalarMul::<Bn254>::of_list(WALK_LENGTH as u64 + 3, false);
        let mut inputs = problem.random_inputs(7);
        for _ in 0..2 {
            let sum = host_msm(&read_points::<Bn254>(&inputs[0]), &read_scalars(&inputs[1]));
            let reference = problem.outside_reference(&Block::views(&inputs)).unwrap();
            assert_eq!(read_points::<Bn254>(&reference), [sum.into_affine()]);
            inputs[0].rotate_left(size_of::<[ark_bn254::Fq; 2]>());
        }
    }
}
