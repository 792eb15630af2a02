//! Finds an NVRTC whose machine code suits both the card and the driver.

use std::{
    collections::BTreeMap,
    ffi::{c_char, c_int},
    path::PathBuf,
    sync::Arc,
};

use libloading::{Library, Symbol};
use parking_lot::Mutex;

use crate::{Error, Result};

const FILE_NAMES: [&str; 3] = ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"];

/// Earlier versions lack options that the kernels need.
const OLDEST_MAJOR: i32 = 12;

/// A loaded NVRTC. cudarc's loader would take the first that it finds, for every card.
pub struct Nvrtc {
    library: Library,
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
            Some(Arc::new(Self { library, version: (major, minor), compute_capabilities }))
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
    let places = |name: &str| {
        let files = std::env::split_paths(&path).map(|folder| folder.join(name));
        Vec::from_iter(files.filter(|file| file.is_file()).chain([name.into()]))
    };
    FILE_NAMES.into_iter().flat_map(places).collect()
}

fn advice(compute_capability: u32, driver_major: Option<i32>) -> String {
    // NVRTC 13 dropped the cards before Turing, and 12.9 knows all from Maxwell to Blackwell.
    let version = match (compute_capability, driver_major) {
        (..50, _) => return "No NVRTC from 12 on takes this card, so use OpenCL.".into(),
        (_, Some(..OLDEST_MAJOR)) => return "Install a driver for CUDA 12 or later.".into(),
        (..75, _) | (_, Some(12)) => "12.9",
        _ => "13",
    };
    format!(
        "Install version {version} of NVIDIA's or conda-forge's `cuda-nvrtc` package, and put its \
         library folder on LD_LIBRARY_PATH."
    )
}
