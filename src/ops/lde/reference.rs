//! Transforms of columns on the host, by the provers' own crates.

use bytemuck::{cast_slice, cast_slice_mut};
use p3_dft::{Radix2DitParallel, TwoAdicSubgroupDft};
use p3_field::{PrimeField64, TwoAdicField};
use p3_matrix::{Matrix, dense::RowMajorMatrix};
use rayon::prelude::*;
use winter_math::{fft, fields::f64::BaseElement};

use super::stages::{Lde, Stages};
use crate::ops::{
    convention::Convention,
    plonky3::{self, on_plonky3},
};

impl Lde {
    pub fn library(&self) -> &'static str {
        if self.convention == Convention::Winterfell {
            "winter-math 0.13"
        } else {
            plonky3::LIBRARY
        }
    }

    pub fn on_host(&self, input: &[u8], output: &mut [u8]) {
        let row_bytes = self.columns as usize * self.field.element_bytes();
        match self.convention {
            // A single row holds constant polynomials, which have the same value everywhere.
            // winter-math has no transform of size 1.
            _ if self.log_rows == 0 => {
                output.chunks_mut(row_bytes).for_each(|row| row.copy_from_slice(input))
            }
            Convention::Winterfell => self.by_winterfell(cast_slice(input), cast_slice_mut(output)),
            _ => on_plonky3!(self.field, F => self.by_plonky3::<F>(input, output)),
        }
    }

    fn by_winterfell(&self, input: &[u64], output: &mut [u64]) {
        let (rows, width) = (1 << self.log_rows, self.columns as usize);
        let (forward, inverse) = (fft::get_twiddles(rows), fft::get_inv_twiddles(rows));
        let transform = |column: usize| {
            let mut elements = Vec::from_iter(
                input[column..].iter().step_by(width).map(|&word| BaseElement::new(word)),
            );
            if self.stages != Stages::Evaluate {
                fft::interpolate_poly(&mut elements, &inverse);
            }
            if self.stages == Stages::Interpolate {
                return elements;
            }
            fft::evaluate_poly_with_offset(
                &elements,
                &forward,
                BaseElement::new(self.shift),
                1 << self.log_blowup,
            )
        };
        let columns: Vec<Vec<BaseElement>> = (0..width).into_par_iter().map(transform).collect();
        output.par_chunks_mut(width).enumerate().for_each(|(place, row)| {
            let index = self.order.place(place, self.log_rows + self.log_blowup);
            row.iter_mut().zip(&columns).for_each(|(word, column)| *word = column[index].as_int());
        });
    }

    fn by_plonky3<F: PrimeField64 + TwoAdicField>(&self, input: &[u8], output: &mut [u8]) {
        let elements = input.par_chunks_exact(size_of::<F>()).map(plonky3::read::<F>).collect();
        let mut matrix = RowMajorMatrix::new(elements, self.columns as usize);
        let (dft, shift) = (Radix2DitParallel::default(), F::from_u64(self.shift));
        match self.stages {
            Stages::Interpolate => self.write_rows(&dft.idft_batch(matrix), output),
            Stages::Evaluate => {
                matrix.values.resize(matrix.values.len() << self.log_blowup, F::ZERO);
                self.write_rows(&dft.coset_dft_batch(matrix, shift), output);
            }
            Stages::Both => self
                .write_rows(&dft.coset_lde_batch(matrix, self.log_blowup as usize, shift), output),
        }
    }

    fn write_rows<F: PrimeField64>(&self, matrix: &impl Matrix<F>, output: &mut [u8]) {
        output.par_chunks_mut(matrix.width() * size_of::<F>()).enumerate().for_each(
            |(place, row)| {
                let index = self.order.place(place, self.log_rows + self.log_blowup);
                plonky3::write_all(matrix.row(index).into_iter().flatten(), row);
            },
        );
    }
}
