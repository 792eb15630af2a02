//! Which of some cases is the fastest, and by how much. Every view takes its winners and ties from here.

use indexmap::IndexMap;

use super::{
    estimate::{Estimate, Ratio},
    text::{clock_caveat, time, with_weak_check},
};
use crate::{
    results::{Description, Record},
    words::listed,
};

pub struct Place<'a> {
    pub record: &'a Record,
    pub median_ns: u64,
    /// Its time per item divided by that of the fastest case.
    pub ratio: Ratio,
}

impl Place<'_> {
    /// Whether it is the fastest case, or its confidence interval reaches the fastest.
    pub fn leads(&self) -> bool {
        self.ratio.low <= 1.0
    }
}

/// The timed cases, fastest first. A case that only repeats another's timing is left out.
pub struct Standing<'a>(pub Vec<Place<'a>>);

/// The cases of each problem and device, in the order of their first records.
pub fn by_problem_and_device<'a>(
    records: impl IntoIterator<Item = &'a Record>,
) -> Vec<Vec<&'a Record>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for record @ Record { case, .. } in records {
        groups.entry((&case.workload, &case.settings, case.device)).or_default().push(record);
    }
    groups.into_values().collect()
}

/// The settings in which the record differs from the others, such as `TILE=4 in groups of 64`.
pub fn distinction(record: &Record, others: &[&Record]) -> String {
    let tuning = &record.case.tuning;
    let differs =
        |key: &str| others.iter().any(|other| other.case.tuning.get(key) != tuning.get(key));
    let of_variant =
        Vec::from_iter(others.iter().filter(|other| other.case.tuning.variant == tuning.variant));
    let keys = tuning.keys.0.iter().filter(|(key, value)| {
        of_variant.iter().any(|other| other.case.tuning.keys.get(key) != Some(value))
    });
    let variant = differs("variant").then(|| tuning.variant.clone());
    let group = tuning.group().filter(|_| differs("work_group_size") && record.ran_in().is_none());
    let parts =
        variant.into_iter().chain(keys.map(|(key, value)| format!("{key}={}", value.short())));
    let setting = Vec::from_iter(parts).join(" ");
    match (setting.is_empty(), group) {
        (true, None) => tuning.variant.clone(),
        (true, Some(size)) => format!("groups of {size}"),
        (false, None) => setting,
        (false, Some(size)) => format!("{setting} in groups of {size}"),
    }
}

/// A lower bound on the ratio for a case that `tune` dropped, which has too few samples for a
/// confidence interval. It is the case's best sample divided by the upper bound of the leader's
/// median.
fn least_ratio(run: &Description, loser: &Record, leader: &Record) -> Option<f64> {
    let tick_ns = run.device(leader)?.tick_ns(leader.timing.as_ref()?.batch);
    let (loser, leader) = loser.summary().zip(leader.summary())?;
    let most = leader.p50_bounds.map_or(leader.max, |(_, high)| high);
    Some(loser.min as f64 / (most.max(1) as f64 + tick_ns))
}

impl<'a> Standing<'a> {
    /// The confidence intervals hold for all these cases at once, or for `cases` of them if that is
    /// more. Views must pass the same number to agree on ties.
    pub fn of(
        run: &Description,
        records: impl IntoIterator<Item = &'a Record>,
        cases: usize,
    ) -> Self {
        let timed = records.into_iter().filter_map(|record| {
            let estimate = Estimate::of(record, run)?;
            Some((estimate.median_ns as f64 / record.items.max(1) as f64, record, estimate))
        });
        let mut timed = Vec::from_iter(timed);
        let cases = cases.max(timed.len());
        let own = Vec::from_iter(
            timed.iter().map(|own| own.1).filter(|own| own.ran_in().is_some() && !own.is_copy()),
        );
        timed.retain(|(_, record, _)| {
            !record.is_copy() || !own.iter().any(|other| record.is_copy_of(other))
        });
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        // A case that `tune` dropped early may have been timed while the machine was quieter, so it
        // can tie but not come first.
        if let Some(finalist) = timed.iter().position(|(_, record, _)| !record.is_dropped()) {
            timed[..=finalist].rotate_right(1);
        }
        let places = timed.iter().map(|&(item_ns, record, estimate)| {
            let (best_item_ns, best_record, best) = timed[0];
            let shared_rounds = record.case.has_problem_of(&best_record.case)
                && record.case.device == best_record.case.device;
            let error = |e: Estimate| {
                if shared_rounds { e.within_run } else { e.within_run.max(e.between_runs) }
            };
            let mut ratio =
                Ratio::new(item_ns / best_item_ns, [estimate, best].map(error), cases - 1);
            if shared_rounds && record.is_dropped() && ratio.high.is_infinite() {
                ratio.low = least_ratio(run, record, best_record).unwrap_or(0.0);
            }
            Place { record, median_ns: estimate.median_ns, ratio }
        });
        Self(places.collect())
    }

    /// For all the cases of one problem and device.
    pub fn of_problem(run: &Description, records: &[&'a Record]) -> Self {
        Self::of(run, records.iter().copied(), 0)
    }

    pub fn leaders(&self) -> impl Iterator<Item = &Place<'a>> {
        self.0.iter().filter(|place| place.leads())
    }

    pub fn is_tie(&self) -> bool {
        self.leaders().count() > 1
    }

    pub fn clock_caveat(&self) -> Option<String> {
        clock_caveat(self.0.iter().filter_map(|place| place.record.clock()))
    }

    /// The winner or the tie, its time and its margins, in one sentence. `None` if nothing was timed.
    pub fn verdict(&self) -> Option<String> {
        const MAX_NAMED: usize = 3;
        let (first, all) =
            (self.0.first()?, Vec::from_iter(self.0.iter().map(|place| place.record)));
        let name =
            |place: &Place<'_>| with_weak_check(&distinction(place.record, &all), place.record);
        let (leaders, best) = (Vec::from_iter(self.leaders()), time(first.median_ns));
        let mut text = match leaders.len() {
            _ if self.0.len() == 1 => format!("{} takes {best}", name(first)),
            1 => format!("{} wins at {best}", name(first)),
            count => {
                let more = (count > MAX_NAMED).then(|| format!("{} more", count - MAX_NAMED));
                let names = leaders.iter().take(MAX_NAMED).map(|place| name(place)).chain(more);
                format!("tie at {best} between {}", listed(names, "and"))
            }
        };
        let lacks_samples = |place: &&Place<'_>| place.ratio.high.is_infinite();
        if leaders.len() > 1 && leaders.iter().any(lacks_samples) {
            text += ", with too few samples to tell them apart";
        }
        let beaten = Vec::from_iter(self.0.iter().filter(|place| !place.leads()));
        if let [next, .., worst] | [next @ worst] = beaten[..] {
            text += &format!("; the runner-up ({}) takes {}", name(next), next.ratio.margin());
            if beaten.len() > 1 {
                text += &format!(", and the worst ({}) {}", name(worst), worst.ratio.margin());
            }
        }
        if let Some(sizes) = first.record.ran_in() {
            text += &format!(
                "; `{}` ran in groups of {sizes} whatever the work-group size",
                first.record.case.tuning.variant
            );
        }
        Some(text + &self.clock_caveat().map(|caveat| format!("; {caveat}")).unwrap_or_default())
    }
}
