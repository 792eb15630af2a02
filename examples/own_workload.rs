//! Adds a workload of your own to fieldbench's command line. This one squares 64-bit words:
//!
//!     cargo run --release --example own_workload -- run --set workload=squares

use std::process::ExitCode;

use fieldbench::{
    Block, Result,
    device::{DeviceInfo, Program},
    runtime::{Arg, Launch, Layout, Operation, Plan},
    workloads::{About, Check, Key, Kind, Problem, Settings, Tuning, Workload},
};

const SOURCE: &str = "
KERNEL void squares(GLOBAL const u64 *words, GLOBAL u64 *out, u64 count) {
    u64 i = get_global_id(0);
    if (i < count) {
        out[i] = words[i] * words[i];
    }
}";

struct Squares;

impl Workload for Squares {
    fn name(&self) -> &'static str {
        "squares"
    }

    fn about(&self) -> About {
        About {
            summary: "Squares of words, modulo 2^64",
            item: "square",
            sized_kernels: "squares",
            records: "none".into(),
            buffers: "input0 and output hold 64-bit words.",
        }
    }

    fn keys(&self) -> Vec<Key> {
        vec![Key::size("count", "words", Kind::Size { min: 1, max: 1 << 30 }, 1 << 16)]
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        Ok(Box::new(Words { count: settings.parse("count")? }))
    }

    fn checks(&self, _: &DeviceInfo) -> Vec<Check> {
        let check =
            Check::new("small and wrapping", Words { count: 2 }, vec![vec![3, u64::MAX].into()]);
        vec![check.starting_with(&[9, 1])]
    }
}

struct Words {
    count: u64,
}

impl Operation for Words {
    fn layout(&self) -> Layout {
        Layout {
            input_bytes: vec![8 * self.count],
            records: self.count,
            record_bytes: 8,
            items: self.count,
        }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let args = vec![Arg::Input(0), Arg::Output, Arg::Word(self.count)];
        Ok(Plan {
            programs: vec![Program::in_dialect("squares.cl", SOURCE)],
            launches: vec![Launch::over(self.count, tuning.group_size(device), 0, "squares", args)],
            ..Plan::default()
        })
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        for (word, square) in inputs[0].as_chunks().0.iter().zip(output.as_chunks_mut().0) {
            *square = u64::from_le_bytes(*word).wrapping_pow(2).to_le_bytes();
        }
        Ok(())
    }
}

impl Problem for Words {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        let words = (0..self.count).map(|i| (i ^ seed).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        vec![Vec::from_iter(words).into()]
    }
}

fn main() -> ExitCode {
    fieldbench::cli::main(&[&Squares])
}
