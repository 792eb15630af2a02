//! The keys that a server computes with, converted to the layout that the kernels read.

use std::sync::Arc;

use bytemuck::cast_slice_mut;
use rayon::prelude::*;

use super::{Params, fourier, params::POLYNOMIAL_SIZE};
use crate::{Block, Error, Result};

/// The key that computes on ciphertexts. It holds no secret, and stays on a device between calls.
#[derive(Clone)]
pub struct ServerKey {
    pub(crate) params: Params,
    /// The key-switching key and the bootstrapping key, in the layout that the kernels read.
    pub(crate) tables: [Arc<Block>; 2],
}

/// A key equals its clones.
impl PartialEq for ServerKey {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.tables[0], &other.tables[0])
    }
}

impl ServerKey {
    /// Imports a key-switching key and a bootstrapping key from tfhe-rs. Both must be in its
    /// standard layout, and not in the Fourier domain.
    pub fn from_raw(params: Params, switching: &[u64], bootstrapping: &[u64]) -> Result<Self> {
        let (found, wanted) = ([switching.len(), bootstrapping.len()], params.key_words());
        match found == wanted {
            true => Ok(Self::convert(params, switching, bootstrapping)),
            false => Err(Error::Input(format!(
                "the keys have {found:?} words, and those of `{params}` have {wanted:?}"
            ))),
        }
    }

    pub(super) fn convert(params: Params, switching: &[u64], bootstrapping: &[u64]) -> Self {
        let [mut rows, mut steps] = params.device_key_bytes().map(Block::zeroed);
        let pairs = cast_slice_mut::<_, u32>(&mut rows)
            .par_chunks_mut(params.switched_pitch())
            .zip(switching.par_chunks(params.small_size() + 1));
        pairs.for_each(|(row, words)| {
            row.iter_mut()
                .zip(words)
                .for_each(|(top, word)| *top = (word.wrapping_add(1 << 31) >> 32) as u32)
        });
        let pairs = cast_slice_mut(&mut steps)
            .par_chunks_mut(4 * fourier::POINTS)
            .zip(bootstrapping.par_chunks(4 * POLYNOMIAL_SIZE));
        pairs.for_each(|(key, polynomials)| fourier::write_key(polynomials, key));
        Self { params, tables: [rows.into(), steps.into()] }
    }
}
