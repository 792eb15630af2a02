//! Merkle trees. A [`MerkleTree`] has Rescue digests as its leaves, which are not hashed first. A
//! [`Commitment`] is a tree over the rows of matrices, with any [`Hash`](enum@Hash), as a prover builds it.

mod commitment;
pub mod device;
pub(crate) mod nodes;
pub(crate) mod rows;

use bytemuck::cast_slice;
pub use commitment::{Commitment, Config, Opening, Shape};
use nodes::MerkleNodes;

pub use super::hash::{Form, Hash};
use super::{
    field::{Field, PrimeField},
    hash::Hasher,
    rescue::{self, Digest},
};
use crate::{
    DeviceMatrix, Engine, Error, Result,
    runtime::{Output, Tuning, count_rows},
};

/// Hashes the rows of row-major matrices, and builds a Merkle tree over them. Each matrix is given
/// as its elements and its number of columns. Their heights must be powers of two. Only Plonky3's
/// convention accepts more than one matrix.
///
/// If the device has no room for them, the rows are hashed in parts, and the commitment keeps a
/// copy of the matrices on the host.
pub fn commit<F: PrimeField>(
    engine: &Engine,
    config: &Config,
    matrices: &[(&[F::Element], usize)],
) -> Result<Commitment<F>> {
    matrices
        .iter()
        .try_for_each(|&(elements, columns)| count_rows(elements.len(), columns).map(drop))?;
    let on_device = || {
        let uploads = matrices
            .iter()
            .map(|&(elements, columns)| DeviceMatrix::upload(engine, elements, columns));
        device::commit(engine, config, &Vec::from_iter(&uploads.collect::<Result<Vec<_>>>()?))
    };
    match on_device() {
        Err(error) if error.is_lack_of_memory() => {
            let copies = matrices.iter().map(|&(elements, columns)| (elements.to_vec(), columns));
            Commitment::in_parts(engine, config, copies.collect())
        }
        outcome => outcome,
    }
}

/// A Merkle tree of Rescue digests, in the host's memory. It borrows its leaves.
#[derive(Clone, Debug)]
pub struct MerkleTree<'a> {
    leaves: &'a [Digest],
    nodes: Vec<Digest>,
}

impl<'a> MerkleTree<'a> {
    /// Computes the tree's inner nodes on the engine's device. The number of leaves must be a power
    /// of two, from 2, and their elements must be below the Goldilocks modulus.
    pub fn build(engine: &Engine, hash: rescue::Hash, leaves: &'a [Digest]) -> Result<Self> {
        let operation = MerkleNodes::new(Hasher::rescue(hash), leaves.len() as u64)?;
        let input =
            Field::Goldilocks.input(cast_slice(leaves), |index| format!("leaf {}", index / 4));
        Ok(Self { leaves, nodes: engine.run(&operation, &[input], &Output::copy())? })
    }

    /// Like [`build`](Self::build), but with these settings. See [`Engine::with_tuning`].
    pub fn build_with(
        engine: &Engine,
        hash: rescue::Hash,
        leaves: &'a [Digest],
        tuning: &Tuning,
    ) -> Result<Self> {
        Self::build(&engine.with_tuning(tuning.clone()), hash, leaves)
    }

    /// The digest at the top of the tree.
    pub fn root(&self) -> Digest {
        self.nodes[0]
    }

    /// The leaves that it was built over.
    pub fn leaves(&self) -> &'a [Digest] {
        self.leaves
    }

    /// The inner nodes, a level at a time from the root: the children of `i` are `2i + 1` and
    /// `2i + 2`.
    pub fn nodes(&self) -> &[Digest] {
        &self.nodes
    }

    /// The authentication path of a leaf: its sibling, and then the sibling of each ancestor, from
    /// the bottom up.
    pub fn path(&self, leaf: usize) -> Result<Vec<Digest>> {
        let count = self.leaves.len();
        if leaf >= count {
            return Err(Error::Input(format!("there is no leaf {leaf} among {count}")));
        }
        let ancestors = (1..count.ilog2()).map(|height| (count + leaf) >> height);
        let siblings = ancestors.map(|heap_index| self.nodes[(heap_index ^ 1) - 1]);
        Ok(std::iter::once(self.leaves[leaf ^ 1]).chain(siblings).collect())
    }
}

/// Takes the tree's inner nodes, so that a tree can be passed to [`Engine::recycle`].
impl From<MerkleTree<'_>> for Vec<Digest> {
    fn from(tree: MerkleTree<'_>) -> Self {
        tree.nodes
    }
}
