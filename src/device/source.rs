use std::{collections::BTreeMap, fmt::Write};

use include_dir::{Dir, include_dir};

use super::{Backend, DeviceInfo};

static OPENCL_FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/cl");
static CUDA_FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/cuda");

/// From this size on, a GPU may lack the registers for a kernel that was built without a bound.
const BOUNDED_GROUP_SIZE: u32 = 512;

/// A family of embedded kernels, `cl/<family>.cl` or `cuda/<family>.cu`, and its settings.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    pub family: &'static str,
    pub defines: BTreeMap<String, String>,
    /// A limit for each work-item on NVIDIA cards, so that more of them run at once.
    pub max_registers: Option<u32>,
}

impl Program {
    pub fn new(family: &'static str) -> Self {
        let defines = BTreeMap::new();
        Self { family, defines, max_registers: None }
    }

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

    pub fn within_registers(self, limit: u32) -> Self {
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
        let mut text = String::new();
        for (name, value) in &self.defines {
            let _ = writeln!(text, "#define {name} {value}");
        }
        let root = match backend {
            Backend::Cuda => format!("cuda/{}.cu", self.family),
            _ => format!("cl/{}.cl", self.family),
        };
        append_file(&mut text, &root);
        text
    }
}

/// Includes are expanded every time, since some are conditional; the files have guards.
fn append_file(text: &mut String, path: &str) {
    let file = match path.split_once('/') {
        Some(("cl", rest)) => OPENCL_FILES.get_file(rest),
        Some(("cuda", rest)) => CUDA_FILES.get_file(rest),
        _ => None,
    };
    let Some(contents) = file.and_then(|file| file.contents_utf8()) else {
        let _ = writeln!(text, "#error there is no embedded file {path}");
        return;
    };
    let _ = writeln!(text, "#line 1 \"{path}\"");
    for (index, line) in contents.lines().enumerate() {
        if let Some(included) = line.strip_prefix("#include ") {
            append_file(text, included.trim_matches('"'));
            let _ = writeln!(text, "#line {} \"{path}\"", index + 2);
        } else {
            let _ = writeln!(text, "{line}");
        }
    }
}
