//! A case's samples in HdrHistogram's formats.

use std::{
    io::{self, Write},
    time::Duration,
};

use hdrhistogram::{
    Histogram,
    serialization::{
        V2DeflateSerializer,
        interval_log::{IntervalLogWriterBuilder, Tag},
    },
};

const SIGNIFICANT_DIGITS: u8 = 3;

fn histogram(samples_ns: &[u64]) -> io::Result<Histogram<u64>> {
    let mut histogram = Histogram::new(SIGNIFICANT_DIGITS).map_err(io::Error::other)?;
    samples_ns.iter().try_for_each(|&sample| histogram.record(sample)).map_err(io::Error::other)?;
    Ok(histogram)
}

/// The table that HdrHistogram's plotters read.
pub fn percentile_table(samples_ns: &[u64]) -> io::Result<Vec<u8>> {
    const STEPS_PER_HALVING: u32 = 5;
    let (histogram, mut text, mut total) = (histogram(samples_ns)?, Vec::new(), 0);
    writeln!(text, "       Value     Percentile TotalCount 1/(1-Percentile)\n")?;
    for step in histogram.iter_quantiles(STEPS_PER_HALVING) {
        total += step.count_since_last_iteration();
        let (value, quantile) = (step.value_iterated_to() as f64, step.quantile_iterated_to());
        write!(text, "{value:12.3} {quantile:2.12} {total:10}")?;
        match quantile < 1.0 {
            true => writeln!(text, " {:14.2}", 1.0 / (1.0 - quantile))?,
            false => writeln!(text)?,
        }
    }
    let (mean, deviation, max) = (histogram.mean(), histogram.stdev(), histogram.max() as f64);
    writeln!(text, "#[Mean    = {mean:12.3}, StdDeviation   = {deviation:12.3}]")?;
    writeln!(text, "#[Max     = {max:12.3}, Total count    = {total:12}]")?;
    Ok(text)
}

/// One line of a log, tagged `row1`, `row2` and so on by the case's place in the CSV.
pub fn log_line(row: usize, samples_ns: &[u64]) -> io::Result<Vec<u8>> {
    let histogram = histogram(samples_ns)?;
    let (mut line, mut serializer) = (Vec::new(), V2DeflateSerializer::new());
    let length = samples_ns.iter().copied().map(Duration::from_nanos).sum();
    IntervalLogWriterBuilder::new()
        .begin_log_with(&mut line, &mut serializer)?
        .write_histogram(&histogram, Duration::ZERO, length, Tag::new(&format!("row{row}")))
        .map_err(io::Error::other)?;
    Ok(line)
}
