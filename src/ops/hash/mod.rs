//! One interface to the hashes that Merkle trees are built with.

mod kernel;
mod poseidon2;
mod reference;

use std::{fmt, str::FromStr};

pub use kernel::{HashKernel, Limbs, TablePlace};
use strum::VariantArray;

use super::{convention::Convention, field::Field, rescue};
use crate::{Error, Result};

/// Every digest has this size.
pub const DIGEST_BYTES: usize = 32;

/// A hash for the rows and the nodes of a Merkle tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hash {
    /// A hash of the Rescue family. These exist only in Goldilocks.
    Rescue(rescue::Hash),
    /// Poseidon2 with Plonky3's default constants. Its width is 12 in Goldilocks, and 16 in the
    /// 31-bit fields.
    Poseidon2,
    /// Poseidon2 of width 24 for rows, and of width 16 for nodes. It exists only in the 31-bit
    /// fields.
    Poseidon2Wide,
    /// BLAKE3, with digests of 32 bytes.
    Blake3,
}

impl Hash {
    /// Lists all the hashes.
    pub fn all() -> impl Iterator<Item = Self> {
        let rescue = rescue::Hash::VARIANTS.iter().copied().map(Self::Rescue);
        rescue.chain([Self::Poseidon2, Self::Poseidon2Wide, Self::Blake3])
    }

    /// The hash's name in configs, such as `poseidon2`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rescue(hash) => hash.into(),
            Self::Poseidon2 => "poseidon2",
            Self::Poseidon2Wide => "poseidon2_wide",
            Self::Blake3 => "blake3",
        }
    }

    /// The convention that applies where none is named.
    pub(crate) fn default_convention(self, field: Field) -> Convention {
        match self {
            Self::Poseidon2 | Self::Poseidon2Wide => Convention::Plonky3,
            _ => Convention::default_for(field),
        }
    }
}

impl From<rescue::Hash> for Hash {
    fn from(hash: rescue::Hash) -> Self {
        Self::Rescue(hash)
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Hash {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let unknown = || Error::Input(format!("there is no hash `{name}`"));
        Self::all().find(|hash| hash.name() == name).ok_or_else(unknown)
    }
}

/// How field elements are represented in the words of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Each word is the element's value.
    Canonical,
    /// Each word is the element's value times R, modulo p. R is 2^32 in the 31-bit fields, as in
    /// Plonky3's memory, and 2^64 in Goldilocks, as in Winterfell's.
    Montgomery,
}

/// Whether a hash takes a matrix's row, or the two digests below a node.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Row,
    Node,
}

/// A hash as a prover uses it.
#[derive(Clone, Copy, PartialEq)]
pub struct Hasher {
    pub field: Field,
    pub hash: Hash,
    pub convention: Convention,
    /// The form of a row's elements. Digests are always canonical.
    pub form: Form,
}

impl Hasher {
    /// Refuses a hash that the prover does not have in this field.
    pub fn new(field: Field, hash: Hash, convention: Convention, form: Form) -> Result<Self> {
        let is_offered = |hash: &Hash| match (convention, hash) {
            (_, Hash::Blake3) | (Convention::Winterfell, Hash::Rescue(_)) => true,
            (Convention::Plonky3 | Convention::Miden, Hash::Poseidon2) => true,
            (Convention::Plonky3, Hash::Poseidon2Wide) => field != Field::Goldilocks,
            (Convention::Miden, Hash::Rescue(hash)) => hash.instance().is_miden,
            _ => false,
        };
        convention.check(field)?;
        if is_offered(&hash) {
            return Ok(Self { field, hash, convention, form });
        }
        let offered = Vec::from_iter(Hash::all().filter(is_offered).map(Hash::name)).join(", ");
        Err(Error::Input(format!(
            "in {field}, the convention {convention} has the hashes {offered}, but not {hash}"
        )))
    }

    /// A Rescue hash with its own sponge, on canonical elements.
    pub fn rescue(hash: rescue::Hash) -> Self {
        Self {
            field: Field::Goldilocks,
            hash: hash.into(),
            convention: Convention::Winterfell,
            form: Form::Canonical,
        }
    }

    pub fn digest_elements(self) -> u64 {
        (DIGEST_BYTES / self.field.element_bytes()) as u64
    }

    /// The elements that one permutation, or one of BLAKE3's compressions, takes in.
    fn rate(self, role: Role) -> u64 {
        match (self.hash, role) {
            (Hash::Blake3, _) | (Hash::Poseidon2Wide, Role::Row) | (_, Role::Node) => {
                2 * self.digest_elements()
            }
            _ => 8,
        }
    }

    /// The permutations or compressions that a row of this length takes.
    pub fn blocks(self, length: u64) -> u64 {
        length.div_ceil(self.rate(Role::Row))
    }

    /// The number of 32 by 32-bit multiplications in a permutation. It is `None` for BLAKE3, which
    /// has none.
    pub fn digit_products(self, role: Role) -> Option<f64> {
        match self.hash {
            Hash::Rescue(hash) => Some(hash.digit_products()),
            Hash::Blake3 => None,
            _ => Some(self.poseidon2(role).digit_products()),
        }
    }
}
