//! Commitments and proofs, and their bytes. The shape fixes every length, so the bytes hold none.

use ark_serialize::{CanonicalDeserialize, CanonicalSerialize, Compress, Validate};
use rayon::prelude::*;

use super::{Factor, Shape};
use crate::{
    Error, Result,
    ops::{
        curve::{Fr, G1Affine},
        transcript::to_bytes,
    },
};

const SCALAR_BYTES: usize = 32;
const POINT_BYTES: usize = 48;

/// A hiding proof has format 2, and starts with this. One that does not hide has format 1.
const HIDING_HEADER: [u8; 8] = 2u64.to_le_bytes();

/// A point for each row of one factor.
#[derive(Clone, Debug, PartialEq)]
pub struct Commitment(pub(crate) Vec<G1Affine>);

/// Shows that C is the product of two committed tensors.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proof {
    /// Polynomials, with their constants first.
    pub(crate) batch_rounds: Vec<[Fr; 3]>,
    pub(crate) inner_rounds: Vec<[Fr; 4]>,
    /// Of A and of B, at the challenges.
    pub(crate) values: [Fr; 2],
    /// The left and right points for A, and then for B.
    pub(crate) opening_rounds: Vec<[G1Affine; 4]>,
    pub(crate) opened: [Fr; 2],
    /// With this, the polynomials are under a one-time pad, and the values are those of masked rows.
    pub(crate) hiding: Option<Hiding>,
}

/// The messages that only a zero-knowledge proof has, in the order that they are sent.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Hiding {
    /// Commitments to the masks of A's and B's rows, to the rows of the pad, and to those of its mask.
    pub masks: Vec<G1Affine>,
    /// The product of the two masked values, as a polynomial in the multiple of the masks.
    pub product_round: [Fr; 3],
    /// What the pad's mask leaves in each of the sumcheck's equations.
    pub residuals: Vec<Fr>,
    /// The pad's mask plus a challenge times the pad.
    pub response: Vec<Fr>,
    /// Of both masked rows, and of each row of the response.
    pub blinds: Vec<Fr>,
}

/// Only the one canonical form of a scalar, or of a point in G1, is read.
fn read_all<T: CanonicalDeserialize + CanonicalSerialize + Send>(
    bytes: &[u8],
    size: usize,
    what: &str,
    validate: Validate,
) -> Result<Vec<T>> {
    let items = bytes.par_chunks(size).map(|bytes| {
        T::deserialize_with_mode(bytes, Compress::Yes, validate)
            .ok()
            .filter(|item| to_bytes(std::slice::from_ref(item)) == bytes)
    });
    items.collect::<Option<_>>().ok_or_else(|| {
        Error::Input(format!("the bytes hold something that is no canonical {what}"))
    })
}

fn read_points(bytes: &[u8], validate: Validate) -> Result<Vec<G1Affine>> {
    read_all(bytes, POINT_BYTES, "point of G1", validate)
}

impl Commitment {
    /// A point for each row of the padded tensor.
    pub fn points(&self) -> &[G1Affine] {
        &self.0
    }

    /// Its points in compressed form, one after another.
    pub fn to_bytes(&self) -> Vec<u8> {
        to_bytes(&self.0)
    }

    /// The length of `to_bytes`.
    pub(crate) fn size(shape: Shape, factor: Factor) -> usize {
        shape.rows(factor).rows as usize * POINT_BYTES
    }

    /// Takes only canonical compressed points of G1, as many as the shape has rows.
    pub fn from_bytes(shape: Shape, factor: Factor, bytes: &[u8]) -> Result<Self> {
        let wanted = Self::size(shape, factor);
        if bytes.len() != wanted {
            return Err(Error::Input(format!(
                "a commitment of this shape has {wanted} bytes, not {}",
                bytes.len()
            )));
        }
        read_points(bytes, Validate::Yes).map(Self)
    }
}

impl Proof {
    /// The lengths of its lists of scalars and of points, in the order of its bytes.
    fn lengths(shape: Shape, hiding: bool) -> ([usize; 8], [usize; 2]) {
        let ([batch, inner, opening], only_hiding) = (shape.rounds(), usize::from(hiding));
        let [product, residuals, response, blinds, masks] = [
            3,
            batch + inner + 2,
            shape.pad_length(),
            2 + shape.pad_rows(),
            shape.mask_rows().rows as usize,
        ]
        .map(|length| only_hiding * length);
        ([2, 2, 3 * batch, 4 * inner, product, residuals, response, blinds], [4 * opening, masks])
    }

    pub(crate) fn size_of(shape: Shape, hiding: bool) -> usize {
        let (scalars, points) = Self::lengths(shape, hiding);
        usize::from(hiding) * HIDING_HEADER.len()
            + SCALAR_BYTES * scalars.iter().sum::<usize>()
            + POINT_BYTES * points.iter().sum::<usize>()
    }

    /// The length of `to_bytes` for a hiding proof.
    pub fn size(shape: Shape) -> usize {
        Self::size_of(shape, true)
    }

    /// The length of `to_bytes` for a proof that does not hide.
    pub fn size_non_hiding(shape: Shape) -> usize {
        Self::size_of(shape, false)
    }

    /// Whether it comes from the zero-knowledge protocol.
    pub fn is_hiding(&self) -> bool {
        self.hiding.is_some()
    }

    /// Of all the sumcheck's polynomials, as they were sent.
    pub(crate) fn coefficients(&self) -> Vec<Fr> {
        let product = self.hiding.as_ref().map_or(&[][..], |hiding| &hiding.product_round);
        [self.batch_rounds.as_flattened(), self.inner_rounds.as_flattened(), product].concat()
    }

    /// The bytes that [`Proof::from_bytes`] reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut scalars = [&self.values, &self.opened, &self.coefficients()[..]].concat();
        let (mut header, mut points) = (&[][..], self.opening_rounds.as_flattened().to_vec());
        if let Some(hiding) = &self.hiding {
            header = &HIDING_HEADER;
            scalars.extend(hiding.residuals.iter().chain(&hiding.response).chain(&hiding.blinds));
            points.extend(&hiding.masks);
        }
        [header, &to_bytes(&scalars), &to_bytes(&points)].concat()
    }

    /// Takes only what `to_bytes` could give for this shape, hiding or not.
    pub fn from_bytes(shape: Shape, bytes: &[u8]) -> Result<Self> {
        Self::read(shape, bytes, Validate::Yes)
    }

    /// Checking that the points lie in G1 takes most of the time, so our own prover's output skips
    /// it.
    pub(crate) fn read(shape: Shape, bytes: &[u8], validate: Validate) -> Result<Self> {
        let hiding = bytes.len() != Self::size_non_hiding(shape);
        if hiding && bytes.len() != Self::size(shape) {
            return Err(Error::Input(format!(
                "a proof of this shape has {} bytes, or {} if it does not hide, and not {}",
                Self::size(shape),
                Self::size_non_hiding(shape),
                bytes.len()
            )));
        }
        let bytes = bytes.strip_prefix(if hiding { &HIDING_HEADER[..] } else { &[] });
        let bytes = bytes.ok_or_else(|| Error::Input("the proof's format is unknown".into()))?;
        let (of_scalars, of_points) = Self::lengths(shape, hiding);
        let (scalars, points) = bytes.split_at(SCALAR_BYTES * of_scalars.iter().sum::<usize>());
        let [values, opened, batch, inner, product, residuals, response, blinds] =
            split(read_all(scalars, SCALAR_BYTES, "scalar", validate)?, of_scalars);
        let [opening, masks] = split(read_points(points, validate)?, of_points);
        Ok(Self {
            values: values.as_chunks().0[0],
            opened: opened.as_chunks().0[0],
            batch_rounds: batch.as_chunks().0.into(),
            inner_rounds: inner.as_chunks().0.into(),
            opening_rounds: opening.as_chunks().0.into(),
            hiding: hiding.then(|| {
                let product_round = product.as_chunks().0[0];
                Hiding { masks, product_round, residuals, response, blinds }
            }),
        })
    }
}

fn split<T, const N: usize>(items: Vec<T>, lengths: [usize; N]) -> [Vec<T>; N] {
    let mut items = items.into_iter();
    lengths.map(|length| items.by_ref().take(length).collect())
}
