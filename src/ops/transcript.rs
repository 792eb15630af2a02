//! The transcript for the Fiat-Shamir transform, built on Merlin.

use ark_bls12_381::Fr;
use ark_ff::PrimeField;
use ark_serialize::CanonicalSerialize;

pub struct Transcript(merlin::Transcript);

/// Serialises the items one after another, with points in compressed form.
pub fn to_bytes<T: CanonicalSerialize>(items: &[T]) -> Vec<u8> {
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    items.iter().for_each(|item| _ = item.serialize_compressed(&mut bytes));
    bytes
}

impl Transcript {
    pub fn new(protocol: &'static [u8]) -> Self {
        Self(merlin::Transcript::new(protocol))
    }

    pub fn absorb<T: CanonicalSerialize>(&mut self, label: &'static [u8], items: &[T]) {
        self.0.append_message(label, &to_bytes(items));
    }

    /// Absorbs the BLAKE3 hash of long data. BLAKE3 runs on all cores, whereas Merlin would use
    /// one.
    pub fn absorb_digest(&mut self, label: &'static [u8], bytes: &[u8]) {
        self.0
            .append_message(label, blake3::Hasher::new().update_rayon(bytes).finalize().as_bytes());
    }

    pub fn challenge(&mut self, label: &'static [u8]) -> Fr {
        let mut bytes = [0; 64];
        self.0.challenge_bytes(label, &mut bytes);
        Fr::from_le_bytes_mod_order(&bytes)
    }

    /// Absorbs a round's message, and returns the round's challenge.
    pub fn round<T: CanonicalSerialize>(&mut self, label: &'static [u8], message: &[T]) -> Fr {
        self.absorb(label, message);
        self.challenge(label)
    }
}
