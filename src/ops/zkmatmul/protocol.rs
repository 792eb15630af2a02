//! What the prover and the verifier both work out.

use ark_ff::{AdditiveGroup, BigInt, Field};
use rayon::prelude::*;

use super::{Commitment, Factor, Shape};
use crate::ops::{
    curve::{Fr, G1Affine},
    sumcheck::{
        ends,
        polynomials::{evaluate, inner_product, variables, weights},
    },
    transcript::Transcript,
};

pub const VALUES: &[u8] = b"values";
pub const OPENING_ROUND: &[u8] = b"opening round";
pub const RESIDUALS: &[u8] = b"residuals";
pub const PAD_RESPONSE: &[u8] = b"pad response";

/// `c` is canonical scalars.
pub fn begin(shape: Shape, c: &[u8], hiding: bool) -> Transcript {
    let protocol = if hiding { b"fieldbench zkmatmul 2" } else { b"fieldbench zkmatmul 1" };
    let mut transcript = Transcript::new(protocol);
    transcript.absorb(b"shape", &[shape.batch, shape.m, shape.n, shape.k]);
    transcript.absorb_digest(b"C", c);
    transcript
}

/// The verifier's challenges. Each list has a coordinate for each variable of a dimension.
#[derive(Default)]
pub struct Challenges {
    /// These three are the point at which C is evaluated.
    pub batch_of_c: Vec<Fr>,
    pub m: Vec<Fr>,
    pub k: Vec<Fr>,
    /// These two come in the sumcheck's rounds.
    pub batch: Vec<Fr>,
    pub n: Vec<Fr>,
    /// In a hiding proof, the multiple of its mask that is added to an opened row.
    pub product: Option<Fr>,
    /// In a hiding proof, the multiple of the pad in the response.
    pub pad: Option<Fr>,
}

impl Challenges {
    /// Only a hiding proof has commitments to `masks`.
    pub fn draw(
        transcript: &mut Transcript,
        shape: Shape,
        commitments: [&Commitment; 2],
        masks: Option<&[G1Affine]>,
    ) -> Self {
        commitments
            .iter()
            .for_each(|commitment| transcript.absorb_digest(b"commitment", &commitment.to_bytes()));
        masks.inspect(|masks| transcript.absorb(b"masks", masks));
        let [batch_of_c, m, k] = [shape.batch, shape.m, shape.k]
            .map(|side| (0..variables(side)).map(|_| transcript.challenge(b"point")).collect());
        Self { batch_of_c, m, k, ..Self::default() }
    }

    /// By how much each of the sumcheck's equations fails, for polynomials with these coefficients
    /// that should lead from C's value `claim` to the `product` of the opened values.
    ///
    /// The residuals are linear in those three arguments, so they can be checked under a pad.
    pub fn residuals(
        &self,
        shape: Shape,
        mut coefficients: &[Fr],
        mut claim: Fr,
        product: Fr,
    ) -> Vec<Fr> {
        let mut next =
            |count| coefficients.split_off(..count).expect("the shape fixes the lengths");
        let (mut residuals, mut selector) = (Vec::new(), Selector::new(shape));
        for (&coordinate, &challenge) in self.batch_of_c.iter().zip(&self.batch) {
            let round = next(3);
            residuals.push(batch_claim(round, coordinate) - claim);
            claim = evaluate(round, challenge);
        }
        for &challenge in &self.n {
            let round = next(4);
            residuals.push(ends(round) - claim);
            claim = evaluate(round, challenge);
            selector.fold(challenge);
        }
        match self.product {
            None => residuals.push(selector.last * product - claim),
            Some(challenge) => {
                let round = next(3);
                residuals.push(selector.last * round[0] - claim);
                residuals.push(evaluate(round, challenge) - product);
            }
        }
        residuals
    }

    /// The value of C's polynomial here.
    pub fn value_of_c(&self, shape: Shape, c: &[u8]) -> Fr {
        // Taken as Montgomery forms, the entries give a sum's canonical form.
        let (rows, of_columns) =
            (bytemuck::cast_slice(c).par_chunks(shape.k as usize), weights(&self.k));
        let sums = rows.map(|row: &[[u64; 4]]| {
            let terms = row
                .iter()
                .zip(&of_columns)
                .map(|(&entry, weight)| Fr::new_unchecked(BigInt(entry)) * weight);
            Fr::new(terms.sum::<Fr>().0)
        });
        [(&self.m, shape.m), (&self.batch_of_c, shape.batch)].into_iter().fold(
            sums.collect::<Vec<_>>(),
            |values, (point, side)| {
                let weights = weights(point);
                values.par_chunks(side as usize).map(|row| inner_product(row, &weights)).collect()
            },
        )[0]
    }

    /// The weights of a factor's columns and of its rows, in its value here.
    pub fn opening_weights(&self, shape: Shape, factor: Factor) -> [Vec<Fr>; 2] {
        let (rows, column_variables) = (shape.rows(factor), shape.rounds()[2]);
        let mut point = match factor {
            Factor::A => [&self.n[..], &self.m, &self.batch].concat(),
            Factor::B => [&self.k[..], &self.n, &self.batch].concat(),
        };
        point.resize(point.len().max(column_variables), Fr::ZERO);
        let mut of_rows = weights(&point[column_variables..]);
        of_rows.truncate(rows.rows as usize);
        [weights(&point[..column_variables]), of_rows]
    }
}

/// What the polynomial of a round over the batch claims, given that coordinate of C's point.
pub fn batch_claim(polynomial: &[Fr], coordinate: Fr) -> Fr {
    let [low, high] = [Fr::ZERO, Fr::ONE].map(|at| evaluate(polynomial, at));
    low + coordinate * (high - low)
}

/// The vector of n ones that keeps the padding out of the sum, as far as it has been folded. It
/// stays all ones but for its last element.
pub struct Selector {
    pub length: u64,
    pub last: Fr,
}

impl Selector {
    pub fn new(shape: Shape) -> Self {
        Self { length: shape.n, last: Fr::ONE }
    }

    /// Its last pair of values.
    pub fn last_pair(&self) -> [Fr; 2] {
        if self.length % 2 == 1 { [self.last, Fr::ZERO] } else { [Fr::ONE, self.last] }
    }

    pub fn fold(&mut self, at: Fr) {
        let [low, high] = self.last_pair();
        (self.length, self.last) = (self.length.div_ceil(2), low + at * (high - low));
    }
}

/// A round of an opening adds this multiple of a vector's upper half to its lower half.
pub fn halve(vector: &mut Vec<Fr>, multiple: Fr) {
    let upper = vector.split_off(vector.len() / 2);
    vector.iter_mut().zip(upper).for_each(|(low, high)| *low += multiple * high);
}

/// `shares` says how much of each chunk of the first generators the current ones hold.
pub fn split_shares(shares: &[Fr], inverse_challenge: Fr) -> Vec<Fr> {
    shares.iter().flat_map(|&share| [share, share * inverse_challenge]).collect()
}
