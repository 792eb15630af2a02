//! Transforms of a matrix's columns.

use std::sync::LazyLock;

use fieldbench::{
    Convention, DeviceMatrix, Engine, Result,
    lde::{self, Domain},
};
use p3_dft::{Layout, Radix2DitParallel, TwoAdicSubgroupDft};
use p3_matrix::{
    Matrix,
    bitrev::{BitReversalPerm, BitReversedMatrixView},
    dense::{RowMajorMatrix, RowMajorMatrixViewMut},
};

use crate::{
    field::{DeviceField, as_words, from_words},
    or_panic,
};

/// Plonky3's `TwoAdicSubgroupDft` on a device. It serves Miden too.
///
/// A low-degree extension that does not fit the device is computed in parts. Any other transform
/// that does not fit runs on the host, in Plonky3's code.
///
/// # Panics
///
/// The trait's methods cannot return an error, so they panic if the device fails.
#[derive(Clone, Debug)]
pub struct GpuDft {
    engine: Engine,
}

impl GpuDft {
    /// Makes a DFT that runs on this engine's device.
    pub fn new(engine: &Engine) -> Self {
        Self { engine: engine.clone() }
    }

    /// Uploads the matrix, and downloads what `transform` makes of it. `None` if the device has no room.
    fn on_device<F: DeviceField>(
        &self,
        matrix: &mut RowMajorMatrix<F>,
        transform: impl FnOnce(&DeviceMatrix<F::Device>) -> Result<DeviceMatrix<F::Device>>,
    ) -> Option<RowMajorMatrix<F>> {
        let width = (!matrix.values.is_empty()).then_some(matrix.width)?;
        let uploaded = DeviceMatrix::upload(&self.engine, as_words(&mut matrix.values), width);
        match uploaded.and_then(|uploaded| transform(&uploaded)?.download()) {
            Err(error) if error.is_lack_of_memory() => None,
            outcome => Some(RowMajorMatrix::new(from_words(or_panic(outcome)), width)),
        }
    }

    fn evaluate<F: DeviceField>(
        &self,
        mut coefficients: RowMajorMatrix<F>,
        added_bits: usize,
        shift: F,
    ) -> BitReversedMatrixView<RowMajorMatrix<F>> {
        let domain = domain(added_bits, shift);
        match self.on_device(&mut coefficients, |matrix| {
            lde::device::evaluate(&self.engine, &domain, matrix)
        }) {
            Some(values) => BitReversalPerm::new_view(values),
            None => {
                coefficients.values.resize(coefficients.values.len() << added_bits, F::ZERO);
                Radix2DitParallel::default().coset_dft_batch(coefficients, shift)
            }
        }
    }
}

/// Makes a DFT that runs on [`Engine::best`]. All default values share one engine.
impl Default for GpuDft {
    fn default() -> Self {
        static BEST: LazyLock<Engine> = LazyLock::new(|| or_panic(Engine::best()));
        Self::new(&BEST)
    }
}

pub fn domain<F: DeviceField>(added_bits: usize, shift: F) -> Domain {
    Domain::new(Convention::Plonky3, 1 << added_bits).with_shift(shift.as_canonical_u64())
}

impl<F: DeviceField> TwoAdicSubgroupDft<F> for GpuDft {
    type Evaluations = BitReversedMatrixView<RowMajorMatrix<F>>;

    fn dft_batch(&self, matrix: RowMajorMatrix<F>) -> Self::Evaluations {
        self.evaluate(matrix, 0, F::ONE)
    }

    fn coset_dft_batch(&self, matrix: RowMajorMatrix<F>, shift: F) -> Self::Evaluations {
        self.evaluate(matrix, 0, shift)
    }

    fn idft_batch(&self, mut matrix: RowMajorMatrix<F>) -> RowMajorMatrix<F> {
        self.on_device(&mut matrix, |matrix| {
            lde::device::interpolate(&self.engine, Convention::Plonky3, matrix)
        })
        .unwrap_or_else(|| Radix2DitParallel::default().idft_batch(matrix))
    }

    fn coset_lde_batch(
        &self,
        mut matrix: RowMajorMatrix<F>,
        added_bits: usize,
        shift: F,
    ) -> Self::Evaluations {
        if matrix.values.is_empty() {
            return Radix2DitParallel::default().coset_lde_batch(matrix, added_bits, shift);
        }
        let (width, domain) = (matrix.width(), domain(added_bits, shift));
        let extended =
            lde::extend::<F::Device>(&self.engine, &domain, as_words(&mut matrix.values), width);
        BitReversalPerm::new_view(RowMajorMatrix::new(from_words(or_panic(extended)), width))
    }

    fn coset_lde_batch_with_transform<T>(
        &self,
        matrix: RowMajorMatrix<F>,
        added_bits: usize,
        shift: F,
        transform: T,
    ) -> Self::Evaluations
    where
        T: FnOnce(&mut RowMajorMatrixViewMut<'_, F>, Layout),
    {
        let mut coefficients = self.idft_batch(matrix);
        transform(&mut coefficients.as_view_mut(), Layout::Natural);
        self.evaluate(coefficients, added_bits, shift)
    }
}
