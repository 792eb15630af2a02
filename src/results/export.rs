//! A run in the formats of other tools.

use std::io::{self, Write};

use rayon::prelude::*;
use serde_json::{Map, json};

use super::{Record, RunFolder, Timing, gbench, histogram, table};

/// What `export` can write.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// As results.csv
    Csv,
    /// The run's description, and the CSV's rows as objects
    Json,
    /// The CSV's rows as a table
    Markdown,
    /// A CSV row for each sample
    Samples,
    /// A CSV row for each kernel of each case: transfers, resources, sensors and limits
    Details,
    /// HdrHistogram's table of percentiles, for each case
    Hgrm,
    /// HdrHistogram's log
    Hlog,
    /// Google Benchmark's JSON
    Gbench,
}

/// Cases are formatted on all cores, this many at a time.
const CASES_AT_ONCE: usize = 256;

pub(super) const SAMPLES_COLUMNS: [&str; 2] = ["sample", "time_ns"];
pub(super) const DETAILS_COLUMNS: [&str; 19] = [
    "cache",
    "build_ns",
    "upload_ns",
    "download_ns",
    "limit",
    "limit_share",
    "joules_per_item",
    "min_clock_mhz",
    "max_temperature_c",
    "max_power_w",
    "throttled_samples",
    "other_processes",
    "figures",
    "kernel",
    "launches",
    "kernel_share",
    "registers",
    "local_bytes",
    "private_bytes",
];

/// The start of the last line that a text format has if the run is unfinished.
pub(super) const UNFINISHED: &str = "This run is unfinished";

impl RunFolder {
    /// Every format but the CSV ones says if the run is unfinished.
    pub fn export(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let (run, header) = (&self.description, table::header(&self.description));
        let last_line = |start| {
            let line =
                self.unfinished().map(|count| format!("{start}{UNFINISHED}: it has {count}.\n"));
            line.unwrap_or_default().into_bytes()
        };
        match format {
            Format::Csv => {
                out.write_all(&table::csv_line(&header))?;
                self.write_each(out, |_, record| Ok(table::csv_line(&table::row(run, record))))
            }
            Format::Markdown => {
                writeln!(out, "{}{}|", markdown_line(&header), "|---".repeat(header.len()))?;
                self.write_each(out, |_, record| {
                    Ok(markdown_line(&table::row(run, record)).into())
                })?;
                out.write_all(&last_line("\n"))
            }
            Format::Samples => self.write_samples(out),
            Format::Details => self.write_details(out),
            Format::Hgrm => {
                self.write_timed(out, |row, record, timing| {
                    let title = format!("# row{row}: {}\n", record.case.to_string().escape_debug());
                    Ok([title.into_bytes(), histogram::percentile_table(&timing.samples_ns)?]
                        .concat())
                })?;
                out.write_all(&last_line("# "))
            }
            Format::Hlog => {
                self.write_timed(out, |row, _, timing| {
                    histogram::log_line(row, &timing.samples_ns)
                })?;
                out.write_all(&last_line("# "))
            }
            Format::Json => writeln!(out, "{:#}", self.json()),
            Format::Gbench => writeln!(out, "{:#}", gbench::document(self)),
        }
    }

    fn json(&self) -> serde_json::Value {
        let run = &self.description;
        let fields =
            table::header_with(run, &[&table::trailing_columns(run)[..], &["details"]].concat());
        let cases = self.records.par_iter().map(|record| {
            let details = json!(record.timing.as_ref().map(|timing| &timing.details));
            let cells = table::typed_row(run, record).into_iter().chain([details]);
            Map::from_iter(fields.iter().cloned().zip(cells))
        });
        let mut document = json!({"run": run, "cases": cases.collect::<Vec<_>>()});
        if let Some(count) = self.unfinished() {
            document["unfinished"] = json!(count);
        }
        document
    }

    /// `text` gets each record with its row's number.
    fn write_each(
        &self,
        out: &mut dyn Write,
        text: impl Fn(usize, &Record) -> io::Result<Vec<u8>> + Sync,
    ) -> io::Result<()> {
        for (first_row, records) in
            (1..).step_by(CASES_AT_ONCE).zip(self.records.chunks(CASES_AT_ONCE))
        {
            let texts = records
                .par_iter()
                .enumerate()
                .map(|(index, record)| text(first_row + index, record));
            texts
                .collect::<io::Result<Vec<_>>>()?
                .iter()
                .try_for_each(|text| out.write_all(text))?;
        }
        Ok(())
    }

    fn write_timed(
        &self,
        out: &mut dyn Write,
        text: impl Fn(usize, &Record, &Timing) -> io::Result<Vec<u8>> + Sync,
    ) -> io::Result<()> {
        self.write_each(out, |row, record| {
            record.timing.as_ref().map_or(Ok(Vec::new()), |timing| text(row, record, timing))
        })
    }

    fn write_samples(&self, out: &mut dyn Write) -> io::Result<()> {
        let columns = table::case_columns(&self.description);
        out.write_all(&table::csv_line(&table::header_with(&self.description, &SAMPLES_COLUMNS)))?;
        self.write_timed(out, |_, record, timing| {
            let case = table::csv_line(&table::row(&self.description, record)[..columns]);
            let (mut text, mut digits) = (Vec::new(), itoa::Buffer::new());
            for (number, &time) in (1u64..).zip(&timing.samples_ns) {
                text.extend_from_slice(&case[..case.len() - 1]);
                for figure in [number, time] {
                    text.push(b',');
                    text.extend_from_slice(digits.format(figure).as_bytes());
                }
                text.push(b'\n');
            }
            Ok(text)
        })
    }

    fn write_details(&self, out: &mut dyn Write) -> io::Result<()> {
        let (run, columns) = (&self.description, table::case_columns(&self.description));
        out.write_all(&table::csv_line(&table::header_with(run, &DETAILS_COLUMNS)))?;
        self.write_timed(out, |_, record, Timing { details, .. }| {
            let (limit, sensors) = (details.limit.as_ref(), details.sensors.as_ref());
            let of_case = json!([
                run.cache,
                details.build_ns,
                details.upload_ns,
                details.download_ns,
                limit.map(|limit| &limit.resource),
                limit.zip(record.summary()).map(|(limit, summary)| limit.share(summary.p50)),
                details.joules_per_item,
                sensors.map(|s| s.min_clock_mhz),
                sensors.map(|s| s.max_temperature_c),
                sensors.map(|s| s.max_power_w),
                sensors.map(|_| details.throttled_samples),
                sensors.map(|s| s.other_processes),
                Vec::from_iter(
                    details.figures.iter().map(|(name, value)| format!("{name}={value}"))
                )
                .join(" "),
            ]);
            let lines = details.kernels.iter().flat_map(|kernel| {
                let uses = &kernel.resources;
                let own = json!([
                    kernel.name,
                    kernel.launches,
                    kernel.share,
                    uses.registers,
                    uses.local_bytes,
                    uses.private_bytes
                ]);
                let cells = [&of_case, &own]
                    .into_iter()
                    .filter_map(|list| list.as_array())
                    .flatten()
                    .cloned()
                    .map(table::cell_text);
                table::csv_line(&Vec::from_iter(
                    table::row(run, record).into_iter().take(columns).chain(cells),
                ))
            });
            Ok(lines.collect())
        })
    }
}

/// Escapes every character that has a meaning in Markdown or HTML. An underscore within a word has
/// none.
pub fn markdown_text(text: &str) -> String {
    let (mut escaped, mut follows_letter) = (String::new(), false);
    for character in text.chars() {
        if "\\`*[]<>|&~$@:#".contains(character) || character == '_' && !follows_letter {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
        follows_letter = character.is_alphanumeric();
    }
    escaped
}

/// A row of a table.
pub fn markdown_line(cells: &[String]) -> String {
    cells.iter().fold("|".to_owned(), |line, cell| line + " " + &markdown_text(cell) + " |") + "\n"
}
