//! CUDA's run-time compiler. It needs no card and no driver.

use std::{
    collections::BTreeMap,
    ffi::{CStr, CString, c_char, c_int},
    ptr,
};

use serde::{Deserialize, Serialize};

use super::{
    listing::driver_version,
    nvrtc_library::{Handle, Nvrtc, check},
};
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

/// Compiles to cubins, which unlike PTX load on a driver that is older than NVRTC.
pub fn compile_all(programs: &[&Program], compute_capability: u32) -> Vec<Result<Compiled>> {
    let all = compiler_threads::compile_all(programs, |one| compile(one, compute_capability, None));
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
    cached.map_or_else(|| compile(program, capability, Some(driver_version()?.0)).inspect(keep), Ok)
}

/// Overflows an ordinary thread's stack on large kernels.
fn compile(
    program: &Program,
    compute_capability: u32,
    driver_major: Option<i32>,
) -> Result<Compiled> {
    type Text = *const c_char;
    type Create =
        unsafe extern "C" fn(*mut Handle, Text, Text, c_int, *const Text, *const Text) -> c_int;
    type AddName = unsafe extern "C" fn(Handle, Text) -> c_int;
    type Compile = unsafe extern "C" fn(Handle, c_int, *const Text) -> c_int;
    type GetName = unsafe extern "C" fn(Handle, Text, *mut Text) -> c_int;
    type Destroy = unsafe extern "C" fn(*mut Handle) -> c_int;

    let nvrtc = Nvrtc::fitting(compute_capability, driver_major)?;
    let c_string =
        |text: String| CString::new(text).map_err(|error| Error::Build(error.to_string()));
    let options = options(program, compute_capability).into_iter().map(c_string);
    let options: Vec<CString> = options.collect::<Result<_>>()?;
    let options = Vec::from_iter(options.iter().map(|option| option.as_ptr()));
    let source = c_string(program.source(Backend::Cuda))?;
    let kernels = program.signature.iter().flat_map(|signature| signature.kernels.clone());
    let kernels: Vec<CString> = kernels.map(c_string).collect::<Result<_>>()?;
    let mut program = ptr::null_mut();
    // SAFETY: the types are those of nvrtc.h. `program` is live until the last call, and owns the
    // symbols until then.
    unsafe {
        let create = nvrtc.function::<Create>("nvrtcCreateProgram")?;
        check(create(&mut program, source.as_ptr(), ptr::null(), 0, ptr::null(), ptr::null()))?;
        let build = || {
            for kernel in &kernels {
                check(nvrtc.function::<AddName>("nvrtcAddNameExpression")?(
                    program,
                    kernel.as_ptr(),
                ))?;
            }
            let compile = nvrtc.function::<Compile>("nvrtcCompileProgram")?;
            if compile(program, options.len() as c_int, options.as_ptr()) != 0 {
                let log = nvrtc.output(program, "ProgramLog")?;
                return Err(Error::Build(
                    String::from_utf8_lossy(&log).trim_end_matches('\0').into(),
                ));
            }
            let get_name = nvrtc.function::<GetName>("nvrtcGetLoweredName")?;
            let symbols = kernels.iter().map(|kernel| {
                let mut symbol = ptr::null();
                check(get_name(program, kernel.as_ptr(), &mut symbol))?;
                let text = |name: &CStr| name.to_string_lossy().into_owned();
                Ok((text(kernel), text(CStr::from_ptr(symbol))))
            });
            Ok(Compiled {
                cubin: nvrtc.output(program, "CUBIN")?,
                symbols: symbols.collect::<Result<_>>()?,
                parameters: parameters(&String::from_utf8_lossy(&nvrtc.output(program, "PTX")?)),
            })
        };
        let outcome = build();
        check(nvrtc.function::<Destroy>("nvrtcDestroyProgram")?(&mut program))?;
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
