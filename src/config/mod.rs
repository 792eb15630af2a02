//! From TOML and `--set` to cases.

mod command;
mod custom;
mod handle;
mod identity;
mod macros;
mod matrix;
mod options;
mod origin;
mod overrides;
mod parse;
mod programs;
#[cfg(test)]
mod random_kernels;
mod range;
mod reference;
mod rival;
mod saving;
mod space;
mod steps;
mod values;

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

pub use handle::Handle;
use include_dir::{Dir, include_dir};
pub use matrix::ProblemCases;
pub use options::Options;
use origin::Origin;
pub use overrides::Override;
pub use programs::ProgramFile;
pub use space::Space;
pub use values::{find_workload, suggest};

use crate::{
    Error, Result,
    error::About,
    runtime::{Key, Value},
    user::Custom,
};

static EMBEDDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/bench_configs");

const MAX_CONFIG_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct Config {
    pub options: Options,
    /// What paths start from, and where commands run.
    pub directory: PathBuf,
    pub benches: Vec<Bench>,
}

/// One `[[bench]]` table, or one of its `[[bench.rival]]` tables.
#[derive(Clone)]
pub struct Bench {
    pub workload: Handle,
    /// Every key of the workload. One without values is left to the device, except `variant`.
    pub axes: Vec<(Key, Vec<Value>)>,
    /// Each has tuning keys only.
    pub rivals: Vec<Bench>,
    /// `None` for a bench that only `--set` asks for.
    origin: Option<Origin>,
}

impl Bench {
    pub fn with_defaults(workload: Handle) -> Self {
        let mut keys = Key::with_common(workload.keys());
        keys.retain(|key| key.name != Key::GROUP_SIZE || workload.command().is_none());
        let axes = keys.into_iter().map(|key| {
            let values = Vec::from_iter(key.default.clone());
            (key, values)
        });
        Self { axes: axes.collect(), workload, rivals: Vec::new(), origin: None }
    }

    /// Itself and its rivals.
    pub fn tables(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.rivals)
    }

    fn leave_only_rivals(&mut self) {
        let variants = self.axes.iter_mut().filter(|(key, _)| key.name == Key::VARIANT);
        variants.for_each(|(_, values)| values.clear());
    }

    fn key_names(&self) -> impl Iterator<Item = &str> {
        self.axes.iter().map(|(key, _)| &*key.name)
    }

    fn values_of(&self, name: &str) -> &[Value] {
        self.axes.iter().find(|(key, _)| key.name == name).map_or(&[], |(_, values)| values)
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

    /// What each bench and each rival runs.
    pub fn handles(&self) -> impl Iterator<Item = &Handle> {
        self.benches.iter().flat_map(Bench::tables).map(|table| &table.workload)
    }

    /// Empty unless a bench has paths.
    pub fn directory_line(&self) -> String {
        match self.handles().any(|handle| !matches!(handle, Handle::Named(_))) {
            true => {
                format!("directory = {}\n", toml::Value::from(self.directory.display().to_string()))
            }
            false => String::new(),
        }
    }

    fn matrix(&self) -> String {
        self.benches.iter().map(|bench| format!("\n{}", bench.to_toml())).collect()
    }

    /// What `basis` calls a file. Run folders hold these words, so they must stay.
    pub fn basis_of_file(name: &str) -> String {
        format!("the file {name}")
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
        let files = self.handles().filter_map(Handle::custom).flat_map(Custom::hashes);
        let files = files.map(|(name, hash)| (name.clone(), hash.clone()));
        let files =
            files.chain(self.program_files().into_iter().map(|file| (file.name, file.hash)));
        basis.extend(files.map(|(name, hash)| (Self::basis_of_file(&name), hash)));
        basis.extend(self.options.sanitize.then(|| ("--sanitize".into(), "given".into())));
        basis
    }
}

#[cfg(test)]
mod cuda_tests;
#[cfg(test)]
mod tests;
