//! Times large calls on the first member of an engine alone, and on the whole engine.
//!
//!     cargo run --release --example time_cards -- cuda:0+cuda:1 [SHRINK]
//!
//! Each batch is made 2^SHRINK times smaller, for a slow device.

use std::time::{Duration, Instant};

use fieldbench::{
    Convention, Engine, Error, Result,
    curve::{self, Fr},
    field::Goldilocks,
    fixnum::{BigUint, Fixnum, Op, Operand},
    lde::{self, Domain},
    ntt::{self, Direction},
    rescue::{self, Hash},
};
use rand::{RngExt, SeedableRng};

/// The shares settle during these calls.
const WARM_UP_CALLS: usize = 5;
const TIMED_CALLS: usize = 5;
const MAX_SHRINK: u32 = 14;

/// Prints the median time on each engine, if all results are equal.
fn compare<T: PartialEq + Send + 'static>(
    name: &str,
    engines: &[Engine; 2],
    call: impl Fn(&Engine) -> Result<Vec<T>>,
) -> Result<()> {
    let expected = call(&engines[0])?;
    let mut medians = [Duration::ZERO; 2];
    for (engine, median) in engines.iter().zip(&mut medians) {
        let mut times = Vec::new();
        for _ in 0..WARM_UP_CALLS + TIMED_CALLS {
            let start = Instant::now();
            let results = call(engine)?;
            times.push(start.elapsed());
            assert!(results == expected, "{name}: {engine:?} gave other results");
            engine.recycle(results);
        }
        *median = *times[WARM_UP_CALLS..].select_nth_unstable(TIMED_CALLS / 2).1;
        engine.release_memory();
    }
    let [alone, whole] = medians.map(|time| 1e3 * time.as_secs_f64());
    println!("{name:<36} {alone:>10.2} {whole:>10.2} {:>8.2}", whole / alone);
    Ok(())
}

fn main() -> Result<()> {
    let usage = || Error::Input(format!("usage: time_cards A+B [SHRINK, up to {MAX_SHRINK}]"));
    let mut arguments = std::env::args().skip(1);
    let whole = Engine::open(&arguments.next().ok_or_else(usage)?)?;
    let shrink = arguments.next().map_or(Some(0), |text| text.parse().ok());
    let shrink = shrink.filter(|&shrink| shrink <= MAX_SHRINK).ok_or_else(usage)?;
    let engines = &[Engine::on(whole.device().clone())?, whole];
    println!("{:?}\n{:<36} {:>10} {:>10} {:>8}", engines[1], "", "first, ms", "all, ms", "ratio");

    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let words = Vec::from_iter((0..1 << 25 >> shrink).map(|_| rng.random::<u64>() >> 1));
    let size = words.len() / 32;
    compare(&format!("ntt, 32 of {size}"), engines, |engine| {
        ntt::transform::<Goldilocks>(engine, Direction::Forward, &words, size)
    })?;
    compare(&format!("rescue, {} hashes", words.len() / 8), engines, |engine| {
        rescue::hash(engine, Hash::Rp64, &words, 8)
    })?;

    let (trace, domain) = (&words[..words.len() / 2], Domain::new(Convention::Plonky3, 2));
    compare(&format!("lde, {} rows of 64", trace.len() / 64), engines, |engine| {
        lde::extend::<Goldilocks>(engine, &domain, trace, 64)
    })?;

    let count = 1 << 18 >> shrink;
    let (digits, modulus) =
        (bytemuck::cast_slice(&words[..16 * count]), (BigUint::from(1u8) << 1024) - 105u8);
    let operands = [Operand::Packed(digits), Operand::Packed(digits), Operand::Shared(&modulus)];
    compare(&format!("modexp, {count} of 1024 bits"), engines, |engine| {
        Ok(Fixnum::new(engine, 1024)?.apply(Op::Modexp, &operands)?.digits().to_vec())
    })?;

    // Making distinct points would take longer than all the calls.
    let (count, generators) = (1 << 22 >> shrink, curve::generators(256)?);
    let points = Vec::from_iter(generators.into_iter().cycle().take(count));
    let step = Fr::from(words[0]) / Fr::from(words[1]);
    let scalars = std::iter::successors(Some(step), |power| Some(step * power));
    let scalars = Vec::from_iter(scalars.take(count));
    compare(&format!("msm, {count} terms"), engines, |engine| {
        Ok(vec![curve::msm(engine, &points, &scalars)?])
    })
}
