//! One case of a user's kernels, or their reference. Its single input holds the initial contents of
//! every buffer, with guard bytes between them. Its output is a copy of that, on which the kernels
//! work.

use std::{collections::HashMap, ops::Range, sync::Arc};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{
    Custom, compiler_options,
    data_type::float_bits,
    fill::Fill,
    headers,
    invocation::{Invocation, KernelCall, Resolved},
    kernel_text::{
        ENTRY_NAMESPACE, GroupLimit, Sources, forbids_contraction, group_attribute, opencl_to_cuda,
    },
    macros::definitions,
    no_host_function,
};
use crate::{
    Block, Error, Result,
    case::Problem,
    device::{Backend, DeviceInfo, Element, Parameter, Passing, Program, Signature},
    error::About,
    runtime::{Arg, Launch, Layout, Operation, Part, Plan, Settings, Tuning},
};

/// The least number of guard bytes on either side of a buffer. Each buffer starts at a multiple of
/// this.
pub const GUARD_BYTES: usize = 4096;

/// Enough for any vector type.
const LOCAL_ALIGNMENT: usize = 128;

/// What a kernel may do with a buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// It may change only if the reference changes it too.
    Input,
    /// It may change, and is not checked.
    Workspace,
    Output,
}

#[derive(Debug, PartialEq)]
pub struct Buffer {
    /// What messages call it.
    pub name: String,
    /// The stems of its `.npy` files. After a `swap`, its name at the end differs from its name at
    /// the start.
    pub stem: String,
    pub initial_stem: String,
    /// Its index in the bench's `buffers` or `args`, which seeds its random contents.
    pub counterpart: usize,
    pub element: Element,
    /// False for a buffer of a rival's problem, which a kernel may read as any type.
    pub is_typed: bool,
    pub role: Role,
    pub bytes: Range<usize>,
    pub fill: Fill,
    pub expected: Option<Fill>,
}

impl Buffer {
    pub(super) fn parameter(&self) -> Parameter {
        Parameter { passing: Passing::Buffer, element: self.is_typed.then_some(self.element) }
    }

    pub fn is_poisoned(&self) -> bool {
        self.fill == Fill::Poison
    }

    /// The buffer with its guards.
    pub fn guarded(&self) -> Range<usize> {
        self.bytes.start - GUARD_BYTES..self.bytes.end.next_multiple_of(GUARD_BYTES) + GUARD_BYTES
    }

    /// Guards are random, so that a stray copy from one guard element to another changes them.
    fn write_guards(&self, memory: &mut [u8]) {
        let (guarded, size) = (self.guarded(), self.element.bytes());
        let mut rng = ChaCha8Rng::seed_from_u64(self.counterpart as u64);
        let (before, after) = memory[guarded.clone()].split_at_mut(GUARD_BYTES);
        let after = after[self.bytes.len()..].chunks_mut(size).enumerate();
        for (distance, place) in before.rchunks_mut(size).enumerate().chain(after) {
            // An input's guards are huge floats, which spoil any result that reads them. Other
            // guards are small, so that a stray addition changes them. The nearest is negative, so
            // that clamping at zero changes it too.
            let huge = if self.element == Element::F16 { 1e4 } else { 1e12 };
            let scale = if self.role == Role::Input { huge } else { 1e-3 };
            let float = rng.random_range(1.0..2.0) * if distance % 2 == 0 { -scale } else { scale };
            let bits =
                float_bits(self.element, float).unwrap_or_else(|| rng.random::<u64>() & !1 | 2);
            place.copy_from_slice(&bits.to_le_bytes()[..size]);
        }
    }
}

pub struct Instance {
    pub custom: Custom,
    source: Arc<Sources>,
    is_cuda: bool,
    /// The parameters and the defines.
    pub macros: Settings,
    /// The keys of a rival's problem.
    keys: Settings,
    /// All that the case's formulas can name.
    pub(super) values: Settings,
    compiler_options: String,
    is_reference: bool,
    items: u64,
    by_value: Vec<Arc<[u8]>>,
    pub calls: Vec<KernelCall>,
    pub buffers: Vec<Buffer>,
    /// A constraint that the settings of the problem's reference break.
    pub constraint_against_reference: Option<String>,
}

/// Of all buffers and guards.
fn memory_bytes(buffers: &[Buffer]) -> usize {
    buffers.last().map_or(GUARD_BYTES, |last| last.guarded().end)
}

impl Instance {
    pub(super) fn new(invocation: Invocation<'_>) -> Result<Self> {
        let Resolved { calls, buffers, by_value, .. } =
            invocation.resolve(&invocation.variables())?;
        Ok(Self {
            custom: invocation.custom.clone(),
            source: invocation.source.clone(),
            is_cuda: invocation.is_cuda,
            values: invocation.values(),
            macros: invocation.macros,
            keys: invocation.keys,
            compiler_options: invocation.compiler_options,
            is_reference: invocation.is_reference,
            items: invocation.grid.iter().product(),
            by_value,
            calls,
            buffers,
            constraint_against_reference: None,
        })
    }

    /// Whether OpenCL C is to be rewritten for this device.
    fn is_translated(&self, device: &DeviceInfo) -> bool {
        !self.is_cuda && device.id.backend == Backend::Cuda
    }

    /// Returns the program for a launch, which also checks the types of its arguments, and the
    /// kernel's name in that program.
    fn program(
        &self,
        call: &KernelCall,
        macros: &Settings,
        device: &DeviceInfo,
    ) -> Result<(Program, String)> {
        let mut signature =
            Signature { kernels: vec![call.kernel.clone()], parameters: call.parameters.clone() };
        let of_options = compiler_options::macros(&self.compiler_options);
        let macros = &Settings(macros.0.iter().cloned().chain(of_options).collect());
        let definitions = macros.0.iter().map(|(name, value)| format!("#define {name} {value}\n"));
        let text = String::from_iter(definitions) + &self.source.text;
        const CHECKS: &str = "#include \"cuda/user/signature.cuh\"\n";
        let text = match (self.is_cuda, device.id.backend == Backend::Cuda) {
            (false, false) => text,
            (true, false) => return Err(Error::Unsupported("a .cu file runs only on CUDA".into())),
            (true, true) => format!("{CHECKS}{text}{}", signature.cuda_assertions("", false)),
            (false, true) => {
                let text = format!("{CHECKS}{}", opencl_to_cuda(&text, &signature)?);
                signature.kernels[0].insert_str(0, ENTRY_NAMESPACE);
                text
            }
        };
        let kernel = signature.kernels[0].clone();
        let mut program = Program::of_user(&headers::expand_headers(&text, device), signature);
        program.options = compiler_options::for_api(
            &self.compiler_options,
            device.id.backend,
            self.is_reference,
        )?;
        if self.is_translated(device) && forbids_contraction(&self.source.text) {
            program.options.retain(|option| !option.contains("-fmad"));
            program.options.push("--fmad=false".into());
        }
        Ok((program, kernel))
    }

    /// The size that the kernel's `reqd_work_group_size` gives.
    fn required_size(&self, call: &KernelCall) -> Option<[u32; 3]> {
        let Sources { text, has_group_attribute: true, .. } = &*self.source else { return None };
        let mut macros =
            definitions(&self.macros, &self.keys, &self.source.group_macros, call.group_size);
        macros.0.extend(compiler_options::macros(&self.compiler_options));
        match group_attribute(text, &call.kernel, &macros).limit? {
            GroupLimit::Exactly(shape) => Some(shape.map(|side| side as u32)),
            GroupLimit::AtMost(_) => None,
        }
    }

    /// The work-group size of each launch. The first swept kernel with `reqd_work_group_size`
    /// decides the case's size. Any later one runs in the size that it requires.
    fn group_sizes(&self, device: &DeviceInfo) -> Result<Vec<[u32; 3]>> {
        let (mut known, mut deciding) = (HashMap::new(), None);
        let sizes = self.calls.iter().map(|call| {
            let required = known
                .entry((&call.kernel, call.group_size))
                .or_insert_with(|| self.required_size(call));
            let Some(required @ [x, y, z]) = *required else { return Ok(call.group_size) };
            if call.is_swept && *deciding.get_or_insert(&call.kernel) != &call.kernel {
                return Ok(required);
            }
            // An OpenCL driver refuses a wrong size by itself. CUDA has no such attribute, so it is
            // checked here.
            match required != call.group_size && self.is_translated(device) {
                true => Err(Error::Unsupported(format!(
                    "`{}` requires groups of {x}x{y}x{z}",
                    call.kernel
                ))),
                false => Ok(call.group_size),
            }
        });
        sizes.collect()
    }

    /// Whether the two start from the same memory. Two versions of a config may give one name to
    /// different files.
    pub fn starts_as(&self, other: &Self) -> bool {
        let hashes =
            |own: &Self| Vec::from_iter(own.custom.files.values().map(|file| file.hash.clone()));
        self.buffers == other.buffers && hashes(self) == hashes(other)
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Buffer> {
        self.buffers.iter().filter(|buffer| buffer.role == Role::Output)
    }

    /// Does nothing unless the contents are a file's.
    pub(super) fn read_file(&self, contents: &Fill, place: &mut [u8]) -> Result<()> {
        let Fill::File(name) = contents else { return Ok(()) };
        self.custom.files[name].read(place).about(name)
    }

    /// Every buffer and guard as a run starts, with the first poison. Only a rival needs `inputs`,
    /// which are its problem's.
    pub fn initial_memory(&self, seed: u64, inputs: &[&[u8]]) -> Result<Block> {
        let mut memory = self.random_inputs(seed).remove(0);
        for buffer in &self.buffers {
            let place = &mut memory[buffer.bytes.clone()];
            match buffer.fill {
                Fill::Input(index) => place.copy_from_slice(inputs[index]),
                _ => self.read_file(&buffer.fill, place)?,
            }
        }
        Ok(memory)
    }
}

/// CUDA has one block of dynamic shared memory for all local arguments.
fn pass_local_offsets(args: &mut Vec<Arg>) {
    let mut total = 0;
    for arg in args.iter_mut() {
        if let Arg::Local(bytes) = *arg {
            *arg = Arg::Word(total as u64);
            total += bytes.next_multiple_of(LOCAL_ALIGNMENT);
        }
    }
    args.push(Arg::Local(total));
}

impl Operation for Instance {
    fn layout(&self) -> Layout {
        let bytes = memory_bytes(&self.buffers) as u64;
        Layout { input_bytes: vec![bytes], records: bytes, record_bytes: 1, items: self.items }
    }

    /// The instance has its tuning already.
    fn plan(&self, _: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let parts = self.buffers.iter().map(|buffer| Part {
            bytes: buffer.bytes.clone(),
            is_write_only: buffer.is_poisoned(),
        });
        let mut plan =
            Plan { parts: parts.collect(), values: self.by_value.clone(), ..Plan::default() };
        // For each program, what it was made from and its kernel's name.
        let mut known = Vec::new();
        for (call, group_size) in self.calls.iter().zip(self.group_sizes(device)?) {
            let macros =
                definitions(&self.macros, &self.keys, &self.source.group_macros, group_size);
            let origin = (&call.kernel, &call.parameters, macros);
            let program = known.iter().position(|(own, _)| *own == origin).unwrap_or(known.len());
            if program == known.len() {
                let (new, kernel) = self.program(call, &origin.2, device)?;
                plan.programs.push(new);
                known.push((origin, kernel));
            }
            let mut args = call.args.clone();
            if self.is_translated(device) {
                pass_local_offsets(&mut args);
            }
            let groups =
                [0, 1, 2].map(|axis| call.work_items[axis].div_ceil(group_size[axis].into()));
            let kernel = known[program].1.clone().into();
            plan.launches.push(Launch { program, kernel, groups, group_size, args });
        }
        Ok(plan)
    }

    fn run_on_host(&self, _: &[&[u8]], _: &mut [u8]) -> Result<()> {
        Err(no_host_function())
    }
}

impl Problem for Instance {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        let mut memory = Block::zeroed(memory_bytes(&self.buffers));
        for buffer in &self.buffers {
            buffer.write_guards(&mut memory);
            let bytes = &mut memory[buffer.bytes.clone()];
            buffer.fill.write(buffer.element, bytes, (seed, buffer.counterpart));
        }
        vec![memory]
    }
}
