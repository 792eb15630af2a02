//! Multi-scalar multiplication: one sum of multiples of points, by Pippenger's bucket method.

use std::{ops::Range, sync::Arc};

use ark_bls12_381::G1Projective;
use ark_ec::CurveGroup;
use ark_ff::AdditiveGroup;

use super::{
    Pippenger, RowCommitments,
    encoding::{POINT_BYTES, SCALAR_BYTES, point_block, read_points, read_scalars, write_points},
    host_msm, scalars,
};
use crate::{
    Error, Result,
    device::DeviceInfo,
    runtime::{Arg, Axis, Key, Layout, Operation, Plan, Tuning, TuningClass},
};

pub const MAX_SCRATCH_BYTES: u64 = 1 << 30;

#[derive(Clone, PartialEq)]
pub struct MultiScalarMul {
    pub size: u64,
}

impl MultiScalarMul {
    pub fn new(points: usize, scalars: usize) -> Result<Self> {
        match points == scalars && points as u64 <= scalars::MAX {
            true => Ok(Self { size: points as u64 }),
            false => Err(Error::Input(format!(
                "{points} points and {scalars} scalars: give as many of each, up to 2^28"
            ))),
        }
    }
}

impl Operation for MultiScalarMul {
    fn layout(&self) -> Layout {
        let input_bytes = [POINT_BYTES, SCALAR_BYTES].map(|bytes| self.size * bytes as u64).into();
        Layout { input_bytes, records: 1, record_bytes: POINT_BYTES, items: self.size }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let mut plan = Plan::default();
        let scalars = RowCommitments {
            sides: [1, 1, self.size],
            rows: 1,
            columns: self.size,
            entry_bits: scalars::ANY,
            hiding: false,
        };
        let sums = Pippenger::new(&mut plan, tuning, device, MAX_SCRATCH_BYTES).add(
            &mut plan,
            (&[Arg::Input(1)], &scalars),
            Arg::Input(0),
            None,
        );
        // One chain of 255 doublings is quicker on the host.
        plan.host = Some(Arc::new(move |steps| {
            let total = sums.run(steps)?.iter().rev().fold(G1Projective::ZERO, |above, window| {
                (0..sums.window).fold(above, |point, _| point.double()) + window
            });
            Ok(point_block(&[total.into_affine()]))
        }));
        Ok(plan)
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        write_points(
            &[host_msm(&read_points(inputs[0]), &read_scalars(inputs[1])).into_affine()],
            output,
        );
        Ok(())
    }

    fn tuning_keys(&self) -> Vec<Key> {
        vec![Pippenger::window_key(false)]
    }

    /// arkworks has carry instructions, which the kernels lack on a processor.
    fn is_faster_on_host(&self, _: &DeviceInfo) -> bool {
        true
    }

    fn tuning_class(&self) -> Option<TuningClass> {
        Some(TuningClass::new("msm", &[("size", self.size)]))
    }

    fn axis(&self) -> Axis {
        let add = |sums: &[&[u8]], output: &mut [u8]| {
            let total: G1Projective = sums.iter().flat_map(|sum| read_points(sum)).sum();
            write_points(&[total.into_affine()], output);
        };
        Axis::Terms { count: self.size, add }
    }

    fn with_share(&self, terms: Range<u64>) -> Option<Self> {
        Some(Self { size: terms.end - terms.start })
    }
}
