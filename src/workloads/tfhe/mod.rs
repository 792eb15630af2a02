//! Comparisons, division by a clear divisor, and what those are made of, on encrypted integers.
//!
//! ```no_run
//! use fieldbench::{Engine, tfhe::{ClientKey, Op, Params}};
//!
//! let client = ClientKey::generate(Params::MultiBit);
//! let (server, amounts) = (client.server_key(), [client.encrypt(-100i16)]);
//! let results = server.apply(&mut Engine::best()?, Op::Div, &[&amounts], Some(7.into()))?;
//! assert_eq!(client.decrypt::<i16>(&results[0])?, -14);
//! # Ok::<(), fieldbench::Error>(())
//! ```

mod batch;
mod circuit;
mod fourier;
mod inputs;
mod keys;
mod op;
mod params;
mod plan;
mod workload;

pub use keys::{ClientKey, ServerKey};
pub use num_bigint::BigInt;
pub use op::{Op, Type};
pub use params::{BLOCK_WORDS, Params};
pub(crate) use workload::Tfhe;

use super::Tuning;
use crate::{
    Engine, Error, Result,
    device::{Backend, Input, Output},
};

/// A type that can be encrypted.
pub trait Clear: Into<BigInt> + Sized {
    const TYPE: Type;

    /// From a value within its range.
    fn from_integer(value: &BigInt) -> Self;
}

macro_rules! clear_integers {
    ($($name:ty),*) => {$(
        impl Clear for $name {
            const TYPE: Type = Type { bits: <$name>::BITS as usize, is_signed: <$name>::MIN != 0 };

            fn from_integer(value: &BigInt) -> Self {
                value.try_into().unwrap_or(0)
            }
        }
    )*};
}
clear_integers!(u8, u16, u32, u64, u128, i8, i16, i32, i64, i128);

impl Clear for bool {
    const TYPE: Type = Type::FLAG;

    fn from_integer(value: &BigInt) -> Self {
        *value != BigInt::ZERO
    }
}

/// An encrypted value: blocks of two bits, lowest first, with empty carries and fresh noise.
#[derive(Clone)]
pub struct Ciphertext {
    params: Params,
    of: Type,
    words: Vec<u64>,
}

impl Ciphertext {
    /// From blocks of [`BLOCK_WORDS`] in tfhe-rs's layout.
    pub fn from_words(params: Params, of: Type, words: Vec<u64>) -> Result<Self> {
        let is_known =
            [Type::FLAG, Type::BLOCK].contains(&of) || op::WIDTHS.contains(&(of.bits as u64));
        match is_known && words.len() == of.blocks() * BLOCK_WORDS {
            true => Ok(Self { params, of, words }),
            false => Err(Error::Input(format!(
                "{} words are no ciphertext of {} bits, with {BLOCK_WORDS} for each block",
                words.len(),
                of.bits
            ))),
        }
    }

    /// Its blocks in tfhe-rs's layout.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    fn require(&self, params: Params, of: Type) -> Result<()> {
        match (self.params, self.of) == (params, of)
            && self.words.len() == of.blocks() * BLOCK_WORDS
        {
            true => Ok(()),
            false => Err(Error::Input(format!(
                "a ciphertext of {:?} under `{}`, in {} words, stands where one of {of:?} under `{params}` is needed",
                self.of,
                self.params,
                self.words.len()
            ))),
        }
    }
}

impl ClientKey {
    /// With the operating system's randomness.
    pub fn encrypt<T: Clear>(&self, value: T) -> Ciphertext {
        Ciphertext {
            params: self.params,
            of: T::TYPE,
            words: self.encrypt_blocks(&T::TYPE.split(&value.into()), &mut keys::fresh_rng()),
        }
    }

    /// `T` must be the type that it holds.
    pub fn decrypt<T: Clear>(&self, ciphertext: &Ciphertext) -> Result<T> {
        ciphertext.require(self.params, T::TYPE)?;
        let blocks = Vec::from_iter(
            ciphertext.words.chunks(BLOCK_WORDS).map(|block| self.decrypt_block(block).0),
        );
        let value = T::TYPE.join(&blocks).ok_or_else(|| {
            Error::Input("the ciphertext is damaged, or under another key".into())
        })?;
        Ok(T::from_integer(&value))
    }
}

impl ServerKey {
    /// Applies `op` at each place of its lists of operands, all at once. `DivRem` gives each
    /// quotient and then its remainder.
    pub fn apply(
        &self,
        engine: &mut Engine,
        op: Op,
        operands: &[&[Ciphertext]],
        scalar: Option<BigInt>,
    ) -> Result<Vec<Ciphertext>> {
        if engine.device().id.backend == Backend::Cpu {
            return Err(Error::Unsupported(
                "encrypted integers need an OpenCL or a CUDA device".into(),
            ));
        }
        if operands.is_empty() || operands.iter().any(|list| list.len() != operands[0].len()) {
            return Err(Error::Input("the operands must be lists of one length".into()));
        }
        let Some(last) = operands[operands.len() - 1].first() else { return Ok(Vec::new()) };
        let operation = op::Operation::new(op, last.of, scalar)?;
        let (types, of) = (operation.operands(), operation.results()[0]);
        if types.len() != operands.len() {
            return Err(Error::Input(format!(
                "`{op}` takes {} lists of ciphertexts here, not {}",
                types.len(),
                operands.len()
            )));
        }
        let mut inputs = Vec::new();
        for (list, of) in operands.iter().zip(types) {
            list.iter().try_for_each(|ciphertext| ciphertext.require(self.params, of))?;
            inputs.push(Input::each(list.len(), of.blocks() * BLOCK_WORDS, |item, words| {
                words.copy_from_slice(&list[item].words);
                Ok(())
            }));
        }
        inputs.push(Input::copy(&[0u64]));
        let batch = batch::Batch {
            key: Some(self.clone()),
            ..batch::Batch::new(self.params, operation, operands[0].len() as u64)?
        };
        let (params, words) = (self.params, of.blocks() * batch.output_block_words());
        let blank = Ciphertext { params, of, words: Vec::new() };
        let output = Output::each(blank, words, |words: &[u64], result| {
            (result.params, result.of) = (params, of);
            words.clone_into(&mut result.words);
        });
        engine.call(&batch, &Tuning::default(), &inputs, &output)
    }
}
