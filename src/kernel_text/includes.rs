//! Reads a user's kernel file, with the files that it includes in their places.

use std::{
    collections::BTreeMap,
    fmt::Write,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::tokens::{directive, lines, tokens};

/// Where our headers seem to lie. Their includes are left for the plan, which knows the device.
pub const HEADER_FOLDER: &str = "fieldbench/";

/// For a file, and for all of them together.
const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 64;

/// NVRTC has their contents built in, or `cuda/user/stdint.cuh` does.
const BUILT_INTO_CUDA: [&str; 7] =
    ["stdint.h", "cstdint", "stddef.h", "cuda.h", "cuda_runtime.h", "math.h", "stdio.h"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sources {
    pub text: String,
    /// The hash of each file, by its path from the config's folder.
    pub hashes: BTreeMap<String, String>,
}

impl Sources {
    /// `path` is relative to `folder`.
    pub fn read(folder: &Path, path: &Path) -> Result<Self, String> {
        let mut sources = Self::default();
        sources.append(folder, path, &mut Vec::new())?;
        Ok(sources)
    }

    /// `open` holds the files that include this one.
    fn append(
        &mut self,
        folder: &Path,
        path: &Path,
        open: &mut Vec<PathBuf>,
    ) -> Result<(), String> {
        let name = path.display().to_string();
        let failed = |error| format!("{name}: {error}");
        let real_path = folder.join(path).canonicalize().map_err(failed)?;
        // A file's guard would hide it from itself.
        if open.contains(&real_path) {
            return Ok(());
        }
        let mut bytes = Vec::new();
        File::open(&real_path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(failed)?;
        if self.text.len() + bytes.len() > MAX_BYTES || open.len() > MAX_DEPTH {
            return Err(format!(
                "{name}: a kernel and its includes may have {} MiB, {MAX_DEPTH} files deep",
                MAX_BYTES >> 20
            ));
        }
        if bytes.contains(&0) {
            return Err(format!("{name} is not UTF-8 text; save it as UTF-8"));
        }
        let hash = blake3::hash(&bytes).to_string();
        self.hashes.insert(name.clone(), hash.clone());
        let text =
            String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let tokens = tokens(&text);
        let is_once = |line: &[_]| directive(line).is_some_and(|words| words == ["pragma", "once"]);
        let has_once = lines(&tokens).any(is_once);
        if has_once {
            let _ = writeln!(self.text, "#ifndef ONCE_{hash}\n#define ONCE_{hash}");
        }
        open.push(real_path);
        let _ = writeln!(self.text, "#line 1 {name:?}");
        let mut number = 1;
        for line in lines(&tokens) {
            let place = number;
            number += line.iter().map(|token| token.text.matches('\n').count()).sum::<usize>();
            match directive(line).as_deref() {
                Some(["include", target @ ..]) => {
                    let _ = writeln!(self.text, "#line {place} {name:?}");
                    self.include(folder, path, &target.concat(), open)?;
                }
                _ if is_once(line) => {}
                _ => {
                    // Later steps go by lines, and must find no directive within a comment.
                    for token in line {
                        match token.text.starts_with("/*") {
                            true => {
                                self.text += &format!(
                                    " {}",
                                    " \\\n".repeat(token.text.matches('\n').count())
                                )
                            }
                            false => self.text += token.text,
                        }
                    }
                    continue;
                }
            }
            let _ = writeln!(self.text, "#line {number} {name:?}");
        }
        self.text.push_str(if has_once { "\n#endif\n" } else { "\n" });
        open.pop();
        Ok(())
    }

    /// What is missing is an error only if the compiler reaches it, since it may be conditional.
    fn include(
        &mut self,
        folder: &Path,
        from: &Path,
        target: &str,
        open: &mut Vec<PathBuf>,
    ) -> Result<(), String> {
        let name = target.trim_matches(['"', '<', '>']);
        let beside = from.with_file_name(name);
        let is_cuda = open[0].extension().is_some_and(|extension| extension == "cu");
        let _ = match () {
            () if name == target => {
                writeln!(self.text, "#error an include must name its file in quotes")
            }
            () if folder.join(&beside).is_file() => return self.append(folder, &beside, open),
            () if name.starts_with(HEADER_FOLDER) => writeln!(self.text, "#include \"{name}\""),
            () if is_cuda && BUILT_INTO_CUDA.contains(&name) => {
                writeln!(self.text, "#include \"cuda/user/stdint.cuh\"")
            }
            () => writeln!(self.text, "#error there is no file {name:?} beside this one"),
        };
        Ok(())
    }
}
