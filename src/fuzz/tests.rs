//! Damages valid inputs at random, so that CI runs each entry point without a fuzzer.

use proptest::{prelude::*, sample::Index};

use super::*;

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

fn joined(files: &[&str]) -> Vec<u8> {
    Vec::from_iter(files.iter().map(|file| fs::read(file).unwrap())).join(&0)
}

proptest! {
    #![proptest_config(crate::seeded_cases(200))]

    #[test]
    fn a_run_folder_opens_or_names_its_file(damage in damage()) {
        run_folder(&damaged(&joined(&["tests/format_1/run.json", "tests/format_1/records.jsonl"]), &damage));
    }

    #[test]
    fn a_config_and_its_kernel_give_a_plan_or_an_error(damage in damage()) {
        let files = String::from_utf8(joined(&["examples/blur.toml", "examples/blur.cl"])).unwrap();
        config(&damaged(files.replace("blur.cl", "kernel.cl").as_bytes(), &damage));
    }

    #[test]
    fn an_expression_has_a_value_or_an_error(damage in damage()) {
        expression(&damaged(b"ceil_div(items, a) << 2 if 1 < b <= 2^8 else 0.5\n64u\n(1 << 4)", &damage));
    }

    #[test]
    fn a_kernel_is_translated_or_refused(damage in damage()) {
        translation(&damaged(&joined(&["tests/kernels/subset.cl"]), &damage));
    }

    #[test]
    fn compute_gives_results_or_an_error(damage in damage()) {
        compute(&damaged(b"fixnum op=modexp\n2 10 1000\n0x10,2,7", &damage));
    }

    #[test]
    fn a_changed_proof_is_rejected(bytes in prop::collection::vec(any::<u8>(), 4..7)) {
        proof(&bytes);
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
