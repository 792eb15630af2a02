//! The `.npy` files through which a reference program gets a case's buffers, and gives its answer.

use std::{
    fs::File,
    io::{self, Write},
    path::Path,
    time::UNIX_EPOCH,
};

use super::{
    MAX_BYTES,
    data_file::DataFile,
    instance::{Buffer, Instance},
};
use crate::{
    Block, Result,
    device::Element,
    error::About,
    runtime::{Arg, Settings, Value},
};

/// The placeholder for the folder of the files.
pub const FOLDER: &str = "dir";

/// NumPy's format 1.0 pads its header so that the data starts at a multiple of this.
const HEADER_ALIGNMENT: usize = 64;

/// `shape` is a Python tuple. npyz writes an element at a time, and these bytes are ready as they are.
fn write_npy(path: &Path, element: Element, shape: &str, data: &[u8]) -> io::Result<()> {
    let class = element.to_string().remove(0);
    let header = format!(
        "{{'descr': '<{class}{}', 'fortran_order': False, 'shape': {shape}, }}",
        element.bytes()
    );
    let start = b"\x93NUMPY\x01\x00";
    let length =
        (start.len() + 3 + header.len()).next_multiple_of(HEADER_ALIGNMENT) - start.len() - 2;
    let header = format!("{header:0$}\n", length - 1);
    let mut file = File::create(path)?;
    file.write_all(&[start, &(length as u16).to_le_bytes()[..], header.as_bytes()].concat())?;
    file.write_all(data)?;
    // The modification time is reset, so that it shows whether the program has written the file.
    file.set_modified(UNIX_EPOCH)
}

fn write_buffer(folder: &Path, stem: &str, buffer: &Buffer, memory: &[u8]) -> Result<()> {
    let (path, data) = (folder.join(format!("{stem}.npy")), &memory[buffer.bytes.clone()]);
    let shape = format!("({},)", data.len() / buffer.element.bytes());
    write_npy(&path, buffer.element, &shape, data).about(path.display())
}

impl Instance {
    /// What a reference program's placeholders stand for.
    pub fn placeholders(&self, folder: &Path) -> Settings {
        let folder = (FOLDER.into(), Value::Text(folder.display().to_string()));
        Settings(self.values.0.iter().cloned().chain([folder]).collect())
    }

    /// Writes each buffer that has initial contents, and the scalars of a single kernel. A judge
    /// finds the kernel's outputs in `NAME.npy`, so their initial contents go to
    /// `NAME.initial.npy`.
    pub fn write_inputs(&self, folder: &Path, start: &[u8], is_for_judge: bool) -> Result<()> {
        for buffer in self.buffers.iter().filter(|buffer| !buffer.is_poisoned()) {
            let stem = &buffer.initial_stem;
            let is_taken = is_for_judge && self.outputs().any(|output| output.stem == *stem);
            let suffix = if is_taken { ".initial" } else { "" };
            write_buffer(folder, &format!("{stem}{suffix}"), buffer, start)?;
        }
        let only = self.calls.first().filter(|_| self.custom.declared.steps.is_empty());
        let arguments = only.into_iter().flat_map(|call| call.args.iter().zip(&call.parameters));
        for (number, (arg, parameter)) in (1..).zip(arguments) {
            let path = folder.join(format!("arg{number}.npy"));
            if let (&Arg::Scalar { bits, bytes }, Some(element)) = (arg, parameter.element)
                && self.buffers.iter().all(|buffer| buffer.stem != format!("arg{number}"))
            {
                write_npy(&path, element, "()", &bits.to_le_bytes()[..bytes])
                    .about(path.display())?;
            }
        }
        Ok(())
    }

    pub fn write_outputs(&self, folder: &Path, end: &[u8]) -> Result<()> {
        self.outputs().try_for_each(|buffer| write_buffer(folder, &buffer.stem, buffer, end))
    }

    /// Returns the memory at the `start`, with the outputs that the program wrote copied in. An
    /// error says what the program did wrong.
    pub fn read_outputs(&self, folder: &Path, start: &[u8]) -> Result<Block, String> {
        let mut end = Block::copy_of(start);
        for buffer in self.outputs() {
            let (name, size) = (format!("{}.npy", buffer.stem), buffer.element.bytes());
            let blame = |error: io::Error| match error.kind() {
                io::ErrorKind::NotFound => format!("it did not write {name} in {{{FOLDER}}}"),
                _ => format!("{name}: {error}"),
            };
            let file =
                DataFile::open(&folder.join(&name), buffer.element, MAX_BYTES).map_err(blame)?;
            if file.bytes != buffer.bytes.len() as u64 {
                let (held, wanted) = (file.bytes as usize / size, buffer.bytes.len() / size);
                return Err(format!("{name} has {held} elements, and the buffer {wanted}"));
            }
            file.read(&mut end[buffer.bytes.clone()]).map_err(blame)?;
            let modified = folder.join(&name).metadata().and_then(|found| found.modified());
            if modified.is_ok_and(|time| time == UNIX_EPOCH)
                && end[buffer.bytes.clone()] == start[buffer.bytes.clone()]
            {
                return Err(blame(io::ErrorKind::NotFound.into()));
            }
        }
        Ok(end)
    }
}
