//! Multi-scalar multiplication: one sum of multiples of points, by Pippenger's bucket method.

use std::{marker::PhantomData, ops::Range, sync::Arc};

use ark_ec::{
    CurveGroup,
    short_weierstrass::{Affine, Projective},
};
use ark_ff::AdditiveGroup;
use bytemuck::cast_slice;

use super::{
    Curve,
    bases::Precomputation,
    encoding::{
        SCALAR_BYTES, point_block, point_input, point_output, read_points, read_xyzz, scalar_input,
        write_points,
    },
    host, scalars,
    window_sums::{Points, WindowSums, table_length},
    windows::{self, Costs, Windows},
};
use crate::{
    Block, Engine, Error, Result,
    device::DeviceInfo,
    runtime::{
        Arg, Axis, Key, Layout, Operation, Plan, Storage, Tuning, TuningClass, in_column_ranges,
    },
};

/// A sum goes through in parts if its working buffers would take more than a quarter of the device's
/// memory.
const MEMORY_SHARE: u64 = 4;

/// Kernels count a part's terms in 32 bits, and parts below this size are not worth cutting.
const PART_SIZES: Range<u64> = 1 << 12..1 << 24;

/// Each part adds its launches to the plan.
const MAX_PARTS: u64 = 256;

/// What the first input holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// This many points, of which the first are used.
    Points(u64),
    /// The points. Their table is made in the plan's first run, so a benchmark does not time that.
    PointsToPrecompute,
    /// The table of this many points, of which the first are used.
    Table(u64, Windows),
}

#[derive(Clone, PartialEq)]
pub struct MultiScalarMul<C> {
    pub size: u64,
    pub source: Source,
    /// The most terms that share the working buffers at a time.
    max_part: u64,
    curve: PhantomData<C>,
}

impl<C: Curve> MultiScalarMul<C> {
    pub fn of(size: u64, source: Source) -> Self {
        let max_part = size.div_ceil(size.div_ceil(PART_SIZES.end).max(1));
        Self { size, source, max_part, curve: PhantomData }
    }

    /// A sum of all points of a plain list.
    pub fn of_list(size: u64, precompute: bool) -> Self {
        Self::of(size, if precompute { Source::PointsToPrecompute } else { Source::Points(size) })
    }

    pub fn new(points: usize, scalars: usize) -> Result<Self> {
        match points == scalars && points as u64 <= scalars::MAX {
            true => Ok(Self::of_list(points as u64, false)),
            false => Err(Error::Input(format!(
                "{points} points and {scalars} scalars: give as many of each, up to 2^28"
            ))),
        }
    }

    /// Sums terms that lie on the host. It uploads as many at a time as there is memory for.
    pub fn run_slices(
        engine: &Engine,
        points: &[Affine<C>],
        scalars: &[C::ScalarField],
        precompute: bool,
    ) -> Result<Affine<C>> {
        let (size, mut total) =
            (Self::new(points.len(), scalars.len())?.size as usize, Projective::ZERO);
        in_column_ranges(0..size, size, |range| {
            let part = Self::of_list(range.len() as u64, precompute);
            let inputs = [point_input(&points[range.clone()]), scalar_input(&scalars[range], drop)];
            total += engine.run(&part, &inputs, &point_output::<C>())?[0];
            Ok(())
        })?;
        Ok(total.into_affine())
    }

    /// Sums terms that lie on the device, in smaller parts for as long as memory is short.
    pub fn run_resident(mut self, engine: &Engine, inputs: &[Storage]) -> Result<Affine<C>> {
        if self.size == 0 {
            return Ok(Affine::identity());
        }
        loop {
            match engine.enqueue(&self, inputs) {
                Err(error) if error.is_lack_of_memory() && self.can_halve(self.max_part) => {
                    self.max_part = self.max_part.div_ceil(2);
                }
                sum => return Ok(engine.download(&sum?, &point_output())?[0]),
            }
        }
    }

    fn can_halve(&self, part: u64) -> bool {
        part > PART_SIZES.start.max(self.size / MAX_PARTS)
    }

    /// The plan for parts of that many terms, and whether its working buffers fit the device.
    fn plan_parts(&self, part: u64, tuning: &Tuning, device: &DeviceInfo) -> Result<(Plan, bool)> {
        let mut plan = Plan::default();
        let (points, windows) = match self.source {
            Source::Points(_) => {
                (Points::List(Arg::Input(0)), Costs::new::<C>(tuning, device).windows(part, false))
            }
            Source::Table(count, windows) => (Points::Table(Arg::Input(0), count), windows),
            Source::PointsToPrecompute => {
                let precomputation = Precomputation::<C>::new(self.size, tuning, device);
                let table = plan.add_scratch(precomputation.layout().output_bytes());
                plan.kept_scratch.push(table);
                precomputation.add_launch(&mut plan, table, device)?;
                (Points::Table(table, self.size), precomputation.windows)
            }
        };
        let (set_up, kept_buffers) = (plan.launches.len(), plan.scratch.len());
        let (results, mut parts, mut length) = (plan.add_scratch(0), Vec::new(), 0);
        let planner = WindowSums::new::<C>(&mut plan, tuning, device);
        for first in (0..self.size).step_by(part as usize) {
            let terms = (windows, first, part.min(self.size - first));
            let nodes = planner.add(&mut plan, (points, Arg::Input(1)), terms, (results, length));
            let start = length as usize;
            length += nodes.points();
            parts.push((nodes, start..length as usize));
        }
        let (launches, result_bytes) = (plan.launches.len(), length as usize * 2 * C::POINT_BYTES);
        plan.reserve(results, result_bytes as u64);
        plan.host = Some(Arc::new(move |steps| {
            steps.launch(if steps.is_first_run() { 0 } else { set_up }..launches)?;
            let mut bytes = Block::zeroed(result_bytes);
            steps.read(results, &mut bytes)?;
            let points = Vec::from_iter(bytes.chunks(2 * C::POINT_BYTES).map(read_xyzz::<C>));
            let sums = parts.iter().map(|(nodes, range)| nodes.add_up(&points[range.clone()]));
            Ok(point_block(&[sums.sum::<Projective<C>>().into_affine()]))
        }));
        let working = plan.scratch[kept_buffers..].iter().map(|&bytes| bytes as u64);
        let fits = working.clone().sum::<u64>() <= device.memory_bytes / MEMORY_SHARE
            && working.max() <= Some(device.max_buffer_bytes);
        Ok((plan, fits))
    }
}

impl<C: Curve> Operation for MultiScalarMul<C> {
    fn layout(&self) -> Layout {
        let points = match self.source {
            Source::Points(count) => count,
            Source::PointsToPrecompute => self.size,
            Source::Table(count, windows) => table_length(count, windows.count),
        };
        let input_bytes = vec![points * C::POINT_BYTES as u64, self.size * SCALAR_BYTES as u64];
        Layout { input_bytes, records: 1, record_bytes: C::POINT_BYTES, items: self.size }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let mut part = self.max_part;
        loop {
            match self.plan_parts(part, tuning, device)? {
                (_, false) if self.can_halve(part) => part = part.div_ceil(2),
                (plan, _) => return Ok(plan),
            }
        }
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        let mut points = read_points::<C>(inputs[0]);
        if let Source::Table(..) = self.source {
            // The table starts with the identity, and each point is followed by its image.
            points = points.into_iter().skip(2).step_by(2).collect();
        }
        write_points(&[host::msm(&points, cast_slice(inputs[1])).into_affine()], output);
        Ok(())
    }

    fn tuning_keys(&self) -> Vec<Key> {
        windows::keys()
    }

    /// The host's field arithmetic has carry instructions, which the kernels lack on a processor.
    fn is_faster_on_host(&self, _: &DeviceInfo) -> bool {
        true
    }

    fn tuning_class(&self) -> Option<TuningClass> {
        let precompute = !matches!(self.source, Source::Points(_));
        let name = format!("msm curve={} precompute={precompute}", C::NAME);
        Some(TuningClass::new(name, &[("size", self.size)]))
    }

    fn axis(&self) -> Axis {
        let add = |sums: &[&[u8]], output: &mut [u8]| {
            let total: Projective<C> = sums.iter().flat_map(|sum| read_points::<C>(sum)).sum();
            write_points(&[total.into_affine()], output);
        };
        Axis::Terms { count: self.size, add }
    }

    fn with_share(&self, terms: Range<u64>) -> Option<Self> {
        let size = terms.end - terms.start;
        (self.source == Source::Points(self.size)).then(|| Self::of_list(size, false))
    }
}
