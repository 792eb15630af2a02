//! An operation as the harness sees it.

use std::{any::Any, time::Duration};

use crate::{
    Block, Result,
    runtime::{Operation, Tuning, TuningClass},
};

/// An operation that the harness can give inputs to, and check. By default its whole output must equal
/// that of [`Operation::run_on_host`].
pub trait Problem: Operation + Any {
    /// The same seed gives the same inputs.
    fn random_inputs(&self, seed: u64) -> Vec<Block>;

    /// What the `cpu` row's note says.
    fn reference_library(&self) -> &'static str {
        "host reference"
    }

    /// Roughly what [`Operation::run_on_host`] takes on one core.
    fn reference_cost(&self) -> Duration {
        Duration::ZERO
    }

    /// The output by another library, where [`Operation::run_on_host`] is code of our own. Every
    /// device is then held to this, and `cpu` too.
    fn outside_reference(&self, _inputs: &[&[u8]]) -> Option<Block> {
        None
    }

    /// Set where the output is not one fixed string of bytes.
    fn verifier(&self) -> Option<&dyn Verifier> {
        None
    }

    /// Set where a sample of the records may be checked, if all of them would take too long.
    fn record_reference(&self) -> Option<&dyn RecordReference> {
        None
    }

    /// The library's operations that `tune --save` stores its winner for.
    fn tuned_classes(&self) -> Vec<TuningClass> {
        self.tuning_class().into_iter().collect()
    }

    /// What else there is to report of a case.
    fn figures(&self) -> Vec<Figure> {
        Vec::new()
    }
}

/// What a sampled check needs of a problem.
pub trait RecordReference: Problem {
    /// Works out one record. It may build on the records of `output` that come after it.
    fn expected_record(&self, index: u64, inputs: &[&[u8]], output: &[u8], record: &mut [u8]);

    /// Another way to work out the whole `output` of a case with this tuning, on the device. It finds
    /// the wrong records that the sample misses.
    fn cross_check(&self, tuning: &Tuning, inputs: &[&[u8]], output: &[u8]) -> CrossCheck;

    /// The ranges of records that a sample must each draw from, and include the ends of.
    fn strata(&self) -> Vec<std::ops::Range<u64>> {
        std::iter::once(0..self.layout().records).collect()
    }
}

/// A second computation of an output, which should share as little as it can with the first.
pub struct CrossCheck {
    /// What computes it.
    pub problem: Box<dyn Problem>,
    /// The settings that it runs with.
    pub tuning: Tuning,
    /// The inputs of `problem`.
    pub inputs: Vec<Block>,
    /// Its first record is this one of the output, and its records wrap around.
    pub first_record: u64,
}

impl CrossCheck {
    /// For independent records. Their inputs are rotated, so that a fault at some place in a kernel
    /// that both computations share strikes different records. A shared input stays as it is.
    pub fn rotated(
        problem: impl Problem + 'static,
        tuning: Tuning,
        inputs: &[&[u8]],
        is_shared: impl Fn(usize) -> bool,
    ) -> Self {
        let records = problem.layout().records;
        // An odd distance also moves each record within its group.
        let first_record = ((records / 3) | 1) % records;
        let inputs = inputs.iter().enumerate().map(|(index, input)| {
            let mut block = Block::copy_of(input);
            if !is_shared(index) {
                block.rotate_left(input.len() / records as usize * first_record as usize);
            }
            block
        });
        Self { problem: Box::new(problem), tuning, inputs: inputs.collect(), first_record }
    }
}

/// A name that ends in its unit, such as `_ns` or `_bytes`, and a value.
pub type Figure = (String, u64);

/// Decides whether an output is right, for a problem with no single right output on the host.
pub trait Verifier {
    /// Checks all of the output, and gives any figures to report of it. An error says what is wrong.
    fn verify(&self, inputs: &[&[u8]], output: &[u8]) -> Result<Vec<Figure>, String>;
}
