//! Matches each case of the old run with a case of the new run.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::{
    checks::strength,
    side::{Side, normalised},
};
use crate::results::BenchDescription;

/// How closely the benches of two cases with equal keys match, from least to most.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Likeness {
    /// The source, the kernel and the argument types are equal.
    Signature,
    /// The launch and the arguments are equal too.
    Work,
    /// The names are equal, or everything but the reference is. If several cases match this well,
    /// any of them will do.
    Whole,
}

pub enum Partner {
    /// An index into the new run's cases.
    Found(usize),
    /// Several cases could be the one.
    Ambiguous,
    Absent,
}

/// An entry for each old case.
pub fn partners(old: &[Side<'_>], new: &[Side<'_>]) -> Vec<Partner> {
    let mut groups = IndexMap::<_, [Vec<usize>; 2]>::new();
    for (run, sides) in [old, new].into_iter().enumerate() {
        for (index, side) in sides.iter().enumerate() {
            groups.entry((&side.record.case.workload, &side.keys)).or_default()[run].push(index);
        }
    }
    let mut partners = Vec::from_iter(old.iter().map(|_| Partner::Absent));
    for [mut olds, mut news] in groups.into_values() {
        // Among equal cases the best checked are paired first, so that their order cannot matter.
        for (indices, sides) in [(&mut olds, old), (&mut news, new)] {
            indices.sort_by_key(|&index| {
                let side = &sides[index];
                (Reverse(side.verified().map(strength)), side.estimate.map(|e| e.median_ns))
            });
        }
        let all = olds.iter().flat_map(|&a| news.iter().map(move |&b| (a, b)));
        let mut links =
            Vec::from_iter(all.filter_map(|(a, b)| Some((a, b, likeness(&old[a], &new[b])?))));
        for least in [Likeness::Whole, Likeness::Work, Likeness::Signature] {
            while let Some((a, b)) = certain_link(&links, least) {
                partners[a] = Partner::Found(b);
                links.retain(|link| link.0 != a && link.1 != b);
            }
        }
        links.iter().for_each(|&(a, ..)| partners[a] = Partner::Ambiguous);
    }
    partners
}

/// Finds a candidate pair of at least that likeness in which neither case has another such
/// candidate.
fn certain_link(links: &[(usize, usize, Likeness)], least: Likeness) -> Option<(usize, usize)> {
    let strong = || links.iter().filter(|link| link.2 >= least).map(|&(a, b, _)| (a, b));
    strong()
        .find(|&(a, b)| least == Likeness::Whole || !strong().any(|(c, d)| (a == c) != (b == d)))
}

fn likeness(old: &Side<'_>, new: &Side<'_>) -> Option<Likeness> {
    if old.device_in(new.origin()) != Some(new.record.case.device) {
        return None;
    }
    if let Some((old_name, new_name)) = old.name().zip(new.name()) {
        let is_same =
            old_name == new_name && (old.kernel == new.kernel || have_one_kernel(old, new));
        return is_same.then_some(Likeness::Whole);
    }
    if (&old.source, &old.kernel) != (&new.source, &new.kernel) {
        return None;
    }
    if old.has_namesake_in(new.run) || new.has_namesake_in(old.run) {
        return None;
    }
    let Some((a, b)) = old.bench.zip(new.bench) else { return Some(Likeness::Signature) };
    if a.argument_types != b.argument_types {
        None
    } else if a.work != b.work {
        (!is_unchanged_in(old, a, new) && !is_unchanged_in(new, b, old))
            .then_some(Likeness::Signature)
    } else if a.checked_outputs != b.checked_outputs {
        Some(Likeness::Work)
    } else {
        Some(Likeness::Whole)
    }
}

pub fn have_one_kernel(old: &Side<'_>, new: &Side<'_>) -> bool {
    [old, new].iter().all(|side| side.bench.is_some_and(|bench| bench.kernels.len() == 1))
}

/// Whether the other run has this very bench, and the other case's bench is a second one beside it.
/// The two must then not be paired, even where the first lacks the case.
fn is_unchanged_in(own: &Side<'_>, bench: &BenchDescription, other: &Side<'_>) -> bool {
    other.run.benches.iter().any(|twin| {
        let is_taken = twin.name.is_some()
            && (bench.name.is_some() || own.run.benches.iter().any(|own| own.name == twin.name));
        (&twin.work, &twin.argument_types) == (&bench.work, &bench.argument_types)
            && !is_taken
            && twin.kernels.contains(&own.kernel)
            && normalised(&twin.source) == own.source
    })
}
