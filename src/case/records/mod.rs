//! The text that `compute` reads: one record of integers a line.

mod columns;
pub(super) mod decimal;
mod fields;
mod header;

use std::io::{BufRead, Read};

pub(crate) use fields::DIGEST_DIGITS;
pub use fields::Number;
use rayon::prelude::*;

use crate::{Error, Result, device::with_huge_pages, error::About};

const MAX_LINE_BYTES: u64 = 64 << 20;

/// The most numbers in a record whose length is free.
const MAX_WIDTH: usize = 1 << 24;

const SHOWN_CHARACTERS: usize = 100;

/// A core reads about this much text at a time.
const CHUNK_BYTES: usize = 64 << 10;

/// The number of chunks that are read at once for each core. It is small, so that they stay in the
/// cache.
const CHUNKS_PER_CORE: usize = 8;

/// The lines of numbers that `compute` reads.
pub struct Records<'a> {
    name: String,
    input: Box<dyn BufRead + 'a>,
    columns: Vec<&'static str>,
    syntax: Syntax,
    is_matrix: bool,
    /// The last title or header of a matrix.
    header: Option<String>,
}

/// What the lines may hold.
#[derive(Clone, Copy, Default)]
struct Syntax {
    /// The numbers of each record, if that is fixed.
    width: Option<usize>,
    has_secrets: bool,
    has_digests: bool,
}

/// A refused line: its index within its chunk, its text, and the reason.
type Fault<'a> = (u64, &'a [u8], String);

impl<'a> Records<'a> {
    /// `name` stands for the input in messages.
    pub fn new(name: impl Into<String>, input: impl BufRead + 'a) -> Self {
        Self {
            name: name.into(),
            input: Box::new(input),
            columns: Vec::new(),
            syntax: Syntax::default(),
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
        self.syntax.has_secrets = true;
    }

    /// Lets a line be just the hex digits of a digest, with no `0x`. It is then a record of one number.
    pub(crate) fn accept_digests(&mut self) {
        self.syntax.has_digests = true;
    }

    /// Returns the words that `take` appends for each record, in order. `take` gets the first
    /// record alone, and then the others on all cores. Its errors are reported with the line that
    /// caused them. If `width` is given, each record must have that many numbers. An input without
    /// records is an error.
    pub fn read<W: Copy + Send>(
        &mut self,
        width: Option<usize>,
        take: impl Fn(&[Number<'_>], &mut Vec<W>) -> Result<(), String> + Sync,
    ) -> Result<Vec<W>> {
        let (mut text, mut words, mut lines_read) = (Vec::new(), Vec::new(), 0);
        let (mut has_record, mut has_more) = (false, true);
        let syntax @ Syntax { has_secrets, .. } = Syntax { width, ..self.syntax };
        // Each chunk's words reuse the memory of an earlier chunk, which saves page faults.
        let mut places = Vec::<Vec<W>>::new();
        let is_header = if self.is_matrix { header::is_matrix_header } else { header::is_header };
        while has_more {
            has_more = self.next_lines(&mut text, if has_record { batch_bytes() } else { 0 })?;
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
            let chunks = chunks(&text);
            places.resize_with(chunks.len(), Vec::new);
            let parsed = chunks.into_par_iter().zip(&mut places);
            let parsed = parsed.map(|(text, place)| parse(text, syntax, place, &take));
            for chunk in parsed.collect::<Vec<_>>() {
                let chunk = chunk.map_err(|fault| at_line(lines_read, fault))?;
                lines_read += chunk.lines;
                has_record |= chunk.has_record;
            }
            append(&mut words, &places);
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

/// The number of bytes that are read at once.
fn batch_bytes() -> usize {
    rayon::current_num_threads() * CHUNKS_PER_CORE * CHUNK_BYTES
}

/// Grows the list on huge pages, since mapping small ones takes as long as parsing short lines.
fn append<W: Copy>(words: &mut Vec<W>, more: &[Vec<W>]) {
    let length = words.len() + more.iter().map(Vec::len).sum::<usize>();
    if length > words.capacity() {
        let earlier = std::mem::replace(words, with_huge_pages(Vec::with_capacity(2 * length)));
        words.extend_from_slice(&earlier);
    }
    more.iter().for_each(|list| words.extend_from_slice(list));
}

/// Cuts a text into chunks of whole lines.
fn chunks(mut text: &[u8]) -> Vec<&[u8]> {
    let next = std::iter::from_fn(|| {
        let least = CHUNK_BYTES.min(text.len());
        let end = memchr::memchr(b'\n', &text[least..]).map_or(text.len(), |end| least + end + 1);
        text.split_off(..end).filter(|chunk| !chunk.is_empty())
    });
    next.collect()
}

struct Chunk {
    lines: u64,
    has_record: bool,
}

/// Replaces `place` with the words of the text's records.
fn parse<'a, W>(
    text: &'a [u8],
    syntax: Syntax,
    place: &mut Vec<W>,
    take: impl Fn(&[Number<'_>], &mut Vec<W>) -> Result<(), String>,
) -> Result<Chunk, Fault<'a>> {
    let (mut chunk, mut numbers) = (Chunk { lines: 0, has_record: false }, Vec::new());
    // The list is moved out while it grows, since its length shares a cache line with those of
    // other cores' lists.
    let mut words = std::mem::take(place);
    words.clear();
    // Checking the whole chunk for UTF-8 is quicker than checking each line. If that fails, the
    // lines are checked one by one to find the fault.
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
            split_line(line.map_err(at_line)?, syntax, &mut numbers).map_err(at_line)?;
        }
        if !numbers.is_empty() {
            check_width(numbers.len(), syntax.width).map_err(at_line)?;
            take(&numbers, &mut words).map_err(at_line)?;
            chunk.has_record = true;
        }
        chunk.lines += 1;
        start = end;
    }
    *place = words;
    Ok(chunk)
}

/// Replaces `numbers` with those of any line.
fn split_line<'a>(
    line: &'a str,
    Syntax { width, has_secrets, has_digests }: Syntax,
    numbers: &mut Vec<Number<'a>>,
) -> Result<(), String> {
    numbers.clear();
    if has_digests && let Some(digest) = Number::of_digest(line) {
        numbers.push(digest);
        return Ok(());
    }
    // The message for a bad field starts by quoting it, so cutting off the quote hides the secret.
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
        let count = (batch_bytes() / 3) as u64;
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
