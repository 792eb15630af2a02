//! A user's own kernel, as one `[[bench]]` table describes it.

mod answer;
mod argument;
mod cases;
mod comparison;
mod data_file;
mod formula;
mod headers;
mod instance;
mod invocation;
pub mod kernel_text;
mod reference;
mod step;
mod verdict;

use std::{collections::BTreeMap, path::Path, sync::Arc};

pub use answer::Answer;
pub use argument::Argument;
pub use comparison::{Tolerance, is_all};
use data_file::DataFile;
pub use formula::Formula;
use formula::Variables;
pub use instance::{Buffer, Instance};
pub use invocation::MAX_LAUNCHES;
use kernel_text::{Sources, is_identifier};
pub use reference::Reference;
use serde::{Deserialize, Serialize};
pub use step::{ArgumentEntry, STEP, Step, joined_kernels};

use crate::{
    Block, Error, Result,
    case::{About, Check, Problem, Workload},
    device::DeviceInfo,
    runtime::{Key, Kind, Layout, Operation, Plan, Settings, Tuning, Value},
};

pub const NAME: &str = "custom";

/// For all of a case's buffers together.
const MAX_BYTES: u64 = 256 << 30;
const MAX_ITEMS: u64 = 1 << 40;

/// What formulas may use besides the defines. The source gets the last four in capitals.
const VARIABLES: [&str; 8] =
    ["items", "grid_x", "grid_y", "grid_z", "work_group_size", "group_x", "group_y", "group_z"];

/// The keys of the table that are not axes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub reference: Option<Reference>,
    /// The work-items to launch in each dimension, where those are not `items` or `grid`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub launch: Vec<Formula>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<Formula>,
    pub tolerance: Option<f64>,
    pub absolute_tolerance: Option<f64>,
    /// With any of these, `args` has no other buffers.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub buffers: BTreeMap<String, Argument>,
    /// In place of `kernel`, `launch` and `args`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    pub args: Vec<ArgumentEntry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Custom {
    /// The path as the config spells it.
    pub source: String,
    pub declared: Declared,
    /// The names of the macros that are settings.
    pub defines: Vec<String>,
    /// The names of the macros that change the answer.
    pub parameters: Vec<String>,
    pub has_grid: bool,
    /// The config's `name`.
    pub name: Option<String>,
    /// The value of the key `bench`, which tells its cases from those of other benches.
    pub label: Option<String>,
    /// These two go by the path that the config spells.
    sources: BTreeMap<String, Arc<Sources>>,
    files: BTreeMap<String, DataFile>,
}

impl Custom {
    pub fn open(folder: &Path, source: &str) -> Result<Self, String> {
        let mut custom = Self { source: source.into(), ..Self::default() };
        custom.add_source(folder, source).map(|()| custom)
    }

    /// Reads a kernel file and its includes.
    pub fn add_source(&mut self, folder: &Path, source: &str) -> Result<(), String> {
        if !source.ends_with(".cl") && !source.ends_with(".cu") {
            return Err("`source` must be a .cl or a .cu file".into());
        }
        self.sources.insert(source.into(), Sources::read(folder, Path::new(source))?.into());
        Ok(())
    }

    /// Whether a define may have this name, which must not be that of a key or of a variable.
    pub fn is_free_name(name: &str) -> bool {
        let keys = ["source", "kernel", "grid", "bench", "seed"];
        let is_variable = VARIABLES.contains(&name)
            || VARIABLES[4..].iter().any(|known| known.to_uppercase() == name);
        is_identifier(name) && !keys.contains(&name) && !is_variable
    }

    fn placeholders(&self, defines: &[String]) -> Variables {
        let mut variables = Variables::default();
        let names =
            VARIABLES.into_iter().chain(self.parameters.iter().chain(defines).map(String::as_str));
        names.for_each(|name| variables.set(name, &Value::Number(1)));
        variables
    }

    /// Whether it can be read, and uses only our variables, the parameters and these defines.
    pub fn check(&self, formula: &Formula, defines: &[String]) -> Result<(), String> {
        formula.check(&self.placeholders(defines))
    }

    /// Checks the argument's formulas as `check` does, and opens the files that it names.
    pub fn open_argument(
        &mut self,
        folder: &Path,
        argument: &Argument,
        defines: &[String],
    ) -> Result<(), String> {
        argument.check(&self.placeholders(defines))?;
        for name in argument.file.iter().chain(&argument.expected) {
            let file = DataFile::open(&folder.join(name), argument.element, MAX_BYTES);
            self.files.insert(name.clone(), file.map_err(|error| format!("{name}: {error}"))?);
        }
        Ok(())
    }

    /// Each file that it reads, and its hash.
    pub fn hashes(&self) -> impl Iterator<Item = (&String, &String)> {
        let sources = self.sources.values().flat_map(|sources| &sources.hashes);
        sources.chain(self.files.iter().map(|(name, file)| (name, &file.hash)))
    }
}

/// A problem before its tuning is known, on which the sizes of its buffers may depend.
struct Untuned {
    items: u64,
}

impl Operation for Untuned {
    fn layout(&self) -> Layout {
        Layout { input_bytes: Vec::new(), records: 0, record_bytes: 1, items: self.items }
    }

    fn plan(&self, _: &Tuning, _: &DeviceInfo) -> Result<Plan> {
        Err(Error::Input("a custom problem is planned through `problem_for`".into()))
    }

    fn run_on_host(&self, _: &[&[u8]], _: &mut [u8]) -> Result<()> {
        Err(no_host_function())
    }
}

fn no_host_function() -> Error {
    Error::Unsupported("`cpu` runs no kernels".into())
}

impl Problem for Untuned {
    fn random_inputs(&self, _: u64) -> Vec<Block> {
        Vec::new()
    }
}

/// C++ allows a namespace and template arguments.
pub fn is_kernel_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_:<>, ".contains(c))
}

impl Workload for Custom {
    fn name(&self) -> &'static str {
        NAME
    }

    fn about(&self) -> About {
        About {
            summary: "Your own kernel. Its table also has `args` or `steps`, and may have `name`, `buffers`, `reference`, `defines`, \
                `parameters`, `grid` in place of `items`, `launch`, `constraints`, `tolerance` and `absolute_tolerance`",
            item: "work-item",
            sized_kernels: "the kernel",
            records: "none".into(),
            buffers: "",
        }
    }

    fn keys(&self) -> Vec<Key> {
        let text = |what, accepts: fn(&str) -> bool| Kind::Text { what, accepts };
        let fixed = |name, help, value| {
            Key::new(name, help, text("one value, in the config", |_| false), Some(value))
        };
        let mut keys = vec![fixed(
            "source",
            "a .cl or .cu file, relative to the config",
            Value::Text(self.source.clone()),
        )];
        let label = self.label.clone().map(Value::Text);
        keys.extend(label.map(|label| fixed("bench", "which bench of the config this is", label)));
        keys.push(match self.has_grid {
            true => Key::new(
                "grid",
                "work-items in each dimension",
                Kind::Shape { max: MAX_ITEMS },
                None,
            ),
            false => Key::new("items", "work-items", Kind::Size { min: 1, max: MAX_ITEMS }, None),
        });
        let of_macro = |name: &String, help| Key {
            name: name.clone().into(),
            ..Key::new("", help, Kind::Macro, None)
        };
        keys.extend(self.parameters.iter().map(|name| of_macro(name, "a parameter")));
        let of_steps = joined_kernels(self.declared.steps.iter().map(|step| &*step.kernel));
        let kernel = match of_steps.is_empty() {
            true => Key::new(
                "kernel",
                "the kernel to time",
                text("a kernel's name", is_kernel_name),
                None,
            ),
            false => fixed("kernel", "the kernels of the steps", Value::Text(of_steps)),
        };
        keys.push(kernel.tuning());
        keys.extend(self.defines.iter().map(|name| of_macro(name, "a define").tuning()));
        keys.push(Key { kind: Kind::Shape { max: 1 << 16 }, ..Key::group_size() });
        keys
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        Ok(Box::new(Untuned { items: self.grid(settings)?.iter().product() }))
    }

    fn problem_for(&self, settings: &Settings, tuning: &Tuning) -> Result<Box<dyn Problem>> {
        Ok(Box::new(self.instance(settings, tuning)?))
    }

    fn admits(&self, settings: &Settings, tuning: &Tuning) -> Result<bool> {
        self.has_case(settings, tuning)
    }

    fn group_sweep(&self, settings: &Settings, device: &DeviceInfo) -> Vec<Value> {
        let is_flat = settings.get("grid").and_then(Value::shape).is_none_or(|grid| grid[1] == 1);
        let shapes: &[&str] = match (is_flat, device.is_processor) {
            (true, _) => return crate::case::group_sweep(device),
            (false, true) => &["8x2", "16x4", "32x8"],
            (false, false) => &["8x8", "16x8", "16x16", "32x4", "32x8"],
        };
        shapes.iter().map(|&shape| Value::Text(shape.into())).collect()
    }

    fn has_cpu_row(&self) -> bool {
        false
    }

    fn checks(&self, _: &DeviceInfo) -> Vec<Check> {
        Vec::new()
    }
}
