use std::{ops::Range, time::Duration};

use bytemuck::bytes_of_mut;
use data_encoding::HEXLOWER_PERMISSIVE;
use strum::{VariantArray, VariantNames};

use super::matrices::{
    columns_key, convention_key, field_key, hash_key, hash_tuning_keys, hasher, print_root,
    put_edges,
};
use crate::{
    Block, Convention, Result,
    case::{
        About, Check, CrossCheck, Job, Problem, RecordReference, Records, Workload,
        records::DIGEST_DIGITS,
    },
    device::DeviceInfo,
    ops::{
        field::Field,
        hash::{DIGEST_BYTES, Form, Hash, Hasher, Role},
        merkle::nodes::{MerkleNodes, Variant},
        rescue::{self, HashBatch, Op},
        trace::whole::MatrixTree,
    },
    runtime::{Input, Key, Kind, Output, Settings, Tuning},
};

pub struct Merkle;

impl Workload for Merkle {
    fn name(&self) -> &'static str {
        "merkle"
    }

    fn about(&self) -> About {
        About {
            summary: "Every inner node of a Merkle tree, over digests or over the rows of a matrix",
            item: "merge",
            sized_kernels: "merkle_rows, merkle_level and merkle_subtrees, except on the levels that \
                            `tuned` finds too narrow to fill the device",
            records: "a leaf a line, of 4 elements in Goldilocks and otherwise 8, or for blake3 of 64 hex digits, or with `columns` a row a line; prints the root".into(),
            buffers: "input0 holds the leaves, or with `columns` the rows, as canonical elements. output holds the inner nodes level by level from the root. A leaf or a node has 32 bytes.",
        }
    }

    fn keys(&self) -> Vec<Key> {
        let leaves = Kind::PowerOfTwo { min: 2, max: 1 << 32 };
        let columns =
            columns_key("elements in a row, whose hash is a leaf; with none, the leaves are given");
        let keys = [
            hash_key(Hash::all()),
            Key::size("leaves", "leaves of the tree", leaves, 1 << 16),
            field_key("the field; with none, goldilocks").optional(),
            Key { from_input: false, ..columns.optional() },
            convention_key(
                "whose sponge; with none, Plonky3's for Poseidon2 and for the 31-bit fields, and otherwise Winterfell's",
            ),
        ];
        keys.into_iter().chain(hash_tuning_keys()).collect()
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        let (hasher, leaves) = (hasher(settings)?, settings.parse("leaves")?);
        Ok(match settings.parse("columns") {
            Ok(columns) => Box::new(MatrixTree::new(hasher, leaves, columns)?),
            Err(_) => Box::new(MerkleNodes::new(hasher, leaves)?),
        })
    }

    fn compute(&self, mut job: Job<'_>) -> Result<()> {
        let (hasher, columns) = (hasher(job.settings)?, job.settings.parse::<u64>("columns").ok());
        let width = columns.unwrap_or(hasher.digest_elements());
        let digits = match (hasher.hash, columns) {
            (Hash::Blake3, None) => read_blake3_leaves(&mut job.records, hasher),
            _ => job.records.read(Some(width as usize), hasher.field.parser()),
        }?;
        let rows = size_of_val(&digits[..]) as u64 / (width * hasher.field.element_bytes() as u64);
        let (inputs, output) = ([Input::copy(&digits)], Output::copy());
        let nodes = match columns {
            Some(columns) => {
                job.engine.run(&MatrixTree::new(hasher, rows, columns)?, &inputs, &output)
            }
            None => job.engine.run(&MerkleNodes::new(hasher, rows)?, &inputs, &output),
        };
        print_root(job.out, hasher, &nodes?)
    }

    fn checks(&self, device: &DeviceInfo) -> Vec<Check> {
        let mut checks = Vec::new();
        for &hash in <rescue::Hash as VariantArray>::VARIANTS {
            // A processor's driver compiles for each size, so there one hash tries the others.
            let mut sizes = vec![None];
            if !device.is_processor || hash == rescue::Hash::Rp64 {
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
                let problem =
                    MerkleNodes { hasher: Hasher::rescue(hash), leaves, injected: Vec::new() };
                let check = Check::new(name, problem, vec![inputs.into()]);
                checks.push(check.starting_with(&root).under(tunings));
            }
        }
        checks.extend(row_checks(device));
        checks
    }
}

/// A leaf is a digest's bytes in hex, as a root is printed, or the elements that have those bytes.
fn read_blake3_leaves(records: &mut Records<'_>, hasher: Hasher) -> Result<Vec<u32>> {
    let (width, parse_elements) = (hasher.digest_elements() as usize, hasher.field.parser());
    records.accept_digests();
    records.read(None, |numbers, words| match numbers {
        [number] if number.digits().0.len() == DIGEST_DIGITS => {
            let mut digest = [0u32; DIGEST_BYTES / size_of::<u32>()];
            HEXLOWER_PERMISSIVE
                .decode_mut(number.digits().0.as_bytes(), bytes_of_mut(&mut digest))
                .map_err(|fault| fault.error.to_string())?;
            words.extend(digest);
            Ok(())
        }
        _ if numbers.len() == width => parse_elements(numbers, words),
        _ => Err(format!("a leaf is {DIGEST_DIGITS} hex digits, or {width} numbers")),
    })
}

/// Rows that end within a block, in each field and form. BLAKE3's have one chunk, and up to seven.
fn row_checks(device: &DeviceInfo) -> impl Iterator<Item = Check> {
    use Convention::{Plonky3, Winterfell};
    use Field::{Babybear, Goldilocks, Koalabear};
    let cases = [
        (Goldilocks, Hash::Poseidon2, Plonky3, Form::Canonical, 21),
        (Babybear, Hash::Poseidon2, Plonky3, Form::Montgomery, 21),
        (Koalabear, Hash::Poseidon2, Plonky3, Form::Canonical, 3),
        (Babybear, Hash::Poseidon2Wide, Plonky3, Form::Canonical, 37),
        (Koalabear, Hash::Poseidon2Wide, Plonky3, Form::Montgomery, 32),
        (Goldilocks, rescue::Hash::Rp64.into(), Winterfell, Form::Montgomery, 9),
        (Goldilocks, Hash::Blake3, Winterfell, Form::Montgomery, 128),
        (Goldilocks, Hash::Blake3, Winterfell, Form::Montgomery, 129),
        (Babybear, Hash::Blake3, Plonky3, Form::Canonical, 1024),
        (Babybear, Hash::Blake3, Plonky3, Form::Canonical, 1600),
    ];
    let limbs = if device.capabilities().fp64 { &["integer", "fp64"][..] } else { &["integer"] };
    cases.into_iter().map(move |(field, hash, convention, form, columns)| {
        let problem = Hasher::new(field, hash, convention, form)
            .and_then(|hasher| MatrixTree::new(hasher, 64, columns))
            .expect("the prover has this hash");
        let mut inputs = problem.random_inputs(1);
        put_edges(field, &mut inputs[0]);
        let check = Check::new(format!("{hash}, {field}, 64 rows of {columns}"), problem, inputs);
        match hash {
            Hash::Poseidon2 | Hash::Poseidon2Wide => {
                check.under(limbs.iter().map(|limbs| Tuning::default().with("limbs", limbs)))
            }
            _ => check,
        }
    })
}

impl Problem for MerkleNodes {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        vec![
            self.hasher
                .field
                .random_elements(self.hasher.digest_elements() * self.leaves, (seed, 0)),
        ]
    }

    fn reference_library(&self) -> &'static str {
        self.hasher.reference_library()
    }

    fn reference_cost(&self) -> Duration {
        self.hasher.host_cost(self.leaves - 1)
    }

    /// The other hashes are quick enough for every node to be checked.
    fn record_reference(&self) -> Option<&dyn RecordReference> {
        matches!(self.hasher.hash, Hash::Rescue(_)).then_some(self)
    }
}

impl RecordReference for MerkleNodes {
    fn expected_record(&self, index: u64, inputs: &[&[u8]], output: &[u8], record: &mut [u8]) {
        let first_child = 2 * index + 1;
        let (digests, place) = match first_child.checked_sub(self.leaves - 1) {
            Some(leaf) => (inputs[0], leaf),
            None => (output, first_child),
        };
        self.hasher.on_host(Role::Node)(
            &digests[place as usize * DIGEST_BYTES..][..2 * DIGEST_BYTES],
            record,
        );
    }

    /// Merges the children of every node again, all in one launch of the kernel for single merges.
    fn cross_check(&self, tuning: &Tuning, inputs: &[&[u8]], output: &[u8]) -> CrossCheck {
        let Hash::Rescue(hash) = self.hasher.hash else {
            unreachable!("only Rescue trees are sampled")
        };
        let merges = HashBatch { hash, op: Op::Merge, count: self.leaves - 1, length: 8 };
        let variant = if tuning.variant().is_ok_and(|own: Variant| own == Variant::Tuned) {
            "portable"
        } else {
            "tuned"
        };
        let children = [&output[DIGEST_BYTES..], inputs[0]].concat();
        CrossCheck::rotated(merges, Tuning::new(variant, None), &[&children], |_| false)
    }

    fn strata(&self) -> Vec<Range<u64>> {
        self.widths().map(|width| width - 1..2 * width - 1).collect()
    }
}
