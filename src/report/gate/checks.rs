//! Finds the checks that the old run made and the new one does not.

use super::side::Side;
use crate::{
    case::Verified,
    results::{BenchDescription, CheckedOutput},
};

pub fn strength(verified: Verified) -> u8 {
    match verified {
        Verified::None => 0,
        Verified::Consistent => 1,
        Verified::Sampled => 2,
        Verified::Full => 3,
    }
}

/// Says which check the case has lost, if any.
pub fn lost_check(old: &Side<'_>, new: &Side<'_>) -> Option<String> {
    match (old.verified(), new.verified()) {
        (Some(then), Some(now)) if strength(now) < strength(then) => {
            Some(format!("`verified` was {then}, and is {now}"))
        }
        // A failed case has no `verified` to compare. Removing its reference must not make it pass
        // the gate.
        (None, Some(Verified::Consistent))
            if !old.is_own_reference() && !old.bench?.checked_outputs.is_empty() =>
        {
            Some("the kernel has become its own reference".into())
        }
        _ if let Some((then, now)) = old.named_table().zip(new.named_table()) => {
            let input =
                now.unwatched_inputs.iter().find(|own| !then.unwatched_inputs.contains(own))?;
            Some(format!("`{input}` may now change unchecked"))
        }
        _ => lost_by_bench(old.bench?, new.bench?).or_else(|| newly_unwatched(old, new)),
    }
}

/// Finds an input that the kernel may now change unchecked. Runs of format 1 did not check inputs
/// at all.
fn newly_unwatched(old: &Side<'_>, new: &Side<'_>) -> Option<String> {
    let (then, now) = old.bench.zip(new.bench).filter(|(then, now)| {
        old.run.description.format_version > 1 && then.argument_types == now.argument_types
    })?;
    let argument =
        now.unwatched_inputs.iter().find(|argument| !then.unwatched_inputs.contains(argument))?;
    Some(format!("argument {argument} may now change unchecked"))
}

fn lost_by_bench(old: &BenchDescription, new: &BenchDescription) -> Option<String> {
    let (then, now) = (&old.checked_outputs, &new.checked_outputs);
    if old.argument_types == new.argument_types {
        return then.iter().find_map(|output| {
            match now.iter().find(|other| other.argument == output.argument) {
                Some(other) => loosened(output, other),
                None => Some(format!("argument {} is no longer a checked output", output.argument)),
            }
        });
    }
    // A named bench can gain, lose or reorder arguments, so the strictest outputs are paired first.
    if now.len() < then.len() {
        return Some(format!("the checked outputs were {}, and are {}", then.len(), now.len()));
    }
    let [then, now] = [then, now].map(|outputs| {
        let mut outputs = outputs.clone();
        outputs.sort_by(|a, b| a.tolerance.total_cmp(&b.tolerance));
        outputs
    });
    then.iter().zip(&now).find_map(|(output, other)| loosened(output, other))
}

fn loosened(old: &CheckedOutput, new: &CheckedOutput) -> Option<String> {
    let tolerances = [
        ("tolerance", old.tolerance, new.tolerance),
        ("absolute_tolerance", old.absolute_tolerance, new.absolute_tolerance),
    ];
    let (key, then, now) = tolerances.into_iter().find(|(_, then, now)| now > then)?;
    Some(format!("`{key}` was {then:?}, and is {now:?}"))
}
