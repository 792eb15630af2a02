use std::{
    ffi::{CString, c_void},
    time::Duration,
};

use cudarc::driver::{
    DriverError,
    result::{self, ctx, device, event, module, primary_ctx, stream},
    sys::{self, CUdevice_attribute as Attribute, CUresult},
};

use super::{
    Backend, Call, CallArg, Device, DeviceId, DeviceInfo, Program, cache, compile_all,
    inventory::Missing, nvrtc,
};
use crate::{Error, Result};

/// The resolution that the driver's manual gives for event times.
const EVENT_RESOLUTION_NS: u64 = 500;

/// The number of cards, or why there are none.
fn card_count() -> Result<usize, String> {
    // SAFETY: this only tries to load the library, without which cudarc would panic.
    if !unsafe { sys::is_culib_present() } {
        return Err("libcuda.so.1 does not load. CUDA needs an NVIDIA card and its driver.".into());
    }
    match result::init().and_then(|()| device::get_count()) {
        Ok(count) if count > 0 => Ok(count as usize),
        Ok(_) => Err("NVIDIA's driver sees no card.".into()),
        Err(error) => Err(format!("NVIDIA's driver sees no card ({:?}).", error.0)),
    }
}

pub fn sees_a_card() -> bool {
    card_count().is_ok()
}

pub fn devices() -> Result<Vec<DeviceInfo>, Missing> {
    let missing =
        |advice: String, unexpected| Missing { backend: Backend::Cuda, advice, unexpected };
    let count = card_count().map_err(|advice| missing(advice, false))?;
    let devices: Result<_> = (0..count).map(describe).collect();
    devices.map_err(|error| missing(error.to_string(), true))
}

fn describe(index: usize) -> Result<DeviceInfo> {
    let (nvrtc_major, nvrtc_minor) = nvrtc::version()?;
    let card = device::get(index as i32)?;
    // SAFETY: `card` came from the driver.
    let attribute = |which| unsafe { device::get_attribute(card, which) }.map(|value| value as u32);
    let mut version = 0;
    // SAFETY: as above, and `version` is writable.
    let memory_bytes = unsafe {
        sys::cuDriverGetVersion(&mut version).result()?;
        device::total_mem(card)? as u64
    };
    let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    Ok(DeviceInfo {
        id: DeviceId { backend: Backend::Cuda, index },
        name: device::get_name(card)?,
        driver: format!(
            "CUDA {}.{}, NVRTC {nvrtc_major}.{nvrtc_minor}",
            version / 1000,
            version % 1000 / 10
        ),
        is_processor: false,
        compute_units: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        max_group_size: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        memory_bytes,
        max_buffer_bytes: memory_bytes,
        local_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?.into(),
        vector_lanes: 1,
        compute_capability: Some(10 * major + minor),
        timer_resolution_ns: EVENT_RESOLUTION_NS,
    })
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY | CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => {
                Self::Unsupported(format!("the driver refuses it ({:?})", error.0))
            }
            code => Self::Driver(format!("CUDA failed with {code:?}")),
        }
    }
}

type ElapsedTime = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> CUresult;

/// Every handle comes from the driver, belongs to `context`, and lives until `drop`. Each method
/// makes the context current first. The `unsafe` blocks below rest on that.
pub struct Cuda {
    card: sys::CUdevice,
    context: sys::CUcontext,
    start: sys::CUevent,
    end: sys::CUevent,
    /// cudarc would call `cuEventElapsedTime_v2`, which drivers before 12.8 lack.
    elapsed_time: ElapsedTime,
    modules: Vec<sys::CUmodule>,
    kernels: Vec<sys::CUfunction>,
    buffers: Vec<sys::CUdeviceptr>,
    info: DeviceInfo,
}

// SAFETY: the driver's handles are not tied to a thread.
unsafe impl Send for Cuda {}

impl Cuda {
    pub fn open(info: &DeviceInfo) -> Result<Self> {
        card_count().map_err(Error::Input)?;
        let card = device::get(info.id.index as i32)?;
        // SAFETY: `card` came from the driver, and the symbol has the signature of `ElapsedTime`.
        let (context, elapsed_time) = unsafe {
            let symbol = sys::culib().get::<ElapsedTime>(b"cuEventElapsedTime\0");
            let elapsed_time = *symbol.map_err(|error| Error::Driver(error.to_string()))?;
            let context = primary_ctx::retain(card)?;
            ctx::set_current(context)?;
            (context, elapsed_time)
        };
        Ok(Self {
            card,
            context,
            start: event::create(sys::CUevent_flags::CU_EVENT_DEFAULT)?,
            end: event::create(sys::CUevent_flags::CU_EVENT_DEFAULT)?,
            elapsed_time,
            modules: Vec::new(),
            kernels: Vec::new(),
            buffers: Vec::new(),
            info: describe(info.id.index)?,
        })
    }

    fn enter(&self) -> Result<()> {
        Ok(unsafe { ctx::set_current(self.context) }?)
    }

    fn launch(&self, call: &Call) -> Result<()> {
        let mut values: Vec<u64> = (call.args.iter())
            .map(|arg| match *arg {
                CallArg::Buffer(buffer) => self.buffers[buffer],
                CallArg::Word(value) => value,
            })
            .collect();
        let mut pointers: Vec<*mut c_void> =
            values.iter_mut().map(|value| std::ptr::from_mut(value).cast()).collect();
        let (grid, block) = ((call.groups, 1, 1), (call.group_size, 1, 1));
        let kernel = self.kernels[call.kernel];
        Ok(unsafe { result::launch_kernel(kernel, grid, block, 0, stream::null(), &mut pointers) }?)
    }
}

fn cubin(program: &Program, card: &DeviceInfo) -> Result<Vec<u8>> {
    let capability = card.compute_capability.unwrap_or_default();
    let (source, options) = (program.source(Backend::Cuda), nvrtc::options(program, capability));
    let entry = cache::Entry::new(&[&source, &options.join(" "), &card.driver]);
    let compile = || nvrtc::compile(program, capability);
    entry.read().map_or_else(|| compile().inspect(|cubin| entry.write(cubin)), Ok)
}

impl Device for Cuda {
    fn build(&mut self, programs: &[&Program]) -> Vec<Result<usize>> {
        let info = &self.info;
        let cubins = compile_all(programs, |program| cubin(program, info));
        let loaded = cubins.into_iter().map(|cubin| {
            self.enter()?;
            self.modules.push(unsafe { module::load_data(cubin?.as_ptr().cast()) }?);
            Ok(self.modules.len() - 1)
        });
        loaded.collect()
    }

    fn kernel(&mut self, program: usize, name: &str) -> Result<usize> {
        let name = CString::new(name).map_err(|error| Error::Build(error.to_string()))?;
        self.enter()?;
        self.kernels.push(unsafe { module::get_function(self.modules[program], name) }?);
        Ok(self.kernels.len() - 1)
    }

    fn allocate(&mut self, keep: usize, sizes: &[usize]) -> Result<()> {
        self.enter()?;
        for buffer in self.buffers.split_off(keep) {
            unsafe { result::free_sync(buffer) }?;
        }
        for &size in sizes {
            self.buffers.push(unsafe { result::malloc_sync(size) }?);
        }
        Ok(())
    }

    fn write(&mut self, buffer: usize, bytes: &[u8]) -> Result<()> {
        self.enter()?;
        Ok(unsafe { result::memcpy_htod_sync(self.buffers[buffer], bytes) }?)
    }

    fn read(&mut self, buffer: usize, bytes: &mut [u8]) -> Result<()> {
        self.enter()?;
        Ok(unsafe { result::memcpy_dtoh_sync(bytes, self.buffers[buffer]) }?)
    }

    fn fill(&mut self, buffer: usize, byte: u8, count: usize) -> Result<()> {
        self.enter()?;
        unsafe { result::memset_d8_sync(self.buffers[buffer], byte, count) }?;
        Ok(ctx::synchronize()?)
    }

    fn run(&mut self, calls: &[Call], repeats: u32) -> Result<Option<Duration>> {
        self.enter()?;
        let mut milliseconds = 0.0;
        unsafe {
            event::record(self.start, stream::null())?;
            (0..repeats).flat_map(|_| calls).try_for_each(|call| self.launch(call))?;
            event::record(self.end, stream::null())?;
            event::synchronize(self.end)?;
            (self.elapsed_time)(&mut milliseconds, self.start, self.end).result()?;
        }
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).ok())
    }
}

impl Drop for Cuda {
    /// After a fault these calls fail too, and there is nothing more to do about it.
    fn drop(&mut self) {
        let _ = self.allocate(0, &[]);
        unsafe {
            for &module in &self.modules {
                let _ = module::unload(module);
            }
            let _ = event::destroy(self.start);
            let _ = event::destroy(self.end);
            let _ = primary_ctx::release(self.card);
        }
    }
}
