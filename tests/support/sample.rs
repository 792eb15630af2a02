//! Chooses the checks of `verify` that between them reach every path through the kernels.
//!
//! Nearly all the time of `verify` goes into compiling, and most of its programs only combine macros
//! that others have too, such as each operation with each width.

use std::collections::HashSet;

use fieldbench::{
    device::{DeviceInfo, Program},
    workloads::Check,
};
use indexmap::IndexSet;

/// Macros that choose how numbers are held. The code behind every other switch depends on them.
const ARITHMETIC_SWITCHES: [&str; 6] =
    ["LONG_DIGITS", "UNROLL_DIGITS", "USE_INT128", "LIMB_FP64", "LIMB_TENSOR", "FP64_LIMBS"];

/// The same for macros that are numbers, each with a value above which the code is another.
const ARITHMETIC_LIMITS: [(&str, u32); 5] =
    [("FIELD_BITS", 32), ("FIELD_BITS", 64), ("EXTENSION_DEGREE", 1), ("LANES", 1), ("THREADS", 1)];

/// The endings of macros that follow from others, and only give a length or a table.
const DERIVED: [&str; 4] = ["_DIGITS", "SPARE_BITS", "COLUMN_PITCH", "ROOT_POWERS"];

/// A kernel and its work-group size, since PoCL compiles anew for each size.
type Build = (Program, String, [u32; 3]);

fn is_above(program: &Program, (name, limit): (&str, u32)) -> bool {
    program.defines.get(name).is_some_and(|value| value.parse::<u32>().unwrap() > limit)
}

fn arithmetic(program: &Program) -> String {
    let limits = ARITHMETIC_SWITCHES.map(|name| (name, 0)).into_iter().chain(ARITHMETIC_LIMITS);
    limits.map(|limit| if is_above(program, limit) { '1' } else { '0' }).collect()
}

/// What the sample must reach in the program's family: each switch that is on, in this kind of
/// arithmetic, and the value of each macro, in any kind.
fn macro_features(program: &Program) -> Vec<String> {
    let (family, arithmetic) = (program.family, arithmetic(program));
    let mut features = vec![format!("{family} {:?}", program.max_registers)];
    for (name, value) in &program.defines {
        // The other kinds of limbs have code of their own for some counts.
        let is_length = name == "LIMBS" && is_above(program, ("LIMB_INTEGER", 0));
        if !is_length && !DERIVED.iter().any(|ending| name.ends_with(ending)) {
            features.push(format!("{family} {name} = {value}"));
            features.extend((value == "1").then(|| format!("{family} {name} in {arithmetic}")));
        }
    }
    features
}

/// The sample must also reach the kernel in this kind of arithmetic, and in this group size.
fn features((program, kernel, group_size): &Build) -> impl Iterator<Item = String> {
    let own = [arithmetic(program), format!("{group_size:?}")];
    own.map(|form| format!("{kernel} in {form}")).into_iter().chain(macro_features(program))
}

/// Picks the runs, each a list of builds, by greedy set cover (Johnson, 1974). Returns their builds.
fn covering_builds(
    runs: &[Vec<usize>],
    builds: &IndexSet<Build>,
    reached: &HashSet<String>,
) -> HashSet<usize> {
    let mut names = IndexSet::new();
    let of_build = Vec::from_iter(builds.iter().map(|build| {
        let wanted = features(build).filter(|name| !reached.contains(name));
        Vec::from_iter(wanted.map(|name| names.insert_full(name).0))
    }));
    let mut new_features = Vec::from_iter(runs.iter().map(|run| {
        let all = run.iter().flat_map(|&build| of_build[build].iter().copied());
        Vec::from_iter(HashSet::<_>::from_iter(all))
    }));
    let (mut chosen, mut is_reached) = (HashSet::new(), vec![false; names.len()]);
    // Of equals the first is taken, which is the narrowest and so the quickest.
    while let Some(best) = (0..runs.len()).rev().max_by_key(|&run| new_features[run].len())
        && !new_features[best].is_empty()
    {
        chosen.extend(&runs[best]);
        new_features[best].iter().for_each(|&feature| is_reached[feature] = true);
        new_features.iter_mut().for_each(|new| new.retain(|&feature| !is_reached[feature]));
    }
    chosen
}

/// Whether the check inverts big integers with several work-items to each.
fn inverts_cooperatively(check: &Check, device: &DeviceInfo) -> bool {
    let programs = check.problem.plan(&check.tunings[0], device).unwrap().programs;
    programs.iter().any(|program| {
        let is_one = |name| program.defines.get(name).map(|value| value == "1");
        is_one("THREADS") == Some(false)
            && [is_one("OP_MODINV"), is_one("OP_CRT")].contains(&Some(true))
    })
}

/// The distinct builds of the checks, and those of each check under each of its tunings.
fn builds_and_runs(checks: &[Check], device: &DeviceInfo) -> (IndexSet<Build>, Vec<Vec<usize>>) {
    let (mut builds, mut runs) = (IndexSet::new(), Vec::new());
    for Check { name, problem, tunings, .. } in checks {
        for tuning in tunings {
            let plan = problem.plan(tuning, device);
            let plan = plan.unwrap_or_else(|error| panic!("{name}, {tuning}: {error}"));
            let launches = plan.launches.iter();
            let launches = launches.map(|one| (one.program, &one.kernel, one.group_size));
            let run =
                IndexSet::<_>::from_iter(launches).into_iter().map(|(index, kernel, size)| {
                    builds.insert_full((plan.programs[index].clone(), kernel.to_string(), size)).0
                });
            runs.push(Vec::from_iter(run));
        }
    }
    (builds, runs)
}

/// The sample, with every other check and tuning that needs no further build. It need not reach the
/// macros that the sample of `other` does. With `FIELDBENCH_TEST_ALL=1` it is the whole of `verify`.
pub fn checks(device: &DeviceInfo, other: Option<&DeviceInfo>) -> Vec<Check> {
    let mut checks = super::all_checks(device);
    if device.driver.starts_with("Portable Computing Language") {
        // PoCL takes minutes to compile each of these. tests/simulator.rs runs them.
        checks.retain(|check| !inverts_cooperatively(check, device));
    }
    if std::env::var("FIELDBENCH_TEST_ALL").is_ok_and(|value| value == "1") {
        return checks;
    }
    let of_other =
        other.into_iter().flat_map(|other| builds_and_runs(&super::all_checks(other), other).0);
    let reached = of_other.flat_map(|(program, ..)| macro_features(&program)).collect();
    let (builds, runs) = builds_and_runs(&checks, device);
    let chosen = covering_builds(&runs, &builds, &reached);
    let mut are_kept = runs.iter().map(|run| run.iter().all(|build| chosen.contains(build)));
    checks.retain_mut(|check| {
        check.tunings.retain(|_| are_kept.next().unwrap());
        !check.tunings.is_empty()
    });
    checks
}
