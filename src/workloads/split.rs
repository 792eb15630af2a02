//! The problems that an engine of several devices divides among its members.

use std::any::Any;

use super::Problem;
use crate::{
    Engine, Error, Result,
    ops::{
        curve::{
            Bls12_381, Bn254, Curve,
            msm::{MultiScalarMul, Source},
        },
        field::elementwise::Elementwise,
        fixnum,
        lde::stages::Lde,
        ntt::transforms::Transforms,
        rescue::HashBatch,
        tfhe::{self, batch::seed_of, layer, seeded::server_key},
    },
    runtime::{Cacheable, Input, Output, count_units},
};

/// The library's call for a problem, from the inputs' bytes on the host to the output's.
pub type SplitCall = Box<dyn Fn(&Engine, &[&[u8]], &mut [u8]) -> Result<()>>;

/// The error says why this many devices cannot share the problem.
pub fn split_call(problem: &dyn Problem, members: usize) -> Result<SplitCall> {
    let problem: &dyn Any = problem;
    let kinds = [
        of::<Elementwise>,
        of::<Transforms>,
        of::<HashBatch>,
        of::<fixnum::batch::Batch>,
        of::<Lde>,
        of_msm::<Bls12_381>,
        of_msm::<Bn254>,
    ];
    let call = match problem.downcast_ref() {
        Some(batch) => Some(of_tfhe(batch, members)),
        None => kinds.iter().find_map(|of| of(problem)),
    };
    call.unwrap_or_else(|| {
        Err(refusal("only `field`, `ntt`, `rescue`, `fixnum`, `lde`, `msm` and `tfhe` can"))
    })
}

pub fn refusal(reason: &str) -> Error {
    Error::Unsupported(format!("cannot be split over several devices: {reason}"))
}

fn require_units(operation: &impl Cacheable) -> Result<()> {
    count_units(operation).map(drop).ok_or_else(|| refusal("it has only one item, column or term"))
}

fn run(
    engine: &Engine,
    operation: &impl Cacheable,
    inputs: &[&[u8]],
    output: &mut [u8],
) -> Result<()> {
    let inputs = Vec::from_iter(inputs.iter().map(|input| Input::copy(input)));
    engine.run_into(operation, &inputs, &Output::copy(), output)
}

fn of<O: Cacheable>(problem: &dyn Any) -> Option<Result<SplitCall>> {
    let operation = problem.downcast_ref::<O>()?.clone();
    Some(require_units(&operation).map(|()| -> SplitCall {
        Box::new(move |engine, inputs, output| run(engine, &operation, inputs, output))
    }))
}

fn of_msm<C: Curve>(problem: &dyn Any) -> Option<Result<SplitCall>> {
    match problem.downcast_ref::<MultiScalarMul<C>>()?.source {
        Source::Points(_) => of::<MultiScalarMul<C>>(problem),
        _ => Some(Err(refusal("precomputed multiples stay on one"))),
    }
}

/// An engine's plans take their key from the operation, and not from a seed among the inputs.
fn of_tfhe(batch: &tfhe::batch::Batch, members: usize) -> Result<SplitCall> {
    let (batch, is_by_layers) = (batch.clone(), layer::is_worthwhile(batch, members));
    if !is_by_layers {
        require_units(&batch)?;
    }
    Ok(Box::new(move |engine, inputs, output| {
        let key = Some(server_key(batch.params, seed_of(inputs)));
        let batch = tfhe::batch::Batch { key, ..batch.clone() };
        if !is_by_layers {
            return run(engine, &batch, inputs, output);
        }
        let operands = &inputs[..inputs.len() - 1];
        let operands = Vec::from_iter(operands.iter().map(|bytes| bytemuck::cast_slice(bytes)));
        layer::run(engine, &batch, &operands, bytemuck::cast_slice_mut(output))
    }))
}
