//! An open device in the worker, and the runs of a loaded plan on it.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use super::{
    data::Data,
    profile,
    protocol::{Profile, Samples, Turn},
    sampling::{Lap, Timer, take_turn},
};
use crate::{
    Block, Result,
    device::{DeviceInfo, Monitor, Plan, Session},
    results::{Cache, Details, Limit},
    workloads::Problem,
};

/// Told `true` when kernels start to run, and `false` when the host starts on slow work.
pub type Running<'a> = &'a mut dyn FnMut(bool);

pub struct Desk {
    pub session: Session,
    monitor: Option<Monitor>,
}

impl Desk {
    pub fn open(device: &DeviceInfo) -> Result<Self> {
        Ok(Self { session: Session::open(device)?, monitor: Monitor::of(device) })
    }

    pub fn changed_parts(&mut self, plan: &Plan, data: &mut Data) -> Result<Vec<Range<usize>>> {
        let mut parts = Vec::from_iter(
            plan.parts.iter().filter(|part| !part.is_write_only).map(|part| part.bytes.clone()),
        );
        if !parts.is_empty() {
            self.session.read_output(&mut data.output)?;
        }
        parts.retain(|bytes| data.output[bytes.clone()] != data.inputs[0][bytes.clone()]);
        Ok(parts)
    }

    pub fn run_reference(
        &mut self,
        plan: Plan,
        data: &mut Data,
        running: Running<'_>,
    ) -> Result<()> {
        let mut expected = data.expected.take().unwrap_or_else(|| Block::zeroed(data.output.len()));
        data.expected_from.clear();
        self.session.load_plan(&plan, &Block::views(&data.inputs))?;
        self.session.first_run(running)?;
        running(false);
        self.session.read_output(&mut expected)?;
        (data.expected, data.expected_from) = (Some(expected), plan.programs);
        Ok(())
    }

    pub fn take_turn(
        &mut self,
        turn: &Turn,
        cache: Cache,
        changed: &[Range<usize>],
        running: Running<'_>,
    ) -> Result<Samples> {
        let Self { session, monitor } = self;
        let batches = changed.is_empty() && cache == Cache::Warm;
        let timer = Timer {
            tick_ns: session.info.timer_resolution_ns,
            batches,
            holds: session.needs_hold(),
        };
        let mut last_sign_of_life = Instant::now();
        let mut samples = take_turn(turn, timer, |repeats, is_held| {
            if last_sign_of_life.elapsed() > Duration::from_millis(20) {
                running(true);
                last_sign_of_life = Instant::now();
            }
            changed.iter().try_for_each(|bytes| session.restore(bytes.clone()))?;
            if cache == Cache::Cold {
                session.flush_cache()?;
            }
            let start = Instant::now();
            let device = if is_held { session.run_held(repeats) } else { session.run(repeats) }?;
            let wall = start.elapsed();
            Ok(Lap {
                device,
                wall,
                is_throttled: monitor.as_mut().is_some_and(Monitor::is_throttled),
            })
        })?;
        samples.details.sensors = monitor.as_mut().map(Monitor::read);
        Ok(samples)
    }

    /// Energy is measured only for a plan that `is_repeatable` with nothing between its runs.
    pub fn profile(
        &mut self,
        profile: &Profile,
        plan: &Plan,
        problem: &dyn Problem,
        is_repeatable: bool,
        running: Running<'_>,
    ) -> Result<Details> {
        let layout = problem.layout();
        let limit = profile.ceilings.as_ref().zip(plan.work).map(|(ceilings, work)| {
            let (resource, seconds) = ceilings.limit(layout.data_bytes().iter().sum(), &work);
            Limit { resource: resource.into(), least_ns: (seconds * 1e9).round() }
        });
        let joules = match &self.monitor {
            Some(monitor) if profile.measures_energy && is_repeatable => {
                profile::energy(&mut self.session, monitor, running)?
            }
            _ => None,
        };
        let stages = if plan.host.is_some() { self.session.start()? } else { Default::default() };
        Ok(Details {
            figures: stages
                .iter()
                .map(|(name, time)| (format!("{name}_ns"), time.as_nanos() as u64))
                .collect(),
            build_ns: Some(self.session.build_time(plan).as_nanos() as u64),
            kernels: profile::kernels(&mut self.session, plan)?,
            timer_cost_ns: self.session.timer_cost().map(|time| time.as_nanos() as u64),
            limit,
            joules_per_item: joules.map(|joules| joules / layout.items as f64),
            ..Details::default()
        })
    }
}
