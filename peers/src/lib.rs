//! The peers' versions of fieldbench's workloads, on plain integers.

pub mod curve;
#[cfg(feature = "tfhe")]
pub mod encrypted;
pub mod fixnum;
pub mod rescue;

use std::time::Instant;

/// The median time of `work` in seconds, over five runs after a warm-up.
pub fn median_seconds<T>(mut work: impl FnMut() -> T) -> f64 {
    let mut time = || {
        let start = Instant::now();
        std::hint::black_box(work());
        start.elapsed().as_secs_f64()
    };
    time();
    let mut times = [(); 5].map(|()| time());
    times.sort_by(f64::total_cmp);
    times[2]
}
