//! A case's plan on its device, as a subject.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    open_device::{OpenDevice, guard_bytes},
    probes::Probes,
    profile,
    protocol::Profile,
    regions::{Region, Regions},
    sensors::Monitor,
    subject::{ProfilingRun, Running, Subject, TimedRun, Timer},
};
use crate::{
    Block, Result,
    case::{Cache, Clock, Figure},
    device::Element,
    results::{Details, Readings},
    runtime::{Arg, BoundPlan, Layout, Output, Plan, Prepared, Storage},
    user::Tolerance,
};

/// What guards hold. It is no poison, so that copying an unwritten output past its end shows.
const GUARD_BYTE: u8 = 0x3c;

pub struct PlanSubject<'a> {
    bound: BoundPlan<'a>,
    probes: &'a mut Probes,
    monitor: &'a mut Option<Monitor>,
    regions: Regions,
    /// Of the read-only regions, before the first run.
    checksums: Vec<u64>,
    /// What the profiling runs have found.
    stages: Vec<Figure>,
    launch_times: Option<Vec<Duration>>,
}

impl<'a> PlanSubject<'a> {
    /// Uploads the inputs, unless the device holds them.
    pub fn new(
        device: &'a mut OpenDevice,
        plan: Arc<Plan>,
        inputs: &[&[u8]],
        layout: &Layout,
        regions: Regions,
    ) -> Result<Self> {
        let held = device.hold(inputs)?;
        let prepared = Prepared::new(&device.context, plan.clone(), inputs)?;
        let bytes = layout.output_bytes() as usize;
        let output = device.context.allocate_output(
            &plan,
            bytes,
            guard_bytes(&device.context.info, bytes),
        )?;
        let scratch = plan.scratch.iter().map(|&bytes| device.allocate_guarded(bytes));
        let scratch = scratch.collect::<Result<_>>()?;
        let OpenDevice { context, probes, monitor, .. } = device;
        let bound = BoundPlan::new(context, prepared, &held, output, scratch)?;
        regions.guards.iter().try_for_each(|guard| guard.fill(&bound, GUARD_BYTE))?;
        let (checksums, stages) = Default::default();
        let mut subject =
            Self { bound, probes, monitor, regions, checksums, stages, launch_times: None };
        subject.checksums = subject.read_only_checksums()?;
        Ok(subject)
    }

    fn read_only_checksums(&mut self) -> Result<Vec<u64>> {
        let regions = self.regions.read_only.iter().map(|(region, _)| region.of(&self.bound));
        self.probes.checksums(self.bound.context, &Vec::from_iter(regions))
    }

    fn plan(&self) -> &Plan {
        &self.bound.prepared.plan
    }
}

impl Subject for PlanSubject<'_> {
    fn reset(&mut self, poison: u8) -> Result<()> {
        let (bound, Regions { poisoned, restored, .. }) = (&self.bound, &self.regions);
        poisoned.iter().try_for_each(|region| region.fill(bound, poison))?;
        for bytes in restored {
            let [from, to] = [Arg::Input(0), Arg::Output].map(|arg| bound.storage(arg).buffer());
            bound.context.device.copy(from, to, bytes.clone())?;
        }
        bound.context.finish()
    }

    fn takes_poison(&self) -> bool {
        !self.regions.poisoned.is_empty()
    }

    fn first_run(&mut self, running: Running<'_>) -> Result<()> {
        self.bound.first_run(running)
    }

    fn has_tables_to_fill(&self) -> bool {
        !self.bound.has_run && !self.plan().kept_scratch.is_empty()
    }

    fn flush_cache(&mut self) -> Result<()> {
        self.probes.flush_cache(self.bound.context)
    }

    /// Without a hold, a run could count time in which the device waits for the host.
    fn timer(&self) -> Timer {
        let info = &self.bound.context.info;
        let may_wait = info.capabilities().inline_ptx || self.bound.calls.len() > 1;
        Timer {
            tick_ns: info.timer_resolution_ns,
            holds: self.plan().host.is_none() && may_wait,
            warms_up: true,
        }
    }

    fn clock(&self) -> Clock {
        if self.plan().host.is_some() { Clock::Host } else { Clock::Device }
    }

    fn timed_run(&mut self, is_held: bool) -> Result<TimedRun> {
        let start = Instant::now();
        let device = match is_held {
            true => self.probes.time_held(self.bound.context, &self.bound.calls),
            false => self.bound.time(1),
        }?;
        let wall = start.elapsed();
        Ok(TimedRun {
            device,
            wall,
            is_throttled: self.monitor.as_mut().is_some_and(Monitor::is_throttled),
            ..TimedRun::ZERO
        })
    }

    fn output_checksums(&mut self) -> Result<Vec<u64>> {
        let regions = self.regions.outputs.iter().map(|region| region.of(&self.bound));
        self.probes.checksums(self.bound.context, &Vec::from_iter(regions))
    }

    fn read_output(&mut self, output: &mut [u8]) -> Result<Option<Duration>> {
        let start = Instant::now();
        self.bound.context.read(&self.bound.output, &Output::copy(), output)?;
        Ok(matches!(self.bound.output, Storage::Device(_)).then(|| start.elapsed()))
    }

    fn is_close(
        &mut self,
        output: usize,
        element: Element,
        right: &Arc<Block>,
        tolerance: Tolerance,
    ) -> Result<bool> {
        let (context, region): (_, &Region) = (self.bound.context, &self.regions.outputs[output]);
        // A processor's output is in the host's memory already, and no kernel of ours reads `f16`.
        match context.info.is_processor || element == Element::F16 {
            true => Ok(false),
            false => {
                self.probes.is_close(context, region.of(&self.bound), element, right, tolerance)
            }
        }
    }

    fn stray_write(&mut self) -> Result<Option<String>> {
        let now = self.read_only_checksums()?;
        let changed = now.iter().zip(&self.checksums).position(|(now, before)| now != before);
        Ok(changed.map(|index| format!("a kernel wrote {}", self.regions.read_only[index].1)))
    }

    fn sensors(&mut self) -> Option<Readings> {
        self.monitor.as_mut().map(Monitor::read)
    }

    fn profiling_runs(&self) -> Vec<ProfilingRun> {
        let stages = self.plan().host.is_some().then_some(ProfilingRun::Stages);
        let launches = profile::has_several_kernels(self.plan()).then_some(ProfilingRun::Launches);
        stages.into_iter().chain(launches).collect()
    }

    fn run_profiled(&mut self, kind: ProfilingRun) -> Result<()> {
        match kind {
            ProfilingRun::Stages => {
                let stages = self.bound.start()?.into_iter();
                self.stages = stages
                    .map(|(name, time)| (format!("{name}_ns"), time.as_nanos() as u64))
                    .collect();
            }
            ProfilingRun::Launches => self.launch_times = Some(self.bound.time_launches()?),
        }
        Ok(())
    }

    fn details(
        &mut self,
        profile: &Profile,
        layout: &Layout,
        cache: Cache,
        running: Running<'_>,
    ) -> Result<Details> {
        // These runs go back to back, with nothing reset or checked between them.
        let is_repeatable = self.regions.restored.is_empty() && cache == Cache::Warm;
        let joules = match self.monitor {
            Some(monitor) if profile.measures_energy && is_repeatable => {
                profile::energy(&mut self.bound, monitor, running)?
            }
            _ => None,
        };
        Ok(Details {
            figures: std::mem::take(&mut self.stages),
            build_ns: Some(self.bound.prepared.build_time.as_nanos() as u64),
            kernels: profile::kernels(&self.bound, self.launch_times.take()),
            timer_cost_ns: self.probes.timer_cost().map(|time| time.as_nanos() as u64),
            joules_per_item: joules.map(|joules| joules / layout.items as f64),
            ..Details::default()
        })
    }
}
