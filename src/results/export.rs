//! A run in the formats of other tools.

use std::io::{self, Write};

use rayon::prelude::*;
use serde_json::{Map, json};

use super::{Record, RunFolder, Timing, histogram, table};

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

impl RunFolder {
    pub fn export(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let (run, header) = (&self.description, table::header(&self.description));
        match format {
            Format::Csv => {
                out.write_all(&table::csv_line(&header))?;
                self.write_each(out, |_, record| Ok(table::csv_line(&table::row(run, record))))
            }
            Format::Markdown => {
                writeln!(out, "{}{}|", markdown_line(&header), "|---".repeat(header.len()))?;
                self.write_each(out, |_, record| Ok(markdown_line(&table::row(run, record)).into()))
            }
            Format::Samples => self.write_samples(&header, out),
            Format::Details => self.write_details(&header, out),
            Format::Hgrm => self.write_timed(out, |row, record, timing| {
                let title = format!("# row{row}: {}\n", record.case.to_string().escape_debug());
                Ok([title.into_bytes(), histogram::percentile_table(&timing.samples_ns)?].concat())
            }),
            Format::Hlog => {
                self.write_timed(out, |row, _, timing| histogram::log_line(row, &timing.samples_ns))
            }
            Format::Json => {
                let cases = self.records.par_iter().map(|record| {
                    let details = json!(record.timing.as_ref().map(|timing| &timing.details));
                    let cells = header.iter().cloned().zip(table::typed_row(run, record));
                    Map::from_iter(cells.chain([("details".into(), details)]))
                });
                writeln!(out, "{:#}", json!({"run": run, "cases": cases.collect::<Vec<_>>()}))
            }
            Format::Gbench => writeln!(out, "{:#}", self.google_benchmark()),
        }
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

    fn write_samples(&self, header: &[String], out: &mut dyn Write) -> io::Result<()> {
        let columns = table::case_columns(&self.description);
        out.write_all(&table::csv_line(
            &[&header[..columns], &["sample".into(), "time_ns".into()]].concat(),
        ))?;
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

    fn write_details(&self, header: &[String], out: &mut dyn Write) -> io::Result<()> {
        const NAMES: &str = "cache build_ns upload_ns download_ns limit limit_share joules_per_item \
            min_clock_mhz max_temperature_c max_power_w throttled_samples other_processes figures kernel \
            launches kernel_share registers local_bytes private_bytes";
        let (run, columns) = (&self.description, table::case_columns(&self.description));
        let names = header[..columns].iter().cloned().chain(NAMES.split(' ').map(String::from));
        out.write_all(&table::csv_line(&Vec::from_iter(names)))?;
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

    /// `real_time` is the device's median, and `cpu_time` what the host waits.
    fn google_benchmark(&self) -> serde_json::Value {
        let benchmarks = self.records.par_iter().filter_map(|record| {
            let (case, summary, timing) = (&record.case, record.summary()?, record.timing.as_ref()?);
            let keys = case.settings.0.iter().chain(&case.tuning.keys.0);
            let mut parts = vec![case.workload.clone(), case.tuning.variant.clone(), case.device.to_string()];
            parts.extend(keys.map(|(key, value)| format!("{key}:{value}")));
            parts.extend(case.tuning.group().map(|size| format!("work_group_size:{size}")));
            let name = parts.join("/");
            Some(json!({
                "name": name, "run_name": name, "run_type": "iteration",
                "repetitions": 1, "repetition_index": 0, "threads": 1, "iterations": summary.samples,
                "real_time": summary.p50, "cpu_time": timing.wall_p50_ns, "time_unit": "ns",
                "items_per_second": record.items_per_second(&summary),
            }))
        });
        let run = &self.description;
        json!({
            "context": {"date": run.started, "executable": "fieldbench", "num_cpus": run.machine.cores},
            "benchmarks": benchmarks.collect::<Vec<_>>(),
        })
    }
}

/// Every mark that Markdown or HTML gives a meaning is escaped. An underscore within a word has none.
fn markdown_line(cells: &[String]) -> String {
    let mut line = String::from("|");
    for cell in cells {
        line.push(' ');
        let mut follows_letter = false;
        for character in cell.chars() {
            if "\\`*[]<>|&~$@:".contains(character) || character == '_' && !follows_letter {
                line.push('\\');
            }
            line.push(if character.is_control() { ' ' } else { character });
            follows_letter = character.is_alphanumeric();
        }
        line.push_str(" |");
    }
    line + "\n"
}
