//! Figures, sparklines and tables as text.

use std::io::IsTerminal;

use comfy_table::{CellAlignment, LineStyle, Table, presets};

use indexmap::IndexSet;

use crate::{
    case::{Clock, Verified},
    results::Record,
};

pub const MAX_WIDTH: usize = 100;
pub const COLUMN_GAP: usize = 2;
const MIN_WRAPPED_WIDTH: usize = 12;

/// Piped output keeps to ASCII.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Terminal,
    Plain,
}

impl Style {
    pub fn of_stdout() -> Self {
        if std::io::stdout().is_terminal() { Self::Terminal } else { Self::Plain }
    }

    pub fn sparkline(self, samples: &[u64], low: u64, high: u64) -> String {
        let levels: Vec<char> = match self {
            Self::Terminal => " ▁▂▃▄▅▆▇█".chars().collect(),
            Self::Plain => " .:-=+*#".chars().collect(),
        };
        let counts = bin_counts::<9>(samples, low, high);
        let most = counts.iter().copied().max().unwrap_or(0).max(1);
        counts.iter().map(|count| levels[(count * (levels.len() - 1)).div_ceil(most)]).collect()
    }
}

/// A histogram from `low`, the least sample, to `high`. The last bin takes what lies beyond.
pub fn bin_counts<const BINS: usize>(samples: &[u64], low: u64, high: u64) -> Vec<usize> {
    let mut counts = vec![0; BINS];
    for &sample in samples {
        let place = (sample - low) as f64 / (high - low).max(1) as f64;
        counts[((place * BINS as f64) as usize).min(BINS - 1)] += 1;
    }
    counts
}

/// The columns in `figures` are set to the right.
pub fn plain_table(
    header: &[&str],
    rows: Vec<Vec<String>>,
    figures: std::ops::Range<usize>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING.header_separator(LineStyle::none().fill('-').junction('-')));
    table.set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 1));
        if figures.contains(&index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// As `plain_table`, but within `MAX_WIDTH`. The columns in `wrapped` are narrowed to fit, the
/// widest first.
pub fn fitted_table(
    header: &[&str],
    mut rows: Vec<Vec<String>>,
    figures: std::ops::Range<usize>,
    wrapped: &[usize],
) -> String {
    let mut widths = Vec::from_iter(header.iter().enumerate().map(|(column, title)| {
        let lines = rows.iter().filter_map(|row| row.get(column)).flat_map(|cell| cell.lines());
        lines.chain([*title]).map(textwrap::core::display_width).max().unwrap_or(0)
    }));
    let total = widths.iter().map(|width| width + COLUMN_GAP).sum::<usize>() - 1;
    for _ in MAX_WIDTH..total {
        let widest = wrapped.iter().copied().max_by_key(|&column| widths[column]);
        let Some(column) = widest.filter(|&column| widths[column] > MIN_WRAPPED_WIDTH) else {
            break;
        };
        widths[column] -= 1;
    }
    for &column in wrapped {
        let wrapping = textwrap::Options::new(widths[column])
            .subsequent_indent("  ")
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for cell in rows.iter_mut().filter_map(|row| row.get_mut(column)) {
            *cell =
                Vec::from_iter(cell.lines().map(|line| textwrap::fill(line, &wrapping))).join("\n");
        }
    }
    plain_table(header, rows, figures)
}

/// The notes under a table. Rows with the same note share its number.
#[derive(Default)]
pub struct Footnotes(IndexSet<String>);

impl Footnotes {
    /// Such as `[1]`.
    pub fn mark(&mut self, note: &str) -> String {
        format!("[{}]", self.0.insert_full(note.into()).0 + 1)
    }

    /// Each starts with a line break.
    pub fn lines(&self) -> String {
        (1..)
            .zip(&self.0)
            .map(|(number, note)| format!("\n[{number}] {}", note.trim_end()))
            .collect()
    }
}

/// Four significant digits, in the unit that suits `scale`.
fn in_units(value: f64, scale: f64, units: &[&'static str]) -> (String, &'static str) {
    let power = ((scale.max(1.0).log10() / 3.0) as usize).min(units.len() - 1);
    let divisor = 1000f64.powi(power as i32);
    let decimals = 3usize.saturating_sub((scale / divisor).max(1.0).log10() as usize);
    (format!("{:.decimals$}", value / divisor), units[power])
}

pub fn significant(value: f64) -> String {
    in_units(value, value, &[""]).0
}

const TIME_UNITS: [&str; 4] = ["ns", "us", "ms", "s"];

pub fn time(nanoseconds: u64) -> String {
    let (number, unit) = in_units(nanoseconds as f64, nanoseconds as f64, &TIME_UNITS);
    format!("{number} {unit}")
}

pub fn rate(per_second: f64) -> String {
    let (number, prefix) = in_units(per_second, per_second, &["", " k", " M", " G", " T"]);
    format!("{number}{prefix}")
}

pub fn energy(joules: f64) -> String {
    let (number, unit) = in_units(joules * 1e12, joules * 1e12, &["pJ", "nJ", "uJ", "mJ", "J"]);
    format!("{number} {unit}")
}

pub fn ratio(value: f64) -> String {
    format!("{value:.*}x", if value < 100.0 { 2 } else { 0 })
}

/// The remark for a row that no independent reference has checked.
pub fn weak_check(verified: Verified) -> Option<&'static str> {
    match verified {
        Verified::Full | Verified::Sampled => None,
        Verified::Consistent => Some("consistent"),
        Verified::None => Some("unchecked"),
    }
}

/// The warning that goes with a winner if its rows were timed by different clocks.
pub fn clock_caveat(clocks: impl IntoIterator<Item = Clock>) -> Option<String> {
    let meanings = IndexSet::<_>::from_iter(clocks).into_iter().map(|clock| match clock {
        Clock::Device => "`device` counts only the kernels",
        Clock::Host => "`host` counts the host's work too",
        Clock::Process => "`process` counts a program's start and its files too",
    });
    let meanings = Vec::from_iter(meanings);
    (meanings.len() > 1)
        .then(|| format!("the times are from different clocks: {}", meanings.join("; ")))
}

/// Adds a remark, as in `best (unchecked)`, so that an unchecked winner is not taken for a correct
/// one.
pub fn with_weak_check(text: &str, record: &Record) -> String {
    let remark = record.timing.as_ref().and_then(|timing| weak_check(timing.verified));
    remark.map_or(text.into(), |remark| format!("{text} ({remark})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_have_four_digits_and_a_unit() {
        assert_eq!(
            [time(999), time(12_345), time(93_000_000)],
            ["999.0 ns", "12.35 us", "93.00 ms"]
        );
        assert_eq!(time(4_000_000_000_000), "4000 s");
        assert_eq!([rate(0.5), rate(1.8e8)], ["0.500", "180.0 M"]);
    }

    #[test]
    fn a_sparkline_shows_rare_samples() {
        let samples = [vec![10; 500], vec![9000]].concat();
        assert_eq!(Style::Plain.sparkline(&samples, 10, 20), "#       .");
    }
}
