//! Fills the compilers' caches before any case is sampled.
//!
//! An OpenCL driver compiles one program at a time in a process, and PoCL compiles a kernel again at its
//! first launch with each work-group size. So this work is spread over several worker processes.

use std::{cmp::Reverse, collections::HashSet, sync::Mutex, thread, time::Duration};

use indexmap::IndexMap;

use super::{
    Supervisor,
    protocol::{Executor, Request, Run, Version},
};
use crate::{
    config::ProblemCases,
    device::{Backend, DeviceId, DeviceInfo, cache::Entry, host},
    results::Status,
    runtime::{Operation, Plan},
};

/// Each worker holds a compiler and the data of one case.
const MAX_WORKERS: u32 = 16;

/// A case with more data is left to compile when it is checked.
const MAX_DATA_BYTES: u64 = 128 << 20;

/// Each of these workers opens the card, which takes some hundred MiB of its memory.
const WORKERS_PER_CARD: usize = 3;

/// A run looks at this many of its first cases for each worker, so that it soon has results.
const CASES_PER_WORKER: usize = 16;

/// A kernel that has started has been compiled, so one that runs for longer is ended.
const KERNEL_TIMEOUT: Duration = Duration::from_secs(1);

/// A case that this machine has not compiled before.
struct NewCase {
    run: Run,
    programs: usize,
    /// An empty entry of our cache, which says that compiling the case has been tried. We cannot look
    /// into a driver's own cache.
    marker: Entry,
}

/// The cases to compile.
pub struct Precompilation(Vec<NewCase>);

/// The workers that compile. They run kernels unchecked, so none of them ever times a case.
#[derive(Default)]
pub struct Compilers(Vec<Supervisor>);

fn worker_count() -> usize {
    host().compute_units.min(MAX_WORKERS) as usize
}

/// `None` where the case cannot run, or is too large to be run once more.
fn plan(run: &Run) -> Option<Plan> {
    let problem = run.workload.problem_for(&run.case.settings, &run.case.tuning).ok()?;
    let is_small = problem.layout().data_bytes().iter().sum::<u64>() <= MAX_DATA_BYTES
        && problem.reference_cost() / host().compute_units <= KERNEL_TIMEOUT;
    let problem: Box<dyn Operation> = problem;
    is_small.then(|| problem.fitting_plan(&run.case.tuning, &run.device).ok())?
}

fn marker(plan: &Plan, device: &DeviceInfo) -> Entry {
    let mut identity = vec![device.name.clone(), device.driver.clone()];
    for program in &plan.programs {
        identity.push(program.source(device.id.backend));
        identity.push(format!("{:?} {:?}", program.options, program.max_registers));
    }
    let launches = plan.launches.iter().filter(|_| device.is_processor);
    identity.extend(launches.map(|launch| format!("{} {:?}", launch.kernel, launch.group_size)));
    identity.dedup();
    Entry::new(&Vec::from_iter(identity.iter().map(String::as_str)))
}

impl Precompilation {
    /// Keeps the runs that have something new to compile. It keeps none if there is only one such
    /// run or one core, since nothing could then be done in parallel.
    pub(super) fn new(runs: impl IntoIterator<Item = Run>) -> Self {
        let mut seen = HashSet::new();
        let runs = runs.into_iter().filter(|run| run.device.id.backend.has_kernels());
        let cases = Vec::from_iter(runs.filter_map(|run| {
            let plan = plan(&run)?;
            let (marker, programs) = (marker(&plan, &run.device), plan.programs.len());
            let is_new = seen.insert(marker.clone()) && marker.read().is_none();
            is_new.then_some(NewCase { run: Run { answer: None, ..run }, programs, marker })
        }));
        Self(if cases.len() > 1 && worker_count() > 1 { cases } else { Vec::new() })
    }

    /// Finds what is new among the first cases of a matrix.
    pub fn of_matrix(problems: &[ProblemCases], devices: &[DeviceInfo], seed: u64) -> Self {
        let most = CASES_PER_WORKER * worker_count();
        let devices = devices.iter().filter(|device| device.id.backend.has_kernels());
        let pairs = problems.iter().flat_map(|cases| devices.clone().map(move |own| (cases, own)));
        let runs = pairs.flat_map(|(cases, device)| {
            cases.tunings_on(device).flatten().map(move |tuning| Run {
                workload: cases.subject(&tuning.variant).clone(),
                case: cases.case(device, &tuning),
                device: device.clone(),
                seed,
                version: Version::Only,
                answer: None,
            })
        });
        Self::new(runs.take(most))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Deals the cases into lists, of which each goes to one worker. The longest come first.
    fn lists(&self, workers: usize) -> Vec<Vec<&NewCase>> {
        let (on_processors, on_cards): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|case| case.run.device.is_processor);
        // Cases that differ only in their work-group size often share their programs.
        let mut sweeps = IndexMap::<_, Vec<&NewCase>>::new();
        for &case in &on_processors {
            let mut sweep = case.run.case.clone();
            (sweep.tuning.work_group_size, sweep.tuning.group_shape) = (None, None);
            sweeps.entry(sweep).or_default().push(case);
        }
        let mut lists = match sweeps.len() < workers {
            true => Vec::from_iter(on_processors.into_iter().map(|case| vec![case])),
            false => sweeps.into_values().collect(),
        };
        let mut of_cards = IndexMap::<(DeviceId, usize), Vec<&NewCase>>::new();
        for (case, turn) in on_cards.into_iter().zip((0..WORKERS_PER_CARD).cycle()) {
            // NVRTC compiles in many threads at once, so one worker is enough.
            let device = case.run.device.id;
            let turn = if device.backend == Backend::Cuda { 0 } else { turn };
            of_cards.entry((device, turn)).or_default().push(case);
        }
        lists.extend(of_cards.into_values());
        lists.sort_by_key(|list| Reverse(list.iter().map(|case| case.programs).sum::<usize>()));
        lists
    }
}

impl Compilers {
    /// Returns once every worker is idle. Failures are not reported, since they happen again when
    /// their cases are checked.
    pub fn compile(&mut self, work: &Precompilation) {
        let lists = work.lists(worker_count());
        self.0.resize_with(self.0.len().max(lists.len().min(worker_count())), Supervisor::default);
        let waiting = Mutex::new(lists.iter());
        let next = || waiting.lock().ok()?.next();
        thread::scope(|scope| {
            for worker in &mut self.0 {
                scope.spawn(|| std::iter::from_fn(next).for_each(|list| compile(worker, list)));
            }
        });
    }
}

fn compile(worker: &mut Supervisor, list: &[&NewCase]) {
    let runs = list.iter().map(|case| case.run.clone());
    if list[0].run.device.is_processor {
        for run in runs {
            let outcome = worker.ask(&Request::Launch(Box::new(run)), KERNEL_TIMEOUT);
            // The other sizes would most likely take as long.
            if outcome.is_err_and(|failure| failure.status == Status::Timeout) {
                break;
            }
        }
    } else {
        let _ = worker.ask(&Request::Build(runs.collect()), KERNEL_TIMEOUT);
        // A worker that stayed would count as another process on the card.
        worker.restart();
    }
    list.iter().for_each(|case| case.marker.write(&[]));
}

impl Drop for Compilers {
    /// A driver takes its time to shut down, so the workers end side by side.
    fn drop(&mut self) {
        thread::scope(|scope| self.0.drain(..).for_each(|worker| _ = scope.spawn(|| drop(worker))));
    }
}
