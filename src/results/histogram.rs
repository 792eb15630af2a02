//! A case's samples in HdrHistogram's log format.

use std::{io, time::Duration};

use hdrhistogram::{
    Histogram,
    serialization::{
        V2DeflateSerializer,
        interval_log::{IntervalLogWriterBuilder, Tag},
    },
};

const SIGNIFICANT_DIGITS: u8 = 3;

/// One line, tagged `row1`, `row2` and so on by the case's place in the CSV.
pub fn log_line(row: usize, samples_ns: &[u64]) -> io::Result<Vec<u8>> {
    let mut histogram = Histogram::<u64>::new(SIGNIFICANT_DIGITS).map_err(io::Error::other)?;
    samples_ns.iter().try_for_each(|&sample| histogram.record(sample)).map_err(io::Error::other)?;
    let (mut line, mut serializer) = (Vec::new(), V2DeflateSerializer::new());
    let length = samples_ns.iter().copied().map(Duration::from_nanos).sum();
    IntervalLogWriterBuilder::new()
        .begin_log_with(&mut line, &mut serializer)?
        .write_histogram(&histogram, Duration::ZERO, length, Tag::new(&format!("row{row}")))
        .map_err(io::Error::other)?;
    Ok(line)
}
