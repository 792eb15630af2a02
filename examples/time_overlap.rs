//! Times a chain of operations on resident data beside its kernels, and calls on pinned buffers beside
//! the longest of their upload, kernels and download. The arguments are a device, and optionally how
//! many times to halve each size.

use std::{
    error::Error,
    time::{Duration, Instant},
};

use fieldbench::{
    DeviceBuffer, DeviceMatrix, Engine, PinnedBuffer, Result,
    field::{self, Goldilocks},
    fixnum::{self, Fixnum, Operand::Packed},
    ntt::{self, Direction},
};

/// The median of nine times, after two that warm up.
fn median<T>(mut work: impl FnMut() -> Result<T>) -> Result<Duration> {
    let times = (0..11).map(|_| {
        let start = Instant::now();
        work().map(|_results| start.elapsed())
    });
    Ok(*times.collect::<Result<Vec<_>>>()?[2..].select_nth_unstable(4).1)
}

/// Odd canonical elements.
fn words(count: usize) -> Vec<u64> {
    (1..=count as u64).map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1 | 1).collect()
}

fn polynomial_product(engine: &Engine, size: usize) -> Result<()> {
    let factor = words(size);
    let mut kernels = Duration::ZERO;
    for direction in [Direction::Forward, Direction::Forward, Direction::Inverse] {
        ntt::transform::<Goldilocks>(engine, direction, &factor, size)?;
        kernels += engine.floor_of_last_call()?.kernels;
    }
    let resident = || DeviceMatrix::<Goldilocks>::upload(engine, &factor, size);
    let (a, b) = (resident()?, resident()?);
    let products = |count| {
        median(|| {
            (0..count).try_for_each(|_| {
                field::device::apply(engine, field::Op::Mul, &[&a, &b]).map(drop)
            })?;
            engine.finish()
        })
    };
    // A call on slices would cut the product into parts, so ten more in a row give its time.
    kernels += (products(11)?.saturating_sub(products(1)?)) / 10;
    let chain = median(|| {
        let [a, b] =
            [&a, &b].map(|factor| ntt::device::transform(engine, Direction::Forward, factor));
        let values =
            field::device::apply(engine, field::Op::Mul, &[&*a?, &*b?])?.into_matrix(size)?;
        let product = ntt::device::transform(engine, Direction::Inverse, &values)?;
        engine.finish().map(|()| product)
    })?;
    let ratio = chain.div_duration_f64(kernels);
    println!("polynomial product of {size}: {chain:.3?}, kernels {kernels:.3?}, ratio {ratio:.3}");
    Ok(())
}

/// `call` runs from and to host slices.
fn overlap(
    engine: &Engine,
    name: &str,
    (input, output_words): (&[u64], usize),
    call: impl Fn(&[u64], &mut [u64]) -> Result<()>,
) -> Result<()> {
    let from = PinnedBuffer::from_slice(engine, input)?;
    let mut to = PinnedBuffer::zeroed(engine, output_words)?;
    let upload = median(|| DeviceBuffer::<u64>::upload(engine, &from))?;
    let results = DeviceBuffer::<u64>::upload(engine, &to)?;
    let download = median(|| results.download_into(&mut to))?;
    let pinned = median(|| call(&from, &mut to))?;
    let kernels = engine.floor_of_last_call()?.kernels;
    let mut list = vec![0; output_words];
    let ordinary = median(|| call(input, &mut list))?;
    assert!(list == *to, "the two calls differ");
    let ratio = pinned.div_duration_f64(upload.max(kernels).max(download));
    println!(
        "{name}: pinned {pinned:.2?}, ordinary {ordinary:.2?}; upload {upload:.2?}, kernels {kernels:.2?}, \
         download {download:.2?}; ratio {ratio:.3}"
    );
    Ok(())
}

fn transforms(engine: &Engine, size: usize) -> Result<()> {
    let elements = words(16 * size);
    overlap(engine, &format!("16 transforms of {size}"), (&elements, elements.len()), |from, to| {
        ntt::transform_into::<Goldilocks>(engine, Direction::Forward, from, size, to)
    })
}

fn powers(engine: &Engine, count: usize) -> Result<()> {
    let (fixnum, operands) = (Fixnum::new(engine, 256)?, words(3 * 4 * count));
    overlap(engine, &format!("{count} powers of 256 bits"), (&operands, 4 * count), |from, to| {
        let lists = bytemuck::cast_slice(from).chunks(8 * count).map(Packed);
        fixnum.apply_into(fixnum::Op::Modexp, &Vec::from_iter(lists), bytemuck::cast_slice_mut(to))
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let engine = &Engine::open(&arguments.next().unwrap_or("all".into()))?;
    let halvings: u32 = arguments.next().map_or(Ok(0), |text| text.parse())?;
    println!("{}", engine.device().name);
    polynomial_product(engine, (1 << 24) >> halvings)?;
    transforms(engine, (1 << 22) >> halvings)?;
    Ok(powers(engine, (1 << 22) >> halvings)?)
}
