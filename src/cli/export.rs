use std::{io, path::PathBuf};

use clap::ValueEnum;

use super::{
    open_run,
    out_file::{OutFile, stream},
};
use crate::{Result, error::About, results::Format};

#[derive(clap::Args)]
pub struct Args {
    /// A run folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The format to write
    #[arg(long, default_value = "csv")]
    format: Format,
    /// A file to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn main(args: &Args) -> Result<()> {
    let (run, format) = (open_run(&args.folder)?, args.format);
    let Some(path) = &args.out else {
        return stream(io::stdout().lock(), |out| run.export(format, out)).about("standard output");
    };
    let name = format.to_possible_value().unwrap_or_default();
    let kind = format!("an export in the format {}", name.get_name());
    OutFile::check(path, &kind, |file| format.could_have_written(file))?
        .write(|out| run.export(format, out))
}
