//! The tunings of one bench, which are numbered and not stored.

use crate::runtime::{Key, Tuning, Value};

/// Tuning keys and their distinct values. The last is `work_group_size`, which counts fastest.
#[derive(Clone)]
pub struct Space(pub Vec<(String, Vec<Value>)>);

impl Space {
    pub fn size(&self) -> u64 {
        self.sides().product()
    }

    /// How many values each key has.
    pub fn sides(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.0.iter().map(|(_, values)| values.len().max(1) as u64)
    }

    pub fn tuning(&self, mut index: u64) -> Tuning {
        let mut tuning = Tuning::default();
        for (name, values) in self.0.iter().rev().filter(|(_, values)| !values.is_empty()) {
            let value = &values[index as usize % values.len()];
            index /= values.len() as u64;
            match name.as_str() {
                Key::VARIANT => tuning.variant = value.to_string(),
                Key::GROUP_SIZE => tuning.set_group(value),
                _ => tuning.keys.0.insert(0, (name.clone(), value.clone())),
            }
        }
        tuning
    }

    /// The number of a tuning that lies in this space.
    pub fn index_of(&self, tuning: &Tuning) -> Option<u64> {
        self.0.iter().filter(|(_, values)| !values.is_empty()).try_fold(
            0,
            |index, (name, values)| {
                let value = tuning.get(name)?;
                let place = values.iter().position(|own| *own == value)?;
                Some(index * values.len() as u64 + place as u64)
            },
        )
    }

    /// The tuning in each work-group size of this space, if the space has its other keys.
    pub fn sizes_of(&self, tuning: &Tuning) -> Vec<Tuning> {
        let Some(((_, sizes), others)) = self.0.split_last() else { return Vec::new() };
        let has_keys = others
            .iter()
            .all(|(name, values)| tuning.get(name).is_some_and(|own| values.contains(&own)));
        let sized = sizes.iter().filter(|_| has_keys).map(|size| {
            let mut own = tuning.clone();
            own.set_group(size);
            own
        });
        sized.collect()
    }

    /// The tunings that differ from this one in one key.
    pub fn neighbours(&self, index: u64) -> Vec<u64> {
        let (mut neighbours, mut stride) = (Vec::new(), 1);
        for side in self.sides().rev() {
            let first = index - index / stride % side * stride;
            neighbours.extend(
                (0..side).map(|step| first + step * stride).filter(|&other| other != index),
            );
            stride *= side;
        }
        neighbours
    }
}
