//! Moves between Winterfell's columns of elements and fieldbench's rows of Montgomery words.
//!
//! An element of an extension field takes a word for each of its base coefficients.

use fieldbench::{Engine, field::reduce_goldilocks};
use rayon::prelude::*;
use winter_prover::{
    math::{FieldElement, fields::f64::BaseElement},
    matrix::ColMatrix,
};

/// A tile of this many words stays in a core's cache while it is transposed.
const TILE_WORDS: usize = 1 << 13;

/// The words of the matrix, a row after another, each below the modulus.
pub fn to_rows<E: FieldElement<BaseField = BaseElement>>(
    engine: &Engine,
    matrix: &ColMatrix<E>,
) -> Vec<u64> {
    let (width, degree) = (matrix.num_base_cols(), E::EXTENSION_DEGREE);
    let tile_rows = TILE_WORDS.div_ceil(width);
    let mut words = engine.new_list(matrix.num_rows() * width);
    words.par_chunks_mut(tile_rows * width).enumerate().for_each(|(number, tile)| {
        for (place, column) in matrix.columns().enumerate() {
            let column = E::slice_as_base_elements(&column[number * tile_rows..]);
            for (row, element) in tile.chunks_exact_mut(width).zip(column.chunks_exact(degree)) {
                for (word, coefficient) in row[place * degree..].iter_mut().zip(element) {
                    *word = coefficient.inner();
                }
            }
        }
        // Winterfell's `double` and `mul_small` can leave a word at or above the modulus.
        reduce_goldilocks(tile);
    });
    words
}

/// The matrix whose rows, of `columns` elements each, have these words.
pub fn to_columns<E: FieldElement<BaseField = BaseElement>>(
    engine: &Engine,
    words: &[u64],
    columns: usize,
) -> ColMatrix<E> {
    let elements = as_elements::<E>(words);
    let (rows, tile_rows) =
        (elements.len() / columns, TILE_WORDS.div_ceil(columns * E::EXTENSION_DEGREE));
    let mut matrix: Vec<Vec<E>> =
        (0..columns).map(|_| into_elements(engine.new_list(rows * E::EXTENSION_DEGREE))).collect();
    // Each task fills the same range of rows, or band, in every column. There are few bands,
    // because a single thread cuts the columns into them.
    let band_rows = rows.div_ceil(4 * rayon::current_num_threads()).next_multiple_of(tile_rows);
    let mut cutters = Vec::from_iter(matrix.iter_mut().map(|column| column.chunks_mut(band_rows)));
    let bands = Vec::from_iter(elements.chunks(band_rows * columns).map(|source| {
        (source, Vec::from_iter(cutters.iter_mut().filter_map(|cutter| cutter.next())))
    }));
    bands.into_par_iter().for_each(|(source, mut band)| {
        for (number, tile) in source.chunks(tile_rows * columns).enumerate() {
            for (place, column) in band.iter_mut().enumerate() {
                let targets = column[number * tile_rows..].iter_mut();
                for (target, row) in targets.zip(tile.chunks_exact(columns)) {
                    *target = row[place];
                }
            }
        }
    });
    ColMatrix::new(matrix)
}

/// Reads Montgomery words as elements, without a copy.
#[allow(unsafe_code)]
pub fn as_elements<E: FieldElement<BaseField = BaseElement>>(words: &[u64]) -> &[E] {
    // SAFETY: An element of f64 is one Montgomery word, and no word makes an invalid value of the type.
    let base = unsafe { BaseElement::bytes_as_elements(bytemuck::cast_slice(words)) };
    E::slice_from_base_elements(base.expect("words have the size and alignment of elements"))
}

/// As `as_elements`, for a list whose length is a multiple of the extension's degree.
#[allow(unsafe_code)]
fn into_elements<E: FieldElement<BaseField = BaseElement>>(words: Vec<u64>) -> Vec<E> {
    let length = as_elements::<E>(&words).len();
    // SAFETY: `as_elements` has checked the size and the alignment, and a boxed slice has no spare room.
    unsafe { Vec::from_raw_parts(Box::into_raw(words.into_boxed_slice()).cast(), length, length) }
}

#[cfg(test)]
mod tests {
    use winter_prover::math::fields::CubeExtension;

    use super::*;

    #[test]
    fn a_matrix_of_many_tiles_is_transposed_both_ways() {
        let (rows, columns) = (1 << 14, 7);
        let words = Vec::from_iter(0..(rows * columns * 3) as u64);
        let matrix = to_columns::<CubeExtension<BaseElement>>(
            &Engine::open("cpu").unwrap(),
            &words,
            columns,
        );
        for (place, &word) in words.iter().enumerate() {
            let (row, column) = (place / (3 * columns), place % (3 * columns));
            assert_eq!(matrix.get_base_element(column, row).inner(), word);
        }
        assert!(to_rows(&Engine::open("cpu").unwrap(), &matrix) == words);
    }
}
