//! Splits a line into integers.

use std::fmt;

/// An integer of any size, whose digits have been checked.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    text: &'a str,
    digits: &'a str,
    radix: u32,
    /// Set where splitting the line has worked it out.
    value: Option<u64>,
}

impl<'a> Number<'a> {
    fn new(text: &'a str) -> Result<Self, String> {
        let hex_digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
        // Without an early end, these loops take many bytes at a time.
        let all = |digits: &str, test: fn(&u8) -> bool| {
            digits.bytes().fold(true, |all, b| all & test(&b))
        };
        let (digits, radix, valid) = match hex_digits {
            Some(digits) => (digits, 16, all(digits, u8::is_ascii_hexdigit)),
            None => (text, 10, all(text, u8::is_ascii_digit)),
        };
        if valid && !digits.is_empty() {
            return Ok(Self { text, digits, radix, value: None });
        }
        let cause = match text.parse::<f64>() {
            Ok(value) if value < 0.0 => "is negative",
            Ok(value)
                if value.is_finite() && text.contains(['e', 'E']) && text.contains(['.', '+']) =>
            {
                "is in scientific notation and may have lost digits; export the column as text"
            }
            _ => "is not an integer in decimal or 0x hex",
        };
        Err(format!("`{}` {cause}", shorten(text)))
    }

    /// The digits without a prefix, and their radix.
    pub fn digits(self) -> (&'a str, u32) {
        (self.digits, self.radix)
    }

    #[inline]
    pub fn to_u64(self) -> Option<u64> {
        self.value.or_else(|| u64::from_str_radix(self.digits, self.radix).ok())
    }

    /// Whether `to_u64` has its answer ready.
    pub(crate) fn is_short(self) -> bool {
        self.value.is_some()
    }
}

impl fmt::Display for Number<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", shorten(self.text))
    }
}

fn shorten(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text.into(),
    }
}

/// Reads the text's first line in one pass, if it has only decimal `u64`s with single
/// separators of one kind, and at most `most` of them. Returns its length with its line break.
/// [`split`] gives the same numbers, but its searches cost more than such a line's digits.
pub fn split_short<'a>(text: &'a str, most: usize, numbers: &mut Vec<Number<'a>>) -> Option<usize> {
    let (mut start, mut value, mut separator) = (0, 0u64, None);
    for (end, byte) in text.bytes().enumerate() {
        if byte.is_ascii_digit() {
            value = value.checked_mul(10)?.checked_add((byte - b'0').into())?;
            continue;
        }
        let digits = text.get(start..end).filter(|_| end > start && numbers.len() < most)?;
        numbers.push(Number { text: digits, digits, radix: 10, value: Some(value) });
        match byte {
            b'\n' => return Some(end + 1),
            b'\r' if text[end..].starts_with("\r\n") => return Some(end + 2),
            b' ' | b',' | b';' | b'\t' if *separator.get_or_insert(byte) == byte => {}
            _ => return None,
        }
        (start, value) = (end + 1, 0);
    }
    None
}

/// A line has one kind of separator. A second kind within a field could as well be grouping the
/// digits of one number. Empty fields at the end are a spreadsheet's padding.
pub fn split<'a>(line: &'a str, mut take: impl FnMut(Number<'a>)) -> Result<(), String> {
    let mut push = |field| number(field).map(&mut take);
    let bytes = line.as_bytes();
    let separator = memchr::memchr3(b';', b'\t', b',', bytes).and_then(|first| {
        b";\t,".iter().find(|&&own| bytes[first] == own || memchr::memchr(own, bytes).is_some())
    });
    let Some(&separator) = separator else {
        return line.split_ascii_whitespace().filter(|&field| field != "\"\"").try_for_each(push);
    };
    let mut has_empty_field = false;
    for field in line.trim_start().split(char::from(separator)).map(str::trim) {
        match field {
            "" | "\"\"" => has_empty_field = true,
            _ if has_empty_field => return Err("there is an empty field".into()),
            _ => push(field).map_err(|cause| match field.contains([' ', ',', '\t']) {
                true => format!(
                    "`{}` could be several numbers, or one with thousands separators; \
                     use one kind of separator",
                    shorten(field)
                ),
                false => cause,
            })?,
        }
    }
    Ok(())
}

fn number(field: &str) -> Result<Number<'_>, String> {
    match field.strip_prefix('"').map(|rest| rest.strip_suffix('"')) {
        None => Number::new(field),
        Some(Some(quoted)) => Number::new(quoted),
        Some(None) => Err("quotes may hold one integer, with no thousands separators".into()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(2048))]

        #[test]
        fn a_short_line_has_the_numbers_that_split_finds(
            line in "([0-9]{0,3}[ ,;\t]|[19]{18,20},){0,2}[0-9]{1,3}[xé\r]?\r?\n",
        ) {
            let (mut quick, mut general) = (Vec::new(), Vec::new());
            let length = split_short(&line, 3, &mut quick);
            if length.is_some() {
                split(line.trim_end(), |number| general.push(number.to_u64())).unwrap();
                prop_assert_eq!(length, Some(line.len()));
                prop_assert_eq!(Vec::from_iter(quick.iter().map(|number| number.value)), general);
            }
            prop_assert_eq!(split_short("12,0\r\n3", 2, &mut Vec::new()), Some(6));
        }
    }
}
