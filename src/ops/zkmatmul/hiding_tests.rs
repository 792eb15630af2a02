//! Two witnesses of one product give the same bytes under shifted blinds. The shift is a bijection,
//! so under uniform blinds the bytes do not depend on the witness.

use std::sync::Arc;

use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::Field;

use super::{
    blinds::Blinds,
    on_host::OnHost,
    prover::{Fold, Tensors},
    shape::FACTORS,
    *,
};
use crate::{
    Block,
    ops::{
        curve::{G1Affine, Generators, opening::expand},
        sumcheck::polynomials::inner_product,
    },
};

/// Provers whose generators have known logarithms to the base of the blinding generator.
struct Simulator {
    shape: Shape,
    logarithms: Vec<Fr>,
    generators: Arc<Generators>,
}

type Witness = [Block; 3];

impl Simulator {
    fn new(shape: Shape) -> Self {
        let logarithms = expand(&[9; 32], shape.columns() as usize + 1).to_vec();
        let base = G1Affine::generator();
        let points = logarithms.iter().map(|logarithm| (base * logarithm).into_affine()).collect();
        Self { shape, logarithms, generators: Generators::new(points, base).into() }
    }

    fn prove(&self, witness: &Witness, blinds: &Blinds) -> ([Commitment; 2], Proof) {
        let views = Block::views(witness);
        let generators = self.generators.clone();
        let mut tensors = OnHost { generators, ..OnHost::new(self.shape, &views) };
        prover::prove(self.shape, &mut tensors, Some(blinds), None).unwrap()
    }

    /// The logarithms of all the commitments, before their blinds.
    fn unblinded(&self, witness: &Witness, blinds: &Blinds) -> [Vec<Fr>; 3] {
        let [a, b] = FACTORS.map(|factor| {
            let rows = self.shape.rows(factor);
            let entries = crate::ops::curve::encoding::read_scalars(&witness[factor as usize]);
            let entry = |index| rows.place(index).map_or_default(|place| entries[place]);
            Vec::from_iter((0..rows.rows * rows.columns).map(entry))
        });
        [a, b, blinds.mask_rows(self.shape).to_vec()].map(|entries| {
            let rows = entries.chunks(self.shape.columns() as usize);
            rows.map(|row| inner_product(row, &self.logarithms)).collect()
        })
    }

    /// The blinds under which the second witness should give what the first gives.
    fn shift(&self, [first, second]: [&Witness; 2], blinds: &Blinds) -> Blinds {
        let (shape, mut shifted) = (self.shape, blinds.clone());
        let (commitments, proof) = self.prove(first, blinds);
        let (challenges, _) =
            verifier::check_rounds(shape, commitments.each_ref(), &first[2], &proof).unwrap();
        let inverse = challenges.product.unwrap().inverse().unwrap();
        for (mask, fold) in shifted.row_masks.iter_mut().zip(Fold::of_rows(shape)) {
            let [_, weights] = challenges.opening_weights(shape, fold.factor);
            let [old, new] = [first, second].map(|witness| {
                OnHost::new(shape, &Block::views(witness)).fold(fold, &weights).unwrap()
            });
            (0..mask.len())
                .for_each(|column| mask[column] += (old[column] - new[column]) * inverse);
        }
        // Each pass mends the pad of one more round, whose challenge is then the first proof's.
        let (wanted, target) = (proof.coefficients(), self.unblinded(first, blinds));
        for _ in 0..=wanted.len() {
            let now = self.unblinded(second, &shifted);
            for side in 0..3 {
                let rows = 0..now[side].len();
                let blind =
                    |row: usize| blinds.of_rows[side][row] + target[side][row] - now[side][row];
                shifted.of_rows[side] = rows.map(blind).collect();
            }
            let found = self.prove(second, &shifted).1.coefficients();
            let Some(place) = (0..wanted.len()).find(|&place| found[place] != wanted[place]) else {
                break;
            };
            let change = wanted[place] - found[place];
            shifted.pad[place] += change;
            shifted.pad_mask[place] -= challenges.pad.unwrap() * change;
        }
        shifted
    }
}

/// A product, and the same one from factors whose inner dimension is reversed and scaled.
fn two_witnesses(shape: Shape) -> [Witness; 2] {
    let [a, b] = [0, 1].map(|side| expand(&[side as u8 + 1; 32], shape.sizes()[side]).to_vec());
    let (n, k) = (shape.n as usize, shape.k as usize);
    let scale = |inner: usize| Fr::from(3 + (inner % n) as u64);
    let other_a = a.chunks(n).flat_map(|row| row.iter().rev()).enumerate();
    let other_b = b.chunks(n * k).flat_map(|matrix| matrix.chunks(k).rev().flatten()).enumerate();
    let other_a = other_a.map(|(index, entry)| *entry * scale(index)).collect();
    let other_b = other_b.map(|(index, entry)| *entry / scale(index / k)).collect();
    let c = product(shape, &a, &b).unwrap();
    [[a, b], [other_a, other_b]].map(|[a, b]| {
        assert_eq!(product(shape, &a, &b).unwrap(), c);
        [&a, &b, &c].map(|tensor| scalar_block(tensor))
    })
}

/// Returns the places, among all the blinds, of those that the two witnesses share.
fn check_hiding([batch, m, n, k]: [usize; 4]) -> Vec<usize> {
    let shape = Shape::new(batch, m, n, k).unwrap();
    let (simulator, [first, second]) = (Simulator::new(shape), two_witnesses(shape));
    let mut blinds = Blinds::expand(shape, &[[3; 32], [4; 32], [5; 32]]);
    let (seen, shifted) =
        (simulator.prove(&first, &blinds), simulator.shift([&first, &second], &blinds));
    assert_eq!(simulator.prove(&second, &shifted), seen);

    // A blind that the prover left out could not be shifted, so each shift must matter.
    let unshifted = Vec::from_iter(blinds.lists().flatten().map(|blind| *blind));
    let is_shared = |&place: &usize| {
        let mut partly = shifted.clone();
        let blind = partly.lists().flatten().nth(place).unwrap();
        let is_shared = std::mem::replace(blind, unshifted[place]) == unshifted[place];
        assert!(is_shared || simulator.prove(&second, &partly) != seen, "blind {place}");
        is_shared
    };
    (0..unshifted.len()).filter(is_shared).collect()
}

#[test]
fn two_witnesses_give_one_transcript_and_every_blind_is_needed() {
    // There are 8 blinds of rows, 8 entries of row masks, and a pad and its mask of 7 each. The first
    // round's cubic coefficient is 0 for any witness, since n has no padding.
    assert_eq!(check_hiding([1, 2, 2, 2]), [19, 26]);
}

#[test]
fn batches_and_padded_shapes_hide() {
    for sides in [[1, 1, 1, 1], [2, 1, 3, 1]] {
        check_hiding(sides);
    }
}

#[test]
fn kept_openings_prove_many_products_and_no_other_tensor() {
    let (engine, shape) = (&Engine::open("cpu").unwrap(), Shape::new(1, 1, 2, 1).unwrap());
    let [a, other_a, b] = [[2, -3], [1, 4], [5, 7]].map(|tensor| tensor.map(Fr::from));
    let (to_b, opening) = commit(engine, shape, Factor::B, &b).unwrap();
    assert_ne!(commit(engine, shape, Factor::B, &b).unwrap().0, to_b);
    assert_eq!(format!("{opening:?}"), "Opening { .. }");
    let bytes = opening.to_bytes();
    assert!((0..bytes.len()).all(|length| Opening::from_bytes(&bytes[..length]).is_err()));
    let opening = Opening::from_bytes(&bytes).unwrap();
    let blinding = [Blinding::None, Blinding::Kept(&opening)];
    let proofs = [a, a, other_a].map(|a| {
        let c = product(shape, &a, &b).unwrap();
        let proof = prove(engine, shape, &a, &b, &c, blinding).unwrap().proof;
        let to_a = commit_non_hiding(engine, shape, Factor::A, &a).unwrap();
        verify(shape, &to_a, &to_b, &c, &proof).unwrap();
        proof
    });
    assert!(proofs[0].is_hiding() && proofs[0] != proofs[1]);
    let c = product(shape, &a, &other_a).unwrap();
    let error = prove(engine, shape, &a, &other_a, &c, blinding).unwrap_err();
    assert!(error.to_string().contains("the opening for B belongs to another tensor"));
}
