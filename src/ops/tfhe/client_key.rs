//! The secret key, and what it does: encrypting, decrypting and generating a server key.

use chacha20::ChaCha20Rng;
use rand::{Rng, RngExt, SeedableRng, rngs::SysRng};
use rayon::prelude::*;
use zeroize::Zeroizing;

use super::{
    Params, ServerKey, fourier,
    params::{BLOCK_WORDS, LARGE_NOISE_BITS, POLYNOMIAL_SIZE, SCALE_BITS, SMALL_NOISE_BITS},
};
use crate::ops::stack::wiping_stack;

/// How much of the stack is wiped after using a random generator, whose state would reveal a key or
/// its noise. It is more than the generator and the calls that move it need.
const STACK_BYTES: usize = 16 << 10;

/// The secret key, which encrypts and decrypts. No branch or address depends on it, and it is wiped
/// when it is dropped.
pub struct ClientKey {
    pub(crate) params: Params,
    small: Zeroizing<Vec<u64>>,
    large: Zeroizing<Vec<u64>>,
}

/// Runs `work` with a random generator that the operating system has just seeded. A long-lived
/// generator would be copied by a fork, and two ciphertexts with the same mask reveal the
/// difference of their plaintexts.
pub(crate) fn with_fresh_rng<T>(work: impl FnOnce(&mut ChaCha20Rng) -> T) -> T {
    wiping_stack::<STACK_BYTES, T>(|| {
        let rng = ChaCha20Rng::try_from_rng(&mut SysRng);
        work(&mut rng.expect("the operating system gives random bytes"))
    })
}

/// Draws noise from tfhe-rs's TUniform distribution: uniform from -2^bits to 2^bits, with the two
/// ends half as likely.
fn noise(rng: &mut ChaCha20Rng, bits: u32) -> u64 {
    ((rng.next_u64() >> (62 - bits)).wrapping_add(1) >> 1).wrapping_sub(1 << bits)
}

/// The inner product of a ciphertext's mask and the key.
fn masked(mask: &[u64], key: &[u64]) -> u64 {
    mask.iter().zip(key).fold(0, |sum, (word, bit)| sum.wrapping_add(word.wrapping_mul(*bit)))
}

/// Fills chunks of `length` words in parallel. Each chunk gets its own random stream.
fn fill_chunks(
    words: &mut [u64],
    length: usize,
    rng: &mut ChaCha20Rng,
    fill: impl Fn(usize, &mut [u64], &mut ChaCha20Rng) + Sync,
) {
    let seed = Zeroizing::new(rng.random());
    words.par_chunks_mut(length).enumerate().for_each(|(index, chunk)| {
        wiping_stack::<STACK_BYTES, _>(|| {
            let mut rng = ChaCha20Rng::from_seed(*seed);
            rng.set_stream(index as u64);
            fill(index, chunk, &mut rng);
        });
    });
}

fn encrypt_each(
    words: &mut [u64],
    key: &[u64],
    noise_bits: u32,
    rng: &mut ChaCha20Rng,
    plain: impl Fn(usize) -> u64 + Sync,
) {
    fill_chunks(words, key.len() + 1, rng, |index, ciphertext, rng| {
        rng.fill(&mut ciphertext[..key.len()]);
        ciphertext[key.len()] =
            masked(ciphertext, key).wrapping_add(noise(rng, noise_bits)).wrapping_add(plain(index));
    });
}

impl ClientKey {
    /// Generates a secret key from the operating system's randomness.
    pub fn generate(params: Params) -> Self {
        with_fresh_rng(|rng| Self::draw(params, rng))
    }

    pub(crate) fn draw(params: Params, rng: &mut ChaCha20Rng) -> Self {
        let [small, large] = [params.small_size(), POLYNOMIAL_SIZE]
            .map(|size| Zeroizing::new((0..size).map(|_| rng.next_u64() & 1).collect()));
        Self { params, small, large }
    }

    pub(crate) fn encrypt_blocks(&self, values: &[u8], rng: &mut ChaCha20Rng) -> Vec<u64> {
        let mut words = vec![0; values.len() * BLOCK_WORDS];
        encrypt_each(&mut words, &self.large, LARGE_NOISE_BITS, rng, |index| {
            u64::from(values[index]) << SCALE_BITS
        });
        words
    }

    /// Decrypts a block under the large key, or a key-switched block under the small one. Returns
    /// its value, including the padding bit, and its noise.
    pub(crate) fn decrypt_block(&self, words: &[u64]) -> (u8, i64) {
        let key = if words.len() == BLOCK_WORDS { &self.large } else { &self.small };
        let phase = words[key.len()].wrapping_sub(masked(words, key));
        let value = phase.wrapping_add(1 << (SCALE_BITS - 1)) >> SCALE_BITS;
        (value as u8, phase.wrapping_sub(value << SCALE_BITS) as i64)
    }

    /// Generates a server key for this client's ciphertexts. For `MultiBit`, that takes about a
    /// second of processor time.
    pub fn server_key(&self) -> ServerKey {
        with_fresh_rng(|rng| self.draw_server_key(rng))
    }

    pub(crate) fn draw_server_key(&self, rng: &mut ChaCha20Rng) -> ServerKey {
        let (params, levels) = (self.params, self.params.switch_levels());
        let [mut switching, mut bootstrapping] = params.key_words().map(|words| vec![0; words]);
        encrypt_each(&mut switching, &self.small, SMALL_NOISE_BITS, rng, |index| {
            self.large[index / levels]
                << (64 - params.switch_base_bits() as usize * (levels - index % levels))
        });
        let large = fourier::values(|j| f64::from(self.large[j] as u32));
        fill_chunks(&mut bootstrapping, 2 * POLYNOMIAL_SIZE, rng, |index, row, rng| {
            let (mask, body) = row.split_at_mut(POLYNOMIAL_SIZE);
            rng.fill(mask);
            body.fill_with(|| noise(rng, LARGE_NOISE_BITS));
            fourier::add_exact_product(body, mask, &large);
            let constant = &mut row[index % 2 * POLYNOMIAL_SIZE];
            *constant = constant
                .wrapping_add(self.selector(index / 2) << (64 - params.bootstrap_base_bits()));
        });
        ServerKey::convert(params, &switching, &bootstrapping)
    }

    /// The bit that an entry of the bootstrapping key encrypts. With classic parameters it is a bit
    /// of the small key. With multi-bit ones, it says whether a group of four key bits equals the
    /// entry's index modulo 16.
    fn selector(&self, entry: usize) -> u64 {
        match self.params {
            Params::Classic => self.small[entry],
            Params::MultiBit => {
                (self.small[entry / 16 * 4..][..4].iter().fold(0, |bits, bit| (bits << 1) | bit)
                    == entry as u64 % 16)
                    .into()
            }
        }
    }
}
