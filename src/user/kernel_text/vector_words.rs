//! The words of OpenCL C that need the headers for vectors, conversions and `half`.

use std::collections::BTreeSet;

use super::tokens::{Kind, Token};

const SCALARS: [&str; 11] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double", "half"];

const SIZES: [&str; 5] = ["2", "3", "4", "8", "16"];

const ROUNDINGS: [&str; 4] = ["rte", "rtz", "rtp", "rtn"];

/// Each needs those before it.
const HEADERS: [&str; 5] = ["vector", "vector_operators", "vector_functions", "convert", "half"];

/// Splits `uint4` into `uint` and `4`. Without a size, the second is empty.
fn split_size(word: &str) -> Option<(&str, &str)> {
    let (stem, size) = word.split_at(word.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    (size.is_empty() || SIZES.contains(&size)).then_some((stem, size))
}

/// The element type, if the word is a vector type.
pub fn vector_of(word: &str) -> Option<&str> {
    let (scalar, size) = split_size(word)?;
    (SCALARS.contains(&scalar) && !size.is_empty()).then_some(scalar)
}

pub fn is_scalar(word: &str) -> bool {
    SCALARS.contains(&word) || ["unsigned", "signed", "size_t", "bool"].contains(&word)
}

/// Whether a file can come by a vector through this word.
pub fn makes_vector(word: &str) -> bool {
    word.split('_').any(|part| {
        vector_of(part).is_some()
            || split_size(part).is_some_and(|(stem, size)| stem == "vload" && !size.is_empty())
    })
}

/// Whether the headers declare the word.
pub fn is_built_in(word: &str) -> bool {
    ["half", "as_half", "any", "all", "dot", "shuffle", "shuffle2"].contains(&word)
        || vector_of(word.trim_start_matches("as_")).is_some()
        || split_size(word)
            .is_some_and(|(stem, size)| ["vload", "vstore"].contains(&stem) && !size.is_empty())
}

/// What declares the word, if it is a conversion, or a load or store of halves.
pub fn declaration(word: &str) -> Option<String> {
    let (name, rounding) = match word.rsplit_once('_') {
        Some((name, rounding)) if ROUNDINGS.contains(&rounding) => (name, Some(rounding)),
        _ => (word, None),
    };
    let (name, saturates) = name.strip_suffix("_sat").map_or((name, false), |name| (name, true));
    let (verb, to) = name.split_once('_')?;
    let (scalar, size) = split_size(to).filter(|(scalar, _)| SCALARS.contains(scalar))?;
    let lanes = if size.is_empty() { "1" } else { size };
    let stride = if verb.ends_with('a') && size == "3" { "4" } else { lanes };
    let is_real = ["float", "double", "half"].contains(&scalar);
    let mode = rounding.unwrap_or(if is_real { "rte" } else { "rtz" });
    match (verb, scalar) {
        _ if is_real && saturates => None,
        ("vload" | "vloada", "half") if rounding.is_none() => {
            Some(format!("FIELDBENCH_LOAD_HALVES({word}, {lanes}, {stride})"))
        }
        ("vstore" | "vstorea", "half") => {
            Some(format!("FIELDBENCH_STORE_HALVES({word}, {lanes}, {stride}, fieldbench_{mode})"))
        }
        // A cast to floating point rounds only to the nearest.
        ("convert", _) if scalar != "half" && (!is_real || mode == "rte") => {
            let to = if to == "char" { "fieldbench_char" } else { to };
            Some(format!("FIELDBENCH_CONVERSION({word}, {to}, {saturates}, fieldbench_{mode})"))
        }
        _ => None,
    }
}

/// The includes and declarations that a file needs. Most files need none, and so compile sooner.
pub fn preamble(tokens: &[Token<'_>]) -> String {
    let words = tokens.iter().filter(|token| token.kind == Kind::Word).map(|token| token.text);
    let words = BTreeSet::from_iter(words);
    let declarations = Vec::from_iter(words.iter().copied().filter_map(declaration));
    if declarations.is_empty() && !words.into_iter().any(is_built_in) {
        return String::new();
    }
    let includes = HEADERS.map(|name| format!("#include \"cuda/user/{name}.cuh\"\n")).concat();
    format!("{includes}namespace fieldbench_opencl {{\n{}\n}}\n", declarations.join("\n"))
}
