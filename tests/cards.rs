//! Engines of several devices, on two devices of PoCL.
//!
//! `FIELDBENCH_TEST_DEVICES` names two others, such as `cuda:0+opencl:1`.

mod common;

use std::sync::LazyLock;

use common::{Bench, assert_contains, column, elements};
use fieldbench::{
    Convention, DeviceBuffer, Engine, Error, PinnedBuffer, Tuning,
    curve::{self, Fr},
    device::DeviceInfo,
    field::{self, Babybear, Goldilocks, Op},
    fixnum::{self, BigUint, Fixnum, Operand},
    lde::{self, Domain},
    merkle::MerkleTree,
    ntt::{self, Direction},
    rescue::Hash,
    tfhe::{self, ClientKey, Params},
};
use rayon::prelude::*;

/// Each test calls this before anything else.
fn selector() -> &'static str {
    static SELECTOR: LazyLock<String> = LazyLock::new(|| {
        // SAFETY: every other test waits for this value before it starts a driver.
        unsafe { std::env::set_var("POCL_DEVICES", "pthread pthread") };
        std::env::var("FIELDBENCH_TEST_DEVICES").unwrap_or("opencl:0+opencl:1".into())
    });
    &SELECTOR
}

fn both() -> Engine {
    Engine::open(selector()).unwrap()
}

fn cpu() -> Engine {
    Engine::open("cpu").unwrap()
}

/// Both devices, with the second described anew.
fn with_second(describe: impl Fn(DeviceInfo) -> DeviceInfo) -> Engine {
    let mut devices = Vec::from_iter(both().devices().cloned());
    devices[1] = describe(devices[1].clone());
    Engine::on_several(devices).unwrap()
}

/// The call gives the same on both devices as on `single`, and fails if the second cannot run it.
#[track_caller]
fn assert_split<T: PartialEq>(single: fn() -> Engine, call: impl Fn(&Engine) -> Result<T, Error>) {
    let (engine, expected) = (both(), call(&single()).unwrap());
    // The third call has shares by measured speed.
    (0..3).for_each(|_| assert!(call(&engine).unwrap() == expected));
    let size = engine.devices().map(DeviceInfo::default_group_size).max().unwrap();
    let narrow = with_second(|second| DeviceInfo { max_group_size: size / 2, ..second });
    let error = call(&narrow.with_tuning(Tuning::new("tuned", Some(size)))).err().unwrap();
    assert!(matches!(error.without_member(), Error::Unsupported(_)), "{error}");
    let name = engine.devices().last().unwrap().id;
    assert!(error.to_string().starts_with(&format!("{name}: ")), "{error}");
}

#[test]
fn records_are_split() {
    selector();
    let (a, b) = (elements(64 * 101, 1), elements(64 * 101, 2));
    assert_split(cpu, |engine| field::apply::<Goldilocks>(engine, Op::Mul, &[&a, &b]));
    assert_split(cpu, |engine| ntt::transform::<Goldilocks>(engine, Direction::Forward, &a, 64));
    let (numbers, modulus) = (bytemuck::cast_slice(&a), BigUint::from(u64::MAX - 58));
    let operands = [Operand::Packed(numbers), Operand::Packed(numbers), Operand::Shared(&modulus)];
    assert_split(cpu, |engine| {
        Ok(Fixnum::new(engine, 64)?.apply(fixnum::Op::Modmul, &operands)?.digits().to_vec())
    });
}

#[test]
fn columns_are_split() {
    selector();
    let values = elements(64 * 7, 3);
    let small = Vec::from_iter(values.iter().map(|&value| (value >> 34) as u32));
    let [natural, reversed] =
        [Convention::Winterfell, Convention::Plonky3].map(|convention| Domain::new(convention, 4));
    assert_split(cpu, |engine| lde::extend::<Goldilocks>(engine, &natural, &values, 7));
    assert_split(cpu, |engine| lde::extend::<Babybear>(engine, &reversed, &small, 7));
    // Its results make several blocks of rows.
    let wide = elements(64 * 301, 4);
    assert_split(cpu, |engine| lde::extend::<Goldilocks>(engine, &natural, &wide, 301));
}

#[test]
fn columns_that_do_not_fit_the_members_go_through_in_parts() {
    let (engine, values) = (both(), elements(1024 * 32, 3));
    let domain = Domain::new(Convention::Winterfell, 4);
    engine.set_memory_limit(400 << 10);
    let extend = |engine: &Engine| lde::extend::<Goldilocks>(engine, &domain, &values, 32);
    assert!(extend(&engine).unwrap() == extend(&cpu()).unwrap());
    let cramped = with_second(|second| DeviceInfo { memory_bytes: 1 << 10, ..second });
    let (error, second) = (extend(&cramped).unwrap_err(), cramped.devices().last().unwrap().id);
    assert!(
        error.is_lack_of_memory() && error.to_string().starts_with(&format!("{second}: ")),
        "{error}"
    );
}

#[test]
fn terms_are_split() {
    selector();
    let points = curve::generators(33).unwrap();
    let scalars = Vec::from_iter(elements(33, 4).into_iter().map(|word| -Fr::from(word)));
    assert_split(cpu, |engine| curve::msm(engine, &points, &scalars));
    let opposite = [Fr::from(5), Fr::from(-5)];
    assert_split(cpu, |engine| curve::msm(engine, &[points[0]; 2], &opposite));
}

#[test]
fn the_look_ups_of_one_encrypted_item_are_split() {
    let (engine, client) = (both(), ClientKey::generate(Params::Classic));
    let (server, x, y) = (client.server_key(), [client.encrypt(-100i8)], [client.encrypt(57i8)]);
    let subtract = |engine: &Engine| server.apply(engine, tfhe::Op::Sub, &[&x, &y], None);
    let (shared, first) = (subtract(&engine).unwrap(), engine.device().clone());
    assert_eq!(client.decrypt::<i8>(&shared[0]).unwrap(), 99);
    // The circuit has 10 look-ups in 3 layers, and the first calls give each member some of each layer.
    let look_ups = engine.work_by_device();
    assert!(
        look_ups.iter().sum::<u64>() == 10 && look_ups.iter().all(|&own| own >= 3),
        "{look_ups:?}"
    );
    // Each layer has a plan of its own, and all use one copy of the key, which is most of the memory.
    let single = Engine::on(first.clone()).unwrap();
    let alone = subtract(&single).unwrap();
    assert_eq!((engine.memory_in_use() as f64 / single.memory_in_use() as f64).round(), 2.0);
    // Two kinds of device may round their Fourier transforms differently.
    if engine.devices().all(|own| (own.id.backend, &own.name) == (first.id.backend, &first.name)) {
        assert!(shared[0].words() == alone[0].words());
    }
    let error = subtract(&with_second(|second| DeviceInfo { has_fp64: false, ..second })).err();
    assert!(
        matches!(error, Some(Error::Member { source, .. }) if matches!(*source, Error::Unsupported(_)))
    );
}

#[test]
fn encrypted_items_are_split_and_each_member_holds_the_key_once() {
    let (engine, client) = (both(), ClientKey::generate(Params::MultiBit));
    let (server, values) = (client.server_key(), [0u8, 7, 0]);
    let list = values.map(|value| client.encrypt(value));
    let memory_after = |engine: &Engine, count| {
        let flags = server.apply(engine, tfhe::Op::IsZero, &[&list[..count]], None).unwrap();
        let flags = Vec::from_iter(flags.iter().map(|flag| client.decrypt::<bool>(flag).unwrap()));
        assert_eq!(flags, [true, false, true][..count]);
        engine.memory_in_use() as f64
    };
    // The key takes nearly all of the memory in use.
    let one_key = memory_after(&Engine::on(engine.device().clone()).unwrap(), 1);
    assert_eq!([2, 3].map(|count| (memory_after(&engine, count) / one_key).round()), [2.0; 2]);
}

#[test]
fn bad_input_gets_the_error_of_one_device() {
    let (engine, mut values) = (both(), elements(64 * 6, 5));
    (values[64 * 5 + 3], values[64 * 6 - 6]) = (u64::MAX, u64::MAX);
    let errors = |engine: &Engine| {
        let domain = Domain::new(Convention::Winterfell, 2);
        let tuned = engine.with_tuning(Tuning::default().with("colour", "red"));
        [
            field::apply::<Goldilocks>(engine, Op::Sqr, &[&values]),
            lde::extend::<Goldilocks>(engine, &domain, &values, 6),
            field::apply::<Goldilocks>(&tuned, Op::Sqr, &[&[1, 2]]),
        ]
        .map(|outcome| outcome.unwrap_err().to_string())
    };
    assert_eq!(errors(&engine), errors(&cpu()));
    assert_eq!(field::apply::<Goldilocks>(&engine, Op::Sqr, &[&[3]]).unwrap(), [9]);
    assert!(field::apply::<Goldilocks>(&engine, Op::Sqr, &[&[]]).unwrap().is_empty());
}

#[test]
fn buffers_and_calls_that_cannot_be_split_stay_on_the_first_member() {
    let engine = with_second(|second| DeviceInfo { memory_bytes: 1, ..second });
    let buffer = DeviceBuffer::<Goldilocks>::upload(&engine, &[2, 3, 4]).unwrap();
    let squares = field::device::apply(&engine, Op::Sqr, &[&buffer]).unwrap();
    assert_eq!(squares.download().unwrap(), [4, 9, 16]);
    let leaves = Vec::from_iter((0..8).map(|leaf| [leaf, 0, 0, 0]));
    let root = |engine| MerkleTree::build(engine, Hash::Rp64, &leaves).unwrap().root();
    assert_eq!(root(&engine), root(&cpu()));
    let error = field::apply::<Goldilocks>(&engine, Op::Sqr, &[&[2; 1000]]).unwrap_err();
    assert!(matches!(error, Error::Member { .. }) && error.is_lack_of_memory(), "{error}");
    engine.set_memory_limit(1);
    let error = DeviceBuffer::<Goldilocks>::upload(&engine, &[2, 3, 4]).unwrap_err();
    assert!(error.to_string().starts_with(&format!("{}: ", engine.device().id)), "{error}");
}

/// Every thread of rayon waits for members whose copies need rayon.
#[test]
fn rayon_tasks_share_members_that_stage_their_copies() {
    let as_gpu =
        |device: &DeviceInfo| DeviceInfo { is_processor: false, vector_lanes: 1, ..device.clone() };
    let (engine, cpu) =
        (Engine::on_several(both().devices().map(as_gpu).collect()).unwrap(), cpu());
    (0..2 * rayon::current_num_threads()).into_par_iter().with_max_len(1).for_each(|seed| {
        let a = PinnedBuffer::from_slice(&engine, &elements(700_001, seed as u64)).unwrap();
        let square = |engine| field::apply::<Goldilocks>(engine, Op::Sqr, &[&a]).unwrap();
        assert!(square(&engine) == square(&cpu));
    });
}

#[test]
fn compute_takes_several_devices_and_bad_lists_are_refused() {
    let first = both().device().id;
    for arguments in ["field", "lde"] {
        let on = |device| {
            common::compute(&format!("{arguments} --device {device}"), "1 2\n3 4\n5 6\n7 8\n")
        };
        let outcome = on(selector());
        assert_eq!((outcome.code, outcome.out), (0, on("cpu").out), "{}", outcome.messages);
    }
    for (selector, cause) in [
        (format!("{first}+{first}"), "is named twice"),
        (format!("{first}+cpu"), "`cpu` runs no kernels"),
        (format!("{first}+"), "on each side"),
        (format!("{first}+opencl:29"), "there is no device `opencl:29`"),
    ] {
        assert_contains(&Engine::open(&selector).unwrap_err().to_string(), cause);
    }
}

/// Runs a command on both devices as one, in the folder of a config.
fn on_both(bench: &Bench, arguments: &str) -> common::Outcome {
    bench.fieldbench(&format!("{arguments} --device {}", selector()))
}

#[test]
fn a_run_checks_and_times_what_can_be_split_and_says_why_it_skips_the_rest() {
    selector();
    let kernel = "kernel void one(global uint *out) { out[get_global_id(0)] = 1; }";
    let config = r#"
        bench = [
          { workload = "field", count = 1000, work_group_size = 4 },
          { workload = "lde", rows = 64, columns = 7, work_group_size = 4 },
          { workload = "ntt", size = 64, batch = 1, work_group_size = 4 },
          { workload = "merkle", leaves = 8, work_group_size = 4 },
          { workload = "custom", source = "one.cl", kernel = "one", items = 8, work_group_size = 4, args = [{ type = "u32", len = 8, output = true }] },
        ]
        [measure]
        max_samples = 4
    "#;
    let bench = Bench::new(&[("one.cl", kernel)]);
    let (outcome, rows) = bench.run(config, &format!("--device {}", selector()));
    assert_eq!(outcome.code, 0, "{}", outcome.messages);
    assert_contains(&outcome.out, selector());
    assert_eq!(column(&rows, "status"), ["ok", "ok", "skipped", "skipped", "skipped"]);
    assert_eq!(
        [&*rows[0]["backend"], &rows[0]["verified"], &rows[0]["clock"]],
        ["multi", "full", "host"]
    );
    let causes = [
        "host memory to host memory",
        "split as",
        "only one item",
        "only `field`",
        "your own kernel",
    ];
    rows.iter().zip(causes).for_each(|(row, cause)| assert_contains(&row["note"], cause));
    assert_eq!(on_both(&bench, "run --out out --resume").code, 0);
    for (arguments, cause) in
        [("run --sanitize", "cannot watch"), ("tune --save w.json", "single devices")]
    {
        let refused = on_both(&bench, arguments);
        assert_eq!(refused.code, 2);
        assert_contains(&refused.messages, cause);
    }
}

#[test]
fn verify_and_tune_take_several_devices() {
    selector();
    let bench = Bench::new(&[]);
    let tuned = on_both(
        &bench,
        "tune --set workload=field --set count=1000 --set work_group_size=4,16 --budget 2s",
    );
    assert_eq!(tuned.code, 0, "{}", tuned.messages);
    assert_contains(&tuned.out, &format!("# {} (", selector()));
    let verified = on_both(&bench, "verify lde --only winterfell");
    assert_eq!(verified.code, 0, "{}", verified.messages);
    assert_contains(&verified.out, "passed, 0 skipped, 0 failed");
    let unsplit = on_both(&bench, "verify sumcheck");
    assert_eq!(unsplit.code, 1);
    assert_contains(&unsplit.messages, "cannot be split");
    assert_contains(&unsplit.messages, "No check ran");
}
