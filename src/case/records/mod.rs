//! The text that `compute` reads: one record of integers a line.

mod columns;
mod fields;
mod header;

use std::io::{BufRead, Read};

pub use fields::Number;
use rayon::prelude::*;

use crate::{Error, Result, error::About};

const MAX_LINE_BYTES: u64 = 64 << 20;

/// The most numbers in a record whose length is free.
const MAX_WIDTH: usize = 1 << 24;

const SHOWN_CHARACTERS: usize = 100;

/// A core reads about this much text at a time, and this many such chunks are held at once.
const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS: usize = 64;

/// The lines of numbers that `compute` reads.
pub struct Records<'a> {
    name: String,
    input: Box<dyn BufRead + 'a>,
    columns: Vec<&'static str>,
    has_secrets: bool,
    is_matrix: bool,
    /// The last title or header of a matrix.
    header: Option<String>,
}

/// Why a line is refused, and which of a text's lines that is, from 0.
type Fault<'a> = (u64, &'a [u8], String);

impl<'a> Records<'a> {
    /// `name` stands for the input in messages.
    pub fn new(name: impl Into<String>, input: impl BufRead + 'a) -> Self {
        Self {
            name: name.into(),
            input: Box::new(input),
            columns: Vec::new(),
            has_secrets: false,
            is_matrix: false,
            header: None,
        }
    }

    /// The operands' names, which a header must not contradict.
    pub fn name_columns(&mut self, names: impl IntoIterator<Item = &'static str>) {
        self.columns = names.into_iter().collect();
    }

    /// Keeps the input's text out of error messages.
    pub fn mark_secret(&mut self) {
        self.has_secrets = true;
    }

    /// Returns the words that `take` appends for each record, in order. It gets the first record
    /// alone, and the others on all cores; its errors get the line put to them. If `width` is given,
    /// each record must have that many numbers. An input without records is an error.
    pub fn read<W: Copy + Send>(
        &mut self,
        width: Option<usize>,
        take: impl Fn(&[Number<'_>], &mut Vec<W>) -> Result<(), String> + Sync,
    ) -> Result<Vec<W>> {
        let (mut text, mut words, mut lines_read) = (Vec::new(), Vec::new(), 0);
        let (mut has_record, mut has_more, has_secrets) = (false, true, self.has_secrets);
        let is_header = if self.is_matrix { header::is_matrix_header } else { header::is_header };
        while has_more {
            has_more =
                self.next_lines(&mut text, if has_record { CHUNKS * CHUNK_BYTES } else { 0 })?;
            let at_line = |lines_read: u64, (index, line, cause): Fault<'_>| {
                let message = format!("{}, line {}: {cause}", self.name, lines_read + index + 1);
                let line = String::from_utf8_lossy(&line[..line.len().min(SHOWN_CHARACTERS)]);
                let shown = line.trim_end().replace(char::is_control, " ");
                Error::Input(if has_secrets { message } else { format!("{message}\n  | {shown}") })
            };
            if !has_record && let Some(line) = decode(&text).ok().filter(|line| is_header(line)) {
                if !self.is_matrix {
                    columns::check_order(line, &self.columns)
                        .map_err(|cause| at_line(lines_read, (0, &text, cause)))?;
                } else if !line.is_empty() {
                    self.header = Some(line.into());
                }
                lines_read += 1;
                continue;
            }
            let parsed =
                chunks(&text).into_par_iter().map(|text| parse(text, width, has_secrets, &take));
            for chunk in parsed.collect::<Vec<_>>() {
                let chunk = chunk.map_err(|fault| at_line(lines_read, fault))?;
                words.extend_from_slice(&chunk.words);
                lines_read += chunk.lines;
                has_record |= chunk.has_record;
            }
        }
        match has_record {
            true => Ok(words),
            false => Err(Error::Input(format!("{} holds no records", self.name))),
        }
    }

    /// As [`read`](Self::read), for a matrix whose first row sets the width, and whose rows must be a power
    /// of two. Returns that width too.
    pub(crate) fn read_matrix<W: Copy + Send>(
        &mut self,
        take: impl Fn(&[Number<'_>], &mut Vec<W>) -> Result<(), String> + Sync,
    ) -> Result<(Vec<W>, usize)> {
        let width = std::sync::OnceLock::new();
        self.is_matrix = true;
        let words =
            self.read(None, |numbers, words| match *width.get_or_init(|| numbers.len()) {
                width if width == numbers.len() => take(numbers, words),
                width => Err(format!(
                    "the first row has {width} elements, and this one {}",
                    numbers.len()
                )),
            })?;
        let width = width.into_inner().unwrap_or_default();
        let checked = self.header.as_ref().map_or(Ok(()), |line| columns::check_count(line, width));
        checked
            .map(|()| (words, width))
            .map_err(|cause| Error::Input(format!("{}: {cause}", self.name)))
    }

    /// Reads that many bytes, and on to the end of a line. Says whether more may follow, since a
    /// terminal would be waited for again after its end.
    fn next_lines(&mut self, text: &mut Vec<u8>, bytes: usize) -> Result<bool> {
        text.clear();
        if self.input.by_ref().take(bytes as u64).read_to_end(text).about(&self.name)? < bytes {
            return Ok(false);
        }
        self.input.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', text).about(&self.name)?;
        Ok(text[bytes..].ends_with(b"\n"))
    }
}

/// Cuts a text after ends of lines.
fn chunks(mut text: &[u8]) -> Vec<&[u8]> {
    let next = std::iter::from_fn(|| {
        let least = CHUNK_BYTES.min(text.len());
        let end = memchr::memchr(b'\n', &text[least..]).map_or(text.len(), |end| least + end + 1);
        text.split_off(..end).filter(|chunk| !chunk.is_empty())
    });
    next.collect()
}

struct Chunk<W> {
    words: Vec<W>,
    lines: u64,
    has_record: bool,
}

fn parse<W>(
    text: &[u8],
    width: Option<usize>,
    has_secrets: bool,
    take: impl Fn(&[Number<'_>], &mut Vec<W>) -> Result<(), String>,
) -> Result<Chunk<W>, Fault<'_>> {
    let (mut chunk, mut numbers) =
        (Chunk { words: Vec::new(), lines: 0, has_record: false }, Vec::new());
    // Checking all lines at once is quicker. Where that fails, one of them will.
    let plain = str::from_utf8(text).ok().filter(|_| memchr::memchr(0, text).is_none());
    let mut start = 0;
    while start < text.len() {
        numbers.clear();
        let short =
            plain.and_then(|plain| fields::split_short(&plain[start..], CHUNK_BYTES, &mut numbers));
        let to_line_break = || memchr::memchr(b'\n', &text[start..]).map(|end| end + 1);
        let end = short.or_else(to_line_break).map_or(text.len(), |length| start + length);
        let bytes = &text[start..end];
        let at_line = |cause| (chunk.lines, bytes, cause);
        if short.is_none() {
            let line = plain.map_or_else(|| decode(bytes), |plain| trimmed(&plain[start..end]));
            split_line(line.map_err(at_line)?, width, has_secrets, &mut numbers)
                .map_err(at_line)?;
        }
        if !numbers.is_empty() {
            check_width(numbers.len(), width).map_err(at_line)?;
            take(&numbers, &mut chunk.words).map_err(at_line)?;
            chunk.has_record = true;
        }
        chunk.lines += 1;
        start = end;
    }
    Ok(chunk)
}

/// Replaces `numbers` with those of any line.
fn split_line<'a>(
    line: &'a str,
    width: Option<usize>,
    has_secrets: bool,
    numbers: &mut Vec<Number<'a>>,
) -> Result<(), String> {
    // A bad field's message starts by quoting it, and quotes nothing else.
    let hide_field = |cause: String| match cause.rsplit_once('`').filter(|_| has_secrets) {
        Some((_, fault)) => format!("a field{fault}"),
        None => cause,
    };
    // A number takes far more memory than its text, so a long line is counted first.
    if line.len() > CHUNK_BYTES {
        let mut count = 0;
        fields::split(line, |_| count += 1).map_err(hide_field)?;
        check_width(count, width)?;
    }
    numbers.clear();
    fields::split(line, |number| numbers.push(number)).map_err(hide_field)
}

#[inline]
fn check_width(found: usize, width: Option<usize>) -> Result<(), String> {
    match width {
        Some(width) if found != width && found > 0 => {
            Err(format!("a record has {width} numbers, not {found}"))
        }
        _ if found > MAX_WIDTH => {
            Err(format!("a record may have {MAX_WIDTH} numbers, not {found}"))
        }
        _ => Ok(()),
    }
}

fn decode(bytes: &[u8]) -> Result<&str, String> {
    check_length(bytes)?;
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    trimmed(text.ok_or("this is not UTF-8 text; save the file as UTF-8")?)
}

fn check_length(line: &[u8]) -> Result<(), String> {
    match line.len() as u64 > MAX_LINE_BYTES {
        true => Err(format!("a line may be at most {} MiB long", MAX_LINE_BYTES >> 20)),
        false => Ok(()),
    }
}

fn trimmed(line: &str) -> Result<&str, String> {
    check_length(line.as_bytes())?;
    let line = line.trim_start_matches('\u{feff}').trim_end();
    match memchr::memchr(b'\r', line.as_bytes()) {
        Some(_) => Err("lines end in a bare carriage return; save the file with LF or CRLF".into()),
        None => Ok(line),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::case::integers::print_words;

    fn read(text: &[u8]) -> Result<Vec<Vec<u64>>, String> {
        let words = Records::new("input", text).read(None, |numbers, words| {
            let record: Option<Vec<_>> = numbers.iter().map(|number| number.to_u64()).collect();
            words.extend(record.ok_or("too large")?.into_iter().map(Some).chain([None]));
            Ok(())
        });
        let words = words.map_err(|error| error.to_string())?;
        let records = words.split_inclusive(Option::is_none);
        Ok(records.map(|record| record.iter().flatten().copied().collect()).collect())
    }

    #[test]
    fn a_long_file_keeps_its_order_and_its_first_fault_is_named() {
        let count = (CHUNKS * CHUNK_BYTES / 3) as u64;
        let mut lines = Vec::from_iter((1..=count).map(|number| format!("{number}\n")));
        assert!(read(lines.concat().as_bytes()).unwrap().concat().into_iter().eq(1..=count));
        for number in [count, count - 50_000, 20_000] {
            lines[number as usize - 1] = "x\n".into();
            let message = read(lines.concat().as_bytes()).unwrap_err();
            assert!(message.starts_with(&format!("input, line {number}: `x`")), "{message}");
        }
    }

    #[test]
    fn files_as_people_save_them_equal_the_clean_one() {
        for text in [
            "1 255\n3 4\n",
            "\u{feff}1,255\r\n\r\n3,4",
            "My leaves\na;b\n1;0xff\n3;4;;\n;;\n",
            "e0,e1\n\"1\",\"0XFF\"\n3, 4\n",
            "limb_1\tlimb_2\n1\t255\n 3\t4 \n",
        ] {
            assert_eq!(read(text.as_bytes()).unwrap(), [[1, 255], [3, 4]], "{text:?}");
        }
    }

    #[test]
    fn doubtful_lines_are_errors_that_name_the_line_and_the_cause() {
        for (text, expected) in [
            (&b"1 2\na b\n"[..], "line 2: `a` is not an integer"),
            (b"1O 2O\n3 4\n", "line 1"),
            (b"O12\n3\n", "line 1"),
            (b"ff ab\n3 4\n", "line 1"),
            (b"NaN\n3\n", "line 1"),
            (b"-1 2\n", "negative"),
            (b"1.23E+18\n", "lost digits"),
            (b"1,,2\n", "empty field"),
            (b"1\t\t2\n", "empty field"),
            (b"1,234 5,678\n", "thousands"),
            (b"\"1,234\",5\n", "quotes"),
            (b"1 234;5 678\n", "thousands"),
            (b"1 2\r3 4\r", "carriage return"),
            (b"\xff\xfe1\0", "UTF-8"),
            (b"0x\n", "line 1"),
            (b"header\n\n", "no records"),
        ] {
            let message = read(text).unwrap_err();
            assert!(message.contains(expected), "{text:?} gave {message}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(512))]

        #[test]
        fn printed_records_read_back(words in prop::collection::vec(any::<u64>(), 1..40)) {
            let mut text = Vec::new();
            print_words(&mut text, &words, 3).unwrap();
            prop_assert_eq!(read(&text).unwrap(), Vec::from_iter(words.chunks(3)));
        }

        #[test]
        fn no_line_after_the_first_record_is_dropped(line in "[0-9a-fx,;\" \t.é-]{0,12}") {
            if let Ok(records) = read(format!("1\n{line}").as_bytes()) {
                let has_text = line.contains(|c: char| !",;\" \t".contains(c));
                prop_assert_eq!(records.len(), 1 + usize::from(has_text));
            }
        }
    }
}
