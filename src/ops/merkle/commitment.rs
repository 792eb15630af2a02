//! A Merkle tree over the rows of matrices, and its openings.

use std::{cmp::Reverse, fmt, ops::Range};

use bytemuck::cast_slice;

use super::{nodes::MerkleNodes, rows::RowDigests};
use crate::{
    Block, DeviceBuffer, DeviceMatrix, Engine, Error, Result,
    ops::{
        convention::Convention,
        field::{Field, PrimeField},
        hash::{DIGEST_BYTES, Form, Hash, Hasher},
        lde::stages::check_shape,
    },
    runtime::{DeviceElement, Input, Output, Storage, in_column_ranges},
};

type Digest = [u8; DIGEST_BYTES];

/// How a [`Commitment`] hashes its rows and nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    pub(crate) convention: Convention,
    hash: Hash,
    form: Form,
    partition: Option<usize>,
}

impl Config {
    /// Makes a config that hashes as this prover does with this hash. It expects canonical
    /// elements.
    pub fn new(convention: Convention, hash: impl Into<Hash>) -> Self {
        Self { convention, hash: hash.into(), form: Form::Canonical, partition: None }
    }

    /// Sets the form of the matrices' elements. Opened rows are returned in the same form.
    #[must_use]
    pub fn with_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// Hashes rows in partitions, as Winterfell's `PartitionOptions` do. Unless a row has exactly
    /// `elements` elements, it is cut into partitions of up to that many, and its leaf is the hash
    /// of their digests.
    #[must_use]
    pub fn with_partition_size(self, elements: usize) -> Self {
        Self { partition: Some(elements), ..self }
    }

    /// Groups the matrices by height, tallest first. Returns the operation that hashes each group's
    /// rows, with the indices of its matrices.
    fn by_height(&self, field: Field, shapes: &[Shape]) -> Result<Vec<(RowDigests, Vec<usize>)>> {
        let hasher = Hasher::new(field, self.hash, self.convention, self.form)?;
        let fault = match shapes.len() {
            0 => Some("a commitment needs a matrix"),
            2.. if self.convention != Convention::Plonky3 => {
                Some("only the convention plonky3 commits to several matrices at once")
            }
            _ if self.partition == Some(0) => Some("a partition needs at least one element"),
            _ if self.partition.is_some() && self.convention != Convention::Winterfell => {
                Some("only the convention winterfell has partitions")
            }
            _ => None,
        };
        fault.map_or(Ok(()), |fault| Err(Error::Input(fault.into())))?;
        let mut numbers = Vec::from_iter(0..shapes.len());
        numbers.sort_by_key(|&number| Reverse(shapes[number].rows));
        let groups = numbers.chunk_by(|&a, &b| shapes[a].rows == shapes[b].rows).map(|group| {
            let digests = RowDigests {
                hasher,
                rows: shapes[group[0]].rows as u64,
                widths: group.iter().map(|&number| shapes[number].columns as u64).collect(),
                partition: self.partition.map(|size| size as u64),
            };
            check_shape(digests.rows, digests.length()).map(|()| (digests, group.to_vec()))
        });
        groups.collect()
    }
}

/// The size of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The number of rows.
    pub rows: usize,
    /// The number of elements in a row.
    pub columns: usize,
}

/// The rows at one leaf of a [`Commitment`], with the Merkle path that proves them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opening<E> {
    /// One row of each matrix, in the order of the matrices. A matrix with 1/2^k as many rows as
    /// the tallest gives the row at the leaf's index divided by 2^k.
    pub rows: Vec<Vec<E>>,
    /// The leaf's digest.
    pub leaf: Digest,
    /// The leaf's sibling, and then the sibling of each ancestor, from the bottom up. For a cap of
    /// height h, leave out the last h.
    pub path: Vec<Digest>,
}

/// Where a committed matrix lies.
enum Matrix<F: PrimeField> {
    Device(DeviceMatrix<F>),
    Host(Vec<F::Element>),
}

/// Some matrices and the Merkle tree over their rows. Both stay on the device if it has room for
/// them, and are otherwise kept on the host.
///
/// A digest has 32 bytes. They are BLAKE3's output, or for any other hash its canonical elements as
/// little-endian words.
pub struct Commitment<F: PrimeField> {
    engine: Engine,
    shapes: Vec<Shape>,
    matrices: Vec<Matrix<F>>,
    leaves: Storage,
    nodes: Storage,
}

impl<F: PrimeField> Commitment<F> {
    pub(crate) fn on_device(
        engine: &Engine,
        config: &Config,
        matrices: &[&DeviceMatrix<F>],
    ) -> Result<Self> {
        let shapes = Vec::from_iter(
            matrices.iter().map(|matrix| Shape { rows: matrix.rows(), columns: matrix.columns() }),
        );
        let groups = config.by_height(F::FIELD, &shapes)?;
        let digests = groups.iter().map(|(operation, numbers)| {
            let inputs: Result<Vec<_>> =
                numbers.iter().map(|&number| matrices[number].storage(engine)).collect();
            engine.enqueue(operation, &inputs?)
        });
        let mut digests = digests.collect::<Result<Vec<_>>>()?;
        let nodes = engine.enqueue(&tree_over(&groups), &digests)?;
        let matrices = matrices.iter().map(|&matrix| Matrix::Device(matrix.clone())).collect();
        Ok(Self { engine: engine.clone(), shapes, matrices, leaves: digests.swap_remove(0), nodes })
    }

    /// Sends the rows through the device in parts, and keeps everything on the host. Each matrix comes
    /// with its number of columns.
    pub(crate) fn in_parts(
        engine: &Engine,
        config: &Config,
        matrices: Vec<(Vec<F::Element>, usize)>,
    ) -> Result<Self> {
        let shapes = Vec::from_iter(matrices.iter().map(|(elements, columns)| Shape {
            rows: elements.len() / columns,
            columns: *columns,
        }));
        let groups = config.by_height(F::FIELD, &shapes)?;
        let digests = groups.iter().map(|(operation, numbers)| {
            let inputs = numbers.iter().map(|&number| {
                F::FIELD
                    .input(cast_slice(&matrices[number].0), |index| format!("elements[{index}]"))
            });
            engine.run::<_, u64>(operation, &Vec::from_iter(inputs), &Output::copy())
        });
        let mut digests = digests.collect::<Result<Vec<_>>>()?;
        let inputs = Vec::from_iter(digests.iter().map(|digests| Input::copy(digests)));
        let nodes: Vec<u64> = engine.run(&tree_over(&groups), &inputs, &Output::copy())?;
        drop(inputs);
        let [leaves, nodes] =
            [digests.swap_remove(0), nodes].map(|words| Block::from(words).into());
        let matrices = matrices.into_iter().map(|(elements, _)| Matrix::Host(elements)).collect();
        Ok(Self { engine: engine.clone(), shapes, matrices, leaves, nodes })
    }

    /// The size of each matrix.
    pub fn shapes(&self) -> &[Shape] {
        &self.shapes
    }

    /// The number of leaves, which equals the number of rows of the tallest matrix.
    pub fn leaves(&self) -> usize {
        self.leaves.bytes() / DIGEST_BYTES
    }

    /// The matrix at this index, if it is on the device. It is `None` if the commitment is kept on
    /// the host.
    pub fn device_matrix(&self, number: usize) -> Option<&DeviceMatrix<F>> {
        match self.matrices.get(number)? {
            Matrix::Device(matrix) => Some(matrix),
            Matrix::Host(_) => None,
        }
    }

    /// The elements of the matrix at this index, if the commitment did not fit the device and is
    /// kept on the host.
    pub fn host_matrix(&self, number: usize) -> Option<&[F::Element]> {
        match self.matrices.get(number)? {
            Matrix::Device(_) => None,
            Matrix::Host(elements) => Some(elements),
        }
    }

    /// Calls `visit` with the matrix at this index on the device, and the range of columns that it
    /// holds. If the matrix is kept on the host, it is uploaded and visited a few columns at a
    /// time. If `visit` then runs out of memory, it is called again with fewer columns.
    pub fn for_each_part(
        &self,
        number: usize,
        mut visit: impl FnMut(Range<usize>, &DeviceMatrix<F>) -> Result<()>,
    ) -> Result<()> {
        match self.matrices.get(number) {
            None => Err(Error::Input(format!("{self:?} has no matrix {number}"))),
            Some(Matrix::Device(matrix)) => visit(0..matrix.columns(), matrix),
            Some(Matrix::Host(elements)) => {
                let columns = self.shapes[number].columns;
                in_column_ranges(0..columns, columns.div_ceil(2), |range| {
                    let part =
                        self.engine.upload(&Input::column(elements, columns, range.clone()))?;
                    visit(
                        range.clone(),
                        &DeviceBuffer::new(&self.engine, part).into_matrix(range.len())?,
                    )
                })
            }
        }
    }

    /// Waits for the device, and returns the root of the tree.
    pub fn root(&self) -> Result<Digest> {
        Ok(self.cap(0)?[0])
    }

    /// Returns the Merkle cap of this height: the 2^height nodes that are `height` levels below the
    /// root.
    pub fn cap(&self, height: usize) -> Result<Vec<Digest>> {
        let depth = self.leaves().ilog2() as usize;
        if height > depth {
            return Err(Error::Input(format!(
                "a tree of depth {depth} has no cap of height {height}"
            )));
        }
        let (level, start) =
            if height == depth { (&self.leaves, 0) } else { (&self.nodes, (1 << height) - 1) };
        self.digests_at(level, &Vec::from_iter(start..start + (1 << height)))
    }

    /// Opens the leaves at these indices. Only the opened rows and their paths are downloaded.
    pub fn open(&self, indices: &[usize]) -> Result<Vec<Opening<F::Element>>> {
        let count = self.leaves();
        if let Some(index) = indices.iter().find(|&&index| index >= count) {
            return Err(Error::Input(format!("there is no leaf {index} among {count}")));
        }
        let depth = count.ilog2() as usize;
        let pairs = indices.iter().flat_map(|&index| [index, (index ^ 1) % count]);
        let leaves = self.digests_at(&self.leaves, &Vec::from_iter(pairs))?;
        let siblings = indices
            .iter()
            .flat_map(|index| (1..depth).map(move |height| (((count + index) >> height) ^ 1) - 1));
        let mut siblings = self.digests_at(&self.nodes, &Vec::from_iter(siblings))?.into_iter();
        let mut openings = Vec::from_iter(leaves.chunks(2).map(|pair| {
            let path = [pair[1]].into_iter().chain(siblings.by_ref()).take(depth).collect();
            Opening { rows: Vec::new(), leaf: pair[0], path }
        }));
        for (matrix, &Shape { rows, columns }) in self.matrices.iter().zip(&self.shapes) {
            let own = Vec::from_iter(indices.iter().map(|index| index / (count / rows)));
            let elements = match matrix {
                Matrix::Device(matrix) => read_rows(matrix, &own)?,
                Matrix::Host(elements) => pick_rows(elements, columns, &own),
            };
            openings
                .iter_mut()
                .zip(elements.chunks(columns))
                .for_each(|(opening, row)| opening.rows.push(row.to_vec()));
        }
        Ok(openings)
    }

    fn digests_at(&self, digests: &Storage, places: &[usize]) -> Result<Vec<Digest>> {
        if let Storage::Host(block) = digests {
            return Ok(places.iter().map(|&place| cast_slice(block)[place]).collect());
        }
        let words = DeviceBuffer::<u64>::new(&self.engine, digests.clone())
            .into_matrix(DIGEST_BYTES / size_of::<u64>())?;
        Ok(cast_slice(&read_rows(&words, places)?).to_vec())
    }
}

fn pick_rows<T: Clone>(elements: &[T], columns: usize, rows: &[usize]) -> Vec<T> {
    rows.iter().flat_map(|row| &elements[row * columns..][..columns]).cloned().collect()
}

/// Downloads the chosen rows. Commitments can fill a device so far that even a copy of those rows
/// does not fit, and then the whole matrix is downloaded.
fn read_rows<E: DeviceElement>(matrix: &DeviceMatrix<E>, rows: &[usize]) -> Result<Vec<E::Host>> {
    match matrix.select_rows(rows) {
        Err(error) if error.is_lack_of_memory() => {
            Ok(pick_rows(&matrix.download()?, matrix.columns(), rows))
        }
        selected => selected?.download(),
    }
}

fn tree_over(groups: &[(RowDigests, Vec<usize>)]) -> MerkleNodes {
    let (tallest, injected) =
        (&groups[0].0, groups[1..].iter().map(|(digests, _)| digests.rows).collect());
    MerkleNodes { hasher: tallest.hasher, leaves: tallest.rows, injected }
}

impl<F: PrimeField> fmt::Debug for Commitment<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a commitment to {:?} on {}", self.shapes, self.engine.device().id)
    }
}
