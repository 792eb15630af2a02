//! Rewrites casts to vectors, since C++ would read a literal's components as a comma expression.
//!
//! `cuda/user/vector.cuh` lets no other cast of a scalar to a vector compile, and makes these forms
//! mean nothing for other types. So a cast that is missed here cannot change a result.

use std::borrow::Cow;

use super::{passages::Passage, tokens::Kind, vector_names::VectorNames, vector_words::is_scalar};

/// Changes `pieces`, which has the text for each of the file's tokens.
pub fn rewrite(passages: &[Passage<'_>], names: &VectorNames<'_>, pieces: &mut [Cow<'_, str>]) {
    for passage in passages {
        for at in passage.places().filter(|&at| names.has(passage, at)) {
            let open = at.saturating_sub(1 + usize::from(passage.text_before(at) == "const"));
            let is_argument = open > 0
                && passage.is(open - 1, Kind::Word)
                && !["return", "else", "case", "do"].contains(&passage.text(open - 1));
            if passage.text(open) == "(" && passage.text(at + 1) == ")" && !is_argument {
                rewrite_cast(passage, names, open, at, pieces);
            }
        }
    }
}

/// The cast opens at `open`, and has its type at `name`.
fn rewrite_cast(
    passage: &Passage<'_>,
    names: &VectorNames<'_>,
    open: usize,
    name: usize,
    pieces: &mut [Cow<'_, str>],
) {
    let (close, operand) = (name + 1, name + 2);
    let to = pieces[passage.index(name)].to_string();
    let inner = inner_cast(passage, names, operand).map(|close| {
        Vec::from_iter((operand + 1..close).map(|at| &*pieces[passage.index(at)])).join(" ")
    });
    let mut append = |at: usize, text: &str| pieces[passage.index(at)].to_mut().push_str(text);
    match passage.text(operand) {
        "(" if let Some(inner) = inner => {
            append(close, &format!("(fieldbench_through<{to}, {inner}>)"));
        }
        "(" => {
            append(operand, &format!("fieldbench_literal<{to}>(), "));
            // A literal binds more tightly than a swizzle, and a cast less.
            if let Some(end) = passage.partner(operand)
                && passage.text(end + 1) == "."
                && passage.items(operand + 1).len() > 1
            {
                append(open, "(");
                append(end, ")");
            }
        }
        // NVRTC has no compound literals, but `T{a, b}` means the same.
        "{" if open + 1 == name => {
            pieces[passage.index(open)] = " ".into();
            pieces[passage.index(close)] = "".into();
        }
        _ if passage.is(operand, Kind::Word) => {
            let mut end = operand;
            while passage.text(end + 1) == "(" {
                let Some(partner) = passage.partner(end + 1) else { return };
                end = partner;
            }
            append(close, &format!("FIELDBENCH_OPERAND({to}, "));
            pieces[passage.index(end)].to_mut().push(')');
        }
        first
            if passage.is(operand, Kind::Literal)
                || ["-", "--", "+", "~", "!", "*", "."].contains(&first) =>
        {
            append(close, &format!("(fieldbench_through<{to}>)"));
        }
        _ => {}
    }
}

/// The closing parenthesis of a cast that opens at `open`, if that is what it seems to be.
fn inner_cast(passage: &Passage<'_>, names: &VectorNames<'_>, open: usize) -> Option<usize> {
    let close = (open + 1..).find(|&at| !passage.is(at, Kind::Word))?;
    let is_type = is_scalar(passage.text(open + 1))
        || names.has(passage, open + 1)
        || passage.is(close + 1, Kind::Literal)
        || passage.is(close + 1, Kind::Word) && passage.parameters.is_empty()
        || passage.text(close + 1) == "(";
    (passage.text(open) == "(" && passage.text(close) == ")" && is_type).then_some(close)
}
