//! Commits to a BabyBear trace as Plonky3 would, and opens a row. It does so twice: with all of the
//! device's memory, and then in parts under a memory limit.
//!
//! Usage: `commit_trace LOG_ROWS COLUMNS LIMIT_MIB`

use std::{error::Error, time::Instant};

use fieldbench::{
    Convention, Engine,
    field::Babybear,
    lde::Domain,
    merkle::{Config, Hash},
    trace,
};

fn main() -> Result<(), Box<dyn Error>> {
    let numbers = std::env::args().skip(1).map(|text| text.parse::<usize>());
    let &[log_rows, columns, limit_mib] = &numbers.collect::<Result<Vec<_>, _>>()?[..] else {
        return Err("give log2 of the rows, the columns, and a memory limit in MiB".into());
    };
    let elements = Vec::from_iter(
        (0..columns << log_rows).map(|index| (index.wrapping_mul(index) % 2_013_265_921) as u32),
    );
    let matrix =
        trace::Matrix { elements: &elements, columns, domain: Domain::new(Convention::Plonky3, 2) };
    let (engine, config) = (Engine::best()?, Config::new(Convention::Plonky3, Hash::Poseidon2));

    let mut results = Vec::new();
    for limit in [u64::MAX, (limit_mib as u64) << 20] {
        engine.set_memory_limit(limit);
        // The first run compiles the kernels.
        trace::commit::<Babybear>(&engine, &config, &[matrix])?.root()?;
        let start = Instant::now();
        let commitment = trace::commit::<Babybear>(&engine, &config, &[matrix])?;
        results.push((commitment.root()?, commitment.open(&[1])?));
        let place =
            if commitment.device_matrix(0).is_some() { "on the device" } else { "in parts" };
        println!("{place}: {:.3?}", start.elapsed());
    }
    assert_eq!(results[0], results[1]);
    println!("the roots and the openings are equal");
    Ok(())
}
