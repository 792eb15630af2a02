//! CUDA's run-time compiler. It needs no card and no driver.

use std::{
    collections::BTreeMap,
    ffi::{CStr, CString},
    sync::OnceLock,
};

use cudarc::nvrtc::{result, sys};
use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    device::{Backend, DeviceInfo, Program, cache, compiler_threads},
};

fn options(program: &Program, compute_capability: u32) -> Vec<String> {
    let mut options = vec![format!("--gpu-architecture=sm_{compute_capability}")];
    // NVRTC refuses an option that is given twice with different values.
    if !program.options.iter().any(|option| option.trim_start_matches('-').starts_with("std")) {
        options.insert(0, "--std=c++17".into());
    }
    options.extend(program.options.iter().cloned());
    options.extend(program.max_registers.map(|limit| format!("--maxrregcount={limit}")));
    if program.signature.is_some() {
        // Functions that come from OpenCL name no execution space.
        options.extend(
            ["--device-as-default-execution-space", "--device-int128", "-w"].map(String::from),
        );
    }
    options
}

/// A program's machine code, and what a launch must know of its kernels.
#[derive(Debug, Serialize, Deserialize)]
pub struct Compiled {
    /// The machine code.
    #[serde(skip)]
    pub cubin: Vec<u8>,
    /// What the machine code calls each kernel of the program's signature.
    pub symbols: BTreeMap<String, String>,
    /// The size in bytes of each parameter of each kernel, by its name in the machine code.
    pub parameters: BTreeMap<String, Vec<usize>>,
}

/// Reads the `.entry` directives of PTX, since drivers before 12.4 cannot tell a kernel's parameters.
/// A parameter reads `.param .u64 name`, or `.param .align 4 .b8 name[12]` for a structure.
fn parameters(ptx: &str) -> BTreeMap<String, Vec<usize>> {
    let bytes = |parameter: &str| {
        let bits = |word: &str| word.strip_prefix('.')?.get(1..)?.parse::<usize>().ok();
        let length = parameter.split(['[', ']']).nth(1).and_then(|length| length.parse().ok());
        Some(parameter.split_whitespace().find_map(bits)? / 8 * length.unwrap_or(1))
    };
    let entries = ptx.split(".entry ").skip(1).filter_map(|entry| {
        let (name, list) = entry.split_once(')')?.0.split_once('(')?;
        Some((name.trim().into(), list.split(',').filter_map(bytes).collect()))
    });
    entries.collect()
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
pub fn compile_all(programs: &[&Program], compute_capability: u32) -> Vec<Result<Compiled>> {
    let all = compiler_threads::compile_all(programs, |one| compile(one, compute_capability));
    all.into_iter().map(|(outcome, _)| outcome).collect()
}

/// An entry of the cache holds a line of JSON, and then the cubin.
pub(super) fn compile_cached(program: &Program, card: &DeviceInfo) -> Result<Compiled> {
    let capability = card.compute_capability.unwrap_or_default();
    let (source, options) = (program.source(Backend::Cuda), options(program, capability));
    let entry = cache::Entry::new(&[&source, &options.join(" "), &card.driver, "parameters"]);
    let cached = entry.read().and_then(|bytes| {
        let (line, cubin) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')? + 1);
        Some(Compiled { cubin: cubin.to_vec(), ..serde_json::from_slice(line).ok()? })
    });
    let keep = |new: &Compiled| {
        if let Ok(line) = serde_json::to_vec(new) {
            entry.write(&[&line[..], b"\n", &new.cubin].concat());
        }
    };
    cached.map_or_else(|| compile(program, capability).inspect(keep), Ok)
}

/// Overflows an ordinary thread's stack on large kernels.
fn compile(program: &Program, compute_capability: u32) -> Result<Compiled> {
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
                let text = |name: &CStr| name.to_string_lossy().into_owned();
                Ok((text(kernel), text(CStr::from_ptr(symbol))))
            });
            let ptx = result::get_ptx(program).map_err(failed)?;
            let parameters = parameters(&String::from_utf8_lossy(bytemuck::cast_slice(&ptx)));
            Ok(Compiled { cubin, symbols: symbols.collect::<Result<_>>()?, parameters })
        };
        let outcome = build();
        result::destroy_program(program).map_err(failed)?;
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_of_each_parameter_is_found() {
        let source = "struct Three { int a[3]; };
            extern \"C\" __global__ void none() {}
            extern \"C\" __global__ void all(float *p, char c, short s, float f, double d, Three t) {}";
        let compiled = compile_all(&[&Program::verbatim(source)], 90).remove(0).unwrap();
        let expected = [("all".into(), vec![8, 1, 2, 4, 8, 12]), ("none".into(), vec![])];
        assert_eq!(compiled.parameters, BTreeMap::from(expected));
    }
}
