//! The state of one problem's cases, and the records that they end in.

use std::{collections::HashMap, rc::Rc};

use indexmap::{IndexMap, IndexSet};

use super::{
    Observer, Trial,
    same_launches::{Launches, SameLaunches},
};
use crate::{
    Result,
    case::{Case, Clock, Problem, Verified},
    config::ProblemCases,
    device::{Backend, DeviceId, DeviceInfo},
    measure::{
        AnswerFile,
        protocol::{Cause, Failure, Samples, Verdict, Version},
    },
    results::{Ceilings, Limit, Record, Status, Summary, Timing},
    runtime::Tuning,
};

pub const OVERRULED: &str = "its output differs from one that is right at that place";

pub struct ProblemState<'a> {
    pub cases: &'a ProblemCases,
    pub problem: Box<dyn Problem>,
    pub observer: &'a dyn Observer,
    pub answer: &'a AnswerFile,
    /// How asking each device for the reference kernel's output has ended.
    pub references: HashMap<DeviceId, Result<(), Failure>>,
    /// The fingerprints that sampled cases must match, and the rows that rest on them.
    pub agreed: Option<Vec<u64>>,
    agreeing: Vec<Case>,
    limits: HashMap<DeviceId, Option<Limit>>,
    /// How often the agreed output has turned out to be wrong.
    pub generation: usize,
    /// The last record of each case, where a search needs them.
    pub timed: Option<IndexMap<Case, Record>>,
    /// For a case that is timed in the place of others, those others.
    pub repeats: HashMap<Case, Rc<SameLaunches>>,
    pub launches: Launches<'a>,
    pub version: Version,
}

impl<'a> ProblemState<'a> {
    pub fn new(
        cases: &'a ProblemCases,
        answer: &'a AnswerFile,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        Ok(Self {
            cases,
            problem: cases.workload.problem(&cases.settings)?,
            observer,
            answer,
            references: HashMap::new(),
            agreed: None,
            agreeing: vec![],
            limits: HashMap::new(),
            generation: 0,
            timed: None,
            repeats: HashMap::new(),
            launches: Launches::new(cases),
            version: Version::Only,
        })
    }

    /// The tunings to time for these. Each one's record will be copied to the others that launch the same.
    pub fn without_repeats(&mut self, tunings: &[Tuning], device: &DeviceInfo) -> Vec<Tuning> {
        let timed = tunings.iter().map(|tuning| {
            let Some(same) = self.launches.same_as(tuning, device) else { return tuning.clone() };
            self.repeats.insert(self.cases.case(device, &same.first), same.clone());
            same.first.clone()
        });
        Vec::from_iter(IndexSet::<_>::from_iter(timed))
    }

    pub fn pass(&mut self, trial: Trial<'_>, ceilings: Option<&Ceilings>) -> Result<()> {
        let Samples { device_ns, wall_ns, batch, mut details, .. } = trial.samples;
        let Verdict { verified, clock, remark, upload, download, figures, .. } = trial.verdict;
        [details.upload_ns, details.download_ns] =
            [upload, download].map(|time| Some(time?.as_nanos() as u64));
        details.figures.extend(figures);
        details.limit = ceilings.and_then(|ceilings| self.limit(ceilings, trial.device));
        let Case { settings, tuning, .. } = &trial.case;
        if let Some(custom) =
            self.cases.subject(&tuning.variant).custom().filter(|own| own.declares_work())
        {
            let work = custom.declared_work(settings, tuning)?;
            (details.bytes, details.flops) = (work.bytes, work.flops);
            details.limit =
                details.limit.or(ceilings.and_then(|ceilings| ceilings.limit_of_declared(&work)));
        }
        let mut notes = Vec::from_iter(remark.into_iter().chain(trial.remark.map(String::from)));
        let count = device_ns.len();
        if trial.case.device.backend == Backend::Cpu {
            notes.push(self.problem.reference_library().to_owned());
        }
        if trial.case.device.backend == Backend::Multi {
            let shares = Vec::from_iter(details.shares.iter().map(u64::to_string)).join(" + ");
            notes
                .push(format!("timed from host memory to host memory, and last split as {shares}"));
        }
        if clock == Clock::Process {
            notes.push("the whole process is timed, since it prints no `time_ns=` line".into());
        }
        if batch > 1 {
            notes.push(format!("each sample is the mean of {batch} runs"));
        }
        if details.dropped_samples > count / 10 + 2 {
            let dropped = details.dropped_samples;
            notes.push(format!(
                "dropped {dropped} samples whose clock ran backwards or that were submitted late"
            ));
        }
        if let Some(sensors) = &details.sensors {
            if details.throttled_samples > 0 {
                let reasons =
                    Vec::from_iter(sensors.throttle_reasons.iter().map(String::as_str)).join(", ");
                notes.push(format!(
                    "{} of {count} samples were throttled ({reasons})",
                    details.throttled_samples
                ));
            }
            if sensors.other_processes > 0 {
                notes.push("another process was using the card".into());
            }
        }
        if verified == Verified::Sampled {
            self.agreeing.push(trial.case.clone());
        }
        let wall_p50_ns = Summary::of(&wall_ns, true).map_or(0, |summary| summary.p50);
        let timing = Timing {
            verified,
            clock: Some(clock),
            batch,
            wall_p50_ns,
            samples_ns: device_ns,
            details,
        };
        self.end(trial.case, Status::Ok, notes.join("; "), Some(timing))
    }

    /// All cases are measured against the work of the default kernels, so that their shares rank as their
    /// times do.
    fn limit(&mut self, ceilings: &Ceilings, device: &DeviceInfo) -> Option<Limit> {
        let of_default = || {
            let work = self.problem.plan(&Tuning::default(), device).ok()?.work?;
            let (resource, seconds) =
                ceilings.limit(self.problem.layout().data_bytes().iter().sum(), &work);
            Some(Limit { resource: resource.into(), least_ns: (seconds * 1e9).round() })
        };
        self.limits.entry(device.id).or_insert_with(of_default).clone()
    }

    pub fn fail(&mut self, case: Case, failure: Failure) -> Result<()> {
        match failure.cause {
            Cause::Case => self.end(case, failure.status, failure.note, None),
            Cause::Signal => {
                self.observer.leave_out(&case, &failure.note);
                Ok(())
            }
            Cause::Machine => Err(failure.into_machine_error()),
        }
    }

    fn end(
        &mut self,
        case: Case,
        status: Status,
        note: String,
        timing: Option<Timing>,
    ) -> Result<()> {
        let items = self.problem.layout().items;
        let mut record = Record { case, status, note, items, timing, shard: None };
        let repeats = self.repeats.get(&record.case).map(Rc::as_ref);
        if let Some((SameLaunches { ran_in, .. }, timing)) = repeats.zip(record.timing.as_mut()) {
            timing.details.ran_in = Some(ran_in.clone());
            let note = format!(
                "timed once, since these work-group sizes give the same launches: the kernels ran in groups of {ran_in}"
            );
            record.note =
                if record.note.is_empty() { note } else { format!("{}; {note}", record.note) };
        }
        let copies = repeats.into_iter().flat_map(|own| &own.others).map(|tuning| {
            let mut copy = record.clone();
            copy.case.tuning = tuning.clone();
            copy.timing
                .iter_mut()
                .for_each(|own| own.details.timed_as = record.case.tuning.group());
            copy
        });
        let copies = Vec::from_iter(copies);
        for record in [record].into_iter().chain(copies) {
            self.observer.record(&record)?;
            if let Some(timed) = &mut self.timed {
                timed.insert(record.case.clone(), record);
            }
        }
        Ok(())
    }

    /// The agreed output was wrong where no sample fell, and so is every row that matched it.
    pub fn retract(&mut self) -> Result<()> {
        (self.agreed, self.generation) = (None, self.generation + 1);
        let mut retracted = std::mem::take(&mut self.agreeing).into_iter();
        retracted.try_for_each(|case| self.fail(case, Failure::wrong(OVERRULED)))
    }
}
