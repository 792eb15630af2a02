//! A commitment as one operation, for the harness: the extension if there is one, the leaves and the tree.

use crate::{
    Block, Result,
    device::DeviceInfo,
    ops::{
        hash::Hasher,
        lde::stages::{Lde, check_shape},
        merkle::{nodes::MerkleNodes, rows::RowDigests},
    },
    runtime::{Arg, Key, Layout, Operation, Plan, Tuning},
};

/// A Merkle tree over the rows of a matrix, or of its extension. The output is the tree's inner
/// nodes.
#[derive(Clone, PartialEq)]
pub struct MatrixTree {
    pub extension: Option<Lde>,
    pub leaves: RowDigests,
    pub nodes: MerkleNodes,
}

impl MatrixTree {
    /// The tree over the rows of a matrix.
    pub fn new(hasher: Hasher, rows: u64, columns: u64) -> Result<Self> {
        let nodes = MerkleNodes::new(hasher, rows)?;
        check_shape(rows, columns)?;
        Ok(Self {
            extension: None,
            leaves: RowDigests { hasher, rows, widths: vec![columns], partition: None },
            nodes,
        })
    }

    /// The tree over the rows of an extension.
    pub fn over(extension: Lde, hasher: Hasher) -> Result<Self> {
        let tree = Self::new(hasher, extension.extended_rows(), extension.columns)?;
        Ok(Self { extension: Some(extension), ..tree })
    }
}

fn host_output(operation: &impl Operation, input: &[u8]) -> Result<Block> {
    let mut output = Block::zeroed(operation.layout().output_bytes() as usize);
    operation.run_on_host(&[input], &mut output).map(|()| output)
}

impl Operation for MatrixTree {
    fn layout(&self) -> Layout {
        let nodes = self.nodes.layout();
        match &self.extension {
            Some(extension) => Layout {
                input_bytes: extension.layout().input_bytes,
                items: 1 << extension.log_rows,
                ..nodes
            },
            None => Layout { input_bytes: self.leaves.layout().input_bytes, ..nodes },
        }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let (mut plan, mut matrix) = (Plan::default(), Arg::Input(0));
        if let Some(extension) = &self.extension {
            matrix = plan.add_scratch(extension.layout().output_bytes());
            let mut work =
                extension.add_to(&mut plan, (&Tuning::default(), device), Arg::Input(0), matrix)?;
            work.extra_bytes = 2.0 * extension.layout().output_bytes() as f64;
            plan.work = Some(work);
        }
        let leaves = plan.add_scratch(self.leaves.layout().output_bytes());
        self.leaves.add_to(&mut plan, (tuning, device), &[matrix], leaves)?;
        self.nodes.add_to(&mut plan, (tuning, device), &[leaves], Arg::Output).map(|()| plan)
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        let extended = self
            .extension
            .as_ref()
            .map(|extension| host_output(extension, inputs[0]))
            .transpose()?;
        let leaves = host_output(&self.leaves, extended.as_deref().unwrap_or(inputs[0]))?;
        self.nodes.run_on_host(&[&leaves], output)
    }

    fn is_faster_on_host(&self, processor: &DeviceInfo) -> bool {
        self.extension.iter().all(|extension| extension.is_faster_on_host(processor))
            && self.leaves.is_faster_on_host(processor)
            && self.nodes.is_faster_on_host(processor)
    }

    fn tuning_keys(&self) -> Vec<Key> {
        self.nodes.tuning_keys()
    }
}
