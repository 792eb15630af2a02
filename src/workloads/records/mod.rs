//! The text that `compute` reads and prints: one record of integers a line.

mod fields;
mod header;

use std::io::{BufRead, Read, Write};

pub use fields::Number;

use crate::{Error, Result, error::About};

const MAX_LINE_BYTES: u64 = 64 << 20;
const SHOWN_CHARACTERS: usize = 100;

pub struct Records<'a> {
    name: String,
    input: Box<dyn BufRead + 'a>,
    columns: Vec<&'static str>,
}

impl<'a> Records<'a> {
    /// `name` stands for the input in messages.
    pub fn new(name: impl Into<String>, input: impl BufRead + 'a) -> Self {
        Self { name: name.into(), input: Box::new(input), columns: Vec::new() }
    }

    /// The operands' names, which a header must not contradict.
    pub fn name_columns(&mut self, names: impl IntoIterator<Item = &'static str>) {
        self.columns = names.into_iter().collect();
    }

    /// Hands every record to `take`, whose errors get the line put to them. If `width` is given,
    /// each record must have that many numbers. An input without records is an error.
    pub fn read(
        &mut self,
        width: Option<usize>,
        mut take: impl FnMut(&[Number<'_>]) -> Result<(), String>,
    ) -> Result<()> {
        let (mut bytes, mut any_record) = (Vec::new(), false);
        for line_number in 1u64.. {
            bytes.clear();
            let mut limited = self.input.by_ref().take(MAX_LINE_BYTES + 1);
            if limited.read_until(b'\n', &mut bytes).about(&self.name)? == 0 {
                break;
            }
            let at_line = |cause: String| {
                let line = String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN_CHARACTERS)]);
                let shown = line.trim_end().replace(char::is_control, " ");
                Error::Input(format!("{}, line {line_number}: {cause}\n  | {shown}", self.name))
            };
            let line = decode(&bytes).map_err(at_line)?;
            if !any_record && header::is_header(line) {
                header::check_order(line, &self.columns).map_err(at_line)?;
                continue;
            }
            let numbers = fields::numbers(line).map_err(at_line)?;
            match width {
                _ if numbers.is_empty() => continue,
                Some(width) if numbers.len() != width => {
                    let found = numbers.len();
                    return Err(at_line(format!("a record has {width} numbers, not {found}")));
                }
                _ => take(&numbers).map_err(at_line)?,
            }
            any_record = true;
        }
        match any_record {
            true => Ok(()),
            false => Err(Error::Input(format!("{} holds no records", self.name))),
        }
    }
}

fn decode(bytes: &[u8]) -> Result<&str, String> {
    if bytes.len() as u64 > MAX_LINE_BYTES {
        return Err(format!("a line may be at most {} MiB long", MAX_LINE_BYTES >> 20));
    }
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("this is not UTF-8 text; save the file as UTF-8")?;
    let line = text.trim_start_matches('\u{feff}').trim_end();
    match line.contains('\r') {
        true => Err("lines end in a bare carriage return; save the file with LF or CRLF".into()),
        false => Ok(line),
    }
}

/// Prints `width` words a line.
pub fn print_words(out: &mut dyn Write, words: &[u64], width: usize) -> Result<()> {
    let (mut digits, mut line) = (itoa::Buffer::new(), Vec::new());
    for record in words.chunks(width) {
        line.clear();
        for &word in record {
            line.extend_from_slice(digits.format(word).as_bytes());
            line.push(b' ');
        }
        line.pop();
        line.push(b'\n');
        out.write_all(&line).about("standard output")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &[u8]) -> Result<Vec<Vec<u64>>, String> {
        let mut records = Vec::new();
        let outcome = Records::new("input", text).read(None, |numbers| {
            let record: Option<_> = numbers.iter().map(|number| number.to_u64()).collect();
            records.push(record.ok_or("too large")?);
            Ok(())
        });
        outcome.map(|()| records).map_err(|error| error.to_string())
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
