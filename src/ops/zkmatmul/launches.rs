//! The prover's heavy steps, as launches.

use std::ops::Range;

use super::{
    Shape,
    blinds::Blinds,
    protocol::begin,
    prover::{Fold, Tensors},
    shape::FACTORS,
};
use crate::{
    Block, Result,
    device::DeviceInfo,
    ops::{
        curve::{
            Fr, G1Affine, Generators, RowCommitments, RowSums, Sums,
            encoding::{SCALAR_BYTES, read_scalars, scalar_block},
        },
        field::{Arithmetic, Field},
        transcript::Transcript,
    },
    runtime::{Arg, Launch, Plan, Steps, Tuning},
};

/// A part of a weighted sum has at least this many terms.
const MIN_SLICE: u64 = 16;
const MAX_SLICES: u64 = 256;

/// With this much scratch memory, the four sums of an opening's round are made at once.
const OPENING_BYTES: u64 = 5 << 20;

/// Where a plan has each step.
pub struct Launches {
    shape: Shape,
    /// To A, to B and, if the proof hides, to the masks. Each has its scalars' buffer, and then any
    /// buffer of blinds.
    commitments: Vec<(Vec<Arg>, Sums)>,
    four_rows: (Arg, Sums),
    folds: Vec<(Fold, Range<usize>)>,
    weights: Arg,
    parts: Arg,
}

impl Launches {
    pub fn plan(
        shape: Shape,
        entry_bits: u32,
        hiding: bool,
        tuning: &Tuning,
        device: &DeviceInfo,
    ) -> Result<(Plan, Self)> {
        let (mut plan, pitch, element) =
            (Plan::default(), Generators::pitch(shape.columns()), SCALAR_BYTES as u64);
        let table = Generators::add_table(&mut plan, shape.columns());
        let (weights, parts) = (plan.add_scratch(0), plan.add_scratch(0));
        let program = plan
            .add_program(Arithmetic::tuned(Field::Bls12_381Fr, device).program("zkmatmul/fold"));
        let (group_size, width) = if device.is_processor { (4, 16) } else { (64, 512) };
        let mut folds = Vec::new();
        for fold in [Fold::reductions(shape), Fold::of_rows(shape)].concat() {
            let slices = (width * u64::from(device.compute_units) / fold.sums)
                .min(fold.weights / MIN_SLICE)
                .clamp(1, MAX_SLICES);
            plan.reserve(weights, element * fold.weights);
            plan.reserve(parts, element * fold.sums * slices);
            let of_parts = [parts, Arg::Word(fold.sums), Arg::Word(slices)];
            let bounds = [fold.weights, fold.low_bits as u64, fold.high_bits as u64].map(Arg::Word);
            let args = [
                &[Arg::Input(fold.factor as usize)][..],
                &shape.rows(fold.factor).sides.map(Arg::Word),
                &[weights],
                &bounds,
                &of_parts,
            ];
            folds.push((fold, plan.launches.len()..plan.launches.len() + 2));
            plan.launches.extend([
                Launch::over(fold.sums * slices, group_size, program, "fold_slices", args.concat()),
                Launch::over(fold.sums, group_size, program, "fold_parts", of_parts.into()),
            ]);
        }

        // Half of what the folds leave of twice the tensors' size. The rest is for the results.
        let tensor_bytes = element * shape.sizes().iter().sum::<usize>() as u64;
        let most_bytes =
            (2 * tensor_bytes).saturating_sub(plan.scratch.iter().sum::<usize>() as u64) / 2;
        let row_sums = RowSums::new(&mut plan, tuning, device, most_bytes.max(OPENING_BYTES));
        let factors = FACTORS.map(|factor| {
            let rows = RowCommitments { entry_bits, hiding, ..shape.rows(factor) };
            (Arg::Input(factor as usize), rows)
        });
        let masks = shape.mask_rows();
        let masks = hiding.then(|| (plan.add_scratch(element * masks.size()), masks));
        let commitments = factors.into_iter().chain(masks).map(|(scalars, rows)| {
            let blinds = hiding.then(|| plan.add_scratch(element * rows.rows));
            let buffers = Vec::from_iter([scalars].into_iter().chain(blinds));
            let sums = row_sums.add(&mut plan, (&buffers, &rows), table, pitch);
            (buffers, sums)
        });
        let commitments = commitments.collect();
        let four = RowCommitments::flat(4 * (shape.columns() + 1), shape.columns() + 1)?;
        let rows = plan.add_scratch(element * four.size());
        let four_rows = (rows, row_sums.add(&mut plan, (&[rows], &four), table, pitch));
        Ok((plan, Self { shape, commitments, four_rows, folds, weights, parts }))
    }
}

pub struct OnDevice<'a, 'b> {
    pub launches: &'a Launches,
    pub steps: &'a mut Steps<'b>,
}

impl Tensors for OnDevice<'_, '_> {
    /// The host hashes C while the device commits.
    fn commit(&mut self, blinds: Option<&Blinds>) -> Result<([Vec<G1Affine>; 3], Transcript)> {
        let Launches { shape, commitments, .. } = self.launches;
        if let Some(blinds) = blinds {
            self.steps.write(
                commitments[2].0[0],
                &scalar_block(&blinds.mask_rows(*shape)).secret_if(true),
            )?;
            for ((buffers, _), of_rows) in commitments.iter().zip(&blinds.of_rows) {
                self.steps.write(buffers[1], &scalar_block(of_rows).secret_if(true))?;
            }
        }
        commitments.iter().try_for_each(|(_, sums)| self.steps.launch(sums.launches.clone()))?;
        let transcript = begin(*shape, self.steps.host_input(2), blinds.is_some());
        let mut points = <[Vec<G1Affine>; 3]>::default();
        for (points, (_, sums)) in points.iter_mut().zip(commitments) {
            *points = sums.read(self.steps)?;
        }
        Ok((points, transcript))
    }

    fn fold(&mut self, fold: Fold, weights: &[Fr]) -> Result<Vec<Fr>> {
        let (_, launches) = self
            .launches
            .folds
            .iter()
            .find(|(known, _)| *known == fold)
            .expect("every fold is planned");
        let montgomery_forms = Vec::from_iter(weights.iter().map(|weight| weight.0.0));
        self.steps.write(self.launches.weights, bytemuck::cast_slice(&montgomery_forms))?;
        self.steps.launch(launches.clone())?;
        let mut sums = Block::zeroed(fold.sums as usize * SCALAR_BYTES);
        self.steps.read(self.launches.parts, &mut sums).map(|()| read_scalars(&sums))
    }

    fn commit_to_four(&mut self, rows: &[Fr]) -> Result<[G1Affine; 4]> {
        let (buffer, sums) = &self.launches.four_rows;
        self.steps.write(*buffer, &scalar_block(rows))?;
        Ok(sums.run(self.steps)?.as_chunks().0[0])
    }

    fn end_stage(&mut self, name: &'static str) {
        self.steps.end_stage(name);
    }
}
