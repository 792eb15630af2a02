//! How much of a call each of several devices gets, from their speeds in earlier calls like it.

use std::{collections::VecDeque, ops::Range, time::Duration};

/// A member's speed is the best of this many calls, since compiling or other work can slow any one.
const KEPT_SPEEDS: usize = 3;

/// Starting threads would take much of what splitting a shorter call could save.
const MIN_SPLIT_SECONDS: f64 = 1e-3;

/// New shares need new plans, so the old ones stay until a call takes this many times too long.
const MAX_IMBALANCE: f64 = 1.04;

/// Once in this many calls, a member that is too slow for a share gets one unit, and is timed again.
const RETRY_PERIOD: u64 = 64;

/// Where splitting can cost more than it saves, the first member makes these calls alone, once the shares
/// have settled. The earlier one needs a new plan.
const TRIALS_ALONE: Range<u64> = 4..6;

/// What is known of one kind of call. A unit is a record, a column or a term.
pub struct Shares {
    /// Shares are in proportion to these.
    weights: Vec<f64>,
    /// Each member's latest units per second.
    speeds: Vec<Speeds>,
    /// Those of whole calls on the first member alone, and when split. Kept only if splitting may lose.
    whole_speeds: Option<[Speeds; 2]>,
    calls: u64,
}

#[derive(Clone, Default)]
struct Speeds(VecDeque<f64>);

impl Speeds {
    fn push(&mut self, units: u64, time: Duration) {
        self.0.push_front(units as f64 / time.as_secs_f64().max(1e-9));
        self.0.truncate(KEPT_SPEEDS);
    }

    fn best(&self) -> Option<f64> {
        self.0.iter().copied().reduce(f64::max)
    }
}

impl Shares {
    /// The weights stand in for the speeds until those are measured.
    pub fn new(weights: Vec<f64>, may_lose: bool) -> Self {
        let (speeds, whole_speeds) =
            (vec![Speeds::default(); weights.len()], may_lose.then(Default::default));
        Self { weights, speeds, whole_speeds, calls: 0 }
    }

    fn stays_on_first(&self, units: u64) -> bool {
        let is_short =
            self.speeds[0].best().is_some_and(|speed| units as f64 / speed < MIN_SPLIT_SECONDS);
        // A much slower first member is not worth a trial.
        let is_fast = self.weights.iter().all(|&weight| weight <= 2.0 * self.weights[0]);
        is_short
            || self.whole_speeds.as_ref().is_some_and(|[alone, split]| {
                TRIALS_ALONE.contains(&self.calls) && is_fast
                    || alone.best() > split.best() && !self.calls.is_multiple_of(RETRY_PERIOD)
            })
    }

    /// A range for each member, in order. Some may be empty.
    pub fn divide(&self, units: u64) -> Vec<Range<u64>> {
        let members = self.weights.len();
        if self.stays_on_first(units) {
            return (0..members).map(|member| if member == 0 { 0 } else { units }..units).collect();
        }
        let needs_timing = |member: usize| {
            self.speeds[member].0.len() < KEPT_SPEEDS || self.calls.is_multiple_of(RETRY_PERIOD)
        };
        let total: f64 = self.weights.iter().sum();
        let ideal = Vec::from_iter(self.weights.iter().map(|weight| units as f64 * weight / total));
        let mut counts = Vec::from_iter(ideal.iter().map(|&share| share as u64));
        // Each unit that rounding left over goes to the member that would finish it first.
        for _ in counts.iter().sum::<u64>()..units {
            let end = |member: usize| (counts[member] + 1) as f64 / self.weights[member];
            let first = (0..members).min_by(|&a, &b| end(a).total_cmp(&end(b))).unwrap_or(0);
            counts[first] += 1;
        }
        for member in (0..members).filter(|&member| needs_timing(member)) {
            let largest = (0..members).max_by_key(|&other| counts[other]).unwrap_or(0);
            if counts[member] == 0 && counts[largest] > 1 {
                (counts[member], counts[largest]) = (1, counts[largest] - 1);
            }
        }
        let ranges = counts.iter().scan(0, |end, count| {
            *end += count;
            Some(*end - count..*end)
        });
        ranges.collect()
    }

    /// Takes each working member's number, units and time in one call.
    pub fn record(&mut self, times: &[(usize, u64, Duration)]) {
        self.calls += 1;
        // The first call compiles kernels and copies keys.
        if self.calls == 1 {
            return;
        }
        if let Some([alone, split]) = &mut self.whole_speeds {
            if let &[(0, units, time)] = times {
                return alone.push(units, time);
            }
            let longest = times.iter().map(|&(.., time)| time).max().unwrap_or_default();
            split.push(times.iter().map(|&(_, units, _)| units).sum(), longest);
        }
        times.iter().for_each(|&(member, units, time)| self.speeds[member].push(units, time));
        let speeds = self.speeds.iter().map(Speeds::best);
        let Some(speeds) = speeds.collect::<Option<Vec<_>>>() else { return };
        let scale = speeds.iter().sum::<f64>() / self.weights.iter().sum::<f64>();
        if self.weights.iter().zip(&speeds).any(|(own, speed)| own * scale > speed * MAX_IMBALANCE)
        {
            self.weights = speeds;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes a call on members with these speeds, and returns their units.
    fn call(shares: &mut Shares, units: u64, speeds: [f64; 2]) -> Vec<u64> {
        let ranges = shares.divide(units);
        assert!(ranges[0].start == 0 && ranges[0].end == ranges[1].start && ranges[1].end == units);
        let counts = Vec::from_iter(ranges.iter().map(|range| range.end - range.start));
        let working = counts.iter().enumerate().filter(|(_, count)| **count > 0);
        shares.record(&Vec::from_iter(working.map(|(member, &count)| {
            (member, count, Duration::from_secs_f64(count as f64 / speeds[member]))
        })));
        counts
    }

    #[test]
    fn shares_follow_the_speeds_but_not_a_first_call_or_noise() {
        let shares = &mut Shares::new(vec![1.0; 2], false);
        assert_eq!(call(shares, 400, [1.0, 100.0]), [200, 200]);
        assert_eq!(call(shares, 400, [300.0, 100.0]), [200, 200]);
        for speeds in [[300.0, 10.0], [306.0, 100.0], [300.0, 100.0]] {
            assert_eq!(call(shares, 400, speeds), [300, 100]);
        }
    }

    #[test]
    fn a_very_slow_member_is_left_out_until_it_is_timed_again() {
        let shares = &mut Shares::new(vec![1.0; 2], false);
        let slow = Vec::from_iter((0..RETRY_PERIOD).map(|_| call(shares, 8, [100.0, 1.0])[1]));
        assert!(slow[..4] == [4, 4, 1, 1] && slow[4..].iter().all(|&units| units == 0));
        assert_eq!(call(shares, 8, [100.0; 2]), [7, 1]);
        assert_eq!(call(shares, 8, [100.0; 2]), [4, 4]);
    }

    #[test]
    fn a_call_that_may_lose_by_splitting_is_split_only_while_it_wins() {
        for (speed_alone, later_units) in [(150.0, 4), (300.0, 0)] {
            let shares = &mut Shares::new(vec![1.0; 2], true);
            let second = Vec::from_iter((0..=RETRY_PERIOD).map(|_| {
                let is_alone = shares.divide(8)[1].is_empty();
                call(shares, 8, [if is_alone { speed_alone } else { 100.0 }, 100.0])[1]
            }));
            assert_eq!(second[..6], [4, 4, 4, 4, 0, 0]);
            assert!(second[6..64].iter().all(|&units| units == later_units) && second[64] == 4);
        }
    }

    #[test]
    fn a_short_call_stays_on_the_first_member() {
        let shares = &mut Shares::new(vec![1.0; 2], false);
        assert_eq!([(); 3].map(|()| call(shares, 10, [1e6; 2])[1]), [5, 5, 0]);
    }
}
