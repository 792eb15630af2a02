//! The hashes on the host, by the provers' own crates.

use std::time::Duration;

use bytemuck::cast_slice;
use miden_stateful_hasher::{ChainingHasher, StatefulHasher, StatefulSponge};
use p3_field::PrimeField64;
use p3_symmetric::{
    CryptographicHasher, CryptographicPermutation, PaddingFreeSponge, PseudoCompressionFunction,
    SerializingHasher, TruncatedPermutation,
};
use winter_crypto::{Digest, ElementHasher, hashers::Blake3_256};
use winter_math::fields::f64::BaseElement;

use super::{DIGEST_BYTES, Form, Hash, Hasher, Role};
use crate::ops::{
    convention::Convention,
    field::Field,
    plonky3::{self, on_plonky3},
    rescue,
};

/// A function that hashes the bytes of a row, or of two digests, and writes the bytes of the
/// digest.
pub type HostHash = Box<dyn Fn(&[u8], &mut [u8]) + Sync>;

impl Hasher {
    pub fn reference_library(self) -> &'static str {
        match (self.hash, self.convention) {
            (Hash::Rescue(hash), _) => hash.reference_library(),
            (_, Convention::Winterfell) => "winter-crypto 0.13",
            (_, Convention::Plonky3) => plonky3::LIBRARY,
            (_, Convention::Miden) => "miden-stateful-hasher 0.36",
        }
    }

    /// Roughly what that many permutations or compressions take on one core.
    pub fn host_cost(self, blocks: u64) -> Duration {
        match self.hash {
            Hash::Rescue(hash) => hash.host_cost(blocks),
            Hash::Blake3 => Duration::from_nanos(150 * blocks),
            _ => Duration::from_nanos(1200 * blocks),
        }
    }

    pub fn on_host(self, role: Role) -> HostHash {
        let hasher = if role == Role::Node { Self { form: Form::Canonical, ..self } } else { self };
        match (self.hash, self.field, role) {
            (Hash::Rescue(hash), ..) => hasher.by_rescue(hash),
            (Hash::Blake3, _, Role::Node) => {
                Box::new(|pair, digest| digest.copy_from_slice(blake3::hash(pair).as_bytes()))
            }
            (Hash::Blake3, ..) if self.convention == Convention::Winterfell => {
                Box::new(move |row, digest| {
                    let elements =
                        Vec::from_iter(hasher.goldilocks_words(row).map(BaseElement::new));
                    digest.copy_from_slice(&Blake3_256::hash_elements(&elements).as_bytes());
                })
            }
            (Hash::Blake3, field, _) => on_plonky3!(field, F => hasher.by_blake3::<F>()),
            (Hash::Poseidon2Wide, Field::Babybear, Role::Row) => hasher
                .by_sponge::<p3_baby_bear::BabyBear, 24, 16, 8>(
                    p3_baby_bear::default_babybear_poseidon2_24(),
                    role,
                ),
            (Hash::Poseidon2Wide, _, Role::Row) => hasher
                .by_sponge::<p3_koala_bear::KoalaBear, 24, 16, 8>(
                    p3_koala_bear::default_koalabear_poseidon2_24(),
                    role,
                ),
            (_, Field::Babybear, _) => hasher.by_sponge::<p3_baby_bear::BabyBear, 16, 8, 8>(
                p3_baby_bear::default_babybear_poseidon2_16(),
                role,
            ),
            (_, Field::Koalabear, _) => hasher.by_sponge::<p3_koala_bear::KoalaBear, 16, 8, 8>(
                p3_koala_bear::default_koalabear_poseidon2_16(),
                role,
            ),
            _ => hasher.by_sponge::<p3_goldilocks::Goldilocks, 12, 8, 4>(
                p3_goldilocks::default_goldilocks_poseidon2_12(),
                role,
            ),
        }
    }

    fn elements<F: PrimeField64>(self, row: &[u8]) -> impl Iterator<Item = F> {
        plonky3::read_all::<F>(row).map(move |word| match self.form {
            Form::Canonical => word,
            Form::Montgomery => word.div_2exp_u64(8 * size_of::<F>() as u64),
        })
    }

    fn goldilocks_words(self, row: &[u8]) -> impl Iterator<Item = u64> {
        self.elements::<p3_goldilocks::Goldilocks>(row).map(|element| element.as_canonical_u64())
    }

    fn by_rescue(self, hash: rescue::Hash) -> HostHash {
        Box::new(move |row, digest| {
            let mut words = Vec::from_iter(self.goldilocks_words(row));
            // Miden's trees do not put the row's length into the state. Its hashes put in the
            // length modulo 8, so padding the row to whole blocks gives the same digest.
            if self.convention == Convention::Miden {
                words.resize(words.len().next_multiple_of(rescue::instance::RATE), 0);
            }
            digest.copy_from_slice(cast_slice(&hash.host_digest(&words)));
        })
    }

    fn by_blake3<F: PrimeField64>(self) -> HostHash {
        Box::new(move |row, digest| {
            let (mut state, elements) = ([0u8; DIGEST_BYTES], self.elements::<F>(row));
            match self.convention {
                Convention::Miden => StatefulHasher::<F, [u8; DIGEST_BYTES]>::absorb_into(
                    &ChainingHasher::new(p3_blake3::Blake3),
                    &mut state,
                    elements,
                ),
                _ => state = SerializingHasher::new(p3_blake3::Blake3).hash_iter(elements),
            }
            digest.copy_from_slice(&state);
        })
    }

    fn by_sponge<F: PrimeField64, const WIDTH: usize, const RATE: usize, const OUT: usize>(
        self,
        permutation: impl CryptographicPermutation<[F; WIDTH]> + 'static,
        role: Role,
    ) -> HostHash
    where
        [F; WIDTH]: Default,
    {
        match (role, self.convention) {
            (Role::Node, _) => {
                let compression = TruncatedPermutation::<_, 2, OUT, WIDTH>::new(permutation);
                Box::new(move |pair, digest| {
                    let element = |index: usize| {
                        plonky3::read::<F>(&pair[index * size_of::<F>()..][..size_of::<F>()])
                    };
                    let children =
                        [0, OUT].map(|start| std::array::from_fn(|index| element(start + index)));
                    plonky3::write_all(compression.compress(children), digest);
                })
            }
            (_, Convention::Miden) => {
                let sponge = StatefulSponge::<_, WIDTH, RATE, OUT>::new(permutation);
                Box::new(move |row, digest| {
                    let mut state = [F::ZERO; WIDTH];
                    sponge.absorb_into(&mut state, self.elements::<F>(row));
                    plonky3::write_all::<F>(sponge.squeeze(&state), digest);
                })
            }
            _ => {
                let sponge = PaddingFreeSponge::<_, WIDTH, RATE, OUT>::new(permutation);
                Box::new(move |row, digest| {
                    plonky3::write_all(sponge.hash_iter(self.elements::<F>(row)), digest)
                })
            }
        }
    }
}
