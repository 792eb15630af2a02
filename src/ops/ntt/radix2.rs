//! Plans the `radix2` variant: a copy in bit-reversed order, and then a launch for each stage.

use super::transforms::Transforms;
use crate::{
    device::DeviceInfo,
    ops::{
        convention::Order,
        field::{Arithmetic, on_host},
    },
    runtime::{Arg, Launch, Operation, Plan},
};

pub fn plan(transforms: &Transforms, group_size: u32, device: &DeviceInfo) -> Plan {
    let mut arithmetic = Arithmetic::tuned(transforms.field, device);
    arithmetic.lanes = 1;
    let (elements, log_size, log_fine) =
        (transforms.elements(), transforms.log_size.into(), transforms.log_size / 2);
    let launch = |work_items, kernel, buffers: &[Arg], words: &[u64]| {
        let args = buffers.iter().copied().chain(words.iter().copied().map(Arg::Word));
        Launch::over(work_items, group_size, 0, kernel, args.collect())
    };
    let mut plan = Plan::default();
    let powers = on_host!(transforms.field, F => transforms.tables::<F>().radix2(log_fine));
    let (input_order, output_order) = transforms.orders();
    let values = match output_order {
        Order::Natural => Arg::Output,
        Order::BitReversed => plan.add_scratch(transforms.layout().output_bytes()),
    };
    let buffers = [Arg::Input(0), values, plan.add_block(powers)];
    let reversed_bits = if input_order == Order::Natural { log_size } else { 0 };
    let mut launches = vec![launch(elements, "ntt_reorder", &buffers, &[elements, reversed_bits])];
    launches.extend((0..log_size).map(|stage| {
        launch(
            elements / 2,
            "ntt_stage",
            &buffers[1..],
            &[elements, log_size, log_fine.into(), stage],
        )
    }));
    if output_order == Order::BitReversed {
        let buffers = [values, Arg::Output, buffers[2]];
        launches.push(launch(elements, "ntt_reorder", &buffers, &[elements, log_size]));
    }
    plan.programs.push(arithmetic.program("ntt/radix2").for_group_size(group_size, device));
    Plan { launches, ..plan }
}
