//! OpenCL 1.2. Its objects count their references, and queued commands hold one.

mod build;
mod fill;
mod launch;
mod listing;
mod mapping;
mod signature;

use std::{
    collections::HashMap,
    ops::Range,
    ptr::{self, NonNull},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use cl3::command_queue::{
    enqueue_copy_buffer, enqueue_fill_buffer, enqueue_read_buffer, enqueue_write_buffer,
};
use indexmap::IndexSet;
use launch::Function;
use mapping::Mapping;
use opencl3::{
    command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue},
    context::Context,
    error_codes::{
        CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, ClError,
    },
    event::{CL_COMPLETE, CL_RUNNING, Event, create_user_event, set_user_event_status},
    kernel::Kernel as ClKernel,
    memory::{
        Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION, CL_MEM_ALLOC_HOST_PTR,
        CL_MEM_READ_WRITE, ClMem,
    },
    program::Program as ClProgram,
    types::{CL_NON_BLOCKING, cl_event, cl_int, cl_mem, cl_mem_flags},
};
use parking_lot::Mutex;

use super::{
    Call, DeviceInfo, Direction, Hold, Kernel, Program, Queue, Resources,
    apis::Api,
    compiler_threads::{compile_all, timed},
    driver::{Driver, Handle, Timing, object},
};
use crate::{Error, Result};

/// With more builds than this, all are forgotten before the next one.
const MAX_BUILDS: usize = 256;

pub(super) static API: Api = Api {
    list: listing::list,
    open: |info| Ok(Arc::new(OpenCl::open(info)?)),
    dialect: "cl/dialect.cl",
    family_file: |family| format!("cl/{family}.cl"),
    language: "OpenCL C 1.2",
};

impl From<ClError> for Error {
    fn from(error: ClError) -> Self {
        match error.0 {
            CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_INVALID_BUFFER_SIZE => Self::OutOfMemory,
            CL_OUT_OF_HOST_MEMORY => Self::Io {
                subject: "the OpenCL driver".into(),
                source: std::io::ErrorKind::OutOfMemory.into(),
            },
            _ => Self::Driver(format!("OpenCL failed with {error} ({})", error.0)),
        }
    }
}

/// A program or its compiler's log, and the time that building took.
type Build = (Result<Handle, String>, Duration);

struct OpenCl {
    /// The kernels of one user's source share a build.
    builds: Mutex<HashMap<Program, Build>>,
    /// In the order of [`Queue`].
    queues: [Arc<CommandQueue>; 3],
    context: Context,
    info: DeviceInfo,
}

fn memory(buffer: &Handle) -> cl_mem {
    object::<Buffer<u8>>(buffer).get()
}

fn event(outcome: Result<cl_event, cl_int>) -> Result<Event> {
    Ok(Event::new(outcome.map_err(ClError)?))
}

impl OpenCl {
    fn open(info: &DeviceInfo) -> Result<Self> {
        let (device, info) = (listing::listing().iter().flatten().nth(info.id.index))
            .ok_or_else(|| Error::no_device(info.id))?;
        let context = Context::from_device(device)?;
        let queue = |flags| CommandQueue::create_default(&context, flags).map(Arc::new);
        let queues = [queue(CL_QUEUE_PROFILING_ENABLE)?, queue(0)?, queue(0)?];
        Ok(Self { builds: Mutex::default(), queues, context, info: info.clone() })
    }

    fn queue(&self, queue: Queue) -> &Arc<CommandQueue> {
        &self.queues[queue as usize]
    }

    fn create_buffer(&self, flags: cl_mem_flags, bytes: usize) -> Result<Handle> {
        let flags = CL_MEM_READ_WRITE | flags;
        // SAFETY: no host pointer is given.
        Ok(Arc::new(unsafe { Buffer::<u8>::create(&self.context, flags, bytes, ptr::null_mut()) }?))
    }

    fn enqueue(&self, call: &Call, timed: bool, after: Option<&Event>) -> Result<Option<Event>> {
        launch::enqueue(self.queue(Queue::Compute), &self.info, call, timed, after)
    }

    /// A refusal may be the effect of an earlier kernel's fault, which then is the error.
    fn blame(&self, error: Error) -> Error {
        self.finish(Queue::Compute).err().unwrap_or(error)
    }

    /// Another queue may wait for an event only once its own has been flushed.
    fn flushed(&self, queue: Queue, end: Event) -> Result<Handle> {
        self.queue(queue).flush()?;
        Ok(Arc::new(end))
    }
}

impl Driver for OpenCl {
    fn build(&self, programs: &[&Program]) -> Vec<(Result<Handle>, Duration)> {
        let (context, info, mut builds) = (&self.context, &self.info, self.builds.lock());
        if builds.len() > MAX_BUILDS {
            builds.clear();
        }
        let texts =
            IndexSet::<_>::from_iter(programs.iter().map(|program| program.for_any_kernel()));
        let new = Vec::from_iter(texts.iter().filter(|&text| !builds.contains_key(text)));
        let build = |wanted: &Program| build::build(context, info, wanted);
        // While it tracks uninitialised values, Oclgrind 21.10 crashes on a program with a constant
        // array that is built in another thread than the context's.
        let outcomes = match info.driver.starts_with("Oclgrind") {
            true => new.iter().map(|wanted| timed(wanted, build)).collect(),
            false => compile_all(&new, build),
        };
        for (wanted, (outcome, time)) in new.into_iter().zip(outcomes) {
            let outcome = match outcome {
                Ok(program) => Ok(Arc::new(program) as Handle),
                Err(Error::Build(log)) => Err(log),
                Err(error) => return vec![(Err(error), time)],
            };
            builds.insert(wanted.clone(), (outcome, time));
        }
        let checked = compile_all(programs, |wanted| {
            let (outcome, time) = builds[&wanted.for_any_kernel()].clone();
            let module = outcome.map_err(Error::Build)?;
            signature::check(context, info, object(&module), wanted).map(|()| (module, time))
        });
        let totals = checked.into_iter().map(|(outcome, checking)| match outcome {
            Ok((module, building)) => (Ok(module), building + checking),
            Err(error) => (Err(error), checking),
        });
        totals.collect()
    }

    fn kernel(&self, module: &Handle, name: &str) -> Result<Kernel> {
        let kernel = ClKernel::create(object::<ClProgram>(module), name)?;
        let device = self.context.default_device();
        let resources = Resources {
            registers: None,
            // Until its arguments are set, this counts only the arrays that it declares.
            local_bytes: kernel.get_local_mem_size(device)?,
            // PoCL gives the same figure for every kernel.
            private_bytes: (!self.info.is_processor)
                .then(|| kernel.get_private_mem_size(device))
                .transpose()?,
        };
        let function = Function { parameters: kernel.num_args()? as usize, kernel: kernel.into() };
        Ok(Kernel { handle: Arc::new(function), resources })
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        self.create_buffer(0, bytes)
    }

    fn view(&self, buffer: &Handle, bytes: Range<usize>) -> Result<Handle> {
        let whole = object::<Buffer<u8>>(buffer);
        // SAFETY: the driver checks the range and its alignment.
        Ok(Arc::new(unsafe {
            whole.create_sub_buffer(CL_MEM_READ_WRITE, bytes.start, bytes.len())
        }?))
    }

    /// Drivers copy directly from and to such a buffer while it stays mapped.
    fn allocate_pinned(&self, bytes: usize) -> Result<(Handle, NonNull<u8>)> {
        let buffer = self.create_buffer(CL_MEM_ALLOC_HOST_PTR, bytes)?;
        let mapping =
            Mapping::new(self.queue(Queue::Upload), &buffer, bytes, CL_MAP_READ | CL_MAP_WRITE)?;
        let start = mapping.start;
        Ok((Arc::new(mapping), start))
    }

    /// A kernel must not use a buffer that is mapped for writing.
    fn has_zero_copy(&self) -> bool {
        false
    }

    fn view_pinned(&self, _: &Handle, _: usize) -> Option<Handle> {
        None
    }

    unsafe fn transfer(
        &self,
        queue: Queue,
        direction: Direction,
        host: *mut u8,
        buffer: &Handle,
        bytes: Range<usize>,
    ) -> Result<Handle> {
        let (own, buffer, host) = (self.queue(queue).get(), memory(buffer), host.cast());
        let (start, count, none) = (bytes.start, bytes.len(), ptr::null());
        // SAFETY: the driver checks the range, and the caller vouches for the host's side.
        let end = event(unsafe {
            match direction {
                Direction::ToDevice => {
                    enqueue_write_buffer(own, buffer, CL_NON_BLOCKING, start, count, host, 0, none)
                }
                Direction::ToHost => {
                    enqueue_read_buffer(own, buffer, CL_NON_BLOCKING, start, count, host, 0, none)
                }
            }
        })?;
        self.flushed(queue, end)
    }

    fn map(
        &self,
        buffer: &Handle,
        bytes: usize,
        direction: Direction,
        visit: &mut dyn FnMut(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let flags = match direction {
            Direction::ToDevice => CL_MAP_WRITE_INVALIDATE_REGION,
            Direction::ToHost => CL_MAP_READ,
        };
        visit(Mapping::new(self.queue(Queue::Compute), buffer, bytes, flags)?.bytes())
    }

    fn fill(&self, buffer: &Handle, byte: u8, bytes: Range<usize>) -> Result<()> {
        let (queue, buffer) = (self.queue(Queue::Compute).get(), memory(buffer));
        let (pattern, pieces) = (fill::pattern(byte).as_ptr().cast(), fill::Pieces::of(bytes));
        if !pieces.middle.is_empty() {
            let (size, start, count) =
                (pieces.pattern_bytes, pieces.middle.start, pieces.middle.len());
            // SAFETY: the driver copies the pattern and checks the range.
            event(unsafe {
                enqueue_fill_buffer(queue, buffer, pattern, size, start, count, 0, ptr::null())
            })?;
        }
        for end in pieces.ends.into_iter().filter(|end| !end.is_empty()) {
            // SAFETY: the pattern is static and longer than an end, and the driver checks the range.
            event(unsafe {
                enqueue_write_buffer(
                    queue,
                    buffer,
                    0,
                    end.start,
                    end.len(),
                    pattern,
                    0,
                    ptr::null(),
                )
            })?;
        }
        // A driver may hold a command back until a flush, and this one may be wiping a secret.
        Ok(self.queue(Queue::Compute).flush()?)
    }

    fn copy(&self, from: &Handle, to: &Handle, bytes: Range<usize>) -> Result<()> {
        let (queue, from, to) = (self.queue(Queue::Compute).get(), memory(from), memory(to));
        let (start, count) = (bytes.start, bytes.len());
        // SAFETY: the driver checks the range.
        event(unsafe { enqueue_copy_buffer(queue, from, to, start, start, count, 0, ptr::null()) })
            .map(drop)
    }

    fn submit(&self, call: &Call) -> Result<()> {
        self.enqueue(call, false, None).map_err(|error| self.blame(error))?;
        Ok(self.queue(Queue::Compute).flush()?)
    }

    fn time(&self, calls: &[Call], repeats: u32, hold: Hold<'_>) -> Result<Timing> {
        let (start, count) = (Instant::now(), calls.len() * repeats as usize);
        let mut gate = None;
        match hold {
            Hold::No => {}
            Hold::Kernel(call) => _ = self.enqueue(call, false, None)?,
            Hold::Queue => gate = Some(event(create_user_event(self.context.get()))?),
        }
        let events = calls.iter().cycle().take(count).enumerate().filter_map(|(index, call)| {
            let after = gate.as_ref().filter(|_| index == 0);
            self.enqueue(call, index == 0 || index == count - 1, after).transpose()
        });
        let events: Result<Vec<Event>> = events.collect();
        if let Some(gate) = &gate {
            set_user_event_status(gate.get(), CL_COMPLETE).map_err(ClError)?;
        }
        let events = events.map_err(|error| self.blame(error))?;
        self.queue(Queue::Compute).flush()?;
        let submitting = start.elapsed();
        let (Some(first), Some(last)) = (events.first(), events.last()) else {
            return Ok(Timing { device_time: Some(Duration::ZERO), submitting });
        };
        last.wait()?;
        let elapsed = last.profiling_command_end()?.checked_sub(first.profiling_command_start()?);
        Ok(Timing { device_time: elapsed.map(Duration::from_nanos), submitting })
    }

    /// PoCL compiles a kernel again at its first launch with each work-group size.
    fn first_run(&self, call: &Call, started: &mut dyn FnMut()) -> Result<()> {
        let Some(event) = self.enqueue(call, true, None).map_err(|error| self.blame(error))? else {
            return Ok(());
        };
        self.queue(Queue::Compute).flush()?;
        while self.info.is_processor && event.command_execution_status()?.0 > CL_RUNNING {
            thread::sleep(Duration::from_micros(50));
        }
        started();
        Ok(event.wait()?)
    }

    fn record(&self, queue: Queue) -> Result<Handle> {
        // SAFETY: the list of events is empty.
        self.flushed(queue, unsafe { self.queue(queue).enqueue_marker_with_wait_list(&[]) }?)
    }

    fn wait_in(&self, queue: Queue, event: &Handle) -> Result<()> {
        let events = [object::<Event>(event).get()];
        // SAFETY: the event is alive, and of this context.
        unsafe { self.queue(queue).enqueue_barrier_with_wait_list(&events) }?;
        Ok(())
    }

    fn wait(&self, event: &Handle) -> Result<()> {
        Ok(object::<Event>(event).wait()?)
    }

    fn finish(&self, queue: Queue) -> Result<()> {
        Ok(self.queue(queue).finish()?)
    }
}

impl Drop for OpenCl {
    /// After a fault these calls fail too, and there is nothing more to do about it.
    fn drop(&mut self) {
        self.queues.iter().for_each(|queue| _ = queue.finish());
    }
}
