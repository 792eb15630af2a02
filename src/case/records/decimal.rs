//! Reads decimal digits eight at a time, as the bytes of one word (Lemire, "Number Parsing at a Gigabyte
//! per Second", 2021). A loop over single digits mispredicts the end of most numbers.

const ONES: u64 = u64::from_ne_bytes([1; 8]);
const POWERS_OF_TEN: [u64; 9] =
    [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The value and the number of the digits at the start of a text, or `None` if they overflow a `u64`.
#[inline(always)]
pub fn leading_number(text: &[u8]) -> Option<(u64, usize)> {
    let (mut value, mut length) = leading_digits(text);
    let mut has_more = length == 8;
    while has_more {
        let (group, count) = leading_digits(&text[length..]);
        value = value.checked_mul(POWERS_OF_TEN[count])?.checked_add(group)?;
        (length, has_more) = (length + count, count == 8);
    }
    Some((value, length))
}

/// The same for up to eight digits.
#[inline(always)]
fn leading_digits(text: &[u8]) -> (u64, usize) {
    let word = match text.first_chunk() {
        Some(&bytes) => u64::from_le_bytes(bytes),
        None => text.iter().rfold(0, |later, &byte| later << 8 | u64::from(byte)),
    };
    // A digit's byte becomes its value, which stays below 16 when 6 is added.
    let digits = word ^ (u64::from(b'0') * ONES);
    let count = ((digits | digits.wrapping_add(6 * ONES)) & (0xf0 * ONES)).trailing_zeros() / 8;
    // The first digit lies in the lowest byte, so this shift pads the number with leading zeros.
    let digits = digits.unbounded_shl(64 - 8 * count);
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000).wrapping_add(fours >> 32) & 0xffff_ffff, count as usize)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(2048))]

        #[test]
        fn digits_are_read_up_to_any_other_byte(
            digits in "0{0,9}([0-9]{1,21}|1844674407370955161[4-7])",
            end in any::<u8>().prop_filter("it is no digit", |byte| !byte.is_ascii_digit()),
            rest in prop::collection::vec(any::<u8>(), 0..9),
        ) {
            let expected = digits.parse().ok().map(|value| (value, digits.len()));
            prop_assert_eq!(leading_number(digits.as_bytes()), expected);
            prop_assert_eq!(leading_number(&[digits.as_bytes(), &[end], &rest].concat()), expected);
            prop_assert_eq!(leading_number(&[&[end], &rest[..]].concat()), Some((0, 0)));
        }
    }
}
