//! Arithmetic in prime fields, on many elements at once.
//!
//! ```
//! use fieldbench::{Engine, field::{self, Babybear, Op}};
//!
//! let mut engine = Engine::open("cpu")?;
//! assert_eq!(field::apply::<Babybear>(&mut engine, Op::Div, &[&[6, 1], &[3, 2]])?, [2, 1006632961]);
//! # Ok::<(), fieldbench::Error>(())
//! ```

mod elementwise;
mod fields;
pub(crate) mod host;
mod workload;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use elementwise::Elementwise;
pub use elementwise::Op;
pub(crate) use fields::Arithmetic;
pub use fields::{Babybear, Bls12_381Fq, Bls12_381Fr, Bn254Fr, Field, Goldilocks, PrimeField};
pub(crate) use workload::FieldWorkload;

use super::Tuning;
use crate::{Engine, Error, Result};

/// Applies `op` at each place of one or two lists of canonical elements.
pub fn apply<F: PrimeField>(
    engine: &mut Engine,
    op: Op,
    operands: &[&[F::Element]],
) -> Result<Vec<F::Element>> {
    if operands.len() != op.operands()
        || operands.iter().any(|list| list.len() != operands[0].len())
    {
        return Err(Error::Input(format!("`{op}` takes {} lists, of one length", op.operands())));
    }
    let inputs = Vec::from_iter(operands.iter().map(|list| cast_slice(list)));
    inputs
        .iter()
        .zip(["a", "b"])
        .try_for_each(|(bytes, name)| F::FIELD.require_canonical(bytes, name))?;
    let mut results = vec![F::Element::zeroed(); operands[0].len()];
    if !results.is_empty() {
        let problem = Elementwise { field: F::FIELD, op, count: results.len() as u64, chain: 1 };
        engine.execute(&problem, &Tuning::default(), &inputs, cast_slice_mut(&mut results))?;
    }
    Ok(results)
}
