use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use super::create_file;
use crate::{
    Result,
    error::About,
    results::{Format, RunFolder},
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[arg(long, default_value = "csv")]
    format: Format,
    /// A file to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn main(args: &Args) -> Result<()> {
    let run = RunFolder::open(&args.folder)?;
    let (name, out): (_, Box<dyn Write>) = match &args.out {
        None => ("standard output".into(), Box::new(io::stdout().lock())),
        Some(path) => (path.display().to_string(), Box::new(create_file(path)?)),
    };
    let mut out = BufWriter::with_capacity(1 << 16, out);
    run.export(args.format, &mut out).and_then(|()| out.flush()).about(name)
}
