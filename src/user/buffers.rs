//! Works out the size, the place and the contents of each of a case's buffers.

use super::{
    Argument, Fault, MAX_BYTES, Under,
    data_type::DataType,
    fill::Fill,
    formula::Variables,
    instance::{Buffer, GUARD_BYTES},
    invocation::Invocation,
    rival::OUTPUT,
};
use crate::device::Element;

/// Every built-in problem's buffers are whole words of this type.
const PROBLEM_TYPE: DataType = DataType { element: Element::U32, lanes: 1 };

/// The offset of the next buffer. Each buffer has its own guards, so that a stray write can be
/// blamed on one buffer.
fn next_start(buffers: &[Buffer]) -> usize {
    buffers.last().map_or(0, |last| last.guarded().end) + GUARD_BYTES
}

/// Checks that a buffer of this size keeps the case within [`MAX_BYTES`].
fn within_limit(bytes: u64, buffers: &[Buffer]) -> Result<usize, String> {
    match bytes.saturating_add(next_start(buffers) as u64) > MAX_BYTES {
        true => Err(format!("a case's buffers may have {} GiB together", MAX_BYTES >> 30)),
        false => Ok(bytes as usize),
    }
}

/// The names of a buffer.
pub struct Identity {
    /// What messages call it.
    pub name: String,
    /// The stem of its `.npy` file.
    pub stem: String,
    pub counterpart: usize,
}

impl Invocation<'_> {
    /// The size of local memory, or of a buffer that the config describes whole.
    pub(super) fn bytes_of(
        &self,
        argument: &Argument,
        data_type: DataType,
        variables: &Variables,
        buffers: &[Buffer],
    ) -> Result<usize, String> {
        let (size, files) = (data_type.element.bytes() as u64, &self.custom.files);
        let stride = data_type.bytes(self.is_cuda) as u64;
        let bytes = match (&argument.len, argument.files().next()) {
            (Some(len), _) => len.size(variables)?.saturating_mul(stride),
            (None, Some(name)) => files[name].bytes,
            (None, None) => argument.listed().unwrap_or(1) as u64 * size,
        };
        if let Some(name) = argument.files().find(|&name| files[name].bytes != bytes) {
            let [held, wanted] = [files[name].bytes, bytes].map(|bytes| bytes / size);
            return Err(format!("{name} has {held} elements, and the buffer {wanted}"));
        }
        let bytes = within_limit(bytes, buffers)?;
        match bytes.is_multiple_of(stride as usize) {
            true => Ok(bytes),
            false => Err(format!(
                "{} elements are not a whole number of vectors of {data_type}",
                bytes as u64 / size
            )),
        }
    }

    /// The size and the contents of a rival's buffer that takes either from the problem.
    fn of_problem(
        &self,
        argument: &Argument,
        stem: &str,
    ) -> Result<Option<(u64, Option<Fill>)>, String> {
        let Some(rival) = &self.custom.rival else { return Ok(None) };
        let is_output = stem == OUTPUT;
        let source = argument.copy_of.as_deref();
        let Some(source) = source.or((argument.data_type.is_none() && !is_output).then_some(stem))
        else {
            return Ok(is_output.then_some((rival.sizes.output_bytes, None)));
        };
        let (index, bytes) = rival.sizes.input(source)?;
        match is_output && bytes != rival.sizes.output_bytes {
            true => Err(format!("`{source}` has another size, so it cannot start as a copy of it")),
            false => Ok(Some((bytes, Some(Fill::Input(index))))),
        }
    }

    /// Adds a buffer to the list, and returns its place there.
    pub(super) fn add_buffer(
        &self,
        buffers: &mut Vec<Buffer>,
        Identity { name, stem, counterpart }: Identity,
        argument: &Argument,
        variables: &Variables,
    ) -> Result<usize, Fault> {
        let is_typed = argument.data_type.is_some();
        let data_type =
            if is_typed { argument.type_in(variables).under("type")? } else { PROBLEM_TYPE };
        let (bytes, copied) = match self.of_problem(argument, &stem).under("copy_of")? {
            Some((bytes, copied)) => (within_limit(bytes, buffers)?, copied),
            None => (self.bytes_of(argument, data_type, variables, buffers).under("len")?, None),
        };
        let (element, start) = (data_type.element, next_start(buffers));
        let (count, role) = (bytes / element.bytes(), argument.role());
        argument.check_padding(data_type, self.is_cuda).under("type")?;
        let contents = if argument.below.is_some() { "below" } else { "fill" };
        buffers.push(Buffer {
            name,
            initial_stem: stem.clone(),
            stem,
            counterpart,
            element,
            is_typed,
            role,
            bytes: start..start + bytes,
            fill: copied
                .map_or_else(|| argument.fill(element, count, variables), Ok)
                .under(contents)?,
            expected: argument.right_contents(element, count, variables).under("expected")?,
        });
        Ok(buffers.len() - 1)
    }
}
