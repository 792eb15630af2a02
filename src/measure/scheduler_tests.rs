//! The scheduler on real worker processes, with two devices of PoCL described as two cards.

use std::{env, process::Command, sync::Mutex, time::Duration};

use super::{
    Runner, Scheduler, Supervisor,
    protocol::{Executor, Failure, Reply, Request},
    serve,
};
use crate::{
    case::Verified,
    config::Config,
    device::{DeviceInfo, Selector},
    results::{Record, Status},
};

/// Makes the test below serve as a worker, since this binary has no `worker` command.
const AS_WORKER: &str = "FIELDBENCH_TEST_AS_WORKER";
const TEST: &str = "measure::scheduler_tests::two_cards_each_check_and_time_every_case";

struct Process(Supervisor);

impl Default for Process {
    fn default() -> Self {
        let mut wrapper = Command::new("sh");
        wrapper.args(["-c", &format!("exec \"$0\" --exact {TEST} >/dev/null")]);
        wrapper.env(AS_WORKER, "1").env("POCL_DEVICES", "pthread pthread");
        Self(Supervisor::wrapped(wrapper))
    }
}

impl Executor for Process {
    fn ask(&mut self, request: &Request, timeout: Duration) -> Result<Reply, Failure> {
        self.0.ask(request, timeout)
    }

    fn restart(&mut self) {
        *self = Self::default();
    }
}

#[test]
fn two_cards_each_check_and_time_every_case() {
    if env::var_os(AS_WORKER).is_some() {
        return serve().unwrap();
    }
    let mut first = Process::default();
    let devices = first.0.inventory(&["opencl".parse().unwrap()]).unwrap().devices;
    let cards = [0, 1].map(|index| DeviceInfo {
        is_processor: false,
        vector_lanes: 1,
        compute_units: 1,
        pci_address: Some(format!("0000:0{index}:00.0")),
        ..devices[index].clone()
    });
    let mut config = Config::default();
    let sets = ["workload=field", "count=1000,3000", "work_group_size=32,64", "max_samples=3"];
    config.apply(&sets.map(|set| set.parse().unwrap())).unwrap();
    let runner = Runner::new(first, &config.options, &[Selector::All], &[]);
    let (mut scheduler, records) =
        (Scheduler::new(runner, &cards), Mutex::<Vec<Record>>::default());
    for problem in config.problems().unwrap() {
        scheduler.run(&problem, &records).unwrap();
    }
    let records = records.into_inner().unwrap();
    for card in &cards {
        let own = records.iter().filter(|record| record.case.device == card.id);
        let verdicts =
            own.map(|record| (record.status, record.timing.as_ref().map(|t| t.verified)));
        assert_eq!(Vec::from_iter(verdicts), [(Status::Ok, Some(Verified::Full)); 4]);
    }
}
