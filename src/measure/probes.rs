//! Runs the kernels of `cl/harness/probe.cl`: holding a device back, flushing its cache, finding its limits.

use std::{
    collections::{HashMap, hash_map::Entry},
    fs,
    time::Duration,
};

use crate::{
    Result,
    device::{Call, CallArg, DeviceInfo, Hold, Kernel, Program},
    results::Ceilings,
    runtime::{Context, Storage},
};

/// A hold lasts twice as long as submitting has been seen to take, within these bounds.
const MIN_HOLD: Duration = Duration::from_micros(30);
const MAX_HOLD: Duration = Duration::from_millis(4);

/// A larger figure is not the timer's doing, but another process's.
const MAX_TIMER_COST: Duration = Duration::from_micros(4);

/// As SUMS in the kernels.
const SUMS: u64 = 8;

/// A ceiling is the best of this many runs.
const TRIES: usize = 5;

/// At least twice the last-level cache. NVIDIA's OpenCL reports the first level as that, so a GPU
/// gets a size that is above any card's.
pub fn flush_bytes(device: &DeviceInfo) -> usize {
    let largest_host_cache = (0..5).filter_map(|level| {
        let size =
            fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{level}/size"));
        size.ok()?.trim().strip_suffix('K')?.parse::<u64>().ok()
    });
    let bytes = match device.is_processor {
        true => (largest_host_cache.max().unwrap_or(0) << 11).max(64 << 20),
        false => 512 << 20,
    };
    (bytes.min(device.max_buffer_bytes).min(device.memory_bytes / 4) >> 20 << 20) as usize
}

impl Program {
    /// The kernels that measure a device.
    pub fn probes(device: &DeviceInfo) -> Self {
        Self::new("harness/probe")
            .define("LANES", device.vector_lanes)
            .switch("USE_PTX", device.capabilities().inline_ptx)
            .switch("HAS_TENSOR_CORES", device.capabilities().byte_tensor_cores)
    }
}

#[derive(Default)]
pub struct Probes {
    kernels: HashMap<&'static str, Kernel>,
    /// Reading this flushes the cache.
    filler: Option<Storage>,
    /// The buffer that checks write their results to.
    pub(super) slots: Option<Storage>,
    /// How long submitting each number of launches took at its last run.
    submitting: HashMap<usize, Duration>,
    /// What the timer adds to a run.
    timer_cost: Option<Duration>,
}

pub fn word(value: u64) -> CallArg {
    CallArg::Value(value, size_of::<u64>())
}

/// What a work-item of a probe reads.
fn piece_bytes(device: &DeviceInfo) -> u64 {
    16 * u64::from(device.vector_lanes)
}

fn zeroed_buffer(context: &Context, bytes: usize) -> Result<Storage> {
    let storage = context.pool.allocate(bytes, 0)?;
    context.device.fill(storage.buffer(), 0, 0..bytes).map(|()| storage)
}

impl Probes {
    pub(super) fn call(
        &mut self,
        context: &Context,
        name: &'static str,
        work_items: u64,
        args: Vec<CallArg>,
    ) -> Result<Call> {
        let kernel = match self.kernels.entry(name) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => {
                let built = context.build([&Program::probes(&context.info)])?;
                new.insert(built[0].kernel(&context.device, name)?).clone()
            }
        };
        let group_size = work_items.min(256).min(1 << context.info.max_group_size.ilog2());
        let groups = [(work_items / group_size) as u32, 1, 1];
        Ok(Call { kernel, groups, group_size: [group_size as u32, 1, 1], args })
    }

    /// Times the calls, of which the first starts only once all are submitted. Gives `None` too for a
    /// run that the host did not submit within the hold.
    pub fn time_held(&mut self, context: &Context, calls: &[Call]) -> Result<Option<Duration>> {
        if !context.info.capabilities().inline_ptx {
            return Ok(context.device.time(calls, 1, Hold::Queue)?.device_time);
        }
        let cost = self.timer_cost.map_or_else(|| self.measure_timer_cost(context), Ok)?;
        self.timer_cost = Some(cost);
        Ok(self.time_after_wait(context, calls, 1)?.map(|time| time.saturating_sub(cost)))
    }

    /// What `time_held` takes off each time.
    pub fn timer_cost(&self) -> Option<Duration> {
        self.timer_cost
    }

    /// The time of one empty kernel, less what each further one adds.
    fn measure_timer_cost(&mut self, context: &Context) -> Result<Duration> {
        let empty = [self.call(context, "probe_wait", 1, vec![word(0)])?];
        let mut median = |repeats| {
            let times = (0..4 * TRIES)
                .filter_map(|_| self.time_after_wait(context, &empty, repeats).transpose());
            let mut times: Vec<Duration> = times.collect::<Result<_>>()?;
            times.sort();
            Result::<_>::Ok(times.get(times.len() / 2).copied().unwrap_or_default())
        };
        let (one, two, ten) = (median(1)?, median(2)?, median(10)?);
        Ok(one.saturating_sub(ten.saturating_sub(two) / 8).min(MAX_TIMER_COST))
    }

    fn time_after_wait(
        &mut self,
        context: &Context,
        calls: &[Call],
        repeats: u32,
    ) -> Result<Option<Duration>> {
        let launches = calls.len() * repeats as usize;
        let guess = Duration::from_micros(5 * launches as u64);
        let hold =
            (2 * *self.submitting.get(&launches).unwrap_or(&guess)).clamp(MIN_HOLD, MAX_HOLD);
        let wait = self.call(context, "probe_wait", 1, vec![word(hold.as_nanos() as u64)])?;
        let timing = context.device.time(calls, repeats, Hold::Kernel(&wait))?;
        self.submitting.insert(launches, timing.submitting);
        Ok(timing.device_time.filter(|_| timing.submitting < hold || hold == MAX_HOLD))
    }

    /// The probe's time in seconds, on a buffer and with one number.
    fn probe(
        &mut self,
        context: &Context,
        name: &'static str,
        work_items: u64,
        buffer: &Storage,
        number: Option<u64>,
    ) -> Result<f64> {
        let args = [CallArg::Buffer(buffer.buffer().clone())].into_iter().chain(number.map(word));
        let call = self.call(context, name, work_items, args.collect())?;
        let time = context.device.time(&[call], 1, Hold::No)?.device_time;
        Ok(time.map_or(f64::INFINITY, |time| time.as_secs_f64()))
    }

    /// Reads, since written lines would be written back during the next kernel.
    pub fn flush_cache(&mut self, context: &Context) -> Result<()> {
        let filler = self
            .filler
            .take()
            .map_or_else(|| zeroed_buffer(context, flush_bytes(&context.info)), Ok)?;
        let filler = self.filler.insert(filler).clone();
        self.probe(
            context,
            "probe_read",
            filler.bytes() as u64 / piece_bytes(&context.info),
            &filler,
            None,
        )
        .map(drop)
    }

    pub fn ceilings(&mut self, context: &Context) -> Result<Ceilings> {
        let info = &context.info;
        let bytes = (2 * flush_bytes(info)).min(info.max_buffer_bytes as usize);
        let (buffer, pieces) =
            (zeroed_buffer(context, bytes)?, bytes as u64 / 2 / piece_bytes(info));
        let mut least_time = |name, work_items, number| {
            (0..TRIES).try_fold(f64::INFINITY, |least, _| {
                self.probe(context, name, work_items, &buffer, Some(number))
                    .map(|time| least.min(time))
            })
        };
        let copy_time = least_time("probe_copy", pieces, pieces)?;
        let (work_items, rounds) = match info.is_processor {
            true => (1024 * u64::from(info.compute_units), 1024),
            false => (4096 * u64::from(info.compute_units), 4096),
        };
        let products = (work_items * rounds * SUMS * u64::from(info.vector_lanes)) as f64;
        let mut rate = |name| least_time(name, work_items, rounds).map(|time| products / time);
        // These two kernels are missing where the device lacks the unit.
        let fp64_operations = rate("probe_fp64").ok();
        let byte_products = rate("probe_tensor").ok().map(|rate| 128.0 * rate);
        let integer_products = rate("probe_integer")?;
        // A vector register holds twice as many `f32` as `f64`, and OpenCL's vectors end at 16.
        let floats = if info.vector_lanes > 1 { (2 * info.vector_lanes).min(16) } else { 1 };
        let per_lane = f64::from(floats) / f64::from(info.vector_lanes);
        let fp32_operations = Some(per_lane * rate("probe_fp32")?);
        let bytes = bytes as f64 / copy_time;
        Ok(Ceilings {
            device: info.id,
            bytes,
            integer_products,
            fp32_operations,
            fp64_operations,
            byte_products,
        })
    }
}
