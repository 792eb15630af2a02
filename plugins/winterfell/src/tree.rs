//! A commitment to the rows of an extension, with Winterfell's leaves, digests and queries.

use fieldbench::{
    Convention, Result,
    field::Goldilocks,
    merkle::{Commitment, Config, Form},
};
use rayon::prelude::*;
use winter_air::{PartitionOptions, proof::Queries};
use winter_prover::{
    Deserializable,
    crypto::{BatchMerkleProof, MerkleTree},
    math::{FieldElement, fields::f64::BaseElement},
};

use crate::{DeviceHasher, layout::as_elements};

/// How a row becomes a leaf.
#[derive(Clone, Copy, PartialEq)]
pub enum Leaf {
    /// The leaf is the row's digest.
    Whole,
    /// The leaf merges the digests of partitions of this many words.
    Partitions(usize),
    /// A partition is longer than the row, and Winterfell still merges its one digest.
    LonePartition,
}

impl Leaf {
    /// For rows of that many elements of `E`, in which Winterfell also counts a partition's size.
    pub fn new<E: FieldElement>(options: PartitionOptions, columns: usize) -> Self {
        match options.partition_size::<E>(columns) {
            size if size < columns => Self::Partitions(size * E::EXTENSION_DEGREE),
            size if size == columns => Self::Whole,
            _ => Self::LonePartition,
        }
    }

    pub fn config<H: DeviceHasher>(self) -> Config {
        let config = Config::new(Convention::Winterfell, H::HASH).with_form(Form::Montgomery);
        match self {
            Self::Partitions(words) => config.with_partition_size(words),
            Self::Whole | Self::LonePartition => config,
        }
    }
}

pub struct Tree<H: DeviceHasher> {
    commitment: Commitment<Goldilocks>,
    root: H::Digest,
    /// Replaces the commitment's own tree for a lone partition, which fieldbench does not merge.
    on_host: Option<MerkleTree<H>>,
}

impl<H: DeviceHasher> Tree<H> {
    /// Waits for a commitment that was made with `leaf.config()`.
    pub fn new(commitment: Commitment<Goldilocks>, leaf: Leaf) -> Result<Self> {
        if leaf != Leaf::LonePartition {
            return Ok(Self { root: digest::<H>(&commitment.root()?), commitment, on_host: None });
        }
        let rows = commitment.cap(commitment.leaves().ilog2() as usize)?;
        let leaves = rows.par_iter().map(|row| H::merge_many(&[digest::<H>(row)])).collect();
        let tree = MerkleTree::new(leaves).expect("an extension has a power of two of rows");
        Ok(Self { commitment, root: *tree.root(), on_host: Some(tree) })
    }

    pub fn root(&self) -> H::Digest {
        self.root
    }

    pub fn commitment(&self) -> &Commitment<Goldilocks> {
        &self.commitment
    }

    /// The rows at these positions as elements of `E`, and the proof of them all.
    pub fn query<E: FieldElement<BaseField = BaseElement>>(
        &self,
        positions: &[usize],
    ) -> Result<Queries> {
        let openings = self.commitment.open(positions)?;
        let paths =
            openings.iter().zip(positions).map(|(opening, &position)| match &self.on_host {
                Some(tree) => tree.prove(position).expect("both trees have the same positions"),
                None => {
                    (digest::<H>(&opening.leaf), opening.path.iter().map(digest::<H>).collect())
                }
            });
        let proof = BatchMerkleProof::from_single_proofs(&Vec::from_iter(paths), positions);
        let rows = openings.iter().map(|opening| as_elements(&opening.rows[0]).to_vec());
        Ok(Queries::new::<H, E, MerkleTree<H>>(proof, rows.collect()))
    }
}

fn digest<H: DeviceHasher>(bytes: &[u8; 32]) -> H::Digest {
    H::Digest::read_from_bytes(bytes).expect("any 32 bytes are a digest of either hash")
}
