//! The hook for the commitments to the trace's segments.

use std::marker::PhantomData;

use fieldbench::{Engine, Result, merkle::Shape};
use winter_air::{PartitionOptions, proof::Queries};
use winter_prover::{
    EvaluationFrame, StarkDomain, TraceInfo, TraceLde, TracePolyTable,
    crypto::MerkleTree,
    math::{FieldElement, fields::f64::BaseElement},
    matrix::ColMatrix,
};

use crate::{
    DeviceHasher,
    layout::as_elements,
    or_panic,
    segment::{commit_values, or_on_host},
    tree::Tree,
};

/// Takes the place of Winterfell's `DefaultTraceLde`. Each segment's extension comes back from the
/// device once, for the constraint evaluator, and its tree stays there.
///
/// # Panics
///
/// `new`, `set_aux_trace` and `query` panic if the device fails, and `new` also if it has no room even
/// for a part of the work. `set_aux_trace` panics at a second segment, or one that the `TraceInfo` does
/// not describe.
pub struct DeviceTraceLde<E, H: DeviceHasher> {
    main: Segment<BaseElement, H>,
    aux: Option<Segment<E, H>>,
    info: TraceInfo,
    blowup: usize,
    partitions: PartitionOptions,
}

impl<E: FieldElement<BaseField = BaseElement>, H: DeviceHasher> DeviceTraceLde<E, H> {
    /// Commits to the main trace. Call it from `Prover::new_trace_lde` with that method's
    /// arguments, and return its result.
    pub fn new(
        engine: &Engine,
        info: &TraceInfo,
        main_trace: &ColMatrix<BaseElement>,
        domain: &StarkDomain<BaseElement>,
        partitions: PartitionOptions,
    ) -> (Self, TracePolyTable<E>) {
        let outcome = Segment::new(engine, main_trace, domain, partitions);
        let (main, coefficients) = or_panic(outcome, "commit to the main trace");
        let (info, blowup) = (info.clone(), domain.trace_to_lde_blowup());
        (Self { main, aux: None, info, blowup, partitions }, TracePolyTable::new(coefficients))
    }
}

impl<E: FieldElement<BaseField = BaseElement>, H: DeviceHasher> TraceLde<E>
    for DeviceTraceLde<E, H>
{
    type HashFn = H;
    type VC = MerkleTree<H>;

    fn get_main_trace_commitment(&self) -> H::Digest {
        self.main.tree.root()
    }

    fn set_aux_trace(
        &mut self,
        aux_trace: &ColMatrix<E>,
        domain: &StarkDomain<BaseElement>,
    ) -> (ColMatrix<E>, H::Digest) {
        assert!(self.aux.is_none(), "a trace takes only one auxiliary segment");
        assert_eq!(
            (aux_trace.num_rows(), aux_trace.num_cols()),
            (self.info.length(), self.info.aux_segment_width()),
            "the auxiliary segment's rows and columns differ from those in the trace's info"
        );
        let outcome = or_on_host(&self.main.engine, |engine| {
            Segment::new(engine, aux_trace, domain, self.partitions)
        });
        let (aux, coefficients) = or_panic(outcome, "commit to the auxiliary trace");
        (coefficients, self.aux.insert(aux).tree.root())
    }

    fn read_main_trace_frame_into(&self, step: usize, frame: &mut EvaluationFrame<BaseElement>) {
        self.main.read_frame(step, self.blowup, frame);
    }

    fn read_aux_trace_frame_into(&self, step: usize, frame: &mut EvaluationFrame<E>) {
        let aux = self.aux.as_ref().expect("the auxiliary segment is set before it is read");
        aux.read_frame(step, self.blowup, frame);
    }

    fn query(&self, positions: &[usize]) -> Vec<Queries> {
        let main = self.main.tree.query::<BaseElement>(positions);
        let aux = self.aux.as_ref().map(|aux| aux.tree.query::<E>(positions));
        or_panic([main].into_iter().chain(aux).collect(), "open the trace")
    }

    fn trace_len(&self) -> usize {
        self.main.shape.rows
    }

    fn blowup(&self) -> usize {
        self.blowup
    }

    fn trace_info(&self) -> &TraceInfo {
        &self.info
    }
}

/// A committed segment whose extension the host can read.
struct Segment<E, H: DeviceHasher> {
    engine: Engine,
    tree: Tree<H>,
    shape: Shape,
    /// The downloaded extension. It is `None` if the commitment was computed in parts, because the
    /// commitment then keeps the extension on the host itself.
    download: Option<Vec<u64>>,
    field: PhantomData<E>,
}

impl<E: FieldElement<BaseField = BaseElement>, H: DeviceHasher> Segment<E, H> {
    /// Commits to a segment, and also returns the coefficients of its columns.
    fn new(
        engine: &Engine,
        values: &ColMatrix<E>,
        domain: &StarkDomain<BaseElement>,
        partitions: PartitionOptions,
    ) -> Result<(Self, ColMatrix<E>)> {
        let (tree, coefficients) = commit_values(engine, values, domain, partitions)?;
        let commitment = tree.commitment();
        let download = commitment.device_matrix(0).map(|matrix| matrix.download()).transpose()?;
        let (engine, shape) = (engine.clone(), commitment.shapes()[0]);
        Ok((Self { engine, tree, shape, download, field: PhantomData }, coefficients))
    }

    fn read_frame(&self, step: usize, blowup: usize, frame: &mut EvaluationFrame<E>) {
        let words = self.download.as_deref().or_else(|| self.tree.commitment().host_matrix(0));
        let words = words.expect("an extension is downloaded unless it is on the host");
        let Shape { rows, columns } = self.shape;
        let row = |index: usize| as_elements(&words[index * columns..][..columns]);
        frame.current_mut().copy_from_slice(row(step));
        frame.next_mut().copy_from_slice(row((step + blowup) & (rows - 1)));
    }
}

/// The next proof downloads into the same pages, which is faster than filling new ones.
impl<E, H: DeviceHasher> Drop for Segment<E, H> {
    fn drop(&mut self) {
        if let Some(words) = self.download.take() {
            self.engine.recycle(words);
        }
    }
}
