//! Turns a sanitizer's log into a note that starts with the fault and its line of source.

use std::{fs, path::Path};

/// compute-sanitizer starts each line with this.
const MARGIN: &str = "=========";

/// The starts of lines that are no part of a finding.
const FRAME: [&str; 4] = ["COMPUTE-SANITIZER", "ERROR SUMMARY", "RACECHECK SUMMARY", "Oclgrind: "];

const MAX_LINES: usize = 12;

/// Oclgrind writes `At line 2 (column 7) of k.cl:`, and compute-sanitizer `at k()+0x10 in k.cu:2`.
fn place(line: &str) -> Option<(&str, usize)> {
    let (file, number) = match line.strip_prefix("At line ") {
        Some(rest) => (rest.split_once(" of ")?.1.strip_suffix(':')?, rest),
        None => line.split_once(" in ")?.1.rsplit_once(':')?,
    };
    Some((file, number.split(' ').next()?.parse().ok()?))
}

/// `directory` is where a user's sources lie.
pub fn finding(log: &str, directory: Option<&Path>) -> Option<String> {
    // After a place Oclgrind quotes the line, but the wrong one where there is a `#line`.
    let mut follows_place = false;
    let lines = log.lines().map(|line| line.trim_start_matches(MARGIN).trim());
    let lines =
        lines.filter(|line| !std::mem::replace(&mut follows_place, line.starts_with("At line ")));
    let lines =
        lines.filter(|line| !line.is_empty() && !FRAME.iter().any(|own| line.starts_with(own)));
    let lines = Vec::from_iter(lines.take(MAX_LINES));
    let mut headline = lines.first()?.to_string();
    if let Some((file, number)) = lines.iter().find_map(|line| place(line)) {
        let text =
            directory.and_then(|directory| fs::read(directory.join(file)).ok()).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let code = text
            .lines()
            .nth(number.saturating_sub(1))
            .map(|code| format!(": {:.200}", code.trim()));
        headline += &format!(", at {file}:{number}{}", code.unwrap_or_default());
    }
    Some([&[&*headline], &lines[1..]].concat().join("\n"))
}
