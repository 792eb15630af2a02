//! The handle that every operation takes.

use std::{any::Any, borrow::Cow, fmt, ops::RangeInclusive, path::Path, sync::Arc};

use parking_lot::Mutex;
use zeroize::Zeroize;

use super::{
    Input, Layout, Operation, Output, Storage, Tuning, Winners,
    bound_plan::{BoundPlan, Prepared},
    context::Context,
    floor::LastCall,
    group::Group,
};
use crate::{
    Block, Error, Result,
    block::Secrecy,
    device::{
        Backend, DeviceId, DeviceInfo, Inventory, Selector, advise_huge_pages, with_huge_pages,
    },
};

/// An engine keeps this many plans, with their tables on the device, and this many recycled lists.
const MAX_KEPT: usize = 16;

/// An open device. It keeps kernels, plans, tables and memory from call to call.
///
/// Clones are cheap and share all of that. Any number of threads may use an engine at once, and their
/// kernels run in the order in which they were queued.
#[derive(Clone)]
pub struct Engine {
    /// Its only device, or the first of `group`.
    pub(super) shared: Arc<Shared>,
    pub(super) group: Option<Arc<Group>>,
    tuning: Arc<Tuning>,
    winners: Option<Arc<Winners>>,
    /// Set while `tuning` is one call's winner, and not the caller's choice.
    is_winner: bool,
    /// Set where the caller named no device, so that a processor's work may go to the host.
    may_use_host: bool,
}

pub(super) struct Shared {
    pub info: DeviceInfo,
    /// The latest comes last, in both.
    plans: Mutex<Vec<KeptPlan>>,
    recycled: Mutex<Vec<Box<dyn Any + Send>>>,
    /// Set once a call on host slices has had a secret.
    pub secrecy: Secrecy,
    pub last_call: Mutex<Option<LastCall>>,
    /// `None` on `cpu`, where the reference libraries do the work.
    context: Option<Context>,
}

impl Shared {
    fn open(info: DeviceInfo) -> Result<Arc<Self>> {
        let context =
            (info.id.backend != Backend::Cpu).then(|| Context::open(&info)).transpose()?;
        let (plans, recycled, secrecy, last_call) = Default::default();
        Ok(Self { info, plans, recycled, secrecy, last_call, context }.into())
    }

    fn release_memory(&self) {
        let kept = (std::mem::take(&mut *self.plans.lock()), self.last_call.lock().take());
        drop(kept);
        self.context.iter().for_each(Context::release_memory);
    }
}

struct KeptPlan {
    operation: Box<dyn Any + Send>,
    tuning: Arc<Tuning>,
    is_winner: bool,
    prepared: Arc<Prepared>,
}

/// An operation whose plan can be kept. Equal ones must have the same plan.
pub trait Cacheable: Operation + Clone + PartialEq + 'static {}

impl<O: Operation + Clone + PartialEq + 'static> Cacheable for O {}

/// Returns what has to make room.
fn keep<T>(list: &mut Vec<T>, latest: T) -> Option<T> {
    list.push(latest);
    (list.len() > MAX_KEPT).then(|| list.remove(0))
}

pub(super) fn check_sizes(layout: &Layout, inputs: impl Iterator<Item = usize>) -> Result<()> {
    match inputs.map(|bytes| bytes as u64).eq(layout.input_bytes.iter().copied()) {
        true => Ok(()),
        false => Err(Error::Input("the inputs do not fit the operation's layout".into())),
    }
}

impl Engine {
    /// Opens the first there is of a CUDA card, an OpenCL card, another OpenCL device and `cpu`.
    ///
    /// On a processor's OpenCL, an operation runs as on `cpu` where that is faster, unless
    /// [`with_tuning`](Self::with_tuning) sets anything.
    pub fn best() -> Result<Self> {
        Ok(Self { may_use_host: true, ..Self::open("all")? })
    }

    /// Opens `cuda`, `opencl`, `cuda:N`, `opencl:N` or `cpu`, or several devices as one, such as
    /// `cuda:0+cuda:1`.
    pub fn open(selector: &str) -> Result<Self> {
        match selector.parse()? {
            Selector::One(id) => Self::open_members(id),
            selector => Self::on(Inventory::best(&selector)?),
        }
    }

    fn open_members(id: DeviceId) -> Result<Self> {
        let members = id.members().into_iter().map(|id| Inventory::best(&Selector::One(id)));
        Self::on_several(members.collect::<Result<_>>()?)
    }

    /// Opens the device with this id. Kernels are chosen by the rest of `info`, whose figures must be
    /// ones that a device can have.
    pub fn on(info: DeviceInfo) -> Result<Self> {
        match info.id.backend {
            Backend::Multi => Self::open_members(info.id),
            _ => Shared::open(info).map(Self::of),
        }
    }

    fn of(shared: Arc<Shared>) -> Self {
        let (group, tuning, winners) = Default::default();
        Self { shared, group, tuning, winners, is_winner: false, may_use_host: false }
    }

    /// Opens these devices as one, which splits calls on host slices among them by their speed.
    /// Device buffers, and calls that cannot be split, stay on the first.
    pub fn on_several(mut devices: Vec<DeviceInfo>) -> Result<Self> {
        if devices.len() < 2 {
            let none = || Error::Input("an engine needs at least one device".into());
            return Self::on(devices.pop().ok_or_else(none)?);
        }
        DeviceId::check_members(&Vec::from_iter(devices.iter().map(|device| device.id)))?;
        let members = devices.into_iter().map(|info| {
            let id = info.id;
            Shared::open(info).map_err(|error| error.of_member(id))
        });
        let group = Group::new(members.collect::<Result<_>>()?);
        let first = Self::of(group.members[0].clone());
        Ok(Self { group: Some(group.into()), ..first })
    }

    /// The device that it opened, or the first of several.
    pub fn device(&self) -> &DeviceInfo {
        &self.shared.info
    }

    /// All the devices that it opened.
    pub fn devices(&self) -> impl Iterator<Item = &DeviceInfo> {
        self.members().iter().map(|member| &member.info)
    }

    /// For each of several devices, how many items, columns, terms and look-ups it has been given in all
    /// the calls that could be split. It is empty for an engine of one device.
    pub fn work_by_device(&self) -> Vec<u64> {
        self.group.as_ref().map_or_else(Vec::new, |group| group.units_given.lock().clone())
    }

    /// Makes the next call give each member a share, however slow it was or short the call is.
    #[cfg(feature = "cli")]
    pub(crate) fn forget_speeds(&self) {
        self.group.iter().for_each(|group| group.shares.lock().clear());
    }

    /// Fills all memory that the next call may get with this byte, and waits for that.
    #[cfg(feature = "cli")]
    pub(crate) fn poison_memory(&self, byte: u8) -> Result<()> {
        self.members().iter().try_for_each(|member| {
            self.member(member).forget_last_call();
            let outcome = member.context.iter().try_for_each(|own| own.pool.set_poison(byte));
            outcome.map_err(|error| error.of_member(member.info.id))
        })
    }

    fn members(&self) -> &[Arc<Shared>] {
        self.group.as_ref().map_or(std::slice::from_ref(&self.shared), |group| &group.members)
    }

    fn contexts(&self) -> impl Iterator<Item = &Context> {
        self.members().iter().filter_map(|member| member.context.as_ref())
    }

    /// Each of its devices alone.
    #[cfg(feature = "cli")]
    pub(crate) fn each_member(&self) -> impl Iterator<Item = Self> {
        self.members().iter().map(|member| self.member(member))
    }

    /// One of its devices alone, with the same settings.
    pub(super) fn member(&self, shared: &Arc<Shared>) -> Self {
        Self { shared: shared.clone(), group: None, ..self.clone() }
    }

    /// Names the first device in an error, if the engine has several.
    pub(super) fn name_first(&self, error: Error) -> Error {
        if self.group.is_some() { error.of_member(self.device().id) } else { error }
    }

    /// A clone whose operations use these settings. An operation refuses a key that it does not take,
    /// and a value that the key does not take.
    #[must_use]
    pub fn with_tuning(&self, tuning: Tuning) -> Self {
        Self { tuning: tuning.into(), ..self.clone() }
    }

    /// A clone whose calls use the winners that `fieldbench tune --save` put in this file, unless
    /// [`with_tuning`](Self::with_tuning) sets anything.
    ///
    /// A file is refused if it is damaged, is from another version, or lacks one of the devices.
    pub fn with_winners(&self, path: impl AsRef<Path>) -> Result<Self> {
        let winners = Winners::read(path.as_ref())?;
        self.devices().try_for_each(|device| winners.check_device(device, path.as_ref()))?;
        Ok(Self { winners: Some(winners.into()), ..self.clone() })
    }

    /// This engine with the operation's winner, if there is one and the caller has set nothing.
    pub(super) fn tuned_for(&self, operation: &dyn Operation) -> Cow<'_, Self> {
        let winners = self.winners.as_ref().filter(|_| self.tuning.is_default());
        match winners.and_then(|all| all.nearest(self.device(), &operation.tuning_class()?)) {
            Some(winner) => {
                Cow::Owned(Self { is_winner: true, ..self.with_tuning(winner.clone()) })
            }
            None => Cow::Borrowed(self),
        }
    }

    /// A winner of other sizes may not suit this call, which then gets the defaults.
    pub(super) fn with_fallback<T>(&self, attempt: impl Fn(&Tuning) -> Result<T>) -> Result<T> {
        match attempt(&self.tuning) {
            Err(Error::Unsupported(_) | Error::TooLarge { .. } | Error::Input(_))
                if self.is_winner =>
            {
                attempt(&Tuning::default())
            }
            outcome => outcome,
        }
    }

    /// The settings that its operations use.
    pub fn tuning(&self) -> &Tuning {
        &self.tuning
    }

    /// Waits for all operations that are queued.
    pub fn finish(&self) -> Result<()> {
        self.context().map_or(Ok(()), Context::finish).map_err(|error| self.name_first(error))
    }

    /// Takes back results that are no longer needed. The next call with results of their type writes
    /// over them, which for cheap operations is about twice as fast as filling new pages.
    pub fn recycle<T: Send + 'static>(&self, results: impl Into<Vec<T>>) {
        let mut list: Box<dyn Any + Send> = Box::new(results.into());
        // Digits are the only secret results that we can wipe, and a list does not say what it holds.
        if self.shared.secrecy.is_set() {
            list.downcast_mut::<Vec<u32>>().into_iter().for_each(Zeroize::zeroize);
        }
        let _oldest = keep(&mut self.shared.recycled.lock(), list);
    }

    /// A list of that many values, for the caller to overwrite. It is a recycled one, or else lies on huge
    /// pages, so filling it is several times as fast as filling a new `Vec`.
    pub fn new_list<T: bytemuck::Pod + Send>(&self, length: usize) -> Vec<T> {
        self.list_within(length..=length.saturating_mul(2), T::zeroed())
    }

    /// Limits the memory of this engine and its clones on each device, which is otherwise all that it
    /// has. A batch on host slices that needs more goes through in parts. `cpu` has no limit.
    pub fn set_memory_limit(&self, bytes: u64) {
        for context in self.contexts() {
            context.pool.set_limit(bytes.min(context.info.memory_bytes));
        }
        self.release_memory();
    }

    /// The bytes of device memory that are in use by buffers, tables and the last call's inputs.
    pub fn memory_in_use(&self) -> u64 {
        self.contexts().map(|context| context.pool.used_bytes()).sum()
    }

    /// Gives all device memory back to the driver, except that of your buffers and of running calls.
    pub fn release_memory(&self) {
        self.members().iter().for_each(|member| member.release_memory());
    }

    pub(crate) fn context(&self) -> Option<&Context> {
        self.shared.context.as_ref()
    }

    /// `None` if the operation is to run on the host.
    pub(crate) fn context_for(&self, operation: &dyn Operation) -> Option<&Context> {
        let is_free = self.may_use_host && (self.is_winner || self.tuning.is_default());
        let device = self.device();
        self.context()
            .filter(|_| !(is_free && device.is_processor && operation.is_faster_on_host(device)))
    }

    /// What the engine keeps from earlier calls may be what leaves this one no room.
    pub(super) fn with_room<T>(&self, mut allocate: impl FnMut() -> Result<T>) -> Result<T> {
        match allocate() {
            Err(Error::OutOfMemory) => {
                self.shared.release_memory();
                allocate()
            }
            outcome => outcome,
        }
    }

    pub(super) fn check_tuning(&self, operation: &dyn Operation) -> Result<()> {
        match self.tuning.is_default() {
            true => Ok(()),
            false => self.tuning.check(operation.tuning_keys()),
        }
    }

    /// The kept plan of an equal operation, or a new one. It becomes the latest.
    pub(super) fn prepare<O: Cacheable>(
        &self,
        context: &Context,
        operation: &O,
    ) -> Result<Arc<Prepared>> {
        let mut plans = self.shared.plans.lock();
        let is_same = |kept: &KeptPlan| {
            kept.operation.downcast_ref() == Some(operation)
                && (&kept.tuning, kept.is_winner) == (&self.tuning, self.is_winner)
        };
        if let Some(place) = plans.iter().rposition(is_same) {
            let kept = plans.remove(place);
            return Ok(plans.push_mut(kept).prepared.clone());
        }
        drop(plans);
        let prepared = self.with_fallback(|tuning| {
            let plan = (operation as &dyn Operation).fitting_plan(tuning, &context.info)?;
            context.pool.check_fit(plan.device_bytes(&operation.layout().data_bytes()))?;
            Prepared::new(context, plan.into(), &[])
        })?;
        let (operation, tuning) = (Box::new(operation.clone()), self.tuning.clone());
        let latest =
            KeptPlan { operation, tuning, is_winner: self.is_winner, prepared: prepared.clone() };
        let _oldest = keep(&mut self.shared.plans.lock(), latest);
        Ok(prepared)
    }

    /// Queues the operation, and returns its output. It waits only where the plan has host steps.
    pub(crate) fn enqueue<O: Cacheable>(
        &self,
        operation: &O,
        inputs: &[Storage],
    ) -> Result<Storage> {
        let layout = operation.layout();
        self.check_tuning(operation)?;
        check_sizes(&layout, inputs.iter().map(Storage::bytes))?;
        let bytes = layout.output_bytes() as usize;
        let Some(context) = self.context_for(operation).filter(|_| bytes > 0) else {
            let mut output = Block::zeroed(bytes).secret_if(inputs.iter().any(Storage::is_secret));
            if bytes > 0 {
                advise_huge_pages(&mut output);
                let blocks = inputs.iter().map(|input| self.to_host(input));
                let blocks = blocks.collect::<Result<Vec<_>>>()?;
                let views = Vec::from_iter(blocks.iter().map(|block| &block[..]));
                operation.run_on_host(&views, &mut output)?;
            }
            return Ok(output.into());
        };
        let tuned = self.tuned_for(operation);
        let bound = self.with_room(|| {
            BoundPlan::with_new_buffers(context, tuned.prepare(context, operation)?, inputs, bytes)
        });
        let output = bound.and_then(|mut bound| bound.start().map(|_| bound.output));
        output.map_err(|error| self.name_first(error))
    }

    /// Checks an input, and starts to put it where this engine's operations read it.
    pub(crate) fn upload(&self, input: &Input<'_>) -> Result<Storage> {
        match self.context().filter(|_| input.bytes() > 0) {
            Some(context) => {
                self.with_room(|| context.upload(input)).map_err(|error| self.name_first(error))
            }
            None => input.to_block().map(Storage::from),
        }
    }

    /// The same data on the host.
    pub(crate) fn to_host(&self, storage: &Storage) -> Result<Arc<Block>> {
        match storage {
            Storage::Host(block) => Ok(block.clone()),
            Storage::Device(_) => (self.context().ok_or(Error::OtherEngine)?.to_host(storage))
                .map_err(|error| self.name_first(error)),
        }
    }

    pub(super) fn download_into<T: Send>(
        &self,
        from: &Storage,
        output: &Output<'_, T>,
        results: &mut [T],
    ) -> Result<()> {
        check_room(results, from.bytes() / output.record_bytes)?;
        match (from, self.context()) {
            (Storage::Host(block), _) => {
                output.fill(block, results, block.len());
                Ok(())
            }
            (_, context) => (context.ok_or(Error::OtherEngine)?.read(from, output, results))
                .map_err(|error| self.name_first(error)),
        }
    }

    pub(crate) fn download<T: Clone + Send + 'static>(
        &self,
        from: &Storage,
        output: &Output<'_, T>,
    ) -> Result<Vec<T>> {
        let mut results = self.new_results(output, from.bytes());
        self.download_into(from, output, &mut results).map(|()| results)
    }

    /// A list for an output of that many bytes, in recycled memory if some is large enough.
    pub(super) fn new_results<T: Clone + Send + 'static>(
        &self,
        output: &Output<'_, T>,
        bytes: usize,
    ) -> Vec<T> {
        let blank = output.blank.lock().clone();
        self.list_within(bytes / output.record_bytes..=usize::MAX, blank)
    }

    /// A list as long as the least of these capacities. It is the smallest recycled one that has any of them.
    fn list_within<T: Clone + 'static>(&self, wanted: RangeInclusive<usize>, blank: T) -> Vec<T> {
        let (count, mut recycled) = (*wanted.start(), self.shared.recycled.lock());
        let lists = recycled.iter().enumerate();
        let capacities = lists
            .filter_map(|(place, list)| Some((list.downcast_ref::<Vec<T>>()?.capacity(), place)));
        let best = capacities.filter(|(capacity, _)| count > 0 && wanted.contains(capacity)).min();
        let best = best.and_then(|(_, place)| recycled.remove(place).downcast::<Vec<T>>().ok());
        drop(recycled);
        match best {
            Some(mut list) => {
                list.resize(count, blank);
                *list
            }
            None => with_huge_pages(vec![blank; count]),
        }
    }
}

/// Refuses a caller's slice unless it has a place for just each result.
pub(super) fn check_room<T>(results: &[T], count: usize) -> Result<()> {
    match results.len() == count {
        true => Ok(()),
        false => Err(Error::Input(format!(
            "the slice for the results must have the length {count}, but has {}",
            results.len()
        ))),
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let devices = self.devices().map(|device| format!("{}, {}", device.id, device.name));
        write!(f, "Engine({}, {})", Vec::from_iter(devices).join(" + "), self.tuning)
    }
}
