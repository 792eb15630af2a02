use std::{ptr, sync::OnceLock, thread, time::Duration};

use opencl3::{
    command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue},
    context::Context,
    device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, Device as ClDevice},
    error_codes::{
        CL_INVALID_BUFFER_SIZE, CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE,
        CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES, CL_SUCCESS, ClError,
        DLOPEN_RUNTIME_LOAD_FAILED,
    },
    event::{CL_RUNNING, Event},
    kernel::Kernel,
    memory::{Buffer, CL_MEM_READ_WRITE, ClMem},
    platform::{Platform, get_platforms},
    program::Program,
    types::CL_BLOCKING,
};

use super::{
    Backend, Call, CallArg, Device, DeviceId, DeviceInfo, cache, compile_all, inventory::Missing,
};
use crate::{Error, Result};

const HOW_TO_INSTALL: &str = "Install your GPU's OpenCL driver, or PoCL to run on the processor \
    (Debian and Ubuntu: `apt-get install pocl-opencl-icd`).";

type Listing = Result<Vec<(ClDevice, DeviceInfo)>, ClError>;

/// Drivers fail or crash when two threads list them, so this happens once.
fn listing() -> &'static Listing {
    static LISTING: OnceLock<Listing> = OnceLock::new();
    LISTING.get_or_init(|| {
        let mut found = Vec::new();
        for platform in get_platforms()? {
            for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
                let device = ClDevice::new(id);
                found.push((device, describe(&platform, &device, found.len())?));
            }
        }
        Ok(found)
    })
}

pub fn devices() -> Result<Vec<DeviceInfo>, Missing> {
    let cause = match listing() {
        Ok(found) if !found.is_empty() => {
            return Ok(found.iter().map(|(_, info)| info.clone()).collect());
        }
        Ok(_) => "No OpenCL driver lists a device.".into(),
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => "libOpenCL.so.1 does not load.".into(),
        Err(error) => format!("No OpenCL driver answers ({error})."),
    };
    Err(Missing {
        backend: Backend::OpenCl,
        advice: format!("{cause} {HOW_TO_INSTALL}"),
        unexpected: false,
    })
}

fn describe(platform: &Platform, device: &ClDevice, index: usize) -> Result<DeviceInfo, ClError> {
    let is_processor = device.dev_type()? & CL_DEVICE_TYPE_CPU != 0;
    let compute_capability = match device.extensions()?.contains("cl_nv_device_attribute_query") {
        true => Some(
            10 * device.compute_capability_major_nv()? + device.compute_capability_minor_nv()?,
        ),
        false => None,
    };
    Ok(DeviceInfo {
        id: DeviceId { backend: Backend::OpenCl, index },
        name: device.name()?.trim().into(),
        driver: format!("{} {}", platform.name()?, device.driver_version()?),
        is_processor,
        compute_units: device.max_compute_units()?,
        max_group_size: device.max_work_group_size()? as u32,
        memory_bytes: device.global_mem_size()?,
        max_buffer_bytes: device.max_mem_alloc_size()?,
        local_bytes: device.local_mem_size()?,
        vector_lanes: match is_processor {
            true => device.max_preferred_vector_width_long()?.max(1),
            false => 1,
        },
        compute_capability,
        timer_resolution_ns: device.profiling_timer_resolution()? as u64,
    })
}

impl From<ClError> for Error {
    fn from(error: ClError) -> Self {
        match error.0 {
            CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_INVALID_BUFFER_SIZE => {
                Self::Unsupported(format!("the device is out of memory ({error})"))
            }
            _ => Self::Driver(format!("OpenCL failed with {error}")),
        }
    }
}

pub struct OpenCl {
    buffers: Vec<Buffer<u8>>,
    kernels: Vec<Kernel>,
    programs: Vec<Program>,
    queue: CommandQueue,
    context: Context,
    info: DeviceInfo,
}

impl OpenCl {
    pub fn open(info: &DeviceInfo) -> Result<Self> {
        let (device, info) = (listing().iter().flatten().nth(info.id.index))
            .ok_or_else(|| Error::Input(format!("there is no device `{}`", info.id)))?;
        let context = Context::from_device(device)?;
        Ok(Self {
            buffers: Vec::new(),
            kernels: Vec::new(),
            programs: Vec::new(),
            queue: CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)?,
            context,
            info: info.clone(),
        })
    }

    /// An event lengthens the gap to the next kernel, so only a launch that is `timed` gets one.
    fn enqueue(&self, call: &Call, timed: bool) -> Result<Option<Event>> {
        let kernel = &self.kernels[call.kernel];
        for (index, arg) in (0..).zip(&call.args) {
            // SAFETY: the driver copies the value, and checks its size against the signature.
            unsafe {
                match *arg {
                    CallArg::Buffer(buffer) => kernel.set_arg(index, &self.buffers[buffer].get()),
                    CallArg::Word(value) => kernel.set_arg(index, &value),
                }
            }?;
        }
        let local = call.group_size as usize;
        let global = call.groups as usize * local;
        let mut event = ptr::null_mut();
        let event_place = if timed { &raw mut event } else { ptr::null_mut() };
        let (queue, kernel, none) = (self.queue.get(), kernel.get(), ptr::null());
        let status = cl3::load_library().as_ref().ok().and_then(|driver| {
            driver.clEnqueueNDRangeKernel(
                queue,
                kernel,
                1,
                none,
                &global,
                &local,
                0,
                ptr::null(),
                event_place,
            )
        });
        let event = match status.unwrap_or(DLOPEN_RUNTIME_LOAD_FAILED) {
            CL_SUCCESS => Ok(timed.then(|| Event::new(event))),
            code => Err(ClError(code)),
        };
        // CL_KERNEL_WORK_GROUP_SIZE understates what launches, so only a refusal counts.
        event.map_err(|error| match error.0 {
            CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE | CL_OUT_OF_RESOURCES => {
                match self.queue.finish() {
                    Ok(()) => Error::Unsupported(format!(
                        "the driver refuses groups of {local} ({error})"
                    )),
                    Err(earlier_fault) => earlier_fault.into(),
                }
            }
            _ => error.into(),
        })
    }
}

fn program(context: &Context, device: &DeviceInfo, wanted: &super::Program) -> Result<Program> {
    let source = &wanted.source(Backend::OpenCl);
    let options = &match (wanted.max_registers, device.compute_capability) {
        (Some(limit), Some(_)) => format!("-cl-std=CL1.2 -cl-nv-maxrregcount={limit}"),
        // PoCL would print a count of its warnings, such as those on the ABI of long vectors.
        _ if device.is_processor => "-cl-std=CL1.2 -w".into(),
        _ => "-cl-std=CL1.2".into(),
    };
    let entry = cache::Entry::new(&[source, options, &device.name, &device.driver]);
    if let Some(binary) = entry.read()
        && let Ok(program) = Program::create_and_build_from_binary(context, &[&binary], options)
    {
        return Ok(program);
    }
    let mut program = Program::create_from_source(context, source)?;
    if program.build(context.devices(), options).is_err() {
        return Err(Error::Build(program.get_build_log(context.default_device())?));
    }
    // To give out a binary, PoCL would compile every kernel once more. It has a cache of its own.
    if !device.is_processor {
        entry.write(&program.get_binaries()?[0]);
    }
    Ok(program)
}

impl Device for OpenCl {
    fn build(&mut self, programs: &[&super::Program]) -> Vec<Result<usize>> {
        let (context, info) = (&self.context, &self.info);
        let programs = compile_all(programs, |wanted| program(context, info, wanted));
        let kept = programs.into_iter().map(|program| {
            self.programs.push(program?);
            Ok(self.programs.len() - 1)
        });
        kept.collect()
    }

    fn kernel(&mut self, program: usize, name: &str) -> Result<usize> {
        self.kernels.push(Kernel::create(&self.programs[program], name)?);
        Ok(self.kernels.len() - 1)
    }

    fn allocate(&mut self, keep: usize, sizes: &[usize]) -> Result<()> {
        self.buffers.truncate(keep);
        for &size in sizes {
            // SAFETY: no host pointer is given.
            let buffer =
                unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, size, ptr::null_mut()) };
            self.buffers.push(buffer?);
        }
        Ok(())
    }

    fn write(&mut self, buffer: usize, bytes: &[u8]) -> Result<()> {
        let buffer = &mut self.buffers[buffer];
        // SAFETY: the call blocks, so `bytes` outlives the copy; the driver checks the range.
        unsafe { self.queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, bytes, &[]) }?;
        Ok(())
    }

    fn read(&mut self, buffer: usize, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: as in `write`.
        unsafe {
            self.queue.enqueue_read_buffer(&self.buffers[buffer], CL_BLOCKING, 0, bytes, &[])
        }?;
        Ok(())
    }

    fn fill(&mut self, buffer: usize, byte: u8, count: usize) -> Result<()> {
        // SAFETY: the driver copies the pattern and checks the range.
        unsafe {
            self.queue.enqueue_fill_buffer(&mut self.buffers[buffer], &[byte], 0, count, &[])
        }?;
        Ok(self.queue.finish()?)
    }

    fn run(&mut self, calls: &[Call], repeats: u32) -> Result<Option<Duration>> {
        let (mut events, count) = (Vec::new(), calls.len() * repeats as usize);
        for (index, call) in calls.iter().cycle().take(count).enumerate() {
            events.extend(self.enqueue(call, index == 0 || index == count - 1)?);
        }
        let (Some(first), Some(last)) = (events.first(), events.last()) else {
            return Ok(Some(Duration::ZERO));
        };
        last.wait()?;
        let elapsed = last.profiling_command_end()?.checked_sub(first.profiling_command_start()?);
        Ok(elapsed.map(Duration::from_nanos))
    }

    /// PoCL compiles a kernel again at its first launch with each work-group size.
    fn first_run(&mut self, call: &Call, started: &mut dyn FnMut()) -> Result<()> {
        let Some(event) = self.enqueue(call, true)? else { return Ok(()) };
        self.queue.flush()?;
        while self.info.is_processor && event.command_execution_status()?.0 > CL_RUNNING {
            thread::sleep(Duration::from_micros(50));
        }
        started();
        Ok(event.wait()?)
    }
}
