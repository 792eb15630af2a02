//! Times large calls on the first member of an engine alone and on the whole engine, and prints a model
//! of them on more cards.
//!
//!     cargo run --release --example time_cards -- cuda:0+cuda:1 [SHRINK] [CALL]
//!
//! Each batch is made 2^SHRINK times smaller, for a slow device. CALL chooses by the start of a name.

use std::time::{Duration, Instant};

use fieldbench::{
    Convention, Engine, Error, Result,
    curve::{self, Fr},
    field::Goldilocks,
    fixnum::{BigUint, Fixnum, Op, Operand},
    lde::{self, Domain},
    ntt::{self, Direction},
    rescue::{self, Hash},
    tfhe::{self, Ciphertext, ClientKey, Params},
};
use rand::{RngExt, SeedableRng};

/// The shares settle during these calls.
const WARM_UP_CALLS: usize = 6;
const TIMED_CALLS: usize = 11;
const MAX_SHRINK: u32 = 14;
const MODEL_CARDS: [usize; 4] = [1, 2, 4, 8];

const MODEL: &str = "\
A MODEL of n cards like the first, in ms: T(n) = max(T(1) - K(1) + K(n), min(X, T(1))).
Measured on the first: T(1), the transfers X, and the kernels K(n) of 1/n of the call.";

struct Timings {
    /// The first member alone, and the whole.
    engines: [Engine; 2],
    /// The start of the names of the calls to time.
    chosen: String,
    model_rows: Vec<String>,
}

fn milliseconds(time: Duration) -> f64 {
    1e3 * time.as_secs_f64()
}

impl Timings {
    /// Prints the median time on each engine, if all results agree. The engines take turns, so that the
    /// machine's drift strikes both. Returns the first member's time.
    fn compare<T: Send + 'static>(
        &self,
        name: &str,
        agree: impl Fn(&[T], &[T]) -> bool,
        call: impl Fn(&Engine) -> Result<Vec<T>>,
    ) -> Result<f64> {
        let (expected, mut times) = (call(&self.engines[0])?, [Vec::new(), Vec::new()]);
        for _ in 0..WARM_UP_CALLS + TIMED_CALLS {
            for (engine, times) in self.engines.iter().zip(&mut times) {
                let start = Instant::now();
                let results = call(engine)?;
                times.push(start.elapsed());
                assert!(agree(&results, &expected), "{name}: {engine:?} gave other results");
                engine.recycle(results);
            }
        }
        self.engines.iter().for_each(Engine::release_memory);
        let [alone, whole] = times.map(|mut times| {
            milliseconds(*times[WARM_UP_CALLS..].select_nth_unstable(TIMED_CALLS / 2).1)
        });
        println!("{name:<32} {alone:>10.1} {whole:>10.1} {:>8.2}", whole / alone);
        Ok(alone)
    }

    /// As `compare`, and adds the call to the model. `call` takes the number of units to work on.
    fn measure<T: Send + 'static>(
        &mut self,
        (name, units): (&str, usize),
        agree: impl Fn(&[T], &[T]) -> bool,
        call: impl Fn(&Engine, usize) -> Result<Vec<T>>,
    ) -> Result<()> {
        if !name.starts_with(&self.chosen) {
            return Ok(());
        }
        let alone = self.compare(name, agree, |engine| call(engine, units))?;
        let (first, mut floors) = (&self.engines[0], Vec::new());
        for cards in MODEL_CARDS {
            first.recycle(call(first, units.div_ceil(cards))?);
            floors.push(first.floor_of_last_call()?);
        }
        first.release_memory();
        let transfers = milliseconds(floors[0].transfers);
        let kernels = Vec::from_iter(floors.iter().map(|floor| milliseconds(floor.kernels)));
        let totals = kernels.iter().map(|own| (alone - kernels[0] + own).max(transfers.min(alone)));
        let cells = [transfers].into_iter().chain(kernels.iter().copied()).chain(totals);
        let cells = cells.map(|time| format!(" {time:>7.1}"));
        self.model_rows.push(format!("{name:<32}{}", String::from_iter(cells)));
        Ok(())
    }

    fn print_model(&self) {
        println!("\n{MODEL}");
        let heads = ["K", "T"]
            .map(|name| MODEL_CARDS.map(|cards| format!(" {:>7}", format!("{name}({cards})"))));
        println!(
            "{:<32} {:>7}{}\n{}",
            "",
            "X",
            heads.concat().concat(),
            self.model_rows.join("\n")
        );
    }
}

fn time_tfhe(timings: &mut Timings, count: usize) -> Result<()> {
    let client = ClientKey::generate(Params::MultiBit);
    let server = client.server_key();
    let list = Vec::from_iter((0..count as u64).map(|value| client.encrypt(value << 56 | value)));
    // Two kinds of device may leave different noise.
    let agree = |a: &[Ciphertext], b: &[Ciphertext]| {
        let clear = |list: &[Ciphertext]| {
            Vec::from_iter(list.iter().map(|own| client.decrypt::<u64>(own).ok()))
        };
        clear(a) == clear(b)
    };
    let add = |engine: &Engine, count| {
        server.apply(engine, tfhe::Op::Add, &[&list[..count], &list[..count]], None)
    };
    timings.measure((&format!("tfhe, {count} sums of 64 bits"), count), agree, add)?;
    let quarter = count.div_ceil(4);
    timings.compare(&format!("tfhe, {quarter} sums"), agree, |engine| add(engine, quarter))?;
    timings.compare("tfhe, 1 sum, by layers", agree, |engine| add(engine, 1)).map(drop)
}

fn main() -> Result<()> {
    let usage =
        || Error::Input(format!("usage: time_cards A+B [SHRINK, up to {MAX_SHRINK}] [CALL]"));
    let mut arguments = std::env::args().skip(1);
    let whole = Engine::open(&arguments.next().ok_or_else(usage)?)?;
    let shrink = arguments.next().map_or(Some(0), |text| text.parse().ok());
    let shrink = shrink.filter(|&shrink| shrink <= MAX_SHRINK).ok_or_else(usage)?;
    println!("{whole:?}\n{:<32} {:>10} {:>10} {:>8}", "", "first, ms", "all, ms", "ratio");
    let (engines, chosen) =
        ([Engine::on(whole.device().clone())?, whole], arguments.next().unwrap_or_default());
    let mut timings = Timings { engines, chosen, model_rows: Vec::new() };

    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let words = Vec::from_iter((0..1 << 25 >> shrink).map(|_| rng.random::<u64>() >> 1));
    let size = words.len() / 32;
    timings.measure((&format!("ntt, 32 of {size}"), 32), PartialEq::eq, |engine, count| {
        ntt::transform::<Goldilocks>(engine, Direction::Forward, &words[..count * size], size)
    })?;
    let count = words.len() / 8;
    timings.measure(
        (&format!("rescue, {count} hashes"), count),
        PartialEq::eq,
        |engine, count| rescue::hash(engine, Hash::Rp64, &words[..8 * count], 8),
    )?;

    let (rows, domain) = (words.len() / 128, Domain::new(Convention::Plonky3, 2));
    timings.measure(
        (&format!("lde, {rows} rows of 64"), 64),
        PartialEq::eq,
        |engine, columns| {
            lde::extend::<Goldilocks>(engine, &domain, &words[..rows * columns], columns)
        },
    )?;

    let (count, modulus) = (1 << 18 >> shrink, (BigUint::from(1u8) << 1024) - 105u8);
    timings.measure(
        (&format!("modexp, {count} of 1024 bits"), count),
        PartialEq::eq,
        |engine, count| {
            let digits = bytemuck::cast_slice(&words[..16 * count]);
            let operands =
                [Operand::Packed(digits), Operand::Packed(digits), Operand::Shared(&modulus)];
            Ok(Fixnum::new(engine, 1024)?.apply(Op::Modexp, &operands)?.digits().to_vec())
        },
    )?;

    // Making distinct points would take longer than all the calls.
    let (count, generators) = (1 << 22 >> shrink, curve::generators(256)?);
    let points = Vec::from_iter(generators.into_iter().cycle().take(count));
    let step = Fr::from(words[0]) / Fr::from(words[1]);
    let scalars = std::iter::successors(Some(step), |power| Some(step * power));
    let scalars = Vec::from_iter(scalars.take(count));
    timings.measure((&format!("msm, {count} terms"), count), PartialEq::eq, |engine, count| {
        Ok(vec![curve::msm(engine, &points[..count], &scalars[..count])?])
    })?;

    if "tfhe".starts_with(&timings.chosen) {
        time_tfhe(&mut timings, (512 >> shrink).max(2))?;
    }
    timings.print_model();
    Ok(())
}
