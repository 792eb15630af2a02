//! The runner against a scripted worker.

use indexmap::IndexMap;

use super::*;
use crate::{config::Config, measure::protocol::Verdict, workloads::Tuning};

/// Cases go by their work-group size. The script sees the size and how often it was inspected.
struct Script<F> {
    inspect: F,
    /// A size, and which of its runs crash.
    crashes: (u32, std::ops::Range<usize>),
    runs: Vec<u32>,
    inspections: Vec<u32>,
}

fn count(history: &[u32], size: u32) -> usize {
    history.iter().filter(|&&earlier| earlier == size).count()
}

impl<F: Fn(u32, usize) -> Result<Verdict, Failure>> Executor for &mut Script<F> {
    fn ask(&mut self, request: &Request, _: Duration) -> Result<Reply, Failure> {
        let Request::Run(run) = request else {
            let size = *self.runs.last().unwrap();
            self.inspections.push(size);
            return (self.inspect)(size, count(&self.inspections, size)).map(Reply::Checked);
        };
        let size = run.case.tuning.work_group_size.unwrap();
        self.runs.push(size);
        if size == self.crashes.0 && self.crashes.1.contains(&count(&self.runs, size)) {
            return Err(Failure::new(Status::Crashed, "scripted"));
        }
        let device_ns = vec![1000; run.turn.as_ref().map_or(0, |turn| turn.max_samples)];
        Ok(Reply::Ran(Samples { device_ns, batch: 1, ..Samples::default() }))
    }

    fn restart(&mut self) {}
}

impl Observer for IndexMap<Tuning, Record> {
    fn record(&mut self, record: &Record) -> Result<()> {
        assert_eq!(record.timing.is_some(), record.status == Status::Ok);
        self.insert(record.case.tuning.clone(), record.clone());
        Ok(())
    }

    fn progress(&mut self, _: f64) {}
}

/// The status of each size from 1 to `sizes`, and the order of all runs.
fn run(
    sizes: u32,
    crashes: (u32, std::ops::Range<usize>),
    inspect: impl Fn(u32, usize) -> Result<Verdict, Failure>,
) -> (Vec<Status>, Vec<u32>) {
    let mut config = Config::default();
    config.apply(&["workload=merkle".parse().unwrap()]).unwrap();
    let mut problem = config.problems().unwrap().remove(0);
    problem.tunings = (1..=sizes).map(|size| Tuning::new("tuned", Some(size))).collect();
    let mut script = Script { inspect, crashes, runs: vec![], inspections: vec![] };
    let (devices, mut records) = (&[DeviceInfo::model_h100(Backend::Cuda)], IndexMap::new());
    let mut runner =
        Runner { executor: &mut script, options: &config.options, devices, selectors: &[] };
    runner.run(&problem, &mut records).unwrap();
    (problem.tunings.iter().map(|tuning| records[tuning].status).collect(), script.runs)
}

fn sampled(overrules: bool) -> Result<Verdict, Failure> {
    Ok(Verdict { verified: Verified::Sampled, fingerprints: Some(vec![]), overrules })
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
fn a_wrong_result_before_or_after_sampling_gets_no_timing() {
    let (statuses, runs) = run(3, (0, 0..0), |size, nth| match size as usize == nth {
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
