//! Extensions, trees over rows and commitments to a trace, through the library and the command line.

mod common;

use common::{Bench, assert_contains, compute, elements, engines};
use fieldbench::{
    Convention::{Miden, Plonky3, Winterfell},
    DeviceMatrix, Engine, Error, Order,
    field::{self, Babybear, Goldilocks, Koalabear},
    fri,
    lde::{self, Domain},
    merkle::{self, Config, Hash},
    ntt::{self, Direction, Options},
    rescue::{self, MODULUS},
    trace,
};
use proptest::prelude::*;
use winter_crypto::{Digest, ElementHasher, MerkleTree, hashers::Blake3_256};
use winter_math::fields::f64::BaseElement;

fn power(base: u64, exponent: u64, modulus: u64) -> u64 {
    let product = |a: u64, b: u64| (u128::from(a) * u128::from(b) % u128::from(modulus)) as u64;
    (0..64).rev().fold(1, |sum, bit| {
        product(product(sum, sum), if exponent >> bit & 1 == 1 { base } else { 1 })
    })
}

fn message<T>(outcome: fieldbench::Result<T>) -> String {
    match outcome {
        Err(Error::Input(message)) => message,
        _ => panic!("the input was not refused"),
    }
}

/// The extension of x is the list of the coset's points. The roots and shifts are the provers' published ones.
#[test]
fn each_convention_has_its_root_its_shift_and_its_order() {
    let (winterfell_root, plonky3_root) = (7_277_203_076_849_721_926, 1_753_635_133_440_165_772);
    let conventions = [
        (Winterfell, winterfell_root, 7, false),
        (Plonky3, plonky3_root, 7, true),
        (Miden, plonky3_root, power(7, 1 << 26, MODULUS), false),
    ];
    for engine in engines() {
        for (convention, root, shift, is_reversed) in conventions {
            let root = power(root, 1 << 26, MODULUS);
            let values = Vec::from_iter((0..16).map(|row| power(root, 4 * row, MODULUS)));
            let points =
                (0..64u64).map(|row| if is_reversed { row.reverse_bits() >> 58 } else { row });
            let points = points.map(|row| {
                (u128::from(shift) * u128::from(power(root, row, MODULUS)) % u128::from(MODULUS))
                    as u64
            });
            let extended =
                lde::extend::<Goldilocks>(&engine, &Domain::new(convention, 4), &values, 1);
            assert_eq!(extended.unwrap(), Vec::from_iter(points), "{convention}");
        }
        let x = ntt::transform::<Koalabear>(&engine, Direction::Forward, &[0, 1, 0, 0], 4).unwrap();
        assert_eq!(u64::from(x[1]), power(0x6ac4_9f88, 1 << 22, 0x7f00_0001));
    }
}

#[test]
fn a_transform_takes_a_convention_and_an_order() {
    let coefficients = elements(3 * 128, 1);
    for engine in engines() {
        let options =
            |direction| Options { direction, convention: Some(Plonky3), order: Order::BitReversed };
        let values =
            ntt::transform::<Goldilocks>(&engine, options(Direction::Forward), &coefficients, 128)
                .unwrap();
        let column =
            DeviceMatrix::<Goldilocks>::upload(&engine, &coefficients[128..256], 1).unwrap();
        let expected =
            lde::device::evaluate(&engine, &Domain::new(Plonky3, 1).with_shift(1), &column)
                .unwrap();
        assert_eq!(values[128..256], expected.download().unwrap());
        assert_eq!(
            ntt::transform::<Goldilocks>(&engine, options(Direction::Inverse), &values, 128)
                .unwrap(),
            coefficients
        );
    }
}

proptest! {
    #![proptest_config(common::seeded_cases(12))]

    #[test]
    fn winterfell_accepts_the_openings_at_once_and_in_parts(columns in 40usize..300, leaf in 0usize..64, seed: u64) {
        type Blake3 = Blake3_256<BaseElement>;
        let digest = |bytes: &[u8; 32]| <<Blake3 as winter_crypto::Hasher>::Digest>::new(*bytes);
        let (elements, engine) = (elements(16 * columns, seed), common::opencl());
        let matrix = trace::Matrix { elements: &elements, columns, domain: Domain::new(Winterfell, 4) };
        let commit = |engine: &Engine| trace::commit::<Goldilocks>(engine, &Config::new(Winterfell, Hash::Blake3), &[matrix]).unwrap();
        let expected = commit(&Engine::open("cpu").unwrap()).root().unwrap();
        for limit in [u64::MAX, 16 << 10] {
            engine.set_memory_limit(limit);
            let commitment = commit(&engine);
            prop_assert_eq!(commitment.host_matrix(0).is_some(), limit < u64::MAX);
            prop_assert_eq!(commitment.root().unwrap(), expected);
            let opening = commitment.open(&[leaf]).unwrap().remove(0);
            let row = Vec::from_iter(opening.rows[0].iter().copied().map(BaseElement::new));
            prop_assert_eq!(Blake3::hash_elements(&row).as_bytes(), opening.leaf);
            let path = Vec::from_iter(opening.path.iter().map(digest));
            prop_assert!(MerkleTree::<Blake3>::verify(digest(&expected), leaf, digest(&opening.leaf), &path).is_ok());
        }
    }
}

#[test]
fn a_full_device_still_opens_its_commitments() {
    let (engine, elements) = (common::opencl(), elements(64 * 9, 1));
    let commitment = merkle::commit::<Goldilocks>(
        &engine,
        &Config::new(Miden, rescue::Hash::Rpx),
        &[(&elements, 9)],
    )
    .unwrap();
    let expected = commitment.open(&[5, 63]).unwrap();
    assert_eq!(expected[0].rows, [&elements[45..54]]);
    engine.set_memory_limit(1);
    assert_eq!(commitment.open(&[5, 63]).unwrap(), expected);
}

#[test]
fn bad_input_is_named() {
    let engine = common::opencl();
    let extend = |domain, elements: &[u32], columns| {
        message(lde::extend::<Babybear>(&engine, &domain, elements, columns))
    };
    let domain = Domain::new(Plonky3, 2);
    assert_contains(&extend(domain, &[1; 6], 2), "power of two, but is 3");
    assert_contains(&extend(domain, &[1; 6], 4), "do not divide into rows of 4");
    assert_contains(&extend(domain, &[], 0), "rows of 0");
    assert_contains(&extend(domain, &[1, u32::MAX], 1), "elements[1]");
    assert_contains(&extend(domain.with_shift(0), &[1; 2], 1), "shift 0");
    assert_contains(&extend(Domain::new(Plonky3, 3), &[1; 2], 1), "blow-up");
    assert_contains(&extend(Domain::new(Plonky3, 1 << 27), &[1; 2], 1), "up to 2^27 rows");
    assert_contains(&extend(Domain::new(Miden, 2), &[1; 2], 1), "needs the field goldilocks");

    let commit = |config, count| {
        merkle::commit::<Goldilocks>(&engine, &config, &vec![(&[1, 2, 3, 4][..], 2); count])
    };
    assert_contains(
        &message(commit(Config::new(Plonky3, Hash::Poseidon2Wide), 1)),
        "poseidon2, blake3, but not",
    );
    assert_contains(&message(commit(Config::new(Miden, Hash::Blake3), 2)), "several matrices");
    assert_contains(&message(commit(Config::new(Plonky3, Hash::Blake3), 0)), "needs a matrix");
    assert_contains(
        &message(commit(Config::new(Plonky3, Hash::Blake3).with_partition_size(1), 1)),
        "partitions",
    );
    let commitment = commit(Config::new(Winterfell, Hash::Blake3), 1).unwrap();
    assert_contains(&message(commitment.open(&[2])), "no leaf 2 among 2");
    assert_contains(&message(commitment.cap(2)), "no cap of height 2");
}

#[test]
fn unreduced_words_become_canonical() {
    let mut words = [0, MODULUS - 1, MODULUS, u64::MAX];
    field::reduce_goldilocks(&mut words);
    assert_eq!(words, [0, MODULUS - 1, 0, (1 << 32) - 2]);
}

#[test]
fn compute_gives_midens_root_in_one_step_and_in_two() {
    let row = |row: u64| {
        Vec::from_iter((1..=11).map(|column| (11 * row + column).to_string())).join(" ") + "\n"
    };
    let trace = String::from_iter((0..4).map(row));
    let extension = compute("lde --set convention=miden --set blowup=8", &trace).out;
    for (hash, start) in [("poseidon2", "18076646510954266087 "), ("blake3", "dd402abb3eeaf391")] {
        let root = compute(
            &format!("trace_commit --set convention=miden --set blowup=8 --set hash={hash}"),
            &trace,
        )
        .out;
        assert!(root.starts_with(start) && root.lines().count() == 1, "{root}");
        assert_eq!(
            compute(
                &format!("merkle --set convention=miden --set columns=11 --set hash={hash}"),
                &extension
            )
            .out,
            root
        );
    }
}

#[test]
fn a_matrix_must_agree_with_its_header() {
    let plain = compute("lde", "1 2 3\n4 5 6\n").out;
    for header in ["pc,x1,x0", "Trace\n\"a\";\"b\";\"c\";\n", "r2,r1,r0"] {
        assert_eq!(compute("lde", &format!("{header}\n1,2,3\n4,5,6\n")).out, plain, "{header}");
    }
    for (input, cause) in [
        ("1 2\n3\n", "the first row has 2 elements, and this one 1"),
        ("x,y\n1,\n3,\n", "names 2 columns, but a row has 1"),
        (",a,b\n0,1,2\n1,3,4\n", "the first column has no name"),
    ] {
        let run = compute("lde", input);
        assert_eq!((run.code, run.out.as_str()), (2, ""));
        assert_contains(&run.messages, cause);
    }
}

#[test]
fn a_rival_is_held_to_the_extension() {
    let kernel = "kernel void copy(global uint *out, global const uint *in, uint columns) {
        out[get_global_id(0)] = in[get_global_id(0) % columns] + OFF;
    }";
    let config = r#"
        [[bench]]
        workload = "lde"
        field = "babybear"
        rows = 1
        columns = 8
        blowup = 4
        work_group_size = 4
        [[bench.rival]]
        name = "copy"
        source = "copy.cl"
        kernel = "copy"
        defines = { OFF = [0, 1] }
        args = ["output", "input", { type = "u32", value = "columns" }]
    "#;
    let (_, rows) = Bench::new(&[("copy.cl", kernel)]).run(config, "--device opencl:0");
    let status = |offset| &rows.iter().find(|row| row["OFF"] == offset).unwrap()["status"];
    assert_eq!([status("0"), status("1")], ["ok", "wrong"]);
}

#[test]
fn a_point_on_the_coset_is_refused() {
    let engine = Engine::open("cpu").unwrap();
    let point = |z, rows| fri::Point::<field::Babybear4>::new(&engine, z, rows);
    // The coset's shift is 31, and it has -31 from two points on.
    let (shift, negated) = (31, 0x7800_0001 - 31);
    for (z, rows) in [(shift, 1), (shift, 8), (negated, 2), (negated, 8)] {
        assert!(matches!(point([z, 0, 0, 0], rows), Err(Error::Input(_))), "{z}, {rows}");
    }
    assert!(point([negated, 0, 0, 0], 1).is_ok() && point([shift, 1, 0, 0], 8).is_ok());
}
