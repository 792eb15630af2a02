//! An entry of `steps`: a launch that may be repeated.

use serde::{Deserialize, Serialize};

use super::{Argument, Formula};

/// The variable that counts a step's repeats from 0.
pub const STEP: &str = "step";

/// An entry of `args`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ArgumentEntry {
    /// One of the bench's `buffers`.
    Named(String),
    Inline(Box<Argument>),
}

impl ArgumentEntry {
    pub fn inline(&self) -> Option<&Argument> {
        match self {
            Self::Named(_) => None,
            Self::Inline(argument) => Some(argument),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub kernel: String,
    /// Empty for all of `items` or `grid`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub launch: Vec<Formula>,
    /// One for each dimension, or none for the case's size.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub work_group_size: Vec<Formula>,
    pub repeat: Option<Formula>,
    /// Two buffers that exchange their names after each repeat.
    pub swap: Option<[String; 2]>,
    pub args: Vec<ArgumentEntry>,
}

/// A step, or the short form of one: a `kernel` with `args`.
pub struct StepView<'a> {
    pub kernel: String,
    pub launch: &'a [Formula],
    pub work_group_size: &'a [Formula],
    pub repeat: Option<&'a Formula>,
    pub swap: Option<&'a [String; 2]>,
    pub args: &'a [ArgumentEntry],
}

impl<'a> StepView<'a> {
    /// The steps, or the short form if there are none.
    pub fn list(
        steps: &'a [Step],
        kernel: String,
        launch: &'a [Formula],
        args: &'a [ArgumentEntry],
    ) -> Vec<Self> {
        if steps.is_empty() {
            return vec![Self {
                kernel,
                launch,
                work_group_size: &[],
                repeat: None,
                swap: None,
                args,
            }];
        }
        Vec::from_iter(steps.iter().map(|step| Self {
            kernel: step.kernel.clone(),
            launch: &step.launch,
            work_group_size: &step.work_group_size,
            repeat: step.repeat.as_ref(),
            swap: step.swap.as_ref(),
            args: &step.args,
        }))
    }
}

/// The value of the key `kernel` for steps with these kernels.
pub fn joined_kernels<'a>(kernels: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(indexmap::IndexSet::<_>::from_iter(kernels)).join("+")
}
