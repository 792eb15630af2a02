//! The lines that `run` ends with: the winner of each problem on each device.

use super::standing::{Standing, by_problem_and_device};
use crate::{
    device::Backend,
    results::{Description, Record},
};

/// To bound memory, only this many of a device's cases are kept: the fastest ones and the slowest.
const MAX_HELD: usize = 1000;

pub struct Answers<'a> {
    run: &'a Description,
    /// For each device, the timed cases of the last problem, and how many there have been.
    held: Vec<(Vec<Record>, usize)>,
    lines: Vec<String>,
}

impl<'a> Answers<'a> {
    pub fn new(run: &'a Description) -> Self {
        Self { run, held: Vec::new(), lines: Vec::new() }
    }

    /// Takes some records of one problem. Those of a problem must follow one another.
    pub fn add(&mut self, records: &[Record]) {
        let held = self.held.iter().flat_map(|(own, _)| own).next();
        if held.zip(records.first()).is_some_and(|(a, b)| !a.case.has_problem_of(&b.case)) {
            self.close_problem();
        }
        for group in by_problem_and_device(records.iter().filter(|own| own.timing.is_some())) {
            let place =
                self.held.iter().position(|(own, _)| own[0].case.device == group[0].case.device);
            let (own, count) = match place {
                Some(place) => &mut self.held[place],
                None => self.held.push_mut((Vec::new(), 0)),
            };
            *count += group.len();
            own.extend(group.into_iter().cloned());
            if own.len() > MAX_HELD {
                own.sort_by_cached_key(|record| record.summary().map(|summary| summary.p50));
                own.drain(MAX_HELD - 1..own.len() - 1);
            }
        }
    }

    /// `cpu` has one case, so it gets a line only where nothing else ran.
    fn close_problem(&mut self) {
        let (held, is_cpu) = (std::mem::take(&mut self.held), |own: &Record| {
            own.case.device.backend == Backend::Cpu
        });
        for (records, count) in held.iter().filter(|(own, _)| held.len() == 1 || !is_cpu(&own[0])) {
            let (case, verdict) =
                (&records[0].case, Standing::of(self.run, records, *count).verdict());
            self.lines.extend(verdict.map(|verdict| {
                format!("{} {} on {}: {verdict}", case.workload, case.settings, case.device)
            }));
        }
    }

    pub fn lines(mut self) -> Vec<String> {
        self.close_problem();
        self.lines
    }
}
