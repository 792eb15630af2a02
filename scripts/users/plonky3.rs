//! A program of a crate that depends on the Plonky3 plug-in. `scripts/test_package` builds it.

use fieldbench_plonky3::{Engine, Error, GpuDft};
use p3_dft::{NaiveDft, TwoAdicSubgroupDft};
use p3_koala_bear::KoalaBear;

fn main() -> Result<(), Error> {
    let coefficients = Vec::from_iter((1..=16).map(KoalaBear::new));
    let values = GpuDft::new(&Engine::open("opencl")?).dft(coefficients.clone());
    assert_eq!(values, NaiveDft.dft(coefficients));
    Ok(())
}
