//! The four hashes: how they differ, and their constants.

use std::{array, sync::LazyLock};

use shake::{
    Shake256,
    digest::{ExtendableOutput, Update, XofReader},
};
use winter_crypto::hashers::Rp64_256;
use winter_math::{FieldElement, fields::f64::BaseElement};

use super::MODULUS;

pub const WIDTH: usize = 12;
pub const RATE: usize = 8;
const ROUNDS: usize = 7;

pub type Row = [BaseElement; WIDTH];

/// A hash of the Rescue family over Goldilocks, with a state of 12 elements.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::VariantNames,
)]
pub enum Hash {
    /// `Rp64_256` of winter-crypto 0.13.
    #[strum(serialize = "rp64_256")]
    Rp64,
    /// `Rp64_256` of winter-crypto 0.3.1, which ff-gpu uses. Its MDS matrix is dense, and not
    /// circulant.
    #[strum(serialize = "rp64_256_dense")]
    Rp64Dense,
    /// `Rpo256` of miden-crypto 0.28.
    #[strum(serialize = "rpo256")]
    Rpo,
    /// `Rpx256` of miden-crypto 0.28.
    #[strum(serialize = "rpx256")]
    Rpx,
}

pub struct Instance {
    pub matrix: [Row; WIDTH],
    pub is_circulant: bool,
    /// The constants of each step: a half-round, or one of RPX's cubic rounds.
    pub steps: Vec<Row>,
    /// Whether it is one of Miden's hashes. Those apply the MDS matrix before the S-box, absorb by
    /// overwriting the rate, and start the state with the input's length modulo 8. Winterfell's
    /// apply the matrix after the S-box, absorb by adding, and start with the whole length.
    pub is_miden: bool,
    pub has_cubic_rounds: bool,
    /// Where the rate and the digest start.
    pub rate_start: usize,
    pub length_index: usize,
}

impl Hash {
    pub(crate) fn instance(self) -> &'static Instance {
        static RP64: LazyLock<Instance> = LazyLock::new(winterfell);
        static RP64_DENSE: LazyLock<Instance> = LazyLock::new(|| Instance {
            matrix: dense_matrix(),
            is_circulant: false,
            rate_start: 0,
            length_index: WIDTH - 1,
            ..winterfell()
        });
        static RPO: LazyLock<Instance> = LazyLock::new(miden);
        static RPX: LazyLock<Instance> = LazyLock::new(|| {
            // Odd rounds and the last one use only their first row of constants.
            let mut instance = Instance { has_cubic_rounds: true, ..miden() };
            let used = (0..2 * ROUNDS - 1).filter(|row| row % 4 != 3);
            instance.steps = used.map(|row| instance.steps[row]).collect();
            instance
        });
        match self {
            Self::Rp64 => &RP64,
            Self::Rp64Dense => &RP64_DENSE,
            Self::Rpo => &RPO,
            Self::Rpx => &RPX,
        }
    }

    /// The matrix and then the constants of each step, in Montgomery form.
    pub(crate) fn table(self) -> Vec<u64> {
        let instance = self.instance();
        let rows = instance.matrix.iter().chain(&instance.steps);
        rows.flatten().map(|element| element.inner()).collect()
    }

    /// The number of 32 by 32-bit multiplications in a permutation. A field multiplication takes
    /// four, and a squaring three. For each element, a round's S-boxes take 65 squarings and 11
    /// multiplications, and a cubic round takes 8 multiplications.
    pub(crate) fn digit_products(self) -> f64 {
        let instance = self.instance();
        let (rounds, cubic_rounds) = if instance.has_cubic_rounds { (3, 3) } else { (7, 0) };
        let dense_products = if instance.is_circulant { 0 } else { 2 * WIDTH };
        let products = rounds * (3 * 65 + 4 * (11 + dense_products)) + cubic_rounds * 4 * 8;
        (WIDTH * products) as f64
    }
}

fn winterfell() -> Instance {
    let rounds = Rp64_256::ARK1.into_iter().zip(Rp64_256::ARK2);
    Instance {
        matrix: Rp64_256::MDS,
        is_circulant: true,
        steps: rounds.flat_map(<[Row; 2]>::from).collect(),
        is_miden: false,
        has_cubic_rounds: false,
        rate_start: WIDTH - RATE,
        length_index: 0,
    }
}

/// RPO's instance. As RPO specifies, each round constant is nine little-endian bytes of a SHAKE256
/// stream, reduced modulo p.
fn miden() -> Instance {
    let label = format!("RPO({MODULUS},{WIDTH},{},128)", WIDTH - RATE);
    let mut stream = Shake256::default().chain(label).finalize_xof();
    let mut constant = || {
        let mut bytes = [0; 16];
        stream.read(&mut bytes[..9]);
        BaseElement::new((u128::from_le_bytes(bytes) % u128::from(MODULUS)) as u64)
    };
    Instance {
        steps: (0..2 * ROUNDS).map(|_| array::from_fn(|_| constant())).collect(),
        is_miden: true,
        rate_start: 0,
        length_index: RATE,
        ..winterfell()
    }
}

/// The dense MDS matrix of winter-crypto 0.3.1. It is the transposed right half of the reduced
/// echelon form of the 12x24 matrix 7^(i*j). Every leading minor is a Vandermonde determinant, so
/// no pivot is zero.
fn dense_matrix() -> [Row; WIDTH] {
    let mut rows: [[BaseElement; 2 * WIDTH]; WIDTH] =
        array::from_fn(|i| array::from_fn(|j| BaseElement::new(7).exp((i * j) as u64)));
    for pivot in 0..WIDTH {
        let scale = rows[pivot][pivot].inv();
        let unit_row = rows[pivot].map(|entry| entry * scale);
        rows = rows.map(|row| array::from_fn(|j| row[j] - row[pivot] * unit_row[j]));
        rows[pivot] = unit_row;
    }
    array::from_fn(|i| array::from_fn(|j| rows[j][WIDTH + i]))
}
