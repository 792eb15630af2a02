//! Tells a title or header from a record with typing errors, which must never be skipped.

/// A longer line is data, and is not worth the memory that this test takes.
const MAX_BYTES: usize = 1 << 20;

/// What other programs write where a number is missing.
const NON_NUMBERS: [&str; 7] = ["nan", "none", "null", "inf", "na", "n/a", "error"];

/// Hex digits, the `x` of a prefix, and the letters that get typed for 0 and 1.
const DIGIT_LIKE: &str = "abcdefxoli";

fn fields(line: &str) -> Vec<&str> {
    let fields = line.split(|c: char| c.is_whitespace() || ",;\"".contains(c));
    fields.filter(|field| !field.is_empty()).collect()
}

pub fn is_header(line: &str) -> bool {
    if line.len() > MAX_BYTES {
        return false;
    }
    let line = line.to_lowercase();
    let fields = fields(&line);
    let in_series = |place: usize| {
        let neighbours = &fields[place.saturating_sub(1)..fields.len().min(place + 2)];
        neighbours.windows(2).any(|pair| counts_on(pair[0], pair[1]))
    };
    (0..fields.len()).all(|place| !could_be_number(fields[place]) || in_series(place))
}

/// A matrix's columns have any names. It is enough that all start with a letter, since a
/// matrix that lost a row would no longer have a power of two of them.
pub fn is_matrix_header(line: &str) -> bool {
    is_header(line)
        || line.len() <= MAX_BYTES
            && fields(line).iter().all(|field| field.starts_with(char::is_alphabetic))
}

fn could_be_number(field: &str) -> bool {
    let is_spreadsheet_error = field.starts_with('#') && field.ends_with(['!', '?', '#']);
    if NON_NUMBERS.contains(&field.trim_matches(['#', '-'])) || is_spreadsheet_error && field != "#"
    {
        return true;
    }
    if !field.contains(char::is_numeric) {
        let is_bare_hex = field.len() > 1 && field.bytes().all(|byte| byte.is_ascii_hexdigit());
        return is_bare_hex || ["o", "l", "-", "?"].contains(&field);
    }
    let word_letters = field.chars().filter(|&c| c.is_alphabetic() && !DIGIT_LIKE.contains(c));
    let letters = field.chars().take_while(|c| c.is_alphabetic()).count();
    let is_name = word_letters.count() > 0 && letters >= 2 || field.contains('_') && letters >= 1;
    !is_name
}

/// Whether two fields are names in a series, such as `e0` and `e1`.
fn counts_on(first: &str, second: &str) -> bool {
    fn split(field: &str) -> Option<(&str, u32)> {
        let (stem, number) = field.split_at(field.find(|c: char| c.is_ascii_digit())?);
        let number: u8 = number.trim_end_matches(']').parse().ok()?;
        stem.starts_with(char::is_alphabetic).then_some((stem, number.into()))
    }
    split(first).is_some_and(|(stem, number)| split(second) == Some((stem, number + 1)))
}
