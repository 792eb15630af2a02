//! Points that stay on the device from one sum to the next, with precomputed multiples.

use std::{fmt, marker::PhantomData};

use ark_ec::short_weierstrass::Affine;

use super::{
    Bls12_381, Curve, curves,
    encoding::scalar_input,
    msm::{MultiScalarMul, Source},
    window_sums::table_length,
    windows::{self, Costs, Windows},
};
use crate::{
    DeviceBuffer, Engine, Error, Result,
    device::DeviceInfo,
    runtime::{Arg, Key, Launch, Layout, Operation, Plan, Storage, Tuning},
};

/// A term has 31 bits for its point.
const MAX_TABLE_LENGTH: u64 = 1 << 31;

/// Points on a device for many sums, such as a prover's reference string.
///
/// ```
/// use fieldbench::{Engine, curve::{self, Bases, Fr}};
///
/// let (engine, points) = (Engine::open("cpu")?, curve::generators(3)?);
/// let bases = Bases::precompute(&engine, &points)?;
/// assert_eq!(bases.msm(&[Fr::from(0), Fr::from(1)])?, points[1]);
/// # Ok::<(), fieldbench::Error>(())
/// ```
#[derive(Clone)]
pub struct Bases<C: Curve = Bls12_381> {
    buffer: DeviceBuffer<Affine<C>>,
    source: Source,
    length: usize,
}

impl<C: Curve> Bases<C> {
    /// Copies the points to the device as they are. They must lie in G1, as arkworks' checked ones do.
    pub fn upload(engine: &Engine, points: &[Affine<C>]) -> Result<Self> {
        let (length, source) =
            (points.len(), MultiScalarMul::<C>::new(points.len(), points.len())?.source);
        Ok(Self { buffer: DeviceBuffer::upload(engine, points)?, source, length })
    }

    /// As [`upload`](Self::upload), and then replaces them with a table of their multiples, which
    /// makes each sum faster. From 2^16 points on, the table is 12 to 16 times their size, and it is
    /// an error if the device has no room for it. Sums on the host have no table.
    pub fn precompute(engine: &Engine, points: &[Affine<C>]) -> Result<Self> {
        let plain = Self::upload(engine, points)?;
        let count = points.len() as u64;
        if count == 0 || engine.context_for(&MultiScalarMul::<C>::of(count, plain.source)).is_none()
        {
            return Ok(plain);
        }
        let precomputation = Precomputation::<C>::new(count, engine.tuning(), engine.device());
        let table = engine.enqueue(&precomputation, &[plain.buffer.storage(engine)?])?;
        let source = Source::Table(count, precomputation.windows);
        Ok(Self { buffer: DeviceBuffer::new(engine, table), source, ..plain })
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether it has no points.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The sum of each point times its scalar. Fewer scalars than points use the first points.
    pub fn msm(&self, scalars: &[C::ScalarField]) -> Result<Affine<C>> {
        self.sum(scalars.len(), |engine| engine.upload(&scalar_input(scalars, drop)))
    }

    /// As [`msm`](Self::msm), for scalars that are on the same engine.
    pub fn msm_resident(&self, scalars: &DeviceBuffer<C::Scalars>) -> Result<Affine<C>> {
        self.sum(scalars.len(), |engine| scalars.storage(engine))
    }

    fn sum(&self, size: usize, scalars: impl Fn(&Engine) -> Result<Storage>) -> Result<Affine<C>> {
        if size > self.length {
            return Err(Error::Input(format!("{size} scalars are too many for {self:?}")));
        }
        if size == 0 {
            return Ok(Affine::identity());
        }
        let engine = self.buffer.engine();
        let inputs = [self.buffer.storage(engine)?, scalars(engine)?];
        MultiScalarMul::of(size as u64, self.source).run_resident(engine, &inputs)
    }
}

impl<C: Curve> fmt::Debug for Bases<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bases of {} on {}", self.length, C::NAME, self.buffer.engine().device().id)
    }
}

/// Makes the table that `cl/curve/precompute.cl` describes.
#[derive(Clone, PartialEq)]
pub struct Precomputation<C> {
    count: u64,
    pub windows: Windows,
    curve: PhantomData<C>,
}

impl<C: Curve> Precomputation<C> {
    pub fn new(count: u64, tuning: &Tuning, device: &DeviceInfo) -> Self {
        Self {
            count,
            windows: Costs::new::<C>(tuning, device).windows(count, true),
            curve: PhantomData,
        }
    }

    /// From the plan's first input to `table`.
    pub fn add_launch(&self, plan: &mut Plan, table: Arg, device: &DeviceInfo) -> Result<()> {
        let needed = self.layout().records;
        if needed > MAX_TABLE_LENGTH {
            let unit = "points in a table";
            return Err(Error::TooLarge { needed, limit: MAX_TABLE_LENGTH, unit });
        }
        let program = plan.add_program(curves::glv_program::<C>("curve/precompute", device));
        let words = [self.count, self.windows.count.into()].map(Arg::Word);
        let (args, group_size) =
            ([[Arg::Input(0), table], words].concat(), device.default_group_size());
        plan.launches.push(Launch::over(self.count, group_size, program, "msm_precompute", args));
        Ok(())
    }
}

impl<C: Curve> Operation for Precomputation<C> {
    fn layout(&self) -> Layout {
        Layout {
            input_bytes: vec![self.count * C::POINT_BYTES as u64],
            records: table_length(self.count, self.windows.count),
            record_bytes: C::POINT_BYTES,
            items: self.count,
        }
    }

    fn plan(&self, _: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let mut plan = Plan::default();
        self.add_launch(&mut plan, Arg::Output, device).map(|()| plan)
    }

    fn run_on_host(&self, _: &[&[u8]], _: &mut [u8]) -> Result<()> {
        Err(Error::Unsupported("only kernels use a table of multiples".into()))
    }

    fn tuning_keys(&self) -> Vec<Key> {
        windows::keys()
    }
}
