//! Arithmetic in prime fields, on many elements at once.
//!
//! ```
//! use fieldbench::{Engine, field::{self, Babybear, Op}};
//!
//! let engine = Engine::open("cpu")?;
//! assert_eq!(field::apply::<Babybear>(&engine, Op::Div, &[&[6, 1], &[3, 2]])?, [2, 1006632961]);
//! # Ok::<(), fieldbench::Error>(())
//! ```

pub(crate) mod arithmetic;
pub mod device;
pub(crate) mod elements;
pub(crate) mod elementwise;
pub(crate) mod fields;
pub(crate) mod host;

pub(crate) use arithmetic::Arithmetic;
use bytemuck::cast_slice;
pub(crate) use elements::is_below;
use elementwise::Elementwise;
pub use elementwise::Op;
pub use fields::*;

use crate::{
    Engine, Result,
    runtime::{Input, Output},
};

/// Applies `op` at each place of one or two lists of canonical elements.
pub fn apply<F: PrimeField>(
    engine: &Engine,
    op: Op,
    operands: &[&[F::Element]],
) -> Result<Vec<F::Element>> {
    let operation = Elementwise::new(F::FIELD, op, operands.iter().map(|list| list.len()))?;
    engine.run(&operation, &inputs::<F>(operands), &Output::copy())
}

/// As [`apply`], into a slice as long as the operands. After an error its contents mean nothing.
pub fn apply_into<F: PrimeField>(
    engine: &Engine,
    op: Op,
    operands: &[&[F::Element]],
    results: &mut [F::Element],
) -> Result<()> {
    let operation = Elementwise::new(F::FIELD, op, operands.iter().map(|list| list.len()))?;
    engine.run_into(&operation, &inputs::<F>(operands), &Output::copy(), results)
}

fn inputs<'a, F: PrimeField>(operands: &[&'a [F::Element]]) -> Vec<Input<'a>> {
    let named = operands.iter().zip(["a", "b"]);
    let inputs = named.map(|(list, name)| {
        F::FIELD.input(cast_slice(list), move |index| format!("{name}[{index}]"))
    });
    inputs.collect()
}
