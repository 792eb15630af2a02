//! Arithmetic in prime fields, on many elements at once.
//!
//! ```
//! use fieldbench::{Engine, field::{self, Babybear, Op}};
//!
//! let mut engine = Engine::open("cpu")?;
//! assert_eq!(field::apply::<Babybear>(&mut engine, Op::Div, &[&[6, 1], &[3, 2]])?, [2, 1006632961]);
//! # Ok::<(), fieldbench::Error>(())
//! ```

mod arithmetic;
mod elements;
mod elementwise;
mod fields;
pub(crate) mod host;
mod workload;

pub(crate) use arithmetic::Arithmetic;
use bytemuck::cast_slice;
use elementwise::Elementwise;
pub use elementwise::Op;
pub use fields::*;
pub(crate) use workload::FieldWorkload;

use super::Tuning;
use crate::{Engine, Error, Result, device::Output};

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
    let inputs = operands.iter().zip(["a", "b"]).map(|(list, name)| {
        F::FIELD.input(cast_slice(list), move |index| format!("{name}[{index}]"))
    });
    let problem = Elementwise { field: F::FIELD, op, count: operands[0].len() as u64, chain: 1 };
    engine.call(&problem, &Tuning::default(), &Vec::from_iter(inputs), &Output::copy())
}
