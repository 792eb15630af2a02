//! The operation that hashes each row of some matrices of equal height.

use rayon::prelude::*;

use super::nodes::{self, Variant};
use crate::{
    Result,
    device::DeviceInfo,
    ops::hash::{DIGEST_BYTES, Form, Hasher, Role},
    runtime::{Arg, Key, Layout, Operation, Plan, Slice, Tuning, TuningClass},
};

/// The digests of rows. Digest i is the hash of row i of all matrices, joined in order.
#[derive(Clone, PartialEq)]
pub struct RowDigests {
    pub hasher: Hasher,
    pub rows: u64,
    /// The number of columns of each matrix.
    pub widths: Vec<u64>,
    /// Winterfell's partition size. Unless a row has exactly this many elements, it is cut into
    /// parts of up to that many, whose digests are then hashed.
    pub partition: Option<u64>,
}

impl RowDigests {
    pub fn length(&self) -> u64 {
        self.widths.iter().sum()
    }

    fn partition(&self) -> Option<u64> {
        self.partition.filter(|&size| size != self.length())
    }

    pub fn permutations(&self) -> u64 {
        self.rows * self.hasher.blocks(self.length())
    }

    /// The hasher for the digests of a row's parts.
    fn merger(&self) -> Hasher {
        Hasher { form: Form::Canonical, ..self.hasher }
    }

    /// Adds the launches that take the matrices to their digests.
    pub fn add_to(
        &self,
        plan: &mut Plan,
        settings: (&Tuning, &DeviceInfo),
        matrices: &[Arg],
        digests: Arg,
    ) -> Result<()> {
        let (length, digest) = (self.length(), self.hasher.digest_elements());
        let matrix = match matrices {
            &[only] => only,
            _ => self.add_join(plan, settings.1, matrices),
        };
        let table = self.hasher.add_to(plan, Role::Row, self.permutations());
        let add_launch = |plan: &mut Plan, hasher, [from, to]: [Arg; 2], sizes: [u64; 5]| {
            let form = settings.0.variant::<Variant>()?.kernel(
                (hasher, Role::Row),
                settings,
                self.rows,
            )?;
            let (program, sizes) = (
                plan.add_program(form.program("merkle/rows")),
                [&[self.rows], &sizes[..]].concat(),
            );
            plan.launches.push(form.launch(
                program,
                "merkle_rows",
                self.rows,
                [from, to, table],
                &sizes,
            ));
            Ok(())
        };
        let Some(size) = self.partition() else {
            return add_launch(
                plan,
                self.hasher,
                [matrix, digests],
                [length, 0, length, 0, digest],
            );
        };
        let count = length.div_ceil(size);
        let (parts, pitch) =
            (plan.add_scratch(self.rows * count * DIGEST_BYTES as u64), count * digest);
        for part in 0..count {
            let sizes = [size.min(length - part * size), part * size, length, part * digest, pitch];
            add_launch(plan, self.hasher, [matrix, parts], sizes)?;
        }
        add_launch(plan, self.merger(), [parts, digests], [pitch, 0, pitch, 0, digest])
    }

    /// Copies the matrices side by side into a new one.
    fn add_join(&self, plan: &mut Plan, device: &DeviceInfo, matrices: &[Arg]) -> Arg {
        let element_bytes = self.hasher.field.element_bytes();
        let joined = plan.add_scratch(self.rows * self.length() * element_bytes as u64);
        let (words, mut start) =
            (|elements: u64| elements as usize * element_bytes / size_of::<u32>(), 0);
        for (&matrix, &width) in matrices.iter().zip(&self.widths) {
            Slice::whole(self.rows as usize, words(width)).add_to(
                plan,
                device,
                matrix,
                (joined, words(start), words(self.length())),
            );
            start += width;
        }
        joined
    }
}

impl Operation for RowDigests {
    fn layout(&self) -> Layout {
        let column_bytes = self.rows * self.hasher.field.element_bytes() as u64;
        Layout {
            input_bytes: self.widths.iter().map(|width| width * column_bytes).collect(),
            records: self.rows,
            record_bytes: DIGEST_BYTES,
            items: self.rows,
        }
    }

    fn plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Plan> {
        let (mut plan, matrices) =
            (Plan::default(), Vec::from_iter((0..self.widths.len()).map(Arg::Input)));
        self.add_to(&mut plan, (tuning, device), &matrices, Arg::Output).map(|()| plan)
    }

    fn run_on_host(&self, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        let [hash, merge] = [self.hasher, self.merger()].map(|hasher| hasher.on_host(Role::Row));
        let element_bytes = self.hasher.field.element_bytes();
        let digests = output.par_chunks_mut(DIGEST_BYTES).enumerate();
        digests.for_each_init(Vec::new, |row: &mut Vec<u8>, (index, digest)| {
            row.clear();
            for (matrix, &width) in inputs.iter().zip(&self.widths) {
                let bytes = width as usize * element_bytes;
                row.extend_from_slice(&matrix[index * bytes..][..bytes]);
            }
            let Some(size) = self.partition() else { return hash(row, digest) };
            let parts = row.chunks(size as usize * element_bytes);
            let mut digests = vec![0; parts.len() * DIGEST_BYTES];
            parts
                .zip(digests.chunks_mut(DIGEST_BYTES))
                .for_each(|(part, digest)| hash(part, digest));
            merge(&digests, digest);
        });
        Ok(())
    }

    fn tuning_keys(&self) -> Vec<Key> {
        nodes::tuning_keys()
    }

    fn with_records(&self, rows: u64) -> Option<Self> {
        Some(Self { rows, ..self.clone() })
    }

    /// So few rows would leave most of a kernel's vector lanes idle, however long they are.
    fn is_faster_on_host(&self, processor: &DeviceInfo) -> bool {
        self.rows <= processor.compute_units.into()
            || nodes::is_brief(self.hasher, self.permutations(), processor)
    }

    fn tuning_class(&self) -> Option<TuningClass> {
        let Hasher { field, hash, convention, .. } = self.hasher;
        Some(TuningClass::new(
            format!("merkle rows {field} {hash} {convention}"),
            &[("rows", self.rows), ("columns", self.length())],
        ))
    }
}
