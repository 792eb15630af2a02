//! The programs that a device has built, and their kernels.

use std::{collections::HashMap, sync::Arc, time::Duration};

use indexmap::IndexSet;
use parking_lot::Mutex;

use crate::{
    Error, Result,
    device::{Device, Kernel, Module, Program},
};

/// When the cache has more programs than this, it is cleared before the next build. Plans keep the
/// kernels that they hold.
const MAX_PROGRAMS: usize = 256;

#[derive(Default)]
pub struct Programs {
    built: Mutex<HashMap<Program, Arc<Built>>>,
    /// Held during a build, so that threads that need one program do not all compile it.
    compiler: Mutex<()>,
}

pub struct Built {
    /// The error is the compiler's log.
    module: Result<Module, String>,
    /// The time that compiling took, or loading the program from the cache on disk.
    pub time: Duration,
    kernels: Mutex<HashMap<String, Kernel>>,
}

impl Programs {
    /// Returns these programs, and compiles those that are new in parallel. A compile error is
    /// kept, and is returned when a kernel of that program is requested.
    pub fn get(&self, device: &Device, programs: &[&Program]) -> Result<Vec<Arc<Built>>> {
        let known = |built: &HashMap<Program, Arc<Built>>| {
            Option::from_iter(programs.iter().map(|&program| built.get(program).cloned()))
        };
        if let Some(all) = known(&self.built.lock()) {
            return Ok(all);
        }
        let _only_build = self.compiler.lock();
        let mut built = self.built.lock();
        if built.len() > MAX_PROGRAMS {
            built.clear();
        }
        let new = programs.iter().copied().filter(|&program| !built.contains_key(program));
        let new = Vec::from_iter(IndexSet::<_>::from_iter(new));
        drop(built);
        for (&program, (outcome, time)) in new.iter().zip(device.build(&new)) {
            let module = match outcome {
                Err(Error::Build(log)) => Err(log),
                outcome => Ok(outcome?),
            };
            let built = Built { module, time, kernels: Mutex::default() };
            self.built.lock().insert(program.clone(), built.into());
        }
        Ok(known(&self.built.lock()).expect("only a build forgets programs"))
    }
}

impl Built {
    pub fn kernel(&self, device: &Device, name: &str) -> Result<Kernel> {
        let mut kernels = self.kernels.lock();
        if let Some(kernel) = kernels.get(name) {
            return Ok(kernel.clone());
        }
        let kernel = device.kernel(self.module.as_ref().map_err(|log| build_error(log))?, name)?;
        Ok(kernels.entry(name.into()).or_insert(kernel).clone())
    }
}

/// NVIDIA's compilers refuse a kernel whose local arrays are too large for the card. That is a limit
/// of the device, as it is for a local argument.
fn build_error(log: &str) -> Error {
    match log.lines().find(|line| line.contains("uses too much shared data")) {
        Some(line) => {
            Error::Unsupported(format!("needs more local memory than the device has: {line}"))
        }
        None => Error::Build(log.into()),
    }
}
