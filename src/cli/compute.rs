use std::{
    fs::File,
    io::{self, BufReader, BufWriter, Write},
    path::{Path, PathBuf},
};

use crate::{
    Engine, Error, Result,
    config::{Bench, Config, Override, find_workload},
    device::{Inventory, Selector},
    error::About,
    workloads::{Job, Records},
};

#[derive(clap::Args)]
pub struct Args {
    workload: String,
    /// One record a line [default: standard input]
    file: Option<PathBuf>,
    /// opencl, cuda, opencl:N, cuda:N or cpu [default: the first there is of a CUDA card, an
    /// OpenCL device and cpu]
    #[arg(long, value_name = "SEL")]
    device: Option<Selector>,
    /// Choose a key's value
    #[arg(long, value_name = "KEY=V")]
    set: Vec<Override>,
}

pub fn main(args: &Args) -> Result<()> {
    let workload = find_workload(&args.workload).map_err(Error::Input)?;
    let bench = Bench::with_defaults(workload);
    for set in &args.set {
        let is_size = bench.axes.iter().any(|(key, _)| key.name == set.key && key.from_input);
        let refusal = match () {
            () if is_size => "`compute` takes that from its input",
            () if set.values.len() > 1 => "`compute` takes one value for each key",
            () if set.key == "workload" => "the workload is the first argument",
            () => continue,
        };
        return Err(Error::Input(format!("{set}: {refusal}")));
    }
    let mut config = Config { benches: vec![bench], ..Config::default() };
    config.apply(&args.set)?;
    let problem = config.problems()?.swap_remove(0);

    let records = match args.file.as_deref().filter(|&path| path != Path::new("-")) {
        None => Records::new("standard input", io::stdin().lock()),
        Some(path) => {
            let file = File::open(path).about(path.display())?;
            Records::new(path.display().to_string(), BufReader::new(file))
        }
    };
    let engine = &mut Engine::on(Inventory::best(&args.device.unwrap_or(Selector::All))?)?;
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let (settings, tuning) = (&problem.settings, &problem.tunings[0]);
    workload.compute(Job { engine, settings, tuning, records, out: &mut out })?;
    out.flush().about("standard output")
}
