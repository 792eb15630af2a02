//! `--set KEY=V[,V...]`.

use std::{collections::BTreeSet, fmt, str::FromStr};

use logos::Logos;

use super::{Bench, Config, Handle, Options, values};
use crate::{Error, Result, runtime::Key};

#[derive(Clone, Debug)]
pub struct Override {
    pub key: String,
    pub values: Vec<String>,
}

impl FromStr for Override {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, values) = text.split_once('=').ok_or("write KEY=VALUE")?;
        let values = split(values)?.into_iter().map(|value| value.trim().into()).collect();
        Ok(Self { key: key.trim().into(), values })
    }
}

#[derive(Logos)]
enum Piece {
    #[token(",")]
    Comma,
    #[regex(r"[(\[{]")]
    Open,
    #[regex(r"[)\]}]")]
    Close,
    #[token("<")]
    Less,
    #[token(">")]
    Greater,
    #[regex("[A-Za-z_][A-Za-z0-9_]* *")]
    Name,
    #[regex(r#""[^"]*"|'[^']*'|<<|[<>]=|[0-9][A-Za-z0-9]*"#)]
    Other,
}

/// Splits at the commas that lie outside quotes, brackets and a template's arguments.
fn split(text: &str) -> Result<Vec<&str>, &'static str> {
    const UNBALANCED: &str = "its brackets do not match";
    // Each opening has the number of commas before it, so that closing it drops the others.
    let (mut open, mut commas, mut follows_name) = (Vec::new(), Vec::new(), false);
    let is_bracket = |(piece, _): &(Piece, usize)| matches!(piece, Piece::Open);
    for (piece, span) in Piece::lexer(text).spanned() {
        let is_name = matches!(piece, Ok(Piece::Name));
        match piece.unwrap_or(Piece::Other) {
            Piece::Comma => commas.push(span.start),
            Piece::Open => open.push((Piece::Open, commas.len())),
            Piece::Less if follows_name => open.push((Piece::Less, commas.len())),
            Piece::Greater if let Some((_, before)) = open.pop_if(|last| !is_bracket(last)) => {
                commas.truncate(before);
            }
            // A `<` that is still open was a comparison.
            Piece::Close => {
                let place = open.iter().rposition(is_bracket).ok_or(UNBALANCED)?;
                commas.truncate(open.split_off(place)[0].1);
            }
            _ => {}
        }
        follows_name = is_name;
    }
    if open.iter().any(is_bracket) {
        return Err(UNBALANCED);
    }
    let starts = [0].into_iter().chain(commas.iter().map(|comma| comma + 1));
    let ends = commas.iter().copied().chain([text.len()]);
    Ok(starts.zip(ends).map(|(start, end)| &text[start..end]).collect())
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--set {}={}", self.key, self.values.join(","))
    }
}

impl Config {
    /// `workload` goes first, since it decides which keys there are.
    pub fn apply(&mut self, overrides: &[Override]) -> Result<()> {
        let (workloads, others): (Vec<_>, Vec<_>) =
            overrides.iter().partition(|set| set.key == "workload");
        let mut seen = BTreeSet::new();
        for set in workloads.into_iter().chain(others) {
            let is_option = set.key == "seed" || Options::MEASURE_KEYS.contains(&&*set.key);
            let outcome = match (set.key.as_str(), &set.values[..]) {
                (key, _) if !seen.insert(key) => {
                    Err(format!("`{key}` is set twice; list its values with commas"))
                }
                ("workload", names) => self.choose_workloads(names),
                (key, [text]) if is_option => self.options.set(key, text),
                (key, _) if is_option => Err(format!("`{key}` takes one value")),
                (key, texts) => self.set_axis(key, texts),
            };
            outcome.map_err(|message| Error::Input(format!("{set}: {message}")))?;
        }
        self.options.check().map_err(Error::Input)
    }

    /// Keeps the benches of these workloads. One that has none gets a bench of its defaults.
    fn choose_workloads(&mut self, names: &[String]) -> Result<(), String> {
        self.benches.retain(|bench| names.iter().any(|name| name == bench.workload.name()));
        for name in names {
            if !self.benches.iter().any(|bench| bench.workload.name() == name) {
                self.benches.push(Bench::with_defaults(Handle::named(name)?));
            }
        }
        Ok(())
    }

    /// Each bench or rival with the key takes those values that its workload accepts, and is left out if
    /// there are none. Every value must suit some bench.
    fn set_axis(&mut self, name: &str, texts: &[String]) -> Result<(), String> {
        let all_keys = self
            .benches
            .iter()
            .flat_map(Bench::tables)
            .flat_map(|table| &table.axes)
            .map(|(key, _)| key);
        let keys: Vec<_> = all_keys.filter(|key| key.name == name).collect();
        let Some(first) = keys.first() else {
            let mut known = BTreeSet::from_iter(
                self.benches.iter().flat_map(Bench::tables).flat_map(Bench::key_names),
            );
            known.extend(["workload", "seed"].into_iter().chain(Options::MEASURE_KEYS));
            return Err(format!("there is no key `{name}` here; {}", values::suggest(name, known)));
        };
        let is_rival = |handle: &Handle, text: &String| {
            name == Key::VARIANT && handle.rival().is_some_and(|rival| rival.name == *text)
        };
        for text in texts.iter().filter(|text| !self.handles().any(|own| is_rival(own, text))) {
            if keys.iter().all(|key| values::value(key, text).is_err()) {
                let rivals =
                    self.handles().filter_map(Handle::rival).filter(|_| name == Key::VARIANT);
                let rivals =
                    String::from_iter(rivals.map(|rival| format!("; `{}` is a rival", rival.name)));
                values::value(first, text).map_err(|error| error + &rivals)?;
            }
        }
        let set = |table: &mut Bench| {
            let axis = table.axes.iter_mut().find(|(key, _)| key.name == name);
            axis.is_none_or(|(key, values)| {
                *values = texts.iter().filter_map(|text| values::value(key, text).ok()).collect();
                !values.is_empty()
            })
        };
        self.benches.retain_mut(|bench| {
            bench.rivals.retain_mut(|rival| {
                texts.iter().any(|text| is_rival(&rival.workload, text)) || set(rival)
            });
            let has_problems = set(bench) || name == Key::VARIANT;
            has_problems && !(bench.values_of(Key::VARIANT).is_empty() && bench.rivals.is_empty())
        });
        Ok(())
    }
}
