//! One case of a user's kernel. Its one input holds every buffer as it starts, between guards, and
//! its output is a copy of that for the kernel to work on.

use std::ops::Range;

use super::{Custom, MAX_BYTES, argument::Fill, formula::Variables, group_shape, headers};
use crate::{
    Block, Error, Result,
    block::POISON,
    device::{Arg, Backend, DeviceInfo, Launch, Part, Plan, Program, Signature},
    kernel_text::{ENTRY_NAMESPACE, opencl_to_cuda},
    workloads::{Judge, Layout, Problem, Tuning},
};

/// The least bytes on either side of a buffer, which starts at a multiple of this.
const GUARD_BYTES: usize = 4096;

/// Enough for any vector type.
const LOCAL_ALIGNMENT: usize = 128;

#[derive(Debug)]
pub struct Buffer {
    /// Its place in `args`.
    pub argument: usize,
    pub bytes: Range<usize>,
    pub fill: Fill,
}

pub struct Instance {
    pub custom: Custom,
    items: u64,
    work_items: [u64; 3],
    args: Vec<Arg>,
    pub buffers: Vec<Buffer>,
}

impl Instance {
    pub fn without_arguments(grid: [u64; 3]) -> Self {
        Self {
            custom: Custom::default(),
            items: grid.iter().product(),
            work_items: grid,
            args: vec![],
            buffers: vec![],
        }
    }

    /// Works out the formulas. The source comes with `of`, since a copy of it takes time.
    pub fn new(
        custom: &Custom,
        (grid, variables): ([u64; 3], Variables),
        tuning: &Tuning,
    ) -> Result<Self, String> {
        let mut instance = Self::without_arguments(grid);
        if !custom.has_grid && custom.declared.launch.len() < 2 && tuning.group_shape.is_some() {
            return Err("a group of several dimensions needs a `grid`".into());
        }
        if !custom.declared.launch.is_empty() {
            instance.work_items = [1; 3];
        }
        for (size, formula) in instance.work_items.iter_mut().zip(&custom.declared.launch) {
            *size = formula.size(&variables)?;
        }
        for (index, argument) in custom.declared.args.iter().enumerate() {
            let mut add = || {
                let element = argument.element;
                if let Some(value) = &argument.value {
                    return Ok(Arg::Scalar {
                        bits: value.bits(element, &variables)?,
                        bytes: element.bytes(),
                    });
                }
                let files = Vec::from_iter(argument.file.iter().chain(&argument.expected));
                let bytes = match &argument.len {
                    Some(len) => len.size(&variables)?.saturating_mul(element.bytes() as u64),
                    None => custom.files[files[0]].bytes,
                };
                if let Some(name) = files.iter().find(|&&name| custom.files[name].bytes != bytes) {
                    let [held, wanted] = [custom.files[*name].bytes, bytes]
                        .map(|bytes| bytes / element.bytes() as u64);
                    return Err(format!("{name} has {held} elements, and the buffer {wanted}"));
                }
                let start = instance.bytes();
                if bytes.saturating_add(start as u64) > MAX_BYTES {
                    return Err(format!(
                        "a case's buffers may have {} GiB together",
                        MAX_BYTES >> 30
                    ));
                }
                if argument.local {
                    return Ok(Arg::Local(bytes as usize));
                }
                let fill = argument.fill(bytes, &variables)?;
                instance.buffers.push(Buffer {
                    argument: index,
                    bytes: start..start + bytes as usize,
                    fill,
                });
                Ok(Arg::Part(instance.buffers.len() - 1))
            };
            let arg = add().map_err(|error: String| format!("argument {}: {error}", index + 1))?;
            instance.args.push(arg);
        }
        Ok(instance)
    }

    pub fn of(self, custom: Custom) -> Self {
        Self { custom, ..self }
    }

    /// Of all buffers and guards. Two guards lie between neighbours, so each stray byte has an owner.
    fn bytes(&self) -> usize {
        self.buffers.last().map_or(GUARD_BYTES, |last| {
            last.bytes.end.next_multiple_of(GUARD_BYTES) + 2 * GUARD_BYTES
        })
    }

    /// The buffer with its guards.
    pub fn guarded(buffer: &Buffer) -> Range<usize> {
        buffer.bytes.start - GUARD_BYTES
            ..buffer.bytes.end.next_multiple_of(GUARD_BYTES) + GUARD_BYTES
    }

    /// The kernel and its reference share a program.
    pub fn plan_for(&self, kernel: &str, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let declared = &self.custom.declared;
        let mut kernels = vec![tuning.keys.parse::<String>("kernel")?];
        kernels.extend(declared.reference.clone().filter(|reference| *reference != kernels[0]));
        let parameters = declared.args.iter().map(|argument| argument.parameter()).collect();
        let mut signature = Signature { kernels, parameters };
        let definitions = self.custom.definitions(tuning).into_iter();
        let text =
            String::from_iter(definitions.map(|(name, value)| format!("#define {name} {value}\n")))
                + &self.custom.sources.text;
        let (mut args, mut kernel) = (self.args.clone(), kernel.to_owned());
        const CHECKS: &str = "#include \"cuda/user/signature.cuh\"\n";
        let text = match (self.custom.is_cuda(), device.id.backend == Backend::Cuda) {
            (false, false) => text,
            (true, false) => return Err(Error::Unsupported("a .cu file runs only on CUDA".into())),
            (true, true) => format!("{CHECKS}{text}{}", signature.cuda_assertions("", false)),
            (false, true) => {
                let text = format!("{CHECKS}{}", opencl_to_cuda(&text, &signature)?);
                signature
                    .kernels
                    .iter_mut()
                    .chain([&mut kernel])
                    .for_each(|name| name.insert_str(0, ENTRY_NAMESPACE));
                pass_local_offsets(&mut args);
                text
            }
        };
        let group_size = group_shape(tuning);
        let groups = [0, 1, 2].map(|axis| self.work_items[axis].div_ceil(group_size[axis].into()));
        let parts = self.buffers.iter().map(|buffer| Part {
            bytes: buffer.bytes.clone(),
            is_write_only: buffer.fill == Fill::Poison,
        });
        Ok(Plan {
            programs: vec![Program::of_user(&headers::expand(&text, device), signature)],
            parts: parts.collect(),
            launches: vec![Launch { program: 0, kernel: kernel.into(), groups, group_size, args }],
            ..Plan::default()
        })
    }
}

/// CUDA has one stretch of dynamic shared memory for all local arguments.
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

impl Problem for Instance {
    fn layout(&self) -> Layout {
        let bytes = self.bytes() as u64;
        Layout { input_bytes: vec![bytes], records: bytes, record_bytes: 1, items: self.items }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        self.plan_for(&tuning.keys.parse::<String>("kernel")?, tuning, device)
    }

    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        let mut image = Block::zeroed(self.bytes());
        // Each buffer's guards have a pattern of their own, so that copying one into another shows.
        for (index, buffer) in self.buffers.iter().enumerate() {
            image[Self::guarded(buffer)].fill(!POISON ^ index as u8);
            let element = self.custom.declared.args[buffer.argument].element;
            buffer.fill.write(element, &mut image[buffer.bytes.clone()], (seed, buffer.argument));
        }
        vec![image]
    }

    fn judge(&self) -> Option<&dyn Judge> {
        Some(self)
    }
}
