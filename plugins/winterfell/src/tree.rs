//! A commitment to the rows of an extension, with Winterfell's leaves, digests and queries.

use fieldbench::{
    Convention, Result,
    field::Goldilocks,
    merkle::{Commitment, Config, Form},
};
use winter_air::{PartitionOptions, proof::Queries};
use winter_prover::{
    Deserializable,
    crypto::{BatchMerkleProof, MerkleTree},
    math::{FieldElement, fields::f64::BaseElement},
};

use crate::{DeviceHasher, layout::as_elements};

/// The config for rows of `columns` elements of `E`. Winterfell counts a partition's size in such
/// elements, and fieldbench in base elements.
pub fn config<E: FieldElement, H: DeviceHasher>(
    options: PartitionOptions,
    columns: usize,
) -> Config {
    let config = Config::new(Convention::Winterfell, H::HASH).with_form(Form::Montgomery);
    config.with_partition_size(options.partition_size::<E>(columns) * E::EXTENSION_DEGREE)
}

pub struct Tree<H: DeviceHasher> {
    commitment: Commitment<Goldilocks>,
    root: H::Digest,
}

impl<H: DeviceHasher> Tree<H> {
    /// Waits for the commitment.
    pub fn new(commitment: Commitment<Goldilocks>) -> Result<Self> {
        Ok(Self { root: digest::<H>(&commitment.root()?), commitment })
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
        let paths = openings.iter().map(|opening| {
            (digest::<H>(&opening.leaf), opening.path.iter().map(digest::<H>).collect())
        });
        let proof = BatchMerkleProof::from_single_proofs(&Vec::from_iter(paths), positions);
        let rows = openings.iter().map(|opening| as_elements(&opening.rows[0]).to_vec());
        Ok(Queries::new::<H, E, MerkleTree<H>>(proof, rows.collect()))
    }
}

fn digest<H: DeviceHasher>(bytes: &[u8; 32]) -> H::Digest {
    H::Digest::read_from_bytes(bytes).expect("any 32 bytes are a digest of either hash")
}
