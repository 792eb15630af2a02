//! Times Winterfell's stock prover beside one that commits on a device, transfers included.
//!
//! `cargo run --release -p fieldbench-winterfell --example time_winterfell -- cuda blake3 20 64`

#[path = "../tests/common/mod.rs"]
mod common;

use std::{
    error::Error,
    process::ExitCode,
    time::{Duration, Instant},
};

use common::{
    air::{MixAir, MixTrace},
    provers::{options, provers, verify},
};
use fieldbench_winterfell::{DeviceHasher, Engine};
use winterfell::{
    Air, FieldExtension, Proof, Prover, StarkDomain, Trace, TraceInfo, TraceLde,
    crypto::hashers::{Blake3_256, Rp64_256},
    math::fields::f64::BaseElement,
};

const BLOWUP: usize = 8;
const AUX_COLUMNS: usize = 2;
const MAX_COLUMNS: usize = TraceInfo::MAX_TRACE_WIDTH - AUX_COLUMNS - 1;
const RUNS: usize = 3;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    match run(&Vec::from_iter(std::env::args().skip(1))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[String]) -> Result<()> {
    let usage = format!(
        "expected DEVICE, blake3 or rp64, LOG2_ROWS from 3 to 28, and COLUMNS from 1 to {MAX_COLUMNS}"
    );
    let [device, hash, log_rows, columns] = arguments else { return Err(usage.into()) };
    let (Ok(log_rows @ 3..=28), Ok(columns @ 1..=MAX_COLUMNS)) =
        (log_rows.parse::<u32>(), columns.parse::<usize>())
    else {
        return Err(usage.into());
    };
    let (engine, trace) =
        (Engine::open(device)?, MixTrace::new(1 << log_rows, columns, AUX_COLUMNS));
    println!(
        "2^{log_rows} rows of {columns} main and {AUX_COLUMNS} auxiliary columns, blow-up {BLOWUP}, \
         quadratic extension\n{} beside {} threads, median of {RUNS} after a warm-up\n",
        engine.device().id,
        rayon::current_num_threads()
    );
    println!("{:8}{:24}{:>12}{:>12}{:>10}", "hash", "step", "stock ms", "ours ms", "speed-up");
    match hash.as_str() {
        "blake3" => compare::<Blake3_256<BaseElement>>(hash, &engine, &trace),
        "rp64" => compare::<Rp64_256>(hash, &engine, &trace),
        _ => Err(usage.into()),
    }
}

fn compare<H: DeviceHasher + Sync>(hash: &str, engine: &Engine, trace: &MixTrace) -> Result<()> {
    let (stock, ours) = provers::<H>(engine, &options(FieldExtension::Quadratic, BLOWUP));
    let print = |step: &str, stock: Duration, ours: Duration| {
        let [stock, ours] = [stock, ours].map(|time| 1e3 * time.as_secs_f64());
        println!("{hash:8}{step:24}{stock:12.1}{ours:12.1}{:10.2}", stock / ours);
    };
    print("main trace commitment", time_commitment(&stock, trace), time_commitment(&ours, trace));
    let ((stock_time, stock_proofs), (our_time, our_proofs)) =
        (time_proof(&stock, trace)?, time_proof(&ours, trace)?);
    let expected = stock_proofs[0].to_bytes();
    if our_proofs.iter().any(|proof| proof.to_bytes() != expected) {
        return Err(format!("with {hash}, our proof differs from the stock one").into());
    }
    verify::<H>(our_proofs[0].clone(), trace.result())?;
    print("whole proof", stock_time, our_time);
    Ok(())
}

fn time_commitment(prover: &impl Prover<BaseField = BaseElement>, trace: &MixTrace) -> Duration {
    let (info, options) = (trace.info(), prover.options());
    let domain = StarkDomain::new(&MixAir::new(info.clone(), trace.result(), options.clone()));
    let partitions = options.partition_options();
    median(Vec::from_iter((0..=RUNS).map(|_| {
        let start = Instant::now();
        let (lde, _coefficients) =
            prover.new_trace_lde::<BaseElement>(info, trace.main_segment(), &domain, partitions);
        std::hint::black_box(lde.get_main_trace_commitment());
        start.elapsed()
    })))
}

fn time_proof(
    prover: &impl Prover<Air = MixAir, Trace = MixTrace>,
    trace: &MixTrace,
) -> Result<(Duration, Vec<Proof>)> {
    let (mut times, mut proofs) = (Vec::new(), Vec::new());
    for _ in 0..=RUNS {
        let (trace, start) = (trace.clone(), Instant::now());
        proofs.push(prover.prove(trace)?);
        times.push(start.elapsed());
    }
    Ok((median(times), proofs))
}

/// Leaves out the first time, which is the warm-up's.
fn median(mut times: Vec<Duration>) -> Duration {
    times[1..].sort();
    times[1 + RUNS / 2]
}
