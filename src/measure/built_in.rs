//! Checks a workload that is written in Rust, against the reference that the host works out for it.
//! Its rivals are held to the same check.

use std::{sync::Arc, time::Duration};

use super::{
    case_memory::CaseMemory,
    checker::{Checker, Reuse, check_host_memory, nondeterministic},
    host_subject::HostSubject,
    open_device::OpenDevice,
    protocol::{Failure, Run, Verdict},
    records::mismatch,
    regions::Regions,
    sampled::SampledCheck,
    subject::{Running, Subject},
};
use crate::{
    Block, Result,
    block::POISON,
    case::{Case, Problem, Verified, Workload},
    device::{Backend, DeviceInfo, host},
    results::Status,
    runtime::{Operation, Plan, Tuning},
    user::Answer,
};

/// A reference that takes longer on all cores gives way to a sampled check.
const FULL_CHECK_LIMIT: Duration = Duration::from_secs(5);

pub struct BuiltInChecker {
    workload: &'static dyn Workload,
    case: Case,
    tuning: Tuning,
    seed: u64,
    problem: Arc<dyn Problem>,
    inputs: Arc<[Block]>,
    expected: Option<Block>,
    output: Block,
    /// Set while the case is that of a rival's kernels, which have memory of their own.
    rival: Option<CaseMemory>,
}

impl BuiltInChecker {
    pub fn new(run: &Run, workload: &'static dyn Workload) -> Result<Self> {
        let problem = workload.problem_for(&run.case.settings, &own_tuning(run))?;
        check_host_memory(&*problem, &run.device)?;
        let mut checker = Self {
            workload,
            case: run.case.clone(),
            tuning: own_tuning(run),
            seed: run.seed,
            inputs: problem.random_inputs(run.seed).into(),
            expected: None,
            output: Block::zeroed(problem.layout().output_bytes() as usize),
            problem: problem.into(),
            rival: None,
        };
        checker.take_rival(run).map(|_| checker)
    }

    /// Returns whether the case starts from the same memory as the last one.
    fn take_rival(&mut self, run: &Run) -> Result<bool> {
        let last = self.rival.take();
        let Some(custom) = run.workload.custom() else { return Ok(last.is_none()) };
        let instance = custom.instance(&run.case.settings, &run.case.tuning)?;
        let last = last.filter(|last| last.instance.starts_as(&instance));
        let is_same = last.is_some();
        self.rival = Some(match last {
            Some(last) => CaseMemory { instance, ..last },
            None => {
                check_host_memory(&instance, &run.device)?;
                CaseMemory::new(instance, self.seed, &Block::views(&self.inputs))?
            }
        });
        Ok(is_same)
    }

    fn read_output(&mut self, subject: &mut dyn Subject) -> Result<Option<Duration>> {
        let Some(CaseMemory { instance, end, .. }) = &mut self.rival else {
            return subject.read_output(&mut self.output);
        };
        subject.read_output(end)?;
        instance.outputs().for_each(|own| self.output.copy_from_slice(&end[own.bytes.clone()]));
        Ok(None)
    }

    pub fn host_subject(&self) -> HostSubject {
        HostSubject::new(self.problem.clone(), self.inputs.clone())
    }

    /// Checks all of the output, after a run from this poison. `None` if that would take too long.
    fn whole_verdict(&mut self, poison: u8) -> Result<Option<Verdict>, Failure> {
        let (problem, inputs) = (&*self.problem, Block::views(&self.inputs));
        if let Some(verifier) = problem.verifier() {
            let figures = verifier.verify(&inputs, &self.output).map_err(Failure::wrong)?;
            return Ok(Some(Verdict { figures, ..Verdict::new(Verified::Full) }));
        }
        let layout = problem.layout();
        // A sample of one record is the whole. A command has no device for the cross-check.
        let is_sampled = problem.record_reference().is_some()
            && self.case.device.backend != Backend::Command
            && layout.records > 1
            && problem.reference_cost() / host().compute_units > FULL_CHECK_LIMIT;
        if self.expected.is_none() && !is_sampled {
            let mut expected = Block::zeroed(self.output.len());
            problem.run_on_host(&inputs, &mut expected)?;
            self.expected = Some(expected);
        }
        let Some(expected) = &self.expected else { return Ok(None) };
        let fault = mismatch(&self.output, expected, layout.record_bytes, poison);
        fault.map_or(Ok(Some(Verdict::new(Verified::Full))), |note| Err(Failure::wrong(note)))
    }
}

/// A rival's settings mean nothing to the workload.
fn own_tuning(run: &Run) -> Tuning {
    run.workload.rival().map_or_else(|| run.case.tuning.clone(), |_| Tuning::default())
}

impl Checker for BuiltInChecker {
    fn problem(&self) -> &dyn Problem {
        self.rival.as_ref().map_or(&*self.problem, |rival| &rival.instance)
    }

    fn inputs(&self) -> Vec<&[u8]> {
        self.rival.as_ref().map_or_else(|| Block::views(&self.inputs), |rival| vec![&rival.start])
    }

    fn take_case(&mut self, run: &Run) -> Result<Reuse> {
        let problem = self.workload.problem_for(&run.case.settings, &own_tuning(run))?;
        if problem.layout().data_bytes() != self.problem.layout().data_bytes() {
            return Ok(Reuse::Nothing);
        }
        (self.case, self.tuning, self.problem) =
            (run.case.clone(), own_tuning(run), problem.into());
        Ok(if self.take_rival(run)? { Reuse::Everything } else { Reuse::HostData })
    }

    fn regions(&self, plan: &Plan, device: &DeviceInfo) -> Regions {
        match &self.rival {
            Some(rival) => rival.regions(&Answer::default(), plan, device),
            None => Regions::of_plan(plan, &self.problem.layout(), device),
        }
    }

    fn check_stray_writes(&mut self, subject: &mut dyn Subject) -> Result<(), Failure> {
        match &mut self.rival {
            Some(rival) => rival.check_stray_writes(&Answer::default(), subject),
            None => subject.stray_write()?.map_or(Ok(()), |note| Err(Failure::wrong(note))),
        }
    }

    /// This run has the first poison, and the samples take the others in turn.
    fn check(
        &mut self,
        subject: &mut dyn Subject,
        running: Running<'_>,
    ) -> Result<Verdict, Failure> {
        subject.run_untimed(POISON, running)?;
        self.check_stray_writes(subject)?;
        let checksums = subject.output_checksums()?.into_iter().map(Some).collect();
        let download = self.read_output(subject)?;
        if self.expected.is_none() {
            self.expected = self.problem.outside_reference(&Block::views(&self.inputs));
        }
        if subject.is_reference() && self.problem.verifier().is_none() {
            self.expected.get_or_insert_with(|| self.output.clone());
        }
        let mut verdict = self.whole_verdict(POISON)?.unwrap_or(Verdict::new(Verified::Sampled));
        if !subject.is_reference() {
            verdict.figures.extend(self.problem.figures());
        }
        Ok(Verdict { checksums, download, ..verdict })
    }

    fn check_sampled(
        &self,
        device: &mut OpenDevice,
        agreed: Option<&[u64]>,
        verdict: Verdict,
        running: Running<'_>,
    ) -> Result<Verdict, Failure> {
        let Some(problem) = self.problem.record_reference() else { return Ok(verdict) };
        let (inputs, output) = (Block::views(&self.inputs), &*self.output);
        let check = SampledCheck { problem, layout: problem.layout(), inputs, output };
        // Each case draws other records, and through the fingerprints they count for all.
        let Verdict { fingerprints, overrules, .. } =
            check.verdict(self.seed ^ self.case.digest() as u64, agreed).map_err(Failure::wrong)?;
        let verdict = Verdict { fingerprints, overrules, ..verdict };
        // An output that equals the agreed one has had its cross-check.
        if agreed.is_some() && !overrules {
            return Ok(verdict);
        }
        let other = problem.cross_check(&self.tuning, &check.inputs, output);
        let plan =
            (&*other.problem as &dyn Operation).fitting_plan(&other.tuning, &device.context.info);
        let second = plan.and_then(|plan| {
            device.run_other(plan, &Block::views(&other.inputs), output.len(), running)
        });
        let remark = match second.map_err(Failure::from) {
            Ok(second) => check.settle(&second, other.first_record).map_err(Failure::wrong)?,
            Err(Failure { status: Status::Skipped | Status::BuildError, note, .. }) => {
                Some(format!("the cross-check did not run: {note}"))
            }
            Err(failure) => return Err(failure),
        };
        Ok(Verdict { remark, ..verdict })
    }

    /// Only a verifier can find two different outputs right.
    fn check_again(
        &mut self,
        subject: &mut dyn Subject,
        _: &[usize],
        poison: u8,
        _: Running<'_>,
    ) -> Result<(), Failure> {
        self.read_output(subject)?;
        match self.whole_verdict(poison) {
            Ok(Some(_)) => Ok(()),
            Ok(None) => Err(nondeterministic("it differs from the one that was checked")),
            Err(Failure { status: Status::Wrong, note, .. }) => Err(nondeterministic(&note)),
            Err(failure) => Err(failure),
        }
    }
}
