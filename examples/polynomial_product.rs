//! Squares 1 + x + ... + x^511 over Goldilocks, by transforms.

use fieldbench::{
    Engine,
    field::{self, Goldilocks, Op},
    ntt::{Direction, transform},
};

fn main() -> fieldbench::Result<()> {
    const SIZE: usize = 1024; // room for the product
    let engine = &mut Engine::best()?;
    let mut factor = vec![1; SIZE / 2];
    factor.resize(SIZE, 0);

    let values = transform::<Goldilocks>(engine, Direction::Forward, &factor.repeat(2), SIZE)?;
    let products =
        field::apply::<Goldilocks>(engine, Op::Mul, &[&values[..SIZE], &values[SIZE..]])?;
    let product = transform::<Goldilocks>(engine, Direction::Inverse, &products, SIZE)?;
    assert!(product.iter().copied().eq((1..=512).chain((0..512).rev())));
    println!("the product starts {:?}", &product[..8]);
    Ok(())
}
