//! Views Plonky3's field elements as the words that a device takes, without converting them.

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
    /// Whether Plonky3 stores the elements in canonical or in Montgomery form.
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

/// An extension field that has kernels: the quartic extension of BabyBear or KoalaBear, or the
/// quadratic extension of Goldilocks.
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

/// Views the elements as words. A Goldilocks word may be p or more, so those are first reduced in
/// place.
pub fn as_words<F: DeviceField>(elements: &mut [F]) -> &[Word<F>] {
    // SAFETY: the layouts are equal, and the words stay valid elements.
    let words: &mut [Word<F>] =
        unsafe { std::slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), elements.len()) };
    if F::FORM == Form::Canonical {
        field::reduce_goldilocks(cast_slice_mut(words));
    }
    words
}

/// Reinterprets words as elements. They must be below p, as a device's results are.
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

/// Reinterprets a device's results as extension elements. Their coefficients must be in `F::FORM`.
pub fn from_coefficients<F: DeviceField, E: ExtensionField<F>>(elements: &[impl Pod]) -> Vec<E> {
    E::reconstitute_from_base(view_words::<F>(cast_slice(elements)).to_vec())
}

/// An extension element's coefficients in `F::FORM`, which is how the device holds a polynomial's
/// values.
pub fn value<F: DeviceField, T: Pod>(element: impl ExtensionField<F>) -> T {
    bytemuck::pod_read_unaligned(cast_slice(as_words(
        &mut element.as_basis_coefficients_slice().to_vec(),
    )))
}

/// An extension element's canonical coefficients, which is how the device takes points and factors.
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
    rayon::spawn(move || drop(list));
}
