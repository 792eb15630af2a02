//! Verified benchmarks and fast OpenCL and CUDA kernels for GPU cryptography.
//!
//! Open an [`Engine`] on a device, and hand it to an operation:
//!
//! ```
//! use fieldbench::{Engine, merkle::MerkleTree, rescue::Hash};
//!
//! let engine = Engine::open("cpu")?; // or Engine::best()
//! let leaves: Vec<[u64; 4]> = (0..8).map(|i| [i, 0, 0, 0]).collect();
//! let tree = MerkleTree::build(&engine, Hash::Rp64, &leaves)?;
//! assert_eq!(tree.path(5)?.len(), 3);
//! # Ok::<(), fieldbench::Error>(())
//! ```
//!
//! Each operation also has a `device` module, whose functions take and return a [`DeviceBuffer`] or
//! a [`DeviceMatrix`]. The results of one call then stay on the device for the next:
//!
//! ```
//! use fieldbench::{DeviceMatrix, Engine, field::{self, Goldilocks, Op}, ntt::{self, Direction}};
//!
//! let engine = Engine::open("cpu")?;
//! let one_plus_x = DeviceMatrix::<Goldilocks>::upload(&engine, &[1, 1, 0, 0], 4)?;
//! let values = ntt::device::transform(&engine, Direction::Forward, &one_plus_x)?;
//! let squares = field::device::apply(&engine, Op::Sqr, &[&values])?.into_matrix(4)?;
//! let square = ntt::device::transform(&engine, Direction::Inverse, &squares)?;
//! assert_eq!(square.download()?, [1, 2, 1, 0]);
//! # Ok::<(), fieldbench::Error>(())
//! ```
//!
//! The default feature `cli` adds the harness. To benchmark a workload of your own, implement
//! `workloads::Workload` and pass it to `cli::main`. `results::RunFolder` reads what a run wrote.

#![deny(unsafe_code)]
#![warn(missing_docs)]
// Some items in the lower layers are used only by the harness. The build with `cli` still reports
// code that nothing uses.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod block;
#[allow(unsafe_code)]
pub mod device;
mod error;
mod ops;
pub mod runtime;

#[cfg(feature = "cli")]
mod case;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "cli")]
mod config;
#[cfg(all(any(test, fuzzing), feature = "cli"))]
pub mod fuzz;
#[cfg(feature = "cli")]
mod measure;
#[cfg(feature = "cli")]
mod report;
#[cfg(feature = "cli")]
pub mod results;
#[cfg(feature = "cli")]
mod terminal;
#[cfg(feature = "cli")]
mod user;
#[cfg(feature = "cli")]
mod words;
#[cfg(feature = "cli")]
pub mod workloads;

pub use block::Block;
pub use error::{Error, Result};
pub use ops::{
    convention::{Convention, Order},
    curve, field, fixnum, fri, lde, merkle, ntt, rescue, sumcheck, tfhe, trace, zkmatmul,
};
pub use runtime::{DeviceBuffer, DeviceMatrix, Engine, Floor, PinnedBuffer, Tuning};

/// Makes doctests of the Rust in the manual. `tests/docs.rs` fails if a page with Rust is missing here.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../docs/results.md")]
    struct Results;
    #[doc = include_str!("../docs/library.md")]
    struct Library;
    #[doc = include_str!("../docs/merkle.md")]
    struct Merkle;
    #[doc = include_str!("../docs/fields.md")]
    struct Fields;
    #[doc = include_str!("../docs/fixnum.md")]
    struct Fixnum;
    #[doc = include_str!("../docs/trace.md")]
    struct Trace;
    #[doc = include_str!("../docs/msm.md")]
    struct Msm;
    #[doc = include_str!("../docs/proofs.md")]
    struct Proofs;
    #[doc = include_str!("../docs/tfhe.md")]
    struct Tfhe;
    #[doc = include_str!("../docs/guides/rust.md")]
    struct RustGuide;
}

/// Property tests are seeded, so that a failure repeats.
#[cfg(test)]
fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
