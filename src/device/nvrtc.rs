//! CUDA's run-time compiler. It needs no card and no driver.

use std::{ffi::CString, sync::OnceLock};

use cudarc::nvrtc::{result, sys};

use super::{Backend, Program};
use crate::{Error, Result};

pub(super) fn options(program: &Program, compute_capability: u32) -> Vec<String> {
    let mut options =
        vec!["--std=c++17".into(), format!("--gpu-architecture=sm_{compute_capability}")];
    options.extend(program.max_registers.map(|limit| format!("--maxrregcount={limit}")));
    options
}

/// NVRTC's major and minor version, or an error that says how to get it.
pub fn version() -> Result<(i32, i32)> {
    static VERSION: OnceLock<Option<(i32, i32)>> = OnceLock::new();
    let version = VERSION.get_or_init(|| {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the library is called only if it loads; cudarc would panic otherwise.
        let loaded = unsafe {
            sys::is_culib_present() && sys::nvrtcVersion(&mut major, &mut minor).result().is_ok()
        };
        loaded.then_some((major, minor))
    });
    version.ok_or_else(|| {
        Error::Unsupported(
            "NVRTC (libnvrtc.so.12 or .13) does not load. Install NVIDIA's or conda-forge's \
             `cuda-nvrtc` package, and put its library folder on LD_LIBRARY_PATH."
                .into(),
        )
    })
}

/// Compiles to cubins, which unlike PTX load on a driver that is older than NVRTC.
pub fn compile_all(programs: &[&Program], compute_capability: u32) -> Vec<Result<Vec<u8>>> {
    super::compile_all(programs, |program| compile(program, compute_capability))
}

/// Overflows an ordinary thread's stack on large kernels.
pub(super) fn compile(program: &Program, compute_capability: u32) -> Result<Vec<u8>> {
    version()?;
    let options = options(program, compute_capability);
    let source = CString::new(program.source(Backend::Cuda))
        .map_err(|error| Error::Build(error.to_string()))?;
    let failed = |error: result::NvrtcError| Error::Driver(format!("NVRTC failed with {error}"));
    let program = result::create_program(&source, None).map_err(failed)?;
    // SAFETY: `program` is live until the last call, and `cubin` has the size that NVRTC asked for.
    unsafe {
        let outcome = match result::compile_program(program, &options) {
            Ok(()) => {
                let mut size = 0;
                sys::nvrtcGetCUBINSize(program, &mut size).result().map_err(failed)?;
                let mut cubin = vec![0u8; size];
                sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result().map_err(failed)?;
                Ok(cubin)
            }
            Err(_) => {
                let log = result::get_program_log(program).map_err(failed)?;
                let log = String::from_utf8_lossy(bytemuck::cast_slice(&log));
                Err(Error::Build(log.trim_end_matches('\0').into()))
            }
        };
        result::destroy_program(program).map_err(failed)?;
        outcome
    }
}
