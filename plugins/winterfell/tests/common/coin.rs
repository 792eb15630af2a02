//! A coin that makes proofs repeatable.

use winterfell::{
    crypto::{DefaultRandomCoin, ElementHasher, RandomCoin, RandomCoinError},
    math::{FieldElement, fields::f64::BaseElement},
};

/// With no bits, every nonce would pass, whatever the coin says.
pub const GRINDING_BITS: u32 = 1;

/// The stock coin, except that only the smallest valid nonce passes. With `concurrent`, the prover
/// would otherwise take whichever nonce a thread finds first. The verifier keeps the stock coin.
pub struct LeastNonceCoin<H: ElementHasher>(DefaultRandomCoin<H>);

impl<H: ElementHasher<BaseField = BaseElement>> RandomCoin for LeastNonceCoin<H> {
    type BaseField = BaseElement;
    type Hasher = H;

    fn check_leading_zeros(&self, nonce: u64) -> u32 {
        let is_good = |nonce| self.0.check_leading_zeros(nonce) >= GRINDING_BITS;
        if (1..nonce).any(is_good) { 0 } else { self.0.check_leading_zeros(nonce) }
    }

    fn new(seed: &[BaseElement]) -> Self {
        Self(DefaultRandomCoin::new(seed))
    }

    fn reseed(&mut self, digest: H::Digest) {
        self.0.reseed(digest);
    }

    fn draw<E: FieldElement<BaseField = BaseElement>>(&mut self) -> Result<E, RandomCoinError> {
        self.0.draw()
    }

    fn draw_integers(
        &mut self,
        count: usize,
        bound: usize,
        nonce: u64,
    ) -> Result<Vec<usize>, RandomCoinError> {
        self.0.draw_integers(count, bound, nonce)
    }
}
