//! Arithmetic on encrypted integers: comparisons, sums, shifts, and multiplication and division by
//! a number that is not encrypted.
//!
//! The scheme is TFHE (Chillotti, Gama, Georgieva and Izabachène, 2020).
//!
//! ```no_run
//! use fieldbench::{Engine, tfhe::{ClientKey, Op, Params}};
//!
//! let client = ClientKey::generate(Params::MultiBit);
//! let (server, amounts) = (client.server_key(), [client.encrypt(-100i16)]);
//! let results = server.apply(&Engine::best()?, Op::Div, &[&amounts], Some(7.into()))?;
//! assert_eq!(client.decrypt::<i16>(&results[0])?, -14);
//! # Ok::<(), fieldbench::Error>(())
//! ```

pub(crate) mod batch;
pub(crate) mod circuit;
mod client_key;
pub mod device;
pub(crate) mod fourier;
pub(crate) mod layer;
pub(crate) mod op;
pub(crate) mod params;
pub(crate) mod plan;
pub(crate) mod seeded;
mod server_key;

pub use client_key::ClientKey;
pub use num_bigint::BigInt;
pub use op::{Op, Type};
pub use params::{BLOCK_WORDS, Params};
pub use server_key::ServerKey;

use crate::{
    Engine, Error, Result,
    device::Backend,
    runtime::{Input, Output},
};

/// A type that can be encrypted.
pub trait Clear: Into<BigInt> + Sized {
    /// The matching encrypted type: a flag for `bool`, or an integer of 8, 16, 32, 64 or 128 bits.
    const TYPE: Type;

    /// Converts a decrypted value, which is within the type's range.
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

/// An encrypted integer or flag. It is a list of blocks of two bits, lowest first, with empty
/// carries and fresh noise.
#[derive(Clone)]
pub struct Ciphertext {
    params: Params,
    of: Type,
    words: Vec<u64>,
}

impl Ciphertext {
    /// Imports a ciphertext of type `of` from tfhe-rs. `words` holds its blocks, lowest first, with
    /// [`BLOCK_WORDS`] words in each.
    pub fn from_words(params: Params, of: Type, words: Vec<u64>) -> Result<Self> {
        if !of.is_known() && of != Type::BLOCK {
            return Err(Error::Input(format!("no ciphertext has {of:?}")));
        }
        match words.len() == of.blocks() * BLOCK_WORDS {
            true => Ok(Self { params, of, words }),
            false => Err(Error::Input(format!(
                "{} words are no ciphertext of {} bits, with {BLOCK_WORDS} for each block",
                words.len(),
                of.bits
            ))),
        }
    }

    /// The words of the ciphertext's blocks, in tfhe-rs's layout.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    fn require(&self, params: Params, of: Type) -> Result<()> {
        require((self.params, self.of, self.words.len()), params, of)
    }

    fn input(list: &[Self], params: Params, of: Type) -> Result<Input<'_>> {
        list.iter().try_for_each(|ciphertext| ciphertext.require(params, of))?;
        Ok(Input::each(list.len(), of.blocks() * BLOCK_WORDS, |item, words| {
            words.copy_from_slice(&list[item].words);
            Ok(())
        }))
    }

    fn output(params: Params, of: Type, words: usize) -> Output<'static, Self> {
        Output::each(Self { params, of, words: Vec::new() }, words, move |words: &[u64], result| {
            (result.params, result.of) = (params, of);
            words.clone_into(&mut result.words);
        })
    }
}

/// Checks a ciphertext's parameters, type and number of words.
fn require(
    (own_params, own, words): (Params, Type, usize),
    params: Params,
    of: Type,
) -> Result<()> {
    match (own_params, own, words) == (params, of, of.blocks() * BLOCK_WORDS) {
        true => Ok(()),
        false => Err(Error::Input(format!(
            "a ciphertext of {own:?} under `{own_params}`, in {words} words, stands where one of {of:?} under `{params}`, in {} words, is needed",
            of.blocks() * BLOCK_WORDS
        ))),
    }
}

impl ClientKey {
    /// Encrypts a value, with fresh randomness from the operating system.
    pub fn encrypt<T: Clear>(&self, value: T) -> Ciphertext {
        const { assert!(T::TYPE.is_known(), "no ciphertext has this type") };
        Ciphertext {
            params: self.params,
            of: T::TYPE,
            words: client_key::with_fresh_rng(|rng| {
                self.encrypt_blocks(&T::TYPE.split(&value.into()), rng)
            }),
        }
    }

    /// Decrypts a ciphertext. It is an error if `T` is not the type that was encrypted.
    pub fn decrypt<T: Clear>(&self, ciphertext: &Ciphertext) -> Result<T> {
        const { assert!(T::TYPE.is_known(), "no ciphertext has this type") };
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
    /// Applies `op` element by element to lists of ciphertexts, which must have equal lengths.
    /// `scalar` is the second operand, if that is not encrypted. `DivRem` returns each quotient
    /// followed by its remainder.
    pub fn apply(
        &self,
        engine: &Engine,
        op: Op,
        operands: &[&[Ciphertext]],
        scalar: Option<BigInt>,
    ) -> Result<Vec<Ciphertext>> {
        let lists = operands.iter().map(|list| (list.len(), list.first().map(|first| first.of)));
        let Some(batch) = self.batch(engine, op, lists.collect(), scalar)? else {
            return Ok(Vec::new());
        };
        let lists = operands.iter().zip(batch.operation.operands());
        let inputs = lists.map(|(list, of)| Ciphertext::input(list, self.params, of));
        let inputs = inputs.chain([Ok(Input::copy(&NO_SEED))]).collect::<Result<Vec<_>>>()?;
        let of = batch.operation.results()[0];
        if layer::is_worthwhile(&batch, engine.devices().count()) {
            let operands = inputs[..operands.len()].iter().map(Input::to_block);
            let operands = operands.collect::<Result<Vec<_>>>()?;
            let operands = Vec::from_iter(operands.iter().map(|bytes| bytemuck::cast_slice(bytes)));
            let mut words =
                vec![0; batch.count as usize * batch.circuit.outputs.len() * BLOCK_WORDS];
            layer::run(engine, &batch, &operands, &mut words)?;
            let (params, results) = (self.params, words.chunks(of.blocks() * BLOCK_WORDS));
            return Ok(results
                .map(|words| Ciphertext { params, of, words: words.into() })
                .collect());
        }
        engine.run(
            &batch,
            &inputs,
            &Ciphertext::output(self.params, of, of.blocks() * batch.output_block_words()),
        )
    }

    /// Checks the lengths and types of the operand lists, and returns their batch. It is `None` if
    /// they are empty.
    fn batch(
        &self,
        engine: &Engine,
        op: Op,
        lists: Vec<(usize, Option<Type>)>,
        scalar: Option<BigInt>,
    ) -> Result<Option<batch::Batch>> {
        if engine.device().id.backend == Backend::Cpu {
            return Err(batch::needs_device());
        }
        let last = lists.last().filter(|&&(count, _)| lists.iter().all(|list| list.0 == count));
        let &(count, of) =
            last.ok_or_else(|| Error::Input("the operands must be lists of one length".into()))?;
        let Some(of) = of else { return Ok(None) };
        let operation = op::IntegerOp::new(op, of, scalar)?;
        let wanted = operation.operands().len();
        if wanted != lists.len() {
            return Err(Error::Input(format!(
                "`{op}` takes {wanted} lists of ciphertexts here, not {}",
                lists.len()
            )));
        }
        let batch = batch::Batch::new(self.params, operation, count as u64)?;
        Ok(Some(batch::Batch { key: Some(self.clone()), ..batch }))
    }
}

/// A benchmark derives its key from a seed, which is an input of the operation. A library call
/// brings its own key, and passes this placeholder.
const NO_SEED: [u64; 1] = [0];
