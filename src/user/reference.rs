//! The kernel or the program that gives a problem's right answer.

use std::collections::BTreeMap;

use num_integer::Integer;
use serde::{Deserialize, Serialize};

use super::{Argument, ArgumentEntry, CommandLine, Formula, SourceList, Step};
use crate::runtime::Value;

/// The largest groups that `auto` takes, for a line of work-items and for a grid.
const AUTO_LINE: [u64; 3] = [64, 1, 1];
const AUTO_GRID: [u64; 3] = [8, 8, 1];

/// The table form of `reference`, with the bench's first values filled in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    /// A program that writes the right outputs, in place of any kernel.
    pub command: Option<CommandLine>,
    /// A program that says whether a case's outputs are right, in place of any kernel.
    pub judge: Option<CommandLine>,
    /// Empty where it has `steps` or a program.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub kernel: String,
    /// `None` for the bench's own.
    pub source: Option<SourceList>,
    pub compiler_options: Option<String>,
    /// One for each of the bench's defines, and any more that the table gives.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub defines: BTreeMap<String, Value>,
    /// Empty for all of `items` or `grid`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub launch: Vec<Formula>,
    /// A size, a shape, or [`Self::AUTO`].
    pub work_group_size: Value,
    /// `None` for the bench's own.
    pub args: Option<Vec<ArgumentEntry>>,
    /// Its own or the bench's, in place of `kernel`, `launch` and `args`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
}

impl Reference {
    pub const AUTO: &str = "auto";

    /// One that has neither a kernel nor a program yet.
    pub fn new(defines: BTreeMap<String, Value>, work_group_size: Value) -> Self {
        Self {
            command: None,
            judge: None,
            kernel: String::new(),
            source: None,
            compiler_options: None,
            defines,
            launch: Vec::new(),
            work_group_size,
            args: None,
            steps: Vec::new(),
        }
    }

    pub fn program(&self) -> Option<&CommandLine> {
        self.command.as_ref().or(self.judge.as_ref())
    }

    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        let of_steps = self.steps.iter().map(|step| &*step.kernel);
        of_steps.chain(Some(&*self.kernel).filter(|name| !name.is_empty()))
    }

    /// The work-group sizes to try, until the device accepts one. The config's own comes first. The
    /// others divide the grid, so that the reference needs no bounds check.
    pub fn group_shapes(&self, grid: [u64; 3]) -> Vec<[u32; 3]> {
        let largest = if grid[1..] == [1, 1] { AUTO_LINE } else { AUTO_GRID };
        let auto = [0, 1, 2].map(|axis| grid[axis].gcd(&largest[axis]));
        let shapes = self.work_group_size.shape().into_iter().chain([auto, [1; 3]]);
        shapes.map(|shape| shape.map(|side| side as u32)).collect()
    }
}

/// For each buffer of the reference's own `args`, the argument of the bench that it stands for.
/// Outputs pair in order. So do other buffers with the same contents, unless their lengths show that
/// the reference has them in another order.
pub fn counterparts(own: &[ArgumentEntry], of_bench: &[ArgumentEntry]) -> Vec<Option<usize>> {
    // A bench with named buffers has no others, so nothing is paired there.
    let [own, of_bench] = &[own, of_bench]
        .map(|list| Vec::from_iter(list.iter().filter_map(ArgumentEntry::inline).cloned()));
    type Rule<'a> = &'a dyn Fn(&Argument, &Argument) -> bool;
    let mut pairs = vec![None; own.len()];
    let contents =
        |argument: &Argument| Argument { len: None, in_place: false, ..argument.clone() };
    let is_alike = |a: &Argument, b: &Argument| contents(a) == contents(b);
    let count = |list: &[Argument], of: &Argument| {
        list.iter().filter(|&other| is_alike(other, of) && other.len == of.len).count()
    };
    let lengths_tell = |a: &Argument| {
        own.iter()
            .filter(|other| is_alike(other, a))
            .all(|other| count(own, other) <= count(of_bench, other))
    };
    let rules: [Rule<'_>; 4] = [
        &|a, b| a.is_output() && b.is_output(),
        &|a, b| is_alike(a, b) && a.len == b.len && lengths_tell(a),
        &is_alike,
        &|a, b| !a.is_output() && !b.is_output() && a.scratch == b.scratch,
    ];
    for rule in rules {
        for (index, argument) in own.iter().enumerate().filter(|(_, own)| own.is_buffer()) {
            let is_match = |&other: &usize| {
                of_bench[other].is_buffer()
                    && !pairs.contains(&Some(other))
                    && rule(argument, &of_bench[other])
            };
            pairs[index] = pairs[index].or((0..of_bench.len()).find(is_match));
        }
    }
    pairs
}
