//! Two provers that differ only in their commitments, and the stock verifier.

use std::marker::PhantomData;

use fieldbench_winterfell::{DeviceConstraintCommitment, DeviceHasher, DeviceTraceLde, Engine};
use winterfell::{
    AcceptableOptions, AuxRandElements, BatchingMethod, CompositionPoly, CompositionPolyTrace,
    ConstraintCompositionCoefficients, DefaultConstraintCommitment, DefaultConstraintEvaluator,
    DefaultTraceLde, FieldExtension, PartitionOptions, Proof, ProofOptions, Prover, StarkDomain,
    TraceInfo, TracePolyTable, VerifierError,
    crypto::{DefaultRandomCoin, MerkleTree},
    math::{FieldElement, fields::f64::BaseElement},
    matrix::ColMatrix,
};

use super::{
    air::{MixAir, MixTrace},
    coin::{GRINDING_BITS, LeastNonceCoin},
};

pub fn options(extension: FieldExtension, blowup: usize) -> ProofOptions {
    let batching = BatchingMethod::Linear;
    ProofOptions::new(27, blowup, GRINDING_BITS, extension, 4, 7, batching, batching)
}

pub fn verify<H: DeviceHasher>(proof: Proof, result: BaseElement) -> Result<(), VerifierError> {
    let any = AcceptableOptions::MinConjecturedSecurity(0);
    winterfell::verify::<MixAir, H, DefaultRandomCoin<H>, MerkleTree<H>>(proof, result, &any)
}

pub struct StockProver<H> {
    options: ProofOptions,
    hash: PhantomData<H>,
}

pub struct DeviceProver<H> {
    engine: Engine,
    options: ProofOptions,
    hash: PhantomData<H>,
}

pub fn provers<H>(engine: &Engine, options: &ProofOptions) -> (StockProver<H>, DeviceProver<H>) {
    (
        StockProver { options: options.clone(), hash: PhantomData },
        DeviceProver { engine: engine.clone(), options: options.clone(), hash: PhantomData },
    )
}

macro_rules! shared_items {
    () => {
        type BaseField = BaseElement;
        type Air = MixAir;
        type Trace = MixTrace;
        type HashFn = H;
        type VC = MerkleTree<H>;
        type RandomCoin = LeastNonceCoin<H>;
        type ConstraintEvaluator<'a, E: FieldElement<BaseField = BaseElement>> =
            DefaultConstraintEvaluator<'a, MixAir, E>;

        fn get_pub_inputs(&self, trace: &MixTrace) -> BaseElement {
            trace.result()
        }

        fn options(&self) -> &ProofOptions {
            &self.options
        }

        fn new_evaluator<'a, E: FieldElement<BaseField = BaseElement>>(
            &self,
            air: &'a MixAir,
            challenges: Option<AuxRandElements<E>>,
            weights: ConstraintCompositionCoefficients<E>,
        ) -> Self::ConstraintEvaluator<'a, E> {
            DefaultConstraintEvaluator::new(air, challenges, weights)
        }

        fn build_aux_trace<E: FieldElement<BaseField = BaseElement>>(
            &self,
            trace: &MixTrace,
            challenges: &AuxRandElements<E>,
        ) -> ColMatrix<E> {
            trace.aux_segment(challenges.rand_elements())
        }
    };
}

impl<H: DeviceHasher + Sync> Prover for StockProver<H> {
    shared_items!();

    type TraceLde<E: FieldElement<BaseField = BaseElement>> = DefaultTraceLde<E, H, Self::VC>;
    type ConstraintCommitment<E: FieldElement<BaseField = BaseElement>> =
        DefaultConstraintCommitment<E, H, Self::VC>;

    fn new_trace_lde<E: FieldElement<BaseField = BaseElement>>(
        &self,
        info: &TraceInfo,
        trace: &ColMatrix<BaseElement>,
        domain: &StarkDomain<BaseElement>,
        partitions: PartitionOptions,
    ) -> (Self::TraceLde<E>, TracePolyTable<E>) {
        DefaultTraceLde::new(info, trace, domain, partitions)
    }

    fn build_constraint_commitment<E: FieldElement<BaseField = BaseElement>>(
        &self,
        evaluations: CompositionPolyTrace<E>,
        columns: usize,
        domain: &StarkDomain<BaseElement>,
        partitions: PartitionOptions,
    ) -> (Self::ConstraintCommitment<E>, CompositionPoly<E>) {
        DefaultConstraintCommitment::new(evaluations, columns, domain, partitions)
    }
}

impl<H: DeviceHasher> Prover for DeviceProver<H> {
    shared_items!();

    type TraceLde<E: FieldElement<BaseField = BaseElement>> = DeviceTraceLde<E, H>;
    type ConstraintCommitment<E: FieldElement<BaseField = BaseElement>> =
        DeviceConstraintCommitment<E, H>;

    fn new_trace_lde<E: FieldElement<BaseField = BaseElement>>(
        &self,
        info: &TraceInfo,
        trace: &ColMatrix<BaseElement>,
        domain: &StarkDomain<BaseElement>,
        partitions: PartitionOptions,
    ) -> (Self::TraceLde<E>, TracePolyTable<E>) {
        DeviceTraceLde::new(&self.engine, info, trace, domain, partitions)
    }

    fn build_constraint_commitment<E: FieldElement<BaseField = BaseElement>>(
        &self,
        evaluations: CompositionPolyTrace<E>,
        columns: usize,
        domain: &StarkDomain<BaseElement>,
        partitions: PartitionOptions,
    ) -> (Self::ConstraintCommitment<E>, CompositionPoly<E>) {
        DeviceConstraintCommitment::new(&self.engine, evaluations, columns, domain, partitions)
    }
}
