//! Reads and prints big integers, which are held as 32-bit digits, least significant first.

use std::io::Write;

use num_bigint::BigUint;
use rayon::prelude::*;

use super::records::Number;
use crate::{Result, error::About, ops::fixnum::write_integer};

/// Appends the number as that many digits, or returns `None` if it is too large for them.
#[inline]
pub fn parse_digits<'a>(
    number: Number<'_>,
    count: usize,
    words: &'a mut Vec<u32>,
) -> Option<&'a [u32]> {
    let start = words.len();
    let (text, radix) = number.digits();
    let text = if number.is_short() { text } else { text.trim_start_matches('0') };
    if number.is_short() || radix == 10 && (count <= 2 || text.len() <= 19) {
        let word = number.to_u64().filter(|&word| count > 1 || word >> 32 == 0)?;
        words.extend([word as u32, (word >> 32) as u32]);
        words.resize(start + count, 0);
        return Some(&words[start..]);
    }
    words.resize(start + count, 0);
    let place = &mut words[start..];
    if radix == 16 {
        let groups = Some(text.as_bytes().rchunks(8)).filter(|groups| groups.len() <= count)?;
        // A letter has bit 6 set, and is worth 9 more than its low bits.
        let append = |above: u32, byte: &u8| above << 4 | u32::from((byte & 15) + 9 * (byte >> 6));
        place
            .iter_mut()
            .zip(groups)
            .for_each(|(digit, group)| *digit = group.iter().fold(0, append));
    } else {
        // A far longer number is refused before it is converted.
        let value = Some(text).filter(|text| text.len() <= 10 * count)?.parse::<BigUint>().ok()?;
        write_integer(place, &Some(value).filter(|value| value.bits() <= 32 * count as u64)?);
    }
    Some(place)
}

pub fn push_decimal(text: &mut Vec<u8>, digits: &[u32]) {
    let digits = &digits[..digits.iter().rposition(|&digit| digit != 0).map_or(0, |top| top + 1)];
    let short = || digits.iter().rev().fold(0, |above, &digit| above << 32 | u128::from(digit));
    match digits.len() {
        0..=2 => text.extend_from_slice(itoa::Buffer::new().format(short() as u64).as_bytes()),
        3..=4 => text.extend_from_slice(itoa::Buffer::new().format(short()).as_bytes()),
        _ => text.extend_from_slice(BigUint::from_slice(digits).to_str_radix(10).as_bytes()),
    }
}

/// Appends the numbers, with spaces between them.
pub fn push_decimals<'a>(text: &mut Vec<u8>, numbers: impl IntoIterator<Item = &'a [u32]>) {
    for digits in numbers {
        push_decimal(text, digits);
        text.push(b' ');
    }
    text.pop();
}

/// Prints a line for each record of `length` digits. `push` gets its index, on all cores.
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
    use proptest::prelude::*;

    use super::*;
    use crate::case::Records;

    proptest! {
        #![proptest_config(crate::seeded_cases(512))]

        #[test]
        fn a_number_is_read_in_any_spelling_if_it_fits(
            digits in prop::collection::vec(any::<u32>(), 0..7),
            shift in 0..32u32,
            count in 1..7usize,
        ) {
            let value = BigUint::new(digits) >> shift;
            for text in [format!("{value}"), format!("{value:070}"), format!("{value:#x}"), format!("{value:#070X}")] {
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
