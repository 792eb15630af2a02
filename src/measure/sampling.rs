//! How samples are taken, and when there are enough.

use std::time::{Duration, Instant};

use super::{
    protocol::{Failure, Samples, Turn},
    subject::{TimedRun, Timer},
};
use crate::{
    Error, Result,
    config::Options,
    results::{Summary, statistics::SAMPLES_FOR_P99},
};

/// A case's samples are spread over at least this many rounds, where it has that many.
const ROUNDS: u32 = 10;
/// With fewer samples than this, a short run's turn would be mostly warming up.
const MIN_IN_A_TURN: usize = 3;
const MAX_TURN: Duration = Duration::from_millis(200);

/// A turn starts with untimed runs for this long. A run beyond `NEEDS_NO_WARM_UP` is kept.
const WARM_UP: Duration = Duration::from_millis(1);
const NEEDS_NO_WARM_UP: Duration = Duration::from_millis(20);

/// Shorter runs are timed in batches.
const MIN_TICKS: u64 = 10;
/// The runs of a batch are reset and timed one by one, so a long batch would be slow.
const MAX_BATCH: u32 = 16;
const MAX_DROPPED_RUNS: usize = 100;
const SAMPLES_PER_WALL_RUN: usize = 10;

/// The median is steady when its bounds lie within this share of it.
const STEADY_WIDTH: f64 = 0.01;

/// Takes a turn. `run` does the work that many times over, with the device held back if it is told to.
pub fn take_turn(
    turn: &Turn,
    timer: Timer,
    mut run: impl FnMut(u32, bool) -> Result<TimedRun, Failure>,
) -> Result<Samples, Failure> {
    let start = Instant::now();
    let mut samples = Samples { batch: turn.batch.unwrap_or(1), ..Samples::default() };
    let (mut warming_up, mut holds, mut dropped_in_a_row) = (timer.warms_up, false, 0);
    loop {
        let timed = run(samples.batch, holds)?;
        let Some(device_time) = timed.device else {
            samples.details.dropped_samples += 1;
            dropped_in_a_row += 1;
            if dropped_in_a_row > MAX_DROPPED_RUNS {
                return Err(
                    Error::Driver("the device's clock keeps running backwards".into()).into()
                );
            }
            continue;
        };
        dropped_in_a_row = 0;
        if warming_up && timed.wall < NEEDS_NO_WARM_UP {
            let is_too_short = device_time < Duration::from_nanos(MIN_TICKS * timer.tick_ns);
            match turn.batch.is_none() && is_too_short && samples.batch < MAX_BATCH {
                true => samples.batch *= 2,
                false => warming_up = start.elapsed() < WARM_UP,
            }
            holds = timer.holds && !warming_up;
            continue;
        }
        warming_up = false;
        // A hold is no part of what a caller waits for, so some runs are made just to time that.
        let wall_time = match holds {
            false => Some(timed.wall),
            true if samples.device_ns.len().is_multiple_of(SAMPLES_PER_WALL_RUN) => {
                Some(run(samples.batch, false)?.wall)
            }
            true => None,
        };
        samples.wall_ns.extend(wall_time.map(|time| (time / samples.batch).as_nanos() as u64));
        let own =
            timed.printed_ns.is_empty().then(|| (device_time / samples.batch).as_nanos() as u64);
        samples.device_ns.extend(own.into_iter().chain(timed.printed_ns));
        samples.details.throttled_samples += usize::from(timed.is_throttled);
        samples.spent = start.elapsed();
        if samples.device_ns.len() >= turn.max_samples || samples.spent >= turn.max_time {
            return Ok(samples);
        }
    }
}

impl Samples {
    /// Counts and readings add up; the other details are those of `more`.
    pub fn append(&mut self, more: Samples) {
        self.device_ns.extend(more.device_ns);
        self.wall_ns.extend(more.wall_ns);
        self.batch = self.batch.max(more.batch);
        self.spent += more.spent;
        let earlier = std::mem::replace(&mut self.details, more.details);
        self.details.dropped_samples += earlier.dropped_samples;
        self.details.throttled_samples += earlier.throttled_samples;
        if let Some(readings) = earlier.sensors {
            self.details.sensors.get_or_insert_default().absorb(readings);
        }
    }

    /// The turn that these samples call for next, or `None` when only the last sample is missing.
    pub fn next_turn(&self, options: &Options, tick_ns: u64) -> Option<Turn> {
        let count = self.device_ns.len() + 1;
        let is_enough = count >= options.min_samples()
            && (self.spent >= options.max_time
                || count > SAMPLES_FOR_P99 && self.is_steady(tick_ns));
        let wanted = options.max_samples().min(SAMPLES_FOR_P99.max(options.min_samples()));
        let share = wanted.max(count).div_ceil(ROUNDS as usize).max(MIN_IN_A_TURN);
        let limit = match self.spent < options.max_time {
            true => options.max_samples(),
            false => options.min_samples(),
        };
        (!is_enough && count < limit).then(|| Turn {
            max_samples: share.min(limit - count),
            max_time: (options.max_time / ROUNDS).min(MAX_TURN),
            ..self.last_turn()
        })
    }

    pub fn last_turn(&self) -> Turn {
        let batch = Some(self.batch).filter(|&batch| batch > 0);
        Turn { max_samples: 1, max_time: Duration::ZERO, batch }
    }

    /// From 0 to 1, by whichever limit is nearest.
    pub fn progress(&self, options: &Options) -> f64 {
        let share_of = |samples: usize| self.device_ns.len() as f64 / samples as f64;
        let by_time = self.spent.div_duration_f64(options.max_time);
        by_time.max(share_of(options.max_samples())).min(share_of(options.min_samples())).min(1.0)
    }

    fn is_steady(&self, tick_ns: u64) -> bool {
        let Some(Summary { p50, p50_bounds: Some((low, high)), .. }) =
            Summary::of(&self.device_ns, false)
        else {
            return false;
        };
        high - low <= tick_ns || (high - low) as f64 <= STEADY_WIDTH * p50 as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many samples a case ends with, if its nth takes `clock(n)` nanoseconds.
    fn sample_count(sets: &[(&str, &str)], clock: impl Fn(u64) -> u64) -> usize {
        let mut options = Options::default();
        sets.iter().for_each(|(name, text)| options.set(name, text).unwrap());
        let mut samples = Samples::default();
        while let Some(turn) = samples.next_turn(&options, 1) {
            let mut more = Samples::default();
            while more.device_ns.is_empty()
                || more.device_ns.len() < turn.max_samples && more.spent < turn.max_time
            {
                let time = clock((samples.device_ns.len() + more.device_ns.len()) as u64);
                more.device_ns.push(time);
                more.spent += Duration::from_nanos(time);
            }
            samples.append(more);
        }
        samples.device_ns.len() + 1
    }

    #[test]
    fn sampling_stops_at_the_first_limit_past_the_minimum() {
        assert_eq!(sample_count(&[], |_| 1000), 201, "steady");
        assert_eq!(sample_count(&[], |n| 1000 + n % 2 * 1000), 1000, "two modes");
        assert_eq!(sample_count(&[], |n| 1000 + 10 * n), 1000, "drift");
        assert_eq!(sample_count(&[], |n| if n % 50 == 0 { 90_000 } else { 1000 }), 201, "outliers");
        assert_eq!(sample_count(&[], |_| 100_000_000), 21, "out of time");
        assert_eq!(sample_count(&[], |_| 5_000_000_000), 10, "the minimum");
        assert_eq!(sample_count(&[("max_samples", "1")], |_| 1000), 1);
        assert_eq!(sample_count(&[("max_time", "0s")], |_| 1000), 10);
        assert_eq!(sample_count(&[("min_samples", "5000")], |_| 1000), 5000);
    }

    const TURN: Turn = Turn { max_samples: 5, max_time: Duration::MAX, batch: None };

    const TIMER: Timer = Timer { tick_ns: 1, holds: false, warms_up: true };

    fn timed(device_ns: Option<u64>, wall_ns: u64) -> Result<TimedRun, Failure> {
        Ok(TimedRun {
            device: device_ns.map(Duration::from_nanos),
            wall: Duration::from_nanos(wall_ns),
            is_throttled: device_ns == Some(5000),
            ..TimedRun::ZERO
        })
    }

    #[test]
    fn a_coarse_timer_gets_batches() {
        let run = |repeats, _| timed(Some(700 * u64::from(repeats)), 1);
        let coarse = Timer { tick_ns: 1000, ..TIMER };
        let samples = take_turn(&TURN, coarse, run).unwrap();
        assert_eq!((samples.batch, samples.device_ns), (16, vec![700; 5]));
        assert_eq!(take_turn(&TURN, TIMER, run).unwrap().batch, 1);
    }

    #[test]
    fn device_time_comes_from_held_runs_and_wall_time_from_others() {
        let run = |_, is_held| if is_held { timed(Some(100), 9000) } else { timed(Some(300), 400) };
        let samples = take_turn(&TURN, Timer { holds: true, ..TIMER }, run).unwrap();
        assert_eq!((samples.device_ns, samples.wall_ns), (vec![100; 5], vec![400]));
    }

    #[test]
    fn backward_times_are_dropped_and_throttled_ones_kept_and_both_counted() {
        let mut runs = 0;
        let samples = take_turn(&TURN, TIMER, |_, _| {
            runs += 1;
            timed((runs > 3).then_some(5000), 1)
        });
        let Samples { device_ns, details, .. } = samples.unwrap();
        assert_eq!(
            (details.dropped_samples, details.throttled_samples, device_ns),
            (3, 5, vec![5000; 5])
        );
        assert!(take_turn(&TURN, TIMER, |_, _| timed(None, 1)).is_err());
    }
}
