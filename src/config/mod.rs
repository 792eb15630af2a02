//! From TOML and `--set` to cases.

mod custom;
mod identity;
mod matrix;
mod options;
mod overrides;
mod parse;
mod reference;
mod space;
mod steps;
mod values;

use std::{
    collections::BTreeMap,
    fmt::Write,
    fs::File,
    io::Read,
    ops::Deref,
    path::{Path, PathBuf},
    sync::Arc,
};

use include_dir::{Dir, include_dir};
pub use matrix::ProblemCases;
pub use options::Options;
pub use overrides::Override;
use serde::{Deserialize, Serialize};
pub use space::Space;
pub use values::{find_workload, suggest};

use crate::{
    Error, Result,
    case::Workload,
    error::About,
    runtime::{Key, Value},
    user::Custom,
    workloads,
};

static EMBEDDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/bench_configs");

const MAX_CONFIG_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct Config {
    pub options: Options,
    /// What the paths of custom benches start from.
    pub directory: PathBuf,
    pub benches: Vec<Bench>,
}

/// A workload, in a form that can be sent to a worker.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Handle {
    Named(String),
    Custom(Arc<Custom>),
}

impl Deref for Handle {
    type Target = dyn Workload;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Named(name) => workloads::find(name).expect("only known names get a handle"),
            Self::Custom(custom) => &**custom,
        }
    }
}

impl Handle {
    pub fn named(name: &str) -> Result<Self, String> {
        find_workload(name).map(|_| Self::Named(name.into()))
    }

    pub fn custom(&self) -> Option<&Custom> {
        match self {
            Self::Named(_) => None,
            Self::Custom(custom) => Some(custom),
        }
    }
}

/// One `[[bench]]` table.
pub struct Bench {
    pub workload: Handle,
    /// Every key of the workload. One without values is left to the device.
    pub axes: Vec<(Key, Vec<Value>)>,
}

impl Bench {
    pub fn with_defaults(workload: Handle) -> Self {
        let axes = Key::with_common(workload.keys()).into_iter().map(|key| {
            let values = Vec::from_iter(key.default.clone());
            (key, values)
        });
        Self { axes: axes.collect(), workload }
    }

    fn key_names(&self) -> impl Iterator<Item = &str> {
        self.axes.iter().map(|(key, _)| &*key.name)
    }

    pub fn to_toml(&self) -> String {
        let mut text = format!("[[bench]]\nworkload = \"{}\"\n", self.workload.name());
        let custom = self.workload.custom();
        let mut macros = Vec::from_iter(custom.into_iter().flat_map(|custom| {
            [("parameters", &custom.parameters), ("defines", &custom.defines)]
                .map(|(title, names)| (title, names, toml::Table::new()))
        }));
        if let Some(name) = custom.and_then(|custom| custom.name.as_deref()) {
            let _ = writeln!(text, "name = {}", toml::Value::from(name));
        }
        let has_steps = custom.is_some_and(|custom| !custom.declared.steps.is_empty());
        let is_written =
            |name: &str| name != "bench" && !(has_steps && ["kernel", "args"].contains(&name));
        for (key, values) in
            self.axes.iter().filter(|(key, values)| !values.is_empty() && is_written(&key.name))
        {
            let mut list = Vec::from_iter(values.iter().map(|value| match value {
                Value::Number(number) => toml::Value::Integer(*number as i64),
                Value::Text(text) => toml::Value::String(text.clone()),
            }));
            let value = if list.len() == 1 { list.remove(0) } else { toml::Value::Array(list) };
            match macros.iter_mut().find(|(_, names, _)| names.iter().any(|name| *name == key.name))
            {
                Some((.., table)) => _ = table.insert(key.name.to_string(), value),
                None => _ = writeln!(text, "{} = {value}", key.name),
            }
        }
        for (title, _, table) in macros.into_iter().filter(|(.., table)| !table.is_empty()) {
            let _ = writeln!(text, "{title} = {}", toml::Value::Table(table));
        }
        let declared = custom.and_then(|custom| toml::Table::try_from(&custom.declared).ok());
        declared
            .iter()
            .flatten()
            .filter(|(name, _)| is_written(name))
            .for_each(|(name, value)| _ = writeln!(text, "{name} = {value}"));
        text
    }
}

pub fn embedded_names() -> impl Iterator<Item = &'static str> {
    EMBEDDED.files().filter_map(|file| file.path().file_stem()?.to_str())
}

impl Config {
    /// Reads a file, or else the embedded config of that name.
    pub fn load(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        if let Some(embedded) = EMBEDDED.get_file(format!("{name}.toml"))
            && !path.is_file()
        {
            return parse::parse(
                &name,
                Path::new("."),
                embedded.contents_utf8().unwrap_or_default(),
            );
        }
        if !path.exists() {
            let hint = values::suggest(&name, embedded_names());
            return Err(Error::Input(format!(
                "`{name}` is no file and no embedded config; {hint}"
            )));
        }
        let mut bytes = Vec::new();
        let file = File::open(path).about(&name)?;
        file.take(MAX_CONFIG_BYTES + 1).read_to_end(&mut bytes).about(&name)?;
        if bytes.len() as u64 > MAX_CONFIG_BYTES {
            let limit = MAX_CONFIG_BYTES >> 20;
            return Err(Error::Input(format!("{name}: a config may be at most {limit} MiB")));
        }
        let text = str::from_utf8(&bytes).map_err(|error| {
            let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
            Error::Input(format!(
                "{name}, line {line}: this is not UTF-8 text; save the file as UTF-8"
            ))
        })?;
        let path = std::path::absolute(path).about(&name)?;
        parse::parse(&name, path.parent().unwrap_or(&path), text)
    }

    /// The config with its defaults and overrides filled in. It means the same in any folder.
    pub fn to_toml(&self) -> String {
        self.directory_line() + &self.options.to_toml() + &self.matrix()
    }

    /// Empty unless a bench has paths.
    pub fn directory_line(&self) -> String {
        match self.benches.iter().any(|bench| bench.workload.custom().is_some()) {
            true => {
                format!("directory = {}\n", toml::Value::from(self.directory.display().to_string()))
            }
            false => String::new(),
        }
    }

    fn matrix(&self) -> String {
        self.benches.iter().map(|bench| format!("\n{}", bench.to_toml())).collect()
    }

    /// Hashes of all that a timing depends on besides the machine, by what to call each.
    pub fn basis(&self) -> BTreeMap<String, String> {
        let hash = |text: String| blake3::hash(text.as_bytes()).to_string();
        let build = env!("CARGO_PKG_VERSION").to_owned() + &crate::device::embedded_fingerprint();
        let mut basis = BTreeMap::from([
            ("fieldbench or its kernels".into(), hash(build)),
            ("the seed or [measure]".into(), hash(self.options.to_toml())),
            ("the matrix".into(), hash(self.matrix())),
        ]);
        let files = self
            .benches
            .iter()
            .filter_map(|bench| bench.workload.custom())
            .flat_map(Custom::hashes);
        basis.extend(files.map(|(name, hash)| (format!("the file {name}"), hash.clone())));
        basis
    }
}

#[cfg(test)]
mod cuda_tests;
#[cfg(test)]
mod tests;
