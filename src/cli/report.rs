use std::path::PathBuf;

use rayon::prelude::*;

use super::{open_run, out_file::OutFile, tell};
use crate::{
    Result,
    report::{html_report, is_html_report},
};

#[derive(clap::Args)]
pub struct Args {
    /// Run folders, oldest first. With two, the report compares them; with more, it shows trends
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// The file to write [default: report.html in the first folder]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn main(args: &Args) -> Result<()> {
    let runs =
        args.folders.par_iter().map(|folder| Ok((folder.display().to_string(), open_run(folder)?)));
    let page = html_report(&runs.collect::<Result<Vec<_>>>()?);
    let path = args.out.clone().unwrap_or_else(|| args.folders[0].join("report.html"));
    OutFile::check(&path, "a fieldbench report", is_html_report)?
        .write(|out| out.write_all(page.as_bytes()))?;
    tell(format_args!("Wrote {}", path.display()));
    Ok(())
}
