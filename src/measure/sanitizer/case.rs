//! The run that a sanitizer watches. Each buffer is an allocation of just its size, so that any
//! access beside it is seen, and what would be poisoned is left uninitialised.

use crate::{
    Block, Result,
    device::{Backend, DeviceInfo, Inventory, Selector},
    measure::protocol::Run,
    runtime::{Arg, BoundPlan, Context, Input, Operation, Prepared, Storage},
    workloads,
};

fn allocate(context: &Context, bytes: usize, contents: Option<&[u8]>) -> Result<Storage> {
    let buffer = context.device.allocate(bytes.max(1))?;
    contents.map_or(Ok(()), |contents| context.write(&buffer, &Input::copy(contents)))?;
    Ok(buffer.into())
}

pub fn run_once(Run { workload, case, device, seed, .. }: &Run) -> Result<()> {
    // Oclgrind is the only device here. It gets the real one's kernels, apart from their PTX.
    let (opened, planned) = match device.id.backend {
        Backend::OpenCl => (
            Inventory::best(&Selector::Backend(Backend::OpenCl))?,
            DeviceInfo { compute_capability: None, ..device.clone() },
        ),
        _ => (device.clone(), device.clone()),
    };
    let context = &Context::open(&opened)?;
    let built_in =
        workloads::find(&case.workload).map(|own| own.problem_for(&case.settings, &case.tuning));
    let inputs = built_in.transpose()?.map_or(Vec::new(), |problem| problem.random_inputs(*seed));
    let inputs = Block::views(&inputs);
    let problem: Box<dyn Operation> = workload.problem_for(&case.settings, &case.tuning)?;
    let mut plan = problem.plan(&case.tuning, &planned)?;
    if device.id.backend == Backend::Cuda {
        plan.programs.iter_mut().for_each(|program| program.options.push("-lineinfo".into()));
    }
    let (held, output_bytes): (Result<Vec<_>>, _) = match workload.custom() {
        Some(custom) => {
            let start =
                custom.instance(&case.settings, &case.tuning)?.initial_memory(*seed, &inputs)?;
            for arg in plan.launches.iter_mut().flat_map(|launch| &mut launch.args) {
                if let Arg::Part(index) = *arg {
                    *arg = Arg::Input(index);
                }
            }
            let parts = std::mem::take(&mut plan.parts).into_iter().map(|part| {
                allocate(
                    context,
                    part.bytes.len(),
                    (!part.is_write_only).then(|| &start[part.bytes]),
                )
            });
            (parts.collect(), 0)
        }
        None => (
            inputs.iter().map(|input| allocate(context, input.len(), Some(input))).collect(),
            problem.layout().output_bytes() as usize,
        ),
    };
    let scratch = plan.scratch.iter().map(|&bytes| allocate(context, bytes, None));
    let (scratch, output) =
        (scratch.collect::<Result<_>>()?, allocate(context, output_bytes, None)?);
    let prepared = Prepared::new(context, plan.into(), &inputs)?;
    BoundPlan::new(context, prepared, &held?, output, scratch)?.first_run(&mut |_| {})
}
