//! A proof that C is a batch of products of two committed tensors, over BLS12-381's scalar field.
//! Proofs are sound, but not zero-knowledge.
//!
//! ```
//! use fieldbench::{Engine, curve::Fr, zkmatmul::{self, Shape}};
//!
//! let (shape, a, b) = (Shape::new(1, 1, 2, 1)?, [2, -3].map(Fr::from), [5, 7].map(Fr::from));
//! let c = [Fr::from(-11)];
//! let ([to_a, to_b], proof) = zkmatmul::prove(&mut Engine::open("cpu")?, shape, &a, &b, &c)?;
//! zkmatmul::verify(shape, &to_a, &to_b, &c, &proof)?;
//! # Ok::<(), fieldbench::Error>(())
//! ```

mod on_device;
mod on_host;
mod proof;
mod protocol;
mod prover;
mod shape;
mod verifier;
mod workload;

pub use proof::{Commitment, Proof};
pub use shape::{Factor, Shape};
pub(crate) use workload::ZkMatMul;

use super::{
    Problem, Tuning,
    curve::{
        Fr,
        encoding::{scalar_block, scalar_input},
        scalars::Width,
    },
};
use crate::{
    Engine, Error, Result,
    device::{Input, Output},
};

/// C, worked out on the host.
pub fn product(shape: Shape, a: &[Fr], b: &[Fr]) -> Result<Vec<Fr>> {
    shape.require_size(0, a.len()).and(shape.require_size(1, b.len()))?;
    Ok(on_host::product(shape, &scalar_block(a), &scalar_block(b)))
}

/// Commits to one factor, such as a layer's weights, ahead of any proof.
pub fn commit(
    engine: &mut Engine,
    shape: Shape,
    factor: Factor,
    tensor: &[Fr],
) -> Result<Commitment> {
    shape.require_size(factor as usize, tensor.len())?;
    shape.rows(factor).commit(engine, tensor).map(Commitment)
}

/// The commitments to A and B, and the proof. A C that is not their product is an error.
pub fn prove(
    engine: &mut Engine,
    shape: Shape,
    a: &[Fr],
    b: &[Fr],
    c: &[Fr],
) -> Result<([Commitment; 2], Proof)> {
    [a, b, c]
        .iter()
        .enumerate()
        .try_for_each(|(tensor, entries)| shape.require_size(tensor, entries.len()))?;
    let (width, c) = (Width::default(), scalar_block(c));
    let [a, b] = [a, b].map(|tensor| scalar_input(tensor, |scalar| width.see(scalar)));
    let statement = || workload::Statement { shape, entry_bits: width.entry_bits() };
    let (layout, inputs) = (statement().layout(), [a, b, Input::copy(&c)]);
    let words: Vec<u64> =
        engine.call_refining(&layout, statement, &Tuning::default(), &inputs, &Output::copy())?;
    let (commitments, proof) = statement().decode(bytemuck::cast_slice(&words))?;
    match verifier::check_rounds(shape, commitments.each_ref(), &c, &proof) {
        Ok(_) => Ok((commitments, proof)),
        Err(_) => Err(Error::Input("C is not the product of A and B".into())),
    }
}

/// Needs no device. The commitments must come from someone who is trusted for what A and B are.
pub fn verify(shape: Shape, a: &Commitment, b: &Commitment, c: &[Fr], proof: &Proof) -> Result<()> {
    shape.require_size(2, c.len())?;
    verifier::verify(shape, [a, b], &scalar_block(c), proof)
}

#[cfg(test)]
mod tests;
