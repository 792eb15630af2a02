//! The prover's heavy steps and the product itself, with arkworks.

use std::sync::Arc;

use ark_ec::CurveGroup;
use ark_ff::BigInt;
use bytemuck::cast_slice;
use rayon::prelude::*;

use super::{
    Shape,
    blinds::Blinds,
    protocol::begin,
    prover::{Fold, Tensors},
    shape::FACTORS,
};
use crate::{
    Result,
    ops::{
        curve::{
            Fr, G1Affine, Generators, RowCommitments,
            encoding::{read_scalars, scalar_block},
            host_msm, scalars,
        },
        transcript::Transcript,
    },
};

/// Sums of up to 2^28 products of such entries fit 128 bits.
const MAX_INTEGER_BITS: u32 = 50;

pub struct OnHost<'a> {
    pub shape: Shape,
    /// How A and B are laid out.
    pub rows: [RowCommitments; 2],
    /// A, B and C, as canonical scalars.
    pub tensors: &'a [&'a [u8]],
    pub generators: Arc<Generators>,
}

impl<'a> OnHost<'a> {
    pub fn new(shape: Shape, tensors: &'a [&'a [u8]]) -> Self {
        let rows = FACTORS.map(|factor| shape.rows(factor));
        Self { shape, rows, tensors, generators: Generators::get(shape.columns()) }
    }
}

impl Tensors for OnHost<'_> {
    fn commit(&mut self, blinds: Option<&Blinds>) -> Result<([Vec<G1Affine>; 3], Transcript)> {
        let hiding = blinds.is_some();
        let commit = |rows: RowCommitments, tensor: &[u8], side: usize| {
            let blinds =
                scalar_block(blinds.map_or(&[], |blinds| &blinds.of_rows[side])).secret_if(true);
            RowCommitments { hiding, ..rows }.host_rows(&self.generators, &[tensor, &blinds])
        };
        let [to_a, to_b] = [0, 1].map(|side| commit(self.rows[side], self.tensors[side], side));
        let to_masks = blinds.map_or_default(|blinds| {
            commit(
                self.shape.mask_rows(),
                &scalar_block(&blinds.mask_rows(self.shape)).secret_if(true),
                2,
            )
        });
        Ok(([to_a, to_b, to_masks], begin(self.shape, self.tensors[2], hiding)))
    }

    fn fold(&mut self, fold: Fold, weights: &[Fr]) -> Result<Vec<Fr>> {
        let (rows, tensor) =
            (self.rows[fold.factor as usize], cast_slice(self.tensors[fold.factor as usize]));
        let sums = (0..fold.sums).into_par_iter().map(|own| {
            let base = ((own >> fold.low_bits) << fold.high_bits) | (own % (1 << fold.low_bits));
            let terms = (0u64..).zip(weights).filter_map(|(step, weight)| {
                Some((rows.place(base | (step << fold.low_bits))?, weight))
            });
            // Taken as Montgomery forms, the entries give the sum's canonical form.
            Fr::new(
                terms
                    .map(|(place, weight)| Fr::new_unchecked(BigInt(tensor[place])) * weight)
                    .sum::<Fr>()
                    .0,
            )
        });
        Ok(sums.collect())
    }

    fn commit_to_four(&mut self, rows: &[Fr]) -> Result<[G1Affine; 4]> {
        let sums = rows
            .par_chunks(rows.len() / 4)
            .map(|row| host_msm(&self.generators.points, row).into_affine());
        Ok(sums.collect::<Vec<_>>().as_chunks().0[0])
    }
}

/// From canonical scalars. Small entries are multiplied as integers.
pub fn product(shape: Shape, a: &[u8], b: &[u8]) -> Vec<Fr> {
    let width = scalars::Width::default();
    [a, b]
        .into_iter()
        .for_each(|tensor| cast_slice(tensor).par_iter().for_each(|&scalar| width.see(scalar)));
    if width.entry_bits() > MAX_INTEGER_BITS {
        return product_of(shape, [a, b].map(read_scalars::<Fr>), |a, b| a * b);
    }
    let integer = |&words| match scalars::sign_and_size(words) {
        (true, size) => -(size.0[0] as i64),
        (false, size) => size.0[0] as i64,
    };
    let integers = [a, b].map(|tensor| cast_slice(tensor).par_iter().map(integer).collect());
    product_of(shape, integers, |a, b| i128::from(a) * i128::from(b))
        .into_par_iter()
        .map(Fr::from)
        .collect()
}

fn product_of<T: Copy + Sync, Sum: Copy + Default + Send + std::ops::AddAssign>(
    shape: Shape,
    [a, b]: [Vec<T>; 2],
    times: impl Fn(T, T) -> Sum + Sync,
) -> Vec<Sum> {
    let ([m, n, k], mut c) = (
        [shape.m, shape.n, shape.k].map(|side| side as usize),
        vec![Sum::default(); shape.sizes()[2]],
    );
    c.par_chunks_mut(k).zip(a.par_chunks(n)).enumerate().for_each(|(row, (sums, entries))| {
        for (&entry, others) in entries.iter().zip(b[row / m * n * k..].chunks(k)) {
            sums.iter_mut().zip(others).for_each(|(sum, &other)| *sum += times(entry, other));
        }
    });
    c
}
