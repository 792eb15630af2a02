//! The hook for the commitment to the constraint composition polynomial.

use std::marker::PhantomData;

use fieldbench::Engine;
use winter_air::{PartitionOptions, proof::Queries};
use winter_prover::{
    CompositionPoly, CompositionPolyTrace, ConstraintCommitment, StarkDomain,
    crypto::MerkleTree,
    math::{FieldElement, fields::f64::BaseElement},
};

use crate::{
    DeviceHasher, or_panic,
    segment::{commit_coefficients, or_on_host},
    tree::Tree,
};

/// Takes the place of Winterfell's `DefaultConstraintCommitment`. Only the queried rows of its
/// extension come back from the device.
///
/// # Panics
///
/// `new` and `query` panic if the device fails.
pub struct DeviceConstraintCommitment<E, H: DeviceHasher> {
    tree: Tree<H>,
    field: PhantomData<E>,
}

impl<E: FieldElement<BaseField = BaseElement>, H: DeviceHasher> DeviceConstraintCommitment<E, H> {
    /// Commits to the constraint composition polynomial. Call it from
    /// `Prover::build_constraint_commitment` with that method's arguments, and return its result.
    pub fn new(
        engine: &Engine,
        evaluations: CompositionPolyTrace<E>,
        columns: usize,
        domain: &StarkDomain<BaseElement>,
        partitions: PartitionOptions,
    ) -> (Self, CompositionPoly<E>) {
        // This interpolates on the host, but the type has no other constructor.
        let polynomial = CompositionPoly::new(evaluations, domain, columns);
        let tree = or_on_host(engine, |engine| {
            commit_coefficients(engine, polynomial.data(), domain, partitions)
        });
        let tree = or_panic(tree, "commit to the constraints");
        (Self { tree, field: PhantomData }, polynomial)
    }
}

impl<E: FieldElement<BaseField = BaseElement>, H: DeviceHasher> ConstraintCommitment<E>
    for DeviceConstraintCommitment<E, H>
{
    type HashFn = H;
    type VC = MerkleTree<H>;

    fn commitment(&self) -> H::Digest {
        self.tree.root()
    }

    fn query(self, positions: &[usize]) -> Queries {
        or_panic(self.tree.query::<E>(positions), "open the constraints")
    }
}
