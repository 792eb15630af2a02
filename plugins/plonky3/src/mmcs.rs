//! Merkle commitments to the rows of matrices.

use fieldbench::{
    Convention, Engine, Error, Result,
    merkle::{self, Commitment, Config, Hash},
};
use p3_commit::{BatchOpening, BatchOpeningRef, Mmcs};
use p3_matrix::{Dimensions, Matrix, dense::RowMajorMatrix};
use rayon::prelude::*;

use crate::{
    field::{DeviceField, as_words, from_words},
    or_panic,
    stock_mmcs::{StockMmcs, missing_siblings},
};

/// The greatest height of a Merkle cap. `GpuMmcs::new` builds a tree that is taller than the cap on
/// the host, which would be slow beyond this.
const MAX_CAP_HEIGHT: usize = 16;

/// Plonky3's `MerkleTreeMmcs` on a device. Commitments and proofs are those of the stock one, which also
/// does the verifying.
///
/// # Panics
///
/// The trait's methods cannot return an error, so they panic if the device fails.
#[derive(Clone, Debug)]
pub struct GpuMmcs<M> {
    pub(crate) engine: Engine,
    pub(crate) config: Config,
    stock: M,
}

/// The matrices of a commitment by [`GpuMmcs`], and their tree.
pub struct GpuProverData<F: DeviceField, M: Mmcs<F>, Mat>(Tree<F, M, Mat>);

enum Tree<F: DeviceField, M: Mmcs<F>, Mat> {
    Device(Vec<Mat>, Commitment<F::Device>),
    /// Plonky3 builds the trees whose heights are not powers of two, and those with an empty matrix.
    Stock(M::ProverData<Mat>),
}

/// For each index, a row of each matrix.
pub type OpenedRows<F> = Vec<Vec<Vec<F>>>;

impl<M> GpuMmcs<M> {
    /// Wraps `stock`, so that its trees are built on this engine's device.
    ///
    /// # Errors
    ///
    /// Its hash must be BLAKE3, or Poseidon2 with Plonky3's default constants. That is tested on a small
    /// matrix, and any other hash gives `Error::Unsupported`.
    pub fn new<F: DeviceField>(engine: &Engine, stock: M) -> Result<Self>
    where
        M: StockMmcs<F>,
    {
        if stock.height_of_cap() > MAX_CAP_HEIGHT {
            return Err(Error::Unsupported(format!(
                "a cap can have a height of up to {MAX_CAP_HEIGHT}"
            )));
        }
        let host = Engine::open("cpu")?;
        let candidates = [Hash::Poseidon2, Hash::Poseidon2Wide, Hash::Blake3].map(|hash| Self {
            engine: host.clone(),
            config: Config::new(Convention::Plonky3, hash).with_form(F::FORM),
            stock: stock.clone(),
        });
        let matching = candidates.into_iter().find(Self::matches_stock::<F>).ok_or_else(|| {
            Error::Unsupported(
                "the MMCS has a hash that no kernel has. It must be BLAKE3, or Poseidon2 from \
                 `default_<field>_poseidon2_<width>()`: of width 16 or 24 for rows and 16 for nodes, or \
                 12 in Goldilocks"
                    .into(),
            )
        })?;
        Ok(Self { engine: engine.clone(), ..matching })
    }

    /// Whether the stock MMCS accepts an opening that is made with this config. The rows have 37
    /// elements, so that every hash's last block is partial and its padding is tested too.
    fn matches_stock<F: DeviceField>(&self) -> bool
    where
        M: StockMmcs<F>,
    {
        let dimensions = Dimensions { width: 37, height: 2 << self.stock.height_of_cap() };
        let elements = (1..=dimensions.width * dimensions.height).map(F::from_usize).collect();
        let opened = self
            .commit_rows(vec![RowMajorMatrix::new(elements, dimensions.width)])
            .and_then(|tree| Ok((self.cap::<F>(&tree)?, self.open_one::<F>(&tree, 1)?)));
        opened.is_ok_and(|(cap, (rows, proof))| {
            self.stock
                .verify_batch(&cap, &[dimensions], 1, BatchOpeningRef::new(&rows, &proof))
                .is_ok()
        })
    }

    pub(crate) fn commit_rows<F: DeviceField>(
        &self,
        mut matrices: Vec<RowMajorMatrix<F>>,
    ) -> Result<Commitment<F::Device>> {
        let words = matrices.iter_mut().map(|matrix| (as_words(&mut matrix.values), matrix.width));
        merkle::commit(&self.engine, &self.config, &Vec::from_iter(words))
    }

    /// The height of the cap, which is limited to that of the tree.
    fn cap_height<F: DeviceField>(&self, tree: &Commitment<F::Device>) -> usize
    where
        M: StockMmcs<F>,
    {
        self.stock.height_of_cap().min(tree.leaves().ilog2() as usize)
    }

    pub(crate) fn cap<F: DeviceField>(&self, tree: &Commitment<F::Device>) -> Result<M::Commitment>
    where
        M: StockMmcs<F>,
    {
        Ok(M::commitment(&tree.cap(self.cap_height::<F>(tree))?))
    }

    fn open_one<F: DeviceField>(
        &self,
        tree: &Commitment<F::Device>,
        index: usize,
    ) -> Result<(Vec<Vec<F>>, M::Proof)>
    where
        M: StockMmcs<F>,
    {
        let opening = tree.open(&[index])?.remove(0);
        let proof = M::proof(&opening.path[..opening.path.len() - self.cap_height::<F>(tree)]);
        Ok((opening.rows.into_iter().map(from_words).collect(), proof))
    }

    pub(crate) fn open_many<F: DeviceField>(
        &self,
        tree: &Commitment<F::Device>,
        indices: &[usize],
    ) -> Result<(OpenedRows<F>, M::MultiProof)>
    where
        M: StockMmcs<F>,
    {
        let (openings, cap_height) = (tree.open(indices)?, self.cap_height::<F>(tree));
        let paths = openings.iter().map(|opening| &opening.path[..opening.path.len() - cap_height]);
        let proof = M::multi_proof(&missing_siblings(indices.iter().copied().zip(paths)));
        let rows =
            openings.into_iter().map(|opening| opening.rows.into_iter().map(from_words).collect());
        Ok((rows.collect(), proof))
    }
}

/// Copies a matrix into one list. The trait `Matrix` gives access to only one row at a time.
fn copy_rows<F: DeviceField>(matrix: &impl Matrix<F>) -> RowMajorMatrix<F> {
    let mut elements = F::zero_vec(matrix.width() * matrix.height());
    elements.par_chunks_mut(matrix.width()).enumerate().for_each(|(index, row)| {
        row.copy_from_slice(&matrix.row_slice(index).expect("the row is within the height"));
    });
    RowMajorMatrix::new(elements, matrix.width())
}

impl<F: DeviceField, M: StockMmcs<F>> Mmcs<F> for GpuMmcs<M> {
    type ProverData<Mat> = GpuProverData<F, M, Mat>;
    type Commitment = M::Commitment;
    type Proof = M::Proof;
    type MultiProof = M::MultiProof;
    type Error = M::Error;

    fn commit<Mat: Matrix<F>>(
        &self,
        inputs: Vec<Mat>,
    ) -> (Self::Commitment, Self::ProverData<Mat>) {
        if !inputs.iter().all(|matrix| matrix.height().is_power_of_two() && matrix.width() > 0) {
            let (cap, data) = self.stock.commit(inputs);
            return (cap, GpuProverData(Tree::Stock(data)));
        }
        let tree = or_panic(self.commit_rows(inputs.iter().map(copy_rows).collect()));
        (or_panic(self.cap::<F>(&tree)), GpuProverData(Tree::Device(inputs, tree)))
    }

    fn open_batch<Mat: Matrix<F>>(
        &self,
        index: usize,
        data: &Self::ProverData<Mat>,
    ) -> BatchOpening<F, Self> {
        let (rows, proof) = match &data.0 {
            Tree::Device(_, tree) => or_panic(self.open_one(tree, index)),
            Tree::Stock(data) => self.stock.open_batch(index, data).unpack(),
        };
        BatchOpening::new(rows, proof)
    }

    fn open_multi_batch<Mat: Matrix<F>>(
        &self,
        indices: &[usize],
        data: &Self::ProverData<Mat>,
    ) -> (OpenedRows<F>, Self::MultiProof) {
        match &data.0 {
            Tree::Device(_, tree) => or_panic(self.open_many(tree, indices)),
            Tree::Stock(data) => self.stock.open_multi_batch(indices, data),
        }
    }

    fn get_matrices<'a, Mat: Matrix<F>>(&self, data: &'a Self::ProverData<Mat>) -> Vec<&'a Mat> {
        match &data.0 {
            Tree::Device(matrices, _) => matrices.iter().collect(),
            Tree::Stock(data) => self.stock.get_matrices(data),
        }
    }

    fn verify_batch(
        &self,
        commitment: &Self::Commitment,
        dimensions: &[Dimensions],
        index: usize,
        opening: BatchOpeningRef<'_, F, Self>,
    ) -> Result<(), Self::Error> {
        let (rows, proof) = opening.unpack();
        self.stock.verify_batch(commitment, dimensions, index, BatchOpeningRef::new(rows, proof))
    }

    fn verify_multi_batch<R: AsRef<[F]> + PartialEq>(
        &self,
        commitment: &Self::Commitment,
        dimensions: &[Dimensions],
        indices: &[usize],
        rows: &[Vec<R>],
        proof: &Self::MultiProof,
    ) -> Result<(), Self::Error> {
        self.stock.verify_multi_batch(commitment, dimensions, indices, rows, proof)
    }
}
