//! Unsigned integers of a fixed width, in batches.
//!
//! ```
//! use fieldbench::{Engine, fixnum::{BigUint, Fixnum, Operand::*}};
//!
//! let engine = Engine::open("cpu")?;
//! let [bases @ .., exponent, modulus] = [2u32, 3, 10, 1000].map(BigUint::from);
//! let powers = Fixnum::new(&engine, 256)?.modexp(Each(&bases), Public(&exponent), Shared(&modulus))?;
//! assert_eq!(powers, [24u32, 49].map(BigUint::from));
//! # Ok::<(), fieldbench::Error>(())
//! ```

pub(crate) mod batch;
pub(crate) mod constant_time;
pub mod device;
pub(crate) mod jobs;
pub(crate) mod limbs;
pub(crate) mod op;
pub(crate) mod operands;
pub(crate) mod plan;
pub(crate) mod reference;
pub(crate) mod results;

use std::borrow::Cow;

use batch::Batch;
pub use num_bigint::BigUint;
pub use op::Op;
pub(crate) use operands::write_integer;
pub use results::Results;

use crate::{
    Engine, Error, Result,
    runtime::{Output, Tuning},
};

/// The widths in bits. Paillier's operations stop at 4096, since their moduli are twice as wide.
pub const WIDTHS: [usize; 11] = [32, 64, 128, 256, 384, 512, 1024, 2048, 3072, 4096, 8192];

/// One argument of a batch.
///
/// An exponent is a secret unless it is marked public. Pass secrets as packed digits, because a
/// `BigUint` shows its length in the time that it takes, and cannot be wiped.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    /// A number for each item.
    Each(&'a [BigUint]),
    /// The same as 32-bit digits, lowest first and as many for each as the operand has. These need no
    /// converting, which at narrow widths takes longer than the transfers.
    Packed(&'a [u32]),
    /// One number for all items.
    Shared(&'a BigUint),
    /// The same as the digits of one packed number.
    SharedPacked(&'a [u32]),
    /// As `Shared`, and no secret: an exponent's bits may then show in the time taken.
    Public(&'a BigUint),
    /// As `Each`, and no secret.
    PublicEach(&'a [BigUint]),
    /// As `Packed`, and no secret.
    PublicPacked(&'a [u32]),
}

/// Arithmetic of one width on an engine.
pub struct Fixnum<'a> {
    engine: Cow<'a, Engine>,
    bits: usize,
}

impl<'a> Fixnum<'a> {
    /// `bits` is one of [`WIDTHS`].
    pub fn new(engine: &'a Engine, bits: usize) -> Result<Self> {
        match WIDTHS.contains(&bits) {
            true => Ok(Self { engine: Cow::Borrowed(engine), bits }),
            false => Err(Error::Input(format!("the width must be one of {WIDTHS:?}, not {bits}"))),
        }
    }

    /// The same on [`Engine::with_tuning`].
    #[must_use]
    pub fn with_tuning(self, tuning: Tuning) -> Self {
        Self { engine: Cow::Owned(self.engine.with_tuning(tuning)), ..self }
    }

    /// Runs any operation, on its operands in the order that [`Op`] names them, with a modulus last.
    pub fn apply(&self, op: Op, operands: &[Operand<'_>]) -> Result<Results> {
        let mut batch = Batch::of(op, self.bits, operands)?;
        let (inputs, output) = (batch.pack(operands)?, Output::copy());
        if !batch.has_secrets() {
            return Ok(Results::new(&batch, self.engine.run(&batch, &inputs, &output)?));
        }
        // These are wiped even if the call fails after its first part.
        let length = batch.count as usize * op.result_digits(self.bits);
        let mut results = Results::new(&batch, vec![0; length]);
        self.engine.run_into(&batch, &inputs, &output, &mut results.digits).map(|()| results)
    }

    /// As [`apply`](Self::apply), into a slice that then holds what [`Results::digits`] would. After
    /// an error it may hold some results.
    pub fn apply_into(&self, op: Op, operands: &[Operand<'_>], digits: &mut [u32]) -> Result<()> {
        let mut batch = Batch::of(op, self.bits, operands)?;
        let inputs = batch.pack(operands)?;
        self.engine.run_into(&batch, &inputs, &Output::copy(), digits)
    }

    /// For an operation that gives one number.
    fn numbers(&self, op: Op, operands: &[Operand<'_>]) -> Result<Vec<BigUint>> {
        let read = |digits: &[u32], number: &mut BigUint| number.assign_from_slice(digits);
        let output = Output::each(BigUint::ZERO, op.result_digits(self.bits), read);
        self.call(op, operands, &output)
    }

    /// For an operation that gives one number or none.
    fn optional_numbers(&self, op: Op, operands: &[Operand<'_>]) -> Result<Vec<Option<BigUint>>> {
        let read = |record: &[u32], number: &mut Option<BigUint>| match record.split_last() {
            Some((1, digits)) => number.get_or_insert_default().assign_from_slice(digits),
            _ => *number = None,
        };
        self.call(op, operands, &Output::each(None, op.result_digits(self.bits), read))
    }

    fn call<T: Clone + Send + 'static>(
        &self,
        op: Op,
        operands: &[Operand<'_>],
        output: &Output<'_, T>,
    ) -> Result<Vec<T>> {
        let mut batch = Batch::of(op, self.bits, operands)?;
        let inputs = batch.pack(operands)?;
        self.engine.run(&batch, &inputs, output)
    }

    /// The whole products, which are twice as wide.
    pub fn mul_wide(&self, a: Operand<'_>, b: Operand<'_>) -> Result<Vec<BigUint>> {
        self.numbers(Op::MulWide, &[a, b])
    }

    /// The products, reduced by any modulus from 1.
    pub fn modmul(
        &self,
        a: Operand<'_>,
        b: Operand<'_>,
        modulus: Operand<'_>,
    ) -> Result<Vec<BigUint>> {
        self.numbers(Op::Modmul, &[a, b, modulus])
    }

    /// No branch or address depends on the exponent, unless it is marked public.
    pub fn modexp(
        &self,
        base: Operand<'_>,
        exponent: Operand<'_>,
        modulus: Operand<'_>,
    ) -> Result<Vec<BigUint>> {
        self.numbers(Op::Modexp, &[base, exponent, modulus])
    }

    /// `None` where there is no inverse.
    pub fn modinv(&self, a: Operand<'_>, modulus: Operand<'_>) -> Result<Vec<Option<BigUint>>> {
        self.optional_numbers(Op::Modinv, &[a, modulus])
    }

    /// `randomness` must be secret, fresh for each message, and uniform below `n`.
    pub fn paillier_encrypt(
        &self,
        message: Operand<'_>,
        randomness: Operand<'_>,
        n: Operand<'_>,
    ) -> Result<Vec<BigUint>> {
        self.numbers(Op::PaillierEncrypt, &[message, randomness, n])
    }

    /// Gives `None` for a number that is no ciphertext under the key `p * q`.
    pub fn paillier_decrypt(
        &self,
        ciphertext: Operand<'_>,
        p: Operand<'_>,
        q: Operand<'_>,
    ) -> Result<Vec<Option<BigUint>>> {
        self.optional_numbers(Op::PaillierDecrypt, &[ciphertext, p, q])
    }
}
