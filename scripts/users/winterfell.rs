//! A program of a crate that depends on the Winterfell plug-in. `scripts/test_package` builds it.

use fieldbench_winterfell::{DeviceTraceLde, Engine};
use winterfell::{
    DefaultTraceLde, PartitionOptions, StarkDomain, TraceInfo, TraceLde,
    crypto::{MerkleTree, hashers::Blake3_256},
    math::{StarkField, fft::get_twiddles, fields::f64::BaseElement as F},
    matrix::ColMatrix,
};

type Hash = Blake3_256<F>;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (info, trace) =
        (TraceInfo::new(1, 16), ColMatrix::new(vec![(0..16).map(F::new).collect()]));
    let domain = StarkDomain::from_twiddles(get_twiddles(16), 4, F::GENERATOR);
    let (engine, parts) = (Engine::open("opencl")?, PartitionOptions::default());
    let (ours, _) = DeviceTraceLde::<F, Hash>::new(&engine, &info, &trace, &domain, parts);
    let (stock, _) =
        DefaultTraceLde::<F, Hash, MerkleTree<Hash>>::new(&info, &trace, &domain, parts);
    assert_eq!(ours.get_main_trace_commitment(), stock.get_main_trace_commitment());
    Ok(())
}
