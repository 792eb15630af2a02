use std::{io::Write, path::PathBuf};

use rayon::prelude::*;

use super::{create_file, tell};
use crate::{Result, error::About, report::html_report, results::RunFolder};

#[derive(clap::Args)]
pub struct Args {
    /// Run folders, which the report sets side by side
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// The file to write [default: report.html in the first folder]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn main(args: &Args) -> Result<()> {
    let runs = args
        .folders
        .par_iter()
        .map(|folder| Ok((folder.display().to_string(), RunFolder::open(folder)?)));
    let page = html_report(&runs.collect::<Result<Vec<_>>>()?);
    let path = args.out.clone().unwrap_or_else(|| args.folders[0].join("report.html"));
    create_file(&path)?.write_all(page.as_bytes()).about(path.display())?;
    tell(format_args!("Wrote {}", path.display()));
    Ok(())
}
