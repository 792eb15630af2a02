use std::{
    any::Any,
    time::{Duration, Instant},
};

use crate::{
    Block, Error, Result,
    device::{
        Arg, Backend, DeviceInfo, Input, Inventory, Output, Plan, Selector, Session,
        with_huge_pages,
    },
    workloads::{Layout, Problem, Tuning},
};

/// An engine keeps this many plans, with their tables on the device, and this many recycled lists.
const MOST_KEPT: usize = 16;

/// An open device. It keeps kernels, plans, tables and buffers from call to call.
pub struct Engine {
    info: DeviceInfo,
    /// `None` on `cpu`, where the reference libraries do the work.
    session: Option<Session>,
    /// The latest comes last, in both.
    plans: Vec<Planned>,
    recycled: Vec<Box<dyn Any + Send>>,
    /// Whether the device has the inputs of the latest plan.
    holds_last_call: bool,
}

struct Planned {
    problem: Box<dyn Any + Send>,
    tuning: Tuning,
    layout: Layout,
    plan: Plan,
}

/// What a call cannot do without.
#[derive(Clone, Copy, Debug)]
pub struct Floor {
    /// Plain copies of its inputs and its output, from and to memory that is in use already.
    pub transfers: Duration,
    /// As a run's sample.
    pub kernels: Duration,
}

fn keep<T>(list: &mut Vec<T>, latest: T) {
    list.drain(..list.len().saturating_sub(MOST_KEPT - 1));
    list.push(latest);
}

impl Engine {
    /// Opens the first there is of a CUDA card, an OpenCL card, another OpenCL device and `cpu`.
    pub fn best() -> Result<Self> {
        Self::open("all")
    }

    /// Opens `cuda`, `opencl`, `cuda:N`, `opencl:N` or `cpu`.
    pub fn open(selector: &str) -> Result<Self> {
        Self::on(Inventory::best(&selector.parse::<Selector>()?)?)
    }

    /// Opens the device with this id. Kernels are chosen by the rest of `info`.
    pub fn on(info: DeviceInfo) -> Result<Self> {
        let session = match info.id.backend {
            Backend::Cpu => None,
            _ => Some(Session::open(&info)?),
        };
        Ok(Self { info, session, plans: Vec::new(), recycled: Vec::new(), holds_last_call: false })
    }

    /// The device that it opened.
    pub fn device(&self) -> &DeviceInfo {
        &self.info
    }

    /// Takes back results that are no longer needed. The next call with results of their type writes
    /// over them, which for cheap operations is about twice as fast as filling new pages.
    pub fn recycle<T: Send + 'static>(&mut self, results: impl Into<Vec<T>>) {
        keep(&mut self.recycled, Box::new(results.into()));
    }

    /// What a typed API is made of. An equal problem must have the same plan.
    pub fn call<P: Problem + Clone + PartialEq + 'static, T: Clone + Send + 'static>(
        &mut self,
        problem: &P,
        tuning: &Tuning,
        inputs: &[Input<'_>],
        output: &Output<'_, T>,
    ) -> Result<Vec<T>> {
        self.call_refining(&problem.layout(), || problem.clone(), tuning, inputs, output)
    }

    /// As `call`, for a problem that depends on what writing the inputs finds.
    pub(crate) fn call_refining<P: Problem + PartialEq + 'static, T: Clone + Send + 'static>(
        &mut self,
        layout: &Layout,
        problem: impl Fn() -> P,
        tuning: &Tuning,
        inputs: &[Input<'_>],
        output: &Output<'_, T>,
    ) -> Result<Vec<T>> {
        self.holds_last_call = false;
        let bytes = layout.output_bytes() as usize;
        let sizes = inputs.iter().map(|input| input.bytes() as u64);
        if !sizes.eq(layout.input_bytes.iter().copied())
            || !bytes.is_multiple_of(output.record_bytes)
        {
            return Err(Error::Input(
                "the inputs or the output do not fit the problem's layout".into(),
            ));
        }
        if bytes == 0 {
            return Ok(Vec::new());
        }
        let Some(session) = &mut self.session else {
            let inputs = inputs.iter().map(Input::to_block).collect::<Result<Vec<_>>>()?;
            let (mut solved, mut results) =
                (Block::zeroed(bytes), room_for(&mut self.recycled, output, bytes));
            problem().reference(&Block::views(&inputs), &mut solved);
            output.fill(0, &solved, &mut results);
            return Ok(results);
        };
        Plan::default().check_fit(&layout.data_bytes(), &self.info)?;
        let start = |session: &mut Session, plans: &mut Vec<Planned>| {
            session.load_inputs(inputs, bytes)?;
            let plan = planned(plans, problem(), tuning, &session.info)?;
            session.load_plan(plan, &[])?;
            session.start().map(drop)
        };
        // What earlier calls left may be what keeps this one from fitting.
        match start(session, &mut self.plans) {
            Err(Error::Unsupported(_)) => {
                session.free_buffers().and_then(|()| start(session, &mut self.plans))
            }
            outcome => outcome,
        }?;
        self.holds_last_call = true;
        let mut results = room_for(&mut self.recycled, output, bytes);
        session.read(Arg::Output, output, &mut results).map(|()| results)
    }

    /// Times the parts of the last typed call, which must have succeeded. Each is a median of five.
    pub fn floor_of_last_call(&mut self) -> Result<Floor> {
        let Some((session, Planned { layout, plan, .. })) =
            self.session.as_mut().zip(self.plans.last()).filter(|_| self.holds_last_call)
        else {
            return Err(Error::Input("the last call did not run on a device".into()));
        };
        let mut blocks =
            Vec::from_iter(layout.input_bytes.iter().map(|&bytes| Block::zeroed(bytes as usize)));
        for (index, block) in blocks.iter_mut().enumerate() {
            session.read(Arg::Input(index), &Output::copy(), block)?;
        }
        let mut output = Block::zeroed(layout.output_bytes() as usize);
        let (mut transfers, mut kernels) = ([Duration::ZERO; 5], [Duration::ZERO; 5]);
        for (transfers, kernels) in transfers.iter_mut().zip(&mut kernels) {
            let upload = session.load_data(&Block::views(&blocks), output.len())?;
            session.load_plan(plan, &[])?;
            *kernels = session.run(1)?.unwrap_or_default();
            let start = Instant::now();
            session.read_output(&mut output)?;
            *transfers = upload + start.elapsed();
        }
        let [transfers, kernels] =
            [transfers, kernels].map(|mut times| *times.select_nth_unstable(2).1);
        Ok(Floor { transfers, kernels })
    }

    /// Solves any problem from and to plain bytes, and plans it anew each time. The inputs must be
    /// valid, and of the sizes that its layout gives.
    pub fn execute(
        &mut self,
        problem: &dyn Problem,
        tuning: &Tuning,
        inputs: &[&[u8]],
        output: &mut [u8],
    ) -> Result<()> {
        let Some(session) = &mut self.session else {
            problem.reference(inputs, output);
            return Ok(());
        };
        self.holds_last_call = false;
        let plan = problem.fitting_plan(tuning, &self.info)?;
        session.load_data(inputs, output.len())?;
        session.load_plan(&plan, inputs)?;
        session.start()?;
        session.read_output(output)
    }

    pub(crate) fn session(&mut self) -> Option<&mut Session> {
        self.session.as_mut()
    }
}

/// The kept plan of an equal problem, or a new one. It becomes the latest.
fn planned<'a, P: Problem + PartialEq + 'static>(
    plans: &'a mut Vec<Planned>,
    problem: P,
    tuning: &Tuning,
    device: &DeviceInfo,
) -> Result<&'a Plan> {
    let is_same =
        |kept: &Planned| kept.problem.downcast_ref() == Some(&problem) && kept.tuning == *tuning;
    let latest = match plans.iter().position(is_same) {
        Some(place) => plans.remove(place),
        None => Planned {
            plan: (&problem as &dyn Problem).fitting_plan(tuning, device)?,
            layout: problem.layout(),
            tuning: tuning.clone(),
            problem: Box::new(problem),
        },
    };
    keep(plans, latest);
    Ok(&plans[plans.len() - 1].plan)
}

/// A list for an output of that many bytes, in recycled memory if some is large enough.
fn room_for<T: Clone + Send + 'static>(
    recycled: &mut Vec<Box<dyn Any + Send>>,
    output: &Output<'_, T>,
    bytes: usize,
) -> Vec<T> {
    let count = bytes / output.record_bytes;
    let lists = recycled.iter().enumerate();
    let capacities =
        lists.filter_map(|(place, list)| Some((list.downcast_ref::<Vec<T>>()?.capacity(), place)));
    let best = capacities.filter(|&(capacity, _)| capacity >= count).min();
    match best.and_then(|(_, place)| recycled.remove(place).downcast::<Vec<T>>().ok()) {
        Some(mut list) => {
            list.resize(count, output.blank.clone());
            *list
        }
        None => with_huge_pages(vec![output.blank.clone(); count]),
    }
}
