//! A program's arguments, with `{NAME}` where a case's values go. No shell reads them.

use std::{
    env, fmt,
    fs::File,
    io::Read,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use logos::Logos;
use serde::{Deserialize, Serialize};

use crate::runtime::{Settings, Value};

/// An argument with one of these extensions is a script, even if it is not executable.
const SCRIPT_ENDINGS: &str = "py sh bash js mjs ts jl r R rb pl lua m gp sage jar java go wasm";

/// For these programs, the first argument that is not an option is a script, whatever its name.
const INTERPRETERS: &str = "sh bash dash zsh python pypy node perl ruby lua julia Rscript";

/// When looking for scripts, at most this many combinations of an argument's placeholders are
/// tried.
const MAX_SPELLINGS: usize = 4096;

#[derive(Logos)]
enum Piece {
    #[regex(r"\{[A-Za-z_][A-Za-z0-9_]*\}")]
    Placeholder,
    /// `{{NAME}}`, which stands for the text `{NAME}`.
    #[regex(r"\{\{[A-Za-z_][A-Za-z0-9_]*\}\}")]
    Escaped,
    #[regex(r"[^{]+", allow_greedy = true)]
    #[token("{")]
    Text,
}

/// Each piece of the word, without the braces that mark it, and whether it is a placeholder.
fn pieces(word: &str) -> impl Iterator<Item = (&str, bool)> {
    Piece::lexer(word).spanned().map(move |(piece, span)| match piece {
        Ok(marked @ (Piece::Placeholder | Piece::Escaped)) => {
            (&word[span.start + 1..span.end - 1], matches!(marked, Piece::Placeholder))
        }
        _ => (&word[span], false),
    })
}

/// The program and its arguments. It is never empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandLine(pub Vec<String>);

impl CommandLine {
    pub fn placeholders_of(word: &str) -> impl Iterator<Item = &str> {
        pieces(word).filter_map(|(text, is_placeholder)| is_placeholder.then_some(text))
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|word| Self::placeholders_of(word))
    }

    /// The arguments of one case. A value is never searched for further placeholders.
    pub fn filled(&self, values: &Settings) -> Result<Vec<String>, String> {
        let fill = |(text, is_placeholder): (&str, bool)| match is_placeholder {
            true => (values.get(text).map(Value::to_string))
                .ok_or_else(|| format!("`{{{text}}}` has no value in this case")),
            false => Ok(text.into()),
        };
        self.0.iter().map(|word| pieces(word).map(fill).collect()).collect()
    }

    /// The file that a program of this name starts from. `directory` is the config's.
    pub fn find_program(name: &str, directory: &Path) -> Result<PathBuf, String> {
        which::which_in(name, env::var_os("PATH"), directory).map_err(|_| match () {
            () if !name.contains('/') && directory.join(name).is_file() => {
                format!("`{name}` is not on the PATH; write `./{name}` for the config's own file")
            }
            () if directory.join(name).is_file() => format!("`{name}` is not executable"),
            () if name.contains(' ') => format!(
                "there is no program `{name}`; no shell splits a command, so list each argument apart"
            ),
            () => format!("there is no program `{name}`"),
        })
    }

    /// The programs that it can start, and the scripts and programs among its arguments, each with the
    /// name that the config gives it. `values_of` lists what a placeholder can be.
    pub fn programs(
        &self,
        directory: &Path,
        values_of: &dyn Fn(&str) -> Vec<Value>,
    ) -> Vec<(String, PathBuf)> {
        let stem = self.0[0]
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let script = (1..self.0.len()).find(|&place| !self.0[place].starts_with('-'));
        let script = script.filter(|_| INTERPRETERS.split(' ').any(|known| known == stem));
        let mut programs = Vec::new();
        for (place, word) in self.0.iter().enumerate() {
            let spellings = pieces(word).fold(vec![String::new()], |starts, (text, is_name)| {
                let ends = if is_name { values_of(text) } else { vec![Value::Text(text.into())] };
                let all = starts.iter().flat_map(|a| ends.iter().map(move |b| format!("{a}{b}")));
                all.take(MAX_SPELLINGS).collect()
            });
            for spelling in spellings {
                let value = spelling.strip_prefix('-').and_then(|option| option.split_once('='));
                let name = value.map_or(&*spelling, |(_, value)| value).to_owned();
                let path = match place {
                    0 => Self::find_program(&name, directory).ok(),
                    _ => Some(directory.join(&name))
                        .filter(|path| is_program(path) || script == Some(place) && path.is_file()),
                };
                programs.extend(path.map(|path| (name, path)));
            }
        }
        programs
    }
}

/// Other files are left alone, since the command may write to them.
fn is_program(path: &Path) -> bool {
    let Some(metadata) = path.metadata().ok().filter(|found| found.is_file()) else { return false };
    let mut start = [0; 2];
    let has_shebang = File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"#!";
    has_shebang
        || metadata.permissions().mode() & 0o111 != 0
        || SCRIPT_ENDINGS.split(' ').any(|ending| path.extension().is_some_and(|own| own == ending))
}

/// For messages. An argument is quoted if it would otherwise not read as one word.
impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needs_quotes = |c: char| c.is_whitespace() || c.is_control() || "\"'\\".contains(c);
        let words =
            self.0.iter().map(|word| match word.is_empty() || word.contains(needs_quotes) {
                true => format!("{word:?}"),
                false => word.clone(),
            });
        f.write_str(&Vec::from_iter(words).join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_in_single_braces_is_replaced_and_only_once() {
        let values = Settings(vec![("N".into(), Value::Text("{N} $x".into()))]);
        for (word, filled) in [
            ("-n{N}!", "-n{N} $x!"),
            ("{{N}}", "{N}"),
            (r#"{"a":{"b":{N}}}"#, r#"{"a":{"b":{N} $x}}"#),
            ("{{N} é{", "{{N} $x é{"),
            ("{print $1} {} {N", "{print $1} {} {N"),
        ] {
            assert_eq!(CommandLine(vec![word.into()]).filled(&values).unwrap(), [filled]);
        }
    }
}
