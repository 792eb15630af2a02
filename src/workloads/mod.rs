//! The built-in workloads, and what a workload of your own is made of.
//!
//! Each is a thin adapter that gives one of the library's operations its keys, its seeded inputs, its
//! checks and its text records.

mod commit;
mod field;
mod fixnum;
mod lde;
mod matrices;
mod merkle;
mod msm;
mod ntt;
mod rescue;
mod scalars;
pub(crate) mod split;
mod sumcheck;
mod tfhe;
mod trace_commit;
mod zkmatmul;

use std::sync::OnceLock;

pub use crate::{
    case::{
        About, Check, CrossCheck, Figure, Job, Problem, RecordReference, Records, Verifier,
        Workload,
    },
    runtime::{Key, Kind, Layout, Operation, Settings, Tuning, Value},
};

/// Every built-in workload.
pub static WORKLOADS: &[&dyn Workload] = &[
    &merkle::Merkle,
    &rescue::Rescue,
    &fixnum::FixnumWorkload,
    &field::FieldWorkload,
    &ntt::Ntt,
    &lde::LdeWorkload,
    &trace_commit::TraceCommit,
    &msm::Msm,
    &commit::Commit,
    &sumcheck::Sumcheck,
    &zkmatmul::ZkMatMul,
    &tfhe::Tfhe,
];

/// The workloads of a program that is built on this crate.
pub(crate) static ADDED: OnceLock<&[&dyn Workload]> = OnceLock::new();

/// The built-in workloads, and those that were added.
pub fn all() -> impl Iterator<Item = &'static dyn Workload> {
    WORKLOADS.iter().chain(ADDED.get().copied().unwrap_or_default()).copied()
}

/// The workload with this name.
pub fn find(name: &str) -> Option<&'static dyn Workload> {
    all().find(|workload| workload.name() == name)
}
