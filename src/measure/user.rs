//! Checks a user's kernel against its problem's one right answer.

use std::time::Duration;

use super::{
    case_memory::CaseMemory,
    checker::{Checker, Reuse, check_host_memory, nondeterministic},
    judge::Judge,
    protocol::{Failure, Run, Verdict, Version},
    reference::read_answer,
    regions::Regions,
    subject::{Running, Subject},
};
use crate::{
    Result,
    block::POISONS,
    case::{Problem, Verified},
    device::DeviceInfo,
    runtime::Plan,
    user::{Answer, Buffer, Custom, Instance, is_all},
};

/// Outputs that differ after two poisons are blamed on the poisons only if that repeats this often.
/// A kernel with two equally likely outputs does so by chance once in 2^16.
const CONFIRMATIONS: usize = 8;

pub struct UserChecker {
    memory: CaseMemory,
    answer: Answer,
    judge: Option<Judge>,
    version: Version,
    /// The answer and the judge of the other version in `run --against`.
    other_version: Option<(Answer, Option<Judge>)>,
}

fn answer_and_judge(run: &Run, instance: &Instance) -> Result<(Answer, Option<Judge>)> {
    let judge = instance.custom.judge().map(Judge::new).transpose()?;
    Ok((read_answer(run)?.with_expected(instance)?, judge))
}

impl UserChecker {
    pub fn new(run: &Run, custom: &Custom) -> Result<Self> {
        let instance = custom.instance(&run.case.settings, &run.case.tuning)?;
        check_host_memory(&instance, &run.device)?;
        let (answer, judge) = answer_and_judge(run, &instance)?;
        let memory = CaseMemory::new(instance, run.seed, &[])?;
        Ok(Self { memory, answer, judge, version: run.version, other_version: None })
    }

    /// What is wrong with the outputs that were last downloaded, after a run from this poison.
    fn fault(&mut self, poison: u8, running: Running<'_>) -> Result<Option<String>, Failure> {
        let Self { memory, answer, judge, .. } = self;
        match (memory.instance.mismatch(answer, &memory.end, poison), judge) {
            (None, Some(judge)) => judge.objection(memory, &memory.end, running),
            (mismatch, _) => Ok(mismatch),
        }
    }

    /// The outputs that nothing is compared with, each with its place among the outputs.
    fn unanswered(&self) -> impl Iterator<Item = (usize, &Buffer)> {
        self.memory
            .instance
            .outputs()
            .enumerate()
            .filter(|&(index, _)| self.answer.output(index).is_none())
    }

    /// Keeps the marks of the elements that hold this poison too. There is a list for each output.
    fn narrow_unwritten(&self, unwritten: &mut [Vec<bool>], poison: u8) {
        for (marks, buffer) in unwritten.iter_mut().zip(self.memory.instance.outputs()) {
            let elements = self.memory.end[buffer.bytes.clone()].chunks(buffer.element.bytes());
            marks.iter_mut().zip(elements).for_each(|(mark, bytes)| *mark &= is_all(bytes, poison));
        }
    }

    /// A poisoned output must be written whole, unless the reference leaves some of it too.
    fn check_written(&self, unwritten: &[Vec<bool>]) -> Result<(), Failure> {
        for (index, (marks, buffer)) in
            unwritten.iter().zip(self.memory.instance.outputs()).enumerate()
        {
            let count = marks.iter().filter(|&&mark| mark).count();
            let right = self.answer.output(index);
            if let Some(first) = marks.iter().position(|&mark| mark)
                && (right.is_none() || count == marks.len())
            {
                let also = right
                    .and_then(|right| right.doubt.as_ref())
                    .map(|doubt| format!(". Also, {doubt}"));
                return Err(Failure::wrong(format!(
                    "element {first} of {} was not written, and neither were {} others of its {}{}",
                    buffer.name,
                    count - 1,
                    marks.len(),
                    also.as_deref().unwrap_or(
                        ". If they are meant to stay untouched, give the buffer a `fill`"
                    ),
                )));
            }
        }
        Ok(())
    }

    /// With no answer to compare with, an output that follows the poison is still wrong. `checksums`
    /// has those of the outputs after each poison.
    fn check_independent_of_poison(
        &self,
        subject: &mut dyn Subject,
        checksums: &[Vec<u64>],
        running: Running<'_>,
    ) -> Result<(), Failure> {
        'outputs: for (index, buffer) in self.unanswered() {
            let Some(other) = checksums.iter().position(|sums| sums[index] != checksums[0][index])
            else {
                continue;
            };
            for turn in [0, other].repeat(CONFIRMATIONS) {
                subject.run_untimed(POISONS[turn], running)?;
                if subject.output_checksums()?[index] != checksums[turn][index] {
                    continue 'outputs;
                }
            }
            let name = &buffer.name;
            return Err(Failure::wrong(format!(
                "{name} depends on what memory held before the run. {READS_FIRST}"
            )));
        }
        Ok(())
    }
}

const READS_FIRST: &str = "The kernel may read an output or a scratch buffer before it writes it; \
    give a sum `fill = 0`";

impl Checker for UserChecker {
    fn problem(&self) -> &dyn Problem {
        &self.memory.instance
    }

    fn inputs(&self) -> Vec<&[u8]> {
        vec![&self.memory.start]
    }

    fn take_case(&mut self, run: &Run) -> Result<Reuse> {
        let Some(custom) = run.workload.custom() else { return Ok(Reuse::Nothing) };
        let instance = custom.instance(&run.case.settings, &run.case.tuning)?;
        if !self.memory.instance.starts_as(&instance) {
            return Ok(Reuse::Nothing);
        }
        if std::mem::replace(&mut self.version, run.version) != run.version {
            let (answer, judge) =
                self.other_version.take().map_or_else(|| answer_and_judge(run, &instance), Ok)?;
            self.other_version = Some((
                std::mem::replace(&mut self.answer, answer),
                std::mem::replace(&mut self.judge, judge),
            ));
        }
        self.judge.iter_mut().for_each(Judge::forget);
        self.memory.instance = instance;
        Ok(Reuse::Everything)
    }

    fn regions(&self, plan: &Plan, device: &DeviceInfo) -> Regions {
        self.memory.regions(&self.answer, plan, device)
    }

    fn check(
        &mut self,
        subject: &mut dyn Subject,
        running: Running<'_>,
    ) -> Result<Verdict, Failure> {
        let unwritten = self.memory.instance.outputs().enumerate().map(|(index, buffer)| {
            let is_compared = self.answer.output(index).is_some_and(|right| !right.is_partial);
            vec![
                true;
                if is_compared || !buffer.is_poisoned() {
                    0
                } else {
                    buffer.bytes.len() / buffer.element.bytes()
                }
            ]
        });
        let mut unwritten = Vec::from_iter(unwritten);
        let (mut checksums, mut faults, mut download) = (Vec::new(), Vec::new(), None::<Duration>);
        for &poison in &POISONS[..if subject.takes_poison() { POISONS.len() } else { 1 }] {
            subject.run_untimed(poison, running)?;
            self.check_stray_writes(subject)?;
            let sums = subject.output_checksums()?;
            let fault = match faults.last().filter(|_| checksums.last() == Some(&sums)) {
                Some(same) => Option::clone(same),
                None => {
                    download = download.or(subject.read_output(&mut self.memory.end)?);
                    self.fault(poison, running)?
                }
            };
            self.narrow_unwritten(&mut unwritten, poison);
            checksums.push(sums);
            faults.push(fault);
        }
        if let Some(fault) = faults.iter().flatten().next() {
            return Err(Failure::wrong(match faults.iter().position(Option::is_none) {
                Some(turn) => format!(
                    "{fault}. A run that started from bytes of {:#04x} was right. {READS_FIRST}",
                    POISONS[turn]
                ),
                None => fault.clone(),
            }));
        }
        // A judge decides alone what may stay unwritten, and sees every output that is new.
        if let Some(judge) = &mut self.judge {
            let is_idle = judge.objection(&self.memory, &self.memory.start, running)?.is_none();
            let doubt = "the judge also accepts the outputs as they start, so it verifies nothing";
            return Ok(Verdict {
                remark: is_idle.then(|| doubt.into()),
                checksums: checksums[0].iter().copied().map(Some).collect(),
                download,
                ..Verdict::new(if is_idle { Verified::None } else { Verified::Full })
            });
        }
        self.check_written(&unwritten)?;
        self.check_independent_of_poison(subject, &checksums, running)?;
        let checksums = checksums[0].iter().enumerate().map(|(index, &sum)| {
            self.answer.output(index).filter(|right| !right.is_partial).map(|_| sum)
        });
        Ok(Verdict {
            remark: self.memory.instance.remark(&self.answer),
            checksums: checksums.collect(),
            download,
            ..Verdict::new(self.memory.instance.verified(&self.answer))
        })
    }

    fn check_again(
        &mut self,
        subject: &mut dyn Subject,
        differing: &[usize],
        poison: u8,
        running: Running<'_>,
    ) -> Result<(), Failure> {
        let (outputs, mut is_close) =
            (Vec::from_iter(self.memory.instance.outputs()), self.judge.is_none());
        for &index in differing {
            let element = outputs[index].element;
            is_close = match self.answer.output(index).filter(|_| is_close && element.is_float()) {
                Some(right) => subject.is_close(
                    index,
                    element,
                    &right.bytes,
                    self.memory.instance.tolerance(element),
                )?,
                None => false,
            };
        }
        if is_close {
            return Ok(());
        }
        subject.read_output(&mut self.memory.end)?;
        self.fault(poison, running)?.map_or(Ok(()), |note| Err(nondeterministic(&note)))
    }

    fn check_stray_writes(&mut self, subject: &mut dyn Subject) -> Result<(), Failure> {
        self.memory.check_stray_writes(&self.answer, subject)
    }
}
