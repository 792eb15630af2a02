//! Finds the typedefs, macros and parameters of macros that may stand for a vector type.

use std::collections::HashSet;

use super::{passages::Passage, tokens::Kind, vector_words::vector_of};

/// A name counts if any branch of a conditional makes it a vector, so it may be another type too.
#[derive(Default)]
pub struct VectorNames<'a> {
    aliases: HashSet<&'a str>,
    /// Each is a macro's name, and the position of a parameter.
    parameters: HashSet<(&'a str, usize)>,
}

impl<'a> VectorNames<'a> {
    pub fn find(passages: &[Passage<'a>]) -> Self {
        let macros = HashSet::from_iter(passages.iter().filter_map(|passage| passage.name));
        let mut names = Self::default();
        loop {
            let known = names.aliases.len() + names.parameters.len();
            for passage in passages {
                names.learn(passage, &macros);
            }
            if known == names.aliases.len() + names.parameters.len() {
                return names;
            }
        }
    }

    /// Whether the word at a place may be a vector type.
    pub fn has(&self, passage: &Passage<'a>, at: usize) -> bool {
        let word = passage.text(at);
        match passage.name.zip(passage.parameters.iter().position(|&name| name == word)) {
            Some(parameter) => self.parameters.contains(&parameter),
            None => vector_of(word).is_some() || self.aliases.contains(word),
        }
    }

    fn learn(&mut self, passage: &Passage<'a>, macros: &HashSet<&str>) {
        if passage.places().all(|at| passage.is(at, Kind::Word))
            && passage.places().any(|at| self.has(passage, at))
        {
            self.aliases.extend(passage.name.filter(|_| passage.parameters.is_empty()));
        }
        for at in passage.places() {
            let word = passage.text(at);
            if word == "typedef" {
                let mut head = (at..).take_while(|&at| passage.is(at, Kind::Word));
                if head.any(|at| self.has(passage, at)) {
                    let items = passage.items(at).into_iter();
                    let names = items.map(|item| passage.text_before(item.end));
                    self.aliases.extend(names.filter(|name| {
                        !["]", ")"].contains(name) && !passage.parameters.contains(name)
                    }));
                }
            } else if macros.contains(word) && passage.text(at + 1) == "(" {
                for (position, item) in passage.items(at + 2).into_iter().enumerate() {
                    if item.len() == 1 && self.has(passage, item.start) {
                        self.parameters.insert((word, position));
                    }
                }
            }
        }
    }
}
