//! The key `compiler_options`, whose values each suit one API or both.

use super::macros::GROUP_MACROS;
use crate::{
    Error, Result,
    device::Backend,
    runtime::{Key, Kind, Value},
};

pub const KEY: &str = "compiler_options";

/// These read files that a run would not know of, so that neither the cache nor `--resume` would
/// notice a change in them.
const INCLUDING: [&str; 4] = ["-I", "-include", "--include-path", "--pre-include"];

pub fn key() -> Key {
    let kind = Kind::Text {
        what: "one line of options (folders of headers go in `include_paths`)",
        accepts: |text| {
            let includes = |word: &str| INCLUDING.iter().any(|start| word.starts_with(start));
            !text.contains(char::is_control) && !text.split_whitespace().any(includes)
        },
    };
    Key::new(KEY, "options for the compiler", kind, None).tuning()
}

/// The API that the option belongs to, if its spelling shows that.
fn api_of(option: &str) -> Option<Backend> {
    const OF_NVRTC: [&str; 12] = [
        "--",
        "-use_fast_math",
        "-maxrregcount",
        "-ftz",
        "-prec-",
        "-fmad",
        "-std",
        "-restrict",
        "-lineinfo",
        "-Xptxas",
        "-extra-device",
        "-G",
    ];
    let starts = |starts: &[&str]| starts.iter().any(|start| option.starts_with(start));
    match () {
        () if starts(&["-cl-"]) => Some(Backend::OpenCl),
        () => starts(&OF_NVRTC).then_some(Backend::Cuda),
    }
}

/// Each option, with the value of a `-D` that stands apart joined to it.
fn words(text: &str) -> impl Iterator<Item = String> {
    let mut words = text.split_whitespace();
    std::iter::from_fn(move || match words.next()? {
        "-D" => Some(format!("-D{}", words.next().unwrap_or_default())),
        word => Some(word.into()),
    })
}

/// The macros of its `-D` options. They go into the source's text, where they cannot reach NVRTC's own
/// header, and where the translation to CUDA sees them.
pub fn macros(text: &str) -> impl Iterator<Item = (String, Value)> {
    words(text).filter_map(|word| {
        let definition = word.strip_prefix("-D")?;
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        Some((name.into(), Value::Text(value.into())))
    })
}

/// A `-D` must not replace a macro whose value a row shows.
pub fn check_macros(text: &str, is_taken: impl Fn(&str) -> bool) -> Result<(), String> {
    match macros(text).find(|(name, _)| is_taken(name) || GROUP_MACROS.contains(&&**name)) {
        Some((name, _)) => {
            Err(format!("`{name}` has a value already, so `{KEY}` cannot define it"))
        }
        None => Ok(()),
    }
}

/// The other options, for one API. A case with an option of the other API is skipped. A reference goes
/// without that option, since the problem needs an answer on every device.
pub fn for_api(text: &str, api: Backend, is_reference: bool) -> Result<Vec<String>> {
    let options = words(text).filter(|word| !word.starts_with("-D"));
    let (own, foreign): (Vec<_>, Vec<_>) =
        options.partition(|word| api_of(word).is_none_or(|only| only == api));
    match foreign.first().filter(|_| !is_reference) {
        Some(option) => Err(Error::Unsupported(format!("`{option}` is not an option of {api}"))),
        None => Ok(own),
    }
}
