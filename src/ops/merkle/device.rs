//! Merkle trees over leaves that stay on the device.

use super::{Commitment, Config, nodes::MerkleNodes};
use crate::{
    DeviceBuffer, DeviceMatrix, Engine, Error, Result,
    ops::{
        field::{Goldilocks, PrimeField},
        hash::Hasher,
        rescue::{DIGEST_ELEMENTS, Hash},
    },
};

/// Queues the inner nodes of the tree whose leaves are the rows, of 4 elements each. The nodes come in
/// the order of [`MerkleTree::nodes`](super::MerkleTree::nodes), so row 0 is the root.
pub fn build(
    engine: &Engine,
    hash: Hash,
    leaves: &DeviceMatrix<Goldilocks>,
) -> Result<DeviceMatrix<Goldilocks>> {
    if leaves.columns() != DIGEST_ELEMENTS {
        return Err(Error::Input(format!(
            "a leaf has {DIGEST_ELEMENTS} elements, not {}",
            leaves.columns()
        )));
    }
    let nodes = engine.enqueue(
        &MerkleNodes::new(Hasher::rescue(hash), leaves.rows() as u64)?,
        &[leaves.storage(engine)?],
    )?;
    DeviceBuffer::new(engine, nodes).into_matrix(DIGEST_ELEMENTS)
}

/// Queues the hashing of the matrices' rows, and the Merkle tree over them. Their heights must be
/// powers of two. Only Plonky3's convention accepts more than one matrix.
pub fn commit<F: PrimeField>(
    engine: &Engine,
    config: &Config,
    matrices: &[&DeviceMatrix<F>],
) -> Result<Commitment<F>> {
    Commitment::on_device(engine, config, matrices)
}
