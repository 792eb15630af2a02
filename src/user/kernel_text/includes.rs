//! Reads a user's kernel file, with the files that it includes in their places.

use std::{collections::BTreeMap, fmt::Write, fs::File, io::Read, path::Path};

use serde::{Deserialize, Serialize};

use super::{
    has_group_attribute,
    tokens::{directive, lines, mentions, tokens},
};
use crate::{
    device::includes::{Included, expand},
    user::{SourceList, macros::GROUP_MACROS},
};

/// The virtual folder of our headers. Those includes are expanded later, once the device is known.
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
    /// Those of [`GROUP_MACROS`] that the text uses.
    pub group_macros: Vec<String>,
    /// Whether any kernel may limit its work-group size.
    pub has_group_attribute: bool,
}

impl Sources {
    /// The files of the list, one after another. All paths are relative to `folder`.
    pub fn read(
        folder: &Path,
        list: &SourceList,
        include_paths: &[String],
    ) -> Result<Self, String> {
        let (is_cuda, hashes) = (list.is_cuda(), BTreeMap::new());
        let mut reader = Reader { folder, include_paths, is_cuda, bytes: 0, hashes };
        let mut text = String::new();
        for path in &list.0 {
            let contents = reader.read(Path::new(path), 0)?;
            expand(&mut text, path, &contents, &mut |name, open| reader.resolve(name, open))?;
        }
        let used = GROUP_MACROS.into_iter().filter(|name| mentions(&text, name));
        Ok(Self {
            group_macros: used.map(String::from).collect(),
            has_group_attribute: has_group_attribute(&text),
            hashes: reader.hashes,
            text,
        })
    }
}

struct Reader<'a> {
    folder: &'a Path,
    include_paths: &'a [String],
    is_cuda: bool,
    /// Of all files so far.
    bytes: usize,
    hashes: BTreeMap<String, String>,
}

impl Reader<'_> {
    /// What is missing is an error only if the compiler reaches it, since it may be conditional.
    fn resolve(&mut self, name: &str, open: &[String]) -> Result<Included, String> {
        let beside = Path::new(&open[open.len() - 1]).with_file_name(name);
        let real = |path: &Path| self.folder.join(path).canonicalize().ok();
        let in_paths = self.include_paths.iter().map(|folder| Path::new(folder).join(name));
        let found =
            [beside].into_iter().chain(in_paths).find(|path| self.folder.join(path).is_file());
        Ok(match found {
            // A file that includes itself is skipped, as its include guard would do.
            Some(path) if open.iter().any(|outer| real(Path::new(outer)) == real(&path)) => {
                Included::Lines(String::new())
            }
            Some(path) => {
                Included::File(path.display().to_string(), self.read(&path, open.len())?.into())
            }
            None if name.starts_with(HEADER_FOLDER) => Included::later(name),
            None if self.is_cuda && BUILT_INTO_CUDA.contains(&name) => {
                Included::later("cuda/user/stdint.cuh")
            }
            None => Included::Lines(format!(
                "#error there is no file {name:?} beside this one, or in include_paths"
            )),
        })
    }

    /// `depth` files include this one.
    fn read(&mut self, path: &Path, depth: usize) -> Result<String, String> {
        let (name, mut bytes) = (path.display().to_string(), Vec::new());
        File::open(self.folder.join(path))
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| format!("{name}: {error}"))?;
        self.bytes += bytes.len();
        if self.bytes > MAX_BYTES || depth > MAX_DEPTH {
            return Err(format!(
                "{name}: a kernel and its includes may have {} MiB, {MAX_DEPTH} files deep",
                MAX_BYTES >> 20
            ));
        }
        if bytes.contains(&0) {
            return Err(format!("{name} is not UTF-8 text; save it as UTF-8"));
        }
        let hash = blake3::hash(&bytes).to_string();
        let text =
            String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let text = normalised(&without_raw_string(&text), &name, &hash);
        self.hashes.insert(name, hash);
        Ok(text)
    }
}

/// Some projects put each kernel file in a raw string literal of C++, so that their host code can
/// include it. Its two marks are taken out.
fn without_raw_string(text: &str) -> String {
    let mut lines = Vec::from_iter(text.split('\n'));
    let is_code = |line: &&str| !line.trim().is_empty() && !line.trim().starts_with("//");
    if let Some((first, last)) = lines.iter().position(is_code).zip(lines.iter().rposition(is_code))
        && (lines[first].trim(), lines[last].trim()) == ("R\"(", ")\"")
    {
        (lines[first], lines[last]) = ("", "");
    }
    lines.join("\n")
}

/// The same lines, with each include in its one spelling, a guard for `#pragma once`, and no block
/// comments. Later steps go by lines, and must find no directive within a comment.
fn normalised(source: &str, name: &str, hash: &str) -> String {
    let (tokens, mut text, mut has_once) = (tokens(source), String::new(), false);
    let newlines = |text: &str| text.matches('\n').count();
    for line in lines(&tokens) {
        match directive(line).as_deref() {
            Some(["pragma", "once"]) => has_once = true,
            Some(["include", target @ ..]) => {
                let target = target.concat();
                let _ = match target.trim_matches(['"', '<', '>']) {
                    file if file == target => {
                        write!(text, "#error an include must name its file in quotes")
                    }
                    file => write!(text, "#include \"{file}\""),
                };
            }
            _ => {
                for token in line {
                    match token.is_blank() && token.text.starts_with("/*") {
                        true => text += &format!(" {}", " \\\n".repeat(newlines(token.text))),
                        false => text += token.text,
                    }
                }
                continue;
            }
        }
        text += &"\n".repeat(line.iter().map(|token| newlines(token.text)).sum());
    }
    match has_once {
        true => {
            format!("#ifndef ONCE_{hash}\n#define ONCE_{hash}\n#line 1 {name:?}\n{text}\n#endif\n")
        }
        false => text,
    }
}
