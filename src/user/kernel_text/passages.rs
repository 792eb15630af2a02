//! Separates each macro's body from the code around it, so that each can be read by itself.

use std::ops::Range;

use super::tokens::{Kind, Token, lines};

/// One macro's body, or all the code outside directives.
#[derive(Default)]
pub struct Passage<'a> {
    /// The macro's name.
    pub name: Option<&'a str>,
    pub parameters: Vec<&'a str>,
    /// Its tokens apart from blanks, each with its index in the file. A `#` stands for a directive.
    tokens: Vec<(usize, Token<'a>)>,
    /// For each place, that of the matching bracket.
    partners: Vec<Option<usize>>,
}

/// The code comes first, and then the macros.
pub fn passages<'a>(tokens: &[Token<'a>]) -> Vec<Passage<'a>> {
    let (mut passages, mut start) = (vec![Passage::default()], 0);
    for line in lines(tokens) {
        let solid = (start..).zip(line.iter().copied()).filter(|(_, token)| !token.is_blank());
        let solid = Vec::from_iter(solid);
        start += line.len();
        let is_directive = solid.first().is_some_and(|(_, token)| token.text == "#");
        passages[0].tokens.extend(if is_directive { &solid[..1] } else { &solid });
        if let [_, (_, keyword), (index, name), body @ ..] = &solid[..]
            && is_directive
            && keyword.text == "define"
        {
            let has_list = tokens.get(index + 1).is_some_and(|token| token.text == "(");
            let end = body.iter().position(|(_, token)| token.text == ")").filter(|_| has_list);
            let (list, body) = body.split_at(end.map_or(0, |end| end + 1));
            let parameters = list.iter().filter(|(_, token)| token.kind == Kind::Word);
            let parameters = parameters.map(|(_, token)| token.text).collect();
            let (name, tokens) = (Some(name.text), body.into());
            passages.push(Passage { name, parameters, tokens, ..Passage::default() });
        }
    }
    passages.iter_mut().for_each(Passage::match_brackets);
    passages
}

impl<'a> Passage<'a> {
    fn match_brackets(&mut self) {
        let mut open = Vec::new();
        self.partners = vec![None; self.tokens.len()];
        for at in self.places() {
            match nesting(self.text(at)) {
                1 => open.push(at),
                -1 if let Some(start) = open.pop() => {
                    (self.partners[start], self.partners[at]) = (Some(at), Some(start));
                }
                _ => {}
            }
        }
    }

    pub fn places(&self) -> Range<usize> {
        0..self.tokens.len()
    }

    /// The token at a place, which is empty beyond the end.
    pub fn text(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |(_, token)| token.text)
    }

    pub fn text_before(&self, at: usize) -> &'a str {
        at.checked_sub(1).map_or("", |before| self.text(before))
    }

    pub fn is(&self, at: usize, kind: Kind) -> bool {
        self.tokens.get(at).is_some_and(|(_, token)| token.kind == kind)
    }

    /// The index among the file's tokens.
    pub fn index(&self, at: usize) -> usize {
        self.tokens[at].0
    }

    /// The place of the bracket that matches the one at `at`.
    pub fn partner(&self, at: usize) -> Option<usize> {
        *self.partners.get(at)?
    }

    /// The items of a list that starts at `first`, and ends with a `;` or a closing bracket.
    pub fn items(&self, first: usize) -> Vec<Range<usize>> {
        let (mut items, mut start, mut depth) = (Vec::new(), first, 0);
        for at in first..=self.tokens.len() {
            let text = self.text(at);
            depth += nesting(text);
            if depth < 0 || depth == 0 && [",", ";", ""].contains(&text) {
                items.push(start..at);
                start = at + 1;
                if text != "," {
                    break;
                }
            }
        }
        items
    }
}

fn nesting(text: &str) -> i32 {
    match text {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}
