//! An engine's threads, settings, memory limit and batches in parts.
//!
//! `FIELDBENCH_TEST_DEVICE` names a device to use in place of the local ones, such as `cuda`.

mod common;

use std::thread;

use common::{elements, engines};
use fieldbench::{
    DeviceBuffer, Engine, Error, PinnedBuffer, Tuning,
    device::DeviceInfo,
    field::{self, Goldilocks, Op},
    fixnum::{self, BigUint, Fixnum, Operand::*},
    merkle::MerkleTree,
    ntt::{self, Direction},
    rescue::{Hash, MODULUS},
};
use rayon::prelude::*;

fn sums(a: &[u64], b: &[u64]) -> Vec<u64> {
    let sum =
        |(&a, &b): (&u64, &u64)| ((u128::from(a) + u128::from(b)) % u128::from(MODULUS)) as u64;
    a.iter().zip(b).map(sum).collect()
}

/// Calls of several kinds and sizes, on host slices and on resident data.
fn work(engine: &Engine, seed: u64) {
    let count = [64, 4096, 1 << 19][seed as usize % 3];
    let (a, b) = (elements(count, seed), elements(count, !seed));
    assert!(field::apply::<Goldilocks>(engine, Op::Add, &[&a, &b]).unwrap() == sums(&a, &b));
    let rows = DeviceBuffer::<Goldilocks>::upload(engine, &a).unwrap().into_matrix(64).unwrap();
    let values = ntt::device::transform(engine, Direction::Forward, &rows).unwrap();
    assert!(
        ntt::device::transform(engine, Direction::Inverse, &values).unwrap().download().unwrap()
            == a
    );
}

#[test]
fn eight_threads_share_an_engine() {
    for engine in &engines() {
        thread::scope(|scope| {
            for thread in 0..8 {
                scope.spawn(move || (0..6).for_each(|turn| work(engine, 7 * thread + turn)));
            }
        });
    }
}

/// A thread that waits within rayon takes up other tasks, which here use the engine too.
#[test]
fn rayon_tasks_share_an_engine() {
    for engine in &engines() {
        (0..24u32).into_par_iter().with_max_len(1).for_each(|seed| work(engine, seed.into()));
    }
}

#[test]
fn a_batch_larger_than_the_memory_goes_through_in_parts() {
    let (a, b, cpu) = (elements(300_001, 1), elements(300_001, 2), &Engine::open("cpu").unwrap());
    let rows = &a[..64 * 4001];
    let values = ntt::transform::<Goldilocks>(cpu, Direction::Forward, rows, 64).unwrap();
    let (digits, modulus) = (bytemuck::cast_slice(&a), BigUint::from(u64::MAX - 58));
    let operands = [Packed(digits), Packed(bytemuck::cast_slice(&b)), Shared(&modulus)];
    let modmul =
        |engine| Fixnum::new(engine, 64).unwrap().apply(fixnum::Op::Modmul, &operands).unwrap();
    let (products, engines) = (modmul(cpu), engines());
    for engine in &engines {
        engine.set_memory_limit(1 << 20);
        assert!(field::apply::<Goldilocks>(engine, Op::Add, &[&a, &b]).unwrap() == sums(&a, &b));
        assert!(
            ntt::transform::<Goldilocks>(engine, Direction::Forward, rows, 64).unwrap() == values
        );
        assert!(modmul(engine).digits() == products.digits());
        assert!(engine.memory_in_use() <= 1 << 20);

        let mut damaged = a.clone();
        damaged[299_000] = u64::MAX;
        let error = field::apply::<Goldilocks>(engine, Op::Add, &[&b, &damaged]).unwrap_err();
        assert!(error.to_string().starts_with("b[299000]: "), "{error}");
        // One record is the least that a part can hold.
        let whole =
            ntt::transform::<Goldilocks>(engine, Direction::Forward, &a[..1 << 18], 1 << 18);
        assert!(matches!(whole, Err(Error::TooLarge { .. })));
        assert!(matches!(
            DeviceBuffer::<Goldilocks>::upload(engine, &a),
            Err(Error::TooLarge { .. })
        ));
    }
}

#[test]
fn pinned_and_ordinary_slices_give_the_same_in_overlapping_parts() {
    let (a, b) = (elements((1 << 22) + 5, 1), elements((1 << 22) + 5, 2));
    let expected = sums(&a, &b);
    for engine in &engines() {
        let mut pinned = PinnedBuffer::from_slice(engine, &a).unwrap();
        let mut pinned_results = PinnedBuffer::zeroed(engine, a.len()).unwrap();
        for range in [0..a.len(), 3..70, 9..100_000] {
            for first in [&pinned[range.clone()], &a[range.clone()]] {
                for results in [&mut pinned_results[range.clone()], &mut vec![0; range.len()]] {
                    results.fill(0);
                    field::apply_into::<Goldilocks>(
                        engine,
                        Op::Add,
                        &[first, &b[range.clone()]],
                        results,
                    )
                    .unwrap();
                    assert!(*results == expected[range.clone()]);
                }
            }
        }
        DeviceBuffer::<Goldilocks>::upload(engine, &pinned)
            .unwrap()
            .download_into(&mut pinned_results)
            .unwrap();
        assert!(*pinned_results == *a);
        let modulus = 0xffff_ffff_0000_0001;
        for (place, value) in [(0, modulus), (4_000_000, u64::MAX), (a.len() - 1, modulus)] {
            pinned[place] = value;
            let error = field::apply::<Goldilocks>(engine, Op::Add, &[&pinned, &b]).unwrap_err();
            assert!(error.to_string().starts_with(&format!("a[{place}]: ")), "{error}");
            pinned[place] = modulus - 1;
        }
        assert!(
            field::apply::<Goldilocks>(engine, Op::Add, &[&pinned, &b]).unwrap()
                == sums(&pinned, &b)
        );
        assert!(field::apply_into::<Goldilocks>(engine, Op::Add, &[&a, &b], &mut [0]).is_err());
    }
}

#[test]
fn settings_are_validated_on_every_device() {
    let (three, seven) = (BigUint::from(3u8), BigUint::from(7u8));
    for engine in engines().into_iter().chain(Engine::open("cpu")) {
        let power = |key, value| {
            let engine = engine.with_tuning(Tuning::default().with(key, value));
            Fixnum::new(&engine, 64)?.modexp(Shared(&three), Shared(&three), Shared(&seven))
        };
        for (key, value) in [
            ("threads", "0"),
            ("threads", "3"),
            ("limb", "fp46"),
            ("window", "64"),
            ("variant", "fast"),
            ("work_group_size", "0"),
            ("work_group_size", "many"),
        ] {
            assert!(
                matches!(power(key, value), Err(Error::InvalidSetting { key: named, .. }) if named == key),
                "{key}={value}"
            );
        }
        assert!(matches!(power("limbs", "integer"), Err(Error::UnknownSetting { .. })));
        assert_eq!(power("window", "2").unwrap(), [BigUint::from(6u8)]);

        let radix2 = engine.with_tuning(Tuning::new("radix2", Some(8)));
        assert_eq!(
            ntt::transform::<Goldilocks>(&radix2, Direction::Forward, &[3, 1], 2).unwrap(),
            [4, 2]
        );
        assert!(matches!(
            field::apply::<Goldilocks>(&radix2, Op::Sqr, &[&[1]]),
            Err(Error::InvalidSetting { .. })
        ));
    }
}

#[test]
fn a_refused_call_frees_nothing() {
    let engine = &engines()[0];
    let rows = DeviceBuffer::<Goldilocks>::upload(engine, &elements(256, 1))
        .unwrap()
        .into_matrix(256)
        .unwrap();
    let values = ntt::device::transform(engine, Direction::Forward, &rows).unwrap();
    let in_use = engine.memory_in_use();
    assert!(in_use > 2 * 8 * 256, "the plan has a table");
    let refused =
        MerkleTree::build_with(engine, Hash::Rp64, &[[0; 4]; 2], &Tuning::new("subtree", Some(3)));
    assert!(matches!(refused, Err(Error::Unsupported(_))));
    assert_eq!(engine.memory_in_use(), in_use);
    engine.release_memory();
    assert_eq!(engine.memory_in_use(), 2 * 8 * 256);
    assert_eq!(
        ntt::device::transform(engine, Direction::Inverse, &values).unwrap().download().unwrap(),
        elements(256, 1)
    );
}

#[test]
fn too_large_names_a_size_that_suffices_and_out_of_memory_can_pass() {
    let (engine, row) = (&engines()[0], elements(64, 1));
    let transform = || ntt::transform::<Goldilocks>(engine, Direction::Forward, &row, 64);
    engine.set_memory_limit(301);
    let Err(Error::TooLarge { needed, .. }) = transform() else { panic!("it was taken") };
    engine.set_memory_limit(needed);
    assert!(transform().is_ok());

    engine.set_memory_limit(800);
    let held = DeviceBuffer::<Goldilocks>::upload(engine, &row).unwrap();
    assert!(matches!(DeviceBuffer::<Goldilocks>::upload(engine, &row), Err(Error::OutOfMemory)));
    drop(held);
    assert!(DeviceBuffer::<Goldilocks>::upload(engine, &row).is_ok());
    for length in [1 << 45, 1 << 60, usize::MAX] {
        let error = PinnedBuffer::<u64>::zeroed(engine, length).err();
        assert!(matches!(error, Some(Error::OutOfMemory)), "{length}: {error:?}");
    }
}

#[test]
fn a_description_that_no_device_has_is_refused() {
    let real = common::opencl().device().clone();
    for info in [
        DeviceInfo { vector_lanes: 3, ..real.clone() },
        DeviceInfo { compute_units: 0, ..real.clone() },
        DeviceInfo { max_group_size: 8, ..common::as_gpu() },
    ] {
        assert!(matches!(Engine::on(info), Err(Error::Input(_))));
    }
}
