use std::{
    io::{self, BufRead},
    path::PathBuf,
};

use super::{compute::single_case, out_file::OutFile, show, standalone::standalone};
use crate::{
    Error, Result,
    config::Override,
    device::{Backend, DeviceInfo, Inventory, Selector},
    runtime::Operation,
};

const SIGNATURE: &str = "Written by fieldbench";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Api {
    Opencl,
    Cuda,
}

#[derive(clap::Args)]
pub struct Args {
    /// A built-in workload (see `fieldbench list`)
    workload: String,
    /// The language to write
    #[arg(long = "for", value_name = "API")]
    api: Api,
    /// Set one of the workload's keys, as in --set leaves=2^20
    #[arg(long, value_name = "KEY=V")]
    set: Vec<Override>,
    /// Choose the kernels for this device of the machine [default: an H100 for CUDA, any GPU for OpenCL]
    #[arg(long, value_name = "SEL")]
    device: Option<Selector>,
    /// A file to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn main(args: &Args) -> Result<()> {
    let (cases, tuning) = single_case(&args.workload, &args.set, true)?;
    let model = match args.api {
        Api::Opencl => DeviceInfo { max_group_size: 1024, ..DeviceInfo::model_plain_gpu() },
        Api::Cuda => DeviceInfo::model_h100(Backend::Cuda),
    };
    let backend = model.id.backend;
    let device = args.device.as_ref().map_or(Ok(model), Inventory::best)?;
    if device.id.backend != backend {
        return Err(Error::Input(format!("`{}` is not a device of {backend}", device.id)));
    }
    let problem: Box<dyn Operation> = cases.workload.problem(&cases.settings)?;
    let plan =
        problem.fitting_plan(&tuning, &device).map_err(|error| Error::Input(error.to_string()))?;
    let about = format!(
        "{} {}, {tuning}, for {}.\n{SIGNATURE} {}, under MIT or Apache-2.0.\n\n{}",
        cases.workload.name(),
        cases.settings,
        device.name,
        env!("CARGO_PKG_VERSION"),
        textwrap::fill(
            format!("{} {}", cases.workload.about().buffers, cases.workload.host_steps())
                .trim_end(),
            96
        ),
    );
    let text = standalone(&about, &problem.layout(), &plan, backend);
    let Some(path) = &args.out else { return show(text.trim_end()) };
    let kind = format!("{} that `emit` wrote", backend.language());
    OutFile::check(path, &kind, |file| is_emitted(file, backend))?
        .write(|out| out.write_all(text.as_bytes()))
}

/// Whether the file starts with our header for that language.
fn is_emitted(file: &mut dyn BufRead, backend: Backend) -> bool {
    let lines = file.lines().map_while(io::Result::ok);
    let header = Vec::from_iter(lines.take_while(|line| line.starts_with("//")));
    let language = format!("// Compile as {}.", backend.language());
    header.get(1).is_some_and(|line| line.starts_with(&format!("// {SIGNATURE} ")))
        && header.iter().any(|line| line.starts_with(&language))
}
