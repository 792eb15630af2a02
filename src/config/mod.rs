//! From TOML and `--set` to cases.

mod matrix;
mod options;
mod overrides;
mod parse;
mod values;

use std::{fmt::Write, fs::File, io::Read, path::Path};

use include_dir::{Dir, include_dir};
pub use matrix::ProblemCases;
pub use options::Options;
pub use overrides::Override;
pub use values::{find_workload, suggest};

use crate::{
    Error, Result,
    error::About,
    workloads::{self, Key, Value, Workload},
};

static EMBEDDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/bench_configs");

const MAX_CONFIG_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct Config {
    pub options: Options,
    pub benches: Vec<Bench>,
}

/// One `[[bench]]` table.
pub struct Bench {
    pub workload: &'static dyn Workload,
    /// Every key of the workload. One without values is left to the device.
    pub axes: Vec<(Key, Vec<Value>)>,
}

impl Bench {
    pub fn with_defaults(workload: &'static dyn Workload) -> Self {
        let axes = workloads::all_keys(workload).into_iter().map(|key| {
            let values = Vec::from_iter(key.default.clone());
            (key, values)
        });
        Self { workload, axes: axes.collect() }
    }

    fn key_names(&self) -> impl Iterator<Item = &'static str> {
        self.axes.iter().map(|(key, _)| key.name)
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
            return parse::parse(&name, embedded.contents_utf8().unwrap_or_default());
        }
        if !path.exists() {
            let hint = values::suggest(&name, embedded_names());
            return Err(Error::Input(format!(
                "`{name}` is no file and no embedded config; {hint}"
            )));
        }
        let mut text = String::new();
        let file = File::open(path).about(&name)?;
        file.take(MAX_CONFIG_BYTES + 1).read_to_string(&mut text).about(&name)?;
        if text.len() as u64 > MAX_CONFIG_BYTES {
            let limit = MAX_CONFIG_BYTES >> 20;
            return Err(Error::Input(format!("{name}: a config may be at most {limit} MiB")));
        }
        parse::parse(&name, &text)
    }

    /// The config with its defaults and overrides filled in.
    pub fn to_toml(&self) -> String {
        let mut text = self.options.to_toml();
        for bench in &self.benches {
            let _ = writeln!(text, "\n[[bench]]\nworkload = \"{}\"", bench.workload.name());
            for (key, values) in bench.axes.iter().filter(|(_, values)| !values.is_empty()) {
                let list = values.iter().map(|value| match value {
                    Value::Number(number) => toml::Value::Integer(*number as i64),
                    Value::Text(text) => toml::Value::String(text.clone()),
                });
                let _ = writeln!(text, "{} = {}", key.name, toml::Value::Array(list.collect()));
            }
        }
        text
    }
}

#[cfg(test)]
mod tests;
