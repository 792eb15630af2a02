//! What the worker does for each request. It holds one problem's data at a time.

use std::{
    collections::{HashMap, hash_map::Entry},
    ops::Range,
    time::Instant,
};

use super::{
    data::{Data, check_host_memory},
    desk::{Desk, Running},
    protocol::{Failure, Reply, Request, Run, Samples, Verdict},
};
use crate::{
    Block, Result,
    block::POISON,
    config::Handle,
    device::{Backend, DeviceId, DeviceInfo, Inventory, Plan},
    results::{Cache, Case, Status},
    workloads::Problem,
};

/// More than share their rounds. With more than this, all are dropped.
const MOST_PREPARED: usize = 128;

#[derive(Default)]
pub struct Station {
    desks: HashMap<DeviceId, Desk>,
    data: Option<Data>,
    /// The device that holds the data.
    resident_on: Option<DeviceId>,
    prepared: HashMap<Case, Prepared>,
}

struct Prepared {
    plan: Plan,
    /// The parts that a run changes in place. Known once the plan has run, after which the driver
    /// has nothing left to compile.
    changed: Option<Vec<Range<usize>>>,
}

fn desk<'a>(desks: &'a mut HashMap<DeviceId, Desk>, device: &DeviceInfo) -> Result<&'a mut Desk> {
    Ok(match desks.entry(device.id) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => new.insert(Desk::open(device)?),
    })
}

impl Station {
    pub fn answer(&mut self, request: Request, running: Running<'_>) -> Result<Reply, Failure> {
        Ok(match request {
            Request::Devices(names) => {
                let selectors: Result<Vec<_>> = names.iter().map(|name| name.parse()).collect();
                Reply::Devices(Inventory::list(&selectors?))
            }
            Request::Ceilings(device) => {
                Reply::Ceilings(desk(&mut self.desks, &device)?.session.ceilings()?)
            }
            Request::Build(workload, device, cases) => {
                self.build(&workload, &device, &cases).map(|()| Reply::Built)?
            }
            Request::Run(run) => Reply::Ran(Box::new(self.run(&run, running)?)),
            Request::Inspect(agreed) => Reply::Checked(self.inspect(agreed.as_deref(), running)?),
        })
    }

    fn prepare(&mut self, case: &Case, problem: &dyn Problem, device: &DeviceInfo) -> Result<()> {
        if !self.prepared.contains_key(case) {
            let plan = problem.fitting_plan(&case.tuning, device)?;
            let has_room = self.prepared.len() < MOST_PREPARED;
            self.prepared.retain(|known, _| has_room && known.has_problem_of(case));
            self.prepared.insert(case.clone(), Prepared { plan, changed: None });
        }
        Ok(())
    }

    /// What fails here fails again in its own case.
    fn build(&mut self, workload: &Handle, device: &DeviceInfo, cases: &[Case]) -> Result<()> {
        for case in cases {
            let problem = workload.problem_for(&case.settings, &case.tuning);
            let _ = problem.and_then(|problem| self.prepare(case, &*problem, device));
        }
        let plans = cases.iter().filter_map(|case| self.prepared.get(case));
        desk(&mut self.desks, device)?
            .session
            .build(plans.flat_map(|prepared| &prepared.plan.programs))
    }

    fn run(&mut self, run: &Run, running: Running<'_>) -> Result<Samples> {
        let Run { case, device, .. } = run;
        let problem = run.workload.problem_for(&case.settings, &case.tuning)?;
        if device.id.backend != Backend::Cpu {
            self.prepare(case, &*problem, device)?;
        }
        check_host_memory(&*problem, device)?;
        // What the last case does not share with this one is freed first.
        let kept = self.data.take().filter(|data| data.suits(run, &*problem));
        if let Some(holder) =
            self.resident_on.take_if(|holder| kept.is_none() || *holder != device.id)
        {
            self.desks.get_mut(&holder).map_or(Ok(()), |desk| desk.session.free_buffers())?;
        }
        let data = self.data.insert(match kept {
            Some(kept) => Data { case: case.clone(), problem, ..kept },
            None => Data::new(run, problem)?,
        });
        let Some(prepared) = self.prepared.get_mut(case) else {
            return data.run_on_host(run, running);
        };

        let (desk, mut upload) = (desk(&mut self.desks, device)?, None);
        if run.afresh || self.resident_on.is_none() {
            self.resident_on = None;
            let loaded = desk.session.load_data(&Block::views(&data.inputs), data.output.len());
            upload = Some(loaded.inspect_err(|_| _ = desk.session.free_buffers())?);
            desk.session.fill_output(POISON)?;
            self.resident_on = Some(device.id);
        }
        desk.session.load_plan(&prepared.plan, &Block::views(&data.inputs))?;
        if prepared.changed.is_none() || run.turn.is_none() {
            desk.session.first_run(running)?;
            running(false);
            prepared.changed = Some(desk.changed_parts(&prepared.plan, data)?);
        }
        let Some(turn) = &run.turn else { return Ok(Samples::default()) };
        let (changed, mut samples) =
            (prepared.changed.as_deref().unwrap_or_default(), Samples::default());
        if run.cache == Cache::Cold {
            // The first flush compiles its kernel.
            desk.session.flush_cache()?;
        }
        running(true);
        if let Some(profile) = &run.profile {
            let is_repeatable = changed.is_empty() && run.cache == Cache::Warm;
            samples.details =
                desk.profile(profile, &prepared.plan, &*data.problem, is_repeatable, running)?;
            samples.details.upload_ns = upload.map(|time| time.as_nanos() as u64);
        }
        let mut taken = desk.take_turn(turn, run.cache, changed, running)?;
        taken.append(samples);
        Ok(taken)
    }

    fn inspect(
        &mut self,
        agreed: Option<&[u64]>,
        running: Running<'_>,
    ) -> Result<Verdict, Failure> {
        let data = self.data.as_mut().ok_or(Failure::new(Status::Crashed, "nothing has run"))?;
        let wrong = |note| Failure::new(Status::Wrong, note);
        let Some(desk) = self.desks.get_mut(&data.case.device) else {
            return data.verdict(agreed).map_err(wrong);
        };
        let start = Instant::now();
        desk.session.read_output(&mut data.output)?;
        let download = Some(start.elapsed());
        let reference = (data.problem.judge())
            .map(|judge| judge.reference_plan(&data.case.tuning, &desk.session.info));
        let verdict = match reference.transpose()?.flatten() {
            None => data.verdict(agreed),
            // The reference's output in groups of another size will do, if it agrees.
            Some(plan) => match (data.expected_from == plan.programs).then(|| data.verdict(agreed))
            {
                Some(Ok(verdict)) => Ok(verdict),
                _ => desk.run_reference(plan, data, running).map(|()| data.verdict(agreed))?,
            },
        };
        let mut verdict = verdict.map_err(wrong)?;
        verdict.figures.extend(data.problem.figures());
        Ok(Verdict { download, ..verdict })
    }
}
