//! Says how the records of a built-in workload's output differ from the reference's.

use rayon::prelude::*;

use crate::user::is_all;

/// A core looks at this many records or more at a time.
pub const MIN_RECORDS: usize = 1 << 12;

/// A longer record, such as a whole transform, is too long to search by eye.
const MAX_SHORT_BYTES: usize = 256;

/// A record that is wrong. Records are residues and hashes, so its error is counted in bits.
pub struct WrongRecord {
    index: u64,
    is_unwritten: bool,
    wrong_bits: u64,
    /// Where it first differs, if it is long.
    first_byte: Option<usize>,
}

impl WrongRecord {
    /// `None` if the record is right. It started as bytes of `poison`.
    pub fn new(index: u64, got: &[u8], wanted: &[u8], poison: u8) -> Option<Self> {
        (got != wanted).then(|| Self {
            index,
            is_unwritten: is_all(got, poison),
            wrong_bits: got.iter().zip(wanted).map(|(a, b)| u64::from((a ^ b).count_ones())).sum(),
            first_byte: got
                .iter()
                .zip(wanted)
                .position(|(a, b)| a != b)
                .filter(|_| got.len() > MAX_SHORT_BYTES),
        })
    }

    /// Names the first, how many there are of `compared`, and the largest error.
    pub fn describe(all: impl ParallelIterator<Item = Self>, compared: &str) -> Option<String> {
        let all = all.map(|record| (1u64, record.wrong_bits, record));
        let (count, most_bits, first) = all.reduce_with(|a, b| {
            (a.0 + b.0, a.1.max(b.1), if a.2.index < b.2.index { a.2 } else { b.2 })
        })?;
        let fault =
            if first.is_unwritten { "was not written" } else { "differs from the reference" };
        let place =
            first.first_byte.map(|byte| format!(", first in its byte {byte}")).unwrap_or_default();
        Some(format!(
            "record {} of the output {fault}{place}; {count} of {compared} differ, and the largest error \
             is {most_bits} wrong bits",
            first.index
        ))
    }
}

/// Compares a whole output, which started as bytes of `poison`.
pub fn mismatch(output: &[u8], expected: &[u8], record_bytes: usize, poison: u8) -> Option<String> {
    if output == expected {
        return None;
    }
    let pairs = output.par_chunks(record_bytes).zip(expected.par_chunks(record_bytes));
    let wrong = pairs
        .with_min_len(MIN_RECORDS)
        .enumerate()
        .filter_map(|(index, (got, wanted))| WrongRecord::new(index as u64, got, wanted, poison));
    WrongRecord::describe(wrong, &format!("{} records", output.len() / record_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mismatch_gives_the_first_record_the_count_and_the_largest_error() {
        let mut output = [0; 64];
        assert_eq!(mismatch(&output, &[0; 64], 8, 0xa5), None);
        (output[9], output[63]) = (1, 7);
        assert_eq!(
            mismatch(&output, &[0; 64], 8, 0xa5).unwrap(),
            "record 1 of the output differs from the reference; 2 of 8 records differ, and the \
             largest error is 3 wrong bits"
        );
    }
}
