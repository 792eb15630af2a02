//! An integer operation as linear steps and table look-ups on blocks.

mod carries;
mod division;
mod linear_combination;
mod operations;
mod sum;

use std::ops::Range;

use indexmap::IndexMap;
pub use linear_combination::LinearCombination;

use super::params::MAX_NOISE;

/// The look-up table of a bootstrap. Its numbers are twice the results. An input v from 0 to 15
/// gives `entries[v] + offset`. The bootstrap is negacyclic, so an input from 16 to 31 gives
/// `offset - entries[v - 16]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Table {
    pub entries: [i32; 16],
    pub offset: i32,
}

impl Table {
    /// The table of a function over the input's range. It is `None` if the function cannot be
    /// negacyclic: the results for any two inputs that are 16 apart must have the same sum.
    fn of(input: &LinearCombination, function: &dyn Fn(i32) -> i32) -> Option<Self> {
        let is_wide = input.max - input.min >= 16;
        let mut table = Self {
            offset: if is_wide { function(input.min) + function(input.min + 16) } else { 0 },
            ..Self::default()
        };
        for value in input.range() {
            let entry = 2 * function(value) - table.offset;
            table.entries[(value & 15) as usize] = if value & 16 == 0 { entry } else { -entry };
        }
        input.range().all(|value| table.at(value) == function(value)).then_some(table)
    }

    fn at(&self, value: i32) -> i32 {
        let entry = self.entries[(value & 15) as usize];
        (self.offset + if value & 16 == 0 { entry } else { -entry }) / 2
    }
}

/// A circuit of look-ups. Each block has a slot: first come the inputs' blocks, and then the
/// results of the look-ups.
pub struct Circuit {
    pub input_slots: usize,
    pub lookups: Vec<(LinearCombination, Table)>,
    /// The ranges of `lookups` that can run together, because each depends only on earlier layers.
    pub layers: Vec<Range<usize>>,
    pub outputs: Vec<LinearCombination>,
}

impl Circuit {
    /// Runs on clear blocks.
    #[cfg(test)]
    pub fn run(&self, inputs: &[u8]) -> Vec<u8> {
        let value = |form: &LinearCombination, slots: &[i32]| {
            let value = form.constant
                + form.terms.iter().map(|(&slot, weight)| weight * slots[slot]).sum::<i32>();
            assert!(form.range().contains(&value) && form.noise() <= MAX_NOISE);
            value
        };
        let mut slots = Vec::from_iter(inputs.iter().map(|&block| i32::from(block)));
        for layer in &self.layers {
            let results = self.lookups[layer.clone()]
                .iter()
                .map(|(form, table)| table.at(value(form, &slots)));
            slots.extend(Vec::from_iter(results));
        }
        self.outputs.iter().map(|form| value(form, &slots) as u8).collect()
    }
}

/// Builds a circuit. It shares look-ups that are equal, and leaves out those whose result is a
/// known constant.
#[derive(Default)]
struct Builder {
    input_slots: usize,
    /// The look-ups so far, each with its depth in the circuit.
    lookups: IndexMap<(LinearCombination, Table), usize>,
}

impl Builder {
    /// Adds an operand of this many blocks, each from 0 to `max`. All operands must be added before
    /// any look-up.
    fn input(&mut self, blocks: usize, max: i32) -> Vec<LinearCombination> {
        self.input_slots += blocks;
        (self.input_slots - blocks..self.input_slots)
            .map(|slot| LinearCombination::slot(slot, 0, max))
            .collect()
    }

    fn made(&self, slot: usize) -> Option<(&(LinearCombination, Table), &usize)> {
        self.lookups.get_index(slot.checked_sub(self.input_slots)?)
    }

    /// Applies a function to the input, with a bootstrap if one is needed. The result has a noise
    /// level of at most 1.
    fn look_up(
        &mut self,
        input: &LinearCombination,
        function: impl Fn(i32) -> i32,
    ) -> LinearCombination {
        let results = Vec::from_iter(input.range().map(&function));
        let (min, max) = results
            .iter()
            .fold((i32::MAX, i32::MIN), |(min, max), &result| (min.min(result), max.max(result)));
        if min == max || input.terms.is_empty() {
            return function(input.constant.clamp(input.min, input.max)).into();
        }
        if input.noise() == 1 && results.iter().copied().eq(input.range()) {
            return input.clone();
        }
        // If the input is the result of a single look-up, the two functions are composed, which
        // saves a layer.
        if let [(&slot, &weight)] = Vec::from_iter(&input.terms)[..]
            && let Some(((inner, table), _)) = self.made(slot)
        {
            let composed = |value| function(input.constant + weight * table.at(value));
            if let Some(table) = Table::of(inner, &composed) {
                return self.add((inner.clone(), table), min, max);
            }
        }
        let table = Table::of(input, &function).expect("the function suits the range");
        self.add((input.clone(), table), min, max)
    }

    fn add(&mut self, lookup: (LinearCombination, Table), min: i32, max: i32) -> LinearCombination {
        assert!(lookup.0.noise() <= MAX_NOISE, "a look-up's input is too noisy");
        let depth = lookup
            .0
            .terms
            .keys()
            .filter_map(|&slot| self.made(slot))
            .map(|(_, depth)| depth + 1)
            .max()
            .unwrap_or(0);
        LinearCombination::slot(
            self.input_slots + self.lookups.insert_full(lookup, depth).0,
            min,
            max,
        )
    }

    /// A function of two blocks of two bits.
    fn look_up_pair(
        &mut self,
        high: &LinearCombination,
        low: &LinearCombination,
        function: impl Fn(i32, i32) -> i32,
    ) -> LinearCombination {
        self.look_up(&(high * 4 + low), |both| function(both / 4, both % 4))
    }

    /// Keeps the look-ups that the outputs need, in layers.
    fn finish(self, outputs: Vec<LinearCombination>) -> Circuit {
        let first = self.input_slots;
        let mut is_needed = vec![false; first + self.lookups.len()];
        outputs.iter().flat_map(|form| form.terms.keys()).for_each(|&slot| is_needed[slot] = true);
        for (index, (form, _)) in self.lookups.keys().enumerate().rev() {
            let is_used = is_needed[first + index];
            form.terms.keys().for_each(|&slot| is_needed[slot] |= is_used);
        }
        let mut order =
            Vec::from_iter((0..self.lookups.len()).filter(|index| is_needed[first + index]));
        order.sort_by_key(|&index| self.lookups[index]);
        let mut slots = Vec::from_iter(0..is_needed.len());
        order.iter().enumerate().for_each(|(place, index)| slots[first + index] = first + place);
        let moved = |form: &LinearCombination| LinearCombination {
            terms: form.terms.iter().map(|(&slot, &weight)| (slots[slot], weight)).collect(),
            ..*form
        };
        let sizes = order.chunk_by(|&a, &b| self.lookups[a] == self.lookups[b]).map(<[_]>::len);
        Circuit {
            input_slots: first,
            layers: sizes
                .scan(0, |end, size| Some(std::mem::replace(end, *end + size)..*end))
                .collect(),
            lookups: order
                .iter()
                .filter_map(|&index| self.lookups.get_index(index))
                .map(|((form, table), _)| (moved(form), *table))
                .collect(),
            outputs: outputs.iter().map(moved).collect(),
        }
    }
}

#[cfg(test)]
mod tests;
