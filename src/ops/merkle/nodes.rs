//! The operation that computes every inner node of a Merkle tree. In its output, the level of
//! `width` nodes starts at index `width - 1`.

use std::time::Duration;

use rayon::prelude::*;
use strum::VariantNames;

use crate::{
    Error, Result,
    device::DeviceInfo,
    ops::hash::{DIGEST_BYTES, HashKernel, Hasher, Limbs, Role, TablePlace},
    runtime::{Arg, Key, Layout, Operation, Plan, Slice, Tuning, TuningClass},
};

const DIGEST_WORDS: usize = DIGEST_BYTES / size_of::<u32>();

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Variant {
    Tuned,
    /// One launch a level.
    PerLevel,
    /// After the lowest level, each work-group computes as many levels of its subtree as it can in
    /// one launch.
    Subtree,
    /// One launch a level, with the constants copied to local memory.
    LocalConstants,
}

impl Variant {
    pub fn kernel<'a>(
        self,
        hash: (Hasher, Role),
        settings: (&Tuning, &'a DeviceInfo),
        states: u64,
    ) -> Result<HashKernel<'a>> {
        match self {
            Self::Tuned => HashKernel::tuned(hash, settings, states),
            Self::PerLevel | Self::Subtree => {
                Ok(HashKernel::portable(hash, settings, TablePlace::Global))
            }
            Self::LocalConstants => Ok(HashKernel::portable(hash, settings, TablePlace::Local)),
        }
    }
}

/// The inner nodes of a tree. The inputs are the leaves, and then a list of row digests for each
/// entry of `injected`.
#[derive(Clone, PartialEq)]
pub struct MerkleNodes {
    pub hasher: Hasher,
    pub leaves: u64,
    /// The widths of the levels at which shorter matrices join the tree, widest first. As in
    /// Plonky3, each node of such a level is merged with the digest of one of their rows.
    pub injected: Vec<u64>,
}

impl MerkleNodes {
    pub fn new(hasher: Hasher, leaves: u64) -> Result<Self> {
        match leaves >= 2 && leaves.is_power_of_two() {
            true => Ok(Self { hasher, leaves, injected: Vec::new() }),
            false => Err(Error::Input(format!(
                "the number of leaves must be a power of two, from 2, but is {leaves}"
            ))),
        }
    }

    /// The widths of the levels, from the bottom up.
    pub fn widths(&self) -> impl Iterator<Item = u64> {
        (0..self.leaves.ilog2()).rev().map(|depth| 1 << depth)
    }

    /// Which input is merged into the level of this width.
    fn injected_input(&self, width: u64) -> Option<usize> {
        self.injected.iter().position(|&own| own == width).map(|place| place + 1)
    }

    /// Adds the launches that take the inputs to the nodes.
    pub fn add_to(
        &self,
        plan: &mut Plan,
        (tuning, device): (&Tuning, &DeviceInfo),
        inputs: &[Arg],
        nodes: Arg,
    ) -> Result<()> {
        let (variant, group_size) = (tuning.variant::<Variant>()?, tuning.group_size(device));
        if variant == Variant::Subtree && !group_size.is_power_of_two() {
            return Err(Error::Unsupported(
                "`subtree` needs a power of two as its group size".into(),
            ));
        }
        let table = self.hasher.add_to(plan, Role::Node, self.leaves - 1);
        let pairs =
            self.injected.first().map(|width| plan.add_scratch(2 * width * DIGEST_BYTES as u64));
        let mut width = self.leaves / 2;
        while width > 0 {
            let form = variant.kernel((self.hasher, Role::Node), (tuning, device), width)?;
            let program = form.program("merkle/tree");
            let (program, kernel, levels) = match variant {
                Variant::Subtree if 2 * width < self.leaves && pairs.is_none() => {
                    (program.switch("SUBTREES", true), "merkle_subtrees", group_size.ilog2() + 1)
                }
                _ => (program, "merkle_level", 1),
            };
            let program = plan.add_program(program);
            plan.launches.push(form.launch(
                program,
                kernel,
                width,
                [inputs[0], nodes, table],
                &[self.leaves, width],
            ));
            if let Some((pairs, input)) = pairs.zip(self.injected_input(width)) {
                // Each node and its row's digest become two leaves, from which the level is made again.
                let digests = Slice::whole(width as usize, DIGEST_WORDS);
                let level = Slice { start: (width as usize - 1) * DIGEST_WORDS, ..digests };
                level.add_to(plan, device, nodes, (pairs, 0, 2 * DIGEST_WORDS));
                digests.add_to(
                    plan,
                    device,
                    inputs[input],
                    (pairs, DIGEST_WORDS, 2 * DIGEST_WORDS),
                );
                plan.launches.push(form.launch(
                    program,
                    kernel,
                    width,
                    [pairs, nodes, table],
                    &[2 * width, width],
                ));
            }
            width >>= levels;
        }
        Ok(())
    }
}

impl Operation for MerkleNodes {
    fn layout(&self) -> Layout {
        let counts = [&self.leaves].into_iter().chain(&self.injected);
        Layout {
            input_bytes: counts.map(|count| count * DIGEST_BYTES as u64).collect(),
            records: self.leaves - 1,
            record_bytes: DIGEST_BYTES,
            items: self.leaves - 1,
        }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let (mut plan, inputs) =
            (Plan::default(), Vec::from_iter((0..=self.injected.len()).map(Arg::Input)));
        self.add_to(&mut plan, (tuning, device), &inputs, Arg::Output).map(|()| plan)
    }

    fn run_on_host(&self, inputs: &[&[u8]], mut above: &mut [u8]) -> Result<()> {
        let (merge, mut children) = (self.hasher.on_host(Role::Node), inputs[0]);
        for width in self.widths() {
            let level;
            (above, level) = above.split_at_mut((width as usize - 1) * DIGEST_BYTES);
            let pairs =
                level.par_chunks_mut(DIGEST_BYTES).zip(children.par_chunks(2 * DIGEST_BYTES));
            pairs.for_each(|(node, pair)| merge(pair, node));
            if let Some(input) = self.injected_input(width) {
                let pairs =
                    level.par_chunks_mut(DIGEST_BYTES).zip(inputs[input].par_chunks(DIGEST_BYTES));
                pairs.for_each(|(node, digest)| merge(&[node, digest].concat(), node));
            }
            children = level;
        }
        Ok(())
    }

    fn tuning_keys(&self) -> Vec<Key> {
        tuning_keys()
    }

    /// The host finishes so few merges in less time than the kernel launches take.
    fn is_faster_on_host(&self, processor: &DeviceInfo) -> bool {
        self.leaves <= 16 || is_brief(self.hasher, self.leaves - 1, processor)
    }

    fn tuning_class(&self) -> Option<TuningClass> {
        let Hasher { field, hash, convention, .. } = self.hasher;
        Some(TuningClass::new(
            format!("merkle nodes {field} {hash} {convention}"),
            &[("leaves", self.leaves)],
        ))
    }
}

/// Whether the host's cores hash this many blocks in less time than it takes to launch a kernel on them.
pub(super) fn is_brief(hasher: Hasher, blocks: u64, processor: &DeviceInfo) -> bool {
    /// A launch wakes each of the driver's threads.
    const LAUNCH_TIME_PER_CORE: Duration = Duration::from_micros(5);
    let cores = processor.compute_units;
    hasher.host_cost(blocks) / cores <= LAUNCH_TIME_PER_CORE * cores
}

pub fn tuning_keys() -> Vec<Key> {
    vec![Key::variant(Variant::VARIANTS), Limbs::key()]
}
