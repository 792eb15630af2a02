//! Sums on both curves, through the library and `compute`.

mod common;

use std::iter::successors;

use ark_ec::{AffineRepr, CurveGroup, short_weierstrass::Affine};
use ark_ff::PrimeField;
use fieldbench::{
    DeviceBuffer, Engine, Error, Tuning,
    curve::{self, Bases, Bls12_381, Bn254, Curve, bn254},
    device::DeviceInfo,
};
use proptest::prelude::*;

/// The first multiples of the generator, from the identity on.
fn multiples<C: Curve>(count: usize) -> Vec<Affine<C>> {
    let next = |&point: &Affine<C>| Some((point + Affine::generator()).into_affine());
    successors(Some(Affine::identity()), next).take(count).collect()
}

/// The sum from the points' logarithms, which takes no MSM.
fn expected<C: Curve>(terms: impl Iterator<Item = (u64, C::ScalarField)>) -> Affine<C> {
    let total: C::ScalarField = terms.map(|(log, scalar)| scalar * C::ScalarField::from(log)).sum();
    (Affine::generator() * total).into_affine()
}

fn powers<F: PrimeField>(count: usize) -> Vec<F> {
    let base = F::from_le_bytes_mod_order(&[0xa7; 31]);
    successors(Some(base), |&power| Some(power * base)).take(count).collect()
}

fn assert_bases_serve_many_sums<C: Curve>(engine: &Engine) {
    let (points, scalars) = (multiples::<C>(20), powers::<C::ScalarField>(21));
    let words = Vec::from_iter(scalars[1..].iter().map(|scalar| scalar.into_bigint().0));
    let resident = DeviceBuffer::upload(engine, &words).unwrap();
    let of_resident = expected((0..).zip(scalars[1..].iter().copied()));
    let uploaded = DeviceBuffer::upload(engine, &points).unwrap();
    assert_eq!(curve::device::msm::<C>(engine, &uploaded, &resident).unwrap(), of_resident);
    for bases in [Bases::upload(engine, &points), Bases::precompute(engine, &points)] {
        let bases = bases.unwrap();
        assert_eq!(bases.len(), 20);
        for length in [20, 7, 0] {
            let scalars = &scalars[..length];
            assert_eq!(bases.msm(scalars).unwrap(), expected((0..).zip(scalars.iter().copied())));
        }
        assert_eq!(bases.msm_resident(&resident).unwrap(), of_resident);
        let error = bases.msm(&scalars).unwrap_err().to_string();
        common::assert_contains(&error, "21 scalars are too many for 20 bases");
    }
}

#[test]
fn bases_serve_many_sums() {
    let (engine, cpu) = (&common::engines()[0], Engine::open("cpu").unwrap());
    assert_bases_serve_many_sums::<Bn254>(engine);
    assert_bases_serve_many_sums::<Bls12_381>(&cpu);
    assert!(Bases::<Bn254>::precompute(engine, &[]).unwrap().is_empty());

    let foreign = DeviceBuffer::upload(&cpu, &[[1, 0, 0, 0]]).unwrap();
    let bases = Bases::upload(engine, &multiples::<Bn254>(1)).unwrap();
    assert!(matches!(bases.msm_resident(&foreign), Err(Error::OtherEngine)));
    let bad_window = engine.with_tuning(Tuning::default().with("window", "0"));
    let refused = Bases::precompute(&bad_window, &multiples::<Bn254>(1));
    assert!(matches!(refused, Err(Error::InvalidSetting { .. })));
}

#[test]
fn a_sum_goes_through_in_parts_on_a_device_with_little_memory() {
    let (few, scalars) = (multiples::<Bn254>(7), powers::<bn254::Fr>(5001));
    let points = Vec::from_iter(few.iter().copied().cycle().take(scalars.len()));
    let sum = expected((0..7).cycle().zip(scalars.iter().copied()));
    let device = DeviceInfo { memory_bytes: 16 << 20, ..common::opencl().device().clone() };
    let problem = common::problem("msm", &[("size", "5001"), ("curve", "bn254")]);
    let launches = problem.plan(&Tuning::default(), &device).unwrap().launches;
    assert_eq!(launches.iter().filter(|launch| launch.kernel == "msm_accumulate").count(), 2);

    let engine = Engine::on(device).unwrap();
    assert_eq!(bn254::msm(&engine, &points, &scalars).unwrap(), sum);
    assert_eq!(Bases::precompute(&engine, &points).unwrap().msm(&scalars).unwrap(), sum);
}

#[test]
fn a_sum_stays_within_a_limit_on_memory() {
    let (few, scalars) = (multiples::<Bn254>(7), powers::<bn254::Fr>(5001));
    let points = Vec::from_iter(few.iter().copied().cycle().take(scalars.len()));
    let sum = expected((0..7).cycle().zip(scalars.iter().copied()));
    let engine = Engine::on(common::opencl().device().clone()).unwrap();
    let problem = common::problem("msm", &[("size", "5001"), ("curve", "bn254")]);
    let plan = problem.plan(&Tuning::default(), engine.device()).unwrap();
    let data_bytes = problem.layout().data_bytes();

    // Not even the points fit.
    engine.set_memory_limit(data_bytes[0] - 1);
    assert_eq!(bn254::msm(&engine, &points, &scalars).unwrap(), sum);

    engine.set_memory_limit(plan.device_bytes(&data_bytes) - 1);
    assert_eq!(Bases::upload(&engine, &points).unwrap().msm(&scalars).unwrap(), sum);

    engine.set_memory_limit(100);
    assert!(bn254::msm(&engine, &points, &scalars).unwrap_err().is_lack_of_memory());
}

/// Few points and few scalars make equal and opposite points meet at every level.
#[test]
fn sums_of_few_points_are_right_under_any_settings() {
    let (engine, few) = (&common::engines()[0], multiples::<Bn254>(4));
    let cpu = Engine::open("cpu").unwrap();
    let large = powers::<bn254::Fr>(2);
    let choices = [0.into(), 1.into(), (-1).into(), large[0], -large[0], large[1]];
    let terms = prop::collection::vec((0..4u64, 0..choices.len()), 1..80);
    proptest!(common::seeded_cases(24), |(terms in terms, window in 3..12u32, levels in 0..=6u32)| {
        let tuning = (Tuning::default().with("window", &window.to_string()))
            .with("affine_levels", &levels.to_string());
        let terms = terms.iter().map(|&(log, choice)| (log, choices[choice]));
        let (points, scalars): (Vec<_>, Vec<_>) =
            terms.clone().map(|(log, scalar)| (few[log as usize], scalar)).unzip();
        let sum = expected(terms);
        prop_assert_eq!(bn254::msm(&engine.with_tuning(tuning), &points, &scalars).unwrap(), sum);
        prop_assert_eq!(bn254::msm(&cpu, &points, &scalars).unwrap(), sum);
    });
}

#[test]
fn compute_prints_the_sum_and_refuses_what_is_not_a_term() {
    let on_bn254 = |input| common::compute("msm --set curve=bn254 --device cpu", input);
    // Twice the generator (1, 2), by the tangent rule.
    let twice = "1368015179489954701390400359078579693043519447331113978918064868415326638035 \
                 9918110051302171585080402603319702774565515993150576347155970296011118125764\n";
    assert_eq!(on_bn254("x,y,scalar\n1,2,1\n0,0,5\n1,2,0x1\n").out, twice);
    assert_eq!(on_bn254("1 2 0\n").out, "0 0\n");
    let (x, y) = curve::G1Affine::generator().xy().unwrap();
    let once = common::compute("msm --device cpu", &format!("{x} {y} 1\n"));
    assert_eq!(once.out, format!("{x} {y}\n"));

    let order = format!("1 2 {}\n", bn254::Fr::MODULUS);
    for (refused, cause) in [
        (on_bn254("1 2 1\n1 3 1\n"), "line 2: the point is not on the curve bn254"),
        (on_bn254(&order), "is not below the modulus"),
        (on_bn254("1 2\n"), "a record has 3 numbers"),
        (common::compute("msm --device cpu", "0 2 1\n"), "not in its subgroup"),
    ] {
        assert_ne!(refused.code, 0);
        common::assert_contains(&refused.messages, cause);
    }
}

/// The harness poisons working buffers between runs, which must spare the table.
#[test]
fn a_benchmark_keeps_its_precomputed_table() {
    let config = "[[bench]]\nworkload = 'msm'\nsize = 20\ncurve = 'bn254'\nprecompute = true\n\
                  work_group_size = 4";
    assert_eq!(common::Bench::new(&[]).verdicts(config), ["ok full: "]);
}
