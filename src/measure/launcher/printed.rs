//! Reads what a program prints: its samples, and its last words.

use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Read},
};

/// A line of standard output that starts with this is a sample.
const SAMPLE_PREFIX: &str = "time_ns=";

/// The most that any run keeps.
const MAX_SAMPLES: usize = 10_000_000;

/// A week, which is the longest time-out.
const MAX_SAMPLE_NS: f64 = 7.0 * 24.0 * 3600.0 * 1e9;

/// The rest of a longer line is passed over.
const MAX_LINE_BYTES: u64 = 400;
const KEPT_LINES: usize = 8;

pub struct Printed {
    /// An error names the first line that starts as a sample and is none.
    pub samples_ns: Result<Vec<u64>, String>,
    /// The last lines that are neither samples nor blank.
    pub last_lines: VecDeque<String>,
}

fn sample(text: &str) -> Result<u64, String> {
    let time = text.trim().parse().ok().filter(|time| (1.0..=MAX_SAMPLE_NS).contains(time));
    time.map(|time: f64| time.round() as u64).ok_or_else(|| {
        format!("it printed `{SAMPLE_PREFIX}{text}`, which is no number of nanoseconds from 1")
    })
}

/// Reads to the end, so that the program never waits for us.
pub fn read(stream: impl Read) -> Printed {
    let mut printed = Printed { samples_ns: Ok(Vec::new()), last_lines: VecDeque::new() };
    let (mut stream, mut bytes) = (BufReader::new(stream), Vec::new());
    while let Ok(1..) = stream.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes) {
        if !bytes.ends_with(b"\n") {
            let _ = stream.skip_until(b'\n');
        }
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}').trim();
        match (line.strip_prefix(SAMPLE_PREFIX).map(sample), &mut printed.samples_ns) {
            (Some(Ok(time)), Ok(all)) if all.len() < MAX_SAMPLES => all.push(time),
            (Some(Err(fault)), all @ Ok(_)) => *all = Err(fault),
            (None, _) if !line.is_empty() => printed.last_lines.push_back(line.into()),
            _ => {}
        }
        if printed.last_lines.len() > KEPT_LINES {
            printed.last_lines.pop_front();
        }
        bytes.clear();
    }
    printed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_is_a_whole_line_with_a_time_above_zero() {
        let long = format!("{}time_ns=1\n", "x".repeat(MAX_LINE_BYTES as usize));
        let text =
            format!("\u{feff}time_ns=7\r\n  time_ns=2.5e3 \nsetup time_ns=9\n{long}time_ns=4");
        assert_eq!(read(text.as_bytes()).samples_ns, Ok(vec![7, 2500, 4]));
        for bad in ["0", "-3", "nan", "inf", "12 ms", "1,000", ""] {
            let text = format!("time_ns=5\ntime_ns={bad}\ntime_ns=5\n");
            assert!(read(text.as_bytes()).samples_ns.unwrap_err().contains(&format!("={bad}`")));
        }
    }
}
