//! Runs a user's reference once for a problem, and shares its answer among all workers.

use std::{
    fs::File,
    io::{BufReader, Seek},
    path::{Path, PathBuf},
};

use super::{
    checker::check_host_memory,
    launcher::Launcher,
    memory_file::MemoryFile,
    open_device::OpenDevice,
    plan_subject::PlanSubject,
    protocol::{Failure, Run},
    regions::Regions,
    subject::{Running, Subject},
};
use crate::{
    Block, Result,
    block::POISONS,
    config::ProblemCases,
    device::host,
    error::About,
    results::Status,
    runtime::{Operation, Tuning},
    user::{Answer, CommandLine, Custom, Instance},
};

const SUBJECT: &str = "the reference's output in memory";

/// It lies in the supervising process's memory, so that it outlives a worker.
pub struct AnswerFile(Option<MemoryFile>);

impl AnswerFile {
    /// Only a problem with a reference that gives an answer has a file.
    pub fn new(cases: &ProblemCases) -> Result<Self> {
        let reference = cases.workload.custom().and_then(Custom::answering_reference);
        reference.map(|_| MemoryFile::new(SUBJECT)).transpose().map(Self)
    }

    /// Where a worker can open it.
    pub fn path(&self) -> Option<PathBuf> {
        self.0.as_ref().map(MemoryFile::path)
    }
}

/// Waits for any other worker that has the file open.
fn open(path: &Path) -> Result<File> {
    let file = File::options().read(true).write(true).open(path).about(SUBJECT)?;
    file.lock().about(SUBJECT).map(|()| file)
}

/// The answer that `write_answer` left; an empty one for a problem without a reference.
pub fn read_answer(run: &Run) -> Result<Answer> {
    let Some(path) = &run.answer else { return Ok(Answer::default()) };
    Answer::read(BufReader::new(open(path)?)).about(SUBJECT)
}

/// Runs the reference, unless some worker has done so.
pub fn write_answer(
    run: &Run,
    device: &mut OpenDevice,
    running: Running<'_>,
) -> Result<(), Failure> {
    let Some((custom, path)) = run.workload.custom().zip(run.answer.as_ref()) else {
        return Ok(());
    };
    let mut file = open(path)?;
    // A worker that died while it wrote has left less than a whole answer.
    if Answer::read(BufReader::new(&file)).is_ok() {
        return Ok(());
    }
    let mut first_refusal = None;
    for reference in custom.reference_instances(&run.case.settings)? {
        let answer = match custom.declared.reference.as_ref().and_then(|own| own.command.as_ref()) {
            Some(line) => run_program(line, &reference, run.seed, running),
            None => run_kernels(&reference, run.seed, device, running),
        };
        match answer {
            Ok(answer) => {
                return Ok(file.rewind().and_then(|()| answer.write(&file)).about(SUBJECT)?);
            }
            Err(refusal) if refusal.status == Status::Skipped => {
                _ = first_refusal.get_or_insert(refusal)
            }
            Err(failure) => return Err(failure),
        }
    }
    first_refusal.map_or(Ok(()), Err)
}

/// The instance gives the program its inputs, and says which outputs it must write.
fn run_program(
    line: &CommandLine,
    instance: &Instance,
    seed: u64,
    running: Running<'_>,
) -> Result<Answer, Failure> {
    check_host_memory(instance, host())?;
    let (start, mut launcher) = (instance.initial_memory(seed, &[])?, Launcher::start()?);
    let folder = &launcher.folder.clone();
    instance.write_inputs(folder, &start, false)?;
    running(true);
    launcher.run(line, &instance.placeholders(folder), &instance.custom.directory)?.successful()?;
    running(false);
    let end = instance.read_outputs(folder, &start).map_err(Failure::wrong)?;
    Answer::of_reference(instance, &start, [&end, &end]).map_err(Failure::wrong)
}

fn run_kernels(
    reference: &Instance,
    seed: u64,
    device: &mut OpenDevice,
    running: Running<'_>,
) -> Result<Answer, Failure> {
    let (info, layout) = (&device.context.info, reference.layout());
    let plan = (reference as &dyn Operation).fitting_plan(&Tuning::default(), info)?;
    check_host_memory(reference, info)?;
    let (start, regions) =
        (reference.initial_memory(seed, &[])?, Regions::of_plan(&plan, &layout, info));
    device.release();
    let subject: &mut dyn Subject =
        &mut PlanSubject::new(device, plan.into(), &[&start], &layout, regions)?;
    let mut ends = Vec::new();
    // Only a second poison tells an unwritten element from one that happens to equal the first.
    for &poison in &POISONS[..if subject.takes_poison() { 2 } else { 1 }] {
        subject.run_untimed(poison, running)?;
        let end = ends.push_mut(Block::zeroed(start.len()));
        subject.read_output(end)?;
        let far = subject.stray_write()?.map(|_| "wrote far outside its buffers".into());
        if let Some(fault) = reference.changed_guard(&start, end).or(far) {
            return Err(Failure::wrong(format!("it {fault}")));
        }
    }
    Answer::of_reference(reference, &start, [&ends[0], &ends[ends.len() - 1]])
        .map_err(Failure::wrong)
}
