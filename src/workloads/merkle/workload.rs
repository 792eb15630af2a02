use strum::{VariantArray, VariantNames};

use super::{
    MerkleTree,
    nodes::{Nodes, Variant},
};
use crate::{
    Block, Result,
    device::DeviceInfo,
    workloads::{
        About, Check, Job, Key, Kind, Problem, Settings, Tuning, Workload,
        field::Field,
        integers::print_words,
        rescue::{Hash, hash_key},
    },
};

pub struct Merkle;

impl Workload for Merkle {
    fn name(&self) -> &'static str {
        "merkle"
    }

    fn about(&self) -> About {
        About {
            summary: "Every inner node of a Rescue-Prime Merkle tree",
            item: "merge",
            sized_kernels: "merkle_level and merkle_subtrees, except on the levels that `tuned` \
                            finds too narrow to fill the device",
            records: "a leaf of 4 elements a line; prints the root".into(),
            buffers: "input0 holds the leaves, and output the inner nodes level by level from the root, each as 4 canonical 64-bit elements.",
        }
    }

    fn keys(&self) -> Vec<Key> {
        let leaves = Kind::PowerOfTwo { min: 2, max: 1 << 32 };
        vec![
            hash_key(),
            Key::size("leaves", "leaves of the tree", leaves, 1 << 16),
            Key::variant(Variant::VARIANTS),
        ]
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        Ok(Box::new(Nodes { hash: settings.parse("hash")?, leaves: settings.parse("leaves")? }))
    }

    fn compute(&self, mut job: Job<'_>) -> Result<()> {
        let digits = job.records.read(Some(4), Field::Goldilocks.parser())?;
        let (hash, leaves) = (job.settings.parse("hash")?, &Block::copy_of(&digits));
        let leaves = bytemuck::cast_slice(leaves);
        let tree = MerkleTree::build_with(job.engine, hash, leaves, job.tuning)?;
        print_words(job.out, &tree.root(), 4)
    }

    fn checks(&self, device: &DeviceInfo) -> Vec<Check> {
        let mut checks = Vec::new();
        for &hash in <Hash as VariantArray>::VARIANTS {
            // A processor's driver compiles for each size, so there one hash tries the others.
            let mut sizes = vec![None];
            if !device.is_processor || hash == Hash::Rp64 {
                sizes.extend([Some(1), Some(device.max_group_size.min(1024))]);
            }
            for (leaves, root) in hash.known_answers().roots {
                let is_quick = !device.is_processor || leaves <= 1024;
                let variants =
                    Variant::VARIANTS.iter().filter(|&&name| is_quick || name == "tuned");
                let tunings =
                    variants.flat_map(|name| sizes.iter().map(|&size| Tuning::new(name, size)));
                let (name, inputs) =
                    (format!("{hash}, {leaves} leaves"), Vec::from_iter(0..4 * leaves));
                let check = Check::new(name, Nodes { hash, leaves }, vec![inputs.into()]);
                checks.push(check.starting_with(&root).under(tunings));
            }
        }
        checks
    }
}
