//! The members of an engine of several devices, which work side by side on a thread each.

use std::{
    collections::HashMap,
    ops::Range,
    panic::resume_unwind,
    sync::Arc,
    thread::{self, ScopedJoinHandle},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{Axis, Engine, Operation, engine::Shared, shares::Shares};
use crate::{Result, error::About};

/// A card's compute unit does roughly this many times the work of a processor's thread.
const CARD_UNIT_WEIGHT: f64 = 8.0;

/// How long a rayon thread without tasks sleeps before it looks for more.
const IDLE_TIME: Duration = Duration::from_micros(50);

pub struct Group {
    pub members: Vec<Arc<Shared>>,
    pub shares: Mutex<HashMap<CallKind, Shares>>,
    /// Each member's total.
    pub units_given: Mutex<Vec<u64>>,
}

/// Calls of one kind have about the same speeds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CallKind {
    operation: String,
    /// A member's speed depends on how well a call fills it.
    log_units: u32,
    log_bytes: u32,
    /// The host copies parts of rows about half as fast as whole ones, which can outweigh the kernels.
    is_by_columns: bool,
}

impl CallKind {
    fn of<O: Operation>(operation: &O, units: u64) -> Self {
        let name = operation.tuning_class().map(|class| class.operation);
        Self {
            operation: name.unwrap_or_else(|| std::any::type_name::<O>().into()),
            log_units: units.max(1).ilog2(),
            log_bytes: operation.layout().data_bytes().iter().sum::<u64>().max(1).ilog2(),
            is_by_columns: matches!(operation.axis(), Axis::Columns(_)),
        }
    }
}

/// Each member's range of one call's units.
pub struct Division {
    kind: CallKind,
    ranges: Vec<Range<u64>>,
}

impl Division {
    pub fn is_for_one_member(&self) -> bool {
        self.ranges.iter().filter(|range| !range.is_empty()).count() == 1
    }
}

impl Group {
    pub fn new(members: Vec<Arc<Shared>>) -> Self {
        Self { units_given: vec![0; members.len()].into(), members, shares: Mutex::default() }
    }

    fn with_shares<T>(&self, kind: &CallKind, visit: impl FnOnce(&mut Shares) -> T) -> T {
        let weights = self.members.iter().map(|member| {
            let weight = if member.info.is_processor { 1.0 } else { CARD_UNIT_WEIGHT };
            weight * f64::from(member.info.compute_units)
        });
        let mut shares = self.shares.lock();
        visit(
            shares
                .entry(kind.clone())
                .or_insert_with(|| Shares::new(weights.collect(), kind.is_by_columns)),
        )
    }

    /// Divides the units of a call among the members.
    pub fn divide(&self, operation: &impl Operation, units: u64) -> Division {
        let kind = CallKind::of(operation, units);
        let ranges = self.with_shares(&kind, |shares| shares.divide(units));
        Division { kind, ranges }
    }

    /// Has each member of `engine` do the `work` on its range. `place` gives where a range's results go,
    /// and is called for the ranges in order.
    pub fn run<P: Send, R: Send>(
        &self,
        engine: &Engine,
        Division { kind, ranges }: Division,
        mut place: impl FnMut(u64) -> P,
        work: impl Fn(&Engine, Range<u64>, P) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        for (total, range) in self.units_given.lock().iter_mut().zip(&ranges) {
            *total += range.end - range.start;
        }
        let working = ranges.into_iter().enumerate().filter(|(_, range)| !range.is_empty());
        let jobs = working.map(|(index, range)| (index, place(range.end - range.start), range));
        let outcomes = side_by_side(jobs.collect(), |(index, place, range)| {
            let (member, start) = (engine.member(&self.members[index]), Instant::now());
            let count = range.end - range.start;
            let result =
                work(&member, range, place).map_err(|error| error.of_member(member.device().id))?;
            Ok((result, (index, count, start.elapsed())))
        });
        let (results, times): (_, Vec<_>) = outcomes?.into_iter().unzip();
        self.with_shares(&kind, |shares| shares.record(&times));
        Ok(results)
    }
}

/// Waits for all jobs, and returns the first error in their order. They spend most of their time
/// waiting for a device, so all but the first get threads of their own and not rayon's.
fn side_by_side<J: Send, R: Send>(
    jobs: Vec<J>,
    work: impl Fn(J) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let mut jobs = jobs.into_iter();
    let first = jobs.next();
    let outcomes = thread::scope(|scope| {
        let threads = Vec::from_iter(jobs.map(|job| {
            thread::Builder::new().spawn_scoped(scope, || work(job)).about("a device's thread")
        }));
        let first = first.map(&work);
        Vec::from_iter(first.into_iter().chain(threads.into_iter().map(|thread| join(thread?))))
    });
    outcomes.into_iter().collect()
}

/// The thread's copies need rayon, all of whose threads could be waiting here. So they take up tasks.
fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    while !thread.is_finished() {
        match rayon::yield_now() {
            Some(rayon::Yield::Executed) => {}
            Some(rayon::Yield::Idle) => thread::sleep(IDLE_TIME),
            None => break,
        }
    }
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}
