//! FRI's commit and query phases, with Plonky3's transcript.

use fieldbench::{
    DeviceBuffer, Result, fri,
    merkle::{self, Commitment},
};
use p3_challenger::{CanObserve, FieldChallenger, GrindingChallenger};
use p3_commit::ExtensionMmcs;
use p3_dft::{Radix2Dit, TwoAdicSubgroupDft};
use p3_fri::{
    BatchMultiOpening, CommitPhaseMultiStep, FriParameters, FriProof, FriShape, ProverTranscript,
};
use p3_matrix::{Matrix, bitrev::BitReversibleMatrix, dense::RowMajorMatrix};

use crate::{
    GpuMmcs, StockMmcs,
    field::{DeviceExtension, DeviceField, constant, from_coefficients},
};

type Tree<F> = Commitment<<F as DeviceField>::Device>;

pub type Proof<F, E, M> =
    FriProof<E, ExtensionMmcs<F, E, GpuMmcs<M>>, F, Vec<BatchMultiOpening<F, GpuMmcs<M>>>>;

/// Proves that the inputs, which come tallest first, have low degree. It leaves the proof's
/// `input_openings` empty and its `batch_pow_witness` zero, and returns the indices that were queried.
pub fn prove<F, E, M, Challenger>(
    parameters: &FriParameters<GpuMmcs<M>>,
    inputs: Vec<DeviceBuffer<E::Device>>,
    challenger: &mut Challenger,
) -> Result<(Proof<F, E, M>, Vec<usize>)>
where
    F: DeviceField,
    E: DeviceExtension<F>,
    M: StockMmcs<F>,
    Challenger: FieldChallenger<F> + CanObserve<M::Commitment> + GrindingChallenger<Witness = F>,
{
    let log_heights = Vec::from_iter(inputs.iter().map(|input| input.len().ilog2() as usize));
    let shape = FriShape::new(parameters, &log_heights, log_heights[0]);
    let log_arities = shape.log_arities.clone();
    let mut transcript = ProverTranscript::<_, F, E>::new(challenger, shape);
    let mut proof = Proof::<F, E, M> {
        batch_pow_witness: F::ZERO,
        commit_phase_commits: Vec::new(),
        commit_pow_witnesses: Vec::new(),
        input_openings: Vec::new(),
        commit_phase_openings: Vec::new(),
        final_poly: Vec::new(),
        query_pow_witness: F::ZERO,
    };
    let mut commit_round = |cap: M::Commitment| {
        let (beta, witness) = transcript.commit_round(cap.clone());
        proof.commit_phase_commits.push(cap);
        proof.commit_pow_witnesses.push(witness.unwrap_or(F::ZERO));
        beta
    };
    let (trees, final_poly) =
        match commit_phase::<F, E, M>(parameters, &log_arities, inputs, &mut commit_round) {
            Ok(outcome) => outcome,
            Err(error) => {
                // The transcript cannot be aborted, and dropping it unfinished would panic.
                std::mem::forget(transcript);
                return Err(error);
            }
        };
    let (indices, witness) = transcript.query_phase(&final_poly);
    transcript.finish();
    (proof.final_poly, proof.query_pow_witness) = (final_poly, witness.unwrap_or(F::ZERO));

    let mut places = indices.clone();
    for (tree, log_arity) in trees.iter().zip(log_arities) {
        let leaves = Vec::from_iter(places.iter().map(|place| place >> log_arity));
        let (rows, opening_proof) = parameters.mmcs.open_many::<F>(tree, &leaves)?;
        // The verifier computes the queried value itself, so the proof has only its siblings.
        let siblings = rows.into_iter().zip(&places).map(|(row, place)| {
            let mut values = E::reconstitute_from_base(row.concat());
            values.remove(place % (1 << log_arity));
            values
        });
        proof
            .commit_phase_openings
            .push(CommitPhaseMultiStep { sibling_values: siblings.collect(), opening_proof });
        places = leaves;
    }
    Ok((proof, indices))
}

/// Returns the tree of each round, and the coefficients of the last polynomial. `commit_round` turns a
/// round's commitment into its challenge.
fn commit_phase<F: DeviceField, E: DeviceExtension<F>, M: StockMmcs<F>>(
    parameters: &FriParameters<GpuMmcs<M>>,
    log_arities: &[usize],
    inputs: Vec<DeviceBuffer<E::Device>>,
    mut commit_round: impl FnMut(M::Commitment) -> E,
) -> Result<(Vec<Tree<F>>, Vec<E>)> {
    let (mmcs, mut inputs, mut trees) =
        (&parameters.mmcs, inputs.into_iter().peekable(), Vec::new());
    let mut values = inputs.next().expect("something was committed to");
    for &log_arity in log_arities {
        let tree = merkle::device::commit(
            &mmcs.engine,
            &mmcs.config,
            &[&fri::flatten(&values, 1 << log_arity)?],
        )?;
        let mut beta = commit_round(mmcs.cap::<F>(&tree)?);
        trees.push(tree);
        // A round of higher arity is several of arity 2. The schedule ends a round at each input's height.
        for _ in 0..log_arity {
            let input = inputs.next_if(|input| 2 * input.len() == values.len());
            let addend = input.as_ref().map(|input| (input, constant::<F, _>(beta.square())));
            values = fri::fold(&mmcs.engine, &values, constant::<F, _>(beta), addend)?;
            beta = beta.square();
        }
    }
    let mut last = from_coefficients::<F, E>(&values.download()?);
    last.truncate(parameters.final_poly_len());
    let in_order = RowMajorMatrix::new_col(last).bit_reverse_rows().to_row_major_matrix();
    Ok((trees, Radix2Dit::<F>::default().idft_algebra(in_order.values)))
}
