//! A user's own kernel or program, as one table of a config describes it.

mod answer;
mod argument;
mod buffers;
mod by_value;
mod cases;
mod command;
mod comparison;
pub mod compiler_options;
mod custom;
mod data_file;
mod data_type;
mod exchange;
mod fault;
mod fill;
mod formula;
mod group_sweep;
mod headers;
mod instance;
mod invocation;
pub mod kernel_text;
mod macros;
mod reference;
pub mod rival;
mod sources;
mod step;
mod values;
mod verdict;

pub use answer::Answer;
pub use argument::Argument;
pub use cases::DeclaredWork;
pub use command::{Command, CommandLine};
pub use comparison::{Tolerance, is_all};
pub use custom::{Custom, is_kernel_name};
pub use data_type::DataType;
pub use exchange::FOLDER;
pub use fault::{Fault, Under};
pub use formula::{Formula, Variables};
pub use instance::{Buffer, Instance};
pub use invocation::MAX_LAUNCHES;
pub use reference::Reference;
pub use rival::Rival;
pub use sources::SourceList;
pub use step::{ArgumentEntry, STEP, Step, joined_kernels};

use crate::{
    Block, Error, Result,
    case::Problem,
    device::DeviceInfo,
    runtime::{Key, Kind, Layout, Operation, Plan, Tuning},
};

pub const NAME: &str = "custom";

/// For all of a case's buffers together.
const MAX_BYTES: u64 = 256 << 30;
const MAX_ITEMS: u64 = 1 << 40;
pub const MAX_GROUP_SIZE: u64 = 1 << 16;

/// What formulas may use besides the defines.
pub const VARIABLES: [&str; 8] =
    ["items", "grid_x", "grid_y", "grid_z", "work_group_size", "group_x", "group_y", "group_z"];

/// Those that are the same in all cases of a problem.
pub const PROBLEM_VARIABLES: &[&str] = VARIABLES.split_at(4).0;

pub fn macro_key(name: &str, help: &'static str) -> Key {
    Key { name: name.to_owned().into(), ..Key::new("", help, Kind::Macro, None) }
}

fn meets(constraints: &[Formula], variables: &Variables) -> Result<bool, Fault> {
    for (index, constraint) in constraints.iter().enumerate() {
        if !constraint.holds(variables).under(index).under("constraints")? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A problem of which only the items are known. A kernel's buffers may depend on its tuning.
struct Untuned {
    items: u64,
}

impl Operation for Untuned {
    fn layout(&self) -> Layout {
        Layout { input_bytes: Vec::new(), records: 0, record_bytes: 1, items: self.items }
    }

    fn plan(&self, _: &Tuning, _: &DeviceInfo) -> Result<Plan> {
        Err(Error::Input("a custom problem is planned through `problem_for`".into()))
    }

    fn run_on_host(&self, _: &[&[u8]], _: &mut [u8]) -> Result<()> {
        Err(no_host_function())
    }
}

fn no_host_function() -> Error {
    Error::Unsupported("`cpu` runs no kernels".into())
}

impl Problem for Untuned {
    fn random_inputs(&self, _: u64) -> Vec<Block> {
        Vec::new()
    }
}
