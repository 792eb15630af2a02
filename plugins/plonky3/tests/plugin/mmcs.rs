use fieldbench_plonky3::{Error, GpuMmcs};
use p3_baby_bear::{BabyBear as F, Poseidon2BabyBear, default_babybear_poseidon2_16};
use p3_commit::Mmcs;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{bytes, engine, random_matrix};

type Permutation = Poseidon2BabyBear<16>;
type Stock = MerkleTreeMmcs<
    F,
    F,
    PaddingFreeSponge<Permutation, 16, 8, 8>,
    TruncatedPermutation<Permutation, 2, 8, 16>,
    2,
    8,
>;

fn stock(for_rows: Permutation, for_nodes: Permutation, cap_height: usize) -> Stock {
    Stock::new(PaddingFreeSponge::new(for_rows), TruncatedPermutation::new(for_nodes), cap_height)
}

#[test]
fn commitments_and_openings_equal_plonky3s_for_random_shapes() {
    let (engine, mut rng) = (engine(), StdRng::seed_from_u64(1));
    for case in 0..40 {
        let stock =
            stock(default_babybear_poseidon2_16(), default_babybear_poseidon2_16(), case % 3);
        let ours = GpuMmcs::new(&engine, stock.clone()).unwrap();
        let shapes = (0..rng.random_range(1..6))
            .map(|_| (1 << rng.random_range(case % 3..6), rng.random_range(1..20)));
        let shapes = match case {
            1 => vec![(1, 9)],
            2 => vec![(13, 4), (7, 9)],
            _ => Vec::from_iter(shapes),
        };
        let matrices =
            Vec::from_iter(shapes.iter().map(|&(rows, columns)| random_matrix::<F>(rows, columns)));
        let ((cap, data), (stock_cap, stock_data)) =
            (ours.commit(matrices.clone()), stock.commit(matrices));
        assert_eq!(cap, stock_cap, "{shapes:?}");
        assert_eq!(ours.get_matrices(&data), stock.get_matrices(&stock_data));

        let indices = Vec::from_iter(
            (0..case % 7).map(|_| rng.random_range(0..stock.get_max_height(&stock_data))),
        );
        assert_eq!(
            bytes(&ours.open_multi_batch(&indices, &data)),
            bytes(&stock.open_multi_batch(&indices, &stock_data)),
            "{shapes:?} at {indices:?}"
        );
        for index in indices {
            assert_eq!(
                ours.open_batch(index, &data).unpack(),
                stock.open_batch(index, &stock_data).unpack()
            );
        }
    }
}

#[test]
fn other_constants_for_rows_or_for_nodes_are_refused() {
    let other = || Permutation::new_from_rng_128(&mut StdRng::seed_from_u64(1));
    for stock in [
        stock(other(), default_babybear_poseidon2_16(), 0),
        stock(default_babybear_poseidon2_16(), other(), 2),
    ] {
        assert!(matches!(GpuMmcs::new(&engine(), stock), Err(Error::Unsupported(_))));
    }
}
