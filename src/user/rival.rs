//! What a user's kernel or program knows of the built-in problem that it joins.

use serde::{Deserialize, Serialize};

use super::Formula;
use crate::runtime::{Key, Kind, Layout, Value};

pub const OUTPUT: &str = "output";
const INPUT: &str = "input";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rival {
    /// The `variant` of its rows.
    pub name: String,
    /// The names of the problem's keys.
    pub keys: Vec<String>,
    /// The names of the buffers that any problem of its bench has, until it has joined one.
    pub buffers: Vec<String>,
    /// The work-items of a kernel in each dimension. Empty for the problem's items.
    pub grid: Vec<Formula>,
    /// Empty until it has joined one problem.
    pub sizes: ProblemSizes,
}

impl Rival {
    /// The names of the problem's buffers. A single input can be called `input` or `input0`.
    pub fn buffer_names(&self) -> impl Iterator<Item = String> {
        let alias = self.buffers.iter().any(|own| own == INPUT).then(|| format!("{INPUT}0"));
        self.buffers.iter().cloned().chain(alias)
    }

    /// Refuses the name of an input that no problem of its bench has.
    pub fn check_buffer(&self, name: &str) -> Result<(), String> {
        match self.buffer_names().any(|own| own == name) {
            true => Ok(()),
            false => Err(format!(
                "the problem has no input `{name}`; its buffers are {}",
                self.buffers.join(", ")
            )),
        }
    }

    pub(super) fn variant_key(&self) -> Key {
        let kind = Kind::Text { what: "a rival's name", accepts: |_| false };
        Key::new(Key::VARIANT, "which rival runs", kind, Some(Value::Text(self.name.clone())))
            .tuning()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProblemSizes {
    input_bytes: Vec<u64>,
    pub output_bytes: u64,
    pub items: u64,
}

/// Whether some problem could have a buffer of this name.
pub fn is_problem_buffer(name: &str) -> bool {
    let is_number = |rest: &str| rest.chars().all(|c| c.is_ascii_digit());
    name == OUTPUT || name.strip_prefix(INPUT).is_some_and(is_number)
}

impl ProblemSizes {
    pub fn of(layout: &Layout) -> Self {
        let (input_bytes, output_bytes) = (layout.input_bytes.clone(), layout.output_bytes());
        Self { input_bytes, output_bytes, items: layout.items }
    }

    /// What its buffers are called.
    pub fn names(&self) -> Vec<String> {
        let inputs = match self.input_bytes.len() {
            1 => vec![INPUT.into()],
            count => (0..count).map(|index| format!("{INPUT}{index}")).collect(),
        };
        [inputs, vec![OUTPUT.into()]].concat()
    }

    /// The place and the size of the input with this name. An only input is `input0` too.
    pub fn input(&self, name: &str) -> Result<(usize, u64), String> {
        let is_named = |&(index, _): &(usize, &u64)| {
            name == format!("{INPUT}{index}") || name == INPUT && self.input_bytes.len() == 1
        };
        let found = self.input_bytes.iter().enumerate().find(is_named);
        found.map(|(index, &bytes)| (index, bytes)).ok_or_else(|| {
            format!(
                "the problem has no input `{name}`; its buffers are {}",
                self.names().join(", ")
            )
        })
    }
}
