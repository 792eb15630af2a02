use std::path::PathBuf;

use rayon::prelude::*;
use serde_json::json;

use super::{open_run, show};
use crate::{
    Error, Result,
    report::{self, DEFAULT_THRESHOLD, History, Ranking},
    results::RunFolder,
    runtime::Key,
};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    /// For the terminal
    #[default]
    Table,
    /// For scripts
    Json,
    /// For a comment on a pull request
    Markdown,
}

impl Format {
    /// Prints an error as the answer too, since a CI job posts only standard output.
    pub fn show_error(self, error: &Error) {
        let _ = match self {
            Self::Table => Ok(()),
            Self::Json => {
                show(format_args!("{:#}", json!({"passes": false, "error": error.to_string()})))
            }
            Self::Markdown => {
                let lines = String::from_iter(
                    error.to_string().lines().map(|line| format!("\n    {line}")),
                );
                show(format_args!("**The benchmarks could not be compared.**\n{lines}"))
            }
        };
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// One run to rank; an old and a new run to check for regressions; or more, oldest first, for a
    /// history
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// With one run, the key whose values are ranked: work_group_size, variant, backend, device or
    /// a key of the workload [default: work_group_size]
    #[arg(long, value_name = "KEY")]
    by: Option<String>,
    /// Exit with status 1 if a case is slower by more than this, and noise cannot explain it
    /// [default: 5%, or the value given to `run --against`]
    #[arg(long, value_name = "PERCENT", value_parser = share)]
    fail_above: Option<f64>,
    /// How to print the answer
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Parses a percentage. The `%` is required, since 0.05 could mean 5% or 0.05%.
pub fn share(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let percent = percent.filter(|percent| percent.is_finite() && *percent >= 0.0);
    percent.map(|percent| percent / 100.0).ok_or("write a percentage, such as 5%")
}

/// Prints the gate's findings, and returns whether it passes.
pub fn show_gate(old: &RunFolder, new: &RunFolder, threshold: f64, format: Format) -> Result<bool> {
    let findings = report::gate(old, new, threshold)?;
    show(match format {
        Format::Table => findings.text(),
        Format::Json => format!("{:#}", json!(findings)),
        Format::Markdown => findings.markdown(),
    })
    .map(|()| findings.passes)
}

/// Returns whether nothing has regressed. Only two runs are judged.
pub fn main(args: &Args) -> Result<bool> {
    compare(args).inspect_err(|error| args.format.show_error(error))
}

fn compare(args: &Args) -> Result<bool> {
    match (&args.folders[..], &args.by, args.fail_above) {
        ([_], _, Some(_)) => {
            return Err(Error::Input("--fail-above needs an old and a new run".into()));
        }
        ([_, _, ..], Some(_), _) => {
            return Err(Error::Input("--by ranks the cases of one run".into()));
        }
        _ => {}
    }
    if let [only] = &args.folders[..] {
        let run = open_run(only)?;
        let ranking = Ranking::of(&run, args.by.as_deref().unwrap_or(Key::GROUP_SIZE))?;
        return show(match args.format {
            Format::Table => ranking.text(),
            Format::Json => format!("{:#}", ranking.json()),
            Format::Markdown => ranking.markdown(),
        })
        .map(|()| true);
    }
    let runs =
        args.folders.par_iter().map(|own| Ok((own.display().to_string(), RunFolder::open(own)?)));
    let runs = runs.collect::<Result<Vec<_>>>()?;
    if let [(_, old), (_, new)] = &runs[..] {
        let threshold = args.fail_above.unwrap_or_else(|| report::usual_threshold(old, new));
        return show_gate(old, new, threshold, args.format);
    }
    let history = History::of(&runs, args.fail_above.unwrap_or(DEFAULT_THRESHOLD));
    show(match args.format {
        Format::Table => history.text(),
        Format::Json => format!("{:#}", json!(history)),
        Format::Markdown => history.markdown(),
    })
    .map(|()| true)
}
