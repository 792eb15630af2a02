//! `tune --save`, and engines that load its file.

mod common;

use std::fs;

use common::{Bench, assert_contains, edit, elements, opencl};
use fieldbench::{
    DeviceMatrix, Engine, Error, Tuning,
    device::DeviceInfo,
    field::Goldilocks,
    ntt::{self, Direction},
    workloads::{self, Settings},
};

fn tune(bench: &Bench, sets: &str) -> common::Outcome {
    let sets = format!("workload=ntt field=goldilocks direction=forward max_samples=2 {sets}");
    let sets = Vec::from_iter(sets.split(' ').map(|set| format!("--set {set}"))).join(" ");
    bench.fieldbench(&format!("tune --device opencl:0 --budget 60s --save w.json {sets}"))
}

/// Each variant keeps tables of its own size, so the memory in use tells which one ran.
fn memory_after(engine: &Engine, size: usize, is_resident: bool) -> u64 {
    let values = elements(size, 1);
    let transform =
        |engine| ntt::transform::<Goldilocks>(engine, Direction::Forward, &values, size);
    engine.release_memory();
    let results = match is_resident {
        true => DeviceMatrix::<Goldilocks>::upload(engine, &values, size)
            .and_then(|rows| ntt::device::transform(engine, Direction::Forward, &rows)?.download()),
        false => transform(engine),
    };
    assert!(results.unwrap() == transform(&Engine::open("cpu").unwrap()).unwrap());
    engine.memory_in_use()
}

#[test]
fn calls_get_the_saved_winners_unless_the_caller_sets_anything() {
    let (bench, plain) = (Bench::new(&[]), opencl());
    for size in [4096, 64] {
        let outcome =
            tune(&bench, &format!("size={size} batch=1 variant=radix2 work_group_size=16"));
        assert_eq!(outcome.code, 0, "{}", outcome.messages);
    }
    let loaded = plain.with_winners(bench.path("w.json")).unwrap();
    let radix2 = plain.with_tuning(Tuning::new("radix2", Some(16)));
    for (size, is_resident, has_winner) in
        [(4096, false, true), (4096, true, true), (8192, false, true), (1 << 15, false, false)]
    {
        let [loaded, winner, default] =
            [&loaded, &radix2, &plain].map(|engine| memory_after(engine, size, is_resident));
        assert_ne!(winner, default);
        assert_eq!(loaded, if has_winner { winner } else { default }, "{size}");
    }
    let explicit = Tuning::new("tuned", Some(4));
    assert_eq!(
        memory_after(&loaded.with_tuning(explicit.clone()), 4096, false),
        memory_after(&plain.with_tuning(explicit), 4096, false)
    );

    // The winner's groups are too large here, so the call falls back to the defaults.
    let narrow = Engine::on(DeviceInfo { max_group_size: 8, ..plain.device().clone() }).unwrap();
    assert_eq!(
        memory_after(&narrow.with_winners(bench.path("w.json")).unwrap(), 4096, false),
        memory_after(&narrow, 4096, false)
    );
}

#[test]
fn a_foreign_or_damaged_file_is_refused_and_left_alone() {
    let (bench, engine, sets) = (Bench::new(&[]), opencl(), "size=64 batch=1 work_group_size=16");
    let path = bench.path("w.json");
    assert!(matches!(engine.with_winners(&path), Err(Error::Io { .. })));
    assert_eq!(tune(&bench, sets).code, 0);
    let other = Engine::on(DeviceInfo { name: "Another".into(), ..engine.device().clone() });
    let refusal = other.unwrap().with_winners(&path).unwrap_err().to_string();
    assert_contains(&refusal, &format!("was tuned on {}", engine.device().name));
    assert_contains(&refusal, "is Another");

    let whole = fs::read_to_string(&path).unwrap();
    for (old, new, cause) in [
        (env!("CARGO_PKG_VERSION"), "0.0.1", "is from fieldbench 0.0.1"),
        ("\"kernels\": \"", "\"kernels\": \"0", "with other kernels"),
        ("\"work_group_size\": 16", "\"work_group_size\": 17", "checksum does not match"),
        (&whole[whole.len() / 2..], "", "is damaged"),
        (&whole, "my notes", "not from `tune --save`"),
    ] {
        fs::write(&path, &whole).unwrap();
        edit(&path, old, new);
        assert_contains(&engine.with_winners(&path).unwrap_err().to_string(), cause);
        let outcome = tune(&bench, sets);
        assert_eq!(outcome.code, 2);
        assert_contains(&outcome.messages, cause);
        assert_eq!(fs::read_to_string(&path).unwrap(), whole.replacen(old, new, 1));
    }
}

#[test]
fn every_built_in_workload_has_a_winner_to_save() {
    for workload in workloads::all() {
        let mut settings = Settings::default();
        for key in workload.keys() {
            let default = key.default.filter(|_| (key.applies)(&settings));
            settings.0.extend(default.map(|value| (key.name.into(), value)));
        }
        let problem = workload.problem(&settings).unwrap();
        assert!(!problem.tuned_classes().is_empty(), "{}", workload.name());
    }
}
