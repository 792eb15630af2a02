use std::time::Duration;

use super::matrices::{columns_key, convention_key, field_key, print_rows, put_edges, read_matrix};
use crate::{
    Block, Convention, Result,
    case::{About, Check, Job, Problem, Workload},
    device::DeviceInfo,
    ops::{
        field::Field,
        lde::{
            Domain,
            stages::{Lde, Stages, tuning_keys},
        },
        ntt::transforms::MAX_LOG_SIZE,
    },
    runtime::{Input, Key, Kind, Output, Settings},
};

pub struct LdeWorkload;

/// The keys that `trace_commit` has too.
pub fn extension_keys(convention_help: &'static str) -> Vec<Key> {
    vec![
        field_key("the field"),
        Key::size(
            "rows",
            "rows of the trace",
            Kind::PowerOfTwo { min: 1, max: 1 << MAX_LOG_SIZE },
            1 << 12,
        ),
        columns_key("columns of the trace"),
        Key::number(
            "blowup",
            "rows of the extension for each of the trace",
            Kind::PowerOfTwo { min: 1, max: 128 },
            2,
        ),
        convention_key(convention_help),
    ]
}

fn extension(settings: &Settings, rows: u64, columns: u64) -> Result<Lde> {
    let field = settings.parse("field")?;
    let convention = settings.parse("convention").unwrap_or(Convention::default_for(field));
    Lde::new(
        field,
        &Domain::new(convention, settings.parse("blowup")?),
        Stages::Both,
        rows,
        columns,
    )
}

impl Workload for LdeWorkload {
    fn name(&self) -> &'static str {
        "lde"
    }

    fn about(&self) -> About {
        About {
            summary: "The low-degree extension of each column of a trace",
            item: "element of the extension",
            sized_kernels: "ntt_columns",
            records: "a row of the trace a line; prints the extension, a row a line".into(),
            buffers: "input0 holds the trace and output its extension, a row after another, as canonical elements.",
        }
    }

    fn keys(&self) -> Vec<Key> {
        let help = "whose root, coset and order of rows; with none, Winterfell's in Goldilocks and otherwise Plonky3's";
        [extension_keys(help), tuning_keys()].concat()
    }

    fn problem(&self, settings: &Settings) -> Result<Box<dyn Problem>> {
        Ok(Box::new(extension(settings, settings.parse("rows")?, settings.parse("columns")?)?))
    }

    fn compute(&self, mut job: Job<'_>) -> Result<()> {
        let (digits, rows, columns) = read_matrix(&mut job.records, job.settings.parse("field")?)?;
        let problem = extension(job.settings, rows, columns)?;
        let extended = job.engine.run(&problem, &[Input::copy(&digits)], &Output::copy())?;
        print_rows(job.out, problem.field, &extended, columns)
    }

    /// One round and two; one pass and several; each order; and on a GPU the largest tiles.
    fn checks(&self, device: &DeviceInfo) -> Vec<Check> {
        use Convention::{Miden, Plonky3, Winterfell};
        use Field::{Babybear, Goldilocks, Koalabear};
        let mut cases = vec![
            (Goldilocks, Winterfell, 0, 3, 4),
            (Goldilocks, Miden, 2, 11, 8),
            (Goldilocks, Winterfell, 10, 19, 4),
            (Goldilocks, Plonky3, 7, 1, 1),
            (Babybear, Plonky3, 14, 37, 2),
            (Koalabear, Plonky3, 5, 16, 2),
        ];
        if !device.is_processor {
            cases.extend([(Koalabear, Plonky3, 11, 9, 4), (Goldilocks, Miden, 12, 2, 2)]);
        }
        let check = |(field, convention, log_rows, columns, blowup): (
            Field,
            Convention,
            u32,
            u64,
            usize,
        )| {
            let problem = Lde::new(
                field,
                &Domain::new(convention, blowup),
                Stages::Both,
                1 << log_rows,
                columns,
            )
            .expect("the sizes are valid");
            let mut inputs = problem.random_inputs(1);
            put_edges(field, &mut inputs[0]);
            Check::new(
                format!("{field}, {convention}, 2^{log_rows} x {columns}, blow-up {blowup}"),
                problem,
                inputs,
            )
        };
        cases.into_iter().map(check).collect()
    }
}

impl Problem for Lde {
    fn random_inputs(&self, seed: u64) -> Vec<Block> {
        vec![self.field.random_elements(self.columns << self.log_rows, (seed, 0))]
    }

    fn reference_library(&self) -> &'static str {
        self.library()
    }

    fn reference_cost(&self) -> Duration {
        let elements = self.columns * (self.extended_rows() + (1 << self.log_rows));
        Duration::from_secs_f64(1e-9 * elements as f64 * f64::from(self.log_rows + 3))
    }
}
