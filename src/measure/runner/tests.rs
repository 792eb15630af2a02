//! The runner against a scripted worker.

use std::sync::Mutex;

use indexmap::IndexMap;

use super::*;
use crate::{case::Verified, config::Config, measure::Scheduler};

const FASTEST: u32 = 777;

/// Cases go by their work-group size. The script sees the size and how often it has been run.
struct Script<F> {
    verdict: F,
    /// A size, and which of its runs crash.
    crashes: (u32, std::ops::Range<usize>),
    runs: Vec<u32>,
}

fn count(history: &[u32], size: u32) -> usize {
    history.iter().filter(|&&earlier| earlier == size).count()
}

impl<F: Fn(u32, usize) -> Result<Verdict, Failure>> Executor for &mut Script<F> {
    fn ask(&mut self, request: &Request, _: Duration) -> Result<Reply, Failure> {
        let (Request::Check(run, _) | Request::Sample(run, _)) = request else {
            return Ok(Reply::Done);
        };
        let size = run.case.tuning.work_group_size.unwrap();
        self.runs.push(size);
        let nth = count(&self.runs, size);
        if size == self.crashes.0 && self.crashes.1.contains(&nth) {
            return Err(Failure::new(Status::Crashed, "scripted"));
        }
        let verdict = (self.verdict)(size, nth)?;
        let Request::Sample(_, sampling) = request else { return Ok(Reply::Checked(verdict)) };
        let device_ns =
            vec![1000 + u64::from(size.abs_diff(FASTEST)) * 15; sampling.turn.max_samples];
        Ok(Reply::Sampled(Box::new(Samples { device_ns, batch: 1, ..Samples::default() })))
    }

    fn restart(&mut self) {}
}

#[derive(Default)]
struct Records(Mutex<IndexMap<Case, Record>>);

impl Observer for Records {
    fn has(&self, _: &Case) -> bool {
        false
    }

    fn record(&self, record: &Record) -> Result<()> {
        assert_eq!(record.timing.is_some(), record.status == Status::Ok);
        self.0.lock().unwrap().insert(record.case.clone(), record.clone());
        Ok(())
    }

    fn leave_out(&self, case: &Case, reason: &str) {
        panic!("{case}: {reason}");
    }

    fn progress(&self, _: f64) {}
}

/// A problem with the work-group sizes from 1 to `sizes`.
fn matrix(sizes: u32) -> (Options, ProblemCases) {
    matrix_of("merkle", sizes)
}

fn matrix_of(workload: &str, sizes: u32) -> (Options, ProblemCases) {
    let sizes = Vec::from_iter((1..=sizes).map(|size| size.to_string())).join(",");
    let mut config = Config::default();
    config
        .apply(&[
            format!("workload={workload}").parse().unwrap(),
            format!("work_group_size={sizes}").parse().unwrap(),
        ])
        .unwrap();
    (config.options.clone(), config.problems().unwrap().remove(0))
}

fn card() -> DeviceInfo {
    DeviceInfo::model_h100(Backend::Cuda)
}

/// The status of each size from 1 to `sizes`, and the order of all runs.
fn run(
    sizes: u32,
    crashes: (u32, std::ops::Range<usize>),
    verdict: impl Fn(u32, usize) -> Result<Verdict, Failure>,
) -> (Vec<Status>, Vec<u32>) {
    let ((options, problem), records) = (&matrix(sizes), Records::default());
    let mut script = Script { verdict, crashes, runs: vec![] };
    Runner::new(&mut script, options, &[], &[])
        .run(problem, &AnswerFile::new(problem).unwrap(), &[card()], &records)
        .unwrap();
    let records = records
        .0
        .into_inner()
        .unwrap()
        .sorted_by(|a, _, b, _| a.tuning.work_group_size.cmp(&b.tuning.work_group_size));
    (records.map(|(_, record)| record.status).collect(), script.runs)
}

fn sampled(overrules: bool) -> Result<Verdict, Failure> {
    Ok(Verdict { fingerprints: Some(vec![]), overrules, ..Verdict::new(Verified::Sampled) })
}

#[test]
fn every_round_holds_every_case_in_a_new_order() {
    let (statuses, runs) = run(4, (0, 0..0), |_, _| sampled(false));
    assert_eq!(statuses, [Status::Ok; 4]);
    let rounds = Vec::from_iter(runs.chunks(4));
    assert!(rounds.len() >= 12);
    assert!(rounds.iter().all(|round| (1..=4).all(|size| round.contains(&size))));
    assert!(indexmap::IndexSet::<_>::from_iter(rounds).len() > 4);
}

#[test]
fn a_wrong_result_before_or_during_sampling_gets_no_timing() {
    let (statuses, runs) =
        run(3, (0, 0..0), |size, nth| match [(1, 1), (2, 5)].contains(&(size, nth)) {
            true => Err(Failure::new(Status::Wrong, "scripted")),
            false => sampled(false),
        });
    assert_eq!(statuses, [Status::Wrong, Status::Wrong, Status::Ok]);
    assert_eq!(count(&runs, 1), 1);
}

#[test]
fn only_a_crash_that_repeats_is_blamed_and_only_on_its_case() {
    assert_eq!(run(3, (2, 4..5), |_, _| sampled(false)).0, [Status::Ok; 3]);
    assert_eq!(
        run(3, (2, 4..6), |_, _| sampled(false)).0,
        [Status::Ok, Status::Crashed, Status::Ok]
    );
}

#[test]
fn rows_that_agreed_on_a_wrong_output_are_retracted() {
    let first_right = GROUP_SIZE as u32 + 2;
    let (statuses, _) =
        run(first_right, (0, 0..0), |size, nth| sampled((size, nth) == (first_right, 1)));
    assert_eq!(statuses, [vec![Status::Wrong; GROUP_SIZE + 1], vec![Status::Ok]].concat());
}

#[test]
fn a_race_finds_the_fastest_and_spends_few_samples_on_losers() {
    let ((options, problem), records) = (&matrix(1000), Records::default());
    let mut script = Script { verdict: |_, _| sampled(false), crashes: (776, 2..9), runs: vec![] };
    let mut runner = Runner::new(&mut script, options, &[], &[]);
    let answer = AnswerFile::new(problem).unwrap();
    let outcome =
        runner.race(problem, &answer, &card(), Duration::from_secs(3600), &[], &records).unwrap();
    assert_eq!(
        (
            outcome.winner.map(|winner| (winner.tuning, winner.median_ns)),
            outcome.tried,
            outcome.is_whole
        ),
        (Some((Tuning::new("tuned", Some(FASTEST)), 1000)), 1000, true)
    );
    let records = records.0.into_inner().unwrap();
    let samples: usize =
        records.values().filter_map(Record::summary).map(|summary| summary.samples).sum();
    assert!(records.len() == 1000 && samples < 7000, "{samples}");
}

/// Notes which devices are busy whenever one starts a run.
#[derive(Default)]
struct Watch;

static BUSY: Mutex<(Vec<usize>, Vec<Vec<usize>>)> = Mutex::new((vec![], vec![]));

impl Executor for Watch {
    fn ask(&mut self, request: &Request, _: Duration) -> Result<Reply, Failure> {
        let Request::Check(run, _) = request else { return Ok(Reply::Done) };
        let (mut busy, index) = (BUSY.lock().unwrap(), run.device.id.index);
        busy.0.push(index);
        busy.0.sort_unstable();
        let now = busy.0.clone();
        busy.1.push(now);
        drop(busy);
        std::thread::sleep(Duration::from_millis(100));
        BUSY.lock().unwrap().0.retain(|&other| other != index);
        Err(Failure::new(Status::Skipped, "scripted"))
    }

    fn restart(&mut self) {}
}

#[test]
fn cards_run_at_once_and_what_shares_hardware_in_turn() {
    let devices =
        [(0, "a"), (1, "b"), (2, "a"), (3, ""), (4, "")].map(|(index, address)| DeviceInfo {
            id: crate::device::DeviceId { index, ..card().id },
            is_processor: address.is_empty(),
            pci_address: Some(address.into()),
            ..card()
        });
    let Ok(Selector::One(id)) = "cuda:0+cuda:1".parse() else { panic!() };
    let devices = [&devices[..], &[DeviceInfo { id, pci_address: None, ..card() }]].concat();
    let ((options, problem), records) = (&matrix_of("field", 3), Records::default());
    Scheduler::new(Runner::new(Watch, options, &[], &[]), &devices).run(problem, &records).unwrap();
    let overlaps =
        Vec::from_iter(BUSY.lock().unwrap().1.iter().filter(|busy| busy.len() > 1).cloned());
    assert!(
        !overlaps.is_empty() && overlaps.iter().all(|busy| *busy == [0, 1] || *busy == [1, 2]),
        "{overlaps:?}"
    );
    assert_eq!(records.0.into_inner().unwrap().len(), 18);
}

/// A device that stops working after this many requests.
struct Failing(usize);

impl Executor for Failing {
    fn ask(&mut self, request: &Request, _: Duration) -> Result<Reply, Failure> {
        self.0 = self.0.checked_sub(1).ok_or(Failure::new(Status::Crashed, "device lost"))?;
        match request {
            Request::Check(..) => Err(Failure::new(Status::BuildError, "error: scripted")),
            _ => Ok(Reply::Done),
        }
    }

    fn restart(&mut self) {}
}

#[test]
fn a_failure_is_recorded_only_while_the_device_still_works() {
    let ((options, problem), records) = (&matrix(5), Records::default());
    // The build is one request, and each failing case is a check and a self-test.
    let mut runner = Runner::new(Failing(5), options, &[], &[]);
    let outcome = runner.run(problem, &AnswerFile::new(problem).unwrap(), &[card()], &records);
    assert!(outcome.unwrap_err().to_string().contains("fault of this machine"));
    let statuses = records.0.into_inner().unwrap().into_values().map(|record| record.status);
    assert_eq!(Vec::from_iter(statuses), [Status::BuildError; 2]);
}

/// A worker whose driver builds nothing since a kernel's fault. A new one skips each case.
struct Damaged(bool);

impl Executor for Damaged {
    fn ask(&mut self, request: &Request, _: Duration) -> Result<Reply, Failure> {
        match request {
            _ if self.0 => Err(Failure::new(Status::BuildError, "")),
            Request::Check(..) => Err(Failure::new(Status::Skipped, "scripted")),
            _ => Ok(Reply::Done),
        }
    }

    fn restart(&mut self) {
        self.0 = false;
    }
}

#[test]
fn a_damaged_worker_is_replaced_before_the_machine_or_a_case_is_blamed() {
    let ((options, problem), records) = (&matrix(2), Records::default());
    let mut runner = Runner::new(Damaged(true), options, &[], &[]);
    runner.run(problem, &AnswerFile::new(problem).unwrap(), &[card()], &records).unwrap();
    let statuses = records.0.into_inner().unwrap().into_values().map(|record| record.status);
    assert_eq!(Vec::from_iter(statuses), [Status::Skipped; 2]);
}
