//! Each layer of the crate uses only those below it, and only the lowest has `unsafe` blocks.

use std::{fs, path::Path};

/// From the bottom up.
const LAYERS: [&str; 14] = [
    "error",
    "block",
    "terminal",
    "words",
    "device",
    "runtime",
    "ops",
    "case",
    "user",
    "workloads",
    "config",
    "results",
    "measure",
    "report",
];
const TOP: &str = "cli";

/// The layer of each name that the crate's root offers.
fn layer_of(name: &str) -> Option<usize> {
    let name = match name {
        "Error" | "Result" | "seeded_cases" => "error",
        "Block" => "block",
        "DeviceBuffer" | "DeviceMatrix" | "Engine" | "Floor" | "PinnedBuffer" | "Tuning" => {
            "runtime"
        }
        "curve" | "field" | "fixnum" | "fri" | "lde" | "trace" | "Convention" | "Order"
        | "merkle" | "ntt" | "rescue" | "sumcheck" | "tfhe" | "zkmatmul" => "ops",
        other => other,
    };
    LAYERS.iter().chain([&TOP]).position(|&layer| layer == name)
}

/// The names that follow each `crate::`, also within its braces.
fn crate_names(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for rest in code.split("crate::").skip(1) {
        let (mut starts, mut depth) = (Vec::from_iter((!rest.starts_with('{')).then_some(0)), 0);
        for (place, character) in rest.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match (depth, character) {
                (0, _) => break,
                (1, '{' | ',') => starts.push(place + 1),
                _ => {}
            }
        }
        let words = starts.iter().filter_map(|&start| {
            rest[start..].trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next()
        });
        names.extend(words.filter(|word| !word.is_empty()));
    }
    names
}

/// The faults in the file or folder, which lies that many modules below the root, and the files read.
fn faults(path: &Path, layer: &str, depth: usize) -> (Vec<String>, usize) {
    if path.is_dir() {
        let inner = path.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let all =
            inner.map(|path| faults(&path, layer, depth + usize::from(!path.ends_with("mod.rs"))));
        return all.fold((Vec::new(), 0), |(found, files), more| {
            ([found, more.0].concat(), files + more.1)
        });
    }
    if path.extension().is_none_or(|extension| extension != "rs") {
        return (Vec::new(), 0);
    }
    let text = fs::read_to_string(path).unwrap();
    let code = String::from_iter(
        text.lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .flat_map(|line| [line, "\n"]),
    );
    // A path through `super` that reaches the root counts too. A module of tests is one level deeper.
    let (own, tests) = code.split_once("mod tests {").unwrap_or((&code, ""));
    let code = [(own, depth), (tests, depth + 1)]
        .map(|(part, depth)| part.replace(&"super::".repeat(depth), "crate::"))
        .concat();
    let upwards = crate_names(&code)
        .into_iter()
        .filter(|name| layer_of(name).is_none_or(|used| Some(used) > layer_of(layer)));
    let mut found = Vec::from_iter(upwards.map(|name| format!("{} uses {name}", path.display())));
    if layer != "device" && (code.contains("unsafe {") || code.contains("unsafe impl")) {
        found.push(format!("{} has unsafe code", path.display()));
    }
    (found, 1)
}

#[test]
fn no_layer_uses_one_above_it() {
    let (mut found, mut files) = (Vec::new(), 0);
    for path in Path::new("src").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        if !["lib", "main", "fuzz"].contains(&name) {
            assert!(layer_of(name).is_some(), "`{name}` has no place among the layers");
            let (more, count) = faults(&path, name, 1);
            (found, files) = ([found, more].concat(), files + count);
        }
    }
    assert!(found.is_empty() && files > 100, "{found:#?}");
}

#[test]
fn names_are_found_in_nested_imports_and_in_paths() {
    let code = "use crate::{Error, a::{b, c},\n  d::e,\n};\nlet x = crate::f::g(h, i);";
    assert_eq!(crate_names(code), ["Error", "a", "d", "f"]);
}
