//! The whole prover, as one operation.

use std::sync::Arc;

use ark_serialize::Validate;

use super::{
    Blinding, Commitment, Opening, Proof, Proved, Shape,
    blinds::Blinds,
    launches::{Launches, OnDevice},
    on_host::OnHost,
    prover::prove,
    shape::FACTORS,
};
use crate::{
    Block, Engine, Error, Result,
    device::DeviceInfo,
    ops::curve::{
        Fr,
        device::Scalars,
        encoding::{POINT_BYTES, SCALAR_BYTES, point_block, read_points, scalar_block},
        opening::{NO_BLINDS, Seed, fill_seed},
    },
    runtime::{Layout, Operation, Output, Plan, Storage, Tuning, TuningClass},
};

/// Its inputs are A, B, C and, if it hides, the three seeds of its blinds. Its output is the points of
/// both commitments, and then the proof's bytes.
#[derive(Clone, Copy, PartialEq)]
pub struct Statement {
    pub shape: Shape,
    pub entry_bits: u32,
    pub hiding: bool,
    /// Whether a C that is not the product is an error. The harness leaves that to its verifier.
    pub checks_c: bool,
}

fn encode((commitments, proof): ([Commitment; 2], Proof)) -> Vec<u8> {
    [&*point_block(&commitments[0].0), &point_block(&commitments[1].0), &proof.to_bytes()].concat()
}

pub fn seeds(input: &[u8]) -> &[Seed; 3] {
    bytemuck::from_bytes(input)
}

impl Statement {
    /// The statement about these tensors, and its inputs.
    pub fn with_inputs(
        engine: &Engine,
        shape: Shape,
        [a, b]: [&Scalars; 2],
        c: &[Fr],
        blinding: Option<[Blinding<'_>; 2]>,
    ) -> Result<(Self, Vec<Storage>)> {
        let mut lengths = [a.len(), b.len(), c.len()].into_iter().enumerate();
        lengths.try_for_each(|(tensor, length)| shape.require_size(tensor, length))?;
        let mut inputs = vec![a.storage(engine)?, b.storage(engine)?, scalar_block(c).into()];
        inputs[..2].iter().for_each(|factor| factor.mark_secret_if(blinding.is_some()));
        inputs.extend(blinding.map(|[of_a, of_b]| {
            let mut seeds = Block::zeroed(size_of::<[Seed; 3]>()).secret_if(true);
            for (seed, blinding) in
                seeds.as_chunks_mut().0.iter_mut().zip([of_a, of_b, Blinding::Fresh])
            {
                match blinding {
                    Blinding::Fresh => fill_seed(seed),
                    Blinding::Kept(opening) => seed.copy_from_slice(&**opening.seed),
                    Blinding::None => *seed = NO_BLINDS,
                }
            }
            seeds.into()
        }));
        let entry_bits = a.entry_bits().max(b.entry_bits());
        Ok((Self { shape, entry_bits, hiding: blinding.is_some(), checks_c: true }, inputs))
    }

    /// Nothing is returned for a tensor that its kept opening does not belong to.
    pub fn prove_hiding(
        &self,
        engine: &Engine,
        inputs: &[Storage],
        blinding: [Blinding<'_>; 2],
    ) -> Result<Proved> {
        let (commitments, proof) = self.prove(engine, inputs)?;
        let [of_a, of_b] = FACTORS.map(|factor| {
            let (side, seeds) = (factor as usize, seeds(inputs[3].host_bytes()));
            match (blinding[side], commitments[side].points()) {
                (Blinding::Fresh, points) => Ok(Some(Opening::new(&seeds[side], points))),
                (Blinding::Kept(opening), points) if !opening.belongs_to(points) => {
                    Err(Error::Input(format!(
                        "the opening for {factor:?} belongs to another tensor or another shape, or is damaged"
                    )))
                }
                _ => Ok(None),
            }
        });
        Ok(Proved { openings: [of_a?, of_b?], commitments, proof })
    }

    pub fn prove(&self, engine: &Engine, inputs: &[Storage]) -> Result<([Commitment; 2], Proof)> {
        let words: Vec<u64> = engine.download(&engine.enqueue(self, inputs)?, &Output::copy())?;
        self.decode(bytemuck::cast_slice(&words), Validate::No)
    }

    fn commitment_bytes(&self) -> [usize; 2] {
        FACTORS.map(|factor| self.shape.rows(factor).rows as usize * POINT_BYTES)
    }

    pub fn decode(&self, output: &[u8], validate: Validate) -> Result<([Commitment; 2], Proof)> {
        let [a, b] = self.commitment_bytes();
        let commitments =
            [&output[..a], &output[a..a + b]].map(|bytes| Commitment(read_points(bytes)));
        Ok((commitments, Proof::read(self.shape, &output[a + b..], validate)?))
    }
}

impl Operation for Statement {
    fn layout(&self) -> Layout {
        let tensors = self.shape.sizes().map(|size| size * SCALAR_BYTES);
        let seeds = self.hiding.then_some(size_of::<[Seed; 3]>());
        Layout {
            input_bytes: tensors.into_iter().chain(seeds).map(|bytes| bytes as u64).collect(),
            records: 1,
            record_bytes: self.commitment_bytes().iter().sum::<usize>()
                + Proof::size_of(self.shape, self.hiding),
            items: 1,
        }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let Self { shape, entry_bits, hiding, checks_c } = *self;
        let (mut plan, launches) = Launches::plan(shape, entry_bits, hiding, tuning, device)?;
        // Only the host reads C and makes the blinds.
        plan.host_inputs.extend(2..=2 + usize::from(hiding));
        plan.host = Some(Arc::new(move |steps| {
            let blinds = hiding.then(|| Blinds::expand(shape, seeds(steps.host_input(3))));
            let c = checks_c.then(|| steps.host_input(2));
            let mut tensors = OnDevice { launches: &launches, steps };
            let output = encode(prove(shape, &mut tensors, blinds.as_ref(), c)?);
            Ok(Block::copy_of(&output))
        }));
        Ok(plan)
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        let blinds = self.hiding.then(|| Blinds::expand(self.shape, seeds(inputs[3])));
        let (tensors, c) =
            (&mut OnHost::new(self.shape, inputs), self.checks_c.then_some(inputs[2]));
        let proved = prove(self.shape, tensors, blinds.as_ref(), c);
        output.copy_from_slice(&encode(proved?));
        Ok(())
    }

    fn tuning_class(&self) -> Option<TuningClass> {
        let Shape { batch, m, n, k } = self.shape;
        Some(TuningClass::new(
            format!("zkmatmul hiding={}", self.hiding),
            &[("batch", batch), ("m", m), ("n", n), ("k", k)],
        ))
    }
}
