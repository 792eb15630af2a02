use super::Program;
use crate::Block;

/// What a device must do to turn a problem's inputs into its output. It is plain data.
#[derive(Default)]
pub struct Plan {
    pub programs: Vec<Program>,
    /// Constants that are uploaded beside the inputs.
    pub tables: Vec<Block>,
    /// The sizes in bytes of working buffers, whose contents start undefined.
    pub scratch: Vec<usize>,
    pub launches: Vec<Launch>,
}

pub struct Launch {
    /// An index into the plan's programs.
    pub program: usize,
    pub kernel: &'static str,
    pub groups: u64,
    pub group_size: u32,
    pub args: Vec<Arg>,
}

#[derive(Clone, Copy)]
pub enum Arg {
    Input(usize),
    Output,
    Table(usize),
    Scratch(usize),
    /// A 64-bit integer.
    Word(u64),
}

impl Plan {
    /// The index of the program, which is added if it is new.
    pub fn add_program(&mut self, program: Program) -> usize {
        let known = self.programs.iter().position(|known| *known == program);
        known.unwrap_or_else(|| {
            self.programs.push(program);
            self.programs.len() - 1
        })
    }

    /// The sizes of the buffers that the plan needs beyond the inputs and the output.
    pub fn own_buffer_bytes(&self) -> impl Iterator<Item = usize> {
        self.tables.iter().map(|table| table.len()).chain(self.scratch.iter().copied())
    }
}
