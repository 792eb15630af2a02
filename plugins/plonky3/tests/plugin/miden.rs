use fieldbench::{
    Convention,
    field::Goldilocks,
    lde::Domain,
    merkle::{Config, Hash},
    trace,
};
use fieldbench_plonky3::GpuDft;
use miden_lifted_stark::{
    GenericStarkConfig, ProverInstance, VerifierInstance,
    air::{ProverStatement, Statement},
    lmcs::{Lmcs as _, LmcsTree},
    testing::{
        airs::miden::{DummyMidenAir, generate_dummy_trace},
        canonical_domain,
        configs::goldilocks_poseidon2::{
            Compress, Felt, Lmcs, QuadFelt, Sponge, TestMultiAir, test_challenger, test_config,
            test_lmcs,
        },
        params::TEST_PCS_PARAMS,
    },
};
use p3_dft::{Radix2DitParallel, TwoAdicSubgroupDft};
use p3_field::PrimeField64;
use p3_goldilocks::default_goldilocks_poseidon2_12;
use rand::{SeedableRng, rngs::StdRng};

use crate::{bytes, engine, random_matrix};

#[test]
fn midens_verifier_accepts_a_proof_made_with_our_dft() {
    let ours = GenericStarkConfig::<Felt, QuadFelt, _, _, _>::new(
        TEST_PCS_PARAMS,
        test_lmcs(),
        GpuDft::new(&engine()),
        test_challenger(),
    );
    let statement =
        Statement::new(TestMultiAir::new(vec![DummyMidenAir::new(12, 2)]), Vec::new(), Vec::new())
            .unwrap();
    let trace = generate_dummy_trace(12, 6, &mut StdRng::seed_from_u64(1));
    let prover =
        ProverInstance::new(&ours, ProverStatement::new(statement, vec![trace]).unwrap(), None)
            .unwrap();
    let (output, statement) = prover.prove(test_challenger()).unwrap();
    let (stock, proof) = (test_config(), postcard::from_bytes(&bytes(&output.proof)).unwrap());
    let digest =
        VerifierInstance::new(&stock, &statement, None).unwrap().verify(&proof, test_challenger());
    assert_eq!(digest.unwrap(), output.digest);
}

#[test]
fn our_root_equals_that_of_midens_tree() {
    let permutation = default_goldilocks_poseidon2_12();
    let lmcs = Lmcs::new(Sponge::new(permutation.clone()), Compress::new(permutation));
    let (matrix, shift) =
        (random_matrix::<Felt>(64, 21), canonical_domain::<Felt>(6, 3).lde_shift());
    let elements = Vec::from_iter(matrix.values.iter().map(PrimeField64::as_canonical_u64));
    let root: [Felt; 4] = lmcs
        .build_aligned_tree(vec![Radix2DitParallel::default().coset_lde_batch(matrix, 3, shift)])
        .root()
        .into();

    let matrix = trace::Matrix {
        elements: &elements,
        columns: 21,
        domain: Domain::new(Convention::Miden, 8),
    };
    let ours = trace::commit::<Goldilocks>(
        &engine(),
        &Config::new(Convention::Miden, Hash::Poseidon2),
        &[matrix],
    )
    .unwrap();
    assert_eq!(
        ours.root().unwrap(),
        root.map(|element| element.as_canonical_u64().to_le_bytes()).as_flattened()
    );
}
