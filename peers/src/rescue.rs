//! The three hashes that fieldbench's binary checks against a model of its own.

use fieldbench::rescue::{Digest, Hash, MODULUS, State};
use miden_crypto::{
    Felt,
    hash::{rpo::Rpo256, rpx::Rpx256},
};
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use winter_crypto_dense::{ElementHasher, hashers::Rp64_256};
use winter_math_dense::{StarkField, fields::f64::BaseElement};

pub const HASHES: [Hash; 3] = [Hash::Rp64Dense, Hash::Rpo, Hash::Rpx];

pub fn random_elements(count: usize) -> Vec<u64> {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    (0..count).map(|_| rng.random_range(0..MODULUS)).collect()
}

pub fn permute(hash: Hash, state: State) -> State {
    if hash == Hash::Rp64Dense {
        let mut state = state.map(BaseElement::new);
        Rp64_256::apply_permutation(&mut state);
        return state.map(|element| element.as_int());
    }
    let mut state = state.map(Felt::new_unchecked);
    match hash {
        Hash::Rpo => Rpo256::apply_permutation(&mut state),
        _ => Rpx256::apply_permutation(&mut state),
    }
    state.map(|element| element.as_canonical_u64())
}

pub fn digest(hash: Hash, elements: &[u64]) -> Digest {
    if hash == Hash::Rp64Dense {
        let elements: Vec<_> = elements.iter().copied().map(BaseElement::new).collect();
        let digest = Rp64_256::hash_elements(&elements);
        return std::array::from_fn(|i| digest.as_elements()[i].as_int());
    }
    let elements: Vec<_> = elements.iter().copied().map(Felt::new_unchecked).collect();
    let digest = match hash {
        Hash::Rpo => Rpo256::hash_elements(&elements),
        _ => Rpx256::hash_elements(&elements),
    };
    std::array::from_fn(|i| digest[i].as_canonical_u64())
}

/// The inner levels from the root down. They are built one at a time, on all cores.
pub fn levels(hash: Hash, leaves: &[Digest]) -> Vec<Vec<Digest>> {
    let parents: Vec<_> =
        leaves.par_chunks(2).map(|pair| digest(hash, pair.as_flattened())).collect();
    let mut above = if parents.len() == 1 { Vec::new() } else { levels(hash, &parents) };
    above.push(parents);
    above
}

pub fn root(hash: Hash, leaves: &[Digest]) -> Digest {
    levels(hash, leaves)[0][0]
}
