//! Field arithmetic on the host: winter-math for Goldilocks, and arkworks for the other fields.

use std::ops::{Add, Mul, Sub};

use ark_ff::{
    AdditiveGroup, BigInt, FftField, Field as _, Fp, Fp64, FpConfig, MontBackend, MontConfig,
    PrimeField,
};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use num_bigint::BigUint;
use winter_math::{FieldElement, StarkField, fft, fields::f64::BaseElement};

/// The arithmetic that prime fields and extensions share.
pub trait HostElement:
    Copy + Send + Sync + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + 'static
{
    const LIBRARY: &str;

    /// Reads a canonical element from little-endian bytes.
    fn read(bytes: &[u8]) -> Self;
    fn write(self, bytes: &mut [u8]);
    fn squared(self) -> Self;
    /// The inverse. That of 0 is 0, here and in `invert_all`.
    fn inverted(self) -> Self;
    fn invert_all(elements: &mut Vec<Self>);
}

pub trait HostField: HostElement {
    const BITS: u32;
    const TWO_ADICITY: u32;

    fn modulus() -> BigUint;
    fn power(self, exponent: &[u8]) -> Self;
    fn root_of_unity(log_order: u32) -> Self;
    /// Returns a function that runs the library's transform of this size, which is at least 2.
    fn transformer(size: usize, is_inverse: bool) -> impl Fn(&mut Vec<Self>) + Sync;

    fn small(value: u32) -> Self {
        Self::read(&value.to_le_bytes())
    }

    fn power_of(self, exponent: u64) -> Self {
        self.power(&exponent.to_le_bytes())
    }
}

#[inline]
pub(super) fn words<const N: usize>(bytes: &[u8]) -> [u64; N] {
    // A copy of a length that is known at compile time needs no call.
    bytemuck::try_pod_read_unaligned(bytes).unwrap_or_else(|_| {
        let mut words = [0; N];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        words
    })
}

impl HostElement for BaseElement {
    const LIBRARY: &str = "winter-math 0.13";

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        Self::new(words::<1>(bytes)[0])
    }

    fn write(self, bytes: &mut [u8]) {
        bytes.copy_from_slice(&self.as_int().to_le_bytes());
    }

    fn squared(self) -> Self {
        self.square()
    }

    fn inverted(self) -> Self {
        self.inv()
    }

    fn invert_all(elements: &mut Vec<Self>) {
        *elements = winter_math::batch_inversion(elements);
    }
}

impl HostField for BaseElement {
    const BITS: u32 = Self::MODULUS_BITS;
    const TWO_ADICITY: u32 = <Self as StarkField>::TWO_ADICITY;

    fn modulus() -> BigUint {
        Self::MODULUS.into()
    }

    fn power(self, exponent: &[u8]) -> Self {
        self.exp_vartime(words::<1>(exponent)[0])
    }

    fn root_of_unity(log_order: u32) -> Self {
        if log_order == 0 { Self::ONE } else { Self::get_root_of_unity(log_order) }
    }

    fn transformer(size: usize, is_inverse: bool) -> impl Fn(&mut Vec<Self>) + Sync {
        let twiddles =
            if is_inverse { fft::get_inv_twiddles(size) } else { fft::get_twiddles(size) };
        move |elements| match is_inverse {
            true => fft::interpolate_poly(elements, &twiddles),
            false => fft::evaluate_poly(elements, &twiddles),
        }
    }
}

/// With this generator the roots of unity are Plonky3's.
#[derive(MontConfig)]
#[modulus = "2013265921"]
#[generator = "31"]
pub struct BabyBearConfig;
pub type BabyBear = Fp64<MontBackend<BabyBearConfig, 1>>;

/// With this generator the roots of unity are Plonky3's.
#[derive(MontConfig)]
#[modulus = "2130706433"]
#[generator = "3"]
pub struct KoalaBearConfig;
pub type KoalaBear = Fp64<MontBackend<KoalaBearConfig, 1>>;

impl<P: FpConfig<N>, const N: usize> HostElement for Fp<P, N> {
    const LIBRARY: &str = "arkworks";

    fn read(bytes: &[u8]) -> Self {
        Self::from_bigint(BigInt(words(bytes))).unwrap_or(Self::ZERO)
    }

    fn write(self, bytes: &mut [u8]) {
        bytes.copy_from_slice(&bytemuck::cast_slice(&self.into_bigint().0)[..bytes.len()]);
    }

    fn squared(self) -> Self {
        self.square()
    }

    fn inverted(self) -> Self {
        self.inverse().unwrap_or(Self::ZERO)
    }

    fn invert_all(elements: &mut Vec<Self>) {
        ark_ff::batch_inversion(elements);
    }
}

impl<P: FpConfig<N>, const N: usize> HostField for Fp<P, N> {
    const BITS: u32 = Self::MODULUS_BIT_SIZE;
    const TWO_ADICITY: u32 = P::TWO_ADICITY;

    fn modulus() -> BigUint {
        BigUint::from_bytes_le(bytemuck::cast_slice(&P::MODULUS.0))
    }

    fn power(self, exponent: &[u8]) -> Self {
        self.pow(words::<N>(exponent))
    }

    fn root_of_unity(log_order: u32) -> Self {
        Self::TWO_ADIC_ROOT_OF_UNITY.power_of(1 << (P::TWO_ADICITY - log_order))
    }

    fn transformer(size: usize, is_inverse: bool) -> impl Fn(&mut Vec<Self>) + Sync {
        let domain = Radix2EvaluationDomain::<Self>::new(size).expect("the size was checked");
        move |elements| match is_inverse {
            true => domain.ifft_in_place(elements),
            false => domain.fft_in_place(elements),
        }
    }
}
