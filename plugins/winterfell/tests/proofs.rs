//! Compares the plug-in with the stock prover, on an OpenCL device.

mod common;

use std::sync::LazyLock;

use common::{
    air::MixTrace,
    provers::{options, provers, verify},
};
use fieldbench_winterfell::{DeviceHasher, DeviceTraceLde, Engine};
use winter_prover::Serializable;
use winterfell::{
    DefaultTraceLde, FieldExtension, PartitionOptions, Proof, ProofOptions, Prover, StarkDomain,
    Trace, TraceInfo, TraceLde, VerifierError,
    crypto::{
        MerkleTree,
        hashers::{Blake3_256, Rp64_256},
    },
    math::{FieldElement, StarkField, fft, fields::f64::BaseElement},
    matrix::ColMatrix,
};

type Blake3 = Blake3_256<BaseElement>;
type Lde = DeviceTraceLde<BaseElement, Blake3>;

/// PoCL compiles kernels for each height, so the tests keep to one.
const ROWS: usize = 64;

static ENGINE: LazyLock<Engine> = LazyLock::new(open);

fn open() -> Engine {
    Engine::open("opencl").expect("the tests need an OpenCL device")
}

fn domain(blowup: usize, shift: BaseElement) -> StarkDomain<BaseElement> {
    StarkDomain::from_twiddles(fft::get_twiddles(ROWS), blowup, shift)
}

fn check_proof<H: DeviceHasher + Sync>(engine: &Engine, trace: &MixTrace, options: &ProofOptions) {
    let (stock, ours) = provers::<H>(engine, options);
    let proof = ours.prove(trace.clone()).unwrap();
    let mut bytes = proof.to_bytes();
    assert!(bytes == stock.prove(trace.clone()).unwrap().to_bytes(), "proofs differ: {options:?}");
    assert_eq!(verify::<H>(proof.clone(), trace.result()), Ok(()));

    // The queries start with the length of the opened values, so this byte is within the first value.
    let queries = proof.trace_queries[0].to_bytes();
    let start = bytes.windows(queries.len()).position(|window| window == queries).unwrap();
    bytes[start + 5] ^= 1;
    assert_eq!(
        verify::<H>(Proof::from_bytes(&bytes).unwrap(), trace.result()),
        Err(VerifierError::TraceQueryDoesNotMatchCommitment)
    );
}

fn check_both_hashes(engine: &Engine, trace: &MixTrace, options: &ProofOptions) {
    check_proof::<Blake3>(engine, trace, options);
    check_proof::<Rp64_256>(engine, trace, options);
}

#[test]
fn proofs_equal_the_stock_ones_in_each_extension() {
    let trace = MixTrace::new(ROWS, 11, 3);
    for (extension, blowup) in
        [(FieldExtension::None, 2), (FieldExtension::Quadratic, 8), (FieldExtension::Cubic, 128)]
    {
        check_both_hashes(&ENGINE, &trace, &options(extension, blowup));
    }
}

#[test]
fn a_trace_needs_no_auxiliary_segment() {
    check_both_hashes(&ENGINE, &MixTrace::new(ROWS, 1, 0), &options(FieldExtension::None, 2));
}

#[test]
fn a_trace_may_have_nearly_the_most_columns() {
    let trace = MixTrace::new(ROWS, 200, 50);
    check_proof::<Blake3>(&ENGINE, &trace, &options(FieldExtension::Cubic, 2));
}

#[test]
fn partitions_may_be_shorter_than_a_row_as_long_or_longer() {
    // The main, auxiliary and composition matrices have 11, 3 and 2 columns. Each comment gives the
    // sizes of their partitions.
    let trace = MixTrace::new(ROWS, 11, 3);
    for (extension, partitions, rate) in [
        (FieldExtension::Quadratic, 2, 1), // 6, 2, 1
        (FieldExtension::Cubic, 4, 8),     // 8, 2, 2
        (FieldExtension::Quadratic, 4, 8), // 8, 4, 4
        (FieldExtension::None, 16, 12),    // 12, 12, 12
    ] {
        let options = options(extension, 8).with_partitions(partitions, rate);
        check_both_hashes(&ENGINE, &trace, &options);
    }
}

#[test]
fn commitments_go_in_parts_under_a_memory_limit() {
    let (engine, blowup, trace) = (open(), 128, MixTrace::new(ROWS, 11, 3));
    // A leaf and a node take 64 bytes a row, and the narrowest extension, the composition's, takes 48.
    // So a tree fits, but none of the three commitments does.
    engine.set_memory_limit((ROWS * blowup * 100) as u64);
    let options = options(FieldExtension::Cubic, blowup);
    check_both_hashes(&engine, &trace, &options);
}

#[test]
fn a_main_trace_that_nearly_fills_the_device_does_not_stop_the_proof() {
    let (engine, blowup, trace) = (open(), 128, MixTrace::new(ROWS, 11, 3));
    // The main commitment takes 152 bytes a row, which leaves no room for another tree.
    engine.set_memory_limit((ROWS * blowup * 190) as u64);
    check_proof::<Blake3>(&engine, &trace, &options(FieldExtension::Cubic, blowup));
}

#[test]
#[should_panic(expected = "fieldbench could not commit to the main trace")]
fn a_device_with_no_room_for_a_part_panics() {
    let (engine, trace) = (open(), MixTrace::new(ROWS, 11, 3));
    engine.set_memory_limit(64);
    let domain = domain(2, BaseElement::GENERATOR);
    Lde::new(&engine, trace.info(), trace.main_segment(), &domain, PartitionOptions::default());
}

#[test]
#[should_panic(expected = "differ from those in the trace's info")]
fn an_auxiliary_segment_of_another_width_panics() {
    let (trace, domain) = (MixTrace::new(ROWS, 11, 3), domain(2, BaseElement::GENERATOR));
    let (mut lde, _) =
        Lde::new(&ENGINE, trace.info(), trace.main_segment(), &domain, PartitionOptions::default());
    lde.set_aux_trace(trace.main_segment(), &domain);
}

#[test]
fn unreduced_words_and_another_coset_give_the_stock_root() {
    let halves = (0..ROWS as u64).map(|row| BaseElement::from_mont(u64::MAX / 2 - row));
    let doubles = Vec::from_iter(halves.map(BaseElement::double));
    assert!(doubles.iter().all(|value| value.inner() >= BaseElement::MODULUS));
    let reduced = doubles.iter().map(|value| value.inner() - BaseElement::MODULUS);
    let reduced = ColMatrix::new(vec![reduced.map(BaseElement::from_mont).collect()]);

    let (info, domain) = (TraceInfo::new(1, ROWS), domain(2, BaseElement::new(3)));
    let whole = PartitionOptions::default();
    let (ours, _) = Lde::new(&ENGINE, &info, &ColMatrix::new(vec![doubles]), &domain, whole);
    let (stock, _) =
        DefaultTraceLde::<BaseElement, Blake3, MerkleTree<_>>::new(&info, &reduced, &domain, whole);
    assert_eq!(ours.get_main_trace_commitment(), stock.get_main_trace_commitment());
}
