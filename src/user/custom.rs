//! The workload of a user's own kernels.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    Argument, ArgumentEntry, CommandLine, Formula, MAX_BYTES, MAX_GROUP_SIZE, MAX_ITEMS, NAME,
    PROBLEM_VARIABLES, Reference, Rival, SourceList, Step, Untuned, VARIABLES, compiler_options,
    data_file::DataFile,
    formula::Variables,
    joined_kernels,
    kernel_text::{Sources, is_identifier},
    macro_key,
    macros::GROUP_MACROS,
};
use crate::{
    Result,
    case::{About, Check, Problem, Workload},
    device::DeviceInfo,
    runtime::{Key, Kind, Settings, Tuning, Value},
};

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
    /// What one run reads and writes, and its floating-point operations.
    pub bytes: Option<Formula>,
    pub flops: Option<Formula>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub include_paths: Vec<String>,
    /// The named buffers. If there are any, `args` may declare no others.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub buffers: BTreeMap<String, Argument>,
    /// In place of `kernel`, `launch` and `args`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    pub args: Vec<ArgumentEntry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Custom {
    /// The config's folder, which paths start from.
    pub directory: PathBuf,
    pub source: SourceList,
    pub declared: Declared,
    /// The names of the macros that are settings.
    pub defines: Vec<String>,
    /// The names of the macros that change the answer.
    pub parameters: Vec<String>,
    pub has_grid: bool,
    pub has_compiler_options: bool,
    pub rival: Option<Rival>,
    /// The config's `name`, unless it is a rival.
    pub name: Option<String>,
    /// The value of the key `bench`, which tells its cases from those of other benches.
    pub label: Option<String>,
    /// This map and the next are keyed by the path as the config spells it.
    sources: BTreeMap<String, Arc<Sources>>,
    pub(super) files: BTreeMap<String, DataFile>,
}

impl Custom {
    /// Reads kernel files and their includes.
    pub fn add_source(&mut self, list: &SourceList) -> Result<(), String> {
        if !list.has_kernel_file() {
            return Err("`source` must be a .cl or a .cu file".into());
        }
        let sources = Sources::read(&self.directory, list, &self.declared.include_paths)?;
        self.sources.insert(list.to_string(), sources.into());
        Ok(())
    }

    /// The text of a list of files that was given to `add_source`.
    pub(super) fn text_of(&self, list: &SourceList) -> &Arc<Sources> {
        &self.sources[&list.to_string()]
    }

    /// The key that gives its work-items.
    pub fn size_key(&self) -> &'static str {
        if self.has_grid { "grid" } else { "items" }
    }

    pub fn judge(&self) -> Option<&CommandLine> {
        self.declared.reference.as_ref()?.judge.as_ref()
    }

    /// Whether a define may have this name, which must not be that of a key or of a variable.
    pub fn is_free_name(name: &str) -> bool {
        let keys = ["source", "kernel", "grid", "bench", "seed"];
        let is_variable = VARIABLES.contains(&name) || GROUP_MACROS.contains(&name);
        is_identifier(name) && !keys.contains(&name) && !is_variable
    }

    fn placeholders(&self, defines: &[String]) -> Variables {
        let mut variables = Variables::default();
        let keys = self.rival.iter().flat_map(|rival| &rival.keys);
        let names =
            keys.chain(&self.parameters).chain(defines).map(String::as_str).chain(VARIABLES);
        names.for_each(|name| variables.set(name, &Value::Number(1)));
        variables
    }

    /// Whether it can be read, and uses only our variables, the parameters and these defines.
    pub fn check(&self, formula: &Formula, defines: &[String]) -> Result<(), String> {
        formula.check(&self.placeholders(defines))
    }

    /// Checks the argument's formulas as `check` does, and opens the files that it names.
    pub fn open_argument(&mut self, argument: &Argument, defines: &[String]) -> Result<(), String> {
        argument.check(&self.placeholders(defines))?;
        let of_problem =
            PROBLEM_VARIABLES.iter().map(|&name| name.into()).chain(self.parameters.clone());
        let of_problem = Vec::from_iter(of_problem);
        argument.expected_values().iter().try_for_each(|value| value.check_names(&of_problem)).map_err(|_| {
            "a problem has one right answer, so `expected` may follow its size and its `parameters`, and no setting"
        })?;
        argument.check_constants(self.source.is_cuda())?;
        if argument.copy_of.is_some() && self.rival.is_none() {
            return Err(
                "`copy_of` names an input of a built-in problem, so it is for a rival".into()
            );
        }
        for (name, data_type) in
            argument.files().filter_map(|name| Some((name, argument.fixed_type()?)))
        {
            let file = DataFile::open(&self.directory.join(name), data_type.element, MAX_BYTES);
            self.files.insert(name.clone(), file.map_err(|error| format!("{name}: {error}"))?);
        }
        Ok(())
    }

    /// Checks what a rival says of one of its problem's buffers.
    pub fn check_problem_buffer(&self, argument: &Argument) -> Result<(), String> {
        argument.check_formulas(&self.placeholders(&self.defines))
    }

    /// The files that its buffers start from or are compared with.
    pub fn data_files(&self) -> impl Iterator<Item = &String> {
        self.files.keys()
    }

    /// Each file that it reads, and its hash.
    pub fn hashes(&self) -> impl Iterator<Item = (&String, &String)> {
        let sources = self.sources.values().flat_map(|sources| &sources.hashes);
        sources.chain(self.files.iter().map(|(name, file)| (name, &file.hash)))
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
                `parameters`, `grid` in place of `items`, `launch`, `constraints`, `tolerance`, `absolute_tolerance`, \
                `compiler_options`, `include_paths`, `bytes` and `flops`",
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
            Value::Text(self.source.to_string()),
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
        keys.extend(self.parameters.iter().map(|name| macro_key(name, "a parameter")));
        // A rival has its problem's keys in place of these.
        if let Some(rival) = &self.rival {
            keys = vec![rival.variant_key()];
        }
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
        keys.extend(self.defines.iter().map(|name| macro_key(name, "a define").tuning()));
        keys.extend(self.has_compiler_options.then(compiler_options::key));
        keys.push(Key { kind: Kind::Shape { max: MAX_GROUP_SIZE }, ..Key::group_size() });
        keys
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        Ok(Box::new(Untuned { items: self.grid(settings)?.iter().product() }))
    }

    fn problem_for(&self, settings: &Settings, tuning: &Tuning) -> Result<Box<dyn Problem>> {
        Ok(Box::new(self.instance(settings, tuning)?))
    }

    fn admits(&self, settings: &Settings, tuning: &Tuning) -> Result<bool> {
        Ok(self.has_case(settings, tuning)?)
    }

    fn group_sweep(&self, settings: &Settings, device: &DeviceInfo) -> Vec<Value> {
        let is_flat = self.grid(settings).ok().is_none_or(|grid| grid[1] == 1);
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
