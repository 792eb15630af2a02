//! CUDA's run-time compiler. It needs no card and no driver.

use std::{
    ffi::{CStr, CString},
    sync::OnceLock,
};

use cudarc::nvrtc::{result, sys};

use crate::{
    Error, Result,
    device::{self, Backend, Program},
};

pub(super) fn options(program: &Program, compute_capability: u32) -> Vec<String> {
    let mut options =
        vec!["--std=c++17".into(), format!("--gpu-architecture=sm_{compute_capability}")];
    options.extend(program.max_registers.map(|limit| format!("--maxrregcount={limit}")));
    if program.signature.is_some() {
        // Functions that come from OpenCL name no execution space.
        options.extend(
            ["--device-as-default-execution-space", "--device-int128", "-w"].map(String::from),
        );
    }
    options
}

/// Machine code, and what it calls each kernel of the program's signature.
pub(super) struct Compiled {
    pub cubin: Vec<u8>,
    pub symbols: Vec<String>,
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
    let compiled = device::compile_all(programs, |program| compile(program, compute_capability));
    compiled.into_iter().map(|(outcome, _)| Ok(outcome?.cubin)).collect()
}

/// Overflows an ordinary thread's stack on large kernels.
pub(super) fn compile(program: &Program, compute_capability: u32) -> Result<Compiled> {
    version()?;
    let options = options(program, compute_capability);
    let c_string =
        |text: String| CString::new(text).map_err(|error| Error::Build(error.to_string()));
    let source = c_string(program.source(Backend::Cuda))?;
    let kernels = program.signature.iter().flat_map(|signature| signature.kernels.clone());
    let kernels: Vec<CString> = kernels.map(c_string).collect::<Result<_>>()?;
    let failed = |error: result::NvrtcError| Error::Driver(format!("NVRTC failed with {error}"));
    let program = result::create_program(&source, None).map_err(failed)?;
    // SAFETY: `program` is live until the last call, and owns the symbols until then. `cubin` has
    // the size that NVRTC asked for.
    unsafe {
        let build = || {
            for kernel in &kernels {
                sys::nvrtcAddNameExpression(program, kernel.as_ptr()).result().map_err(failed)?;
            }
            if result::compile_program(program, &options).is_err() {
                let log = result::get_program_log(program).map_err(failed)?;
                let log = String::from_utf8_lossy(bytemuck::cast_slice(&log));
                return Err(Error::Build(log.trim_end_matches('\0').into()));
            }
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program, &mut size).result().map_err(failed)?;
            let mut cubin = vec![0u8; size];
            sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result().map_err(failed)?;
            let symbols = kernels.iter().map(|kernel| {
                let mut symbol = std::ptr::null();
                sys::nvrtcGetLoweredName(program, kernel.as_ptr(), &mut symbol)
                    .result()
                    .map_err(failed)?;
                Ok(CStr::from_ptr(symbol).to_string_lossy().into_owned())
            });
            Ok(Compiled { cubin, symbols: symbols.collect::<Result<_>>()? })
        };
        let outcome = build();
        result::destroy_program(program).map_err(failed)?;
        outcome
    }
}
