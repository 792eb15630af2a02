//! Keeps the types that OpenCL C gives to scalars, where C++ or the host would give others.

use std::borrow::Cow;

use super::{passages::Passage, subset::outside_subset, tokens::Kind};
use crate::Result;

/// What is added reads as `0 +` to the preprocessor, since a macro may be used in `#if`.
pub fn rewrite(passages: &[Passage<'_>], pieces: &mut [Cow<'_, str>]) -> Result<()> {
    let code = &passages[0];
    let procedures = code.places().filter(|&at| code.text_before(at) == "void");
    let procedures = Vec::from_iter(procedures.map(|at| code.text(at)));
    for passage in passages {
        for at in passage.places() {
            let text = passage.text(at);
            let new = match text {
                "long" if specifiers(passage, at).any(|word| word == "long") => {
                    return Err(outside_subset("the reserved type `long long`"));
                }
                "char" if !specifiers(passage, at).any(|word| word.ends_with("signed")) => {
                    "fieldbench_char".into()
                }
                "?" if may_be_narrow(passage, at + 1, &procedures) => {
                    "? fieldbench_promoted +".into()
                }
                _ if passage.is(at, Kind::Literal) => match literal(text) {
                    Some(new) => new,
                    None => continue,
                },
                _ => continue,
            };
            // A vector's cast may have put text around the token.
            let piece = &mut pieces[passage.index(at)];
            *piece = piece.replacen(text, &new, 1).into();
        }
    }
    Ok(())
}

/// The words of a type that stand next to the one at `at`.
fn specifiers<'a>(passage: &Passage<'a>, at: usize) -> impl Iterator<Item = &'a str> {
    let is_specifier =
        |word: &&str| ["signed", "unsigned", "const", "volatile", "long", "int"].contains(word);
    let before = (0..at).rev().map(|place| passage.text(place)).take_while(is_specifier);
    before.chain((at + 1..).map(|place| passage.text(place)).take_while(is_specifier))
}

/// Whether the middle operand of `?:`, which starts at `first`, is a value that C may promote.
fn may_be_narrow(passage: &Passage<'_>, first: usize, procedures: &[&str]) -> bool {
    let (start, next) = (passage.text(first), passage.text(first + 1));
    let is_void = start == "(" && next == "void"
        || next == "(" && (procedures.contains(&start) || start.starts_with("vstore"));
    // A number is an int at least, and 0 must stay a null pointer.
    if is_void || passage.is(first, Kind::Literal) || ["NULL", ":"].contains(&start) {
        return false;
    }
    let mut at = first;
    loop {
        match passage.text(at) {
            ":" | "?" | "" => return true,
            "(" | "[" | "{" => at = passage.partner(at).unwrap_or(at),
            "=" | "!" | "<" | ">" if passage.text(at + 1) == "=" => at += 1,
            // A sum cannot be assigned to.
            "=" | "<<=" | ">>=" => return false,
            _ => {}
        }
        at += 1;
    }
}

/// A character is an int with the value of a signed byte, and `LL` gives 128 bits.
fn literal(text: &str) -> Option<String> {
    if let Some(inner) = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        let is_one = inner.len() == 1 || inner.starts_with('\\') && inner.len() <= 4;
        return is_one.then(|| format!("((({text} & 255) ^ 128) - 128)"));
    }
    let suffix = text[text.trim_end_matches(['u', 'U', 'l', 'L']).len()..].to_lowercase();
    let tag = if suffix.contains('u') { "fieldbench_ull" } else { "fieldbench_ll" };
    suffix.contains("ll").then(|| format!("({tag} + {text})"))
}
