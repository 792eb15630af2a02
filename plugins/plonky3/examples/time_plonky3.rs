//! Times the stock prover beside ours, from a trace in the host's memory: `time_plonky3 DEVICE LOG_ROWS`.
//! Build it with `-C target-cpu=native`, so that the stock prover has its vector code.

#[path = "../tests/plugin/koalabear.rs"]
mod koalabear;

use std::{error::Error, time::Instant};

use fieldbench_plonky3::Engine;
use koalabear::{Val, configs};
use p3_commit::Pcs;
use p3_field::PrimeCharacteristicRing;
use p3_keccak_air::{KeccakAir, NUM_ROUNDS};
use p3_matrix::{Matrix, dense::RowMajorMatrix};
use p3_uni_stark::{StarkGenericConfig, prove, verify};
use rayon::prelude::*;

const RUNS: usize = 5;

/// The median time in milliseconds, after a run that warms the caches, and the last result.
fn time<T>(trace: &RowMajorMatrix<Val>, run: impl Fn(RowMajorMatrix<Val>) -> T) -> (f64, T) {
    let copy = || RowMajorMatrix::new(trace.values.par_iter().copied().collect(), trace.width);
    let (mut last, mut times) = (run(copy()), [0.0; RUNS]);
    for time in &mut times {
        drop(last);
        let (input, start) = (copy(), Instant::now());
        last = run(input);
        *time = start.elapsed().as_secs_f64() * 1e3;
    }
    times.sort_by(f64::total_cmp);
    (times[RUNS / 2], last)
}

fn commit<C: StarkGenericConfig>(
    config: &C,
    trace: RowMajorMatrix<p3_uni_stark::Val<C>>,
) -> (Vec<u8>, impl Sized + use<C>) {
    let domain = config.pcs().natural_domain_for_degree(trace.height());
    let (cap, data) = config.pcs().commit([(domain, trace)]).expect("the trace is valid");
    (postcard::to_allocvec(&cap).expect("a cap can be serialised"), data)
}

fn report(what: &str, trace: &RowMajorMatrix<Val>, stock: f64, ours: f64) {
    let (shape, ratio) = (format!("{} x {}", trace.height(), trace.width), stock / ours);
    println!(
        "{what:<12} {shape:<15} stock {stock:8.1} ms   ours {ours:8.1} ms   {ratio:.1} times as fast"
    );
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let engine = Engine::open(&arguments.next().ok_or("name a device")?)?;
    let rows =
        1usize << arguments.next().ok_or("give log2 of the Keccak trace's rows")?.parse::<u32>()?;
    let ((stock, ours), air) = (configs(&engine, 16), KeccakAir {});

    let keccak = air.generate_random_trace_rows::<Val>(rows / NUM_ROUNDS, 0);
    let narrow = (0..rows * 16 * 128).into_par_iter().map(|index| Val::from_usize(index).cube());
    for trace in [&keccak, &RowMajorMatrix::new(narrow.collect(), 128)] {
        let (stock_time, (stock_cap, _)) = time(trace, |trace| commit(&stock, trace));
        let (our_time, (our_cap, _)) = time(trace, |trace| commit(&ours, trace));
        assert_eq!(our_cap, stock_cap);
        report("commitment", trace, stock_time, our_time);
    }

    let (stock_time, _) = time(&keccak, |trace| prove(&stock, &air, trace, &[]));
    let (our_time, proof) = time(&keccak, |trace| prove(&ours, &air, trace, &[]));
    let proof = postcard::to_allocvec(&proof.map_err(|error| format!("{error:?}"))?)?;
    verify(&stock, &air, &postcard::from_bytes(&proof)?, &[])
        .map_err(|error| format!("{error:?}"))?;
    report("Keccak proof", &keccak, stock_time, our_time);
    Ok(())
}
