//! What the worker needs of a problem to check its runs.

use super::{
    open_device::OpenDevice,
    protocol::{Failure, Run, Verdict},
    regions::Regions,
    subject::{Running, Subject},
};
use crate::{
    Error, Result,
    case::Problem,
    device::{Backend, DeviceInfo, host},
    runtime::Plan,
};

/// What the last case leaves that the next one can use.
#[derive(Clone, Copy, PartialEq)]
pub enum Reuse {
    Everything,
    /// The checker stays, and the device needs its inputs anew.
    HostData,
    Nothing,
}

/// Holds a problem's inputs and its right answer on the host.
pub trait Checker {
    fn problem(&self) -> &dyn Problem;

    fn inputs(&self) -> Vec<&[u8]>;

    /// Moves on to another case of the problem.
    fn take_case(&mut self, run: &Run) -> Result<Reuse>;

    fn regions(&self, plan: &Plan, device: &DeviceInfo) -> Regions {
        Regions::of_plan(plan, &self.problem().layout(), device)
    }

    /// Runs the case untimed, and checks it on the host.
    fn check(
        &mut self,
        subject: &mut dyn Subject,
        running: Running<'_>,
    ) -> Result<Verdict, Failure>;

    /// Completes a verdict of `check` that rests on a sample. `agreed` holds the fingerprints of earlier
    /// cases. Afterwards the device may no longer hold the inputs.
    fn check_sampled(
        &self,
        _device: &mut OpenDevice,
        _agreed: Option<&[u64]>,
        verdict: Verdict,
        _: Running<'_>,
    ) -> Result<Verdict, Failure> {
        Ok(verdict)
    }

    /// Checks a later run, whose outputs with these numbers differ from those that `check` passed.
    fn check_again(
        &mut self,
        subject: &mut dyn Subject,
        differing: &[usize],
        poison: u8,
        running: Running<'_>,
    ) -> Result<(), Failure>;

    /// Fails if any run of the subject has written where it must not.
    fn check_stray_writes(&mut self, subject: &mut dyn Subject) -> Result<(), Failure> {
        subject.stray_write()?.map_or(Ok(()), |note| Err(Failure::wrong(note)))
    }
}

/// The failure of a run after one that was right.
pub fn nondeterministic(note: &str) -> Failure {
    Failure::wrong(format!("its output changes from run to run: {note}"))
}

/// The host holds the inputs, the output and the reference, and a processor's own copies too.
pub fn check_host_memory(problem: &dyn Problem, device: &DeviceInfo) -> Result<()> {
    let layout = problem.layout();
    let (data, output) = (layout.data_bytes().iter().sum::<u64>(), layout.output_bytes());
    let own = match device.id.backend {
        Backend::Cpu => output,
        _ if device.is_processor => data,
        _ => 0,
    };
    let needed = data + output + own;
    // A tenth is left for the drivers and the system.
    let usable = host().memory_bytes / 10 * 9;
    match needed > usable {
        true => Err(Error::Unsupported(format!(
            "needs {} MiB of host memory, and the machine has {} to spare",
            needed >> 20,
            usable >> 20
        ))),
        false => Ok(()),
    }
}
