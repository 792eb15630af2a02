//! A small case of every family of kernels, in a GPU's form, under Oclgrind. It finds races, stray
//! accesses and uninitialised values, which a driver for processors hides.

mod common;
mod support;

use std::{env, fs, process::Command};

use fieldbench::{
    Block, DeviceMatrix, Engine, Result,
    device::{Backend, DeviceInfo, Program},
    field::Goldilocks,
    runtime::{Arg, Launch, Plan},
    workloads::{self, Check, Layout, Operation, Settings, Tuning, Value},
};
use parking_lot::Mutex;
use rayon::prelude::*;

/// A workload and its settings, and after the bar a variant, a group size and tuning keys. A case may
/// also name a check of `verify`. Each must take only seconds.
const CASES: &[&str] = &[
    "runtime",
    "merkle hash=rp64_256 leaves=2 | tuned 4",
    "merkle hash=poseidon2 leaves=2 | tuned 4",
    "merkle hash=blake3 leaves=8 | subtree 2",
    "rescue hash=rpx256 op=merge count=1 | portable 1",
    "fixnum op=quorem_preinv bits=64 count=3 modulus=shared | tuned 4",
    "fixnum op=modinv bits=64 count=3 | tuned 4",
    "fixnum op=shl bits=512 count=3 | tuned 8 threads=4",
    "fixnum op=crt bits=256 count=1 | tuned 4 threads=2",
    "fixnum op=modinv bits=512 count=2 | tuned 8 threads=4",
    "fixnum op=modexp bits=64 count=1 | tuned 4 threads=4",
    "field field=babybear4 op=batch_inv count=5 | tuned 4",
    "field field=bls12_381_fr op=div count=1 | tuned 4",
    "ntt field=goldilocks size=512 direction=inverse batch=1 | tuned 16 radix=4",
    "ntt field=babybear size=64 direction=forward batch=3 order=bit_reversed | tuned 16",
    "ntt field=babybear size=8 direction=forward batch=3 | radix2 8",
    "lde field=babybear rows=64 columns=3 | tuned 32 radix=8",
    "lde rows=16 columns=3 | tuned 16 radix=4",
    "trace_commit field=koalabear rows=2 columns=9 | tuned 4 limbs=fp64",
    "trace_commit rows=2 columns=130 hash=blake3 | tuned 4",
    "verify trace_commit FRI denominators, babybear4",
    "verify trace_commit FRI barycentric sums, babybear4",
    "verify trace_commit FRI combination, babybear4",
    "verify trace_commit FRI quotient and sum, babybear4",
    "verify trace_commit FRI fold and sum, babybear4",
    "msm size=2 curve=bn254 precompute=true | tuned 32 window=10 affine_levels=2",
    "commit size=3 generators=2 entry_bits=8 hiding=false | tuned 32 window=3",
    "sumcheck size=520 | tuned 24",
    "zkmatmul batch=1 m=2 n=32 k=2 entry_bits=8 hiding=false | tuned 32",
    "tfhe op=key_switch params=classic count=1 | tuned 256",
    "tfhe op=bootstrap params=classic count=1 | tuned 256",
    "tfhe op=bootstrap params=multi_bit count=1 | tuned 256",
];

fn pairs(words: &str) -> Settings {
    let pairs = words.split(' ').filter_map(|word| word.split_once('='));
    Settings(pairs.map(|(key, value)| (key.into(), Value::Text(value.into()))).collect())
}

/// It has no inputs yet.
fn parse(case: &str) -> Check {
    let (problem, how) = case.split_once(" | ").unwrap();
    let workload = workloads::find(problem.split(' ').next().unwrap()).unwrap();
    let mut settings = pairs(problem);
    let defaults = workload.keys().into_iter().filter(|key| (key.applies)(&pairs(problem)));
    settings.0.extend(defaults.filter_map(|key| Some((key.name.into(), key.default?))));
    let words = Vec::from_iter(how.split(' '));
    let tuning = Tuning { keys: pairs(how), ..Tuning::new(words[0], words[1].parse().ok()) };
    Check {
        name: case.into(),
        problem: workload.problem(&settings).unwrap(),
        inputs: Vec::new(),
        known_start: Block::default(),
        tunings: vec![tuning],
    }
}

/// An operation whose plan a test has made or changed.
struct Planned(Layout, Mutex<Option<Plan>>);

impl Operation for Planned {
    fn layout(&self) -> Layout {
        Layout { input_bytes: self.0.input_bytes.clone(), ..self.0 }
    }

    fn plan(&self, _: &Tuning, _: &DeviceInfo) -> Result<Plan> {
        Ok(self.1.lock().take().expect("it runs once"))
    }

    fn run_on_host(&self, _: &[&[u8]], _: &mut [u8]) -> Result<()> {
        unreachable!("it runs only on Oclgrind")
    }
}

fn execute(engine: &Engine, plan: Plan, layout: Layout, inputs: &[&[u8]]) -> Result<Block> {
    // SAFETY: the device is Oclgrind, which checks every access.
    unsafe { engine.execute(&Planned(layout, Some(plan).into()), inputs) }
}

fn execute_on_zeros(engine: &Engine, plan: Plan, layout: Layout) {
    let inputs = layout.input_bytes.iter().map(|&bytes| Block::zeroed(bytes as usize));
    let inputs = Vec::from_iter(inputs);
    execute(engine, plan, layout, &Block::views(&inputs)).unwrap();
}

/// The engine fills the output first, and Oclgrind loses track of a buffer that has been filled. So
/// the kernels write to a scratch buffer. Copying that shows any byte that they left out.
fn assert_right(engine: &Engine, check: &Check, device: &DeviceInfo) {
    const COPY: &str = "KERNEL void copy(GLOBAL u32 *to, GLOBAL const u32 *from) {
        to[get_global_id(0)] = from[get_global_id(0)];
    }";
    support::assert_outputs_are_right(check, |tuning, inputs| {
        let (mut plan, layout) = (check.problem.plan(tuning, device)?, check.problem.layout());
        if plan.host.is_none() {
            let (bytes, copy) = (layout.output_bytes(), Program::in_dialect("copy", COPY));
            let (scratch, copy) = (plan.add_scratch(bytes), plan.add_program(copy));
            replace_argument(&mut plan, Arg::Output, scratch);
            let args = vec![Arg::Output, scratch];
            plan.launches.push(Launch::over(bytes / 4, 1, copy, "copy", args));
        }
        execute(engine, plan, layout, inputs)
    });
}

fn replace_argument(plan: &mut Plan, old: Arg, new: Arg) {
    let args = plan.launches.iter_mut().flat_map(|launch| &mut launch.args);
    args.filter(|arg| **arg == old).for_each(|arg| *arg = new);
}

/// Runs a kernel in two groups of 8. Each of its two inputs has 128 bytes.
fn run_kernel(engine: &Engine, program: Program, kernel: &'static str, args: &[Arg]) {
    let launches = vec![Launch::of_groups(2, 8, 0, kernel, args.into())];
    let plan = Plan { programs: vec![program], launches, ..Plan::default() };
    let layout = Layout { input_bytes: vec![128; 2], records: 1, record_bytes: 4, items: 1 };
    execute_on_zeros(engine, plan, layout);
}

/// The families that no workload launches.
fn run_runtime_kernels(engine: &Engine) {
    let matrix = DeviceMatrix::<Goldilocks>::upload(engine, &Vec::from_iter(0..15), 3).unwrap();
    let part = matrix.column_range(1..3).and_then(|part| part.select_rows(&[4, 0]));
    assert_eq!(part.unwrap().download().unwrap(), [13, 14, 1, 2]);
    let ([numbers, sums], word) = ([0, 1].map(Arg::Input), Arg::Word);
    run_kernel(engine, Program::range_check(&[0, 0]), "range_check", &[numbers, sums, word(13)]);
    let args = [numbers, word(3), word(125), word(16), sums, word(1)];
    run_kernel(engine, Program::probes(engine.device()), "check_sum", &args);
}

/// A proof's openings would take minutes, and `commit` has their kernels. So only the folds run.
fn keep_only_folds(plan: &mut Plan) {
    plan.host = None;
    plan.launches.retain(|launch| launch.kernel.starts_with("fold_"));
    let weights = plan.add_block(Block::zeroed(plan.scratch[0]));
    replace_argument(plan, Arg::Scratch(0), weights);
}

/// A real bootstrap would take many minutes, and over 16 GiB to follow its keys. So the keys are short
/// and zero, the rotation has two steps, and the other long kernels run their first groups.
fn shorten_tfhe(plan: &mut Plan) {
    const STEPS: u64 = 2;
    let defines = &mut plan.programs[0].defines;
    let dimension = STEPS as usize * if defines["MULTI_BIT"] == "1" { 4 } else { 1 };
    let whole = defines.insert("LWE_DIMENSION".into(), dimension.to_string()).unwrap();
    for key in 0..2 {
        let bytes = plan.tables[key].bytes / whole.parse::<usize>().unwrap() * dimension;
        plan.add_block(Block::zeroed(bytes));
        plan.tables.swap_remove(key);
    }
    plan.scratch.iter_mut().for_each(|bytes| *bytes = (*bytes).min(1 << 17));
    if plan.launches.iter().any(|launch| launch.kernel == "tfhe_blind_rotate") {
        plan.launches.retain(|launch| launch.kernel != "tfhe_key_switch");
    }
    for Launch { kernel, groups, args, .. } in &mut plan.launches {
        match &**kernel {
            "tfhe_key_switch" => (groups[0], args[7]) = (2, Arg::Word(64)),
            "tfhe_bundle" => (groups[0], args[4]) = (1, Arg::Word(STEPS)),
            "tfhe_blind_rotate" => (args[1], args[4]) = (Arg::Table(1), Arg::Word(STEPS)),
            _ => {}
        }
    }
}

fn run_case(case: &str) {
    let engine = &common::opencl();
    assert!(engine.device().driver.contains("Oclgrind") && !engine.device().is_processor);
    // The outputs of a shortened plan mean nothing, so only its accesses are checked.
    let run_shortened = |shorten: fn(&mut Plan)| {
        let Check { problem, tunings, .. } = parse(case);
        let mut plan = problem.plan(&tunings[0], engine.device()).unwrap();
        shorten(&mut plan);
        execute_on_zeros(engine, plan, problem.layout());
    };
    match case.split_once(' ').unwrap_or((case, "")) {
        ("runtime", _) => run_runtime_kernels(engine),
        ("KERNEL", _) => {
            run_kernel(engine, Program::in_dialect("own", case), "k", &[Arg::Input(0)])
        }
        ("zkmatmul", _) => run_shortened(keep_only_folds),
        ("tfhe", _) => run_shortened(shorten_tfhe),
        ("verify", rest) => {
            let (workload, name) = rest.split_once(' ').unwrap();
            let checks = workloads::find(workload).unwrap().checks(engine.device());
            let check = checks.iter().find(|check| check.name == name).unwrap();
            assert_right(engine, check, engine.device());
        }
        (workload, _) => {
            let (mut check, mut device) = (parse(case), engine.device().clone());
            check.inputs = check.problem.random_inputs(1);
            if workload == "msm" {
                // Scalars of one byte need a thirtieth of the additions.
                check.inputs[1].chunks_mut(32).for_each(|scalar| scalar[1..].fill(0));
            }
            if workload == "lde" {
                // The columns of even a small tile then take turns at local memory.
                device.local_bytes = 400;
            }
            assert_right(engine, &check, &device);
        }
    }
}

/// Runs one case in a process under Oclgrind. Returns the kernels that ran, or else what went wrong.
fn simulate(case: &str) -> Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    let (mut oclgrind, log) = (Command::new("oclgrind"), folder.path().join("log"));
    // Oclgrind 21.10 cannot run some of what optimising and inlining make.
    oclgrind.args(["--build-options", "-cl-opt-disable -Dalways_inline=noinline -w"]);
    oclgrind.args(["--data-races", "--uninitialized", "--inst-counts", "--num-threads", "1"]);
    oclgrind.args(["--local-mem-size", "49152", "--max-errors", "1", "--log"]).arg(&log);
    oclgrind.env("OPENCL_DYLIB_PATH", "liboclgrind-rt.so").env("XDG_CACHE_HOME", folder.path());
    oclgrind.arg(env::current_exe().unwrap());
    let outcome = support::run_as_child(&mut oclgrind, "every_family_runs_without_a_finding", case);
    match (fs::read_to_string(log).unwrap_or_default(), outcome) {
        (finding, Ok(out)) if finding.is_empty() => {
            let kernels = out.split("executed for kernel '").skip(1);
            Ok(kernels.map(|rest| rest.split('\'').next().unwrap().into()).collect())
        }
        (finding, outcome) => {
            Err(format!("{case}:\n{finding}{}", outcome.err().unwrap_or_default()))
        }
    }
}

#[test]
fn every_family_runs_without_a_finding() {
    if let Some(case) = support::child_task() {
        return run_case(&case);
    }
    let outcomes: Vec<_> = CASES.par_iter().with_max_len(1).map(|case| simulate(case)).collect();
    let faults = Vec::from_iter(outcomes.iter().filter_map(|outcome| outcome.clone().err()));
    assert!(faults.is_empty(), "{}", faults.join("\n"));

    let kernels = Vec::from_iter(outcomes.into_iter().flatten().flatten());
    let mut without_case = common::kernel_families();
    without_case.retain(|family| {
        let source = Program::new(family.clone().leak()).source(Backend::OpenCl);
        kernels.iter().all(|kernel| !source.contains(&format!("KERNEL void {kernel}(")))
    });
    // It needs NVIDIA's shuffles.
    assert_eq!(without_case, ["fixnum/cooperative/add_sub"], "a family needs a case in CASES");
}

#[test]
fn a_planted_race_and_a_planted_uninitialised_read_are_found() {
    let exchange = |store: &str, wait: &str| {
        simulate(&format!(
            "KERNEL void k(GLOBAL u32 *out) {{
                LOCAL_ARRAY u32 slots[8];
                {store} slots[get_local_id(0)] = 1;
                {wait};
                out[get_global_id(0)] = slots[7 - get_local_id(0)];
            }}"
        ))
    };
    let barrier = "barrier(CLK_LOCAL_MEM_FENCE)";
    assert_eq!(exchange("", barrier).unwrap(), ["k"]);
    let filled = "slots[get_local_id(0)] = 0; barrier(CLK_LOCAL_MEM_FENCE);";
    common::assert_contains(&exchange(filled, "").unwrap_err(), "data race at local memory");
    let partly = "if (get_local_id(0) > 0)";
    common::assert_contains(&exchange(partly, barrier).unwrap_err(), "Uninitialized value");
}
