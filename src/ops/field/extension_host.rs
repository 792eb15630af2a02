//! Extension fields on the host, by the provers' own crates.

use p3_field::{
    BasedVectorSpace, Field as _, PrimeCharacteristicRing, PrimeField64,
    batch_multiplicative_inverse,
    extension::{BinomialExtensionField, BinomiallyExtendable},
};
use winter_math::{
    FieldElement,
    fields::{CubeExtension, QuadExtension, f64::BaseElement},
};

use super::host::{HostElement, words};

pub type Plonky3<F, const DEGREE: usize> = BinomialExtensionField<F, DEGREE>;

impl<F: PrimeField64 + BinomiallyExtendable<DEGREE>, const DEGREE: usize> HostElement
    for Plonky3<F, DEGREE>
{
    const LIBRARY: &str = "Plonky3 0.8";

    fn read(bytes: &[u8]) -> Self {
        Self::from_basis_coefficients_fn(|index| {
            let [word] = words(&bytes[index * size_of::<F>()..][..size_of::<F>()]);
            // A narrow word spares the 31-bit fields a long division.
            if size_of::<F>() == 4 { F::from_u32(word as u32) } else { F::from_u64(word) }
        })
    }

    fn write(self, bytes: &mut [u8]) {
        let coefficients: &[F] = self.as_basis_coefficients_slice();
        for (place, coefficient) in bytes.chunks_exact_mut(size_of::<F>()).zip(coefficients) {
            place.copy_from_slice(&coefficient.as_canonical_u64().to_le_bytes()[..size_of::<F>()]);
        }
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

macro_rules! winterfell {
    ($extension:ident, $($index:literal),*) => {
        impl HostElement for $extension<BaseElement> {
            const LIBRARY: &str = BaseElement::LIBRARY;

            fn read(bytes: &[u8]) -> Self {
                Self::new($(BaseElement::read(&bytes[8 * $index..][..8])),*)
            }

            fn write(self, bytes: &mut [u8]) {
                for (place, coefficient) in bytes.chunks_exact_mut(8).zip(self.to_base_elements()) {
                    coefficient.write(place);
                }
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
    };
}

winterfell!(QuadExtension, 0, 1);
winterfell!(CubeExtension, 0, 1, 2);
