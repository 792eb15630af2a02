//! CUDA, through its driver API. Kernels run in the default stream.

mod listing;
pub mod nvrtc;
mod nvrtc_library;
mod objects;

use std::{
    ffi::{CString, c_void},
    ops::Range,
    ptr::NonNull,
    sync::Arc,
    time::{Duration, Instant},
};

use cudarc::driver::{
    DriverError,
    result::{self, device, event, module, stream},
    sys::{
        self, CUdevice_attribute as Attribute, CUevent_flags,
        CUfunction_attribute as KernelAttribute, CUresult,
    },
};
pub(super) use listing::sees_a_card;
use listing::{card_count, describe, list};
use nvrtc::Compiled;
use objects::{Context, Event, Function, HostMemory, Memory, Module, Owner, Stream};
use parking_lot::Mutex;

use super::{
    Call, CallArg, DeviceInfo, Direction, Hold, Kernel, Program, Queue, Resources,
    apis::Api,
    compiler_threads::compile_all,
    driver::{Driver, Handle, Timing, check_argument_count, object, wrong_argument_size},
};
use crate::{Error, Result};

pub(super) static API: Api = Api {
    list,
    open: |info| Ok(Arc::new(Cuda::open(info)?)),
    dialect: "cuda/dialect.cuh",
    family_file: |family| format!("cuda/{family}.cu"),
    language: "C++17",
};

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Self::OutOfMemory,
            CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => {
                Self::Unsupported(format!("the driver refuses it ({:?})", error.0))
            }
            code => Self::Driver(format!("CUDA failed with {code:?}")),
        }
    }
}

type ElapsedTime = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> CUresult;

/// Every handle comes from the driver and is alive, and each method makes the context current first.
/// The `unsafe` blocks below rest on that.
struct Cuda {
    context: Arc<Context>,
    upload: Stream,
    download: Stream,
    /// The start and the end of a timed run.
    timer: Mutex<[Event; 2]>,
    /// cudarc would call `cuEventElapsedTime_v2`, which drivers before 12.8 lack.
    elapsed_time: ElapsedTime,
    info: DeviceInfo,
}

fn address(buffer: &Handle) -> sys::CUdeviceptr {
    object::<Memory>(buffer).address
}

impl Cuda {
    fn open(info: &DeviceInfo) -> Result<Self> {
        card_count().map_err(|advice| Error::NoDevice { selector: info.id.to_string(), advice })?;
        let context = Context::open(info.id.index)?;
        context.enter()?;
        // SAFETY: the symbol has the signature of `ElapsedTime`.
        let symbol = unsafe { sys::culib().get::<ElapsedTime>(b"cuEventElapsedTime\0") };
        let timed = || Event::new(&context, CUevent_flags::CU_EVENT_DEFAULT);
        Ok(Self {
            upload: Stream::new(&context)?,
            download: Stream::new(&context)?,
            timer: Mutex::new([timed()?, timed()?]),
            elapsed_time: *symbol.map_err(|error| Error::Driver(error.to_string()))?,
            info: describe(info.id.index)?,
            context,
        })
    }

    /// Makes the context current, and gives the queue's stream.
    fn stream(&self, queue: Queue) -> Result<sys::CUstream> {
        self.context.enter()?;
        Ok(match queue {
            Queue::Compute => stream::null(),
            Queue::Upload => self.upload.handle,
            Queue::Download => self.download.handle,
        })
    }

    fn launch(&self, call: &Call) -> Result<()> {
        let Function { handle, parameters, .. } = object(&call.kernel.handle);
        let mut local_bytes = 0usize;
        let mut words = vec![[0; size_of::<u64>()]; call.args.len()];
        let mut values = Vec::<&[u8]>::with_capacity(call.args.len());
        for (arg, word) in call.args.iter().zip(&mut words) {
            match *arg {
                CallArg::Buffer(ref buffer) => {
                    *word = address(&buffer.handle).to_le_bytes();
                    values.push(word);
                }
                CallArg::Value(bits, bytes) => {
                    *word = bits.to_le_bytes();
                    values
                        .push(word.get(..bytes).ok_or_else(|| wrong_argument_size(values.len()))?);
                }
                CallArg::Bytes(ref value) => values.push(value),
                CallArg::Local(bytes) => local_bytes = local_bytes.saturating_add(bytes),
            }
        }
        check_arguments(&values, parameters)?;
        let mut pointers: Vec<*mut c_void> =
            values.iter().map(|value| value.as_ptr().cast_mut().cast()).collect();
        let (grid, block) = (call.groups.into(), call.group_size.into());
        let local_bytes = local_bytes.min(1 << 30) as u32;
        // SAFETY: each parameter has a value of its size, which the driver only copies.
        let launched = unsafe {
            result::launch_kernel(*handle, grid, block, local_bytes, stream::null(), &mut pointers)
        };
        launched.map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_INVALID_VALUE => Error::Unsupported(format!(
                "the driver refuses {grid:?} groups of {block:?} with {local_bytes} bytes of local memory"
            )),
            _ => error.into(),
        })
    }
}

/// `parameters` has sizes in bytes.
fn check_arguments(given: &[&[u8]], parameters: &[usize]) -> Result<()> {
    check_argument_count(given.len(), parameters.len())?;
    let wrong = given.iter().zip(parameters).position(|(own, &wanted)| own.len() != wanted);
    wrong.map_or(Ok(()), |index| Err(wrong_argument_size(index)))
}

impl Driver for Cuda {
    fn build(&self, programs: &[&Program]) -> Vec<(Result<Handle>, Duration)> {
        let load = |Compiled { cubin, symbols, parameters }| {
            self.context.enter()?;
            let handle = unsafe { module::load_data(cubin.as_ptr().cast()) }?;
            Ok(Arc::new(Module { context: self.context.clone(), handle, symbols, parameters }) as _)
        };
        let all = compile_all(programs, |program| nvrtc::compile_cached(program, &self.info));
        all.into_iter().map(|(compiled, time)| (compiled.and_then(load), time)).collect()
    }

    fn kernel(&self, module: &Handle, name: &str) -> Result<Kernel> {
        let Module { handle, symbols, parameters, .. } = object(module);
        let symbol = symbols.get(name).map_or(name, String::as_str);
        let missing = || Error::Build(format!("the program has no kernel `{name}`"));
        let parameters = parameters.get(symbol).ok_or_else(missing)?.clone();
        self.context.enter()?;
        let symbol = CString::new(symbol).map_err(|_| missing())?;
        let handle = unsafe { module::get_function(*handle, symbol) }?;
        let attribute = |which| {
            let mut value = 0;
            unsafe { sys::cuFuncGetAttribute(&mut value, which, handle) }.result().map(|()| value)
        };
        let declared = attribute(KernelAttribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        // Dynamic shared memory beyond 48 KiB must be asked for.
        unsafe {
            let opt_in = Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
            let limit = KernelAttribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            let most = device::get_attribute(self.context.card, opt_in)?;
            sys::cuFuncSetAttribute(handle, limit, most - declared).result()?;
        }
        let resources = Resources {
            registers: Some(attribute(KernelAttribute::CU_FUNC_ATTRIBUTE_NUM_REGS)? as u32),
            local_bytes: declared as u64,
            private_bytes: Some(
                attribute(KernelAttribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as u64
            ),
        };
        let function = Function { handle, parameters, _module: module.clone() };
        Ok(Kernel { handle: Arc::new(function), resources })
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        self.context.enter()?;
        let address = unsafe { result::malloc_sync(bytes) }?;
        Ok(Arc::new(Memory { address, owner: Owner::Itself(self.context.clone()) }))
    }

    fn view(&self, buffer: &Handle, bytes: Range<usize>) -> Result<Handle> {
        let address = address(buffer) + bytes.start as u64;
        Ok(Arc::new(Memory { address, owner: Owner::Other(buffer.clone()) }))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<(Handle, NonNull<u8>)> {
        self.context.enter()?;
        let start = unsafe { result::malloc_host(bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP) }?;
        let start = NonNull::new(start.cast()).ok_or(Error::OutOfMemory)?;
        Ok((Arc::new(HostMemory { context: self.context.clone(), start }), start))
    }

    fn has_zero_copy(&self) -> bool {
        true
    }

    /// Under unified addressing, which every 64-bit process has, the card uses the host's address.
    fn view_pinned(&self, pinned: &Handle, offset: usize) -> Option<Handle> {
        let address = (object::<HostMemory>(pinned).start.addr().get() + offset) as u64;
        Some(Arc::new(Memory { address, owner: Owner::Other(pinned.clone()) }))
    }

    unsafe fn transfer(
        &self,
        queue: Queue,
        direction: Direction,
        host: *mut u8,
        buffer: &Handle,
        bytes: Range<usize>,
    ) -> Result<Handle> {
        let (stream, host) = (self.stream(queue)?, host.cast());
        let (address, count) = (address(buffer) + bytes.start as u64, bytes.len());
        let status = match direction {
            Direction::ToDevice => unsafe {
                sys::cuMemcpyHtoDAsync_v2(address, host, count, stream)
            },
            Direction::ToHost => unsafe { sys::cuMemcpyDtoHAsync_v2(host, address, count, stream) },
        };
        status.result()?;
        self.record(queue)
    }

    fn map(
        &self,
        _: &Handle,
        _: usize,
        _: Direction,
        _: &mut dyn FnMut(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        Err(Error::Unsupported("CUDA does not run on processors".into()))
    }

    fn fill(&self, buffer: &Handle, byte: u8, bytes: Range<usize>) -> Result<()> {
        let (stream, address) =
            (self.stream(Queue::Compute)?, address(buffer) + bytes.start as u64);
        Ok(unsafe { result::memset_d8_async(address, byte, bytes.len(), stream) }?)
    }

    fn copy(&self, from: &Handle, to: &Handle, bytes: Range<usize>) -> Result<()> {
        let stream = self.stream(Queue::Compute)?;
        let [from, to] = [from, to].map(|buffer| address(buffer) + bytes.start as u64);
        Ok(unsafe { result::memcpy_dtod_async(to, from, bytes.len(), stream) }?)
    }

    fn submit(&self, call: &Call) -> Result<()> {
        self.context.enter()?;
        self.launch(call)
    }

    fn time(&self, calls: &[Call], repeats: u32, hold: Hold<'_>) -> Result<Timing> {
        let (stream, timer) = (self.stream(Queue::Compute)?, self.timer.lock());
        let [first, last] = timer.each_ref().map(|event| event.handle);
        let (start, mut milliseconds) = (Instant::now(), 0.0);
        if let Hold::Kernel(call) = hold {
            self.launch(call)?;
        }
        unsafe {
            event::record(first, stream)?;
            (0..repeats).flat_map(|_| calls).try_for_each(|call| self.launch(call))?;
            event::record(last, stream)?;
            let submitting = start.elapsed();
            event::synchronize(last)?;
            (self.elapsed_time)(&mut milliseconds, first, last).result()?;
            let device_time = Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).ok();
            Ok(Timing { device_time, submitting })
        }
    }

    fn first_run(&self, call: &Call, started: &mut dyn FnMut()) -> Result<()> {
        started();
        self.submit(call)?;
        self.finish(Queue::Compute)
    }

    fn record(&self, queue: Queue) -> Result<Handle> {
        let stream = self.stream(queue)?;
        let end = Event::new(&self.context, CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        unsafe { event::record(end.handle, stream) }?;
        Ok(Arc::new(end))
    }

    fn wait_in(&self, queue: Queue, event: &Handle) -> Result<()> {
        let (stream, flags) = (self.stream(queue)?, sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT);
        Ok(unsafe { stream::wait_event(stream, object::<Event>(event).handle, flags) }?)
    }

    fn wait(&self, event: &Handle) -> Result<()> {
        self.context.enter()?;
        Ok(unsafe { event::synchronize(object::<Event>(event).handle) }?)
    }

    fn finish(&self, queue: Queue) -> Result<()> {
        let stream = self.stream(queue)?;
        Ok(unsafe { stream::synchronize(stream) }?)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_launch_needs_a_value_of_the_right_size_for_each_parameter() {
        for (given, parameters, cause) in [
            (&[8, 4][..], &[8, 4][..], None),
            (&[8], &[8, 4], Some("takes 2 arguments, not 1")),
            (&[8, 8], &[8, 4], Some("argument 2 has the wrong size")),
            (&[32], &[32], None),
        ] {
            let given = Vec::from_iter(given.iter().map(|&bytes| &[0; 32][..bytes]));
            let error = super::check_arguments(&given, parameters).err();
            assert_eq!(error.is_some(), cause.is_some());
            assert!(
                error.zip(cause).is_none_or(|(error, cause)| error.to_string().contains(cause))
            );
        }
    }
}
