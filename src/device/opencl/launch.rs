//! Sets an OpenCL kernel's arguments, and queues it.

use std::ptr;

use opencl3::{
    command_queue::CommandQueue,
    error_codes::{
        CL_INVALID_ARG_SIZE, CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE,
        CL_OUT_OF_RESOURCES, CL_SUCCESS, ClError, DLOPEN_RUNTIME_LOAD_FAILED,
    },
    event::Event,
    kernel::{Kernel, set_kernel_arg},
    memory::{Buffer, ClMem},
};
use parking_lot::Mutex;

use crate::{
    Error, Result,
    device::{
        Call, CallArg, DeviceInfo,
        driver::{check_argument_count, object, wrong_argument_size},
    },
};

pub struct Function {
    /// Arguments are part of the kernel's state, so one thread at a time may set them and launch.
    pub kernel: Mutex<Kernel>,
    pub parameters: usize,
}

/// Returns the bytes of local memory that the arguments take.
fn set_arguments(kernel: &Kernel, args: &[CallArg]) -> Result<u64> {
    let mut local_bytes = 0u64;
    for (index, arg) in args.iter().enumerate() {
        let place = index as u32;
        // SAFETY: each value has the size that the driver is told, and the driver copies it.
        let outcome = unsafe {
            match *arg {
                CallArg::Buffer(ref buffer) => {
                    kernel.set_arg(place, &object::<Buffer<u8>>(&buffer.handle).get())
                }
                CallArg::Value(bits, bytes) => {
                    let word = bits.to_le_bytes();
                    let value = word.get(..bytes).ok_or_else(|| wrong_argument_size(index))?;
                    set_kernel_arg(kernel.get(), place, bytes, value.as_ptr().cast())
                        .map_err(ClError)
                }
                CallArg::Bytes(ref value) => {
                    set_kernel_arg(kernel.get(), place, value.len(), value.as_ptr().cast())
                        .map_err(ClError)
                }
                CallArg::Local(bytes) => {
                    local_bytes = local_bytes.saturating_add(bytes as u64);
                    kernel.set_arg_local_buffer(place, bytes)
                }
            }
        };
        outcome.map_err(|error| match error.0 {
            CL_INVALID_ARG_SIZE => wrong_argument_size(index),
            _ => error.into(),
        })?;
    }
    Ok(local_bytes)
}

/// An event lengthens the gap to the next kernel, so only a launch that is `timed` gets one.
pub fn enqueue(
    queue: &CommandQueue,
    device: &DeviceInfo,
    call: &Call,
    timed: bool,
    after: Option<&Event>,
) -> Result<Option<Event>> {
    let function = object::<Function>(&call.kernel.handle);
    check_argument_count(call.args.len(), function.parameters)?;
    let kernel = function.kernel.lock();
    let local_bytes =
        set_arguments(&kernel, &call.args)?.saturating_add(call.kernel.resources.local_bytes);
    // PoCL would abort.
    if local_bytes > device.local_bytes {
        return Err(Error::Unsupported(format!(
            "needs {local_bytes} bytes of local memory, and the device has {}",
            device.local_bytes
        )));
    }
    let local = call.group_size.map(|size| size as usize);
    let global = [0, 1, 2].map(|axis| call.groups[axis] as usize * local[axis]);
    let dimensions = 1 + global.iter().rposition(|&size| size > 1).unwrap_or(0) as u32;
    let (mut event, after) = (ptr::null_mut(), after.map(Event::get));
    let status = cl3::load_library().as_ref().ok().and_then(|driver| {
        driver.clEnqueueNDRangeKernel(
            queue.get(),
            kernel.get(),
            dimensions,
            ptr::null(),
            global.as_ptr(),
            local.as_ptr(),
            after.is_some().into(),
            after.as_ref().map_or(ptr::null(), ptr::from_ref),
            if timed { &raw mut event } else { ptr::null_mut() },
        )
    });
    match status.unwrap_or(DLOPEN_RUNTIME_LOAD_FAILED) {
        CL_SUCCESS => Ok(timed.then(|| Event::new(event))),
        // CL_KERNEL_WORK_GROUP_SIZE understates what launches, so only a refusal counts.
        code @ (CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE | CL_OUT_OF_RESOURCES) => {
            let size: usize = local.iter().product();
            Err(Error::Unsupported(format!(
                "the driver refuses groups of {size} ({})",
                ClError(code)
            )))
        }
        code => Err(ClError(code).into()),
    }
}
