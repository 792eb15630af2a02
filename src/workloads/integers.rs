//! Big integers as kernels hold them: 32-bit digits, least significant first.

use std::io::Write;

use num_bigint::BigUint;
use rayon::prelude::*;

use super::records::Number;
use crate::{Result, error::About};

/// Writes `value`, which must fit, and pads it with zeros.
pub fn write_integer(digits: &mut [u32], value: &BigUint) {
    let mut given = value.iter_u32_digits();
    digits.fill_with(|| given.next().unwrap_or(0));
}

/// Refuses a number of more than `bits` bits, and a far longer one before converting it.
pub fn parse_integer(number: Number<'_>, bits: u64) -> Option<BigUint> {
    let (digits, radix) = number.digits();
    let digits = digits.trim_start_matches('0');
    match digits.len() as u64 {
        0 => Some(BigUint::ZERO),
        length if length > bits => None,
        _ => BigUint::parse_bytes(digits.as_bytes(), radix).filter(|value| value.bits() <= bits),
    }
}

/// Writes the number, and says whether it fits. One that fits a word needs no big integer.
pub fn parse_digits(number: Number<'_>, digits: &mut [u32]) -> bool {
    if digits.len() > 2 {
        let value = parse_integer(number, 32 * digits.len() as u64);
        return value.map(|value| write_integer(digits, &value)).is_some();
    }
    number.to_u64().is_some_and(|word| {
        let halves = [word as u32, (word >> 32) as u32];
        digits.copy_from_slice(&halves[..digits.len()]);
        halves[digits.len()..].iter().all(|&half| half == 0)
    })
}

pub fn decimal(digits: &[u32]) -> String {
    match *digits {
        [only] => only.to_string(),
        [low, high] => (u64::from(high) << 32 | u64::from(low)).to_string(),
        _ => BigUint::from_slice(digits).to_string(),
    }
}

/// Prints a line for each of `count` records. `line` is called on all cores.
pub fn print_lines(
    out: &mut dyn Write,
    count: usize,
    line: impl Fn(usize) -> String + Sync,
) -> Result<()> {
    const LINES_AT_ONCE: usize = 1 << 14;
    (0..count).step_by(LINES_AT_ONCE).try_for_each(|start| {
        let indices = (start..count.min(start + LINES_AT_ONCE)).into_par_iter();
        let text: String = indices.map(|index| line(index) + "\n").collect();
        out.write_all(text.as_bytes()).about("standard output")
    })
}
