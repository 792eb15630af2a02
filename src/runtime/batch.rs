//! Runs an operation from and to the host's memory.
//!
//! A batch of independent records goes through in parts. While one part's kernels run, the next part
//! is uploaded and the last one downloaded, and the whole batch need not fit the device.

use std::sync::Arc;

use super::{
    Axis, Engine, Input, Layout, Output, Storage,
    bound_plan::{BoundPlan, Prepared},
    context::Context,
    download::Downloads,
    engine::{Cacheable, check_room, check_sizes},
    floor::LastCall,
    range_check::{FLAG_BYTES, RangeCheck},
    split::{Call, count_units},
};
use crate::{Error, Result, device::Queue};

/// One part for each of the upload, the kernels and the download.
const PARTS_IN_FLIGHT: u64 = 3;

/// The first part's upload and the last one's download overlap nothing, so more parts hide more.
const MAX_PARTS: u64 = 16;

/// Where the host's cores copy all the inputs, they set the pace, and more parts only interrupt them.
const MAX_STAGED_PARTS: u64 = 4;

/// A smaller part would spend too much of its time in starting copies, or in a last wave of groups
/// that leaves the device half idle.
const MIN_PART_BYTES: u64 = 16 << 20;
const MIN_WORK_ITEMS_PER_UNIT: u64 = 4096;

/// Up to this size, one kernel reads and writes the host's memory sooner than copies can start.
const MAX_ZERO_COPY_BYTES: u64 = 16 << 10;
const ZERO_COPY_ALIGNMENT: usize = 256;

/// All the device memory that a batch needs.
struct Reservation {
    /// The records of each part but the last.
    length: u64,
    /// For a part of that length, and for the last one.
    plans: [Arc<Prepared>; 2],
    /// The bytes of each input for one record; 0 for one that goes whole to each part.
    strides: Vec<usize>,
    /// The inputs and the output of each part in flight.
    slots: Vec<(Vec<Storage>, Storage)>,
    scratch: Vec<Storage>,
    /// For each input that the device checks, plans as in `plans`, and the flag that they set.
    range_checks: Vec<Option<([Arc<Prepared>; 2], Storage)>>,
}

/// The records of a part, where memory is no concern.
fn preferred_length(
    context: &Context,
    operation: &impl Cacheable,
    layout: &Layout,
    inputs: &[Input<'_>],
) -> u64 {
    let device = &context.info;
    let is_staged = inputs.iter().all(|input| context.pinned_bytes(input).is_none());
    let work_items = MIN_WORK_ITEMS_PER_UNIT << device.compute_units.max(1).ilog2();
    let parts = (layout.records.saturating_mul(operation.work_items_per_record()) / work_items)
        .min(layout.data_bytes().iter().sum::<u64>() / MIN_PART_BYTES)
        .clamp(1, if is_staged { MAX_STAGED_PARTS } else { MAX_PARTS });
    // A processor's cores do both the copies and the kernels.
    match parts > 1 && !device.is_processor && operation.with_records(1).is_some() {
        true => layout.records.div_ceil(parts),
        false => layout.records,
    }
}

impl Engine {
    /// Runs the operation on host inputs, and returns its results.
    pub(crate) fn run<O: Cacheable, T: Clone + Send + 'static>(
        &self,
        operation: &O,
        inputs: &[Input<'_>],
        output: &Output<'_, T>,
    ) -> Result<Vec<T>> {
        let (layout, mut list) = (operation.layout(), Vec::new());
        let place = &mut list;
        self.run_with(operation, &layout, inputs, output, || {
            *place = self.new_results(output, layout.output_bytes() as usize);
            place
        })?;
        Ok(list)
    }

    /// As `run`, into a slice of just the right length.
    pub(crate) fn run_into<O: Cacheable, T: Send>(
        &self,
        operation: &O,
        inputs: &[Input<'_>],
        output: &Output<'_, T>,
        results: &mut [T],
    ) -> Result<()> {
        let layout = operation.layout();
        check_room(results, layout.output_bytes() as usize / output.record_bytes)?;
        self.run_with(operation, &layout, inputs, output, || results)
    }

    /// `results` is called once the first kernels are queued, since making a list can take long.
    fn run_with<'a, O: Cacheable, T: Send + 'a>(
        &self,
        operation: &O,
        layout: &Layout,
        inputs: &[Input<'_>],
        output: &Output<'_, T>,
        results: impl FnOnce() -> &'a mut [T],
    ) -> Result<()> {
        self.forget_last_call();
        self.shared.secrecy.set_if(inputs.iter().any(|input| input.is_secret));
        self.check_tuning(operation)?;
        check_sizes(layout, inputs.iter().map(Input::bytes))?;
        if !layout.record_bytes.is_multiple_of(output.record_bytes) {
            return Err(Error::Input("the results do not fit the operation's layout".into()));
        }
        let (call, units) = (Call { operation, inputs, output }, || count_units(operation));
        if let Some(group) = &self.group
            && let Some(units) = units()
        {
            return call.run(self, group, units, results());
        }
        let mut results = Some(results);
        let make = || results.take().expect("it is taken once")();
        let outcome = self.tuned_for(operation).run_alone(operation, layout, inputs, output, make);
        // Records go through in parts by now, and columns are cut only if they must be.
        if outcome.as_ref().is_err_and(Error::is_lack_of_memory)
            && let (Axis::Columns(_), Some(columns), Some(results)) =
                (operation.axis(), units(), results)
        {
            return call.run_in_column_ranges(self, columns, results());
        }
        outcome.map_err(|error| self.name_first(error))
    }

    /// Runs a member's share of a checked call.
    pub(super) fn run_share<O: Cacheable, T: Send>(
        &self,
        share: &O,
        inputs: &[Input<'_>],
        output: &Output<'_, T>,
        results: &mut [T],
    ) -> Result<()> {
        let layout = share.layout();
        self.forget_last_call();
        // An operation from another crate may not keep what its axis promises.
        check_sizes(&layout, inputs.iter().map(Input::bytes))?;
        if layout.output_bytes() != (results.len() * output.record_bytes) as u64 {
            return Err(Error::Input("a share does not fit the operation's layout".into()));
        }
        self.tuned_for(share).run_alone(share, &layout, inputs, output, || results)
    }

    /// Runs all of a checked call on the first device.
    fn run_alone<'a, O: Cacheable, T: Send + 'a>(
        &self,
        operation: &O,
        layout: &Layout,
        inputs: &[Input<'_>],
        output: &Output<'_, T>,
        results: impl FnOnce() -> &'a mut [T],
    ) -> Result<()> {
        let on_host = || inputs.iter().map(|input| Ok(input.to_block()?.into())).collect();
        let Some(context) = self.context_for(operation).filter(|_| layout.output_bytes() > 0)
        else {
            let inputs: Result<Vec<Storage>> = on_host();
            return self.download_into(&self.enqueue(operation, &inputs?)?, output, results());
        };
        if context.device.has_zero_copy()
            && layout.data_bytes().iter().sum::<u64>() <= MAX_ZERO_COPY_BYTES
        {
            let prepared = self.with_room(|| self.prepare(context, operation))?;
            if prepared.plan.is_one_launch() {
                return self.run_zero_copy(context, prepared, on_host()?, output, results());
            }
        }
        let reservation = self.reserve(context, operation, layout, inputs)?;
        let outcome = reservation.run(context, layout, inputs, output, results);
        if reservation.length < layout.records {
            // The pool knows only of the kernels' queue.
            [Queue::Upload, Queue::Download]
                .iter()
                .try_for_each(|&queue| context.device.finish(queue))?;
        }
        outcome?;
        let Reservation { plans: [prepared, _], mut slots, length, .. } = reservation;
        let (inputs, _) = slots.swap_remove(0);
        self.set_last_call(LastCall::of_part(prepared, inputs, layout, length));
        Ok(())
    }

    /// Halves the parts until they fit.
    fn reserve<O: Cacheable>(
        &self,
        context: &Context,
        operation: &O,
        layout: &Layout,
        inputs: &[Input<'_>],
    ) -> Result<Reservation> {
        let (mut length, mut in_flight) =
            (preferred_length(context, operation, layout, inputs), PARTS_IN_FLIGHT);
        loop {
            match self.with_room(|| {
                self.reserve_parts(context, operation, layout, inputs, length, in_flight)
            }) {
                Err(error) if error.is_lack_of_memory() => match length {
                    _ if operation.with_records(1).is_none() => return Err(error),
                    1 if in_flight == 1 => return Err(error),
                    1 => in_flight = 1,
                    _ => length = length.div_ceil(2),
                },
                outcome => return outcome,
            }
        }
    }

    fn reserve_parts<O: Cacheable>(
        &self,
        context: &Context,
        operation: &O,
        layout: &Layout,
        inputs: &[Input<'_>],
        length: u64,
        in_flight: u64,
    ) -> Result<Reservation> {
        let parts = layout.records.div_ceil(length);
        let lengths = [length, layout.records - (parts - 1) * length];
        let part = |records| operation.with_records(records).filter(|_| parts > 1);
        let operations = lengths.map(|records| part(records).unwrap_or_else(|| operation.clone()));
        let (own, in_flight) = (operations[0].layout(), in_flight.min(parts));
        // One part's needs are known in full once it is planned.
        if in_flight > 1 {
            context.pool.check_fit(in_flight * own.data_bytes().iter().sum::<u64>())?;
        }
        let plans =
            [self.prepare(context, &operations[0])?, self.prepare(context, &operations[1])?];
        let strides = own.strides(layout, length);
        let range_checks = inputs.iter().zip(&strides).map(|(input, &stride)| {
            let is_direct = stride > 0 && context.pinned_bytes(input).is_some();
            let Some(limit) = input.limit.as_ref().filter(|_| is_direct) else { return Ok(None) };
            let [first, last] = lengths.map(|records| {
                let count = records * (stride / input.record_bytes) as u64;
                self.prepare(context, &RangeCheck { limit: limit.clone(), count })
            });
            let flag = context.pool.allocate(FLAG_BYTES, 0)?;
            context.device.fill(flag.buffer(), 0, 0..FLAG_BYTES)?;
            Ok(Some(([first?, last?], flag)))
        });
        let range_checks = range_checks.collect::<Result<_>>()?;
        let slots = (0..in_flight).map(|_| {
            let inputs =
                own.input_bytes.iter().map(|&bytes| context.pool.allocate(bytes as usize, 0));
            let output = context.allocate_output(&plans[0].plan, own.output_bytes() as usize, 0)?;
            Ok((inputs.collect::<Result<_>>()?, output))
        });
        let slots = slots.collect::<Result<_>>()?;
        let [first, last] = plans.each_ref().map(|prepared| &prepared.plan.scratch);
        let sizes = (0..first.len().max(last.len()))
            .filter_map(|index| first.get(index).max(last.get(index)));
        let scratch = context.allocate_scratch(&Vec::from_iter(sizes.copied()))?;
        Ok(Reservation { length, strides, slots, scratch, plans, range_checks })
    }

    /// Lets the kernel work in a staging buffer. The inputs lie on the host.
    fn run_zero_copy<T: Send>(
        &self,
        context: &Context,
        prepared: Arc<Prepared>,
        inputs: Vec<Storage>,
        output: &Output<'_, T>,
        results: &mut [T],
    ) -> Result<()> {
        let output_bytes = results.len() * output.record_bytes;
        let sizes = inputs.iter().map(Storage::bytes).chain([output_bytes]);
        let ranges = Vec::from_iter(sizes.scan(0usize, |end, bytes| {
            let start = end.next_multiple_of(ZERO_COPY_ALIGNMENT);
            *end = start + bytes;
            Some(start..*end)
        }));
        let mut ring = context.ring();
        if inputs.iter().any(Storage::is_secret) {
            ring.wipe_later(0, ranges[inputs.len()].end);
        }
        let stage = ring.stage(0)?;
        for (input, range) in inputs.iter().zip(&ranges) {
            stage.bytes()?[range.clone()].copy_from_slice(input.host_bytes());
        }
        if let Some(poison) = context.pool.poison() {
            stage.bytes()?[ranges[inputs.len()].clone()].fill(poison);
        }
        stage.lend_to_kernels(&ranges, |views| {
            let views = Vec::from_iter(views.into_iter().map(Storage::from));
            let (output, inputs) = views.split_last().expect("the output has a range");
            BoundPlan::new(context, prepared.clone(), inputs, output.clone(), Vec::new())?
                .start()
                .map(drop)
        })?;
        output.fill(&stage.bytes()?[ranges[inputs.len()].clone()], results, output_bytes);
        self.set_last_call(LastCall::of_whole(prepared, inputs, output_bytes));
        Ok(())
    }
}

impl Reservation {
    fn run<'a, T: Send + 'a>(
        &self,
        context: &Context,
        layout: &Layout,
        inputs: &[Input<'_>],
        output: &Output<'_, T>,
        results: impl FnOnce() -> &'a mut [T],
    ) -> Result<()> {
        let device = &context.device;
        let overlaps = self.length < layout.records && !context.info.is_processor;
        let [up, down] =
            if overlaps { [Queue::Upload, Queue::Download] } else { [Queue::Compute; 2] };
        // Orders two queues. Work within one is in order already.
        let after = |earlier, later| match overlaps {
            true => device.wait_in(later, &device.record(earlier)?),
            false => Ok(()),
        };
        // Queued kernels may still be using the buffers that the pool gave out.
        after(Queue::Compute, up)?;
        let (mut make_results, mut places) = (Some(results), None);
        let results_per_part = self.length as usize * layout.record_bytes / output.record_bytes;
        device.with_transfers(|transfers| {
            let mut downloads = Downloads::new(context, down, output);
            // All parts share these stages, so that a secret's are wiped only once.
            let mut upload_ring = None;
            let firsts = (0..layout.records).step_by(self.length as usize);
            for (first, (buffers, part_output)) in firsts.zip(self.slots.iter().cycle()) {
                downloads.finish(self.slots.len() - 1)?;
                let end = layout.records.min(first + self.length);
                let stages = upload_ring.get_or_insert_with(|| context.ring());
                for (index, (input, buffer)) in inputs.iter().zip(buffers).enumerate() {
                    buffer.mark_secret_if(input.is_secret);
                    let range = input.range(self.strides[index], first..end);
                    match self.range_checks[index].as_ref().and(input.as_bytes()) {
                        Some(bytes) => transfers.upload(up, &bytes[range], buffer.buffer())?,
                        None => context.start_upload(
                            transfers,
                            stages,
                            up,
                            input,
                            range,
                            buffer.buffer(),
                        )?,
                    }
                }
                after(up, Queue::Compute)?;
                let which = usize::from(end == layout.records);
                for (check, buffer) in self.range_checks.iter().zip(buffers) {
                    let Some((plans, flag)) = check else { continue };
                    let (plan, input) = (plans[which].clone(), std::slice::from_ref(buffer));
                    BoundPlan::new(context, plan, input, flag.clone(), Vec::new())?.start()?;
                }
                let prepared = self.plans[which].clone();
                let mut bound = BoundPlan::new(
                    context,
                    prepared,
                    buffers,
                    part_output.clone(),
                    self.scratch.clone(),
                )?;
                bound.start()?;
                // The download of a batch in one part then takes the same stages.
                upload_ring.take_if(|_| end == layout.records);
                if let Some(make) = make_results.take() {
                    places = Some(make().chunks_mut(results_per_part));
                }
                let place =
                    places.as_mut().and_then(Iterator::next).expect("each part has results");
                downloads.push(transfers, &bound.output, place)?;
            }
            self.read_range_checks(context, inputs)?;
            downloads.finish(0)
        })
    }

    /// The kernels have run on these inputs by now, which is harmless, because no address depends on
    /// a field element. The host finds the number at fault.
    fn read_range_checks(&self, context: &Context, inputs: &[Input<'_>]) -> Result<()> {
        for (check, input) in self.range_checks.iter().zip(inputs) {
            if let Some((_, flag)) = check
                && context.to_host(flag)?[..] != [0; FLAG_BYTES]
            {
                input.check(0..input.bytes())?;
                return Err(Error::Driver("an input changed on its way to the device".into()));
            }
        }
        Ok(())
    }
}
