//! Unsigned integers of a fixed width, in batches.
//!
//! ```
//! use fieldbench::{Engine, fixnum::{BigUint, Fixnum, Operand::*}};
//!
//! let mut engine = Engine::open("cpu")?;
//! let [bases @ .., exponent, modulus] = [2u32, 3, 10, 1000].map(BigUint::from);
//! let powers = Fixnum::new(&mut engine, 256)?.modexp(Each(&bases), Public(&exponent), Shared(&modulus))?;
//! assert_eq!(powers, [24u32, 49].map(BigUint::from));
//! # Ok::<(), fieldbench::Error>(())
//! ```

mod batch;
mod checks;
mod form;
mod inputs;
mod op;
mod operands;
mod plan;
mod reference;
mod workload;

use batch::Sharing;
pub use num_bigint::BigUint;
pub use op::Op;
use operands::Operands;
pub use operands::Results;
pub(crate) use workload::FixnumWorkload;

use super::Tuning;
use crate::{Engine, Error, Result};

/// The widths in bits.
pub const WIDTHS: [usize; 10] = [32, 64, 128, 256, 384, 512, 1024, 2048, 3072, 4096];

/// One argument of a batch.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    /// A number for each item.
    Each(&'a [BigUint]),
    /// One number for all items.
    Shared(&'a BigUint),
    /// As `Shared`, and no secret: an exponent's bits may then show in the time taken.
    Public(&'a BigUint),
}

/// Arithmetic of one width on an engine.
pub struct Fixnum<'a> {
    engine: &'a mut Engine,
    bits: usize,
    tuning: Tuning,
}

impl<'a> Fixnum<'a> {
    /// `bits` is one of [`WIDTHS`].
    pub fn new(engine: &'a mut Engine, bits: usize) -> Result<Self> {
        match WIDTHS.contains(&bits) {
            true => Ok(Self { engine, bits, tuning: Tuning::default() }),
            false => Err(Error::Input(format!("the width must be one of {WIDTHS:?}, not {bits}"))),
        }
    }

    pub fn with_tuning(self, tuning: Tuning) -> Self {
        Self { tuning, ..self }
    }

    /// Runs any operation, on the operands that `fieldbench list fixnum` names for it.
    pub fn apply(&mut self, op: Op, operands: &[Operand<'_>]) -> Result<Results> {
        let lists = operands.iter().map(|operand| match *operand {
            Operand::Each(values) => (values, Sharing::PerItem),
            Operand::Shared(value) => (std::slice::from_ref(value), Sharing::Shared),
            Operand::Public(value) => (std::slice::from_ref(value), Sharing::Public),
        });
        let (lists, sharing): (Vec<_>, Vec<_>) = lists.unzip();
        let is_own = |&index: &usize| sharing[index] == Sharing::PerItem;
        let counts =
            Vec::from_iter((0..lists.len()).filter(is_own).map(|index| lists[index].len()));
        if lists.len() != op.operands().len() || counts.iter().any(|&count| count != counts[0]) {
            let expected = op.operands().len();
            return Err(Error::Input(format!(
                "`{op}` takes {expected} operands, in lists of one length"
            )));
        }
        let mut gathered = Operands::new(op, self.bits, sharing);
        for item in 0..counts.first().copied().unwrap_or(1) {
            let record = Vec::from_iter(lists.iter().map(|list| &list[item.min(list.len() - 1)]));
            gathered
                .push(&record)
                .map_err(|cause| Error::Input(format!("item {item}: {cause}")))?;
        }
        gathered.run(self.engine, &self.tuning, 1)
    }

    pub fn mul_wide(&mut self, a: Operand<'_>, b: Operand<'_>) -> Result<Vec<BigUint>> {
        Ok(self.apply(Op::MulWide, &[a, b])?.firsts().flatten().collect())
    }

    pub fn modmul(
        &mut self,
        a: Operand<'_>,
        b: Operand<'_>,
        modulus: Operand<'_>,
    ) -> Result<Vec<BigUint>> {
        Ok(self.apply(Op::Modmul, &[a, b, modulus])?.firsts().flatten().collect())
    }

    /// Uses fixed windows, unless the exponent is marked public.
    pub fn modexp(
        &mut self,
        base: Operand<'_>,
        exponent: Operand<'_>,
        modulus: Operand<'_>,
    ) -> Result<Vec<BigUint>> {
        Ok(self.apply(Op::Modexp, &[base, exponent, modulus])?.firsts().flatten().collect())
    }

    /// `None` where there is no inverse.
    pub fn modinv(&mut self, a: Operand<'_>, modulus: Operand<'_>) -> Result<Vec<Option<BigUint>>> {
        Ok(self.apply(Op::Modinv, &[a, modulus])?.firsts().collect())
    }

    /// `randomness` must be secret, fresh for each message, and uniform below `n`.
    pub fn paillier_encrypt(
        &mut self,
        message: Operand<'_>,
        randomness: Operand<'_>,
        n: Operand<'_>,
    ) -> Result<Vec<BigUint>> {
        Ok(self.apply(Op::PaillierEncrypt, &[message, randomness, n])?.firsts().flatten().collect())
    }

    /// Gives `None` for a number that is no ciphertext under the key `p * q`.
    pub fn paillier_decrypt(
        &mut self,
        ciphertext: Operand<'_>,
        p: Operand<'_>,
        q: Operand<'_>,
    ) -> Result<Vec<Option<BigUint>>> {
        Ok(self.apply(Op::PaillierDecrypt, &[ciphertext, p, q])?.firsts().collect())
    }
}
