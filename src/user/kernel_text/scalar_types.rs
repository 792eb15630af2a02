//! Keeps the types that OpenCL C gives to scalars, where C++ or the host would give others.

use std::borrow::Cow;

use super::{passages::Passage, subset::outside_subset, tokens::Kind};
use crate::Result;

/// The preprocessor reads the added text as `0 +`, which is harmless if the macro is used in `#if`.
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
                "sizeof" if has_enclosed_operand(passage, at) => "FIELDBENCH_SIZEOF".into(),
                "sizeof" if ["!", "isnan", "isinf", "isfinite"].contains(&passage.text(at + 1)) => {
                    return Err(outside_subset("`sizeof` of a comparison"));
                }
                "?" => {
                    promote(passage, at, &procedures, pieces);
                    continue;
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

/// Whether all the operand of the `sizeof` at `at` lies within parentheses.
pub fn has_enclosed_operand(passage: &Passage<'_>, at: usize) -> bool {
    let goes_on = |close: usize| ["[", ".", "->", "{"].contains(&passage.text(close + 1));
    passage.text(at + 1) == "(" && !passage.partner(at + 1).is_some_and(goes_on)
}

/// Promotes the middle operand of the `?` at `question`, if it is a value that may be narrow.
fn promote(
    passage: &Passage<'_>,
    question: usize,
    procedures: &[&str],
    pieces: &mut [Cow<'_, str>],
) {
    // The value is what lies between the tokens at `before` and at `end`.
    let (mut before, mut end, mut nested, mut assigns) = (question, question + 1, 0, false);
    loop {
        match passage.text(end) {
            "" | "#" | ";" | ")" | "]" | "}" => break,
            ":" if nested == 0 => break,
            ":" => nested -= 1,
            "?" => nested += 1,
            "(" | "[" | "{" => end = passage.partner(end).unwrap_or(end),
            "," if nested == 0 => (before, assigns) = (end, false),
            "=" | "!" | "<" | ">" if passage.text(end + 1) == "=" => end += 1,
            "=" | "<<=" | ">>=" => assigns |= nested == 0,
            _ => {}
        }
        end += 1;
    }
    let (start, next) = (passage.text(before + 1), passage.text(before + 2));
    let is_void = start == "(" && next == "void"
        || next == "(" && (procedures.contains(&start) || start.starts_with("vstore"));
    // A number is an int at least, and 0 must stay a null pointer.
    let is_exempt = passage.is(before + 1, Kind::Literal) || ["NULL", ":"].contains(&start);
    // A macro or a directive may hide the end, and without parentheses a sum cannot be assigned to.
    let has_end = passage.text(end) == ":";
    if is_void || is_exempt || assigns && !has_end {
        return;
    }
    pieces[passage.index(before)].to_mut().push_str(" fieldbench_promoted +");
    if has_end {
        pieces[passage.index(before)].to_mut().push('(');
        pieces[passage.index(end)].to_mut().insert(0, ')');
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
