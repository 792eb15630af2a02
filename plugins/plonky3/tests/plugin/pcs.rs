use fieldbench_plonky3::{DeviceField, Engine, GpuDft, GpuMmcs, GpuPcs};
use p3_baby_bear::BabyBear;
use p3_blake3::Blake3;
use p3_challenger::{DuplexChallenger, HashChallenger, SerializingChallenger32};
use p3_commit::{ExtensionMmcs, OpeningRequest, UnivariateStarkPcs};
use p3_dft::Radix2Dit;
use p3_field::{
    ExtensionField, coset::TwoAdicMultiplicativeCoset, extension::BinomialExtensionField,
};
use p3_fri::{FriParameters, HidingFriPcs, TwoAdicFriPcs};
use p3_goldilocks::{Goldilocks, default_goldilocks_poseidon2_12};
use p3_matrix::Matrix;
use p3_merkle_tree::{MerkleTreeHidingMmcs, MerkleTreeMmcs};
use p3_symmetric::{
    CompressionFunctionFromHasher, PaddingFreeSponge, SerializingHasher, TruncatedPermutation,
};
use rand::{SeedableRng, rngs::StdRng};

use crate::{bytes, engine, random_matrix};

/// Each matrix has its rows, its columns and the number of points at which it is opened.
const ROUNDS: [&[(usize, usize, usize)]; 2] =
    [&[(32, 3, 2), (64, 300, 1), (32, 9, 3)], &[(16, 1, 1), (64, 2, 0)]];

fn parameters<M>(mmcs: M) -> FriParameters<M> {
    FriParameters {
        log_blowup: 2,
        log_final_poly_len: 1,
        max_log_arity: 2,
        num_queries: 11,
        batch_proof_of_work_bits: 0,
        commit_proof_of_work_bits: 0,
        query_proof_of_work_bits: 0,
        mmcs,
    }
}

/// All that the scheme gives for those matrices: commitments, values on other cosets, and the opening.
fn transcript<F: DeviceField, E: ExtensionField<F>, C, P>(
    pcs: &P,
    mut challenger: C,
) -> Vec<Vec<u8>>
where
    P: UnivariateStarkPcs<E, C, Domain = TwoAdicMultiplicativeCoset<F>>,
{
    let coset =
        |shift, rows: usize| TwoAdicMultiplicativeCoset::new(shift, rows.ilog2() as usize).unwrap();
    let commit = |round: &[(usize, usize, usize)]| {
        let domain =
            |rows: usize, columns| coset(F::from_usize(columns), rows << usize::from(P::ZK));
        pcs.commit(
            round
                .iter()
                .map(|&(rows, columns, _)| (domain(rows, columns), random_matrix(rows, columns))),
        )
        .unwrap()
    };
    let committed = ROUNDS.map(commit);
    let mut seen = Vec::from_iter(committed.iter().map(|(cap, _)| bytes(cap)));
    for domain in [coset(F::GENERATOR, 64), coset(F::GENERATOR, 512), coset(F::TWO, 64)] {
        seen.push(bytes(
            &pcs.get_evaluations_on_domain(&committed[0].1, 2, domain).to_row_major_matrix(),
        ));
    }
    let points = E::reconstitute_from_base(random_matrix::<F>(3, E::DIMENSION).values);
    let requests = committed.iter().zip(ROUNDS).map(|((_, prover_data), round)| {
        // Plonky3's hiding scheme needs a point for each matrix.
        let points =
            round.iter().map(|&(.., count)| points[..count.max(P::ZK.into())].to_vec()).collect();
        OpeningRequest { prover_data, points }
    });
    seen.push(bytes(
        &pcs.open_with_preprocessing(requests.collect(), &mut challenger, None).unwrap(),
    ));
    seen
}

fn compare_in_goldilocks(engine: &Engine) {
    type E = BinomialExtensionField<Goldilocks, 2>;
    let permutation = default_goldilocks_poseidon2_12();
    let hash = PaddingFreeSponge::<_, 12, 8, 4>::new(permutation.clone());
    let compress = TruncatedPermutation::<_, 2, 4, 12>::new(permutation.clone());
    let mmcs = MerkleTreeMmcs::<Goldilocks, Goldilocks, _, _, 2, 4>::new(hash, compress, 2);
    let challenger = DuplexChallenger::<Goldilocks, _, 12, 8>::new(permutation);
    let stock = TwoAdicFriPcs::new(
        Radix2Dit::default(),
        mmcs.clone(),
        parameters(ExtensionMmcs::<_, E, _>::new(mmcs.clone())),
    );
    let mmcs = GpuMmcs::new(engine, mmcs).unwrap();
    let ours = GpuPcs::<Goldilocks, E, _>::new(mmcs.clone(), parameters(mmcs));
    assert!(
        transcript::<_, E, _, _>(&ours, challenger.clone())
            == transcript::<_, E, _, _>(&stock, challenger)
    );
}

#[test]
fn mixed_heights_caps_and_high_arity_give_plonky3s_opening() {
    compare_in_goldilocks(&engine());
}

#[test]
fn a_commitment_in_parts_gives_plonky3s_opening() {
    let engine = engine();
    // The widest extension has 600 KiB.
    engine.set_memory_limit(256 << 10);
    compare_in_goldilocks(&engine);
}

type Quartic = BinomialExtensionField<BabyBear, 4>;
type Compress = CompressionFunctionFromHasher<Blake3, 2, 32>;

fn byte_challenger() -> SerializingChallenger32<BabyBear, HashChallenger<u8, Blake3, 32>> {
    SerializingChallenger32::from_hasher(Vec::new(), Blake3)
}

#[test]
fn blake3_gives_plonky3s_opening() {
    let mmcs = MerkleTreeMmcs::<BabyBear, u8, _, _, 2, 32>::new(
        SerializingHasher::new(Blake3),
        Compress::new(Blake3),
        0,
    );
    let stock = TwoAdicFriPcs::new(
        Radix2Dit::default(),
        mmcs.clone(),
        parameters(ExtensionMmcs::<_, Quartic, _>::new(mmcs.clone())),
    );
    let mmcs = GpuMmcs::new(&engine(), mmcs).unwrap();
    let ours = GpuPcs::<BabyBear, Quartic, _>::new(mmcs.clone(), parameters(mmcs));
    assert!(
        transcript::<_, Quartic, _, _>(&ours, byte_challenger())
            == transcript::<_, Quartic, _, _>(&stock, byte_challenger())
    );
}

#[test]
fn the_hiding_scheme_keeps_its_randomness_with_our_dft() {
    fn hiding(dft: impl p3_dft::TwoAdicSubgroupDft<BabyBear>, seed: u64) -> Vec<Vec<u8>> {
        let rng = || StdRng::seed_from_u64(seed);
        let mmcs = || {
            MerkleTreeHidingMmcs::<BabyBear, u8, _, _, _, 2, 32, 4>::new(
                SerializingHasher::new(Blake3),
                Compress::new(Blake3),
                0,
                rng(),
            )
        };
        let fri = FriParameters {
            num_queries: 1,
            ..parameters(ExtensionMmcs::<_, Quartic, _>::new(mmcs()))
        };
        transcript::<_, Quartic, _, _>(
            &HidingFriPcs::new(dft, mmcs(), fri, 4, rng()),
            byte_challenger(),
        )
    }
    let dft = GpuDft::new(&engine());
    let ours = hiding(dft.clone(), 1);
    assert!(ours == hiding(Radix2Dit::default(), 1));
    assert!(ours.iter().zip(hiding(dft, 2)).all(|(one, other)| *one != other));
}
