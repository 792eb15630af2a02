//! What the workloads on a prover's matrices share: keys, inputs and text.

use std::io::Write;

use bytemuck::cast_slice_mut;
use data_encoding::HEXLOWER;
use strum::VariantNames;

use crate::{
    Block, Convention, Result,
    case::{
        Records,
        integers::{print_lines, push_decimals},
    },
    error::About,
    ops::{
        field::Field,
        fixnum::write_integer,
        hash::{Form, Hash, Hasher, Limbs},
        lde::stages::MAX_COLUMNS,
        merkle::nodes::Variant,
    },
    runtime::{Key, Kind, Settings},
};

pub fn field_key(help: &'static str) -> Key {
    Key::word("field", help, &["goldilocks", "babybear", "koalabear"])
}

pub fn convention_key(help: &'static str) -> Key {
    Key::choice::<Convention>("convention", help).optional()
}

pub fn columns_key(help: &'static str) -> Key {
    Key::size("columns", help, Kind::Size { min: 1, max: MAX_COLUMNS }, 16)
}

/// The first of the hashes is the default.
pub fn hash_key(hashes: impl Iterator<Item = Hash>) -> Key {
    Key::word("hash", "the hash of rows and nodes", &Vec::from_iter(hashes.map(Hash::name)))
}

pub fn hash_tuning_keys() -> [Key; 2] {
    let has_limbs = |settings: &Settings| {
        settings.is("hash", |hash| matches!(hash, Hash::Poseidon2 | Hash::Poseidon2Wide))
            && settings.is(Key::VARIANT, |variant: Variant| variant == Variant::Tuned)
    };
    [Key::variant(Variant::VARIANTS), Limbs::key().only_if(has_limbs)]
}

pub fn hasher(settings: &Settings) -> Result<Hasher> {
    let (field, hash) =
        (settings.parse("field").unwrap_or(Field::Goldilocks), settings.parse::<Hash>("hash")?);
    let convention = settings.parse("convention").unwrap_or(hash.default_convention(field));
    Hasher::new(field, hash, convention, Form::Canonical)
}

/// Fills the first half of some random elements with those at the edges.
pub fn put_edges(field: Field, elements: &mut Block) {
    let half = elements.len() / field.element_bytes() / 2;
    let places = cast_slice_mut(elements).chunks_mut(field.element_bytes() / 4).take(half);
    places
        .zip(field.edge_elements().iter().cycle())
        .for_each(|(place, edge)| write_integer(place, edge));
}

/// A matrix with a row in each record, as its 32-bit digits, its rows and its columns.
pub fn read_matrix(records: &mut Records<'_>, field: Field) -> Result<(Vec<u32>, u64, u64)> {
    let (digits, columns) = records.read_matrix(field.parser())?;
    let rows = digits.len() / (columns * field.element_bytes() / 4);
    Ok((digits, rows as u64, columns as u64))
}

pub fn print_rows(out: &mut dyn Write, field: Field, digits: &[u32], columns: u64) -> Result<()> {
    let length = field.element_bytes() / 4;
    print_lines(out, (digits, length * columns as usize), |text, _, row| {
        push_decimals(text, row.chunks(length))
    })
}

/// Prints the first digest: its elements, or BLAKE3's bytes in hexadecimal.
pub fn print_root(out: &mut dyn Write, hasher: Hasher, nodes: &[u32]) -> Result<()> {
    match hasher.hash {
        Hash::Blake3 => writeln!(out, "{}", HEXLOWER.encode(bytemuck::cast_slice(&nodes[..8])))
            .about("the output"),
        _ => print_rows(out, hasher.field, &nodes[..8], hasher.digest_elements()),
    }
}
