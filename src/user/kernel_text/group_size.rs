//! Finds what a kernel's attributes say of its work-group size, before any compiler has seen it.

use std::collections::HashMap;

use super::tokens::{Kind, Token, directive, lines, tokens};
use crate::{runtime::Settings, user::Formula};

const REQUIRED: &str = "reqd_work_group_size";
const BOUNDED: &str = "__launch_bounds__";

/// Bounds the expansion of macros that name each other.
const MAX_DEPTH: usize = 16;
const MAX_EXPANDED_TOKENS: usize = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GroupLimit {
    Exactly([u64; 3]),
    AtMost(u64),
}

#[derive(Default)]
pub struct GroupAttribute {
    /// `None` if the kernel has no such attribute, or its value takes more than macros to work out.
    pub limit: Option<GroupLimit>,
    /// The names that the kernel's declaration reaches.
    pub names: Vec<String>,
}

pub fn has_group_attribute(text: &str) -> bool {
    text.contains(REQUIRED) || text.contains(BOUNDED)
}

/// As much of the preprocessor as attributes need: conditions, and macros without parameters.
#[derive(Default)]
struct Preprocessor<'a> {
    macros: HashMap<&'a str, Vec<Token<'a>>>,
    /// For each open condition, whether its present branch is taken, and whether any has been.
    conditions: Vec<(bool, bool)>,
}

impl<'a> Preprocessor<'a> {
    fn is_active(&self) -> bool {
        self.conditions.iter().all(|&(is_taken, _)| is_taken)
    }

    /// Adds each name that it meets to `names`.
    fn expand(&self, text: &[Token<'a>], depth: usize, names: &mut Vec<&'a str>) -> Vec<Token<'a>> {
        let (mut expanded, mut is_tested) = (Vec::new(), false);
        for &token in text {
            let body = self.macros.get(token.text);
            match token.kind {
                _ if names.len() > MAX_EXPANDED_TOKENS => break,
                Kind::Word if token.text == "defined" => is_tested = true,
                Kind::Word if std::mem::take(&mut is_tested) => expanded.push(Token {
                    kind: Kind::Literal,
                    text: if body.is_some() { "1" } else { "0" },
                }),
                Kind::Word => {
                    names.push(token.text);
                    match body.filter(|_| depth < MAX_DEPTH) {
                        Some(body) => expanded.extend(self.expand(body, depth + 1, names)),
                        None => expanded.push(token),
                    }
                }
                _ => expanded.push(token),
            }
        }
        expanded
    }

    fn follow(&mut self, words: &[&'a str], line: &[Token<'a>]) {
        let after = |count| {
            let mut solid = line.iter().enumerate().filter(|(_, token)| !token.is_blank());
            solid.nth(count).map_or(&[][..], |(place, _)| &line[place + 1..])
        };
        let holds = || {
            let condition = self.expand(after(1), 0, &mut Vec::new());
            value(&condition, "0").is_some_and(|value| value != 0)
        };
        let is_taken = match *words {
            ["if" | "elif", ..] => holds(),
            ["ifdef", name, ..] => self.macros.contains_key(name),
            ["ifndef", name, ..] => !self.macros.contains_key(name),
            _ => true,
        };
        match *words {
            ["if" | "ifdef" | "ifndef", ..] => self.conditions.push((is_taken, is_taken)),
            ["elif" | "else", ..] if let Some((now, ever)) = self.conditions.last_mut() => {
                *now = is_taken && !*ever;
                *ever |= is_taken;
            }
            ["endif", ..] => _ = self.conditions.pop(),
            ["define", name, ..] if self.is_active() => {
                _ = self.macros.insert(name, after(2).into())
            }
            ["undef", name, ..] if self.is_active() => _ = self.macros.remove(name),
            _ => {}
        }
    }
}

/// The value of a constant expression of C, in which a name reads as `unknown`.
fn value(expression: &[Token<'_>], unknown: &str) -> Option<u64> {
    let text = expression.iter().map(|token| match token.kind {
        Kind::Word => unknown,
        Kind::Literal => token.text.trim_end_matches(['u', 'U', 'l', 'L']),
        Kind::Space | Kind::Newline => " ",
        Kind::Mark | Kind::Unclosed => token.text,
    });
    Formula::whole_number(&format!("int({})", String::from_iter(text)))
}

/// Reads the attribute from an expanded declaration.
fn limit(declaration: &[Token<'_>]) -> Option<GroupLimit> {
    let start = declaration.iter().position(|token| [REQUIRED, BOUNDED].contains(&token.text))?;
    let (mut arguments, mut depth) = (vec![Vec::new()], 0);
    for &token in &declaration[start + 1..] {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        match (depth, token.text) {
            (0, ")") => break,
            (0, _) | (1, "(") => {}
            (1, ",") => arguments.push(Vec::new()),
            _ => arguments.last_mut()?.push(token),
        }
    }
    let side = |index: usize| {
        value(arguments.get(index)?, "?").filter(|side| (1..=1 << 16).contains(side))
    };
    Some(match declaration[start].text {
        REQUIRED => GroupLimit::Exactly([side(0)?, side(1)?, side(2)?]),
        _ => GroupLimit::AtMost(side(0)?),
    })
}

/// `macros` stand before the text.
pub fn group_attribute(text: &str, kernel: &str, macros: &Settings) -> GroupAttribute {
    let name = kernel.split('<').next().and_then(|stem| stem.rsplit("::").next()).map(str::trim);
    let values = Vec::from_iter(macros.0.iter().map(|(name, value)| (&**name, value.to_string())));
    let mut preprocessor = Preprocessor::default();
    preprocessor.macros.extend(values.iter().map(|(name, value)| (*name, tokens(value))));
    let (all, mut declaration) = (tokens(text), Vec::new());
    for line in lines(&all) {
        if let Some(words) = directive(line) {
            preprocessor.follow(&words, line);
            continue;
        }
        for &token in line.iter().filter(|_| preprocessor.is_active()) {
            if Some(token.text) == name {
                let mut names = Vec::new();
                let expanded = preprocessor.expand(&declaration, 0, &mut names);
                if names.iter().any(|name| has_group_attribute(name)) {
                    let names = names.into_iter().map(String::from).collect();
                    return GroupAttribute { limit: limit(&expanded), names };
                }
            }
            match token.text {
                ";" | "{" | "}" => declaration.clear(),
                _ => declaration.push(token),
            }
        }
    }
    GroupAttribute::default()
}

#[cfg(test)]
mod tests {
    use super::{GroupLimit::*, *};
    use crate::runtime::Value;

    #[test]
    fn the_attribute_of_the_branch_that_is_taken_counts() {
        let text = "#ifndef WGS\n#define WGS 64\n#endif\n#define HALF (WGS / 2u)\n\
            #if !defined(RELAXED) && WGS >= 8\n\
            __kernel __attribute__((reqd_work_group_size(HALF, 2, 1)))\n\
            #else\n__kernel\n#endif\nvoid a(int n) {}\n\
            __global__ void __launch_bounds__(WGS * 2, 4) b() { a(1); }\n\
            template <int N> __global__ void __launch_bounds__(N) c() {}\n__kernel void d() {}";
        for (kernel, macros, wanted) in [
            ("a", &[][..], Some(Exactly([32, 2, 1]))),
            ("a", &[("WGS", 16)], Some(Exactly([8, 2, 1]))),
            ("a", &[("WGS", 4)], None),
            ("a", &[("RELAXED", 0)], None),
            ("b", &[], Some(AtMost(128))),
            ("c<4>", &[], None),
            ("d", &[], None),
        ] {
            let macros = macros.iter().map(|&(name, value)| (name.into(), Value::Number(value)));
            assert_eq!(group_attribute(text, kernel, &Settings(macros.collect())).limit, wanted);
        }
    }
}
