//! The big-integer API and `compute`. `verify` has the edge patterns at every width.

mod common;

use fieldbench::fixnum::{BigUint, Fixnum, Op, Operand::*};
use proptest::prelude::*;

#[test]
fn compute_prints_answers_that_can_be_checked_by_eye() {
    for (op, input, expected) in [
        ("add", "0xffffffff 2\n1 2", "1 1\n3 0"),
        ("sub", "1 2", "4294967295 1"),
        ("neg", "0\n1", "0\n4294967295"),
        ("cmp", "1 2\n2 2\n3 2", "-1\n0\n1"),
        ("shl", "3 31\n3 32", "2147483648\n0"),
        ("shr", "12 2\n12 4000000000", "3\n0"),
        ("rotl", "0x80000001 33", "3"),
        ("rotr", "3 1", "2147483649"),
        ("bit_length", "0\n255", "0\n8"),
        ("trailing_zeros", "0\n48", "32\n4"),
        ("mul_lo", "0x10001 0x10000", "65536"),
        ("mul_hi", "0x10001 0x30000", "3"),
        ("mul_wide", "4000000000 4000000000", "16000000000000000000"),
        ("sqr_lo", "0x10001", "131073"),
        ("sqr_hi", "0x30000", "9"),
        ("sqr_wide", "1000000", "1000000000000"),
        ("quorem", "17 5\n17 0", "3 2\nnone"),
        ("quorem_preinv", "17 5\n17 1\n17 0", "3 2\n17 0\nnone"),
        ("div_exact", "18 6\n19 6", "3\nnone"),
        ("crt", "2 3 3 5\n1 1 4 6", "8\nnone"),
        ("modadd", "19 5 7", "3"),
        ("modsub", "1 19 7", "3"),
        ("modneg", "9 7\n7 7", "5\n0"),
        ("modmul", "a,b,modulus\n12 12 10", "4"),
        ("modsqr", "12 100", "44"),
        ("modexp", "2 10 1000\n5 0 1\n0 0 7\n1003 4 8\n3 5 7", "24\n0\n1\n1\n5"),
        ("modinv", "3 7\n3 16\n2 4\n5 1\n0 7", "5\n11\nnone\n0\nnone"),
        ("paillier_encrypt", "42 23 77", "3840"),
        ("paillier_decrypt", "3840 7 11\n77 7 11", "42\nnone"),
    ] {
        for device in ["cpu", "opencl"] {
            let run = common::compute(
                &format!("fixnum --set op={op} --set bits=32 --device {device}"),
                input,
            );
            assert_eq!(run.out.trim_end(), expected, "{op} on {device}: {}", run.messages);
        }
    }
}

#[test]
fn compute_names_the_line_of_a_bad_operand() {
    for (settings, input, cause) in [
        ("op=add", "1 2\n1 4294967296", "line 2: `b` is wider than 32 bits"),
        ("op=modexp", "1 2 3\n1 2 0", "line 2: `modulus` must be at least 1"),
        (
            "op=modexp",
            "modulus,a,exponent\n7,2,3",
            "line 1: the columns must be in the order a, exponent",
        ),
        ("op=modexp", "modulus,base,exp\n7,2,3", "in the order a, exponent, modulus"),
        ("modulus=shared", "1 2 3\n1 2 5", "line 2: `modulus` is shared"),
        ("op=paillier_decrypt", "5 65537 65539", "line 1: p * q is wider"),
        ("op=paillier_decrypt", "5 1 7", "line 1: `p` must be at least 2"),
    ] {
        let run = common::compute(&format!("fixnum --set bits=32 --set {settings}"), input);
        assert_eq!((run.code, &*run.out), (2, ""));
        assert!(run.messages.contains(cause), "{}", run.messages);
    }
}

#[test]
fn compute_quotes_no_line_that_may_hold_a_secret() {
    let lines = ["2 987654x 7", "2 -987654 7", "2 987654", "2 987654 0", "2,`987654 1,7"];
    for op in ["modexp", "paillier_encrypt", "paillier_decrypt"] {
        for line in lines {
            let run = common::compute(&format!("fixnum --set op={op}"), &format!("1 3 5\n{line}"));
            assert!(run.code == 2 && run.messages.contains("line 2: "), "{}", run.messages);
            assert!(!run.messages.contains("987654"), "{}", run.messages);
        }
    }
    let public = common::compute("fixnum --set exponent=public_per_item", lines[0]);
    assert!(public.messages.contains("`987654x` is not an integer"), "{}", public.messages);
}

#[test]
fn compute_takes_the_width_that_fits_unless_the_result_depends_on_it() {
    let (wide, one) = (BigUint::from(1u8) << 2047u32, BigUint::from(1u8));
    let (modulus, p, q) = (&wide + 1u8, (&one << 127u32) - 1u8, (&one << 521u32) - 1u8);
    let widest = (&one << 8191u32) + 1u8;
    // With r = 1 a ciphertext is 1 + m * n.
    let ciphertext = &p * &q * 42u8 + 1u8;
    for (settings, input, expected) in [
        ("op=modexp", format!("2 10 1000\n2 2047 {modulus:#x}\n3 2 5"), format!("24\n{wide}\n4\n")),
        ("op=modexp", format!("2 8191 {widest}"), format!("{}\n", &widest - 1u8)),
        ("op=modadd --set modulus=shared", format!("{wide} 0 2\n1 2 2"), "0\n1\n".into()),
        ("op=shr", format!("{wide} 2046\n8 1"), "2\n4\n".into()),
        ("op=paillier_decrypt", format!("3840 7 11\n{ciphertext} {p} {q}"), "42\n42\n".into()),
        ("op=neg", "1".into(), format!("{}\n", (&one << 256u32) - 1u8)),
    ] {
        let run = common::compute(&format!("fixnum --device cpu --set {settings}"), &input);
        assert_eq!(run.out, expected, "{settings}: {}", run.messages);
    }
    for (settings, input, cause) in [
        ("op=add", format!("{wide} 1"), "wider than 256 bits; choose a width"),
        ("op=mul_wide --set chain=2", format!("{wide} 1"), "wider than 256 bits"),
        ("bits=256", format!("2 3 {modulus}"), "wider than 256 bits"),
        ("op=modexp", format!("2 3 {}", &one << 8192u32), "wider than 8192 bits\n"),
        ("op=paillier_encrypt", format!("2 3 {widest}"), "wider than 4096 bits\n"),
        ("op=paillier_decrypt --set bits=8192", "3840 7 11".into(), "takes up to 4096 bits"),
        ("op=modexp", format!("{wide} 3 0"), "`modulus` must be at least 1"),
    ] {
        let run = common::compute(&format!("fixnum --device cpu --set {settings}"), &input);
        assert!(run.code == 2 && run.messages.contains(cause), "{settings}: {}", run.messages);
    }
}

/// Digits are often all zeros or all ones, so that carries run far.
fn integer() -> impl Strategy<Value = BigUint> {
    let digit = prop_oneof![any::<u32>(), Just(0), Just(u32::MAX), Just(1)];
    prop::collection::vec(digit, 0..=8).prop_map(BigUint::new)
}

#[test]
fn batches_that_mix_all_kinds_of_modulus_equal_num_bigint() {
    let engine = common::opencl();
    let records = prop::collection::vec((integer(), integer(), integer()), 1..70);
    proptest!(common::seeded_cases(100), |(records in records)| {
        let fixnum = Fixnum::new(&engine, 256)?;
        let (a, b, m): (Vec<_>, Vec<_>, Vec<_>) = records.into_iter().map(|(a, b, m)| (a, b, m.max(1u8.into()))).collect();
        let powers = fixnum.modexp(Each(&a), Each(&b), Each(&m))?;
        let public_powers = fixnum.modexp(Each(&a), Public(&b[0]), Each(&m))?;
        let inverses = fixnum.modinv(Each(&a), Each(&m))?;
        let divided = [Op::Quorem, Op::QuoremPreinv].map(|op| fixnum.apply(op, &[Each(&a), Each(&m)]).unwrap());
        for i in 0..a.len() {
            prop_assert_eq!(&powers[i], &a[i].modpow(&b[i], &m[i]));
            prop_assert_eq!(&public_powers[i], &a[i].modpow(&b[0], &m[i]));
            prop_assert_eq!(&inverses[i], &a[i].modinv(&m[i]));
            for results in &divided {
                prop_assert_eq!(results.get(i), Some(vec![&a[i] / &m[i], &a[i] % &m[i]]));
            }
        }
    });
}

#[test]
fn a_batch_of_many_waves_is_right_in_scratch_that_does_not_grow() {
    let engine = common::opencl();
    let scratch = |count: u64| {
        let settings = [
            ("op", "modexp"),
            ("bits", "256"),
            ("modulus", "per_item"),
            ("exponent", "per_item"),
            ("count", &count.to_string()),
        ];
        let problem = common::problem("fixnum", &settings);
        problem.plan(&Default::default(), engine.device()).unwrap().scratch
    };
    assert_eq!(scratch(1 << 20), scratch(1 << 22));

    let bases = Vec::from_iter((0..20_011u32).map(BigUint::from));
    let [exponent, modulus] = [3u32, 1_000_000].map(BigUint::from);
    let cubes =
        Fixnum::new(&engine, 32).unwrap().modexp(Each(&bases), Shared(&exponent), Shared(&modulus));
    assert!(
        cubes.unwrap().into_iter().eq((0..20_011u64).map(|base| (base.pow(3) % 1_000_000).into()))
    );
}
