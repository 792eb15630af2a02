//! Plonky3's elements as the words that a device takes. None of them is converted.

use std::mem::ManuallyDrop;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use fieldbench::{
    field::{self, PrimeField},
    merkle::Form,
};
use p3_baby_bear::BabyBear;
use p3_field::{ExtensionField, PrimeField64, TwoAdicField, extension::BinomialExtensionField};
use p3_goldilocks::Goldilocks;
use p3_koala_bear::KoalaBear;

/// A field whose elements a device takes as they lie in memory: BabyBear, KoalaBear or Goldilocks.
///
/// # Safety
///
/// The type must have the layout of `Device::Element`, and every word below p must be a valid element.
pub unsafe trait DeviceField: PrimeField64 + TwoAdicField {
    /// The same field in fieldbench.
    type Device: PrimeField;
    /// What the words stand for.
    const FORM: Form;
}

// SAFETY: it is a transparent wrapper of a `u32` below p.
unsafe impl DeviceField for BabyBear {
    type Device = field::Babybear;
    const FORM: Form = Form::Montgomery;
}

// SAFETY: it is a transparent wrapper of a `u32` below p.
unsafe impl DeviceField for KoalaBear {
    type Device = field::Koalabear;
    const FORM: Form = Form::Montgomery;
}

// SAFETY: it is a transparent wrapper of any `u64`.
unsafe impl DeviceField for Goldilocks {
    type Device = field::Goldilocks;
    const FORM: Form = Form::Canonical;
}

/// An extension that a device computes in: the quartic one of a 31-bit field, or Goldilocks' quadratic.
pub trait DeviceExtension<F: DeviceField>: ExtensionField<F> {
    /// The same field in fieldbench.
    type Device: field::ExtensionField<Base = F::Device>;
}

impl DeviceExtension<BabyBear> for BinomialExtensionField<BabyBear, 4> {
    type Device = field::Babybear4;
}

impl DeviceExtension<KoalaBear> for BinomialExtensionField<KoalaBear, 4> {
    type Device = field::Koalabear4;
}

impl DeviceExtension<Goldilocks> for BinomialExtensionField<Goldilocks, 2> {
    type Device = field::Goldilocks2;
}

pub type Word<F> = <<F as DeviceField>::Device as PrimeField>::Element;

/// The elements' own words. Those of Goldilocks may be p or more, so they are reduced first.
pub fn as_words<F: DeviceField>(elements: &mut [F]) -> &[Word<F>] {
    // SAFETY: the layouts are equal, and the words stay valid elements.
    let words: &mut [Word<F>] =
        unsafe { std::slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), elements.len()) };
    if F::FORM == Form::Canonical {
        field::reduce_goldilocks(cast_slice_mut(words));
    }
    words
}

/// The words must be a device's results, which are below p.
pub fn from_words<F: DeviceField>(words: Vec<Word<F>>) -> Vec<F> {
    let mut words = ManuallyDrop::new(words);
    // SAFETY: the layouts are equal, and words below p are valid elements.
    unsafe { Vec::from_raw_parts(words.as_mut_ptr().cast(), words.len(), words.capacity()) }
}

/// As `from_words`, for a slice.
pub fn view_words<F: DeviceField>(words: &[Word<F>]) -> &[F] {
    // SAFETY: as in `from_words`.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len()) }
}

/// Elements of the extension, from a device's results in the form of Plonky3's memory.
pub fn from_coefficients<F: DeviceField, E: ExtensionField<F>>(elements: &[impl Pod]) -> Vec<E> {
    E::reconstitute_from_base(view_words::<F>(cast_slice(elements)).to_vec())
}

/// The coefficients in the form of Plonky3's memory, as a polynomial's values have it on the device.
pub fn value<F: DeviceField, T: Pod>(element: impl ExtensionField<F>) -> T {
    bytemuck::pod_read_unaligned(cast_slice(as_words(
        &mut element.as_basis_coefficients_slice().to_vec(),
    )))
}

/// The canonical coefficients, as points and factors have them on the device.
pub fn constant<F: DeviceField, T: Pod>(element: impl ExtensionField<F>) -> T {
    let mut words = <T as Zeroable>::zeroed();
    let places = bytemuck::bytes_of_mut(&mut words).chunks_mut(size_of::<F>());
    for (place, coefficient) in places.zip(element.as_basis_coefficients_slice()) {
        place.copy_from_slice(&coefficient.as_canonical_u64().to_le_bytes()[..size_of::<F>()]);
    }
    words
}

/// Frees a large list on another thread, since unmapping its pages takes about as long as uploading it.
pub fn drop_later<T: Send + 'static>(list: T) {
    std::thread::spawn(move || drop(list));
}
