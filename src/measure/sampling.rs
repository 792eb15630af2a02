//! How samples are taken, and when there are enough.

use std::time::{Duration, Instant};

use super::{
    Summary,
    protocol::{Samples, Turn},
    statistics::SAMPLES_FOR_P99,
};
use crate::{Error, Result, config::Options};

/// A case's samples are spread over at least this many rounds, where it has that many.
const ROUNDS: u32 = 10;
const LONGEST_TURN: Duration = Duration::from_millis(200);

/// A turn starts with untimed runs for this long. A run beyond `NEEDS_NO_WARM_UP` is kept.
const WARM_UP: Duration = Duration::from_millis(1);
const NEEDS_NO_WARM_UP: Duration = Duration::from_millis(20);

/// Shorter runs are timed in batches.
const MIN_TICKS: u64 = 10;
const MAX_BACKWARD_RUNS: usize = 100;

/// The median is steady when its bounds lie within this share of it.
const STEADY_WIDTH: f64 = 0.01;

/// Takes a turn. `run` does the work that many times over and returns the device's time for it.
pub fn take_turn(
    turn: &Turn,
    tick_ns: u64,
    mut run: impl FnMut(u32) -> Result<Option<Duration>>,
) -> Result<Samples> {
    let start = Instant::now();
    let mut samples = Samples { batch: turn.batch.unwrap_or(1), ..Samples::default() };
    let mut warming_up = true;
    loop {
        let before = Instant::now();
        let Some(device_time) = run(samples.batch)? else {
            samples.backwards += 1;
            if samples.backwards > MAX_BACKWARD_RUNS {
                return Err(Error::Driver("the device's clock keeps running backwards".into()));
            }
            continue;
        };
        let wall_time = before.elapsed();
        if warming_up && wall_time < NEEDS_NO_WARM_UP {
            let is_too_short = device_time < Duration::from_nanos(MIN_TICKS * tick_ns);
            match turn.batch.is_none() && is_too_short && samples.batch < 1 << 10 {
                true => samples.batch *= 2,
                false => warming_up = start.elapsed() < WARM_UP,
            }
            continue;
        }
        warming_up = false;
        samples.device_ns.push((device_time / samples.batch).as_nanos() as u64);
        samples.wall_ns.push((wall_time / samples.batch).as_nanos() as u64);
        samples.spent = start.elapsed();
        if samples.device_ns.len() >= turn.max_samples || samples.spent >= turn.max_time {
            return Ok(samples);
        }
    }
}

impl Samples {
    pub fn append(&mut self, more: Samples) {
        self.device_ns.extend(more.device_ns);
        self.wall_ns.extend(more.wall_ns);
        self.batch = more.batch;
        self.backwards += more.backwards;
        self.spent += more.spent;
    }

    /// The turn that these samples call for next, or `None` when only the last sample is missing.
    pub fn next_turn(&self, options: &Options, tick_ns: u64) -> Option<Turn> {
        let count = self.device_ns.len() + 1;
        let is_enough = count >= options.min_samples()
            && (self.spent >= options.max_time
                || count > SAMPLES_FOR_P99 && self.is_steady(tick_ns));
        let wanted = options.max_samples().min(SAMPLES_FOR_P99.max(options.min_samples()));
        let share = wanted.max(count).div_ceil(ROUNDS as usize);
        let limit = match self.spent < options.max_time {
            true => options.max_samples(),
            false => options.min_samples(),
        };
        (!is_enough && count < limit).then(|| Turn {
            max_samples: share.min(limit - count),
            max_time: (options.max_time / ROUNDS).min(LONGEST_TURN),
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

    #[test]
    fn a_coarse_timer_gets_batches() {
        let run = |repeats| Ok(Some(Duration::from_nanos(700) * repeats));
        let samples = take_turn(&TURN, 1000, run).unwrap();
        assert_eq!((samples.batch, samples.device_ns), (16, vec![700; 5]));
        assert_eq!(take_turn(&TURN, 1, run).unwrap().batch, 1);
    }

    #[test]
    fn times_that_run_backwards_are_dropped_and_counted() {
        let mut runs = 0;
        let samples = take_turn(&TURN, 1, |_| {
            runs += 1;
            Ok((runs > 3).then_some(Duration::from_micros(5)))
        });
        let samples = samples.unwrap();
        assert_eq!((samples.backwards, samples.device_ns), (3, vec![5000; 5]));
        assert!(take_turn(&TURN, 1, |_| Ok(None)).is_err());
    }
}
