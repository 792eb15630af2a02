//! Pedersen commitments to the rows of a matrix, as in Hyrax (Wahby et al., 2018).

use std::sync::Arc;

use ark_bls12_381::{Fr, G1Affine, G1Projective};
use ark_ec::{CurveGroup, VariableBaseMSM};
use ark_ff::BigInt;
use bytemuck::cast_slice;
use rayon::prelude::*;
use zeroize::Zeroizing;

use super::{
    Generators, RowSums,
    device::Scalars,
    encoding::{POINT_BYTES, SCALAR_BYTES, point_block, point_output, scalar_block, write_points},
    opening::{Opening, Seed, expand, fill_seed},
    scalars,
};
use crate::{
    Engine, Error, Result,
    device::DeviceInfo,
    runtime::{Arg, DeviceBuffer, Key, Layout, Operation, Plan, Storage, Tuning, TuningClass},
};

const MAX_SCRATCH_BYTES: u64 = 1 << 30;

/// A tensor whose sides are padded to powers of two, cut into rows.
#[derive(Clone, Copy, PartialEq)]
pub struct RowCommitments {
    pub sides: [u64; 3],
    pub rows: u64,
    pub columns: u64,
    pub entry_bits: u32,
    /// A second input then has a blind for each row.
    pub hiding: bool,
}

impl RowCommitments {
    pub fn flat(size: u64, generators: u64) -> Result<Self> {
        Generators::check_count(generators)?;
        match size > scalars::MAX {
            true => Err(Error::Input(format!("{size} scalars are more than 2^28"))),
            false => Ok(Self {
                sides: [1, 1, size],
                rows: size.div_ceil(generators),
                columns: generators,
                entry_bits: scalars::ANY,
                hiding: false,
            }),
        }
    }

    pub fn size(&self) -> u64 {
        self.sides.iter().product()
    }

    /// Where the element with this padded index lies, unless it is padding.
    pub fn place(&self, index: u64) -> Option<usize> {
        let [outer, middle, inner] = self.sides;
        let [middle_bits, inner_bits] =
            [middle, inner].map(|side| side.next_power_of_two().ilog2());
        let (column, row, layer) = (
            index % (1 << inner_bits),
            (index >> inner_bits) % (1 << middle_bits),
            index >> (inner_bits + middle_bits),
        );
        (column < inner && row < middle && layer < outer)
            .then(|| ((layer * middle + row) * inner + column) as usize)
    }

    /// One row's commitment, by arkworks.
    pub fn host_row(&self, generators: &Generators, inputs: &[&[u8]], row: u64) -> G1Affine {
        let indices = row * self.columns..(row + 1) * self.columns;
        let scalars = indices.map(|index| {
            BigInt(self.place(index).map_or([0; 4], |place| cast_slice(inputs[0])[place]))
        });
        let points = &generators.points[..self.columns as usize];
        let mut sum = G1Projective::msm_bigint(points, &Vec::from_iter(scalars));
        if self.hiding {
            sum += generators.blinding * Fr::new(BigInt(cast_slice(inputs[1])[row as usize]));
        }
        sum.into_affine()
    }

    pub fn host_rows(&self, generators: &Generators, inputs: &[&[u8]]) -> Vec<G1Affine> {
        (0..self.rows).into_par_iter().map(|row| self.host_row(generators, inputs, row)).collect()
    }

    /// The operation and its inputs, with windows that suit the scalars' width.
    fn with_inputs(
        self,
        engine: &Engine,
        tensor: &Scalars,
        seed: Option<&Seed>,
    ) -> Result<(Self, Vec<Storage>)> {
        let blinds =
            seed.map(|seed| scalar_block(&expand(seed, self.rows as usize)).secret_if(true).into());
        let inputs =
            [tensor.storage(engine)?.secret_if(seed.is_some())].into_iter().chain(blinds).collect();
        Ok((Self { entry_bits: tensor.entry_bits(), hiding: seed.is_some(), ..self }, inputs))
    }

    /// With a seed, the rows are blinded.
    pub fn commit(
        self,
        engine: &Engine,
        tensor: &Scalars,
        seed: Option<&Seed>,
    ) -> Result<DeviceBuffer<G1Affine>> {
        let (rows, inputs) = self.with_inputs(engine, tensor, seed)?;
        Ok(DeviceBuffer::new(engine, engine.enqueue(&rows, &inputs)?))
    }

    /// With blinds from the operating system.
    pub fn commit_hiding(
        self,
        engine: &Engine,
        tensor: &Scalars,
    ) -> Result<(DeviceBuffer<G1Affine>, Opening)> {
        let mut seed = Zeroizing::new(Seed::default());
        fill_seed(&mut seed);
        let points = self.commit(engine, tensor, Some(&seed))?;
        let opening = Opening::new(&seed, &points.download()?);
        Ok((points, opening))
    }

    /// As `commit`, from and to the host.
    pub fn commit_slice(
        self,
        engine: &Engine,
        tensor: &[Fr],
        seed: Option<&Seed>,
    ) -> Result<Vec<G1Affine>> {
        engine.forget_last_call();
        let (rows, inputs) =
            self.with_inputs(engine, &Scalars::upload_as(engine, tensor, seed.is_some())?, seed)?;
        let points = engine.download(&engine.enqueue(&rows, &inputs)?, &point_output())?;
        if seed.is_none() {
            engine.note_call(&rows, inputs)?;
        }
        Ok(points)
    }

    /// As `commit_hiding`, from and to the host.
    pub fn commit_slice_hiding(
        self,
        engine: &Engine,
        tensor: &[Fr],
    ) -> Result<(Vec<G1Affine>, Opening)> {
        let mut seed = Zeroizing::new(Seed::default());
        fill_seed(&mut seed);
        let points = self.commit_slice(engine, tensor, Some(&seed))?;
        let opening = Opening::new(&seed, &points);
        Ok((points, opening))
    }

    pub fn generators(&self) -> Arc<Generators> {
        Generators::get(self.columns)
    }
}

impl Operation for RowCommitments {
    fn layout(&self) -> Layout {
        let counts = [self.size()].into_iter().chain(self.hiding.then_some(self.rows));
        Layout {
            input_bytes: counts.map(|count| count * SCALAR_BYTES as u64).collect(),
            records: self.rows,
            record_bytes: POINT_BYTES,
            items: self.size(),
        }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let mut plan = Plan::default();
        let table = Generators::add_table(&mut plan, self.columns);
        let row_sums = RowSums::new(&mut plan, tuning, device, MAX_SCRATCH_BYTES);
        let inputs = Vec::from_iter((0..=usize::from(self.hiding)).map(Arg::Input));
        let pitch = Generators::pitch(self.columns);
        let sums = row_sums.add(&mut plan, (&inputs, self), table, pitch);
        plan.host = Some(Arc::new(move |steps| Ok(point_block(&sums.run(steps)?))));
        Ok(plan)
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        write_points(&self.host_rows(&self.generators(), inputs), output);
        Ok(())
    }

    fn tuning_keys(&self) -> Vec<Key> {
        vec![RowSums::window_key()]
    }

    fn tuning_class(&self) -> Option<TuningClass> {
        Some(TuningClass::new(
            format!("commit hiding={}", self.hiding),
            &[
                ("rows", self.rows),
                ("columns", self.columns),
                ("entry_bits", self.entry_bits.into()),
            ],
        ))
    }
}
