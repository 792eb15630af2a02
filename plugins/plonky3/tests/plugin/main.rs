//! The plug-in against Plonky3 and Miden themselves. It is one program, since each takes long to link.

mod dft;
mod koalabear;
mod miden;
mod mmcs;
mod pcs;
mod proofs;

use fieldbench_plonky3::Engine;
use p3_field::PrimeField64;
use p3_matrix::dense::RowMajorMatrix;
use rand::{RngExt, SeedableRng, rngs::StdRng};

/// `FIELDBENCH_TEST_DEVICE` names another device than PoCL.
fn engine() -> Engine {
    Engine::open(&std::env::var("FIELDBENCH_TEST_DEVICE").unwrap_or("opencl".into())).unwrap()
}

fn bytes(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).unwrap()
}

/// A quarter of its words are among the greatest, which Goldilocks keeps unreduced.
fn random_matrix<F: PrimeField64>(rows: usize, columns: usize) -> RowMajorMatrix<F> {
    let mut rng = StdRng::seed_from_u64((rows * 1000 + columns) as u64);
    let word = |_| rng.random::<u64>() | if rng.random_ratio(1, 4) { u64::MAX << 32 } else { 0 };
    RowMajorMatrix::new((0..rows * columns).map(word).map(F::from_u64).collect(), columns)
}
