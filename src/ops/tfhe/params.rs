//! The two parameter sets, both for 128-bit security and a failure rate below 2^-128.

/// The number of coefficients in a polynomial, which is also the number of words in a block's mask.
pub const POLYNOMIAL_SIZE: usize = 2048;

/// The number of 64-bit words in an encrypted block: its mask, and then its body.
pub const BLOCK_WORDS: usize = POLYNOMIAL_SIZE + 1;

/// A block's value is shifted left by this many bits, so that it and its padding bit are the top
/// five bits of a word.
pub const SCALE_BITS: u32 = 59;

/// The bounds of the uniform noise under the small and the large key, as powers of two.
pub const SMALL_NOISE_BITS: u32 = 45;
pub const LARGE_NOISE_BITS: u32 = 17;

/// The highest noise level that a look-up's input may have: the sum of the absolute weights of its
/// fresh blocks.
pub const MAX_NOISE: u32 = 5;

/// A set of parameters, which keys and ciphertexts must share.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Params {
    /// tfhe-rs's `PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128`.
    Classic,
    /// tfhe-rs's `PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128`.
    MultiBit,
}

impl Params {
    fn choose<T>(self, classic: T, multi_bit: T) -> T {
        if self == Self::Classic { classic } else { multi_bit }
    }

    /// The LWE dimension, which is the number of bits in the small key.
    pub fn small_size(self) -> usize {
        self.choose(918, 920)
    }

    /// The number of words that a key-switched block takes on the device, with its padding.
    pub(crate) fn switched_pitch(self) -> usize {
        (self.small_size() + 1).next_multiple_of(4)
    }

    pub(crate) fn bootstrap_base_bits(self) -> u32 {
        self.choose(23, 22)
    }

    pub(crate) fn switch_base_bits(self) -> u32 {
        self.choose(4, 3)
    }

    pub(crate) fn switch_levels(self) -> usize {
        self.choose(4, 5)
    }

    /// The number of steps in a blind rotation.
    pub(crate) fn steps(self) -> usize {
        self.small_size() / self.choose(1, 4)
    }

    /// The number of GGSW ciphertexts, of four polynomials each, in the key of one step.
    pub(crate) fn keys_per_step(self) -> usize {
        self.choose(1, 16)
    }

    /// The lengths in 64-bit words of the key-switching key and of the bootstrapping key, as
    /// [`ServerKey::from_raw`](super::ServerKey::from_raw) takes them.
    pub fn key_words(self) -> [usize; 2] {
        [self.switch_levels() * (self.small_size() + 1), 4 * self.steps() * self.keys_per_step()]
            .map(|words| words * POLYNOMIAL_SIZE)
    }

    /// The bytes of the two keys on a device.
    pub(crate) fn device_key_bytes(self) -> [usize; 2] {
        [
            4 * POLYNOMIAL_SIZE * self.switch_levels() * self.switched_pitch(),
            8 * self.key_words()[1],
        ]
    }
}
