//! An outside program that is timed: by itself, or as a rival in a built-in problem.

mod line;

use std::path::PathBuf;

pub use line::CommandLine;
use serde::{Deserialize, Serialize};

use super::{
    Fault, Formula, Rival, Under, Untuned,
    formula::Variables,
    macro_key, meets,
    rival::{OUTPUT, is_problem_buffer},
};
use crate::{
    Error, Result,
    case::{About, Check, Clock, Problem, Workload},
    device::DeviceInfo,
    runtime::{Key, Kind, Settings, Tuning, Value},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub line: CommandLine,
    /// The config's folder, in which it runs.
    pub directory: PathBuf,
    /// The config's `name`, unless it is a rival.
    pub name: Option<String>,
    /// The names of the axes that are settings.
    pub defines: Vec<String>,
    /// The names of the axes whose values are problems of their own.
    pub parameters: Vec<String>,
    pub constraints: Vec<Formula>,
    /// The work in one run, as an expression of the parameters.
    pub items: Option<Formula>,
    /// The clock of the samples that it prints, where the config says so.
    pub clock: Option<Clock>,
    /// Further files whose change `--resume` must notice.
    pub files: Vec<String>,
    pub rival: Option<Rival>,
}

impl Command {
    pub const NAME: &str = "command";

    /// The one that `list` describes.
    pub fn example() -> Self {
        Self {
            line: CommandLine(Vec::new()),
            directory: PathBuf::new(),
            name: None,
            defines: Vec::new(),
            parameters: Vec::new(),
            constraints: Vec::new(),
            items: None,
            clock: None,
            files: Vec::new(),
            rival: None,
        }
    }

    fn items(&self, settings: &Settings) -> Result<u64> {
        self.items
            .as_ref()
            .map_or(Ok(1), |items| items.size(&Variables::of(settings)))
            .map_err(Error::Input)
    }

    /// What the placeholders stand for in a case, apart from files.
    pub fn values(&self, settings: &Settings, tuning: &Tuning) -> Settings {
        let items =
            self.rival.as_ref().map(|rival| rival.sizes.items).or(self.items(settings).ok());
        let items = items.map(|items| ("items".into(), Value::Number(items)));
        Settings(settings.0.iter().chain(&tuning.keys.0).cloned().chain(items).collect())
    }

    /// Whether the case meets the constraints.
    pub fn has_case(&self, settings: &Settings, tuning: &Tuning) -> Result<bool, Fault> {
        let mut values = self.values(settings, tuning);
        if !meets(&self.constraints, &Variables::of(&values))? {
            return Ok(false);
        }
        let files = self.buffers().under("command")?;
        values.0.extend(files.into_iter().map(|(name, _)| (name.into(), Value::Number(0))));
        self.line.filled(&values).map(|_| true).under("command")
    }

    /// The placeholders that are files, each with the input that it holds. The output has none.
    pub fn buffers(&self) -> Result<Vec<(&str, Option<usize>)>, String> {
        let Some(rival) = &self.rival else { return Ok(Vec::new()) };
        let names = self.line.placeholders().filter(|name| is_problem_buffer(name));
        let files = indexmap::IndexSet::<_>::from_iter(names).into_iter().map(|name| {
            let input = (name != OUTPUT).then(|| rival.sizes.input(name)).transpose()?;
            Ok((name, input.map(|(index, _)| index)))
        });
        files.collect()
    }
}

impl Workload for Command {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn about(&self) -> About {
        About {
            summary: "An outside program. Its table may also have `name`, `defines`, `parameters`, `constraints`, \
                `items`, `clock` and `files`",
            item: "run, unless `items` is given",
            sized_kernels: "nothing",
            records: "none".into(),
            buffers: "",
        }
    }

    fn keys(&self) -> Vec<Key> {
        let axis = |name: &String, help| Key { kind: Kind::Argument, ..macro_key(name, help) };
        let defines = self.defines.iter().map(|name| axis(name, "a define").tuning());
        if let Some(rival) = &self.rival {
            return defines.chain([rival.variant_key()]).collect();
        }
        let kind = Kind::Text { what: "one list, in the config", accepts: |_| false };
        let identity = match &self.name {
            Some(name) => ("bench", "which bench of the config this is", name.clone()),
            None => (Self::NAME, "the program and its arguments", self.line.to_string()),
        };
        let keys = [Key::new(identity.0, identity.1, kind, Some(Value::Text(identity.2)))];
        let parameters = self.parameters.iter().map(|name| axis(name, "a parameter"));
        keys.into_iter().chain(parameters).chain(defines).collect()
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        Ok(Box::new(Untuned { items: self.items(settings)? }))
    }

    fn admits(&self, settings: &Settings, tuning: &Tuning) -> Result<bool> {
        Ok(self.has_case(settings, tuning)?)
    }

    fn has_cpu_row(&self) -> bool {
        false
    }

    fn checks(&self, _: &DeviceInfo) -> Vec<Check> {
        Vec::new()
    }
}
