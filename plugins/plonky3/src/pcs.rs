//! The polynomial commitment scheme, whose extensions stay on the device from commitment to opening.

use std::borrow::Cow;

use fieldbench::{merkle::Commitment, trace};
use p3_challenger::{CanObserve, FieldChallenger, GrindingChallenger};
use p3_commit::{
    CommitmentOpening, ExtensionMmcs, OpenedValues, OpeningRequest, Pcs, PeriodicLdeTable,
    PolynomialSpace, UnivariateStarkPcs,
};
use p3_dft::TwoAdicSubgroupDft;
use p3_field::coset::TwoAdicMultiplicativeCoset;
use p3_fri::{
    BatchMultiOpening, FriParameters, FriProverError, PcsProverTranscript, PcsShape, TwoAdicFriPcs,
    build_periodic_lde_table_two_adic, verifier::FriError,
};
use p3_matrix::{
    Matrix,
    bitrev::{BitReversedMatrixView, BitReversibleMatrix},
    dense::{RowMajorMatrix, RowMajorMatrixCow},
};

use crate::{
    GpuDft, GpuMmcs, StockMmcs, dft,
    field::{DeviceExtension, DeviceField, as_words, drop_later, from_words, view_words},
    fri,
    openings::Openings,
    or_panic,
};

/// Why a commitment or an opening could not be made.
#[derive(Debug, thiserror::Error)]
pub enum ProverError {
    /// The FRI parameters do not suit the matrices.
    #[error(transparent)]
    Fri(#[from] FriProverError),
    /// The device failed, or a matrix has a size that it does not take.
    #[error(transparent)]
    Device(#[from] fieldbench::Error),
}

/// Plonky3's `TwoAdicFriPcs` on a device, with the same proofs. It does not hide.
///
/// A trace is uploaded once. Only the rows that the constraints read are downloaded, and the
/// openings and FRI run on the device.
#[derive(Clone, Debug)]
pub struct GpuPcs<F, E, M> {
    dft: GpuDft,
    mmcs: GpuMmcs<M>,
    fri: FriParameters<GpuMmcs<M>>,
    stock: TwoAdicFriPcs<F, GpuDft, GpuMmcs<M>, ExtensionMmcs<F, E, GpuMmcs<M>>>,
}

impl<F: DeviceField, E: DeviceExtension<F>, M: StockMmcs<F>> GpuPcs<F, E, M> {
    /// Makes the scheme, like `TwoAdicFriPcs::new`. It needs no DFT, and `fri` holds a `GpuMmcs`
    /// with no `ExtensionMmcs` around it. All work runs on the engine of `mmcs`.
    ///
    /// # Panics
    ///
    /// Panics if `num_queries`, `log_blowup` or `max_log_arity` is 0, as Plonky3's prover does.
    pub fn new(mmcs: GpuMmcs<M>, mut fri: FriParameters<GpuMmcs<M>>) -> Self {
        assert!(
            fri.num_queries > 0 && fri.log_blowup > 0 && fri.max_log_arity > 0,
            "FRI needs `num_queries`, `log_blowup` and `max_log_arity` of at least 1"
        );
        fri.mmcs.engine = mmcs.engine.clone();
        let wrapped = FriParameters {
            log_blowup: fri.log_blowup,
            log_final_poly_len: fri.log_final_poly_len,
            max_log_arity: fri.max_log_arity,
            num_queries: fri.num_queries,
            batch_proof_of_work_bits: fri.batch_proof_of_work_bits,
            commit_proof_of_work_bits: fri.commit_proof_of_work_bits,
            query_proof_of_work_bits: fri.query_proof_of_work_bits,
            mmcs: ExtensionMmcs::new(fri.mmcs.clone()),
        };
        let dft = GpuDft::new(&mmcs.engine);
        Self { stock: TwoAdicFriPcs::new(dft.clone(), mmcs.clone(), wrapped), dft, mmcs, fri }
    }

    /// Refuses a matrix that is too short for FRI. It must have more rows than the extension of the
    /// final polynomial.
    fn check_height(&self, rows: usize) -> Result<(), FriProverError> {
        let (log_input_height, log_length) = (rows.ilog2() as usize, self.fri.log_final_poly_len);
        let log_final_height = log_length
            .checked_add(self.fri.log_blowup)
            .ok_or(FriProverError::FinalHeightOverflow)?;
        match log_length > 0 && log_input_height <= log_final_height {
            true => Err(FriProverError::InputHeightTooSmall { log_input_height, log_final_height }),
            false => Ok(()),
        }
    }
}

/// The first rows of a committed extension.
fn first_rows<F: DeviceField>(
    data: &Commitment<F::Device>,
    number: usize,
    rows: usize,
) -> RowMajorMatrixCow<'_, F> {
    let shape = data.shapes()[number];
    let elements = match (data.device_matrix(number), data.host_matrix(number)) {
        (Some(matrix), _) => {
            let part =
                if rows == shape.rows { Ok(matrix.clone()) } else { matrix.row_range(0..rows) };
            let mut words = match part {
                Err(error) if error.is_lack_of_memory() => or_panic(matrix.download()),
                part => or_panic(or_panic(part).download()),
            };
            words.truncate(rows * shape.columns);
            Cow::Owned(from_words(words))
        }
        (None, words) => {
            Cow::Borrowed(view_words(&words.unwrap_or_default()[..rows * shape.columns]))
        }
    };
    RowMajorMatrixCow::new(elements, shape.columns)
}

impl<F, E, M, Challenger> Pcs<E, Challenger> for GpuPcs<F, E, M>
where
    F: DeviceField,
    E: DeviceExtension<F>,
    M: StockMmcs<F, MultiProof: Sync, Error: Sync>,
    Challenger: FieldChallenger<F> + CanObserve<M::Commitment> + GrindingChallenger<Witness = F>,
{
    type Domain = TwoAdicMultiplicativeCoset<F>;
    type Commitment = M::Commitment;
    type ProverData = Commitment<F::Device>;
    type Proof = fri::Proof<F, E, M>;
    type Error = FriError<M::Error, M::Error>;
    type ProverError = ProverError;

    fn natural_domain_for_degree(&self, degree: usize) -> Self::Domain {
        Pcs::<E, Challenger>::natural_domain_for_degree(&self.stock, degree)
    }

    fn commit(
        &self,
        evaluations: impl IntoIterator<Item = (Self::Domain, RowMajorMatrix<F>)>,
    ) -> Result<(Self::Commitment, Self::ProverData), ProverError> {
        let mut evaluations = Vec::from_iter(evaluations);
        let matrices = evaluations.iter_mut().map(|(domain, matrix)| {
            assert_eq!(
                domain.size(),
                matrix.height(),
                "a matrix needs a row for each point of its domain"
            );
            let domain = dft::domain(self.fri.log_blowup, F::GENERATOR / domain.shift());
            trace::Matrix { columns: matrix.width, elements: as_words(&mut matrix.values), domain }
        });
        let data = trace::commit(&self.mmcs.engine, &self.mmcs.config, &Vec::from_iter(matrices))?;
        let cap = self.mmcs.cap::<F>(&data)?;
        drop_later(evaluations);
        Ok((cap, data))
    }

    fn open(
        &self,
        requests: Vec<OpeningRequest<'_, Self::ProverData, E>>,
        challenger: &mut Challenger,
    ) -> Result<(OpenedValues<E>, Self::Proof), ProverError> {
        for OpeningRequest { prover_data, points } in &requests {
            assert_eq!(
                prover_data.shapes().len(),
                points.len(),
                "each matrix needs a list of points"
            );
            prover_data.shapes().iter().try_for_each(|shape| self.check_height(shape.rows))?;
        }
        let tallest = requests
            .iter()
            .map(|request| request.prover_data.leaves())
            .max()
            .expect("there is nothing to open");
        let openings = Openings::<F, E>::new(&self.mmcs.engine, &requests)?;
        let values = openings.values(self.fri.blowup())?;

        let mut transcript = PcsProverTranscript::<_, F, E>::new(
            challenger,
            PcsShape::from_opened_values(&self.fri, &values),
        );
        transcript.claimed_openings(&values);
        let (alpha, witness) = transcript.batch_phase();
        let inputs = openings.quotients(&values, alpha);
        drop(openings);
        let proved = inputs.and_then(|inputs| {
            transcript
                .delegate(|challenger| fri::prove::<F, E, M, _>(&self.fri, inputs, challenger))
        });
        let (mut proof, indices) = proved.inspect_err(|_| transcript.abort())?;
        transcript.finish();

        proof.batch_pow_witness = witness.unwrap_or(F::ZERO);
        for OpeningRequest { prover_data, .. } in &requests {
            let leaves = Vec::from_iter(
                indices.iter().map(|index| index / (tallest / prover_data.leaves())),
            );
            let (opened_values, opening_proof) = self.mmcs.open_many::<F>(prover_data, &leaves)?;
            proof.input_openings.push(BatchMultiOpening { opened_values, opening_proof });
        }
        Ok((values, proof))
    }

    fn verify(
        &self,
        claims: Vec<CommitmentOpening<E, Self::Commitment, Self::Domain>>,
        proof: &Self::Proof,
        challenger: &mut Challenger,
    ) -> Result<(), Self::Error> {
        self.stock.verify(claims, proof, challenger)
    }
}

impl<F, E, M, Challenger> UnivariateStarkPcs<E, Challenger> for GpuPcs<F, E, M>
where
    F: DeviceField,
    E: DeviceExtension<F>,
    M: StockMmcs<F, MultiProof: Sync, Error: Sync>,
    Challenger: FieldChallenger<F> + CanObserve<M::Commitment> + GrindingChallenger<Witness = F>,
{
    type EvaluationsOnDomain<'a> = BitReversedMatrixView<RowMajorMatrixCow<'a, F>>;

    const ZK: bool = false;

    fn log_max_trace_height(&self) -> usize {
        UnivariateStarkPcs::<E, Challenger>::log_max_trace_height(&self.stock)
    }

    fn log_min_trace_height(&self) -> usize {
        UnivariateStarkPcs::<E, Challenger>::log_min_trace_height(&self.stock)
    }

    /// Overrides the default, which would download the extensions and upload them again.
    fn commit_quotient(
        &self,
        domain: Self::Domain,
        evaluations: RowMajorMatrix<F>,
        chunks: usize,
    ) -> Result<(Self::Commitment, Self::ProverData), ProverError> {
        Pcs::<E, Challenger>::commit(
            self,
            domain.split_domains(chunks).into_iter().zip(domain.split_evals(chunks, evaluations)),
        )
    }

    fn get_quotient_ldes(
        &self,
        evaluations: impl IntoIterator<Item = (Self::Domain, RowMajorMatrix<F>)>,
        chunks: usize,
    ) -> Result<Vec<RowMajorMatrix<F>>, ProverError> {
        Ok(UnivariateStarkPcs::<E, Challenger>::get_quotient_ldes(
            &self.stock,
            evaluations,
            chunks,
        )?)
    }

    fn commit_ldes(
        &self,
        ldes: Vec<RowMajorMatrix<F>>,
    ) -> Result<(Self::Commitment, Self::ProverData), ProverError> {
        assert!(
            ldes.iter().all(|lde| lde.height() >= self.fri.blowup()),
            "an extension has fewer rows than the blow-up"
        );
        let data = self.mmcs.commit_rows(ldes)?;
        Ok((self.mmcs.cap::<F>(&data)?, data))
    }

    fn get_evaluations_on_domain<'a>(
        &self,
        data: &'a Self::ProverData,
        number: usize,
        domain: Self::Domain,
    ) -> Self::EvaluationsOnDomain<'a> {
        let rows = data.shapes()[number].rows;
        if domain.shift() == F::GENERATOR && domain.size() <= rows {
            return first_rows(data, number, domain.size()).bit_reverse_rows();
        }
        // The first rows are the values on a coset of the trace's size, which is extended anew.
        let degree = rows >> self.fri.log_blowup;
        let known = first_rows::<F>(data, number, degree).bit_reverse_rows().to_row_major_matrix();
        let added_bits = domain.log_size().saturating_sub(degree.ilog2() as usize);
        let mut values = self
            .dft
            .coset_lde_batch(known, added_bits, domain.shift() / F::GENERATOR)
            .bit_reverse_rows();
        values.values.truncate(domain.size() * values.width);
        RowMajorMatrixCow::new(Cow::Owned(values.values), values.width).bit_reverse_rows()
    }

    fn build_periodic_lde_table(
        &self,
        columns: &[Vec<F>],
        trace_domain: Self::Domain,
        quotient_domain: Self::Domain,
    ) -> PeriodicLdeTable<F> {
        build_periodic_lde_table_two_adic(&self.dft, columns, &trace_domain, &quotient_domain)
    }
}
