use std::time::Duration;

use super::scalars;
use crate::{
    Block, Result,
    case::{About, Check, Problem, Workload},
    device::DeviceInfo,
    ops::{
        curve::{Fr, encoding::scalar_block},
        sumcheck::inner_product::InnerProduct,
    },
    runtime::{Key, Settings, Tuning},
};

pub struct Sumcheck;

impl Workload for Sumcheck {
    fn name(&self) -> &'static str {
        "sumcheck"
    }

    fn about(&self) -> About {
        About {
            summary: "The sumcheck for an inner product over BLS12-381's scalar field",
            item: "term",
            sized_kernels: "all",
            records: "none; use the library".into(),
            buffers: "input0 and input1 hold canonical elements of 32 bytes. output holds the proof as such \
                elements: the two final values, and then three for each round.",
        }
    }

    fn host_steps(&self) -> &'static str {
        "After each launch the host adds up the groups' sums in scratch0 and draws a challenge, \
         whose Montgomery form gives the next launch four more arguments. The host does the last \
         rounds."
    }

    fn keys(&self) -> Vec<Key> {
        vec![scalars::size_key(1 << 16)]
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        Ok(Box::new(InnerProduct {
            size: settings.parse("size")?,
            context: vec![],
            is_montgomery: false,
        }))
    }

    fn checks(&self, _: &DeviceInfo) -> Vec<Check> {
        let checks = [1, 2, 3, 257, 4096, 5001, 300_001].map(|size| {
            let problem = InnerProduct { size, context: vec![], is_montgomery: false };
            let mut inputs = problem.random_inputs(1);
            let edges = scalar_block(&scalars::edges::<Fr>());
            inputs.iter_mut().for_each(|input| {
                input.iter_mut().zip(&*edges).for_each(|(place, byte)| *place = *byte)
            });
            Check::new(format!("{size} terms"), problem, inputs)
                .under([None, Some(24)].map(|size| Tuning::new("tuned", size)))
        });
        checks.into()
    }
}

impl Problem for InnerProduct {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        [0, 1].map(|input| scalars::random(self.size, scalars::ANY, (seed, input))).into()
    }

    fn reference_library(&self) -> &'static str {
        "arkworks"
    }

    fn reference_cost(&self) -> Duration {
        Duration::from_nanos(250 * self.size)
    }
}
