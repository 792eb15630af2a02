//! Damages valid inputs at random, and requires that our readers and views never panic.
//! `FIELDBENCH_FUZZ_CASES` makes it a longer run.

use std::{fs, io, path::Path};

use clap::ValueEnum;
use proptest::{prelude::*, sample::Index};

use crate::{
    case::Records,
    config::Config,
    device::{Backend, DeviceInfo},
    report::{Ranking, Style, device_lines, gate, html_report, problem_table},
    results::{Format, RunFolder},
    runtime::Operation,
};

const PIECES: [&str; 24] = [
    "",
    "0",
    "1",
    "-1",
    "2^63",
    "65536",
    "4294967296",
    "18446744073709551615",
    "9223372036854775807",
    "1e308",
    "x",
    "^",
    "\"",
    "(",
    ")",
    ",",
    "[]",
    "null",
    "\n",
    "é",
    "#",
    "__local",
    "/",
    "0x",
];

type Damage = Vec<(Index, usize, bool)>;

fn damage() -> impl Strategy<Value = Damage> {
    prop::collection::vec((any::<Index>(), 0..PIECES.len(), any::<bool>()), 1..4)
}

/// Replaces whole numbers, which mostly keeps the syntax, or single bytes.
fn damaged(original: &[u8], damage: &Damage) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for &(place, piece, takes_number) in damage {
        let is_start =
            |&at: &usize| bytes[at].is_ascii_digit() && !bytes[at - 1].is_ascii_alphanumeric();
        let numbers = Vec::from_iter((1..bytes.len()).filter(is_start));
        let start = if takes_number && !numbers.is_empty() {
            *place.get(&numbers)
        } else {
            place.index(bytes.len())
        };
        let length =
            bytes[start..].iter().take_while(|byte| takes_number && byte.is_ascii_digit()).count();
        bytes.splice(start..start + length.max(1), PIECES[piece].bytes());
    }
    bytes
}

/// A copy of the files, with one of them damaged.
fn damaged_folder(
    from: &str,
    files: [&str; 2],
    which: usize,
    damage: &Damage,
) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (index, name) in files.into_iter().enumerate() {
        let bytes = fs::read(Path::new(from).join(name)).unwrap();
        fs::write(
            folder.path().join(name),
            if index == which { damaged(&bytes, damage) } else { bytes },
        )
        .unwrap();
    }
    folder
}

proptest! {
    #![proptest_config(crate::seeded_cases(std::env::var("FIELDBENCH_FUZZ_CASES").map_or(300, |cases| cases.parse().unwrap())))]

    #[test]
    fn a_run_folder_opens_or_names_its_file(which in 0..2usize, damage in damage()) {
        let folder = damaged_folder("tests/format_1", ["run.json", "records.jsonl"], which, &damage);
        match RunFolder::open(folder.path()) {
            Err(error) => prop_assert!(error.to_string().contains(folder.path().to_str().unwrap())),
            Ok(run) => {
                let _ = (Ranking::of(&run, "work_group_size").map(|ranking| ranking.text()), gate(&run, &run, 0.05), device_lines(&run.description));
                Format::value_variants().iter().for_each(|&format| _ = run.export(format, &mut io::sink()));
                run.records.chunks(3).for_each(|records| _ = problem_table(&run.description, records, Style::Plain));
                prop_assert!(html_report(&[("run".into(), run)]).contains("</script>"));
            }
        }
    }

    #[test]
    fn a_config_and_its_kernel_give_a_plan_or_an_error(which in 0..2usize, damage in damage()) {
        let folder = damaged_folder("examples", ["blur.toml", "blur.cl"], which, &damage);
        let card = DeviceInfo::model_h100(Backend::Cuda);
        let planned = Config::load(&folder.path().join("blur.toml")).and_then(|config| {
            config.problems()?.iter().try_for_each(|cases| {
                cases.tunings_on(&card).try_for_each(|tuning| {
                    let tuning = tuning?;
                    let problem: Box<dyn Operation> = cases.workload.problem_for(&cases.settings, &tuning)?;
                    let plan = problem.fitting_plan(&tuning, &card)?;
                    plan.programs.iter().for_each(|program| _ = program.source(Backend::Cuda));
                    Ok(())
                })
            })
        });
        prop_assert!(planned.map_or_else(|error| !error.to_string().is_empty(), |()| true));
    }

    #[test]
    fn records_are_read_or_their_line_is_named(damage in damage()) {
        let text = damaged("\u{feff}a,b\r\n\"1\",0XfF\r\n\r\n3,18446744073709551615".as_bytes(), &damage);
        let outcome = Records::new("input", &text[..]).read(Some(2), |numbers, _: &mut Vec<u8>| {
            numbers.iter().try_for_each(|number| number.to_u64().map(drop).ok_or("too large".into()))
        });
        prop_assert!(outcome.map_or_else(|error| error.to_string().starts_with("input"), |_| true));
    }
}
