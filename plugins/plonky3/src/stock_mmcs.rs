//! The types of Plonky3's Merkle commitments and proofs, made from a device's digests.

use std::{array, collections::BTreeMap};

use p3_baby_bear::BabyBear;
use p3_commit::Mmcs;
use p3_field::{PackedValue, PrimeCharacteristicRing};
use p3_goldilocks::Goldilocks;
use p3_koala_bear::KoalaBear;
use p3_merkle_tree::{MerkleCap, MerkleTreeMmcs, PrunedMerklePaths};

pub type Digest = [u8; 32];

/// The MMCS types that [`GpuMmcs`](crate::GpuMmcs) can wrap: any `MerkleTreeMmcs` of arity 2.
/// Plonky3's hiding MMCS does not implement this, so it cannot lose its salt by being wrapped.
pub trait StockMmcs<F: Send + Sync + Clone>: Mmcs<F> + Sealed {
    #[doc(hidden)]
    fn height_of_cap(&self) -> usize;
    #[doc(hidden)]
    fn commitment(cap: &[Digest]) -> Self::Commitment;
    #[doc(hidden)]
    fn proof(path: &[Digest]) -> Self::Proof;
    #[doc(hidden)]
    fn multi_proof(siblings: &[Digest]) -> Self::MultiProof;
}

pub trait Sealed {}

impl<P, PW, H, C, const WORDS: usize> Sealed for MerkleTreeMmcs<P, PW, H, C, 2, WORDS> {}

/// The element type of a digest, which is a byte or a field element.
pub trait DigestWord {
    /// Reads a word from its canonical little-endian bytes.
    fn read(bytes: &[u8]) -> Self;
}

impl DigestWord for u8 {
    fn read(bytes: &[u8]) -> Self {
        bytes[0]
    }
}

macro_rules! digest_words {
    ($($field:ty: $from:ident),*) => {$(
        impl DigestWord for $field {
            fn read(bytes: &[u8]) -> Self {
                Self::$from(bytemuck::pod_read_unaligned(bytes))
            }
        }
    )*};
}
digest_words!(BabyBear: from_u32, KoalaBear: from_u32, Goldilocks: from_u64);

fn words<W: DigestWord, const WORDS: usize>(digests: &[Digest]) -> Vec<[W; WORDS]> {
    const { assert!(size_of::<[W; WORDS]>() == size_of::<Digest>(), "a digest must have 32 bytes") };
    let word =
        |digest: &Digest, index| W::read(&digest[index * size_of::<W>()..][..size_of::<W>()]);
    digests.iter().map(|digest| array::from_fn(|index| word(digest, index))).collect()
}

impl<F, P, PW, H, C, const WORDS: usize> StockMmcs<F> for MerkleTreeMmcs<P, PW, H, C, 2, WORDS>
where
    F: Send + Sync + Clone,
    PW: PackedValue<Value: DigestWord>,
    Self: Mmcs<
            F,
            Commitment = MerkleCap<F, [PW::Value; WORDS]>,
            Proof = Vec<[PW::Value; WORDS]>,
            MultiProof = PrunedMerklePaths<PW::Value, WORDS>,
        >,
{
    fn height_of_cap(&self) -> usize {
        self.cap_height()
    }

    fn commitment(cap: &[Digest]) -> Self::Commitment {
        MerkleCap::new(words(cap))
    }

    fn proof(path: &[Digest]) -> Self::Proof {
        words(path)
    }

    fn multi_proof(siblings: &[Digest]) -> Self::MultiProof {
        PrunedMerklePaths { sibling_hashes: words(siblings) }
    }
}

/// The siblings that a verifier cannot compute from the opened leaves: a level at a time from the bottom,
/// and from left to right within each.
pub fn missing_siblings<'a>(paths: impl IntoIterator<Item = (usize, &'a [Digest])>) -> Vec<Digest> {
    let (mut known, mut siblings) = (BTreeMap::from_iter(paths), Vec::new());
    while known.values().any(|path| !path.is_empty()) {
        let alone = known.iter().filter(|&(node, _)| !known.contains_key(&(node ^ 1)));
        siblings.extend(alone.map(|(_, path)| path[0]));
        known = known.into_iter().map(|(node, path)| (node / 2, &path[1..])).collect();
    }
    siblings
}
