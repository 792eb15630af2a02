//! The parts of a KoalaBear config, as Plonky3's own examples choose them.

use fieldbench_plonky3::{Engine, GpuMmcs, GpuPcs};
use p3_challenger::DuplexChallenger;
use p3_commit::ExtensionMmcs;
use p3_dft::Radix2DitParallel;
use p3_field::{Field, extension::BinomialExtensionField};
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_koala_bear::{
    KoalaBear, Poseidon2KoalaBear, default_koalabear_poseidon2_16, default_koalabear_poseidon2_24,
};
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use p3_uni_stark::StarkConfig;

pub type Val = KoalaBear;
pub type Challenge = BinomialExtensionField<Val, 4>;
pub type Challenger = DuplexChallenger<Val, Poseidon2KoalaBear<16>, 16, 8>;
type Packing = <Val as Field>::Packing;
type Hash = PaddingFreeSponge<Poseidon2KoalaBear<24>, 24, 16, 8>;
type Compress = TruncatedPermutation<Poseidon2KoalaBear<16>, 2, 8, 16>;
type Mmcs = MerkleTreeMmcs<Packing, Packing, Hash, Compress, 2, 8>;
type StockPcs =
    TwoAdicFriPcs<Val, Radix2DitParallel<Val>, Mmcs, ExtensionMmcs<Val, Challenge, Mmcs>>;
pub type StockConfig = StarkConfig<StockPcs, Challenge, Challenger>;
pub type GpuConfig = StarkConfig<GpuPcs<Val, Challenge, Mmcs>, Challenge, Challenger>;

/// The stock config and ours. Proofs of work are searched in parallel, so only proofs without them repeat.
pub fn configs(engine: &Engine, query_proof_of_work_bits: usize) -> (StockConfig, GpuConfig) {
    let compress = Compress::new(default_koalabear_poseidon2_16());
    let mmcs = Mmcs::new(Hash::new(default_koalabear_poseidon2_24()), compress, 0);
    let challenger = Challenger::new(default_koalabear_poseidon2_16());

    let fri = FriParameters::new_benchmark(ExtensionMmcs::new(mmcs.clone()));
    let stock = StockPcs::new(
        Radix2DitParallel::default(),
        mmcs.clone(),
        FriParameters { query_proof_of_work_bits, ..fri },
    );

    let mmcs = GpuMmcs::new(engine, mmcs).expect("the hash has a kernel");
    let fri = FriParameters::new_benchmark(mmcs.clone());
    let ours = GpuPcs::new(mmcs, FriParameters { query_proof_of_work_bits, ..fri });
    (StarkConfig::new(stock, challenger.clone()), StarkConfig::new(ours, challenger))
}
