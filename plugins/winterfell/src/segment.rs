//! Extends the columns of a matrix and commits to the rows: at once, or in parts if memory is short.

use fieldbench::{
    Convention, DeviceMatrix, Engine, Result, Tuning,
    field::Goldilocks,
    lde::{self, Domain},
    merkle::{self, Commitment, Config},
    trace,
};
use rayon::prelude::*;
use winter_air::PartitionOptions;
use winter_prover::{
    StarkDomain,
    math::{FieldElement, fft, fields::f64::BaseElement},
    matrix::ColMatrix,
};

use crate::{
    DeviceHasher,
    layout::{to_columns, to_rows},
    tree::{Tree, config},
};

/// Commits to columns of values on the trace's domain, and returns their coefficients too.
pub fn commit_values<E: FieldElement<BaseField = BaseElement>, H: DeviceHasher>(
    engine: &Engine,
    values: &ColMatrix<E>,
    domain: &StarkDomain<BaseElement>,
    options: PartitionOptions,
) -> Result<(Tree<H>, ColMatrix<E>)> {
    let job = Job::new(engine, domain, config::<E, H>(options, values.num_cols()));
    let at_once = || {
        let mut words = to_rows(engine, values);
        let coefficients = lde::device::interpolate(
            &job.untuned,
            Convention::Winterfell,
            &DeviceMatrix::upload(engine, &words, values.num_base_cols())?,
        )?;
        // The coefficients are downloaded before the rest is queued, so that the host transposes
        // them while the device works.
        coefficients.download_into(&mut words)?;
        let commitment = job.at_once(coefficients)?;
        let coefficients = to_columns(engine, &words, values.num_cols());
        engine.recycle(words);
        Ok((Tree::new(commitment)?, coefficients))
    };
    unless_memory_lacks(at_once(), || {
        Ok((Tree::new(job.in_parts(values)?)?, values.interpolate_columns()))
    })
}

/// Commits to columns of coefficients.
pub fn commit_coefficients<E: FieldElement<BaseField = BaseElement>, H: DeviceHasher>(
    engine: &Engine,
    coefficients: &ColMatrix<E>,
    domain: &StarkDomain<BaseElement>,
    options: PartitionOptions,
) -> Result<Tree<H>> {
    let job = Job::new(engine, domain, config::<E, H>(options, coefficients.num_cols()));
    let at_once =
        DeviceMatrix::upload(engine, &to_rows(engine, coefficients), coefficients.num_base_cols())
            .and_then(|coefficients| Tree::new(job.at_once(coefficients)?));
    unless_memory_lacks(at_once, || {
        // `trace::commit` can work in parts, but it takes values and not coefficients.
        let mut columns = coefficients.clone().into_columns();
        columns
            .par_iter_mut()
            .for_each(|column| fft::evaluate_poly(column, domain.trace_twiddles()));
        Tree::new(job.in_parts(&ColMatrix::new(columns))?)
    })
}

/// Runs `commit` on the device, or on the host if the device has no room. It is for the commitments
/// after a proof's first. Earlier ones that fit stay on the device, and may leave no room even for
/// parts. Without this fallback, a proof could fail on a device although it succeeds on a smaller
/// one.
pub fn or_on_host<T>(engine: &Engine, commit: impl Fn(&Engine) -> Result<T>) -> Result<T> {
    unless_memory_lacks(commit(engine), || commit(&Engine::open("cpu")?))
}

fn unless_memory_lacks<T>(outcome: Result<T>, fallback: impl FnOnce() -> Result<T>) -> Result<T> {
    match outcome {
        Err(error) if error.is_lack_of_memory() => fallback(),
        outcome => outcome,
    }
}

struct Job<'a> {
    engine: &'a Engine,
    /// As in `trace::commit`, the engine's settings are for the hashing. The transforms would refuse them.
    untuned: Engine,
    domain: Domain,
    config: Config,
}

impl<'a> Job<'a> {
    fn new(engine: &'a Engine, domain: &StarkDomain<BaseElement>, config: Config) -> Self {
        let domain = Domain::new(Convention::Winterfell, domain.trace_to_lde_blowup())
            .with_shift(domain.offset().as_int());
        Self { engine, untuned: engine.with_tuning(Tuning::default()), domain, config }
    }

    fn at_once(&self, coefficients: DeviceMatrix<Goldilocks>) -> Result<Commitment<Goldilocks>> {
        let extension = lde::device::evaluate(&self.untuned, &self.domain, &coefficients)?;
        // The tree may need their room.
        drop(coefficients);
        merkle::device::commit(self.engine, &self.config, &[&extension])
    }

    fn in_parts<E: FieldElement<BaseField = BaseElement>>(
        &self,
        values: &ColMatrix<E>,
    ) -> Result<Commitment<Goldilocks>> {
        let (elements, columns) = (&to_rows(self.engine, values), values.num_base_cols());
        let matrix = trace::Matrix { elements, columns, domain: self.domain };
        trace::commit(self.engine, &self.config, &[matrix])
    }
}
