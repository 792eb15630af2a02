//! Operands and keys from a seed, for tests and benchmarks. They are no secret.

use chacha20::ChaCha20Rng;
use num_bigint::{BigInt, Sign};
use num_traits::Zero;
use rand::{RngExt, SeedableRng};

use super::{
    ClientKey, Params, ServerKey,
    op::{IntegerOp, Op},
};
use crate::ops::memo::Memo;

/// A random generator for this seed. Each use of a seed has its own stream.
pub fn seeded(seed: u64, stream: u64) -> ChaCha20Rng {
    let mut rng = ChaCha20Rng::seed_from_u64(seed);
    rng.set_stream(stream);
    rng
}

pub fn client_key(params: Params, seed: u64) -> ClientKey {
    ClientKey::draw(params, &mut seeded(seed, 0))
}

/// The server key for a seed. The last two are cached, so that a run can alternate between the two
/// sets of parameters.
pub fn server_key(params: Params, seed: u64) -> ServerKey {
    static KEPT: Memo<(Params, u64), ServerKey, 2> = Memo::new();
    KEPT.get((params, seed), |_| client_key(params, seed).draw_server_key(&mut seeded(seed, 1)))
}

/// The plaintext operands of each item. They cycle through random values, equal values, values that
/// differ by 1, and the ends of the range. With a scalar, the equal and neighbouring values are the
/// scalar or a multiple of it, and their neighbours.
pub fn clear_operands(operation: &IntegerOp, count: u64, seed: u64) -> Vec<Vec<BigInt>> {
    let (of, mut rng) = (operation.of, seeded(seed, 2));
    let items = (0..count).map(|item| {
        let [mut x, mut y] =
            [(); 2].map(|()| of.wrap(BigInt::from_bytes_le(Sign::Plus, &rng.random::<[u8; 16]>())));
        let step = [0, 0, -1, 1][(item % 4) as usize];
        match (item % 10, &operation.scalar) {
            _ if operation.op.is_on_blocks() => x = item.into(),
            (1..=4, None) => y = &x + step,
            (1..=4, Some(scalar)) if operation.op.needs_scalar() && !scalar.is_zero() => {
                x = &x / scalar * scalar + step
            }
            (1..=4, Some(scalar)) => x = scalar + step,
            (5, _) => (x, y) = (of.min(), of.max()),
            (6, _) => (x, y) = (of.max(), of.min()),
            (7, _) => (x, y) = (0.into(), 1.into()),
            (8, _) => (x, y) = ((-1).into(), 1.into()),
            _ => {}
        }
        let flag = (operation.op == Op::Select).then(|| rng.random_range(0..2).into());
        flag.into_iter()
            .chain([x, y].map(|value| of.wrap(value)))
            .take(operation.operands().len())
            .collect()
    });
    items.collect()
}
