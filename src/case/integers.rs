//! Reads and prints big integers, which are held as 32-bit digits, least significant first.

use std::io::Write;

use bytemuck::cast;
use rayon::prelude::*;

use super::records::{Number, decimal::leading_number};
use crate::{Result, error::About};

/// A wide number is read in groups of this many decimal digits.
const READ_DIGITS: u32 = 16;

/// A wide number is printed in this base. Twice the base must still fit a `u64`.
const PRINTED_BASE: u64 = 10u64.pow(18);

/// Appends the number as that many digits, or returns `None` if it is too large for them.
#[inline(always)]
pub fn parse_digits<'a>(
    number: Number<'_>,
    count: usize,
    words: &'a mut Vec<u32>,
) -> Option<&'a [u32]> {
    let start = words.len();
    match number.short_value() {
        Some(value) if count > 1 || value >> 32 == 0 => {
            words.extend_from_slice(&cast::<_, [u32; 2]>(value));
        }
        _ => append_long(number, count, words)?,
    }
    if words.len() != start + count {
        words.resize(start + count, 0);
    }
    Some(&words[start..])
}

/// Appends `count` digits, and a zero digit after them if `count` is odd.
fn append_long(number: Number<'_>, count: usize, words: &mut Vec<u32>) -> Option<()> {
    let ((text, radix), start) = (number.digits(), words.len());
    words.resize(start + count.next_multiple_of(2), 0);
    let (text, place) = (text.trim_start_matches('0').as_bytes(), &mut words[start..]);
    match radix {
        16 => read_hex(text, place)?,
        _ => read_decimal(text, place.as_chunks_mut().0)?,
    }
    place[count..].iter().all(|&digit| digit == 0).then_some(())
}

fn read_hex(text: &[u8], place: &mut [u32]) -> Option<()> {
    let groups = Some(text.rchunks(8)).filter(|groups| groups.len() <= place.len())?;
    // A letter has bit 6 set, and is worth 9 more than its low bits.
    let append = |above: u32, byte: &u8| above << 4 | u32::from((byte & 15) + 9 * (byte >> 6));
    place.iter_mut().zip(groups).for_each(|(digit, group)| *digit = group.iter().fold(0, append));
    Some(())
}

/// Converts decimal text by Horner's rule. `pairs` holds two digits for each `u64`, and starts as
/// zeros.
fn read_decimal(text: &[u8], pairs: &mut [[u32; 2]]) -> Option<()> {
    let mut used = 0;
    for group in text.rchunks(READ_DIGITS as usize).rev() {
        let (mut carry, _) = leading_number(group)?;
        for pair in &mut pairs[..used] {
            let (low, high) = cast::<_, u64>(*pair).carrying_mul(10u64.pow(READ_DIGITS), carry);
            (*pair, carry) = (cast(low), high);
        }
        if carry > 0 {
            *pairs.get_mut(used)? = cast(carry);
            used += 1;
        }
    }
    Some(())
}

#[inline(always)]
pub fn push_decimal(text: &mut Vec<u8>, digits: &[u32]) {
    match digits {
        _ if digits.iter().skip(2).any(|&digit| digit != 0) => push_wide(text, digits),
        _ => push_word(text, low_word(digits)),
    }
}

#[inline]
fn low_word(digits: &[u32]) -> u64 {
    let digit = |index: usize| u64::from(digits.get(index).copied().unwrap_or(0));
    digit(1) << 32 | digit(0)
}

#[inline]
fn push_word(text: &mut Vec<u8>, word: u64) {
    text.extend_from_slice(itoa::Buffer::new().format(word).as_bytes());
}

/// Divides the number by the base again and again. Each remainder is a group of decimal digits.
fn push_wide(text: &mut Vec<u8>, digits: &[u32]) {
    let mut words = Vec::from_iter(digits.chunks(2).map(low_word));
    let mut groups = Vec::with_capacity(digits.len());
    while let Some(top @ 1..) = words.iter().rposition(|&word| word != 0) {
        words.truncate(top + 1);
        groups.push(words.iter_mut().rfold(0, |above, word| {
            let (both, low) = (u128::from(above) << 64 | u128::from(*word), *word);
            *word = (both / u128::from(PRINTED_BASE)) as u64;
            low.wrapping_sub(word.wrapping_mul(PRINTED_BASE))
        }));
    }
    push_word(text, words[0]);
    for group in groups.into_iter().rev() {
        // The added 1 in front keeps the group's leading zeros.
        text.extend_from_slice(&itoa::Buffer::new().format(PRINTED_BASE + group).as_bytes()[1..]);
    }
}

/// Appends the numbers, with spaces between them.
#[inline(always)]
pub fn push_decimals<'a>(text: &mut Vec<u8>, numbers: impl IntoIterator<Item = &'a [u32]>) {
    for digits in numbers {
        push_decimal(text, digits);
        text.push(b' ');
    }
    text.pop();
}

/// Prints a line for each record of `length` digits. `push` gets the index and the digits of a
/// record, and is called on all cores.
pub fn print_lines(
    out: &mut dyn Write,
    (digits, length): (&[u32], usize),
    push: impl Fn(&mut Vec<u8>, usize, &[u32]) + Sync,
) -> Result<()> {
    const CHUNKS: usize = 64;
    let lines = (1usize << 13).div_ceil(length);
    for (part, digits) in digits.chunks(CHUNKS * lines * length).enumerate() {
        let texts = digits.par_chunks(lines * length).enumerate().map(|(chunk, digits)| {
            let (first, mut text) =
                ((part * CHUNKS + chunk) * lines, Vec::with_capacity(11 * digits.len()));
            for (index, record) in (first..).zip(digits.chunks(length)) {
                push(&mut text, index, record);
                text.push(b'\n');
            }
            text
        });
        texts
            .collect::<Vec<_>>()
            .iter()
            .try_for_each(|text| out.write_all(text))
            .about("standard output")?;
    }
    Ok(())
}

/// Prints `width` words a line.
pub fn print_words(out: &mut dyn Write, words: &[u64], width: usize) -> Result<()> {
    let records = (bytemuck::cast_slice(words), 2 * width);
    print_lines(out, records, |text, _, record| push_decimals(text, record.chunks(2)))
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;
    use proptest::prelude::*;

    use super::*;
    use crate::case::Records;

    proptest! {
        #![proptest_config(crate::seeded_cases(512))]

        #[test]
        fn a_number_is_read_in_any_spelling_if_it_fits(
            digits in prop::collection::vec(any::<u32>(), 0..7),
            shift in 0..32u32,
            zeros in prop_oneof![Just(0), 0..40u32],
            count in 1..10usize,
        ) {
            let value = (BigUint::new(digits) >> shift) * BigUint::from(10u8).pow(zeros);
            for text in [format!("{value}"), format!("{value}\n"), format!("{value:070}"), format!("{value:#x}"), format!("{value:#070X}")] {
                let read = Records::new("input", text.as_bytes()).read(Some(1), |numbers, words| {
                    parse_digits(numbers[0], count, words).map(drop).ok_or("too wide".into())
                });
                prop_assert_eq!(read.is_ok(), value.bits() <= 32 * count as u64, "{}", text);
                if let Ok(digits) = read {
                    let mut printed = Vec::new();
                    push_decimal(&mut printed, &digits);
                    prop_assert_eq!(printed, value.to_string().into_bytes());
                }
            }
        }
    }
}
