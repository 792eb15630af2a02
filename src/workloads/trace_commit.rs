use std::time::Duration;

use data_encoding::HEXLOWER;

use super::{
    lde::extension_keys,
    matrices::{hash_key, hash_tuning_keys, hasher, print_root, put_edges, read_matrix},
};
use crate::{
    Block, Convention, Result,
    case::{About, Check, Job, Problem, Workload},
    device::DeviceInfo,
    ops::{
        field::{AnyField, Extension, Field},
        fri::step::{Kind, Step},
        hash::{Form, Hash, Hasher},
        lde::{
            Domain,
            stages::{Lde, Stages},
        },
        rescue,
        trace::whole::MatrixTree,
    },
    runtime::{Input, Key, Operation, Output, Settings, TuningClass},
};

pub struct TraceCommit;

fn commitment(hasher: Hasher, blowup: usize, rows: u64, columns: u64) -> Result<MatrixTree> {
    let domain = Domain::new(hasher.convention, blowup);
    MatrixTree::over(Lde::new(hasher.field, &domain, Stages::Both, rows, columns)?, hasher)
}

impl Workload for TraceCommit {
    fn name(&self) -> &'static str {
        "trace_commit"
    }

    fn about(&self) -> About {
        About {
            summary: "A prover's commitment to a trace: its extension, the hash of each row, and the tree",
            item: "row of the trace",
            sized_kernels: "merkle_rows, merkle_level and merkle_subtrees",
            records: "a row of the trace a line; prints the root".into(),
            buffers: "input0 holds the trace, a row after another, as canonical elements. output holds the tree's inner nodes level by level from the root, each in 32 bytes.",
        }
    }

    fn keys(&self) -> Vec<Key> {
        let help = "whose root, coset, order of rows and sponge; with none, Plonky3's for Poseidon2 and for the 31-bit fields, and otherwise Winterfell's";
        let hashes = [Hash::Poseidon2]
            .into_iter()
            .chain(Hash::all().filter(|&hash| hash != Hash::Poseidon2));
        [extension_keys(help), vec![hash_key(hashes)], hash_tuning_keys().into()].concat()
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        let (rows, columns) = (settings.parse("rows")?, settings.parse("columns")?);
        Ok(Box::new(commitment(hasher(settings)?, settings.parse("blowup")?, rows, columns)?))
    }

    fn compute(&self, mut job: Job<'_>) -> Result<()> {
        let hasher = hasher(job.settings)?;
        let (digits, rows, columns) = read_matrix(&mut job.records, hasher.field)?;
        let problem = commitment(hasher, job.settings.parse("blowup")?, rows, columns)?;
        print_root(
            job.out,
            hasher,
            &job.engine.run(&problem, &[Input::copy(&digits)], &Output::copy())?,
        )
    }

    /// Miden's own roots for a trace that counts from 1, and a random trace for each other prover.
    /// The steps that open a commitment have no workload, and are checked here too.
    fn checks(&self, _: &DeviceInfo) -> Vec<Check> {
        let problem = |field, hash, convention, (blowup, rows, columns)| {
            Hasher::new(field, hash, convention, Form::Canonical)
                .and_then(|hasher| commitment(hasher, blowup, rows, columns))
                .expect("the prover has this hash")
        };
        let blake3_start = HEXLOWER.decode(b"dd402abb3eeaf391").expect("it is hexadecimal");
        let known = [
            (Hash::Poseidon2, 18_076_646_510_954_266_087),
            (rescue::Hash::Rpo.into(), 8_177_905_119_629_718_864),
            (rescue::Hash::Rpx.into(), 1_413_688_517_545_623_128),
            (Hash::Blake3, bytemuck::pod_read_unaligned(&blake3_start)),
        ];
        let known = known.map(|(hash, start)| {
            let problem = problem(Field::Goldilocks, hash, Convention::Miden, (8, 4, 11));
            Check::new(format!("miden, {hash}"), problem, vec![Vec::from_iter(1..=44).into()])
                .starting_with(&[start])
        });
        let random = [
            (
                Field::Goldilocks,
                rescue::Hash::Rp64.into(),
                Convention::Winterfell,
                (4, 1 << 10, 19),
            ),
            (Field::Koalabear, Hash::Poseidon2, Convention::Plonky3, (2, 1 << 5, 16)),
        ];
        let random = random.map(|(field, hash, convention, sizes)| {
            let problem = problem(field, hash, convention, sizes);
            let mut inputs = problem.random_inputs(1);
            put_edges(field, &mut inputs[0]);
            Check::new(format!("{convention}, {field}, {hash}"), problem, inputs)
        });
        known.into_iter().chain(random).chain(fri_checks()).collect()
    }
}

impl Problem for MatrixTree {
    /// The library makes the leaves and the nodes in two operations, under the same settings.
    fn tuned_classes(&self) -> Vec<TuningClass> {
        [self.leaves.tuning_class(), self.nodes.tuning_class()].into_iter().flatten().collect()
    }

    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        let Self { extension, leaves, .. } = self;
        let rows = extension.as_ref().map_or(leaves.rows, |extension| 1 << extension.log_rows);
        vec![leaves.hasher.field.random_elements(rows * leaves.length(), (seed, 0))]
    }

    fn reference_library(&self) -> &'static str {
        self.leaves.hasher.reference_library()
    }

    fn reference_cost(&self) -> Duration {
        let hashing = self.leaves.hasher.host_cost(self.leaves.permutations() + self.leaves.rows);
        hashing + self.extension.as_ref().map_or(Duration::ZERO, Problem::reference_cost)
    }
}

fn fri_checks() -> impl Iterator<Item = Check> {
    let kinds = [
        ("denominators", Kind::Denominators),
        ("barycentric sums", Kind::Barycentric { columns: 5, log_used: 8 }),
        ("combination", Kind::Combine { columns: 13 }),
        ("quotient", Kind::Quotient { has_addend: false }),
        ("quotient and sum", Kind::Quotient { has_addend: true }),
        ("fold", Kind::Fold { has_addend: false }),
        ("fold and sum", Kind::Fold { has_addend: true }),
    ];
    [Extension::Babybear4, Extension::Koalabear4, Extension::Goldilocks2].into_iter().flat_map(
        move |extension| {
            kinds.map(|(name, kind)| {
                let step = Step { extension, kind, log_rows: 9 };
                let mut inputs = step.random_inputs(1);
                inputs[1..].iter_mut().for_each(|input| put_edges(extension.base(), input));
                Check::new(format!("FRI {name}, {extension}"), step, inputs)
            })
        },
    )
}

impl Problem for Step {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        let (field, bytes) = (self.extension.base(), self.extension.element_bytes());
        let sizes = self.layout().input_bytes.into_iter().enumerate();
        let mut inputs = Vec::from_iter(sizes.map(|(input, size)| {
            field.random_elements(size / field.element_bytes() as u64, (seed, input))
        }));
        if matches!(self.kind, Kind::Denominators | Kind::Fold { .. }) {
            // Their second and third constants lie in the base field.
            inputs[0][bytes..3 * bytes]
                .chunks_mut(bytes)
                .for_each(|constant| constant[field.element_bytes()..].fill(0));
        }
        inputs
    }

    fn reference_library(&self) -> &'static str {
        AnyField::Extension(self.extension).library()
    }
}
