//! Rewrites swizzles such as `.xy` and `.lo` as calls. Single components are members already.
//!
//! A structure has no such call and a vector no such member, so mistaking one for the other gives
//! a compile error and never another result.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    ops::Range,
};

use super::{
    passages::Passage, scalar_types::has_enclosed_operand, subset::outside_subset, tokens::Kind,
    vector_names::VectorNames, vector_words::makes_vector,
};
use crate::Result;

/// Changes `pieces`, which has the text for each of the file's tokens.
pub fn rewrite(
    passages: &[Passage<'_>],
    names: &VectorNames<'_>,
    pieces: &mut [Cow<'_, str>],
) -> Result<()> {
    let macros: HashSet<_> = passages.iter().filter_map(|passage| passage.name).collect();
    let structures = Structures::find(passages);
    // Whether the latest declaration of each name made a vector or a structure.
    let (mut is_vector, mut has_swizzles) = (HashMap::new(), false);
    for passage in passages {
        let mut rewritten = HashSet::new();
        for at in passage.places() {
            let word = passage.text(at);
            let is_vector_type = names.has(passage, at);
            if is_vector_type || structures.names.contains(word) {
                is_vector
                    .extend(declared(passage, at).into_iter().map(|name| (name, is_vector_type)));
            } else if at >= 1
                && [".", "->"].contains(&passage.text(at - 1))
                && !macros.contains(word)
                && !passage.parameters.contains(&word)
                && let Some((tag, is_single)) = tag(word)
            {
                let follows_swizzle = at >= 2 && rewritten.contains(&(at - 2));
                let tells = |at| {
                    let word = passage.text(at);
                    let is_made =
                        makes_vector(word) || names.has(passage, at) || rewritten.contains(&at);
                    is_vector.get(word).copied().or(is_made.then_some(true))
                };
                let is_field = structures.fields.contains(word)
                    && owner(passage, at - 1).find_map(tells) != Some(true);
                if follows_swizzle || !is_single && !is_field {
                    pieces[passage.index(at)] = format!("fieldbench_swizzle({tag}())").into();
                    rewritten.insert(at);
                    has_swizzles = true;
                }
            }
        }
    }
    if has_swizzles { check_type_queries(passages) } else { Ok(()) }
}

/// Refuses `sizeof` and `__alignof__` where they would see a swizzle's C++ type, which is larger
/// than its vector.
fn check_type_queries(passages: &[Passage<'_>]) -> Result<()> {
    for passage in passages {
        for at in passage.places() {
            let query = match passage.text(at) {
                "sizeof" if !has_enclosed_operand(passage, at) => "`sizeof` without parentheses",
                "__alignof__" => "`__alignof__`",
                _ => continue,
            };
            return Err(outside_subset(&format!("{query} beside swizzles")));
        }
    }
    Ok(())
}

/// The C++ type that names a swizzle's lanes, and whether the word is a single component.
fn tag(word: &str) -> Option<(String, bool)> {
    if ["lo", "hi", "even", "odd"].contains(&word) {
        return Some((format!("fieldbench_{word}"), false));
    }
    let lanes: Option<Vec<_>> = match word.strip_prefix(['s', 'S']) {
        Some(digits) => digits.chars().map(|digit| Some(digit.to_digit(16)?.to_string())).collect(),
        None => word.chars().map(|axis| Some("xyzw".find(axis)?.to_string())).collect(),
    };
    let lanes = lanes.filter(|lanes| [1, 2, 3, 4, 8, 16].contains(&lanes.len()))?;
    Some((format!("fieldbench_lanes<{}>", lanes.join(", ")), lanes.len() == 1))
}

/// The places of the words that tell the type of what stands before a `.` or `->`.
fn owner(passage: &Passage<'_>, mut end: usize) -> Range<usize> {
    while let ("]" | ")", Some(open)) =
        (passage.text_before(end), passage.partner(end.saturating_sub(1)))
    {
        let follows_name = open > 0 && passage.is(open - 1, Kind::Word);
        if passage.text(open) == "(" {
            let is_literal =
                open > 2 && [passage.text(open - 3), passage.text(open - 1)] == ["(", ")"];
            return open - if is_literal { 2 } else { usize::from(follows_name) }..end;
        }
        end = open;
    }
    end.saturating_sub(1)..end
}

/// The names that a declaration introduces, if the type at `at` starts one.
fn declared<'a>(passage: &Passage<'a>, at: usize) -> Vec<&'a str> {
    if !passage.is(at + 1, Kind::Word) && passage.text(at + 1) != "*" {
        return Vec::new();
    }
    let mut names = Vec::new();
    for item in passage.items(at + 1) {
        let head = item.take_while(|&at| passage.is(at, Kind::Word) || passage.text(at) == "*");
        let head = Vec::from_iter(head.map(|at| passage.text(at)).filter(|&word| word != "*"));
        // A later item with a type of its own is the next parameter of a function.
        if !names.is_empty() && head.len() > 1 {
            break;
        }
        names.extend(head.last());
    }
    names
}

/// The file's own structures and unions.
#[derive(Default)]
struct Structures<'a> {
    names: HashSet<&'a str>,
    /// Every word within their braces.
    fields: HashSet<&'a str>,
}

impl<'a> Structures<'a> {
    fn find(passages: &[Passage<'a>]) -> Self {
        let mut found = Self::default();
        for passage in passages {
            for at in passage.places().filter(|&at| ["struct", "union"].contains(&passage.text(at)))
            {
                let mut open = past_attributes(passage, at + 1);
                if passage.is(open, Kind::Word) {
                    found.names.insert(passage.text(open));
                    open += 1;
                }
                let Some(close) = passage.partner(open).filter(|_| passage.text(open) == "{")
                else {
                    continue;
                };
                found.fields.extend((open..close).map(|at| passage.text(at)));
                if passage.text_before(at) == "typedef" {
                    found.names.insert(passage.text(past_attributes(passage, close + 1)));
                }
            }
        }
        found
    }
}

fn past_attributes(passage: &Passage<'_>, mut at: usize) -> usize {
    while passage.text(at) == "__attribute__"
        && let Some(close) = passage.partner(at + 1).filter(|&close| close > at)
    {
        at = close + 1;
    }
    at
}
