//! The instances of Poseidon2, with their constants from Plonky3's crates.

use std::{array, sync::LazyLock};

use p3_baby_bear as baby;
use p3_field::PrimeField64;
use p3_goldilocks as goldilocks;
use p3_koala_bear as koala;
use p3_poseidon2::GenericPoseidon2LinearLayers;

use super::{Hash, Hasher, Role};
use crate::{device::Program, ops::field::Field};

const FULL_ROUNDS: usize = 8;

pub struct Instance {
    field: Field,
    sbox_degree: u32,
    partial_rounds: usize,
    /// Each entry of the inner matrix's diagonal is a factor, divided by 2 to the power of a shift.
    diagonal: Vec<(i32, u32)>,
    /// The round constants, in the layout that `cl/hash/poseidon2/permutation.cl` describes.
    pub constants: Vec<u64>,
}

impl Hasher {
    pub(super) fn poseidon2(self, role: Role) -> &'static Instance {
        macro_rules! instance {
            ($layers:ty, $degree:literal, $field:ident, $($constants:path),*) => {{
                static INSTANCE: LazyLock<Instance> =
                    LazyLock::new(|| Instance::new::<_, $layers, _>(Field::$field, $degree, $(&$constants),*));
                &INSTANCE
            }};
        }
        match (self.field, self.hash == Hash::Poseidon2Wide && role == Role::Row) {
            (Field::Babybear, false) => instance!(
                baby::GenericPoseidon2LinearLayersBabyBear,
                7,
                Babybear,
                baby::BABYBEAR_POSEIDON2_RC_16_EXTERNAL_INITIAL,
                baby::BABYBEAR_POSEIDON2_RC_16_EXTERNAL_FINAL,
                baby::BABYBEAR_POSEIDON2_RC_16_INTERNAL
            ),
            (Field::Babybear, true) => instance!(
                baby::GenericPoseidon2LinearLayersBabyBear,
                7,
                Babybear,
                baby::BABYBEAR_POSEIDON2_RC_24_EXTERNAL_INITIAL,
                baby::BABYBEAR_POSEIDON2_RC_24_EXTERNAL_FINAL,
                baby::BABYBEAR_POSEIDON2_RC_24_INTERNAL
            ),
            (Field::Koalabear, false) => instance!(
                koala::GenericPoseidon2LinearLayersKoalaBear,
                3,
                Koalabear,
                koala::KOALABEAR_POSEIDON2_RC_16_EXTERNAL_INITIAL,
                koala::KOALABEAR_POSEIDON2_RC_16_EXTERNAL_FINAL,
                koala::KOALABEAR_POSEIDON2_RC_16_INTERNAL
            ),
            (Field::Koalabear, true) => instance!(
                koala::GenericPoseidon2LinearLayersKoalaBear,
                3,
                Koalabear,
                koala::KOALABEAR_POSEIDON2_RC_24_EXTERNAL_INITIAL,
                koala::KOALABEAR_POSEIDON2_RC_24_EXTERNAL_FINAL,
                koala::KOALABEAR_POSEIDON2_RC_24_INTERNAL
            ),
            _ => instance!(
                goldilocks::GenericPoseidon2LinearLayersGoldilocks,
                7,
                Goldilocks,
                goldilocks::GOLDILOCKS_POSEIDON2_RC_12_EXTERNAL_INITIAL,
                goldilocks::GOLDILOCKS_POSEIDON2_RC_12_EXTERNAL_FINAL,
                goldilocks::GOLDILOCKS_POSEIDON2_RC_12_INTERNAL
            ),
        }
    }
}

impl Instance {
    fn new<F: PrimeField64, Layers: GenericPoseidon2LinearLayers<WIDTH>, const WIDTH: usize>(
        field: Field,
        sbox_degree: u32,
        first: &[[F; WIDTH]],
        last: &[[F; WIDTH]],
        partial: &[F],
    ) -> Self {
        // The crates give the inner matrix only as a function, so it is applied to unit vectors.
        let entry = |index: usize| {
            let mut column = array::from_fn(|row| F::from_bool(row == index));
            Layers::internal_linear_layer(&mut column);
            let fractions = (0..32).flat_map(|shift| [1, -1].map(|sign| (sign, shift)));
            ((-4..=4).map(|factor| (factor, 0)).chain(fractions))
                .find(|&(factor, shift)| {
                    F::from_i32(factor).div_2exp_u64(shift.into()) + F::ONE == column[index]
                })
                .expect("the diagonal has small integers and inverse powers of two")
        };
        let (halves, is_31_bits) = ([first, last], field != Field::Goldilocks);
        let word = |constant: F, montgomery_factors: u64| {
            constant
                .mul_2exp_u64(if is_31_bits { 32 * montgomery_factors } else { 0 })
                .as_canonical_u64()
        };
        let addends = halves.into_iter().flat_map(|rounds| {
            rounds[1..].iter().flat_map(undo_external_layer).chain([F::ZERO; WIDTH])
        });
        let addends =
            addends.map(|addend| word(addend, 2) + if is_31_bits { F::ORDER_U64 << 32 } else { 0 });
        let others = halves.into_iter().flat_map(|rounds| &rounds[0]).chain(partial);
        let constants = addends.chain(others.map(|&constant| word(constant, 1))).collect();
        Self {
            field,
            sbox_degree,
            partial_rounds: partial.len(),
            diagonal: (0..WIDTH).map(entry).collect(),
            constants,
        }
    }

    /// The macros of `cl/hash/poseidon2/permutation.cl`.
    pub fn define(&self, program: Program) -> Program {
        let (width, entries) = (self.diagonal.len(), self.diagonal.iter());
        let (factors, shifts): (Vec<_>, Vec<_>) =
            entries.map(|(factor, shift)| (factor.to_string(), shift.to_string())).unzip();
        program
            .define("WIDTH", width)
            .define("SBOX_DEGREE", self.sbox_degree)
            .define("PARTIAL_ROUNDS", self.partial_rounds)
            .define("DIAGONAL_FACTORS", factors.join(","))
            .define("DIAGONAL_SHIFTS", shifts.join(","))
    }

    /// An S-box takes two products for a cube, and four for a 7th power.
    pub fn digit_products(&self) -> f64 {
        let sboxes = FULL_ROUNDS * self.diagonal.len() + self.partial_rounds;
        (sboxes as u32 * self.sbox_degree.div_ceil(2)) as f64 * self.field.digit_products()
    }
}

/// Multiplies a vector by the inverse of the external matrix.
fn undo_external_layer<F: PrimeField64, const WIDTH: usize>(vector: &[F; WIDTH]) -> [F; WIDTH] {
    // The matrix adds the same value to one position of each block of four. With n blocks, the
    // results at that position sum to n + 1 times that value.
    let added = |place: usize| {
        vector[place..].iter().step_by(4).copied().sum::<F>() / F::from_usize(WIDTH / 4 + 1)
    };
    // The circulant matrix (2 3 1 1) has this inverse, divided by 35.
    let inverse = [-4, 3, -11, 17].map(|entry| F::from_i32(entry) / F::from_u32(35));
    array::from_fn(|index| {
        let places = (index..index + 4).map(|place| place % 4);
        places
            .zip(inverse)
            .map(|(place, entry)| entry * (vector[index / 4 * 4 + place] - added(place)))
            .sum()
    })
}
