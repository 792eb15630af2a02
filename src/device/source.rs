use std::{collections::BTreeMap, convert::Infallible, sync::Arc};

use include_dir::{Dir, include_dir};

use super::{
    Backend, DeviceInfo, Signature,
    includes::{Included, expand},
};

static OPENCL_FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/cl");
static CUDA_FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/cuda");

/// From this size on, a GPU may lack the registers for a kernel that was built without a bound.
const BOUNDED_GROUP_SIZE: u32 = 512;

/// A multiprocessor's registers, on every NVIDIA card.
pub(crate) const REGISTERS_PER_UNIT: u32 = 65_536;

/// Kernel source and its settings.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    /// Without a text of its own, the source is `cl/<family>.cl` or `cuda/<family>.cu`.
    pub family: &'static str,
    pub(super) text: Option<Arc<str>>,
    pub(super) has_dialect: bool,
    /// The macros that stand before the source.
    pub defines: BTreeMap<String, String>,
    /// A limit for each work-item on NVIDIA cards, so that more of them run at once.
    pub max_registers: Option<u32>,
    /// Further options for the compiler.
    pub(crate) options: Vec<String>,
    /// Set for a config's own kernels.
    pub(super) signature: Option<Signature>,
}

impl Program {
    /// One of the embedded families of kernels.
    pub fn new(family: &'static str) -> Self {
        Self {
            family,
            text: None,
            has_dialect: false,
            defines: BTreeMap::new(),
            max_registers: None,
            options: Vec::new(),
            signature: None,
        }
    }

    /// Source for both APIs, in the dialect of `cl/dialect.cl`. It may include embedded files.
    pub fn in_dialect(name: &'static str, text: &str) -> Self {
        Self {
            text: Some(format!("#line 1 \"{name}\"\n{text}").into()),
            has_dialect: true,
            ..Self::new(name)
        }
    }

    /// Source that is already in the language of the API that is to build it.
    pub fn verbatim(text: &str) -> Self {
        Self { text: Some(text.into()), ..Self::new("source") }
    }

    pub(crate) fn of_user(text: &str, signature: Signature) -> Self {
        Self { signature: Some(signature), ..Self::verbatim(text) }
    }

    /// The same text, with no demands on the arguments of its kernels.
    pub(super) fn for_any_kernel(&self) -> Self {
        Self { signature: self.signature.as_ref().map(|_| Signature::default()), ..self.clone() }
    }

    /// Puts a macro before the source.
    pub fn define(mut self, name: &str, value: impl ToString) -> Self {
        self.defines.insert(name.into(), value.to_string());
        self
    }

    /// Defines `name` as 0 or 1.
    pub fn switch(self, name: &str, on: bool) -> Self {
        self.define(name, u8::from(on))
    }

    /// Defines `<prefix>_<NAME>` for each of the names: as 1 for the chosen one, and as 0 for the rest.
    pub fn choice(self, prefix: &str, names: &[&str], chosen: impl ToString) -> Self {
        let chosen = chosen.to_string();
        names.iter().fold(self, |program, &name| {
            program.switch(&format!("{prefix}_{}", name.to_uppercase()), name == chosen)
        })
    }

    /// The limit is lowered to what a group of that size leaves for each work-item.
    pub fn within_registers(self, limit: u32, group_size: u32) -> Self {
        let limit = limit.min(255).min(REGISTERS_PER_UNIT / group_size);
        Self { max_registers: Some(limit), ..self.switch("LIMITS_REGISTERS", true) }
    }

    /// Tells the compiler the work-group size, where a launch could fail without that.
    pub fn for_group_size(self, size: u32, device: &DeviceInfo) -> Self {
        match !device.is_processor && size >= BOUNDED_GROUP_SIZE {
            true => self.define("GROUP_SIZE", size),
            false => self,
        }
    }

    /// One self-contained translation unit. The defines stand in the text, because on the command
    /// line they would also reach NVRTC's built-in header.
    pub fn source(&self, backend: Backend) -> String {
        let (mut text, api) = (self.definitions(), backend.source_api());
        let include = |path: &str| format!("#include \"{path}\"\n");
        let contents = match &self.text {
            Some(own) if self.has_dialect => include(api.dialect) + own,
            Some(own) => own.to_string(),
            None => include(&(api.family_file)(self.family)),
        };
        let Ok(()) = expand::<Infallible>(&mut text, self.family, &contents, &mut |path, _| {
            let contents = embedded_file(path).unwrap_or("#error there is no such embedded file");
            Ok(Included::File(path.into(), contents.into()))
        });
        text
    }

    fn definitions(&self) -> String {
        self.defines.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect()
    }
}

fn embedded_file(path: &str) -> Option<&'static str> {
    let file = match path.split_once('/')? {
        ("cl", rest) => OPENCL_FILES.get_file(rest),
        ("cuda", rest) => CUDA_FILES.get_file(rest),
        _ => None,
    };
    file?.contents_utf8()
}

/// Changes with any embedded kernel.
pub fn embedded_fingerprint() -> String {
    let (mut hasher, mut folders) = (blake3::Hasher::new(), vec![&OPENCL_FILES, &CUDA_FILES]);
    while let Some(folder) = folders.pop() {
        folder.files().for_each(|file| _ = hasher.update(file.contents()));
        folders.extend(folder.dirs());
    }
    hasher.finalize().to_string()
}
