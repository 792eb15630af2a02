//! Compares a buffer with its right contents, and says how they differ.

use rayon::prelude::*;

use super::data_type::float;
use crate::device::Element;

/// A core compares at least this many elements at a time.
const MIN_ELEMENTS: usize = 1 << 12;

pub fn is_all(bytes: &[u8], byte: u8) -> bool {
    bytes.iter().all(|&own| own == byte)
}

fn integer(bytes: &[u8], element: Element) -> i128 {
    let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | i128::from(byte));
    let spare_bits = 128 - 8 * bytes.len();
    if element.is_signed() { word << spare_bits >> spare_bits } else { word }
}

fn shown(bytes: &[u8], element: Element) -> String {
    match element {
        Element::F16 | Element::F32 => format!("{:?}", float(bytes) as f32),
        Element::F64 => format!("{:?}", float(bytes)),
        _ => integer(bytes, element).to_string(),
    }
}

/// A float is right if it differs by at most `absolute` plus `relative` times the right value.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
}

/// How one buffer is compared.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub element: Element,
    pub tolerance: Tolerance,
    /// The byte that the buffer started as, if it was poisoned.
    pub poison: Option<u8>,
    /// The poison byte of the reference's run. An expected element that still holds it was never
    /// written, and is not compared.
    pub unknown: Option<u8>,
}

impl Comparison {
    fn differs(&self, got: &[u8], wanted: &[u8]) -> bool {
        let Tolerance { absolute, relative } = self.tolerance;
        let is_close = |a: f64, b: f64| {
            a == b
                || a.is_nan() && b.is_nan()
                || a.is_finite() && b.is_finite() && (a - b).abs() <= absolute + relative * b.abs()
        };
        got != wanted
            && !self.unknown.is_some_and(|byte| is_all(wanted, byte))
            && !(self.element.is_float() && is_close(float(got), float(wanted)))
    }

    /// The absolute error in a form that sorts, with a NaN above all numbers.
    fn error(&self, got: &[u8], wanted: &[u8]) -> u128 {
        match self.element.is_float() {
            true => (float(got) - float(wanted)).abs().to_bits().into(),
            false => integer(got, self.element).abs_diff(integer(wanted, self.element)),
        }
    }

    /// Names the first element that differs, how many do, and the largest error. `name` is the buffer's.
    pub fn mismatch(&self, name: &str, got: &[u8], wanted: &[u8]) -> Option<String> {
        if got == wanted {
            return None;
        }
        let (element, size) = (self.element, self.element.bytes());
        let pairs = got.par_chunks(size).zip(wanted.par_chunks(size)).with_min_len(MIN_ELEMENTS);
        let (count, first, (error, worst)) = pairs
            .enumerate()
            .filter(|(_, (got, wanted))| self.differs(got, wanted))
            .map(|(index, (got, wanted))| (1usize, index, (self.error(got, wanted), index)))
            .reduce_with(|a, b| (a.0 + b.0, a.1.min(b.1), if b.2.0 > a.2.0 { b.2 } else { a.2 }))?;
        let total = got.len() / size;
        let [got, wanted] = [got, wanted].map(|bytes| &bytes[first * size..][..size]);
        let fault = match self.poison.is_some_and(|poison| is_all(got, poison)) {
            true => format!("was not written, and should be {}", shown(wanted, element)),
            false => format!("is {}, not {}", shown(got, element), shown(wanted, element)),
        };
        let (beyond, error) = match element.is_float() {
            true => (" beyond the tolerance", format!("{:.3e}", f64::from_bits(error as u64))),
            false => ("", error.to_string()),
        };
        Some(format!(
            "element {first} of {name} {fault}; {count} of {total} elements differ{beyond}, and the \
             largest error is {error}, at element {worst}"
        ))
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::cast_slice;
    use proptest::prelude::*;

    use super::*;

    fn exact(element: Element) -> Comparison {
        let tolerance = Tolerance { absolute: 0.0, relative: 0.0 };
        Comparison { element, tolerance, poison: None, unknown: None }
    }

    #[test]
    fn a_nan_is_the_largest_error_and_infinity_is_within_no_tolerance() {
        let tolerance = Tolerance { absolute: 0.0, relative: 1e308 };
        let loose = Comparison { tolerance, ..exact(Element::F64) };
        let (got, wanted) = ([5.0, f64::INFINITY, f64::NAN, 1.0], [6.0, 1e9, 2.0, 1.0]);
        assert_eq!(
            loose.mismatch("x", cast_slice(&got), cast_slice(&wanted)).unwrap(),
            "element 1 of x is inf, not 1000000000.0; 2 of 4 elements differ beyond the tolerance, \
             and the largest error is NaN, at element 2"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn the_count_the_first_and_the_largest_error_are_exact(
            pairs in prop::collection::vec((any::<i64>(), prop::option::of(any::<i64>())), 1..20),
        ) {
            let (wanted, got): (Vec<i64>, Vec<i64>) =
                pairs.iter().map(|&(right, other)| (right, other.unwrap_or(right))).unzip();
            let wrong = Vec::from_iter((0..got.len()).filter(|&i| got[i] != wanted[i]));
            let largest = wrong.iter().map(|&i| got[i].abs_diff(wanted[i])).max();
            let found = exact(Element::I64).mismatch("x", cast_slice(&got), cast_slice(&wanted));
            prop_assert_eq!(found.is_some(), largest.is_some());
            if let Some((text, largest)) = found.zip(largest) {
                let (first, count) = (wrong[0], wrong.len());
                let start = format!("element {first} of x is {}, not {}; {count} of", got[first], wanted[first]);
                prop_assert!(text.starts_with(&start) && text.contains(&format!(" is {largest}, at")), "{}", text);
            }
        }
    }
}
