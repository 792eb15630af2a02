//! Rescue-Prime hashes (Szepieniec, Ashur and Dhooghe, 2020) over Goldilocks.
//!
//! Elements are canonical: below [`MODULUS`].

pub(crate) mod calls;
pub mod device;
pub(crate) mod instance;
pub(crate) mod reference;

use calls::call_each;
pub(crate) use calls::{HashBatch, Op};
pub use instance::Hash;

use crate::{Engine, Error, Result};

/// The Goldilocks prime, 2^64 - 2^32 + 1.
pub const MODULUS: u64 = 0xffff_ffff_0000_0001;

pub(crate) const DIGEST_ELEMENTS: usize = 4;

/// A hash's output, as canonical Goldilocks elements.
pub type Digest = [u64; DIGEST_ELEMENTS];
/// The permutation's input and output, as canonical Goldilocks elements.
pub type State = [u64; 12];

/// Applies the hash's permutation to each state.
pub fn permute(engine: &Engine, hash: Hash, states: &[State]) -> Result<Vec<State>> {
    call_each(engine, (hash, Op::Permute), (states.as_flattened(), 12))
}

/// Hashes each pair of digests into one.
pub fn merge(engine: &Engine, hash: Hash, pairs: &[[Digest; 2]]) -> Result<Vec<Digest>> {
    call_each(engine, (hash, Op::Merge), (pairs.as_flattened().as_flattened(), 8))
}

/// Cuts the elements into messages of `length` elements, and hashes each.
pub fn hash(engine: &Engine, hash: Hash, elements: &[u64], length: usize) -> Result<Vec<Digest>> {
    if length == 0 || !elements.len().is_multiple_of(length) {
        let count = elements.len();
        return Err(Error::Input(format!(
            "{count} elements do not divide into records of {length}"
        )));
    }
    call_each(engine, (hash, Op::Hash), (elements, length))
}
