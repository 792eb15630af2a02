//! The rounds of the sumcheck, on a device and on the host.

use std::sync::Arc;

use ark_ff::{BigInt, Field as _};
use bytemuck::cast_slice;

use super::{
    Proof,
    polynomials::{evaluate, fold, quadratic, variables},
    transcript,
};
use crate::{
    Block, Error, Result,
    device::DeviceInfo,
    ops::{
        curve::{
            Fr,
            encoding::{SCALAR_BYTES, read_scalars},
            scalars,
        },
        field::{Arithmetic, Field},
    },
    runtime::{Arg, Launch, Layout, Operation, Plan, Steps, Tuning, TuningClass, Work},
};

/// From this length down, a round on the host takes less than a launch and a read.
const HOST_LENGTH: u64 = 256;

/// A launch has at most this many work-items for each compute unit, so that its sums are few.
const WORK_ITEMS_PER_UNIT: u64 = 512;

#[derive(Clone, PartialEq)]
pub struct InnerProduct {
    pub size: u64,
    pub context: Vec<u8>,
    /// The inputs are arkworks' Montgomery forms. Folding is linear, so the kernels need not know.
    pub is_montgomery: bool,
}

/// A launch's groups, and the vectors that it sums over, with their length.
struct Round {
    groups: usize,
    vectors: [Arg; 2],
    length: u64,
}

impl InnerProduct {
    pub fn new(context: &[u8], [a, b]: [usize; 2], is_montgomery: bool) -> Result<Self> {
        match a == b && (1..=scalars::MAX).contains(&(a as u64)) {
            true => Ok(Self { size: a as u64, context: context.into(), is_montgomery }),
            false => Err(Error::Input(format!(
                "the vectors have {a} and {b} elements, and need one length from 1 to 2^28"
            ))),
        }
    }

    fn read(&self, bytes: &[u8]) -> Vec<Fr> {
        match self.is_montgomery {
            true => {
                cast_slice(bytes).iter().map(|&words| Fr::new_unchecked(BigInt(words))).collect()
            }
            false => read_scalars(bytes),
        }
    }

    fn run(&self, steps: &mut Steps<'_>, rounds: &[Round], sums: Arg) -> Result<Block> {
        // The kernels' products are short of a factor R, and of another when read as Montgomery
        // forms. Inputs in that form bring both.
        let scale =
            if self.is_montgomery { Fr::ONE } else { Fr::new(BigInt(Fr::ONE.0.0)).square() };
        let (mut transcript, mut proof) = (transcript(&self.context, self.size), Proof::default());
        let mut challenge = None;
        for (launch, round) in rounds.iter().enumerate() {
            steps.launch_with(
                launch,
                challenge.as_ref().map_or(&[], |challenge: &Fr| &challenge.0.0),
            )?;
            let count = if launch == 0 { 3 } else { 2 };
            let mut parts = Block::zeroed(round.groups * count * SCALAR_BYTES);
            steps.read(sums, &mut parts)?;
            let part = |which| {
                cast_slice(&parts)
                    .iter()
                    .skip(which)
                    .step_by(count)
                    .map(|&words| Fr::new_unchecked(BigInt(words)))
            };
            let [at_zero, leading, at_one] = [0, 1, 2].map(|which| part(which).sum::<Fr>() * scale);
            let claim = proof
                .rounds
                .last()
                .zip(challenge)
                .map(|(last, challenge)| evaluate(last, challenge));
            challenge = Some(proof.send(
                &mut transcript,
                quadratic([at_zero, leading, claim.map_or(at_one, |claim| claim - at_zero)]),
            ));
        }
        let (buffers, length) = rounds
            .last()
            .map_or(([0, 1].map(Arg::Input), self.size), |last| (last.vectors, last.length));
        let mut vectors = [vec![], vec![]];
        for (vector, buffer) in vectors.iter_mut().zip(buffers) {
            let mut bytes = Block::zeroed(length as usize * SCALAR_BYTES);
            steps.read(buffer, &mut bytes)?;
            *vector = challenge.iter().fold(self.read(&bytes), |vector, &at| fold(&vector, 1, at));
        }
        Ok(proof.finish(&mut transcript, vectors).to_block())
    }
}

impl Operation for InnerProduct {
    fn layout(&self) -> Layout {
        let record_bytes = SCALAR_BYTES * (2 + 3 * variables(self.size));
        Layout {
            input_bytes: vec![self.size * SCALAR_BYTES as u64; 2],
            records: 1,
            record_bytes,
            items: self.size,
        }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let (group_size, mut plan) = (tuning.group_size(device), Plan::default());
        let program = Arithmetic::tuned(Field::Bls12_381Fr, device)
            .program("sumcheck/rounds")
            .define("GROUP_SIZE", group_size);
        let program = plan.add_program(program);
        let per_unit = if device.is_processor {
            8
        } else {
            (WORK_ITEMS_PER_UNIT / u64::from(group_size)).max(1)
        };
        let most_groups = per_unit * u64::from(device.compute_units);
        let sums = plan.add_scratch(3 * most_groups * SCALAR_BYTES as u64);
        let folded = [2, 4].map(|part| {
            [(); 2].map(|()| plan.add_scratch(self.size.div_ceil(part) * SCALAR_BYTES as u64))
        });
        let mut rounds = Vec::<Round>::new();
        while rounds.last().map_or(self.size, |last| last.length) > HOST_LENGTH {
            let (from, from_length) = rounds
                .last()
                .map_or(([0, 1].map(Arg::Input), self.size), |last| (last.vectors, last.length));
            let (kernel, vectors, length) = match rounds.len() {
                0 => ("sumcheck_first", from, from_length),
                done => ("sumcheck_next", folded[(done - 1) % 2], from_length.div_ceil(2)),
            };
            let groups = length.div_ceil(2 * u64::from(group_size)).min(most_groups);
            let mut args = vec![
                from[0],
                from[1],
                sums,
                Arg::Word(from_length),
                Arg::Word(groups * u64::from(group_size)),
            ];
            args.extend(vectors.into_iter().filter(|_| !rounds.is_empty()));
            plan.launches.push(Launch::of_groups(groups, group_size, program, kernel, args));
            rounds.push(Round { groups: groups as usize, vectors, length });
        }
        // After the first round the inputs are read again, and the folded vectors written and read.
        let size = self.size as f64;
        plan.work = Some(Work {
            extra_bytes: 6.0 * size * SCALAR_BYTES as f64,
            ..Work::integer(4.5 * size * Field::Bls12_381Fr.digit_products())
        });
        let problem = self.clone();
        plan.host = Some(Arc::new(move |steps| problem.run(steps, &rounds, sums)));
        Ok(plan)
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        let vectors = [0, 1].map(|input| self.read(inputs[input]));
        output.copy_from_slice(
            &Proof::default().finish(&mut transcript(&self.context, self.size), vectors).to_block(),
        );
        Ok(())
    }

    /// Such a proof takes less time than the launches of its rounds.
    fn is_faster_on_host(&self, _: &DeviceInfo) -> bool {
        self.size <= 1024
    }

    fn tuning_class(&self) -> Option<TuningClass> {
        Some(TuningClass::new("sumcheck", &[("size", self.size)]))
    }
}
