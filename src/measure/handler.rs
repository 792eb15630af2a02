//! What the worker does for each request. It holds one problem's data at a time.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
};

use super::{
    built_in::BuiltInChecker,
    checked_runs::CheckedRuns,
    checker::{Checker, Reuse, check_host_memory},
    command_subject::CommandSubject,
    open_device::OpenDevice,
    plan_subject::PlanSubject,
    protocol::{Failure, Reply, Request, Run, Samples, Sampling, Verdict, Version},
    reference::write_answer,
    sanitizer,
    self_test::self_test,
    subject::{Running, Subject},
    unchecked::Unchecked,
    user::UserChecker,
};
use crate::{
    Engine, Error, Result,
    block::POISON,
    case::{Case, Verified},
    config::Handle,
    device::{Backend, DeviceId, DeviceInfo, Inventory, Selector},
    runtime::{Operation, Plan},
    workloads,
};

/// The most plans that are kept, which is more than the cases that are sampled together. When the
/// limit is reached, all are dropped.
const MAX_PLANNED: usize = 128;

#[derive(Default)]
pub struct Handler {
    devices: HashMap<DeviceId, OpenDevice>,
    /// An engine for each device that is made of several, such as `cuda:0+cuda:1`.
    engines: HashMap<DeviceId, Engine>,
    /// The last case, its seed and its version, with the data of its problem.
    current: Option<(Case, u64, Version, Data)>,
    /// The subject of the current case, if that has no plan.
    on_host: Option<Box<dyn Subject>>,
    planned: HashMap<(Case, Version), Planned>,
}

enum Data {
    BuiltIn(Box<BuiltInChecker>),
    User(Box<UserChecker>),
    Command(Unchecked),
}

impl Data {
    /// The case of a rival has the name of the workload that it joins.
    fn new(run: &Run) -> Result<Self> {
        Ok(match (workloads::find(&run.case.workload), run.workload.custom()) {
            (Some(workload), _) => Self::BuiltIn(BuiltInChecker::new(run, workload)?.into()),
            (None, Some(custom)) => Self::User(UserChecker::new(run, custom)?.into()),
            (None, None) => Self::Command(Unchecked(run.workload.problem(&run.case.settings)?)),
        })
    }

    fn checker(&mut self) -> &mut dyn Checker {
        match self {
            Self::BuiltIn(checker) => &mut **checker,
            Self::User(checker) => &mut **checker,
            Self::Command(checker) => checker,
        }
    }
}

struct Planned {
    /// `None` on `cpu`, on several devices as one, and for a command.
    plan: Option<Arc<Plan>>,
    /// How often this worker has run it.
    runs: usize,
}

/// For several devices as one, this opens the first.
fn open<'a>(
    devices: &'a mut HashMap<DeviceId, OpenDevice>,
    device: &DeviceInfo,
) -> Result<&'a mut OpenDevice> {
    Ok(match devices.entry(device.id.members()[0]) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) if device.id.backend == Backend::Multi => {
            let first = Inventory::best(&Selector::One(*new.key()))?;
            new.insert(OpenDevice::open(&first)?)
        }
        Entry::Vacant(new) => new.insert(OpenDevice::open(device)?),
    })
}

impl Handler {
    pub fn answer(&mut self, request: Request, running: Running<'_>) -> Result<Reply, Failure> {
        Ok(match request {
            Request::Devices(names) => {
                let selectors: Result<Vec<_>> = names.iter().map(|name| name.parse()).collect();
                Reply::Devices(Inventory::list(&selectors?))
            }
            Request::Ceilings(device) => {
                let device = open(&mut self.devices, &device)?;
                let ceilings = device.probes.ceilings(&device.context);
                device.release();
                Reply::Ceilings(ceilings?)
            }
            Request::SelfTest(device) => self.self_test(&device, running).map(|()| Reply::Done)?,
            Request::Build(runs) => self.build(&runs).map(|()| Reply::Done)?,
            Request::Launch(run) => {
                let outcome = self
                    .with_subject(&run, |subject, _, _| Ok(subject.run_untimed(POISON, running)?));
                self.current = None;
                self.release(|_| true);
                outcome.map(|()| Reply::Done)?
            }
            Request::Reference(run) => {
                self.release(|_| true);
                (self.current, self.on_host) = (None, None);
                let outcome = write_answer(&run, open(&mut self.devices, &run.device)?, running);
                self.release(|_| true);
                outcome.map(|()| Reply::Done)?
            }
            Request::Check(run, agreed) => {
                Reply::Checked(self.check(&run, agreed.as_deref(), running)?)
            }
            Request::Sanitize(run) => sanitizer::run_once(&run).map(|()| Reply::Done)?,
            Request::Sample(run, sampling) => {
                Reply::Sampled(Box::new(self.sample(&run, &sampling, running)?))
            }
        })
    }

    /// Tests each member of the device. If it has several, a failure names the member.
    fn self_test(&mut self, device: &DeviceInfo, running: Running<'_>) -> Result<(), Failure> {
        device.id.members().into_iter().try_for_each(|id| {
            let mut test = || {
                let member = match id == device.id {
                    true => device.clone(),
                    false => Inventory::best(&Selector::One(id))?,
                };
                self_test(open(&mut self.devices, &member)?, running)
            };
            test().map_err(|failure| match id == device.id {
                true => failure,
                false => Failure { note: format!("{id}: {}", failure.note), ..failure },
            })
        })
    }

    fn plan(
        &mut self,
        workload: &Handle,
        (case, version): (&Case, Version),
        device: &DeviceInfo,
    ) -> Result<&mut Planned> {
        let key = (case.clone(), version);
        if !self.planned.contains_key(&key) {
            let plan = device.id.backend.has_kernels().then(|| {
                let problem: Box<dyn Operation> =
                    workload.problem_for(&case.settings, &case.tuning)?;
                problem.fitting_plan(&case.tuning, device).map(Arc::new)
            });
            let has_room = self.planned.len() < MAX_PLANNED;
            self.planned.retain(|known, _| {
                has_room && (known.1 != version || known.0.has_problem_of(case))
            });
            self.planned.insert(key.clone(), Planned { plan: plan.transpose()?, runs: 0 });
        }
        Ok(self.planned.get_mut(&key).expect("the case is planned"))
    }

    /// A build that fails is not reported here, since it fails again when its case is checked.
    fn build(&mut self, runs: &[Run]) -> Result<()> {
        let Some(Run { device, .. }) = runs.first() else { return Ok(()) };
        let plans = runs.iter().filter_map(|run| {
            self.plan(&run.workload, (&run.case, Version::Only), device).ok()?.plan.clone()
        });
        let plans = Vec::from_iter(plans);
        let context = &open(&mut self.devices, device)?.context;
        context.build(plans.iter().flat_map(|plan| &plan.programs)).map(drop)
    }

    /// Frees the data on some of the devices.
    fn release(&mut self, is_chosen: impl Fn(DeviceId) -> bool) {
        let chosen = self.devices.iter_mut().filter(|(id, _)| is_chosen(**id));
        chosen.for_each(|(_, device)| device.release());
        let chosen = self.engines.iter().filter(|(id, _)| is_chosen(**id));
        chosen.for_each(|(_, engine)| engine.release_memory());
    }

    /// Makes the case the current one. What the last case does not share with it is freed first.
    fn make_current(&mut self, run: &Run) -> Result<()> {
        let Run { case, device, .. } = run;
        let last = self
            .current
            .take()
            .filter(|(last, seed, ..)| last.has_problem_of(case) && *seed == run.seed);
        let is_same = last
            .as_ref()
            .is_some_and(|(last, _, version, _)| last == case && *version == run.version);
        self.on_host.take_if(|_| !is_same);
        let (mut kept, mut reuse) = (None, Reuse::Nothing);
        if let Some((.., mut data)) = last {
            let taken = if is_same { Ok(Reuse::Everything) } else { data.checker().take_case(run) };
            reuse = taken.inspect_err(|_| self.release(|_| true))?;
            kept = (reuse != Reuse::Nothing).then_some(data);
        }
        self.release(|id| reuse != Reuse::Everything || id != device.id);
        let data = match kept {
            Some(mut data) => check_host_memory(data.checker().problem(), device).map(|()| data)?,
            None => Data::new(run)?,
        };
        self.current = Some((case.clone(), run.seed, run.version, data));
        Ok(())
    }

    /// Gives `work` the case's subject, its checker, and the count of its runs.
    fn with_subject<T>(
        &mut self,
        run: &Run,
        work: impl FnOnce(&mut dyn Subject, &mut dyn Checker, &mut usize) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.plan(&run.workload, (&run.case, run.version), &run.device)?;
        self.make_current(run)?;
        let Self { devices, engines, current, on_host, planned } = self;
        let ((.., data), Planned { plan, runs }) = current
            .as_mut()
            .zip(planned.get_mut(&(run.case.clone(), run.version)))
            .expect("the case is current");
        match (plan, data) {
            (Some(plan), data) => {
                let (device, checker) = (open(devices, &run.device)?, data.checker());
                let (layout, regions) =
                    (checker.problem().layout(), checker.regions(plan, &run.device));
                let mut subject =
                    PlanSubject::new(device, plan.clone(), &checker.inputs(), &layout, regions)?;
                work(&mut subject, checker, runs)
            }
            (None, data) => {
                let subject = match (on_host.take(), run.workload.command(), &mut *data) {
                    (Some(subject), ..) => subject,
                    (None, Some(command), data) => {
                        Box::new(CommandSubject::new(run, command, &data.checker().inputs())?)
                    }
                    (None, None, Data::BuiltIn(checker))
                        if run.device.id.backend == Backend::Multi =>
                    {
                        let engine = match engines.entry(run.device.id) {
                            Entry::Occupied(known) => known.into_mut(),
                            Entry::Vacant(new) => new.insert(Engine::on(run.device.clone())?),
                        };
                        let tuned = engine.with_tuning(run.case.tuning.clone());
                        Box::new(checker.host_subject().split_over(tuned)?)
                    }
                    (None, None, Data::BuiltIn(checker)) => Box::new(checker.host_subject()),
                    _ => return Err(Error::Unsupported("`cpu` runs no kernels".into()).into()),
                };
                work(&mut **on_host.insert(subject), data.checker(), runs)
            }
        }
    }

    fn check(
        &mut self,
        run: &Run,
        agreed: Option<&[u64]>,
        running: Running<'_>,
    ) -> Result<Verdict, Failure> {
        let mut verdict = self.with_subject(run, |subject, checker, runs| {
            let verdict = checker.check(subject, running)?;
            *runs += 1;
            Ok(Verdict { clock: subject.clock(), ..verdict })
        })?;
        let held = self.devices.get(&run.device.id).and_then(|device| device.inputs.as_ref());
        verdict.upload = held.map(|&(_, time)| time);
        // On `cpu` the subject is the reference, so its check is never sampled.
        let (Verified::Sampled, Some((.., data))) = (verdict.verified, &mut self.current) else {
            return Ok(verdict);
        };
        self.engines.values().for_each(Engine::release_memory);
        data.checker().check_sampled(
            open(&mut self.devices, &run.device)?,
            agreed,
            verdict,
            running,
        )
    }

    fn sample(
        &mut self,
        run: &Run,
        sampling: &Sampling,
        running: Running<'_>,
    ) -> Result<Samples, Failure> {
        self.with_subject(run, |subject, checker, runs| {
            CheckedRuns { subject, checker, sampling, runs }.take_turn(running)
        })
    }
}
