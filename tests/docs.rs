//! Checks the README, the changelog, `docs/` and the plug-ins' READMEs: their commands, Rust and links.
//!
//! Each page gets a temporary folder with copies of [`COPIED`]. Its code blocks are then taken in order,
//! and the words after the opening fence say what is done with each:
//!
//! | Fence | What is done |
//! |---|---|
//! | `sh` | A new Bash runs it in the folder, and every command must succeed. |
//! | `sh fails` | The same, but it must end with exit status 1. |
//! | `sh needs-gpu`, or any other `needs-` | It is not run. Its `fieldbench` commands are parsed, and their configs get a dry run. |
//! | `text` | Nothing, since it is output that differs from run to run. |
//! | `text exact` | It must equal the standard output of the last block that was run. |
//! | `rust`, `rust,no_run` | It is a doctest, so a crate's `lib.rs` must include the page. |
//! | `toml bench.toml`, or any language and a file's name | It is written to that file. |
//! | `toml` | It must parse. |
//!
//! `FIELDBENCH_TEST_PAGES=docs/msm.md,docs/guides` checks only the pages whose paths start so.

mod common;

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use assert_cmd::Command;
use common::{Outcome, outcome, own};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};
use rayon::prelude::*;

/// The repository's folders that a page's commands may read.
const COPIED: [&str; 5] = ["bench_configs", "benchmarks", "examples", "peers", "tests"];

#[derive(Default)]
struct Page {
    path: String,
    /// The words after the opening fence, of which an indented block has none, and the block's text.
    blocks: Vec<(String, String)>,
    links: Vec<String>,
    anchors: Vec<String>,
}

impl Page {
    fn read(path: &str) -> Self {
        let text = fs::read_to_string(own(path)).unwrap();
        let mut page = Self { path: path.into(), ..Self::default() };
        let mut inner = String::new();
        for event in TextMergeStream::new(Parser::new_ext(&text, Options::ENABLE_TABLES)) {
            match event {
                Event::Text(text) | Event::Code(text) => inner += &text,
                Event::Start(Tag::Heading { .. }) => inner.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(github_anchor(&inner)),
                Event::Start(Tag::CodeBlock(kind)) => {
                    inner.clear();
                    let fence = match kind {
                        CodeBlockKind::Fenced(fence) => fence.to_string(),
                        CodeBlockKind::Indented => String::new(),
                    };
                    page.blocks.push((fence, String::new()));
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.last_mut().unwrap().1 = inner.clone(),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                _ => {}
            }
        }
        page
    }
}

fn github_anchor(heading: &str) -> String {
    let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
    heading.to_lowercase().replace(is_dropped, "").replace(' ', "-")
}

/// The paths that a pattern for the shell finds in the repository.
fn glob(pattern: &str) -> Vec<String> {
    let script = format!("shopt -s globstar; printf '%s\\n' {pattern}");
    let found = outcome(Command::new("bash").args(["-c", &script]).current_dir(own("")));
    found.out.lines().map(String::from).collect()
}

/// Fails with the faults of all pages together.
fn check_pages(faults_of: impl Fn(&Page) -> Vec<String> + Sync) {
    let chosen = env::var("FIELDBENCH_TEST_PAGES").unwrap_or_default();
    let mut paths = glob("*.md docs/**/*.md plugins/*/README.md");
    paths.retain(|path| chosen.split(',').any(|start| path.starts_with(start)));
    assert!(!paths.is_empty(), "no page starts with {chosen}");
    let faults = paths.par_iter().flat_map(|path| {
        Vec::from_iter(faults_of(&Page::read(path)).iter().map(|fault| format!("{path}: {fault}")))
    });
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn links_lead_to_files_and_headings() {
    check_pages(|page| {
        let is_broken = |link: &&String| {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path = Path::new(&page.path);
            let path = if file.is_empty() { path.into() } else { path.with_file_name(file) };
            let path = path.to_str().unwrap();
            !Path::new(&own(path)).exists()
                || !anchor.is_empty() && !Page::read(path).anchors.iter().any(|own| own == anchor)
        };
        let links = page.links.iter().filter(|link| !link.starts_with("https://"));
        links.filter(is_broken).map(|link| format!("broken link to {link}")).collect()
    });
}

#[test]
fn pages_with_rust_are_doctests() {
    let mut included = Vec::<PathBuf>::new();
    for root in glob("src/lib.rs plugins/*/src/lib.rs").iter().map(|path| own(path)) {
        for rest in fs::read_to_string(&root).unwrap().split("include_str!(\"").skip(1) {
            let path = Path::new(&root).with_file_name(rest.split('"').next().unwrap());
            included.push(path.canonicalize().unwrap());
        }
    }
    check_pages(|page| {
        let is_missing = page.blocks.iter().any(|(fence, _)| fence.starts_with("rust"))
            && !included.contains(&fs::canonicalize(own(&page.path)).unwrap());
        Vec::from_iter(is_missing.then(|| "it has Rust, so include it in src/lib.rs".into()))
    });
}

#[test]
fn commands_run() {
    check_pages(|page| {
        let folder = tempfile::tempdir().unwrap();
        Command::new("cp").arg("-R").args(COPIED.map(own)).arg(folder.path()).assert().success();
        let mut session = Session { page, folder: folder.path(), last_output: String::new() };
        // A block may need the files of an earlier one, so the first fault ends the page.
        Vec::from_iter(page.blocks.iter().find_map(|(fence, text)| {
            session.take(fence, text).err().map(|fault| format!("```{fence}\n{text}```\n{fault}\n"))
        }))
    });
}

/// The state that one page's blocks share.
struct Session<'a> {
    page: &'a Page,
    folder: &'a Path,
    last_output: String,
}

impl Session<'_> {
    fn take(&mut self, fence: &str, text: &str) -> Result<(), String> {
        match Vec::from_iter(fence.split_whitespace())[..] {
            ["sh"] => self.last_output = self.bash(text, 0)?,
            ["sh", "fails"] => self.last_output = self.bash(text, 1)?,
            ["sh", mark] if mark.starts_with("needs-") => {
                fieldbench_commands(text)?.iter().try_for_each(|words| self.dry_run(words))?;
            }
            ["text", "exact"] if text == self.last_output => {}
            ["text", "exact"] => return Err(format!("the output is:\n{}", self.last_output)),
            ["toml"] => drop(text.parse::<toml::Table>().map_err(|error| error.to_string())?),
            [_, file] if file.contains('.') => {
                let path = self.folder.join(file);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, text).unwrap();
            }
            [language] if !["bash", "console", "shell"].contains(&language) => {}
            _ => return Err("the block needs one of the fences that tests/docs.rs lists".into()),
        }
        Ok(())
    }

    /// Returns the script's standard output, if it ends with that status.
    fn bash(&self, script: &str, status: i32) -> Result<String, String> {
        let binaries = Path::new(env!("CARGO_BIN_EXE_fieldbench")).parent().unwrap();
        let Outcome { code, out, messages } = outcome(
            Command::new("bash")
                .args(["-euo", "pipefail", "-c", script])
                .env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()))
                .current_dir(self.folder)
                .timeout(Duration::from_mins(10)),
        );
        if code == status { Ok(out) } else { Err(format!("exit status {code}\n{out}{messages}")) }
    }

    /// Checks a command's options, and its config and `--set`, with no device.
    fn dry_run(&self, words: &[String]) -> Result<(), String> {
        let fieldbench = |words: &[&str]| {
            self.bash(&format!("fieldbench {}", shlex::try_join(words.to_vec()).unwrap()), 0)
        };
        // clap checks each option that comes before `--help`.
        let words = Vec::from_iter(words.iter().map(String::as_str).take_while(|&own| own != "--"));
        fieldbench(&[&words[..], &["--help"]].concat())?;

        let is_output =
            |file| self.page.blocks.iter().any(|own| own.1.contains(&format!("> {file}")));
        let subject = match words[..] {
            ["run" | "tune" | "submit", file, ..] if is_output(file) => return Ok(()),
            ["run" | "tune" | "submit", file, ..] if !file.starts_with('-') => file.into(),
            ["run" | "tune" | "submit", ..] => "quick".into(),
            ["compute" | "emit", workload, ..] => format!("--set=workload={workload}"),
            _ => return Ok(()),
        };
        let sets = words.windows(2).filter(|pair| pair[0] == "--set").flatten().copied();
        let start = ["run", "--dry-run", "--device=cpu", &subject];
        match fieldbench(&Vec::from_iter(start.into_iter().chain(sets))) {
            // The config may start a program that the block would have built first.
            Err(fault) if !fault.contains("there is no program") => Err(fault),
            _ => Ok(()),
        }
    }
}

/// The arguments of each `fieldbench` command in a script, up to any pipe or redirection.
fn fieldbench_commands(script: &str) -> Result<Vec<Vec<String>>, String> {
    let mut commands = Vec::new();
    for line in script.replace("\\\n", " ").lines().filter(|line| line.contains("fieldbench ")) {
        let words = shlex::split(line).ok_or(format!("a quote is left open in: {line}"))?;
        for command in words.split(|word| word.starts_with(['|', '&', '<', '>'])) {
            let is_prefix = |word: &&String| word.contains('=') || *word == "compute-sanitizer";
            let mut command = command.iter().skip_while(is_prefix);
            if command.next().is_some_and(|program| program == "fieldbench") {
                commands.push(command.cloned().collect());
            }
        }
    }
    Ok(commands)
}
