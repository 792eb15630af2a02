use ark_bls12_381::Fq;
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{BigInteger, PrimeField};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};

use super::{on_host::OnHost, *};
use crate::{
    Block, Error,
    curve::G1Affine,
    device::{Backend, DeviceInfo},
    ops::{curve::encoding::scalar_block, transcript::to_bytes},
    runtime::{Operation, Tuning},
};

struct Proved {
    shape: Shape,
    tensors: [Vec<Fr>; 3],
    commitments: [Commitment; 2],
    proof: Proof,
}

fn proved([batch, m, n, k]: [usize; 4], seed: u64, hiding: bool) -> Proved {
    let shape = Shape::new(batch, m, n, k).unwrap();
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    let mut entry = || match seed.is_multiple_of(2) {
        true => Fr::from_le_bytes_mod_order(&rng.random::<[u8; 32]>()),
        false => Fr::from(rng.random_range(-256..256)),
    };
    let [a, b] = [0, 1].map(|factor| Vec::from_iter((0..shape.sizes()[factor]).map(|_| entry())));
    let c = product(shape, &a, &b).unwrap();
    let (commitments, proof) = prove_either(shape, [&a, &b, &c], hiding).unwrap();
    Proved { shape, tensors: [a, b, c], commitments, proof }
}

fn prove_either(
    shape: Shape,
    [a, b, c]: [&[Fr]; 3],
    hiding: bool,
) -> Result<([Commitment; 2], Proof)> {
    let engine = &Engine::open("cpu")?;
    match hiding {
        true => prove(engine, shape, a, b, c, [Blinding::Fresh; 2])
            .map(|proved| (proved.commitments, proved.proof)),
        false => prove_non_hiding(engine, shape, a, b, c),
    }
}

impl Proved {
    fn check(&self, proof: &Proof) -> Result<()> {
        verify(self.shape, &self.commitments[0], &self.commitments[1], &self.tensors[2], proof)
    }
}

fn is_rejected(outcome: Result<()>) -> bool {
    matches!(outcome, Err(Error::Rejected(_)))
}

/// The shapes' first rounds are over the batch, over n, and missing.
#[test]
fn the_prover_refuses_a_c_that_is_not_the_product() {
    for (sides, hiding) in [([3, 2, 3, 2], true), ([1, 2, 3, 2], true), ([1, 2, 1, 2], false)] {
        let Proved { shape, tensors: [a, b, mut c], .. } = proved(sides, 2, hiding);
        c[3] += Fr::from(1);
        let error = prove_either(shape, [&a, &b, &c], hiding).unwrap_err();
        assert!(error.to_string().contains("not the product"), "{error}");
    }
}

#[test]
fn every_changed_message_is_rejected() {
    change_every_message([3, 2, 3, 2], false);
    change_every_message([3, 2, 3, 2], true);
    change_every_message([1, 1, 2, 1], true);
}

fn change_every_message(sides: [usize; 4], hiding: bool) {
    let honest = proved(sides, 1, hiding);
    honest.check(&honest.proof).unwrap();
    let bytes = honest.proof.to_bytes();
    let masks = honest.proof.hiding.as_ref().map_or(0, |hiding| hiding.masks.len());
    let points_start = bytes.len() - 48 * (4 * honest.proof.opening_rounds.len() + masks);
    let scalars = (if hiding { 8 } else { 0 }..points_start).step_by(32);
    for start in scalars.chain((points_start..bytes.len()).step_by(48)) {
        let other = if start < points_start {
            to_bytes(&[Fr::from(7)])
        } else {
            to_bytes(&[G1Affine::generator()])
        };
        let changed = [&bytes[..start], &other, &bytes[start + other.len()..]].concat();
        assert!(
            is_rejected(honest.check(&Proof::from_bytes(honest.shape, &changed).unwrap())),
            "byte {start}"
        );
    }
}

#[test]
fn another_statement_is_rejected() {
    change_the_statement(false);
    change_the_statement(true);
}

fn change_the_statement(hiding: bool) {
    let (Proved { shape, tensors: [a, b, c], commitments: [to_a, to_b], proof }, other) =
        (proved([2, 3, 3, 3], 1, hiding), proved([2, 3, 3, 3], 3, hiding));
    for index in 0..c.len() {
        let mut changed = c.clone();
        changed[index] += Fr::from(1);
        assert!(is_rejected(verify(shape, &to_a, &to_b, &changed, &proof)));
        assert!(prove_either(shape, [&a, &b, &changed], hiding).is_err());
    }
    for [first, second] in
        [[&other.commitments[0], &to_b], [&to_a, &other.commitments[1]], [&to_b, &to_a]]
    {
        assert!(is_rejected(verify(shape, first, second, &c, &proof)));
    }
    assert!(is_rejected(verify(Shape::new(2, 3, 4, 3).unwrap(), &to_a, &to_b, &c, &proof)));
    for (wrong, cause) in [([2, 3, 9, 3], "another shape"), ([2, 3, 3, 4], "C has 18 entries")] {
        let shape = Shape::new(wrong[0], wrong[1], wrong[2], wrong[3]).unwrap();
        assert!(verify(shape, &to_a, &to_b, &c, &proof).unwrap_err().to_string().contains(cause));
    }
    assert!(Shape::new(1, 0, 1, 1).is_err() && Shape::new(usize::MAX, 2, 2, 2).is_err());
}

/// The prover commits to tensors with a fourth term in each sum, and claims that n is 3.
#[test]
fn a_false_c_that_the_padding_backs_is_rejected() {
    let (wide, shape) = (proved([2, 2, 4, 2], 2, false), Shape::new(2, 2, 3, 2).unwrap());
    let blocks = wide.tensors.each_ref().map(|tensor| scalar_block(tensor));
    let views = Block::views(&blocks);
    let mut cheat = OnHost { shape, ..OnHost::new(wide.shape, &views) };
    let blinds = blinds::Blinds::expand(shape, &[[1; 32], [2; 32], [3; 32]]);
    let ([to_a, to_b], proof) = prover::prove(shape, &mut cheat, Some(&blinds), None).unwrap();
    assert!(is_rejected(verify(shape, &to_a, &to_b, &wide.tensors[2], &proof)));
    let ([to_a, to_b], mut proof) = prover::prove(shape, &mut cheat, None, None).unwrap();
    assert!(is_rejected(verify(shape, &to_a, &to_b, &wide.tensors[2], &proof)));

    // With rounds that all add up, it is the selector's value that gives it away.
    let mut transcript = protocol::begin(shape, &blocks[2], false);
    let challenges = protocol::Challenges::draw(&mut transcript, shape, [&to_a, &to_b], None);
    let (folds, points) = (prover::Fold::reductions(shape), [&challenges.m, &challenges.k]);
    use crate::ops::sumcheck::{ROUND, polynomials::*};
    let at = transcript.round(ROUND, &proof.batch_rounds[0]);
    let mut vectors = [0, 1].map(|side| {
        fold(
            &prover::Tensors::fold(&mut cheat, folds[side], &weights(points[side])).unwrap(),
            4,
            at,
        )
    });
    for round in &mut proof.inner_rounds {
        let [constant, linear, leading] = round_polynomial(&vectors[0], &vectors[1], 1, None);
        *round = [constant, linear, leading, 0.into()];
        let at = transcript.round(ROUND, round);
        vectors = vectors.map(|vector| fold(&vector, 1, at));
    }
    proof.values = vectors.map(|vector| vector[0]);
    assert!(
        verify(shape, &to_a, &to_b, &wide.tensors[2], &proof)
            .unwrap_err()
            .to_string()
            .contains("does not end in")
    );
}

/// The files hold what release 0.1.0 made of these tensors.
#[test]
fn a_proof_of_format_1_still_loads_and_verifies() {
    let shape = Shape::new(3, 9, 21, 5).unwrap();
    let [a, b] = [(0, 37), (1, 101)].map(|(side, step)| {
        Vec::from_iter((0..shape.sizes()[side]).map(|i| Fr::from((i * step) as i8)))
    });
    let read = |name| {
        std::fs::read(format!("{}/tests/proof_1/{name}.bin", env!("CARGO_MANIFEST_DIR"))).unwrap()
    };
    let commitments = [(Factor::A, "a"), (Factor::B, "b")]
        .map(|(factor, name)| Commitment::from_bytes(shape, factor, &read(name)).unwrap());
    let (c, proof) =
        (product(shape, &a, &b).unwrap(), Proof::from_bytes(shape, &read("proof")).unwrap());
    verify(shape, &commitments[0], &commitments[1], &c, &proof).unwrap();
    assert_eq!(prove_either(shape, [&a, &b, &c], false).unwrap(), (commitments, proof));
}

#[test]
fn bad_bytes_are_errors() {
    let Proved { shape, commitments: [to_a, _], proof, .. } = proved([1, 2, 2, 2], 1, false);
    let bytes = proof.to_bytes();
    assert_eq!(Commitment::from_bytes(shape, Factor::A, &to_a.to_bytes()).unwrap(), to_a);
    assert!((0..bytes.len()).all(|length| Proof::from_bytes(shape, &bytes[..length]).is_err()));
    assert!(Proof::from_bytes(shape, &[&bytes[..], &[0]].concat()).is_err());
    assert!(
        Proof::from_bytes(shape, &[&Fr::MODULUS.to_bytes_le(), &bytes[32..]].concat()).is_err()
    );

    let compressed = |x: Vec<u8>, flags: u8| [&[x[0] | flags], &x[1..]].concat();
    let on_curve = |x: u8| G1Affine::get_point_from_x_unchecked(x.into(), false);
    let outside_subgroup = (1..).find_map(on_curve).unwrap();
    assert!(!outside_subgroup.mul_bigint(Fr::MODULUS).into_affine().is_zero());
    let off_curve =
        Fq::from((1..).find(|&x| on_curve(x).is_none()).unwrap()).into_bigint().to_bytes_be();
    for point in [
        to_bytes(&[outside_subgroup]),
        compressed(off_curve.clone(), 0x80),
        compressed(Fq::MODULUS.to_bytes_be(), 0x80),
        compressed(off_curve, 0xc0),
        compressed(vec![0; 48], 0xe0),
        vec![0; 48],
    ] {
        assert!(Commitment::from_bytes(shape, Factor::A, &point).is_err());
        assert!(Proof::from_bytes(shape, &[&bytes[..bytes.len() - 48], &point].concat()).is_err());
    }
}

#[test]
fn the_prover_needs_at_most_three_times_the_tensors_beside_its_table() {
    let card = DeviceInfo::model_h100(Backend::Cuda);
    for ([batch, m, n, k], entry_bits) in [
        ([16, 256, 256, 256], 16),
        ([16, 256, 256, 256], 255),
        ([3, 129, 257, 65], 255),
        ([1, 1, (1 << 20) + 1, 1], 255),
        ([1, 1 << 20, 1, 1], 16),
    ] {
        let statement = Statement {
            shape: Shape::new(batch, m, n, k).unwrap(),
            entry_bits,
            hiding: true,
            checks_c: false,
        };
        let scratch: usize =
            statement.plan(&Tuning::default(), &card).unwrap().scratch.iter().sum();
        let layout = statement.layout();
        assert!(
            scratch as u64 + layout.output_bytes() <= 2 * layout.input_bytes.iter().sum::<u64>(),
            "{:?}",
            statement.shape
        );
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(24))]

    #[test]
    fn honest_proofs_of_any_shape_pass_through_bytes(sides in [1..6usize, 1..6, 1..10, 1..6], seed in 0..100u64, hiding: bool) {
        let honest = proved(sides, seed, hiding);
        let (c, [_, m, n, k]) = (&honest.tensors[2], sides);
        let last: Fr = (0..n).map(|j| honest.tensors[0][(sides[0] * m - 1) * n + j] * honest.tensors[1][((sides[0] - 1) * n + j) * k + k - 1]).sum();
        prop_assert_eq!(c.last(), Some(&last));
        prop_assert!(honest.check(&Proof::from_bytes(honest.shape, &honest.proof.to_bytes()).unwrap()).is_ok());
    }
}
