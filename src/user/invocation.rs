//! Works out the buffers and the launches of one case, or of a reference.

use std::sync::Arc;

use super::{
    Argument, ArgumentEntry, Custom, Formula, MAX_BYTES,
    formula::Variables,
    instance::{Buffer, GUARD_BYTES, Role},
    kernel_text::Sources,
    step::{STEP, StepView},
};
use crate::{
    device::{Element, Parameter},
    runtime::{Arg, Settings, Value},
};

/// The host must be able to submit them all while the device is held back.
pub const MAX_LAUNCHES: usize = 1024;

const MAX_GROUP_SIZE: u64 = 1 << 16;

/// Launches as the config describes them, before their formulas are worked out.
pub struct Invocation<'a> {
    pub source: &'a Arc<Sources>,
    pub is_cuda: bool,
    /// The parameters and the defines.
    pub macros: Settings,
    pub grid: [u64; 3],
    pub group_size: [u32; 3],
    pub steps: Vec<StepView<'a>>,
    /// For each argument of the short form; empty if they are the bench's own.
    pub counterparts: Vec<Option<usize>>,
}

/// One launch of a user's kernel.
pub struct KernelCall {
    pub kernel: String,
    pub work_items: [u64; 3],
    pub group_size: [u32; 3],
    pub parameters: Vec<Parameter>,
    pub args: Vec<Arg>,
}

/// A dimension without a formula is 1, unless there is none at all.
fn shape(formulas: &[Formula], or: [u64; 3], variables: &Variables) -> Result<[u64; 3], String> {
    let mut sides = if formulas.is_empty() { or } else { [1; 3] };
    for (side, formula) in sides.iter_mut().zip(formulas) {
        *side = formula.size(variables)?;
    }
    Ok(sides)
}

/// Where the next buffer starts. Two guards lie between neighbours, so each stray byte has an owner.
fn next_start(buffers: &[Buffer]) -> usize {
    buffers.last().map_or(0, |last| last.guarded().end) + GUARD_BYTES
}

impl Custom {
    /// The size of a buffer or of local memory, which must leave the case within its limit.
    fn bytes_of(
        &self,
        argument: &Argument,
        variables: &Variables,
        start: usize,
    ) -> Result<usize, String> {
        let size = argument.element.bytes() as u64;
        let files = Vec::from_iter(argument.file.iter().chain(&argument.expected));
        let bytes = match &argument.len {
            Some(len) => len.size(variables)?.saturating_mul(size),
            None => self.files[files[0]].bytes,
        };
        if let Some(name) = files.iter().find(|&&name| self.files[name].bytes != bytes) {
            let [held, wanted] = [self.files[*name].bytes, bytes].map(|bytes| bytes / size);
            return Err(format!("{name} has {held} elements, and the buffer {wanted}"));
        }
        match bytes.saturating_add(start as u64) > MAX_BYTES {
            true => Err(format!("a case's buffers may have {} GiB together", MAX_BYTES >> 30)),
            false => Ok(bytes as usize),
        }
    }

    /// Adds a buffer to the list, and returns its place there.
    fn add_buffer(
        &self,
        buffers: &mut Vec<Buffer>,
        (name, counterpart): (String, usize),
        argument: &Argument,
        variables: &Variables,
    ) -> Result<usize, String> {
        let start = next_start(buffers);
        let bytes = self.bytes_of(argument, variables, start)?;
        buffers.push(Buffer {
            name,
            counterpart,
            element: argument.element,
            role: argument.role(),
            bytes: start..start + bytes,
            fill: argument.fill(bytes as u64, variables)?,
            expected: argument.expected.clone(),
        });
        Ok(buffers.len() - 1)
    }

    /// The config's reader has made sure that there is one of this name.
    fn place_of(&self, name: &str) -> usize {
        self.declared.buffers.keys().position(|own| own == name).expect("the buffer is declared")
    }
}

impl Invocation<'_> {
    /// Named buffers lie in the order of the names that they have at the end, so that the outputs of
    /// all cases and of the reference are in one order.
    pub fn resolve(
        &self,
        custom: &Custom,
        variables: &Variables,
    ) -> Result<(Vec<KernelCall>, Vec<Buffer>), String> {
        let mut buffers = Vec::new();
        for (place, (name, argument)) in custom.declared.buffers.iter().enumerate() {
            let name = format!("`{name}`");
            custom
                .add_buffer(&mut buffers, (name.clone(), place), argument, variables)
                .map_err(|error| format!("the buffer {name}: {error}"))?;
        }
        // For each name, the declared buffer that has it now.
        let mut holders = Vec::from_iter(0..buffers.len());
        let mut calls = Vec::new();
        for (number, step) in (1..).zip(&self.steps) {
            self.add_calls(step, custom, variables, &mut buffers, &mut holders, &mut calls)
                .map_err(|error| match self.steps.len() {
                    1 => error,
                    _ => format!("step {number}: {error}"),
                })?;
        }
        if calls.is_empty() {
            return Err("no step is launched".into());
        }
        // Each holder moves to the place of its last name, with its initial contents.
        let contents = holders.iter().map(|&holder| (holder, buffers[holder].fill.clone()));
        for (place, contents) in Vec::from_iter(contents).into_iter().enumerate() {
            (buffers[place].counterpart, buffers[place].fill) = contents;
        }
        let names = Vec::from_iter(custom.declared.buffers.keys());
        for (place, &holder) in
            holders.iter().enumerate().filter(|&(place, &holder)| place != holder)
        {
            buffers[place].name += &format!(" (declared as `{}`)", names[holder]);
        }
        for arg in calls.iter_mut().flat_map(|call| &mut call.args) {
            if let Arg::Part(part) = arg {
                *part = holders.iter().position(|holder| holder == part).unwrap_or(*part);
            }
        }
        Ok((calls, buffers))
    }

    fn add_calls(
        &self,
        step: &StepView<'_>,
        custom: &Custom,
        variables: &Variables,
        buffers: &mut Vec<Buffer>,
        holders: &mut [usize],
        calls: &mut Vec<KernelCall>,
    ) -> Result<(), String> {
        let repeats = step.repeat.map_or(Ok(1), |repeat| repeat.bits(Element::U64, variables));
        let repeats =
            repeats.map_err(|error| format!("`repeat` takes a whole number from 0: {error}"))?;
        if repeats > (MAX_LAUNCHES - calls.len()) as u64 {
            return Err(format!("a case may have {MAX_LAUNCHES} launches"));
        }
        let swap = step.swap.map(|names| names.each_ref().map(|name| custom.place_of(name)));
        if let Some([a, b]) = swap.map(|places| places.map(|place| &buffers[place]))
            && (a.element, a.bytes.len()) != (b.element, b.bytes.len())
        {
            return Err(format!("{} and {} need one type and length to swap", a.name, b.name));
        }
        let mut counted = step.repeat.map(|_| variables.clone());
        for count in 0..repeats {
            counted.iter_mut().for_each(|own| own.set(STEP, &Value::Number(count)));
            let variables = counted.as_ref().unwrap_or(variables);
            let call = self.call(step, custom, variables, buffers, holders);
            calls.push(call.map_err(|error| match step.repeat {
                Some(_) => format!("with `{STEP}` = {count}: {error}"),
                None => error,
            })?);
            if let Some([a, b]) = swap {
                holders.swap(a, b);
                // An input that is swapped gets written under its other name.
                for place in [a, b] {
                    if buffers[place].role == Role::Input {
                        buffers[place].role = Role::Workspace;
                    }
                }
            }
        }
        Ok(())
    }

    fn call(
        &self,
        step: &StepView<'_>,
        custom: &Custom,
        variables: &Variables,
        buffers: &mut Vec<Buffer>,
        holders: &[usize],
    ) -> Result<KernelCall, String> {
        let group_size = shape(step.work_group_size, self.group_size.map(u64::from), variables)?;
        if group_size.into_iter().fold(1, u64::saturating_mul) > MAX_GROUP_SIZE {
            return Err(format!("a group may have {MAX_GROUP_SIZE} work-items"));
        }
        if !custom.has_grid && step.launch.len() < 2 && group_size[1..] != [1, 1] {
            return Err("a group of several dimensions needs a `grid`".into());
        }
        let work_items = shape(step.launch, self.grid, variables)?;
        let entries = step.args.iter().enumerate().map(|(index, entry)| match entry {
            ArgumentEntry::Named(name) => Ok((
                custom.declared.buffers[name].parameter(),
                Arg::Part(holders[custom.place_of(name)]),
            )),
            ArgumentEntry::Inline(argument) => self
                .inline(index, argument, custom, variables, buffers)
                .map(|arg| (argument.parameter(), arg))
                .map_err(|error| format!("argument {}: {error}", index + 1)),
        });
        let (parameters, args) = entries.collect::<Result<_, _>>()?;
        let (kernel, group_size) = (step.kernel.clone(), group_size.map(|side| side as u32));
        Ok(KernelCall { kernel, work_items, group_size, parameters, args })
    }

    fn inline(
        &self,
        index: usize,
        argument: &Argument,
        custom: &Custom,
        variables: &Variables,
        buffers: &mut Vec<Buffer>,
    ) -> Result<Arg, String> {
        let element = argument.element;
        if let Some(value) = &argument.value {
            return Ok(Arg::Scalar {
                bits: value.bits(element, variables)?,
                bytes: element.bytes(),
            });
        }
        if argument.local {
            return custom.bytes_of(argument, variables, next_start(buffers)).map(Arg::Local);
        }
        // A buffer that only the reference has gets a number past the bench's arguments.
        let unpaired = custom.declared.args.len() + index;
        let counterpart =
            self.counterparts.get(index).map_or(index, |pair| pair.unwrap_or(unpaired));
        let identity = (format!("argument {}", index + 1), counterpart);
        custom.add_buffer(buffers, identity, argument, variables).map(Arg::Part)
    }
}
