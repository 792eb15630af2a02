//! A problem's one right answer, from its reference and from `expected`.

use std::{
    io::{self, BufRead, Write},
    sync::Arc,
};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    comparison::is_all,
    data_type::float,
    fill::Fill,
    instance::{Buffer, Instance, Role},
};
use crate::{Block, Result, block::POISONS};

#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    /// One for each output in order, or none where there is no reference and no `expected`.
    outputs: Vec<Option<RightOutput>>,
    /// The indices of the bench's input arguments that the reference changes.
    pub changed_inputs: Vec<usize>,
    /// Warnings about the reference that do not weaken the check.
    pub remarks: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct RightOutput {
    #[serde(skip)]
    pub bytes: Arc<Block>,
    length: usize,
    pub is_from_config: bool,
    /// The reference left some elements unwritten, and they hold the first poison.
    pub is_partial: bool,
    /// Set if matching this output would prove nothing, with the reason.
    pub doubt: Option<String>,
}

impl RightOutput {
    fn new(bytes: Block, is_from_config: bool) -> Self {
        let length = bytes.len();
        Self { bytes: bytes.into(), length, is_from_config, is_partial: false, doubt: None }
    }
}

/// Whether the floats that differ from those at the `start` are all NaN or infinite, and there is
/// at least one.
fn has_no_number(buffer: &Buffer, bytes: &[u8], start: Option<&[u8]>) -> bool {
    let size = buffer.element.bytes();
    let is_new = |&(index, own): &(usize, &[u8])| {
        start.is_none_or(|start| start[index * size..][..size] != *own)
    };
    let mut new = bytes.chunks(size).enumerate().filter(is_new).peekable();
    buffer.element.is_float() && new.peek().is_some() && new.all(|(_, own)| !float(own).is_finite())
}

impl Answer {
    /// `start` is the memory before the reference runs. `first` and `second` are the memory after
    /// two runs, whose outputs started from different poison bytes. An error says what is wrong
    /// with the reference.
    pub fn of_reference(
        reference: &Instance,
        start: &[u8],
        [first, second]: [&[u8]; 2],
    ) -> Result<Self, String> {
        let is_changed =
            |buffer: &&Buffer| start[buffer.bytes.clone()] != first[buffer.bytes.clone()];
        let inputs = reference.buffers.iter().filter(|buffer| buffer.role != Role::Output);
        let changed_inputs = inputs.filter(is_changed).map(|buffer| buffer.counterpart).collect();
        // Whether a kernel that gave these bytes would pass.
        let passes = |buffer: &Buffer, bytes: &[u8]| {
            let comparison = reference.comparison(buffer, POISONS[0], false);
            comparison.mismatch("", bytes, &first[buffer.bytes.clone()]).is_none()
        };
        let is_idle =
            reference.outputs().all(|buffer| passes(buffer, &start[buffer.bytes.clone()]));
        let outputs = reference.outputs().map(|buffer| {
            let [start, first, second] = [start, first, second].map(|all| &all[buffer.bytes.clone()]);
            let (size, name) = (buffer.element.bytes(), &buffer.name);
            let is_unwritten = |&(a, b): &(&[u8], &[u8])| {
                buffer.is_poisoned() && is_all(a, POISONS[0]) && is_all(b, POISONS[1])
            };
            let pairs = first.par_chunks(size).zip(second.par_chunks(size));
            let unwritten = if first == second { 0 } else { pairs.filter(is_unwritten).count() };
            let is_partial = unwritten > 0;
            let comparison = reference.comparison(buffer, POISONS[1], is_partial);
            if let Some(mismatch) = comparison.mismatch(name, second, first) {
                return Err(format!(
                    "two runs differ, so it has a race or reads an output before writing it (a sum \
                     needs `fill = 0`): {mismatch}"
                ));
            }
            let doubt = match () {
                () if is_partial => Some(format!(
                    "the reference leaves {unwritten} of the {} elements of {name} unwritten, so it \
                     verifies nothing; give the buffer a `fill` if they are meant to stay untouched",
                    first.len() / size
                )),
                () if has_no_number(buffer, first, Some(start)) => Some(format!(
                    "the reference gives only NaN or infinity in {name}, so it verifies nothing"
                )),
                () if is_idle && !buffer.is_poisoned() => {
                    Some("the reference changes no output beyond its tolerance, so it verifies nothing".into())
                }
                () if comparison.tolerance.absolute > 0.0 && !is_all(first, 0) && passes(buffer, &vec![0; first.len()]) => Some(format!(
                    "zeros are within the tolerance of all of {name}, so it verifies nothing"
                )),
                () => None,
            };
            Ok(Some(RightOutput { is_partial, doubt, ..RightOutput::new(Block::copy_of(first), false) }))
        });
        Ok(Self {
            outputs: outputs.collect::<Result<_, _>>()?,
            changed_inputs,
            remarks: Vec::new(),
        })
    }

    /// Replaces the reference's outputs by those that `expected` gives.
    pub fn with_expected(mut self, instance: &Instance) -> Result<Self> {
        self.outputs.resize_with(instance.outputs().count(), || None);
        for (output, buffer) in self.outputs.iter_mut().zip(instance.outputs()) {
            let Some(expected) = &buffer.expected else { continue };
            let name = if let Fill::File(name) = expected { name } else { "`expected`" };
            let mut bytes = Block::zeroed(buffer.bytes.len());
            expected.write(buffer.element, &mut bytes, (0, 0));
            instance.read_file(expected, &mut bytes)?;
            let of_reference = output.as_ref().filter(|right| right.doubt.is_none());
            let comparison = instance.comparison(buffer, POISONS[0], false);
            if let Some(mismatch) = of_reference
                .and_then(|right| comparison.mismatch(&buffer.name, &right.bytes, &bytes))
            {
                self.remarks
                    .push(format!("{name} is taken as the right output, but the reference differs from it: {mismatch}"));
            }
            let doubt = has_no_number(buffer, &bytes, None)
                .then(|| format!("{name} holds only NaN or infinity, so it verifies nothing"));
            *output = Some(RightOutput { doubt, ..RightOutput::new(bytes, true) });
        }
        Ok(self)
    }

    /// The right contents of the output with this place among the outputs.
    pub fn output(&self, index: usize) -> Option<&RightOutput> {
        self.outputs.get(index)?.as_ref()
    }

    pub fn doubt(&self) -> Option<&str> {
        self.outputs.iter().flatten().find_map(|output| output.doubt.as_deref())
    }

    /// A line of JSON, and then the bytes of each output.
    pub fn write(&self, mut file: impl Write) -> io::Result<()> {
        file.write_all(&[&serde_json::to_vec(self)?[..], b"\n"].concat())?;
        self.outputs.iter().flatten().try_for_each(|output| file.write_all(&output.bytes))
    }

    pub fn read(mut file: impl BufRead) -> io::Result<Self> {
        let mut line = String::new();
        file.read_line(&mut line)?;
        let mut answer: Self = serde_json::from_str(&line)?;
        for output in answer.outputs.iter_mut().flatten() {
            let mut bytes = Block::zeroed(output.length);
            file.read_exact(&mut bytes)?;
            output.bytes = bytes.into();
        }
        Ok(answer)
    }
}
