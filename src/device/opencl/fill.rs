//! Splits the fill of a large buffer into what every driver does right.
//!
//! NVIDIA's driver 580 counts a fill's offset and length in patterns, in signed 32-bit numbers. With a
//! pattern of one byte it then faults from 2 GiB on, and silently fills the wrong bytes from 4 GiB on.

use std::ops::Range;

const MAX_PATTERNS: usize = i32::MAX as usize;

/// OpenCL's longest pattern.
const MAX_PATTERN_BYTES: usize = 128;

/// The byte, repeated. A copy that is only queued may read it at any time.
pub fn pattern(byte: u8) -> &'static [u8; MAX_PATTERN_BYTES] {
    static PATTERNS: [[u8; MAX_PATTERN_BYTES]; 256] = {
        let (mut patterns, mut byte) = ([[0; MAX_PATTERN_BYTES]; 256], 0);
        while byte < 256 {
            patterns[byte] = [byte as u8; MAX_PATTERN_BYTES];
            byte += 1;
        }
        patterns
    };
    &PATTERNS[usize::from(byte)]
}

pub struct Pieces {
    pub pattern_bytes: usize,
    /// It is filled, and so has whole patterns.
    pub middle: Range<usize>,
    /// They are copied, and each is shorter than a pattern.
    pub ends: [Range<usize>; 2],
}

impl Pieces {
    pub fn of(bytes: Range<usize>) -> Self {
        let fitting = [1, 16].into_iter().find(|size| bytes.end / size <= MAX_PATTERNS);
        let pattern_bytes = fitting.unwrap_or(MAX_PATTERN_BYTES);
        let start = bytes.start.next_multiple_of(pattern_bytes).min(bytes.end);
        let end = (bytes.end / pattern_bytes * pattern_bytes).max(start);
        Self { pattern_bytes, middle: start..end, ends: [bytes.start..start, end..bytes.end] }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(512))]

        #[test]
        fn the_pieces_cover_the_range_in_numbers_of_31_bits(
            logs in [0..37u32, 0..37u32],
            offsets in [0..300usize, 0..300usize],
        ) {
            let [a, b] = [0, 1].map(|side| ((1usize << logs[side]) + offsets[side]).saturating_sub(150));
            let Pieces { pattern_bytes, middle, ends: [head, tail] } = Pieces::of(a.min(b)..a.max(b));
            prop_assert_eq!([head.start, head.end, tail.start, tail.end], [a.min(b), middle.start, middle.end, a.max(b)]);
            prop_assert!(head.len() < pattern_bytes && tail.len() < pattern_bytes);
            prop_assert!(middle.is_empty() || (middle.start | middle.end) % pattern_bytes == 0);
            prop_assert!(middle.end / pattern_bytes < 1 << 31);
        }
    }
}
