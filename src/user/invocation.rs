//! Works out the buffers and the launches of one case, or of a reference.

use std::sync::Arc;

use super::{
    Argument, ArgumentEntry, Custom, Fault, Formula, MAX_GROUP_SIZE, Under, VARIABLES,
    buffers::Identity,
    formula::Variables,
    instance::{Buffer, Role},
    kernel_text::Sources,
    macros::{resolved, sizes},
    step::{STEP, StepView},
};
use crate::{
    device::{Element, Parameter, Passing},
    runtime::{Arg, Key, Settings, Value},
};

/// The device is held back until all launches are submitted, so they must fit its queue.
pub const MAX_LAUNCHES: usize = 1024;

/// Launches as the config describes them, before their formulas are worked out.
pub struct Invocation<'a> {
    pub custom: &'a Custom,
    pub source: &'a Arc<Sources>,
    pub is_cuda: bool,
    /// The parameters and the defines.
    pub macros: Settings,
    /// The keys of a rival's problem.
    pub keys: Settings,
    pub compiler_options: String,
    pub is_reference: bool,
    pub grid: [u64; 3],
    pub group_size: [u32; 3],
    pub steps: Vec<StepView<'a>>,
    /// For each entry of a reference's own `args`, the bench's argument that it corresponds to. It
    /// is empty for the bench's own `args`.
    pub counterparts: Vec<Option<usize>>,
}

/// One launch of a user's kernel.
pub struct KernelCall {
    pub kernel: String,
    pub work_items: [u64; 3],
    pub group_size: [u32; 3],
    /// Whether that size is the case's.
    pub is_swept: bool,
    pub parameters: Vec<Parameter>,
    pub args: Vec<Arg>,
}

/// An invocation with its formulas worked out.
#[derive(Default)]
pub struct Resolved {
    pub calls: Vec<KernelCall>,
    pub buffers: Vec<Buffer>,
    /// The vectors and structures among the arguments.
    pub by_value: Vec<Arc<[u8]>>,
    /// For each buffer name, the index of the declared buffer that has that name after the swaps so
    /// far.
    holders: Vec<usize>,
}

/// A dimension without a formula is 1. With no formulas at all, the shape is `or`.
pub fn shape(formulas: &[Formula], or: [u64; 3], variables: &Variables) -> Result<[u64; 3], Fault> {
    let mut sides = if formulas.is_empty() { or } else { [1; 3] };
    for (axis, (side, formula)) in sides.iter_mut().zip(formulas).enumerate() {
        *side = formula.size(variables).under(axis)?;
    }
    Ok(sides)
}

impl Invocation<'_> {
    /// All that formulas can name.
    pub fn values(&self) -> Settings {
        let group = self.group_size.map(u64::from);
        let sizes = [self.grid, group].map(sizes).into_iter().flatten();
        let macros = self
            .macros
            .0
            .iter()
            .map(|(name, value)| (name.clone(), resolved(value, group, &self.keys)));
        let own = VARIABLES.map(String::from).into_iter().zip(sizes).chain(macros);
        Settings(self.keys.0.iter().cloned().chain(own).collect())
    }

    pub fn variables(&self) -> Variables {
        Variables::of(&self.values())
    }

    /// The config's reader has made sure that there is a buffer of this name.
    fn place_of(&self, name: &str) -> usize {
        let mut names = self.custom.declared.buffers.keys();
        names.position(|own| own == name).expect("the buffer is declared")
    }

    /// Named buffers are ordered by the names that they have after all swaps, so that the outputs
    /// of every case and of the reference are in the same order.
    pub fn resolve(&self, variables: &Variables) -> Result<Resolved, Fault> {
        let (declared, mut all) = (&self.custom.declared.buffers, Resolved::default());
        for (counterpart, (stem, argument)) in declared.iter().enumerate() {
            let identity = Identity { name: format!("`{stem}`"), stem: stem.clone(), counterpart };
            let place = self.add_buffer(&mut all.buffers, identity, argument, variables);
            let place = place.map_err(|fault| fault.about(format_args!("the buffer `{stem}`")));
            all.holders.push(place.under(stem).under("buffers")?);
        }
        for (index, step) in self.steps.iter().enumerate() {
            let added =
                self.add_calls(step, variables, &mut all).map_err(|fault| match self.steps.len() {
                    1 => fault,
                    _ => fault.about(format_args!("step {}", index + 1)),
                });
            added.under(index).under("steps")?;
        }
        let Resolved { calls, buffers, holders, .. } = &mut all;
        if calls.is_empty() {
            return Err("no step is launched".to_owned()).under("steps");
        }
        // A swapped buffer moves to the position of its final name, and takes its initial contents
        // along.
        let moved = holders.iter().enumerate().filter(|&(place, &holder)| place != holder);
        let moved = moved.map(|(place, &holder)| {
            (place, holder, buffers[holder].stem.clone(), buffers[holder].fill.clone())
        });
        for (place, holder, stem, fill) in Vec::from_iter(moved) {
            let buffer = &mut buffers[place];
            buffer.name += &format!(" (declared as `{stem}`)");
            (buffer.counterpart, buffer.initial_stem, buffer.fill) = (holder, stem, fill);
        }
        for arg in calls.iter_mut().flat_map(|call| &mut call.args) {
            if let Arg::Part(part) = arg {
                *part = holders.iter().position(|holder| holder == part).unwrap_or(*part);
            }
        }
        Ok(all)
    }

    fn add_calls(
        &self,
        step: &StepView<'_>,
        variables: &Variables,
        all: &mut Resolved,
    ) -> Result<(), Fault> {
        let repeats = step.repeat.map_or(Ok(1), |repeat| repeat.bits(Element::U64, variables));
        let repeats = repeats
            .map_err(|error| format!("`repeat` takes a whole number from 0: {error}"))
            .under("repeat")?;
        if repeats > (MAX_LAUNCHES - all.calls.len()) as u64 {
            return Err(format!("a case may have {MAX_LAUNCHES} launches")).under("repeat");
        }
        let swap = step.swap.map(|names| names.each_ref().map(|name| self.place_of(name)));
        if let Some([a, b]) = swap.map(|places| places.map(|place| &all.buffers[place]))
            && (a.bytes.len() != b.bytes.len()
                || a.is_typed && b.is_typed && a.element != b.element)
        {
            return Err(format!("{} and {} need one type and length to swap", a.name, b.name))
                .under("swap");
        }
        let mut counted = step.repeat.map(|_| variables.clone());
        for count in 0..repeats {
            counted.iter_mut().for_each(|own| own.set(STEP, &Value::Number(count)));
            let call = self.call(step, counted.as_ref().unwrap_or(variables), all);
            all.calls.push(call.map_err(|fault| match step.repeat {
                Some(_) => fault.about(format_args!("with `{STEP}` = {count}")),
                None => fault,
            })?);
            if let Some([a, b]) = swap {
                all.holders.swap(a, b);
                // An input that is swapped gets written under its other name.
                for place in [a, b] {
                    if all.buffers[place].role == Role::Input {
                        all.buffers[place].role = Role::Workspace;
                    }
                }
            }
        }
        Ok(())
    }

    fn call(
        &self,
        step: &StepView<'_>,
        variables: &Variables,
        all: &mut Resolved,
    ) -> Result<KernelCall, Fault> {
        let group_size = shape(step.work_group_size, self.group_size.map(u64::from), variables)
            .under(Key::GROUP_SIZE)?;
        if group_size.into_iter().fold(1, u64::saturating_mul) > MAX_GROUP_SIZE {
            return Err(format!("a group may have {MAX_GROUP_SIZE} work-items"))
                .under(Key::GROUP_SIZE);
        }
        if !self.custom.has_grid && step.launch.len() < 2 && group_size[1..] != [1, 1] {
            return Err("a group of several dimensions needs a `grid`".to_owned())
                .under(Key::GROUP_SIZE);
        }
        let work_items = shape(step.launch, self.grid, variables).under("launch")?;
        let entries = step.args.iter().enumerate().map(|(index, entry)| match entry {
            ArgumentEntry::Named(name) => {
                let place = self.place_of(name);
                Ok((all.buffers[place].parameter(), Arg::Part(all.holders[place])))
            }
            ArgumentEntry::Inline(argument) => self
                .inline(index, argument, variables, all)
                .map_err(|fault| fault.about(format_args!("argument {}", index + 1)))
                .under(index),
        });
        let (parameters, args) = entries.collect::<Result<_, _>>().under("args")?;
        let (kernel, group_size) = (step.kernel.clone(), group_size.map(|side| side as u32));
        let is_swept = step.work_group_size.is_empty();
        Ok(KernelCall { kernel, work_items, group_size, is_swept, parameters, args })
    }

    fn inline(
        &self,
        index: usize,
        argument: &Argument,
        variables: &Variables,
        all: &mut Resolved,
    ) -> Result<(Parameter, Arg), Fault> {
        if argument.is_by_value() {
            let (parameter, bytes) = argument.by_value(variables, self.is_cuda).under("value")?;
            if parameter.passing == Passing::Value {
                let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                return Ok((parameter, Arg::Scalar { bits, bytes: bytes.len() }));
            }
            all.by_value.push(bytes.into());
            return Ok((parameter, Arg::Value(all.by_value.len() - 1)));
        }
        if argument.local {
            let data_type = argument.type_in(variables).under("type")?;
            let bytes = self.bytes_of(argument, data_type, variables, &all.buffers).under("len")?;
            let parameter = Parameter { passing: Passing::Local, element: Some(data_type.element) };
            return Ok((parameter, Arg::Local(bytes)));
        }
        // A buffer that only the reference has gets a number past the bench's arguments.
        let declared = &self.custom.declared;
        let own = self.counterparts.get(index).map_or(Some(index), |&pair| pair);
        let identity = Identity {
            name: format!("argument {}", index + 1),
            stem: format!("arg{}", index + 1),
            counterpart: declared.buffers.len() + own.unwrap_or(declared.args.len() + index),
        };
        let place = self.add_buffer(&mut all.buffers, identity, argument, variables)?;
        Ok((all.buffers[place].parameter(), Arg::Part(place)))
    }
}
