//! Finds an NVRTC whose machine code suits both the card and the driver.

use std::{
    collections::BTreeMap,
    ffi::{c_char, c_int},
    path::{Path, PathBuf},
    sync::Arc,
};

use libloading::{Library, Symbol};
use parking_lot::Mutex;

use crate::{Error, Result};

const FILE_NAMES: [&str; 3] = ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"];

/// Where NVIDIA's wheels of NVRTC 13 and 12 put it, within a Python's packages.
const WHEEL_FOLDERS: [&str; 2] = ["nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"];

/// Earlier versions lack options that the kernels need.
const OLDEST_MAJOR: i32 = 12;

/// A loaded NVRTC. cudarc's loader would take the first that it finds, for every card.
pub struct Nvrtc {
    library: Library,
    /// NVRTC opens this by its bare name, which outside the library path works only if it is loaded already.
    _builtins: Option<Library>,
    pub version: (i32, i32),
    compute_capabilities: Vec<c_int>,
}

impl Nvrtc {
    /// Machine code loads on any driver of NVRTC's major version or a later one. Without a driver's
    /// version, only the card counts.
    pub fn fitting(compute_capability: u32, driver_major: Option<i32>) -> Result<Arc<Self>> {
        static LOADED: Mutex<BTreeMap<PathBuf, Option<Arc<Nvrtc>>>> = Mutex::new(BTreeMap::new());
        let (mut loaded, mut unfit) = (LOADED.lock(), Vec::new());
        for path in candidates() {
            let Some(nvrtc) = loaded.entry(path).or_insert_with_key(Self::load) else { continue };
            let (major, minor) = nvrtc.version;
            let fault = match () {
                () if major < OLDEST_MAJOR => "is too old".into(),
                () if !nvrtc.compute_capabilities.contains(&(compute_capability as c_int)) => {
                    format!("does not compile for sm_{compute_capability}")
                }
                () if driver_major.is_some_and(|driver| driver < major) => {
                    format!("needs a driver for CUDA {major}")
                }
                () => return Ok(nvrtc.clone()),
            };
            let fault = format!("NVRTC {major}.{minor} {fault}. ");
            if !unfit.contains(&fault) {
                unfit.push(fault);
            }
        }
        if unfit.is_empty() {
            unfit.push("NVRTC (libnvrtc.so.12 or .13) does not load. ".into());
        }
        Err(Error::Unsupported(unfit.concat() + &advice(compute_capability, driver_major)))
    }

    fn load(path: &PathBuf) -> Option<Arc<Self>> {
        type One = unsafe extern "C" fn(*mut c_int) -> c_int;
        type Two = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: the types are those of nvrtc.h, and the list has the length that NVRTC asked for.
        unsafe {
            let library = Library::new(path).ok()?;
            library.get::<Two>("nvrtcVersion").ok()?(&mut major, &mut minor);
            library.get::<One>("nvrtcGetNumSupportedArchs").ok()?(&mut count);
            let mut compute_capabilities = vec![0; usize::try_from(count).ok()?];
            library.get::<One>("nvrtcGetSupportedArchs").ok()?(compute_capabilities.as_mut_ptr());
            let builtins = path.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}"));
            let (_builtins, version) = (Library::new(&builtins).ok(), (major, minor));
            Some(Arc::new(Self { library, _builtins, version, compute_capabilities }))
        }
    }

    /// # Safety
    /// `F` must be the function's type in nvrtc.h.
    pub unsafe fn function<F>(&self, name: &str) -> Result<Symbol<'_, F>> {
        // SAFETY: the caller vouches for the type.
        unsafe { self.library.get(name) }.map_err(|_| Error::Driver(format!("NVRTC lacks {name}")))
    }

    /// Reads one of a program's outputs: `CUBIN`, `PTX` or `ProgramLog`.
    ///
    /// # Safety
    /// `program` must be a live program of this library.
    pub unsafe fn output(&self, program: Handle, what: &str) -> Result<Vec<u8>> {
        type Size = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
        type Get = unsafe extern "C" fn(Handle, *mut c_char) -> c_int;
        let mut size = 0;
        // SAFETY: the three outputs have functions of these types, and `bytes` has the size asked for.
        unsafe {
            check(self.function::<Size>(&format!("nvrtcGet{what}Size"))?(program, &mut size))?;
            let mut bytes = vec![0u8; size];
            let get = self.function::<Get>(&format!("nvrtcGet{what}"))?;
            check(get(program, bytes.as_mut_ptr().cast())).map(|()| bytes)
        }
    }
}

/// An `nvrtcProgram`.
pub type Handle = *mut std::ffi::c_void;

pub fn check(status: c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(Error::Driver(format!("NVRTC failed with status {status}"))),
    }
}

/// The newest major version comes first. The dynamic loader stops at the first file of a name, so
/// each folder of its path is tried by itself.
fn candidates() -> Vec<PathBuf> {
    let path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let mut folders = Vec::from_iter(std::env::split_paths(&path));
    folders.extend(std::env::current_exe().iter().flat_map(|program| wheel_folders(program)));
    let places = |name: &str| {
        let files = folders.iter().map(|folder| folder.join(name));
        Vec::from_iter(files.filter(|file| file.is_file()).chain([name.into()]))
    };
    FILE_NAMES.into_iter().flat_map(places).collect()
}

/// pip puts a program in `PREFIX/bin`, and NVIDIA's wheels in `PREFIX/lib/python3.N/site-packages`.
fn wheel_folders(program: &Path) -> Vec<PathBuf> {
    let prefix = program.parent().filter(|folder| folder.ends_with("bin")).and_then(Path::parent);
    let pythons = prefix.into_iter().flat_map(|prefix| prefix.join("lib").read_dir()).flatten();
    let pythons = pythons
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("python3"));
    let packages = pythons.map(|python| python.path().join("site-packages"));
    let mut folders =
        Vec::from_iter(packages.flat_map(|own| WHEEL_FOLDERS.map(|name| own.join(name))));
    folders.sort();
    folders
}

fn advice(compute_capability: u32, driver_major: Option<i32>) -> String {
    // NVRTC 13 dropped the cards before Turing, and 12.9 knows all from Maxwell to Blackwell.
    let (version, wheel) = match (compute_capability, driver_major) {
        (..50, _) => return "No NVRTC from 12 on takes this card, so use OpenCL.".into(),
        (_, Some(..OLDEST_MAJOR)) => return "Install a driver for CUDA 12 or later.".into(),
        (..75, _) | (_, Some(12)) => ("12.9", "nvidia-cuda-nvrtc-cu12"),
        _ => ("13", "nvidia-cuda-nvrtc"),
    };
    format!(
        "Install version {version} of NVIDIA's or conda-forge's `cuda-nvrtc` package, and put its \
         library folder on LD_LIBRARY_PATH. If pip installed fieldbench, `pip install {wheel}` is enough."
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wheels_are_looked_for_only_in_the_environment_of_an_installed_program() {
        let prefix = tempfile::tempdir().unwrap();
        let within = |path| prefix.path().join(path);
        for folder in ["lib/python3.12", "lib/pkgconfig"] {
            std::fs::create_dir_all(within(folder)).unwrap();
        }
        let expected = [
            "lib/python3.12/site-packages/nvidia/cu13/lib",
            "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib",
        ];
        assert_eq!(wheel_folders(&within("bin/fieldbench")), expected.map(within));
        assert!(wheel_folders(&within("debug/fieldbench")).is_empty());
    }
}
