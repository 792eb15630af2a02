//! Powers of the roots of unity, in Montgomery form and in the orders that the kernels read.

use rayon::prelude::*;

use super::Direction;
use crate::{
    Block,
    device::Program,
    ops::{
        convention::Convention,
        field::{Field, host::HostField},
        plonky3,
    },
    runtime::{Arg, Plan},
};

#[derive(Clone, Copy)]
pub struct Tables<F> {
    /// The root of unity whose order is the transform's size.
    root: F,
    log_size: u32,
    /// The factor for the results: 1 / size for an inverse, and otherwise 1.
    scale: F,
    field: Field,
    element_bytes: usize,
}

/// The geometric progression of `count` terms that starts with `first`.
fn progression<F: HostField>(first: F, ratio: F, count: usize) -> impl Iterator<Item = F> {
    std::iter::successors(Some(first), move |&term| Some(term * ratio)).take(count)
}

impl<F: HostField> Tables<F> {
    pub fn new(field: Field, convention: Convention, log_size: u32, direction: Direction) -> Self {
        let mut root = match field == Field::Goldilocks && convention != Convention::Winterfell {
            true => F::read(&plonky3::root_of_unity(field, log_size).to_le_bytes()),
            false => F::root_of_unity(log_size),
        };
        let mut scale = F::small(1);
        if direction == Direction::Inverse {
            (root, scale) = (root.inverted(), F::small(2).power_of(log_size.into()).inverted());
        }
        Self { root, log_size, scale, field, element_bytes: field.element_bytes() }
    }

    fn root_of_order(&self, log_order: u32) -> F {
        self.root.power_of(1 << (self.log_size - log_order))
    }

    fn pack(&self, elements: Vec<F>) -> Block {
        let r = F::small(2).power_of(8 * self.element_bytes as u64);
        let mut block = Block::zeroed(elements.len() * self.element_bytes);
        let places = block.par_chunks_mut(self.element_bytes).zip(elements).with_min_len(1 << 12);
        places.for_each(|(place, element)| (element * r).write(place));
        block
    }

    /// A table in two parts, from which one product gives `first` times any power of `root` below
    /// 2^log_count. The fine part is `first` times each power below 2^log_fine. The coarse part is
    /// the powers whose exponents are multiples of 2^log_fine.
    fn fine_and_coarse(
        first: F,
        root: F,
        log_fine: u32,
        log_count: u32,
    ) -> impl Iterator<Item = F> {
        let coarse =
            progression(F::small(1), root.power_of(1 << log_fine), 1 << (log_count - log_fine));
        progression(first, root, 1 << log_fine).chain(coarse)
    }

    pub fn radix2(&self, log_fine: u32) -> Block {
        let powers = Self::fine_and_coarse(F::small(1), self.root, log_fine, self.log_size);
        self.pack(std::iter::once(self.scale).chain(powers).collect())
    }

    /// The `roots` of `cl/ntt/tile.cl`, and then the scale.
    pub fn tile_roots(&self, log_points: u32, log_radix: u32) -> Block {
        let mut roots =
            Vec::from_iter(progression(F::small(1), self.root_of_order(log_radix), 1 << log_radix));
        for log_done in (log_radix..log_points).step_by(log_radix.max(1) as usize) {
            let log_merged = log_points.min(log_done + log_radix);
            let root = self.root_of_order(log_merged);
            for ratio in progression(root, root, (1 << (log_merged - log_done)) - 1) {
                roots.extend(progression(F::small(1), ratio, 1 << log_done));
            }
        }
        roots.push(self.scale);
        self.pack(roots)
    }

    /// The `generators` of `cl/ntt/twiddles.cl`, for a pass that leaves blocks of 2^log_stride rows.
    pub fn generators(&self, shift: u64, log_stride: u32, is_first_pass: bool) -> Block {
        let scale = if is_first_pass { self.scale } else { F::small(1) };
        let [shift, root] =
            [F::read(&shift.to_le_bytes()), self.root].map(|base| base.power_of(1 << log_stride));
        self.pack(vec![scale, shift, root])
    }

    /// The `tile_twiddles` of `cl/ntt/columns.cl`, in runs of that length.
    pub fn tile_twiddles(&self, log_points: u32, log_radix: u32, run_length: u32) -> Block {
        let powers = Vec::from_iter(progression(
            F::small(1),
            self.root_of_order(log_points),
            1 << log_points,
        ));
        let (rows, run) = (1 << (log_points - log_radix), run_length as usize);
        let factor =
            |place: usize| powers[place / run % rows * (place / run / rows * run + place % run)];
        self.pack((0..powers.len()).map(factor).collect())
    }

    /// Adds the `twiddles` of a later pass in `cl/ntt/pass.cl`. With `log_fine`, the table has only
    /// `rows` + 1 rows, each in a fine and a coarse part. The last pass's factors include the
    /// scale.
    pub fn add_factors(
        self,
        plan: &mut Plan,
        log_points: u32,
        log_width: u32,
        rows: usize,
        log_fine: Option<u32>,
    ) -> Arg {
        let count = log_fine.map_or(1 << (log_points + log_width), |log_fine| {
            (rows + 1) * ((1 << log_fine) + (1 << (log_width - log_fine)))
        });
        plan.add_table(count * self.element_bytes, move || {
            self.factors(log_points, log_width, rows, log_fine)
        })
    }

    fn factors(
        &self,
        log_points: u32,
        log_width: u32,
        rows: usize,
        log_fine: Option<u32>,
    ) -> Block {
        let root = self.root_of_order(log_points + log_width);
        let scale = if log_points + log_width == self.log_size { self.scale } else { F::small(1) };
        let ratios = |count| Vec::from_iter(progression(F::small(1), root, count)).into_par_iter();
        self.pack(match log_fine {
            None => ratios(1 << log_points)
                .flat_map_iter(|ratio| progression(scale, ratio, 1 << log_width))
                .collect(),
            Some(log_fine) => (ratios(rows + 1).enumerate())
                .flat_map_iter(|(row, ratio)| {
                    let first = if row < rows { scale } else { F::small(1) };
                    Self::fine_and_coarse(first, ratio, log_fine, log_width)
                })
                .collect(),
        })
    }

    /// Adds the roots that `cl/ntt/registers.cl` takes as constants.
    pub fn define_roots(&self, program: Program, log_radix: u32, uses_ptx: bool) -> Program {
        let root = self.root_of_order(log_radix);
        if self.field == Field::Goldilocks {
            // The roots of order up to 64 are powers of 2, whose order is 192.
            let step = 64 >> log_radix;
            let is_root =
                |shift: &u64| self.word(F::small(2).power_of(shift * step)) == self.word(root);
            program.define("ROOT_SHIFT", (0..192).step_by(3).find(is_root).unwrap_or_default())
        } else if !self.field.is_wide() {
            let powers = progression(F::small(1), root, (1usize << log_radix).div_ceil(2));
            let listed = Vec::from_iter(powers.map(|power| format!("{}U", self.word(power))));
            program.define("ROOT_POWERS", listed.join(","))
        } else if uses_ptx && log_radix >= 2 {
            program.define("QUARTER_ROOT_MULTIPLES", self.quarter_root_multiples())
        } else {
            program
        }
    }

    /// The canonical value, in a field of one word.
    fn word(&self, element: F) -> u64 {
        let mut bytes = [0; 8];
        element.write(&mut bytes[..self.element_bytes]);
        u64::from_le_bytes(bytes)
    }

    /// The root of order 4 as `digits_times_constant` takes it, in C.
    fn quarter_root_multiples(&self) -> String {
        let digit = F::small(2).power_of(32);
        let multiples =
            progression(self.root_of_order(2) * digit * digit, digit, self.element_bytes / 4);
        let listed = multiples.map(|multiple| {
            let mut digits = vec![0u32; self.element_bytes / 4];
            multiple.write(bytemuck::cast_slice_mut(&mut digits));
            format!(
                "{{{{{}}}}}",
                Vec::from_iter(digits.iter().map(|digit| format!("{digit}U"))).join(",")
            )
        });
        listed.collect::<Vec<_>>().join(",")
    }
}
