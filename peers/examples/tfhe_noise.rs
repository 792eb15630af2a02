//! Sets our bootstrap beside the `tfhe` crate's with the same keys and ciphertexts. It prints the
//! variance of the noise after the key switch and after the bootstrap.
//!
//! Arguments: the number of samples, and then device selectors.

use fieldbench::{
    Engine,
    tfhe::{Ciphertext, Op, Params, Type},
};
use peers::encrypted::Keys;
use rayon::prelude::*;
use tfhe::{
    core_crypto::prelude::{
        LweCiphertext, LweSecretKeyView, decrypt_lwe_ciphertext, keyswitch_lwe_ciphertext,
    },
    shortint::{self, client_key::atomic_pattern::AtomicPatternClientKey},
};

/// A batch this small gets another kernel, with a cluster of work-groups for each bootstrap.
const SMALL_BATCH: usize = 32;

/// The base-2 logarithm of the noise's mean square, where the torus is 1.
fn noise<'a>(
    key: &LweSecretKeyView<'_, u64>,
    blocks: impl Iterator<Item = &'a [u64]>,
    plain: impl Fn(u64) -> u64,
) -> f64 {
    let squares = (0..).zip(blocks).map(|(index, words)| {
        let block = LweCiphertext::from_container(words, shortint::CiphertextModulus::new_native());
        (decrypt_lwe_ciphertext(key, &block).0.wrapping_sub(plain(index % 16) << 59) as i64 as f64)
            .powi(2)
    });
    let squares = Vec::from_iter(squares);
    (squares.iter().sum::<f64>() / squares.len() as f64).log2() - 128.0
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let count: u64 = arguments.first().ok_or("give the number of samples")?.parse()?;
    let scramble = |value| (7 * value + 3) % 16;
    for params in [Params::Classic, Params::MultiBit] {
        let keys = Keys::generate(params);
        let (client, server): (&shortint::ClientKey, _) =
            (keys.client.as_ref(), keys.compressed.decompress());
        let AtomicPatternClientKey::Standard(secrets) = &client.atomic_pattern else {
            unreachable!()
        };
        let (small, large) = (secrets.small_lwe_secret_key(), secrets.large_lwe_secret_key());
        let blocks = Vec::from_iter((0..count).map(|index| client.unchecked_encrypt(index % 16)));
        let report = |name: &str, switched: Vec<&[u64]>, results: Vec<&[u64]>| {
            let noises = [
                noise(&small, switched.into_iter(), |value| value),
                noise(&large, results.into_iter(), scramble),
            ];
            println!("{params}, {name}: log2 of the variances {noises:.3?}");
        };

        let switched = blocks.par_iter().map(|block| {
            let mut out = LweCiphertext::new(
                0,
                keys.switching.output_lwe_size(),
                block.ct.ciphertext_modulus(),
            );
            keyswitch_lwe_ciphertext(&keys.switching, &block.ct, &mut out);
            out
        });
        let (switched, table): (Vec<_>, _) =
            (switched.collect(), server.generate_lookup_table(scramble));
        let results: Vec<_> =
            blocks.par_iter().map(|block| server.apply_lookup_table(block, &table)).collect();
        report(
            "tfhe",
            switched.iter().map(AsRef::as_ref).collect(),
            results.iter().map(|block| block.ct.as_ref()).collect(),
        );

        let imported =
            Vec::from_iter(blocks.chunks(1).map(|block| keys.import(Type::BLOCK, block)));
        for selector in &arguments[1..] {
            let engine = Engine::open(selector)?;
            for batch in [imported.len().max(1), SMALL_BATCH] {
                let apply = |op| -> fieldbench::Result<Vec<Ciphertext>> {
                    let parts = imported
                        .chunks(batch)
                        .map(|part| keys.ours.apply(&engine, op, &[part], None));
                    Ok(parts.collect::<Result<Vec<_>, _>>()?.concat())
                };
                let (switched, results) = (apply(Op::KeySwitch)?, apply(Op::Bootstrap)?);
                report(
                    &format!("{selector} in batches of {batch}"),
                    switched.iter().map(Ciphertext::words).collect(),
                    results.iter().map(Ciphertext::words).collect(),
                );
            }
        }
    }
    Ok(())
}
