use std::path::PathBuf;

use super::tell;
use crate::{Result, results::merge, words::counted};

#[derive(clap::Args)]
pub struct Args {
    /// The run folder of each shard
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// A new or empty folder for the whole run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn main(args: &Args) -> Result<()> {
    let (cases, failed) = merge(&args.folders, &args.out)?;
    tell(format_args!(
        "Merged {}, of which {failed} failed. Results: {}",
        counted(cases, "case"),
        args.out.display()
    ));
    Ok(())
}
