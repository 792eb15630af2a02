//! Whether a run has all its cases, and the warnings that every view prints if it does not.

use std::fmt::{self, Display};

use super::{Description, RECORDS_FILE};
use crate::{case::Case, words::counted};

/// A longer list of damaged lines is cut short.
const MAX_NAMED: usize = 20;

/// A line of `records.jsonl` that holds no record.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Damage {
    /// Counted from 1.
    pub line: usize,
    /// Whether the line is empty, and so may never have held a record.
    pub is_blank: bool,
    /// The cases that can still be read in it. Their earlier records do not count.
    pub cases: Vec<Case>,
    /// The cases whose records it may have replaced, and which therefore do not count either.
    pub in_doubt: Vec<Case>,
}

impl Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = if self.is_blank { "blank" } else { "damaged" };
        write!(f, "line {} of {RECORDS_FILE} is {state}", self.line)?;
        self.cases.iter().try_for_each(|case| write!(f, "; it held {case}"))?;
        self.in_doubt.iter().try_for_each(|case| write!(f, "; it may have held {case}"))
    }
}

#[derive(Clone, Copy)]
pub struct Completeness<'a> {
    pub run: &'a Description,
    /// How many cases have a record.
    pub recorded: usize,
    pub damage: &'a [Damage],
}

impl Completeness<'_> {
    pub fn is_finished(&self) -> bool {
        self.run.cases.map_or(!self.run.search, |cases| self.recorded >= cases)
            && self.damage.iter().all(|damage| damage.is_blank && damage.in_doubt.is_empty())
    }

    /// Such as `2 of 20 cases`.
    pub fn count(&self) -> String {
        let total = self
            .run
            .cases
            .map_or("an unknown number of cases".into(), |cases| counted(cases, "case"));
        format!("{} of {total}", self.recorded)
    }

    /// A sentence for each damaged line.
    pub fn damage_notices(&self, name: impl Display) -> Vec<String> {
        let named = self.damage.iter().take(MAX_NAMED).map(|damage| format!("{name}: {damage}"));
        let more = self.damage.len().saturating_sub(MAX_NAMED);
        named
            .chain((more > 0).then(|| format!("{name}: {more} more lines are damaged or blank")))
            .collect()
    }

    /// The warnings about the run, which is called `name`. A finished, undamaged run has none.
    pub fn notices(&self, name: impl Display) -> Vec<String> {
        let remedy = match self.run.resumed_by() {
            Some(command) => format!("`{command} --resume` finishes it"),
            None if self.run.shards.is_empty() => "run it again into a new folder".into(),
            None => "merge its shards again into a new folder".into(),
        };
        let unfinished = (!self.is_finished())
            .then(|| format!("{name} is unfinished: it has {}; {remedy}", self.count()));
        unfinished.into_iter().chain(self.damage_notices(name)).collect()
    }
}
