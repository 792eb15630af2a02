use std::{
    fs::File,
    io::{self, BufReader, BufWriter, Write},
    path::{Path, PathBuf},
};

use super::matrix::warn_of_unused_keys;
use crate::{
    Engine, Error, Result,
    case::{Job, Records},
    config::{Bench, Config, Handle, Override, ProblemCases},
    error::About,
    runtime::Tuning,
};

#[derive(clap::Args)]
pub struct Args {
    workload: String,
    /// One record a line [default: standard input]
    file: Option<PathBuf>,
    /// opencl, cuda, opencl:N, cuda:N or cpu, or several as one, such as cuda:0+cuda:1 [default: the
    /// first there is of a CUDA card, an OpenCL device and cpu, or cpu where no device can be faster]
    #[arg(long, value_name = "SEL")]
    device: Option<String>,
    /// Choose a key's value
    #[arg(long, value_name = "KEY=V")]
    set: Vec<Override>,
}

/// The one case that the overrides make of the workload's defaults.
pub fn single_case(
    workload: &str,
    sets: &[Override],
    takes_sizes: bool,
) -> Result<(ProblemCases, Tuning)> {
    let bench = Bench::with_defaults(Handle::named(workload).map_err(Error::Input)?);
    for set in sets {
        let is_size = bench.axes.iter().any(|(key, _)| key.name == set.key && key.from_input);
        let refusal = match () {
            () if is_size && !takes_sizes => "`compute` takes that from its input",
            () if set.values.len() > 1 => "this command takes one value for each key",
            () if set.key == "workload" => "the workload is the first argument",
            () => continue,
        };
        return Err(Error::Input(format!("{set}: {refusal}")));
    }
    let mut config = Config { benches: vec![bench], ..Config::default() };
    config.apply(sets)?;
    let mut problems = config.problems()?;
    warn_of_unused_keys(&config, &problems);
    let mut problem = problems.swap_remove(0);
    // The default is left out, so that `fixnum` can tell that it may take the width from the input.
    if workload == "fixnum" && !takes_sizes && sets.iter().all(|set| set.key != "bits") {
        problem.settings.0.retain(|(key, _)| key != "bits");
    }
    let tuning = problem.spaces[0].tuning(0);
    Ok((problem, tuning))
}

pub fn main(args: &Args) -> Result<()> {
    let (problem, tuning) = single_case(&args.workload, &args.set, false)?;
    let records = match args.file.as_deref().filter(|&path| path != Path::new("-")) {
        None => Records::new("standard input", io::stdin().lock()),
        Some(path) => {
            let file = File::open(path).about(path.display())?;
            Records::new(path.display().to_string(), BufReader::new(file))
        }
    };
    let engine = match &args.device {
        Some(device) => Engine::open(device),
        None if tuning.is_default() && problem.workload.computes_on_host(&problem.settings) => {
            Engine::open("cpu")
        }
        None => Engine::best(),
    };
    let engine = &engine?.with_tuning(tuning);
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let settings = &problem.settings;
    problem.workload.compute(Job { engine, settings, records, out: &mut out })?;
    out.flush().about("standard output")
}
