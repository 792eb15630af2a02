mod known_answers;

use std::{collections::BTreeMap, time::Duration};

use bytemuck::{cast, cast_slice_mut};
use strum::{VariantArray, VariantNames};

use crate::{
    Block, Result,
    case::{
        About, Check, CrossCheck, Job, Problem, RecordReference, Workload, integers::print_words,
    },
    device::DeviceInfo,
    ops::{
        field::Field,
        hash::HashKernel,
        rescue::{
            Hash, MODULUS,
            calls::{HashBatch, Op, Variant, call_each},
        },
    },
    runtime::{Key, Kind, Settings, Tuning},
};

pub struct Rescue;

impl Workload for Rescue {
    fn name(&self) -> &'static str {
        "rescue"
    }

    fn about(&self) -> About {
        About {
            summary: "Independent calls of a Rescue-Prime hash",
            item: "call",
            sized_kernels: "rescue_calls, unless `tuned` finds too few calls to fill the device",
            records: "permute: 12 elements to 12; merge: 8 to 4; hash: any number to 4".into(),
            buffers: "input0 holds the records one after another, and output the results, as canonical 64-bit elements.",
        }
    }

    fn keys(&self) -> Vec<Key> {
        vec![
            Key::choice::<Hash>("hash", "the instance of Rescue"),
            Key::choice::<Op>("op", "what each call does"),
            Key::size("count", "calls", Kind::Size { min: 1, max: 1 << 32 }, 1 << 16),
            Key::size(
                "length",
                "elements in a `hash` call",
                Kind::Size { min: 1, max: 1 << 24 },
                16,
            )
            .only_if(|settings| settings.is("op", |op: Op| op == Op::Hash)),
            Key::variant(Variant::VARIANTS),
        ]
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        let op: Op = settings.parse("op")?;
        Ok(Box::new(HashBatch {
            hash: settings.parse("hash")?,
            op,
            count: settings.parse("count")?,
            length: op.length().map_or_else(|| settings.parse("length"), Ok)?,
        }))
    }

    /// Records of one length share a launch.
    fn compute(&self, mut job: Job<'_>) -> Result<()> {
        let (hash, op): (Hash, Op) = (job.settings.parse("hash")?, job.settings.parse("op")?);
        let parse = Field::Goldilocks.parser();
        // Each record starts with its length.
        let digits = job.records.read(op.length(), |numbers, digits| {
            digits.push(numbers.len() as u32);
            parse(numbers, digits)
        })?;
        let (mut batches, mut rest) =
            (BTreeMap::<usize, (Vec<u64>, Vec<usize>)>::new(), &digits[..]);
        let mut count = 0;
        while let Some((&length, after)) = rest.split_first() {
            let (elements, places) = batches.entry(length as usize).or_default();
            let record;
            (record, rest) = after.split_at(2 * length as usize);
            elements.extend(record.as_chunks::<2>().0.iter().map(|&halves| cast::<_, u64>(halves)));
            places.push(count);
            count += 1;
        }
        drop(digits);
        let width = op.output_length();
        let mut all_results = vec![0; count * width];
        for (length, (elements, places)) in batches {
            let results = call_each(job.engine, (hash, op), (&elements, length))?;
            for (place, result) in places.into_iter().zip(results.chunks(width)) {
                all_results[place * width..][..width].copy_from_slice(result);
            }
        }
        print_words(job.out, &all_results, width)
    }

    fn checks(&self, device: &DeviceInfo) -> Vec<Check> {
        // An odd count leaves a vector and a group partly filled. On a GPU, the second count is
        // past the last one at which states are shared.
        let mut counts = vec![37];
        if !device.is_processor {
            counts.push(HashKernel::most_shared_states(device) + 37);
        }
        let mut checks = Vec::new();
        for &hash in <Hash as VariantArray>::VARIANTS {
            let known = hash.known_answers();
            let counting = |length: u64| Vec::from_iter(0..length);
            let mut examples = vec![
                ("counting", Op::Permute, counting(12), &known.permutation[..]),
                ("edge outputs", Op::Permute, known.edge_input.to_vec(), &known.edge_output),
                ("counting", Op::Merge, counting(8), &known.merge),
                ("all p - 1", Op::Merge, vec![MODULUS - 1; 8], &known.merge_of_p_minus_1),
            ];
            let hashes = known.hashes.iter();
            examples
                .extend(hashes.map(|(length, digest)| {
                    ("counting", Op::Hash, counting(*length), &digest[..])
                }));
            for (label, op, first_record, known_start) in examples {
                for &count in &counts {
                    let length = first_record.len();
                    let name = format!("{hash} {op}, {count} x {length}, {label}");
                    let inputs = vec![edgy_elements(&first_record, count)];
                    let check = Check::new(name, HashBatch { hash, op, count, length }, inputs);
                    checks.push(check.starting_with(known_start).under_variants(Variant::VARIANTS));
                }
            }
        }
        checks
    }
}

/// `count` records: the given one, and then edge values in turn with random ones.
fn edgy_elements(first_record: &[u64], count: u64) -> Block {
    let (field, length) = (Field::Goldilocks, first_record.len());
    let mut block = field.random_elements(count * length as u64, (1, 0));
    let (elements, mut edges): (&mut [u64], _) =
        (cast_slice_mut(&mut block), field.edge_elements());
    edges.push((u32::MAX - 1).into());
    for element in elements.chunks_mut(length).step_by(2).flatten() {
        *element = (&edges[*element as usize % edges.len()]).try_into().unwrap_or(0);
    }
    elements[..length].copy_from_slice(first_record);
    block
}

impl Problem for HashBatch {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        vec![Field::Goldilocks.random_elements(self.count * self.length as u64, (seed, 0))]
    }

    fn reference_library(&self) -> &'static str {
        self.hash.reference_library()
    }

    fn reference_cost(&self) -> Duration {
        self.hash.host_cost(self.permutations())
    }

    fn record_reference(&self) -> Option<&dyn RecordReference> {
        Some(self)
    }
}

impl RecordReference for HashBatch {
    fn expected_record(&self, index: u64, inputs: &[&[u8]], _: &[u8], record: &mut [u8]) {
        self.record_on_host(index, inputs, record);
    }

    fn cross_check(&self, tuning: &Tuning, inputs: &[&[u8]], _: &[u8]) -> CrossCheck {
        CrossCheck::rotated(self.clone(), tuning.other_variant("portable"), inputs, |_| false)
    }
}
