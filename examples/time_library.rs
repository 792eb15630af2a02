//! Times each workload through the library, transfers included, on a small input and a large one.

use std::time::Instant;

use fieldbench::{
    Engine, Result,
    field::{self, Goldilocks, Op},
    fixnum::{BigUint, Fixnum, Operand::Each},
    merkle::MerkleTree,
    ntt::{Direction, transform},
    rescue::Hash,
};

/// Prints the median of five calls after a first one.
fn time<T>(name: &str, size: usize, mut call: impl FnMut() -> Result<T>) -> Result<()> {
    let mut times = Vec::new();
    for _ in 0..6 {
        let start = Instant::now();
        call()?;
        times.push(start.elapsed());
    }
    times[1..].sort();
    println!("{name:8} {size:>8}  first {:>10.2?}  then {:>10.2?}", times[0], times[3]);
    Ok(())
}

fn main() -> Result<()> {
    let engine = &mut Engine::best()?;
    println!("{}", engine.device().name);
    for size in [1 << 6, 1 << 20] {
        let elements =
            Vec::from_iter((0..size as u64).map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1));
        let numbers = Vec::from_iter(elements.chunks(64).map(|words| {
            BigUint::from_bytes_le(bytemuck::cast_slice(&words[..4])) | BigUint::from(1u8)
        }));
        time("merkle", size / 4, || MerkleTree::build(engine, Hash::Rp64, elements.as_chunks().0))?;
        time("mul", size, || field::apply::<Goldilocks>(engine, Op::Mul, &[&elements, &elements]))?;
        time("ntt", size, || transform::<Goldilocks>(engine, Direction::Forward, &elements, size))?;
        let each = Each(&numbers);
        time("modexp", numbers.len(), || Fixnum::new(engine, 256)?.modexp(each, each, each))?;
    }
    Ok(())
}
