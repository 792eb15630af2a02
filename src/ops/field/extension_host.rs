//! Extension fields on the host, by the provers' own crates.

use std::ops::{Add, Mul, Sub};

use p3_field::{
    BasedVectorSpace, Field as _, PrimeCharacteristicRing, PrimeField64,
    batch_multiplicative_inverse,
    extension::{BinomialExtensionField, BinomiallyExtendable},
};
use winter_math::{
    FieldElement, StarkField,
    fields::{CubeExtension, QuadExtension, f64::BaseElement},
};

use super::host::HostElement;
use crate::ops::plonky3;

pub type Plonky3<F, const DEGREE: usize> = BinomialExtensionField<F, DEGREE>;

impl<F: PrimeField64 + BinomiallyExtendable<DEGREE>, const DEGREE: usize> HostElement
    for Plonky3<F, DEGREE>
{
    const LIBRARY: &str = plonky3::LIBRARY;

    fn read(bytes: &[u8]) -> Self {
        Self::from_basis_coefficients_fn(|index| {
            plonky3::read::<F>(&bytes[index * size_of::<F>()..][..size_of::<F>()])
        })
    }

    fn write(self, bytes: &mut [u8]) {
        let coefficients: &[F] = self.as_basis_coefficients_slice();
        plonky3::write_all(coefficients.iter().copied(), bytes);
    }

    fn squared(self) -> Self {
        self.square()
    }

    fn inverted(self) -> Self {
        self.try_inverse().unwrap_or(Self::ZERO)
    }

    /// Plonky3 panics at a zero, so it gets only the other elements.
    fn invert_all(elements: &mut Vec<Self>) {
        let units = Vec::from_iter(elements.iter().copied().filter(|element| !element.is_zero()));
        let places = elements.iter_mut().filter(|element| !element.is_zero());
        for (place, inverse) in places.zip(batch_multiplicative_inverse(&units)) {
            *place = inverse;
        }
    }
}

/// Wraps an extension field of winter-math 0.13, to work around a bug. Its `double` leaves about
/// one result in 2^32 at or above p, and a sum or difference with such a value can be wrong. Its
/// products, squares and inverses all use `double`.
#[derive(Clone, Copy)]
pub struct Winterfell<E>(E);

pub type WinterfellQuadratic = Winterfell<QuadExtension<BaseElement>>;
pub type WinterfellCubic = Winterfell<CubeExtension<BaseElement>>;

impl<E: FieldElement> Add for Winterfell<E> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl<E: FieldElement> Sub for Winterfell<E> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl<E: FieldElement<BaseField = BaseElement>> Mul for Winterfell<E> {
    type Output = Self;

    /// A product calls `double` only on `term`. The bug strikes only if that term's Montgomery form
    /// is just above p / 2. Its negative is then below p / 2, so -(a * -b) is safe.
    fn mul(self, other: Self) -> Self {
        let term = self.0.base_element(1) * other.0.base_element(1);
        match term.double().inner() < BaseElement::MODULUS {
            true => Self(self.0 * other.0),
            false => Self(-(self.0 * -other.0)),
        }
    }
}

impl<E: FieldElement<BaseField = BaseElement> + 'static> HostElement for Winterfell<E> {
    const LIBRARY: &str = BaseElement::LIBRARY;

    fn read(bytes: &[u8]) -> Self {
        let mut coefficients = [BaseElement::ZERO; 3];
        for (coefficient, bytes) in coefficients.iter_mut().zip(bytes.as_chunks::<8>().0) {
            *coefficient = BaseElement::read(bytes);
        }
        Self(E::slice_from_base_elements(&coefficients[..E::EXTENSION_DEGREE])[0])
    }

    fn write(self, bytes: &mut [u8]) {
        for (index, place) in bytes.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            self.0.base_element(index).write(place);
        }
    }

    fn squared(self) -> Self {
        self * self
    }

    /// The product of the other conjugates, divided by the norm.
    fn inverted(self) -> Self {
        let first = Self(self.0.conjugate());
        let others =
            if E::EXTENSION_DEGREE == 2 { first } else { first * Self(first.0.conjugate()) };
        Self(others.0.mul_base((self * others).0.base_element(0).inv()))
    }

    /// Inverts all elements by Montgomery's trick, and leaves zeros as they are.
    fn invert_all(elements: &mut Vec<Self>) {
        let (mut product, mut steps) = (Self(E::ONE), Vec::with_capacity(elements.len()));
        for element in elements.iter_mut().filter(|element| element.0 != E::ZERO) {
            let prefix = product;
            product = product * *element;
            steps.push((prefix, element));
        }
        let mut inverse = product.inverted();
        for (prefix, element) in steps.into_iter().rev() {
            (*element, inverse) = (inverse * prefix, inverse * *element);
        }
    }
}
