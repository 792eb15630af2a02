use fieldbench_plonky3::{DeviceField, GpuDft};
use p3_dft::{Radix2Dit, TwoAdicSubgroupDft};
use p3_matrix::{Matrix, dense::RowMajorMatrix};

use crate::{engine, random_matrix};

fn results<F: DeviceField>(
    dft: &impl TwoAdicSubgroupDft<F>,
    matrix: &RowMajorMatrix<F>,
) -> [RowMajorMatrix<F>; 6] {
    let shift = F::from_u32(123_456);
    [
        dft.dft_batch(matrix.clone()).to_row_major_matrix(),
        dft.coset_dft_batch(matrix.clone(), shift).to_row_major_matrix(),
        dft.idft_batch(matrix.clone()),
        dft.coset_idft_batch(matrix.clone(), shift),
        dft.coset_lde_batch(matrix.clone(), 2, shift).to_row_major_matrix(),
        dft.coset_lde_batch_with_transform(matrix.clone(), 1, shift, |all, _| all.scale(shift))
            .to_row_major_matrix(),
    ]
}

fn compare<F: DeviceField>(dft: &GpuDft, rows: usize, columns: usize) {
    let matrix = random_matrix::<F>(rows, columns);
    assert!(results(dft, &matrix) == results(&Radix2Dit::default(), &matrix), "{rows} x {columns}");
}

#[test]
fn every_transform_equals_plonky3s() {
    let dft = GpuDft::new(&engine());
    compare::<p3_goldilocks::Goldilocks>(&dft, 64, 5);
    compare::<p3_baby_bear::BabyBear>(&dft, 1, 3);
    compare::<p3_koala_bear::KoalaBear>(&dft, 32, 17);
}

#[test]
fn transforms_that_do_not_fit_the_device_are_still_right() {
    let engine = engine();
    engine.set_memory_limit(16 << 10);
    compare::<p3_koala_bear::KoalaBear>(&GpuDft::new(&engine), 32, 301);
}
