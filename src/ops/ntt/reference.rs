//! Transforms on the host, by the library whose root of unity they follow.

use rayon::prelude::*;

use super::{Direction, transforms::Transforms};
use crate::{
    Block,
    ops::{
        convention::{Convention, Order},
        field::{host::HostField, on_host},
        lde::stages::{Lde, Stages},
    },
    runtime::Operation,
};

impl Transforms {
    /// Runs the transforms on the host. The input may hold any whole number of them.
    pub fn transform_on_host(&self, input: &[u8], output: &mut [u8]) {
        if self.log_size == 0 {
            return output.copy_from_slice(input);
        }
        let (record_bytes, (input_order, output_order)) =
            (self.layout().record_bytes, self.orders());
        let transform = match self.has_reference_in_plonky3() {
            true => self.by_plonky3(),
            false => on_host!(self.field, F => self.by_library::<F>()),
        };
        let records = input.par_chunks(record_bytes).zip(output.par_chunks_mut(record_bytes));
        records.for_each(|(input, output)| match (input_order, output_order) {
            (Order::BitReversed, _) => transform(&self.bit_reversed(input), output),
            (_, order) => {
                transform(input, output);
                if order == Order::BitReversed {
                    output.copy_from_slice(&self.bit_reversed(output));
                }
            }
        });
    }

    /// Whether the reference is Plonky3, because the convention's root of unity is not the one that
    /// winter-math has.
    pub fn has_reference_in_plonky3(&self) -> bool {
        self.convention != Convention::default_for(self.field)
    }

    fn bit_reversed(&self, record: &[u8]) -> Block {
        let (bytes, mut reversed) = (self.field.element_bytes(), Block::zeroed(record.len()));
        for (index, place) in reversed.chunks_mut(bytes).enumerate() {
            place.copy_from_slice(
                &record[Order::BitReversed.place(index, self.log_size) * bytes..][..bytes],
            );
        }
        reversed
    }

    fn by_plonky3(&self) -> HostTransform {
        let column = Lde {
            field: self.field,
            convention: self.convention,
            stages: if self.direction == Direction::Forward {
                Stages::Evaluate
            } else {
                Stages::Interpolate
            },
            log_rows: self.log_size,
            columns: 1,
            log_blowup: 0,
            shift: 1,
            order: Order::Natural,
        };
        Box::new(move |input, output| column.on_host(input, output))
    }

    fn by_library<F: HostField>(&self) -> HostTransform {
        const CHUNK: usize = 1 << 12;
        let bytes = self.field.element_bytes();
        let transform = F::transformer(1 << self.log_size, self.direction == Direction::Inverse);
        Box::new(move |input, output| {
            let mut elements: Vec<F> =
                input.par_chunks(bytes).with_min_len(CHUNK).map(F::read).collect();
            transform(&mut elements);
            let places = output.par_chunks_mut(bytes).zip(elements).with_min_len(CHUNK);
            places.for_each(|(place, element)| element.write(place));
        })
    }
}

/// One transform in natural order.
type HostTransform = Box<dyn Fn(&[u8], &mut [u8]) + Sync>;
