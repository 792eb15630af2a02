//! Splits a line into integers.

use std::fmt;

use super::decimal::leading_number;

/// The number of hex digits in a 32-byte digest.
pub const DIGEST_DIGITS: usize = 64;

/// An integer of any size, whose digits have been checked.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    text: &'a str,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    /// Decimal, with the value that splitting the line has worked out.
    Short(u64),
    Decimal,
    /// Hex after `0x`.
    Hex,
    /// Hex without a prefix, which only a digest may be.
    BareHex,
}

impl<'a> Number<'a> {
    /// Takes a line that holds just the hex digits of a digest.
    pub(super) fn of_digest(line: &'a str) -> Option<Self> {
        let text = line.trim_matches([' ', '\t', '"']);
        let is_digest =
            text.len() == DIGEST_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_digest.then_some(Self { text, form: Form::BareHex })
    }

    fn new(text: &'a str) -> Result<Self, String> {
        let hex_digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
        // These loops have no early exit, so the compiler can vectorise them.
        let all = |digits: &str, test: fn(&u8) -> bool| {
            digits.bytes().fold(true, |all, b| all & test(&b))
        };
        let (digits, form, valid) = match hex_digits {
            Some(digits) => (digits, Form::Hex, all(digits, u8::is_ascii_hexdigit)),
            None => (text, Form::Decimal, all(text, u8::is_ascii_digit)),
        };
        if valid && !digits.is_empty() {
            return Ok(Self { text, form });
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
    #[inline]
    pub fn digits(self) -> (&'a str, u32) {
        match self.form {
            Form::Short(_) | Form::Decimal => (self.text, 10),
            Form::Hex => (&self.text[2..], 16),
            Form::BareHex => (self.text, 16),
        }
    }

    /// Its value, unless that is too large.
    #[inline]
    pub fn to_u64(self) -> Option<u64> {
        let (digits, radix) = self.digits();
        self.short_value().or_else(|| u64::from_str_radix(digits, radix).ok())
    }

    /// Its value, if that is known already.
    #[inline]
    pub(crate) fn short_value(self) -> Option<u64> {
        if let Form::Short(value) = self.form { Some(value) } else { None }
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
#[inline(always)]
pub fn split_short<'a>(text: &'a str, most: usize, numbers: &mut Vec<Number<'a>>) -> Option<usize> {
    let (bytes, mut start, mut separator) = (text.as_bytes(), 0, None);
    loop {
        let (value, length) = leading_number(&bytes[start..])?;
        let end = start + length;
        let digits = text.get(start..end).filter(|_| length > 0 && numbers.len() < most)?;
        numbers.push(Number { text: digits, form: Form::Short(value) });
        match *bytes.get(end)? {
            b'\n' => return Some(end + 1),
            byte if separator == Some(byte) => {}
            byte @ (b' ' | b',' | b';' | b'\t') if separator.is_none() => separator = Some(byte),
            _ => return bytes[end..].starts_with(b"\r\n").then_some(end + 2),
        }
        start = end + 1;
    }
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
                prop_assert_eq!(Vec::from_iter(quick.iter().map(|number| number.short_value())), general);
            }
            prop_assert_eq!(split_short("12,0\r\n3", 2, &mut Vec::new()), Some(6));
        }
    }
}
