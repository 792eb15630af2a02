use super::{progress::Progress, select_devices, show, tell};
use crate::{
    Engine, Error, Result,
    case::Workload,
    config::find_workload,
    device::{Inventory, Selector},
    measure::{Cause, build_ahead, verify},
    workloads,
};

#[derive(clap::Args)]
pub struct Args {
    /// The workloads to check [default: all]
    workloads: Vec<String>,
    /// The devices to use: all, cuda, opencl, cuda:N, opencl:N or cpu. Join some with + to split
    /// the work among them, as in cuda:0+cuda:1
    #[arg(long, value_name = "SEL", default_value = "all", value_delimiter = ',')]
    device: Vec<Selector>,
    /// Run only the checks whose name contains this text
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
}

/// Returns whether some check ran and none failed.
pub fn main(args: &Args) -> Result<bool> {
    let named = args.workloads.iter().map(|name| find_workload(name).map_err(Error::Input));
    let named: Vec<&dyn Workload> = named.collect::<Result<_>>()?;
    let workloads = if named.is_empty() { workloads::all().collect() } else { named };
    let devices = select_devices(&Inventory::list(&args.device), &args.device)?;

    let (mut all_passed, mut all_failed) = (0, 0);
    for device in devices {
        let engine = Engine::on(device.clone())?;
        for workload in &workloads {
            let mut checks = workload.checks(&device);
            checks.retain(|check| check.name.contains(&args.only));
            if checks.is_empty() {
                continue;
            }
            let label = format!("{} on {} ({})", workload.name(), device.id, device.name);
            let progress = Progress::new(checks.len());
            build_ahead(&engine, &checks);
            let (mut passed, mut skipped, mut failed) = (0, 0, 0);
            for (done, check) in checks.iter().enumerate() {
                progress.reach(done as f64);
                for (tuning, outcome) in verify(&engine, check) {
                    let Err(failure) = outcome else {
                        passed += 1;
                        continue;
                    };
                    if failure.cause == Cause::Machine {
                        return Err(failure.into_machine_error());
                    }
                    *(if failure.status.is_failure() { &mut failed } else { &mut skipped }) += 1;
                    let (status, name) = (failure.status, &check.name);
                    progress.tell(format!("{status}: {label}: {name}, {tuning}: {}", failure.note));
                }
            }
            drop(progress);
            show(format_args!("{label}: {passed} passed, {skipped} skipped, {failed} failed"))?;
            (all_passed, all_failed) = (all_passed + passed, all_failed + failed);
        }
    }
    if all_passed + all_failed == 0 {
        tell("No check ran.");
    }
    Ok(all_passed > 0 && all_failed == 0)
}
