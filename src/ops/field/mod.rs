//! Arithmetic in prime fields and their extensions, on many elements at once.
//!
//! ```
//! use fieldbench::{Engine, field::{self, Babybear, Goldilocks2, Op}};
//!
//! let engine = Engine::open("cpu")?;
//! assert_eq!(field::apply::<Babybear>(&engine, Op::Div, &[&[6, 1], &[3, 2]])?, [2, 1006632961]);
//! // The square of 1 + x is 8 + 2x, since x^2 is 7.
//! assert_eq!(field::apply::<Goldilocks2>(&engine, Op::Sqr, &[&[[1, 1]]])?, [[8, 2]]);
//! # Ok::<(), fieldbench::Error>(())
//! ```

mod any_field;
pub(crate) mod arithmetic;
pub mod device;
pub(crate) mod elements;
pub(crate) mod elementwise;
pub(crate) mod extension;
pub(crate) mod extension_host;
pub(crate) mod fields;
pub(crate) mod host;

pub(crate) use any_field::AnyField;
pub use any_field::FiniteField;
pub(crate) use arithmetic::Arithmetic;
use bytemuck::cast_slice;
pub(crate) use elements::is_below;
use elementwise::Elementwise;
pub use elementwise::Op;
pub use extension::*;
pub use fields::*;

use crate::{
    Engine, Result,
    runtime::{Input, Output},
};

/// Applies `op` to each element of one list, or to each pair of elements of two lists of equal
/// length. An element that is not below the modulus is an error.
pub fn apply<F: FiniteField>(
    engine: &Engine,
    op: Op,
    operands: &[&[F::Host]],
) -> Result<Vec<F::Host>> {
    let operation = Elementwise::new(F::ANY, op, operands.iter().map(|list| list.len()))?;
    engine.run(&operation, &inputs::<F>(operands), &Output::copy())
}

/// Like [`apply`], but writes into a slice that is as long as the operands. After an error, its
/// contents are unspecified.
pub fn apply_into<F: FiniteField>(
    engine: &Engine,
    op: Op,
    operands: &[&[F::Host]],
    results: &mut [F::Host],
) -> Result<()> {
    let operation = Elementwise::new(F::ANY, op, operands.iter().map(|list| list.len()))?;
    engine.run_into(&operation, &inputs::<F>(operands), &Output::copy(), results)
}

fn inputs<'a, F: FiniteField>(operands: &[&'a [F::Host]]) -> Vec<Input<'a>> {
    let named = operands.iter().zip(["a", "b"]);
    named.map(|(list, name)| F::ANY.input(cast_slice(list), name)).collect()
}

/// Reduces each word modulo the Goldilocks prime p. Plonky3 and Miden allow any word below 2^64,
/// but this crate accepts only words below p.
pub fn reduce_goldilocks(words: &mut [u64]) {
    use rayon::prelude::*;

    use super::rescue::MODULUS;
    words.par_chunks_mut(1 << 14).for_each(|chunk| {
        // Most chunks need no write.
        if chunk.iter().fold(false, |any, &word| any | (word >= MODULUS)) {
            chunk.iter_mut().for_each(|word| *word = (*word).min(word.wrapping_sub(MODULUS)));
        }
    });
}
