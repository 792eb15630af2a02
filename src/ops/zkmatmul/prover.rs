//! The prover's side of the protocol, over whatever holds the tensors.

use ark_ff::{AdditiveGroup, Field};

use super::{
    Commitment, Factor, Proof, Shape,
    blinds::{Blinds, padded},
    proof::Hiding,
    protocol::{Challenges, OPENING_ROUND, Selector, VALUES, batch_claim, halve, split_shares},
    shape::FACTORS,
};
use crate::{
    Error, Result,
    ops::{
        curve::{Fr, G1Affine},
        sumcheck::{
            ROUND, ends,
            polynomials::{fold, inner_product, pair, round_polynomial, variables, weights},
        },
        transcript::Transcript,
    },
};

/// Weighted sums of a padded factor, along its index's bits from `low_bits` to `high_bits`.
#[derive(Clone, Copy, PartialEq)]
pub struct Fold {
    pub factor: Factor,
    pub low_bits: usize,
    pub high_bits: usize,
    pub weights: u64,
    pub sums: u64,
}

impl Fold {
    /// Of A over m, and of B over k.
    pub fn reductions(shape: Shape) -> [Self; 2] {
        let ([m, n, k], sums) =
            ([shape.m, shape.n, shape.k].map(variables), shape.batch * shape.n.next_power_of_two());
        [
            Self { factor: Factor::A, low_bits: n, high_bits: n + m, weights: shape.m, sums },
            Self { factor: Factor::B, low_bits: 0, high_bits: k, weights: shape.k, sums },
        ]
    }

    /// Of each factor over the rows of its commitment.
    pub fn of_rows(shape: Shape) -> [Self; 2] {
        let low_bits = shape.rounds()[2];
        FACTORS.map(|factor| Self {
            factor,
            low_bits,
            high_bits: low_bits,
            weights: shape.rows(factor).rows,
            sums: shape.columns(),
        })
    }
}

/// The steps whose work grows with the tensors, or is on the curve.
pub trait Tensors {
    /// The commitments to A, to B and, with blinds, to the masks. The transcript has absorbed the
    /// shape and C.
    fn commit(&mut self, blinds: Option<&Blinds>) -> Result<([Vec<G1Affine>; 3], Transcript)>;

    fn fold(&mut self, fold: Fold, weights: &[Fr]) -> Result<Vec<Fr>>;

    /// Four rows' sums over the generators, of which the last carries inner products.
    fn commit_to_four(&mut self, rows: &[Fr]) -> Result<[G1Affine; 4]>;

    fn end_stage(&mut self, _name: &'static str) {}
}

/// With blinds, the commitments are hiding and the proof is zero-knowledge. Given C as canonical
/// scalars, it makes sure that C is the product.
pub fn prove(
    shape: Shape,
    tensors: &mut dyn Tensors,
    blinds: Option<&Blinds>,
    c: Option<&[u8]>,
) -> Result<([Commitment; 2], Proof)> {
    let ([to_a, to_b, masks], mut transcript) = tensors.commit(blinds)?;
    let (commitments, to_masks) = ([to_a, to_b].map(Commitment), blinds.map(|_| &masks[..]));
    let mut challenges = Challenges::draw(&mut transcript, shape, commitments.each_ref(), to_masks);
    tensors.end_stage("commit");

    let [over_m, over_k] = Fold::reductions(shape);
    let mut vectors = [
        tensors.fold(over_m, &weights(&challenges.m)[..shape.m as usize])?,
        tensors.fold(over_k, &weights(&challenges.k)[..shape.k as usize])?,
    ];
    tensors.end_stage("reduce");

    let (mut proof, stride) = (Proof::default(), shape.n.next_power_of_two() as usize);
    let mut pad = blinds.map_or(&[][..], |blinds| &blinds.pad);
    let mut next_pad = |count| pad.split_off(..count).unwrap_or_default();
    // The product's value at C's point, which the first polynomial shows.
    let mut claim = None;
    for round in 0..challenges.batch_of_c.len() {
        let scale = weights(&challenges.batch_of_c[round + 1..]);
        let polynomial = round_polynomial(&vectors[0], &vectors[1], stride, Some(&scale));
        claim.get_or_insert_with(|| batch_claim(&polynomial, challenges.batch_of_c[0]));
        let polynomial = padded(polynomial, next_pad(3));
        let challenge = transcript.round(ROUND, &polynomial);
        vectors = vectors.map(|vector| fold(&vector, stride, challenge));
        challenges.batch.push(challenge);
        proof.batch_rounds.push(polynomial);
    }
    tensors.end_stage("batch_rounds");

    let mut selector = Selector::new(shape);
    while vectors[0].len() > 1 {
        let polynomial = selected_polynomial(&vectors, &selector);
        claim.get_or_insert_with(|| ends(&polynomial));
        let polynomial = padded(polynomial, next_pad(4));
        let challenge = transcript.round(ROUND, &polynomial);
        vectors = vectors.map(|vector| fold(&vector, 1, challenge));
        selector.fold(challenge);
        challenges.n.push(challenge);
        proof.inner_rounds.push(polynomial);
    }
    proof.values = vectors.map(|vector| vector[0]);
    let claim = claim.unwrap_or(proof.values[0] * proof.values[1]);
    tensors.end_stage("inner_rounds");

    let weights = FACTORS.map(|factor| challenges.opening_weights(shape, factor));
    let [of_a, of_b] = Fold::of_rows(shape);
    let mut rows = [tensors.fold(of_a, &weights[0][1])?, tensors.fold(of_b, &weights[1][1])?];
    if let Some(blinds) = blinds {
        let mut hiding = Hiding { masks, ..Hiding::default() };
        let (opened, sent) = ((&mut rows, &weights), (&mut proof, &mut hiding));
        blinds.mask_openings(shape, opened, &mut challenges, &mut transcript, sent);
        proof.hiding = Some(hiding);
    }
    let sides = rows.into_iter().zip(weights).map(|(row, [of_columns, _])| (row, of_columns));
    // The opening mostly waits for a device, which leaves the cores free to evaluate C.
    let mut is_product = true;
    rayon::in_place_scope(|scope| {
        if let Some(c) = c {
            let (is_product, challenges) = (&mut is_product, &challenges);
            scope.spawn(move |_| *is_product = challenges.value_of_c(shape, c) == claim);
        }
        open(shape, tensors, sides.collect(), &mut transcript, &mut proof)
    })?;
    tensors.end_stage("open");
    match is_product {
        true => Ok((commitments, proof)),
        false => Err(Error::Input("C is not the product of A and B".into())),
    }
}

/// The sum of selector times a times b. Only the selector's last pair makes it cubic.
fn selected_polynomial(vectors: &[Vec<Fr>; 2], selector: &Selector) -> [Fr; 4] {
    let [a, b] =
        vectors.each_ref().map(|vector| pair(vector, 1, (selector.length as usize - 1) / 2));
    let (last, [low, high]) = (round_polynomial(&a, &b, 1, None), selector.last_pair());
    let mut polynomial = [Fr::ZERO; 4];
    for (degree, coefficient) in
        round_polynomial(&vectors[0], &vectors[1], 1, None).into_iter().enumerate()
    {
        polynomial[degree] += coefficient + (low - Fr::ONE) * last[degree];
        polynomial[degree + 1] += (high - low) * last[degree];
    }
    polynomial
}

/// Two inner-product arguments (Bünz et al., 2018) with the same challenges, each for a row and its
/// weights. The generators are never folded, so that each round's points are sums over the first ones.
fn open(
    shape: Shape,
    tensors: &mut dyn Tensors,
    mut sides: Vec<(Vec<Fr>, Vec<Fr>)>,
    transcript: &mut Transcript,
    proof: &mut Proof,
) -> Result<()> {
    let (scale, mut shares) = (transcript.round(VALUES, &proof.values), vec![Fr::ONE]);
    for _ in 0..shape.rounds()[2] {
        let mut rows = Vec::new();
        for (row, weights) in &sides {
            let half = row.len() / 2;
            for (own, other) in [(0, half), (half, 0)] {
                let values = &row[own..][..half];
                for share in &shares {
                    let start = rows.len();
                    rows.resize(start + row.len(), Fr::ZERO);
                    rows[start + other..]
                        .iter_mut()
                        .zip(values)
                        .for_each(|(place, value)| *place = share * value);
                }
                rows.push(scale * inner_product(values, &weights[other..]));
            }
        }
        let points = tensors.commit_to_four(&rows)?;
        let challenge = transcript.round(OPENING_ROUND, &points);
        let inverse = challenge.inverse().unwrap_or_default();
        for (row, weights) in &mut sides {
            halve(row, challenge);
            halve(weights, inverse);
        }
        shares = split_shares(&shares, inverse);
        proof.opening_rounds.push(points);
    }
    proof.opened = [0, 1].map(|side| sides[side].0[0]);
    Ok(())
}
