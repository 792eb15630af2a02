//! Plants faults in copies of the built-in kernels, and requires that a run catches each.

use std::{sync::Mutex, time::Duration};

use super::{
    AnswerFile, Observer, Runner,
    handler::Handler,
    protocol::{Executor, Failure, Reply, Request},
};
use crate::{
    Block, Result,
    case::{About, Case, Check, CrossCheck, Problem, RecordReference, Verified, Workload},
    config::Config,
    device::{Backend, DeviceInfo, Inventory, Program, Selector},
    results::{Record, Status},
    runtime::{Key, Kind, Layout, Operation, Plan, Settings, Tuning, Value},
    workloads,
};

/// A built-in problem, a text of its kernels, and what takes that text's place.
struct Fault(&'static str, &'static str, &'static str);

const MERKLE: &str = "merkle hash=rp64_256 leaves=4096";
const MERGE: &str = "hash_rows(slice, pairs, parents, table);";
const RESCUE: &str = "rescue hash=rp64_256 op=merge count=4096";
const CALL: &str = "hash_rows(slice, records, digests, table);";

/// Each fault, whether the check is sampled, and the note that it must get. `$` is the text it replaces.
const FAULTS: [(Fault, bool, &str); 9] = [
    (Fault(MERKLE, MERGE, "$"), true, ""),
    (Fault(RESCUE, CALL, "$"), false, ""),
    (
        Fault(MERKLE, MERGE, "$ if (width == 2048 && slice.item == 0) nodes[4 * 2047] ^= 1;"),
        false,
        "12 of 4095 records differ",
    ),
    // The parents are built from the wrong node, so only that one is inconsistent with its children.
    (
        Fault(MERKLE, MERGE, "$ if (width == 2048 && slice.item == 1024) nodes[4 * 3071] ^= 1;"),
        true,
        "record 3071 ",
    ),
    // The cross-check runs this kernel too.
    (
        Fault(RESCUE, CALL, "$ if (slice.item == 2048) output[4 * 2048 + 1] ^= 4;"),
        true,
        "record 2048 ",
    ),
    (
        Fault(RESCUE, CALL, "if (slice.item != 2048) $"),
        true,
        "record 2048 of the output was not written",
    ),
    (
        Fault(RESCUE, CALL, "if (output[4 * slice.item] == 0xa5a5a5a5a5a5a5a5UL) $"),
        false,
        "changes from run to run",
    ),
    (
        Fault(RESCUE, CALL, "$ if (slice.item == 0) ((GLOBAL u64 *)input)[1] ^= 1;"),
        false,
        "wrote to input 0",
    ),
    (Fault(RESCUE, CALL, "$ output[4 * count + 9] = 1;"), false, "past the end of the output"),
];

struct Faulty;

struct WithFault {
    original: Box<dyn Problem>,
    number: usize,
}

impl Workload for Faulty {
    fn name(&self) -> &'static str {
        "faulty"
    }

    fn about(&self) -> About {
        workloads::WORKLOADS[0].about()
    }

    fn keys(&self) -> Vec<Key> {
        vec![Key::number("fault", "", Kind::Size { min: 0, max: 99 }, 0)]
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        let number: usize = settings.parse("fault")?;
        let mut words = FAULTS[number].0.0.split(' ');
        let workload = workloads::find(words.next().unwrap()).unwrap();
        let keys = words.map(|pair| pair.split_once('=').unwrap());
        let settings =
            Settings(keys.map(|(key, text)| (key.into(), Value::Text(text.into()))).collect());
        Ok(Box::new(WithFault { original: workload.problem(&settings)?, number }))
    }

    fn checks(&self, _: &DeviceInfo) -> Vec<Check> {
        Vec::new()
    }
}

impl Operation for WithFault {
    fn layout(&self) -> Layout {
        self.original.layout()
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let (mut plan, Fault(_, old, new)) =
            (self.original.plan(tuning, device)?, &FAULTS[self.number].0);
        for program in &mut plan.programs {
            *program = Program::verbatim(
                &program.source(Backend::OpenCl).replace(old, &new.replace('$', old)),
            );
        }
        Ok(plan)
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        self.original.run_on_host(inputs, output)
    }
}

impl Problem for WithFault {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        self.original.random_inputs(seed)
    }

    fn record_reference(&self) -> Option<&dyn RecordReference> {
        Some(self)
    }

    /// So slow that a sampled check draws only the ends of each stratum.
    fn reference_cost(&self) -> Duration {
        Duration::from_secs(if FAULTS[self.number].1 { 1 << 24 } else { 0 })
    }
}

impl RecordReference for WithFault {
    fn expected_record(&self, index: u64, inputs: &[&[u8]], output: &[u8], record: &mut [u8]) {
        self.original.record_reference().unwrap().expected_record(index, inputs, output, record);
    }

    fn strata(&self) -> Vec<std::ops::Range<u64>> {
        self.original.record_reference().unwrap().strata()
    }

    fn cross_check(&self, tuning: &Tuning, inputs: &[&[u8]], output: &[u8]) -> CrossCheck {
        let other = self.original.record_reference().unwrap().cross_check(tuning, inputs, output);
        CrossCheck {
            problem: Box::new(Self { original: other.problem, number: self.number }),
            ..other
        }
    }
}

impl Executor for Handler {
    fn ask(&mut self, request: &Request, _: Duration) -> Result<Reply, Failure> {
        self.answer(request.clone(), &mut |_| {})
    }

    fn restart(&mut self) {
        *self = Self::default();
    }
}

impl Observer for Mutex<Vec<Record>> {
    fn has(&self, _: &Case) -> bool {
        false
    }

    fn record(&self, record: &Record) -> Result<()> {
        self.lock().unwrap().push(record.clone());
        Ok(())
    }

    fn leave_out(&self, case: &Case, reason: &str) {
        panic!("{case}: {reason}");
    }

    fn progress(&self, _: f64) {}
}

/// Runs a config in this process, on the OpenCL device described as a GPU, so that its outputs are
/// checked by kernels.
pub fn run_as_gpu(config: &Config) -> Vec<Record> {
    let info = Inventory::best(&"opencl".parse().unwrap()).unwrap();
    let device = DeviceInfo { is_processor: false, vector_lanes: 1, compute_units: 1, ..info };
    let records = Mutex::<Vec<Record>>::default();
    let mut runner = Runner::new(Handler::default(), &config.options, &[Selector::All], &[]);
    for problem in config.problems().unwrap() {
        let answer = AnswerFile::new(&problem).unwrap();
        runner.run(&problem, &answer, std::slice::from_ref(&device), &records).unwrap();
    }
    records.into_inner().unwrap()
}

#[test]
fn each_planted_fault_is_caught_in_full_and_sampled_outputs() {
    workloads::ADDED.get_or_init(|| &[&Faulty]);
    let numbers = Vec::from_iter((0..FAULTS.len()).map(|number| number.to_string())).join(",");
    let sets =
        ["workload=faulty", &format!("fault={numbers}"), "work_group_size=32", "max_samples=2"];
    let mut config = Config::default();
    config.apply(&sets.map(|set| set.parse().unwrap())).unwrap();
    let records = run_as_gpu(&config);
    assert_eq!(records.len(), FAULTS.len());
    for (record, (_, is_sampled, note)) in records.iter().zip(&FAULTS) {
        let verified = record.timing.as_ref().map(|timing| timing.verified);
        let expected = match (note.is_empty(), is_sampled) {
            (false, _) => (Status::Wrong, None),
            (true, true) => (Status::Ok, Some(Verified::Sampled)),
            (true, false) => (Status::Ok, Some(Verified::Full)),
        };
        assert!(
            (record.status, verified) == expected
                && record.note.contains(note)
                && !record.note.contains("cross-check"),
            "{}: {} {}",
            record.case,
            record.status,
            record.note
        );
    }
}

#[test]
fn every_cross_check_gives_the_same_output_in_its_own_order() {
    let device = Inventory::best(&"opencl".parse().unwrap()).unwrap();
    let engine = crate::Engine::on(device).unwrap();
    for sets in [
        "workload=merkle leaves=8",
        "workload=rescue op=hash length=9 count=7",
        "workload=field op=sub count=37",
        "workload=ntt size=8 batch=5",
        "workload=fixnum op=modmul bits=64 modulus=shared count=8",
        "workload=commit size=23 generators=4 entry_bits=16",
    ] {
        let mut config = Config::default();
        config.apply(&Vec::from_iter(sets.split(' ').map(|set| set.parse().unwrap()))).unwrap();
        let cases = config.problems().unwrap().remove(0);
        let problem = cases.workload.problem(&cases.settings).unwrap();
        let (layout, inputs) = (problem.layout(), problem.random_inputs(1));
        let mut expected = Block::zeroed(layout.output_bytes() as usize);
        let inputs = Block::views(&inputs);
        problem.run_on_host(&inputs, &mut expected).unwrap();
        let other =
            problem.record_reference().unwrap().cross_check(&Tuning::default(), &inputs, &expected);
        let plan = other.problem.plan(&other.tuning, engine.device()).unwrap();
        let (context, inputs) = (engine.context().unwrap(), Block::views(&other.inputs));
        let mut second = context.run_once(plan, &inputs, expected.len(), &mut |_| {}).unwrap();
        second.rotate_right(other.first_record as usize * layout.record_bytes);
        assert!(
            other.first_record > 0 && other.tuning != Tuning::default() && *second == *expected,
            "{sets}"
        );
    }
}

/// A kernel gets no count of its runs, so this one goes by the poison of its scratch buffer.
#[test]
fn on_a_gpu_a_users_samples_are_held_to_the_tolerance() {
    let folder = tempfile::tempdir().unwrap();
    let source = "__kernel void k(__global float *out, __global uchar *scratch) { out[get_global_id(0)] = 1 + *scratch * STEP; }\n\
        __kernel void plain(__global float *out, __global uchar *scratch) { out[get_global_id(0)] = 1; }";
    let config = "[[bench]]\nworkload = 'custom'\nsource = 'k.cl'\nkernel = 'k'\nreference = 'plain'\nitems = 64\n\
        tolerance = 1e-3\nwork_group_size = 16\ndefines = { STEP = ['3e-6f', '5e-6f'] }\n\
        args = [{ type = 'f32', len = 'items', output = true }, { type = 'u8', len = 1, scratch = true }]";
    std::fs::write(folder.path().join("k.cl"), source).unwrap();
    std::fs::write(folder.path().join("k.toml"), config).unwrap();
    let records = run_as_gpu(&Config::load(&folder.path().join("k.toml")).unwrap());
    assert!(
        records.iter().map(|record| record.status).eq([Status::Wrong, Status::Ok]),
        "{records:?}"
    );
    assert_eq!(records[1].case.get("STEP"), Some(&Value::Text("3e-6f".into())));
}
