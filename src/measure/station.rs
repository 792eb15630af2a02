//! What the worker does for each request. It holds one problem's data at a time.

use std::{
    collections::{HashMap, HashSet, hash_map::Entry},
    time::{Duration, Instant},
};

use super::{
    check::{POISON, SampledCheck, first_difference},
    protocol::{Failure, Reply, Request, Run, Samples, Verdict},
    sampling::take_turn,
};
use crate::{
    Block, Engine, Error, Result,
    config::find_workload,
    device::{Backend, DeviceId, DeviceInfo, Inventory, Session, host},
    results::{Case, Status, Verified},
    workloads::{Problem, Tuning},
};

/// A reference that takes longer on all cores gives way to a sampled check.
const FULL_CHECK_LIMIT: Duration = Duration::from_secs(5);

/// Told `true` when kernels start to run, and `false` when the host starts on slow work.
type Running<'a> = &'a mut dyn FnMut(bool);

#[derive(Default)]
pub struct Station {
    engines: HashMap<DeviceId, Engine>,
    data: Option<Data>,
}

/// A problem's data, and how far it has got onto a device.
struct Data {
    /// The case that ran last.
    case: Case,
    seed: u64,
    problem: Box<dyn Problem>,
    inputs: Vec<Block>,
    expected: Option<Block>,
    output: Block,
    is_resident: bool,
    /// The tunings that have run on this device, so that its driver has nothing left to compile.
    warmed: HashSet<Tuning>,
}

impl Station {
    pub fn answer(&mut self, request: Request, running: Running<'_>) -> Result<Reply, Failure> {
        Ok(match request {
            Request::Devices(names) => {
                let selectors: Result<Vec<_>> = names.iter().map(|name| name.parse()).collect();
                Reply::Devices(Inventory::list(&selectors?))
            }
            Request::Run(run) => Reply::Ran(self.run(&run, running)?),
            Request::Inspect(agreed) => Reply::Checked(self.inspect(agreed.as_deref())?),
        })
    }

    fn run(&mut self, run: &Run, running: Running<'_>) -> Result<Samples> {
        let Run { case, device, .. } = run;
        let problem =
            find_workload(&case.workload).map_err(Error::Input)?.problem(&case.settings)?;
        let mut plan = None;
        if device.id.backend != Backend::Cpu {
            if case.tuning.work_group_size > Some(device.max_group_size) {
                let most = device.max_group_size;
                return Err(Error::Unsupported(format!(
                    "the device allows {most} work-items in a group"
                )));
            }
            plan = Some(problem.fitting_plan(&case.tuning, device)?);
        }
        check_host_memory(&*problem, device)?;
        let data = self.take_data(run, problem)?;
        let data = self.data.insert(data);
        let engine = match self.engines.entry(device.id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Engine::on(device.clone())?),
        };
        let Some((session, plan)) = engine.session().zip(plan) else {
            return data.run_on_host(run, running);
        };
        if run.afresh || !data.is_resident {
            session.load_data(&Block::views(&data.inputs), data.output.len())?;
            session.fill_output(POISON)?;
            data.is_resident = true;
        }
        session.load_plan(&plan)?;
        if data.warmed.insert(case.tuning.clone()) || run.turn.is_none() {
            session.first_run(running)?;
        }
        let Some(turn) = &run.turn else { return Ok(Samples::default()) };
        running(true);
        take_turn(turn, device.timer_resolution_ns, |repeats| session.run(repeats))
    }

    /// Keeps what the last case had in common with this one, and frees the rest first.
    fn take_data(&mut self, run: &Run, problem: Box<dyn Problem>) -> Result<Data> {
        let mut kept = self.data.take();
        kept = kept.filter(|data| data.case.has_problem_of(&run.case) && data.seed == run.seed);
        let stays_on_device = kept.as_ref().is_some_and(|data| data.case.device == run.case.device);
        if !stays_on_device {
            let mut sessions = self.engines.values_mut().filter_map(Engine::session);
            sessions.try_for_each(Session::free_buffers)?;
        }
        let mut data = kept.unwrap_or_else(|| Data {
            case: run.case.clone(),
            seed: run.seed,
            inputs: problem.random_inputs(run.seed),
            expected: None,
            output: Block::zeroed(problem.layout().output_bytes() as usize),
            problem,
            is_resident: false,
            warmed: HashSet::new(),
        });
        if !stays_on_device {
            (data.is_resident, data.warmed) = (false, HashSet::new());
        }
        data.case = run.case.clone();
        Ok(data)
    }

    fn inspect(&mut self, agreed: Option<&[u64]>) -> Result<Verdict, Failure> {
        let data = self.data.as_mut().ok_or(Failure::new(Status::Crashed, "nothing has run"))?;
        if let Some(session) = self.engines.get_mut(&data.case.device).and_then(Engine::session) {
            session.read_output(&mut data.output)?;
        }
        data.verdict(agreed).map_err(|note| Failure::new(Status::Wrong, note))
    }
}

impl Data {
    /// The first run on the host is the reference for all other cases.
    fn run_on_host(&mut self, run: &Run, running: Running<'_>) -> Result<Samples> {
        let inputs = Block::views(&self.inputs);
        if run.afresh {
            self.output.fill(POISON);
        }
        let Some(turn) = &run.turn else {
            self.problem.reference(&inputs, &mut self.output);
            self.expected.get_or_insert_with(|| self.output.clone());
            return Ok(Samples::default());
        };
        running(true);
        take_turn(turn, run.device.timer_resolution_ns, |repeats| {
            let start = Instant::now();
            (0..repeats).for_each(|_| self.problem.reference(&inputs, &mut self.output));
            Ok(Some(start.elapsed()))
        })
    }

    fn verdict(&mut self, agreed: Option<&[u64]>) -> Result<Verdict, String> {
        let (problem, inputs) = (&*self.problem, Block::views(&self.inputs));
        let layout = problem.layout();
        let is_quick = problem.reference_cost() / host().compute_units <= FULL_CHECK_LIMIT;
        if self.expected.is_none() && (is_quick || self.case.device.backend == Backend::Cpu) {
            problem.reference(&inputs, self.expected.insert(Block::zeroed(self.output.len())));
        }
        let Some(expected) = &self.expected else {
            let check = SampledCheck { problem, layout, inputs, output: &self.output };
            return check.verdict(self.seed, agreed);
        };
        let right = Verdict { verified: Verified::Full, fingerprints: None, overrules: false };
        first_difference(&self.output, expected, layout.record_bytes).map_or(Ok(right), Err)
    }
}

/// The host holds the inputs, the output and the reference, and a processor's buffers too.
fn check_host_memory(problem: &dyn Problem, device: &DeviceInfo) -> Result<()> {
    let layout = problem.layout();
    let copies = if device.is_processor && device.id.backend != Backend::Cpu { 2 } else { 1 };
    let needed = copies * layout.data_bytes().iter().sum::<u64>() + layout.output_bytes();
    // A tenth is left for the drivers and the system.
    let usable = host().memory_bytes / 10 * 9;
    match needed > usable {
        true => Err(Error::Unsupported(format!(
            "needs {} MiB of host memory, and the machine has {} to spare",
            needed >> 20,
            usable >> 20
        ))),
        false => Ok(()),
    }
}
