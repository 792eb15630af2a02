//! The peers as programs that fieldbench times: see the configs beside this crate's manifest.

use std::{error::Error, fs, time::Instant};

use fieldbench::{curve::generators, rescue::Hash};
use peers::{curve, rescue};
use rayon::prelude::*;
use rug::{Integer, integer::Order};

const USAGE: &str = "peer merkle HASH LEAVES OUTPUT | modexp BITS BASES EXPONENTS MODULI OUTPUT | \
    msm POINTS SCALARS OUTPUT | commit GENERATORS SCALARS OUTPUT | bootstrap PARAMS COUNT";

/// Prints one sample. A first run starts the threads and touches the memory.
fn sampled<T>(work: impl Fn() -> T) -> T {
    work();
    let start = Instant::now();
    let result = work();
    println!("time_ns={}", start.elapsed().as_nanos());
    result
}

fn modexp(size: usize, files: [Vec<u8>; 3]) -> Vec<u8> {
    let [bases, exponents, moduli] = &files.map(|bytes| {
        Vec::from_iter(bytes.chunks(size).map(|digits| Integer::from_digits(digits, Order::Lsf)))
    });
    let power = |(a, e, m): (&Integer, &Integer, &Integer)| a.clone().pow_mod(e, m).ok();
    let results: Vec<_> =
        sampled(|| (bases, exponents, moduli).into_par_iter().filter_map(power).collect());
    let mut output = vec![0u8; results.len() * size];
    for (result, place) in results.iter().zip(output.chunks_mut(size)) {
        result.write_digits(place, Order::Lsf);
    }
    output
}

/// It makes keys and ciphertexts of its own, so it is no rival, and nothing checks it here.
#[cfg(feature = "tfhe")]
fn bootstrap(params: fieldbench::tfhe::Params, count: u64) {
    let keys = peers::encrypted::Keys::generate(params);
    let (client, server): (&tfhe::shortint::ClientKey, _) =
        (keys.client.as_ref(), keys.compressed.decompress());
    let blocks = Vec::from_iter((0..count).map(|index| client.unchecked_encrypt(index % 16)));
    let table = server.generate_lookup_table(|value| (7 * value + 3) % 16);
    sampled(|| {
        blocks.par_iter().map(|block| server.apply_lookup_table(block, &table)).collect::<Vec<_>>()
    });
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let (output, path) = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["merkle", hash, leaves, path] => {
            let (hash, leaves): (Hash, _) =
                (hash.parse()?, bytemuck::pod_collect_to_vec(&fs::read(leaves)?));
            (
                bytemuck::pod_collect_to_vec(&sampled(|| rescue::levels(hash, &leaves)).concat()),
                path,
            )
        }
        ["modexp", bits, a, e, m, path] => {
            (modexp(bits.parse::<usize>()? / 8, [fs::read(a)?, fs::read(e)?, fs::read(m)?]), path)
        }
        ["msm", points, scalars, path] => {
            let (points, scalars) = (curve::read_points(&fs::read(points)?), fs::read(scalars)?);
            (curve::point_bytes(sampled(|| curve::blst_sum(&points, &scalars))), path)
        }
        ["commit", columns, scalars, path] => {
            let (points, scalars) =
                (curve::blst_points(&generators(columns.parse()?)?), fs::read(scalars)?);
            let rows =
                || scalars.chunks(32 * points.len()).map(|row| curve::blst_sum(&points, row));
            let sums = sampled(|| Vec::from_iter(rows()));
            (sums.into_iter().flat_map(curve::point_bytes).collect(), path)
        }
        #[cfg(feature = "tfhe")]
        ["bootstrap", params, count] => {
            bootstrap(params.parse()?, count.parse()?);
            return Ok(());
        }
        _ => return Err(USAGE.into()),
    };
    Ok(fs::write(path, output)?)
}
