use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::{matrix::Matrix, quoted, show};
use crate::{
    Error, Result,
    error::About,
    results::{RunWriter, SHARDS_FOLDER, Shard},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    matrix: Matrix,
    /// The number of jobs to split the matrix into
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=Shard::MAX as i64))]
    shards: u32,
    /// The folder for the merged run, which every node must be able to reach. The shards go into a
    /// folder within it
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Print the shell script that submits the jobs, and submit nothing
    #[arg(long, visible_alias = "dry-run")]
    print: bool,
    /// Options for sbatch, such as --gres=gpu:1
    #[arg(last = true, value_name = "SBATCH_OPTION")]
    options: Vec<String>,
}

/// Returns whether both jobs were submitted.
pub fn main(args: &Args) -> Result<bool> {
    let script = script(args)?;
    if args.print {
        return show(script).map(|()| true);
    }
    let mut shell = Command::new("sh").stdin(Stdio::piped()).spawn().about("sh")?;
    shell
        .stdin
        .take()
        .map_or(Ok(()), |mut input| input.write_all(script.as_bytes()))
        .about("sh")?;
    Ok(shell.wait().about("sh")?.success())
}

/// sbatch gives a backslash in a log's path a meaning that cannot be escaped.
fn text(path: &Path) -> Result<String> {
    let absolute = std::path::absolute(path).about(path.display())?;
    let text = absolute.to_str().filter(|text| !text.contains('\\')).map(String::from);
    text.ok_or_else(|| {
        Error::Input(format!("{}: a job's paths must be UTF-8, with no backslash", path.display()))
    })
}

/// Takes `--array` from sbatch's options, since the merge must not be an array. Returns its throttle,
/// such as `%4`, and the other options.
fn split_throttle(options: &[String], shards: u32) -> Result<(String, Vec<&str>)> {
    let (mut throttle, mut others) = (String::new(), Vec::new());
    let mut options = options.iter().map(String::as_str);
    while let Some(option) = options.next() {
        let (name, value) = option.split_once('=').map_or((option, None), |(a, b)| (a, Some(b)));
        // sbatch accepts any unambiguous prefix of a long option.
        let array = if name.starts_with("--ar") && "--array".starts_with(name) || option == "-a" {
            value.or_else(|| options.next()).unwrap_or_default()
        } else if let Some(array) = option.strip_prefix("-a") {
            array
        } else {
            others.push(option);
            continue;
        };
        let (tasks, limit) = array.split_at(array.find('%').unwrap_or(array.len()));
        let is_limit = limit.is_empty() || limit[1..].parse::<u32>().is_ok();
        if tasks != format!("1-{shards}") || !is_limit {
            return Err(Error::Input(format!(
                "--array={array} does not fit --shards {shards}; write --array=1-{shards}%N to run N shards at a time"
            )));
        }
        throttle = limit.into();
    }
    Ok((throttle, others))
}

fn script(args: &Args) -> Result<String> {
    let config = args.matrix.load(None)?;
    config.problems()?;
    if RunWriter::has_run(&args.out) {
        return Err(Error::Input(format!(
            "{} already holds a run; give --out a new folder",
            args.out.display()
        )));
    }
    let (out, shards) = (text(&args.out)?, text(&args.out.join(SHARDS_FOLDER))?);
    let fieldbench = quoted(&text(&std::env::current_exe().about("fieldbench's own path")?)?);
    // The config is saved under a hash of its text, so that submitting again cannot change what
    // waiting jobs read.
    let resolved = config.to_toml();
    let config_path =
        quoted(&format!("{shards}/{:.16}.toml", blake3::hash(resolved.as_bytes()).to_string()));
    let devices: String =
        args.matrix.device.iter().map(|selector| format!(" --device {selector}")).collect();
    let label = args
        .matrix
        .label
        .as_ref()
        .map(|label| format!(" --label={}", quoted(label)))
        .unwrap_or_default();
    let (count, folder) = (args.shards, quoted(&shards));
    let run = format!(
        r#"exec {fieldbench} run {config_path}{devices}{label} --shard "$SLURM_ARRAY_TASK_ID/{count}" --out {folder}/"$SLURM_ARRAY_TASK_ID" --resume"#
    );
    let merge =
        format!("cd {folder} && exec {fieldbench} merge $(seq {count}) --out {}", quoted(&out));
    let log = |name| quoted(&format!("{}/{name}.log", shards.replace('%', "%%")));
    let (throttle, options) = split_throttle(&args.options, count)?;
    let options: String = options.iter().map(|option| format!(" {}", quoted(option))).collect();
    Ok(format!(
        r#"#!/bin/sh
set -eu
command -v sbatch >/dev/null || {{ echo 'error: there is no sbatch here' >&2; exit 1; }}
mkdir -p {folder}
printf %s {} >{config_path}
shards=$(sbatch --job-name=fieldbench --requeue --open-mode=append --output={}{options} \
    --parsable --array=1-{count}{throttle} --wrap={})
# A shard with a failed case exits 1, and is merged like any other.
merge=$(sbatch --job-name=fieldbench-merge --output={}{options} \
    --parsable --dependency="afterany:${{shards%%;*}}" --wrap={})
echo "shards: job $shards"
echo "merge: job $merge"
"#,
        quoted(&resolved),
        log("%a"),
        quoted(&run),
        log("merge"),
        quoted(&merge),
    ))
}
