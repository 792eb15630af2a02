//! What a buffer holds as a run starts, or should hold as it ends.

use bytemuck::cast_slice_mut;
use rand::{Rng, RngExt};

use super::data_type::float_bits;
use crate::{block::POISON, case::random::fill_records, device::Element, ops::field::Field};

#[derive(Clone, Debug, PartialEq)]
pub enum Fill {
    Poison,
    Random {
        below: Option<u64>,
    },
    /// The bits of some elements, which repeat to the buffer's end.
    Values(Vec<u64>),
    Field(Field),
    File(String),
    /// One of the inputs of the problem that a rival joins.
    Input(usize),
}

impl Fill {
    /// Random floats lie from 0 to 1. The contents of a file or of a problem's input are copied by
    /// the caller.
    pub fn write(&self, element: Element, bytes: &mut [u8], seed: (u64, usize)) {
        let size = element.bytes();
        let store =
            |place: &mut [u8], bits: u64| place.copy_from_slice(&bits.to_le_bytes()[..size]);
        match *self {
            Self::File(_) | Self::Input(_) => {}
            Self::Poison => bytes.fill(POISON),
            Self::Values(ref values) => (bytes.chunks_mut(size).zip(values.iter().cycle()))
                .for_each(|(place, &bits)| store(place, bits)),
            Self::Field(field) => bytes.copy_from_slice(
                &field.random_elements((bytes.len() / field.element_bytes()) as u64, seed),
            ),
            Self::Random { .. } if element == Element::F32 => {
                fill_records(cast_slice_mut(bytes), 1, seed, |rng, place: &mut [f32]| {
                    place[0] = rng.random()
                })
            }
            Self::Random { .. } if element.is_float() => {
                fill_records(bytes, size, seed, |rng, place| {
                    store(place, float_bits(element, rng.random()).unwrap_or_default());
                })
            }
            Self::Random { below: None } => {
                fill_records(bytes, 256, seed, |rng, place| rng.fill_bytes(place))
            }
            Self::Random { below: Some(bound) } => fill_records(bytes, size, seed, |rng, place| {
                store(place, rng.random_range(0..bound));
            }),
        }
    }
}
