//! A zero-knowledge proof that C is a batch of products of two committed tensors, over BLS12-381's
//! scalar field.
//!
//! It joins Thaler's sumcheck for matrix products (2013) to Hyrax's commitments (Wahby et al., 2018).
//!
//! ```
//! use fieldbench::{Engine, curve::Fr, zkmatmul::{self, Blinding, Factor, Shape}};
//!
//! let (engine, shape) = (Engine::open("cpu")?, Shape::new(1, 1, 2, 1)?);
//! let (a, b, c) = ([2, -3].map(Fr::from), [5, 7].map(Fr::from), [Fr::from(-11)]);
//! let (to_b, opening) = zkmatmul::commit(&engine, shape, Factor::B, &b)?;
//!
//! // The verifier knows A, and works out its commitment.
//! let to_a = zkmatmul::commit_non_hiding(&engine, shape, Factor::A, &a)?;
//! let blinding = [Blinding::None, Blinding::Kept(&opening)];
//! let proved = zkmatmul::prove(&engine, shape, &a, &b, &c, blinding)?;
//! zkmatmul::verify(shape, &to_a, &to_b, &c, &proved.proof)?;
//! # Ok::<(), fieldbench::Error>(())
//! ```

pub(crate) mod blinds;
pub mod device;
pub(crate) mod launches;
pub(crate) mod on_host;
pub(crate) mod proof;
pub(crate) mod protocol;
pub(crate) mod prover;
pub(crate) mod shape;
pub(crate) mod statement;
pub(crate) mod verifier;

pub use proof::{Commitment, Proof};
pub use shape::{Factor, Shape};
use statement::Statement;

pub use super::curve::Opening;
use super::curve::{Fr, device::Scalars, encoding::scalar_block};
use crate::{Engine, Result, runtime::Storage};

/// Which commitment to a factor a zero-knowledge proof is about.
#[derive(Clone, Copy, Debug)]
pub enum Blinding<'a> {
    /// A new hiding one, with blinds from the operating system.
    Fresh,
    /// The hiding one that this opening was made with.
    Kept(&'a Opening),
    /// That of [`commit_non_hiding`], for a factor that the verifier knows.
    None,
}

/// What [`prove`] gives.
#[derive(Clone, Debug)]
pub struct Proved {
    /// To A and to B.
    pub commitments: [Commitment; 2],
    /// The secret of each commitment that was [`Blinding::Fresh`], for more proofs about it.
    pub openings: [Option<Opening>; 2],
    /// It reveals nothing of A and B beyond C.
    pub proof: Proof,
}

/// C, worked out on the host.
pub fn product(shape: Shape, a: &[Fr], b: &[Fr]) -> Result<Vec<Fr>> {
    shape.require_size(0, a.len()).and(shape.require_size(1, b.len()))?;
    Ok(on_host::product(shape, &scalar_block(a), &scalar_block(b)))
}

/// A hiding commitment to one factor, such as a layer's weights, ahead of any proof. Publish the
/// commitment, and keep the opening secret.
pub fn commit(
    engine: &Engine,
    shape: Shape,
    factor: Factor,
    tensor: &[Fr],
) -> Result<(Commitment, Opening)> {
    shape.require_size(factor as usize, tensor.len())?;
    let (points, opening) = shape.rows(factor).commit_slice_hiding(engine, tensor)?;
    Ok((Commitment(points), opening))
}

/// A commitment to a public factor. Anyone can work it out again, or test a guess against it.
pub fn commit_non_hiding(
    engine: &Engine,
    shape: Shape,
    factor: Factor,
    tensor: &[Fr],
) -> Result<Commitment> {
    shape.require_size(factor as usize, tensor.len())?;
    shape.rows(factor).commit_slice(engine, tensor, None).map(Commitment)
}

/// A zero-knowledge proof. A C that is not the product is an error, and so is a kept opening that was
/// made with another tensor.
pub fn prove(
    engine: &Engine,
    shape: Shape,
    a: &[Fr],
    b: &[Fr],
    c: &[Fr],
    blinding: [Blinding<'_>; 2],
) -> Result<Proved> {
    let (statement, inputs) = upload(engine, shape, [a, b, c], Some(blinding))?;
    statement.prove_hiding(engine, &inputs, blinding)
}

/// The commitments to A and B and a proof, for public data. All three reveal information about A and
/// B. A C that is not the product is an error.
pub fn prove_non_hiding(
    engine: &Engine,
    shape: Shape,
    a: &[Fr],
    b: &[Fr],
    c: &[Fr],
) -> Result<([Commitment; 2], Proof)> {
    let (statement, inputs) = upload(engine, shape, [a, b, c], None)?;
    let proved = statement.prove(engine, &inputs)?;
    engine.note_call(&Statement { checks_c: false, ..statement }, inputs).map(|()| proved)
}

fn upload(
    engine: &Engine,
    shape: Shape,
    [a, b, c]: [&[Fr]; 3],
    blinding: Option<[Blinding<'_>; 2]>,
) -> Result<(Statement, Vec<Storage>)> {
    shape.require_size(0, a.len()).and(shape.require_size(1, b.len()))?;
    engine.forget_last_call();
    let upload = |tensor| Scalars::upload_as(engine, tensor, blinding.is_some());
    let (a, b) = (upload(a)?, upload(b)?);
    Statement::with_inputs(engine, shape, [&a, &b], c, blinding)
}

/// Checks a proof of either kind, and needs no device. The commitments must come from someone who is
/// trusted for what A and B are.
pub fn verify(shape: Shape, a: &Commitment, b: &Commitment, c: &[Fr], proof: &Proof) -> Result<()> {
    shape.require_size(2, c.len())?;
    verifier::verify(shape, [a, b], &scalar_block(c), proof)
}

#[cfg(test)]
mod hiding_tests;
#[cfg(test)]
mod tests;
