//! Writes each OpenCL program that `verify` builds on a GPU to a file in the given folder.

use std::{collections::HashSet, error::Error, fs, path::PathBuf};

use fieldbench::{
    device::{Backend, DeviceInfo, Program},
    workloads::WORKLOADS,
};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("name a folder")?);
    fs::create_dir_all(&folder)?;
    let device = DeviceInfo { max_group_size: 1024, ..DeviceInfo::model_plain_gpu() };
    let mut programs = HashSet::from([
        Program::probes(&device),
        Program::slice(),
        Program::gather(),
        Program::range_check(&[1, 2]),
    ]);
    for check in WORKLOADS.iter().flat_map(|workload| workload.checks(&device)) {
        for tuning in check.tunings.iter().filter(|tuning| tuning.work_group_size.is_none()) {
            programs.extend(check.problem.plan(tuning, &device)?.programs);
        }
    }
    for (index, program) in programs.iter().enumerate() {
        fs::write(
            folder.join(format!("{:.3}{index}.cl", program.family)),
            program.source(Backend::OpenCl),
        )?;
    }
    Ok(())
}
