//! The verifier. It runs on the host, and trusts nothing of the prover's.

use ark_ff::{Field, Zero};

use super::{
    Commitment, Proof, Shape,
    proof::Hiding,
    protocol::{Challenges, OPENING_ROUND, PAD_RESPONSE, RESIDUALS, VALUES, begin, split_shares},
    shape::FACTORS,
};
use crate::{
    Error, Result,
    ops::{
        curve::{Fr, Generators, host_msm},
        sumcheck::{ROUND, polynomials::inner_product},
        transcript::Transcript,
    },
};

/// `c` is canonical scalars, as many as the shape has.
pub fn verify(shape: Shape, commitments: [&Commitment; 2], c: &[u8], proof: &Proof) -> Result<()> {
    let (challenges, mut transcript) = check_rounds(shape, commitments, c, proof)?;
    let generators = Generators::get(shape.columns());
    if let Some((hiding, challenge)) = proof.hiding.as_ref().zip(challenges.pad) {
        check_pad(shape, &generators, hiding, challenge)?;
    }
    check_openings(shape, &generators, commitments, &challenges, &mut transcript, proof)
}

/// Every check that needs no sum of points.
pub fn check_rounds(
    shape: Shape,
    commitments: [&Commitment; 2],
    c: &[u8],
    proof: &Proof,
) -> Result<(Challenges, Transcript)> {
    let has_rows = commitments.map(|commitment| commitment.0.len() as u64)
        == FACTORS.map(|factor| shape.rows(factor).rows);
    // These lengths fix all those of the hiding part.
    if !has_rows
        || [proof.batch_rounds.len(), proof.inner_rounds.len(), proof.opening_rounds.len()]
            != shape.rounds()
    {
        return Err(Error::Input(format!(
            "the commitments or the proof are for another shape than {shape:?}"
        )));
    }
    let mut transcript = begin(shape, c, proof.is_hiding());
    let masks = proof.hiding.as_ref().map(|hiding| &hiding.masks[..]);
    let mut challenges = Challenges::draw(&mut transcript, shape, commitments, masks);
    let (claim, product) = (challenges.value_of_c(shape, c), proof.values[0] * proof.values[1]);
    challenges.batch.extend(proof.batch_rounds.iter().map(|round| transcript.round(ROUND, round)));
    challenges.n.extend(proof.inner_rounds.iter().map(|round| transcript.round(ROUND, round)));
    let sent = proof.coefficients();
    let residuals = match &proof.hiding {
        None => challenges.residuals(shape, &sent, claim, product),
        Some(hiding) => {
            challenges.product = Some(transcript.round(ROUND, &hiding.product_round));
            let challenge =
                transcript.round(RESIDUALS, &[&proof.values[..], &hiding.residuals].concat());
            challenges.pad = Some(challenge);
            transcript.absorb(PAD_RESPONSE, &[&hiding.response[..], &hiding.blinds].concat());
            // This is the challenge times the true polynomials, less the pad's mask.
            let masked =
                sent.iter().zip(&hiding.response).map(|(sent, pad)| challenge * sent - pad);
            let masked = Vec::from_iter(masked);
            let found =
                challenges.residuals(shape, &masked, challenge * claim, challenge * product);
            found.iter().zip(&hiding.residuals).map(|(found, of_mask)| *found + of_mask).collect()
        }
    };
    match residuals.iter().position(|residual| !residual.is_zero()) {
        None => Ok((challenges, transcript)),
        Some(round) if round < proof.batch_rounds.len() + proof.inner_rounds.len() => {
            Err(Error::Rejected(
                "a round of the sumcheck does not add up to its claim; the proof may be for another C, shape or commitment",
            ))
        }
        Some(_) => Err(Error::Rejected("the sumcheck does not end in the values of A and B")),
    }
}

/// Each row of the response must be the committed mask plus the challenge times the committed pad.
fn check_pad(shape: Shape, generators: &Generators, hiding: &Hiding, challenge: Fr) -> Result<()> {
    let (pads, masks) = hiding.masks[2..].split_at(shape.pad_rows());
    let mut rows = hiding.response.chunks(shape.columns() as usize).enumerate();
    let is_opened = rows.all(|(row, response)| {
        host_msm(&generators.points, response) + generators.blinding * hiding.blinds[2 + row]
            == pads[row] * challenge + masks[row]
    });
    is_opened.ok_or(Error::Rejected("the sumcheck's pad does not match its commitment"))
}

/// For each factor, its folded rows, its value and the rounds' points must add up to the opened
/// scalar times the folded generator and the folded weight. In a hiding proof the row's mask is
/// added, and the blind of both is taken off.
fn check_openings(
    shape: Shape,
    generators: &Generators,
    commitments: [&Commitment; 2],
    challenges: &Challenges,
    transcript: &mut Transcript,
    proof: &Proof,
) -> Result<()> {
    let (scale, mut shares, mut multiples) =
        (transcript.round(VALUES, &proof.values), vec![Fr::ONE], Vec::new());
    for points in &proof.opening_rounds {
        let challenge = transcript.round(OPENING_ROUND, points);
        let inverse = challenge.inverse().ok_or(Error::Rejected("a challenge is 0"))?;
        shares = split_shares(&shares, inverse);
        multiples.extend([inverse, challenge]);
    }
    for (side, factor) in FACTORS.into_iter().enumerate() {
        let ([of_columns, of_rows], opened) =
            (challenges.opening_weights(shape, factor), proof.opened[side]);
        let of_value = scale * (proof.values[side] - opened * inner_product(&shares, &of_columns));
        let scalars = shares
            .iter()
            .map(|share| -opened * share)
            .chain([of_value])
            .chain(of_rows)
            .chain(multiples.iter().copied());
        let sent = proof.opening_rounds.iter().flat_map(|points| &points[2 * side..][..2]);
        let points = generators.points.iter().chain(&commitments[side].0).chain(sent).copied();
        let (mut points, mut scalars) = (Vec::from_iter(points), Vec::from_iter(scalars));
        if let Some((hiding, challenge)) = proof.hiding.as_ref().zip(challenges.product) {
            points.extend([hiding.masks[side], generators.blinding]);
            scalars.extend([challenge, -hiding.blinds[side]]);
        }
        if !host_msm(&points, &scalars).is_zero() {
            return Err(Error::Rejected("an opening does not match its commitment"));
        }
    }
    Ok(())
}
