//! Field operations and transforms, against their definitions on plain integers, and extension
//! fields against the provers' crates.

mod common;

use std::ops::{Add, Mul, Sub};

use bytemuck::{Pod, bytes_of, cast_slice, pod_read_unaligned};
use fieldbench::{
    Block, DeviceBuffer, Engine,
    device::{Backend, DeviceInfo},
    field::{
        self, Babybear, Babybear4, Bls12_381Fq, Bls12_381Fr, Bn254Fr, ExtensionField, Goldilocks,
        Goldilocks2, Koalabear4, Op, PrimeField, Winterfell2, Winterfell3,
    },
    fixnum::BigUint,
    ntt::{Direction, transform},
    workloads::Tuning,
};
use p3_field::{
    BasedVectorSpace, PrimeField64,
    extension::{BinomialExtensionField, BinomiallyExtendable},
};
use proptest::prelude::*;
use winter_math::{
    FieldElement,
    fields::{CubeExtension, QuadExtension, f64::BaseElement},
};

fn integers<T: Pod>(elements: &[T]) -> Vec<BigUint> {
    elements.iter().map(|element| BigUint::from_bytes_le(bytes_of(element))).collect()
}

fn elements<F: PrimeField>(count: usize) -> impl Strategy<Value = Vec<F::Element>> {
    let digit = prop_oneof![any::<u32>(), Just(0), Just(u32::MAX)];
    let element =
        (prop::collection::vec(digit, 0..13), any::<bool>()).prop_map(|(digits, negates)| {
            let p = F::FIELD.modulus();
            let value = BigUint::new(digits) % &p;
            let mut bytes = if negates { (&p - value) % p } else { value }.to_bytes_le();
            bytes.resize(size_of::<F::Element>(), 0);
            bytes
        });
    prop::collection::vec(element, count)
        .prop_map(|all| all.iter().map(|bytes| pod_read_unaligned(bytes)).collect())
}

fn check_operations<F: PrimeField>() {
    let (engine, p) = (common::opencl(), &F::FIELD.modulus());
    proptest!(common::seeded_cases(10), |(a in elements::<F>(37), b in elements::<F>(37))| {
        for op in [Op::Add, Op::Sub, Op::Mul, Op::Sqr, Op::Inv, Op::BatchInv, Op::Div, Op::Pow] {
            let results = field::apply::<F>(&engine, op, &[&a[..], &b][..op.operands()])?;
            let expected = integers(&a).into_iter().zip(integers(&b)).map(|(a, b)| match op {
                Op::Add => a + b,
                Op::Sub => a + p - b,
                Op::Mul => a * b,
                Op::Sqr => &a * &a,
                Op::Inv | Op::BatchInv => a.modinv(p).unwrap_or_default(),
                Op::Div => a * b.modinv(p).unwrap_or_default(),
                Op::Pow => a.modpow(&b, p),
            } % p);
            prop_assert_eq!(integers(&results), expected.collect::<Vec<_>>(), "{}", op);
        }
    });
}

#[test]
fn operations_equal_integer_arithmetic() {
    check_operations::<Goldilocks>();
    check_operations::<Babybear>();
    check_operations::<Bn254Fr>();
    check_operations::<Bls12_381Fr>();
    check_operations::<Bls12_381Fq>();
}

/// `lift` makes the reference's element from its coefficients, and `invert` maps 0 to 0.
fn check_extension<E: ExtensionField, R>(lift: impl Fn(&[u64]) -> R, invert: impl Fn(R) -> R)
where
    R: Copy + std::fmt::Debug + PartialEq + Add<Output = R> + Sub<Output = R> + Mul<Output = R>,
{
    let engines =
        Vec::from_iter([Engine::open("cpu").unwrap()].into_iter().chain(common::engines()));
    let degree = E::EXTENSION.degree();
    let lifted = |list: &[E::Host]| {
        let coefficients = integers::<<E::Base as PrimeField>::Element>(cast_slice(list));
        assert!(coefficients.iter().all(|value| *value < E::EXTENSION.base().modulus()));
        let words = Vec::from_iter(coefficients.iter().map(|value| u64::try_from(value).unwrap()));
        Vec::from_iter(words.chunks(degree).map(&lift))
    };
    let list = || elements::<E::Base>(37 * degree);
    proptest!(common::seeded_cases(10), |(a in list(), b in list())| {
        let operands: [&[E::Host]; 2] = [cast_slice(&a), cast_slice(&b)];
        for op in [Op::Add, Op::Sub, Op::Mul, Op::Sqr, Op::Inv, Op::BatchInv, Op::Div] {
            let pairs = lifted(operands[0]).into_iter().zip(lifted(operands[1]));
            let expected = Vec::from_iter(pairs.map(|(a, b)| match op {
                Op::Add => a + b,
                Op::Sub => a - b,
                Op::Mul => a * b,
                Op::Sqr => a * a,
                Op::Div => a * invert(b),
                _ => invert(a),
            }));
            // Each kernel is a build. These reach all of an extension's own formulas, and `verify`
            // compares the others with the host.
            let has_own_formula = matches!(op, Op::Mul | Op::Sqr | Op::Div);
            for engine in if has_own_formula { &engines } else { &engines[..1] } {
                let results = field::apply::<E>(engine, op, &operands[..op.operands()])?;
                prop_assert_eq!(&lifted(&results), &expected, "{} {}", E::EXTENSION, op);
            }
        }
    });
}

fn check_plonky3<E: ExtensionField, F, const DEGREE: usize>()
where
    F: PrimeField64 + BinomiallyExtendable<DEGREE>,
{
    check_extension::<E, BinomialExtensionField<F, DEGREE>>(
        |words| BasedVectorSpace::<F>::from_basis_coefficients_fn(|i| F::from_u64(words[i])),
        |element| p3_field::Field::try_inverse(&element).unwrap_or(element),
    );
}

#[test]
fn extensions_equal_the_provers_own() {
    check_plonky3::<Babybear4, p3_baby_bear::BabyBear, 4>();
    check_plonky3::<Koalabear4, p3_koala_bear::KoalaBear, 4>();
    check_plonky3::<Goldilocks2, p3_goldilocks::Goldilocks, 2>();
    let base = BaseElement::new;
    check_extension::<Winterfell2, _>(
        |c| QuadExtension::new(base(c[0]), base(c[1])),
        FieldElement::inv,
    );
    check_extension::<Winterfell3, _>(
        |c| CubeExtension::new(base(c[0]), base(c[1]), base(c[2])),
        FieldElement::inv,
    );
}

#[test]
fn winterfells_products_are_right_where_its_doubling_does_not_reduce() {
    // The Montgomery form of `term` is 2^63 - 1, whose double is between p and 2^64.
    let (p, term) = (Goldilocks::FIELD.modulus(), BaseElement::from_mont((1 << 63) - 1).as_int());
    let twice = BigUint::from(term) * 2u8 % &p;
    let [twice, minus_twice] = [&twice, &(p - &twice)].map(|value| u64::try_from(value).unwrap());
    for engine in [Engine::open("cpu").unwrap(), common::opencl()] {
        let product = field::apply::<Winterfell2>(&engine, Op::Mul, &[&[[0, 1]], &[[0, term]]]);
        assert_eq!(product.unwrap(), [[minus_twice, term]]);
        let square = field::apply::<Winterfell3>(&engine, Op::Sqr, &[&[[0, term, 1]]]);
        assert_eq!(square.unwrap()[0][0], twice);
    }
}

#[test]
fn extension_elements_stay_on_the_device_and_are_checked() {
    const P: u32 = 2013265921;
    for engine in common::engines() {
        let x = DeviceBuffer::<Babybear4>::upload(&engine, &[[0, 1, 0, 0], [0, 0, 1, 0]]).unwrap();
        let squares = field::device::apply(&engine, Op::Sqr, &[&x]).unwrap();
        assert_eq!(squares.download().unwrap(), [[0, 0, 1, 0], [11, 0, 0, 0]]);

        let (good, bad) = ([[0; 4]; 2], [[0; 4], [0, 0, P, 0]]);
        for (error, cause) in [
            (DeviceBuffer::<Babybear4>::upload(&engine, &bad).err(), "elements[1][2]: "),
            (field::apply::<Babybear4>(&engine, Op::Mul, &[&good, &bad]).err(), "b[1][2]: "),
            (field::device::apply(&engine, Op::Pow, &[&x, &x]).err(), "needs a prime field"),
        ] {
            common::assert_contains(&error.unwrap().to_string(), cause);
        }
    }
}

/// `root` has the highest order that is a power of two.
fn check_transforms<F: PrimeField>(root: &str) {
    const SIZE: usize = 128;
    let (engine, p) = (common::opencl(), &F::FIELD.modulus());
    let to_size = BigUint::from(1u8) << (F::FIELD.two_adicity() - SIZE.ilog2());
    let root = root.parse::<BigUint>().unwrap().modpow(&to_size, p);
    proptest!(common::seeded_cases(3), |(coefficients in elements::<F>(2 * SIZE))| {
        let values = transform::<F>(&engine, Direction::Forward, &coefficients, SIZE)?;
        for (index, value) in integers(&values).into_iter().enumerate() {
            let (point, polynomial) = (root.modpow(&index.into(), p), &coefficients[index / SIZE * SIZE..][..SIZE]);
            let horner = integers(polynomial).into_iter().rev().fold(BigUint::ZERO, |sum, term| (sum * &point + term) % p);
            prop_assert_eq!(value, horner);
        }
        prop_assert_eq!(integers(&transform::<F>(&engine, Direction::Inverse, &values, SIZE)?), integers(&coefficients));
    });
}

#[test]
fn transforms_evaluate_at_the_powers_of_the_libraries_roots() {
    check_transforms::<Goldilocks>("7277203076849721926");
    check_transforms::<Babybear>("440564289");
    check_transforms::<Bn254Fr>(
        "19103219067921713944291392827692070036145651957329286315305642004821462161904",
    );
    check_transforms::<Bls12_381Fr>(
        "10238227357739495823651030575849232062558860180284477541189508159991286009131",
    );
}

#[test]
fn every_tile_gives_the_same_transform() {
    let engine = common::opencl();
    let tiles = [(1, "4"), (16, "8"), (256, "16")];
    for (direction, order, tiles) in [
        ("inverse", "natural", &tiles[..]),
        ("forward", "bit_reversed", &tiles[1..]),
        ("inverse", "bit_reversed", &tiles[..1]),
    ] {
        let shape = [("field", "babybear"), ("size", "2048"), ("batch", "3")];
        let problem = common::problem(
            "ntt",
            &[&shape[..], &[("direction", direction), ("order", order)]].concat(),
        );
        let inputs = problem.random_inputs(1);
        let mut expected = inputs[0].clone();
        problem.run_on_host(&Block::views(&inputs), &mut expected).unwrap();
        for &(size, radix) in tiles {
            let tuning = Tuning::new("tuned", Some(size)).with("radix", radix);
            // SAFETY: the operation is a built-in one, with canonical inputs.
            let output = unsafe {
                engine.with_tuning(tuning.clone()).execute(&*problem, &Block::views(&inputs))
            }
            .unwrap();
            assert!(*output == *expected, "{direction} {order} {tuning}");
        }
    }
}

#[test]
fn a_large_transform_needs_only_small_tables() {
    let problem = common::problem(
        "ntt",
        &[
            ("field", "bls12_381_fr"),
            ("size", "67108864"),
            ("direction", "forward"),
            ("batch", "1"),
        ],
    );
    let plan = problem.plan(&Tuning::default(), &DeviceInfo::model_h100(Backend::Cuda)).unwrap();
    assert!(plan.own_buffer_bytes().sum::<usize>() < 8 << 20);
}

#[test]
fn compute_prints_results_and_refuses_bad_input() {
    for (arguments, input, expected) in [
        ("field --set field=babybear --set op=batch_inv", "2\n0\n1", "1006632961\nnone\n1\n"),
        ("field --set op=div", "6 3\n6 0\n0 6", "2\nnone\n0\n"),
        ("field --set field=koalabear4", "a0,a1,a2,a3,b0,b1,b2,b3\n0,0,0,1,5,2,0,0", "6 0 0 5\n"),
        ("field --set field=goldilocks2 --set op=div", "7 0 0 1\n1 2 0 0", "0 1\nnone\n"),
        ("ntt --set field=babybear", "1\n2", "3\n2013265920\n"),
        ("ntt --set direction=inverse", "5", "5\n"),
    ] {
        for device in ["", " --device opencl"] {
            assert_eq!(common::compute(&format!("{arguments}{device}"), input).out, expected);
        }
    }
    for (arguments, input, cause) in [
        ("field --set field=babybear", "1 2\n2013265921 0", "line 2: 2013265921 is not below"),
        ("field --set field=babybear", "4294967296 0", "line 1: 4294967296 is not below"),
        ("field --set field=winterfell3", "1 2", "a record has 6 numbers, not 2"),
        ("field --set field=babybear4 --set op=sqr", "0 0 0 2013265921", "is not below"),
        ("field --set field=goldilocks2 --set op=pow", "1 2 3 4", "needs a prime field"),
        ("ntt --set field=babybear4", "1", "cannot be `babybear4`"),
        ("ntt", "1\n2\n3", "power of two"),
        ("ntt --set field=bls12_381_fq", "1", "cannot be `bls12_381_fq`"),
    ] {
        let run = common::compute(arguments, input);
        assert!(run.code == 2 && run.messages.contains(cause), "{}", run.messages);
    }
    let run = common::fieldbench(".".as_ref(), "run ntt --set field=babybear --set size=2^28");
    assert!(run.code == 2 && run.messages.contains("up to 2^27"), "{}", run.messages);
}

#[test]
fn a_key_that_applies_to_no_case_gets_a_warning() {
    let warning = "`chain` is ignored, because it applies to no case of `field`";
    for (arguments, is_unused) in [
        ("compute field --set op=batch_inv --set chain=2", true),
        ("compute field --set op=batch_inv", false),
        ("run --set workload=field --set op=batch_inv --dry-run", true),
        ("run --set workload=field --set op=batch_inv,mul --dry-run", false),
    ] {
        let mut command = common::command(".".as_ref(), &format!("{arguments} --device cpu"));
        let run = common::outcome(command.write_stdin("1"));
        assert_eq!((run.code, run.messages.contains(warning)), (0, is_unused), "{arguments}");
    }
}
