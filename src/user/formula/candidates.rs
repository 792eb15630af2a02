//! Searches a product of lists by backtracking, so that one failed constraint rules out every
//! combination of the keys after those that it names.

use std::rc::Rc;

use super::{Formula, Parsed, Variables};
use crate::{
    runtime::{Key, Settings, Value},
    user::macros::{follows_group, resolved},
};

/// An iterator with one item for each value tried. The item is the index of the combination that
/// the value completes, if it completes one.
struct Candidates {
    axes: Vec<(String, Vec<Value>)>,
    /// For each axis, the constraints that can first be evaluated once that axis has a value.
    decided: Vec<Vec<Rc<Parsed>>>,
    variables: Variables,
    /// The axes with a value that depends on the work-group size, which is chosen last.
    followers: Vec<usize>,
    /// The index of the value chosen on each axis so far. The last is the one to try next.
    places: Vec<usize>,
}

impl Formula {
    /// Numbers the combinations of `axes` with the last counting fastest, and leaves out those that
    /// are known to fail a constraint. A constraint with an error, or with a name that has no value
    /// here, rules out nothing. Each step that completes no combination is a `None`, so that a
    /// caller can bound the work.
    pub fn candidates(
        constraints: &[Self],
        settings: &Settings,
        mut axes: Vec<(String, Vec<Value>)>,
    ) -> impl Iterator<Item = Option<u64>> + use<> {
        axes.retain(|(_, values)| !values.is_empty());
        let mut variables = Variables::default();
        settings.0.iter().for_each(|(name, value)| bind(&mut variables, name, value));
        let mut waiting = Vec::from_iter(constraints.iter().flat_map(Self::parsed));
        let follows = |&axis: &usize| axes[axis].1.iter().any(follows_group);
        let followers = Vec::from_iter((0..axes.len()).filter(follows));
        let decided = Vec::from_iter(axes.iter().enumerate().map(|(axis, (name, values))| {
            if name == Key::GROUP_SIZE {
                followers.iter().for_each(|&axis| variables.set(&axes[axis].0, &values[0]));
            }
            if !followers.contains(&axis) {
                bind(&mut variables, name, &values[0]);
            }
            let is_known = |name: &String| variables.get(name).is_ok();
            waiting.extract_if(.., |parsed| parsed.names.iter().all(is_known)).collect()
        }));
        let only = axes.is_empty().then_some(Some(0));
        let places = if axes.is_empty() { vec![] } else { vec![0] };
        Candidates { axes, decided, variables, followers, places }.chain(only)
    }
}

/// Sets a variable. A shape such as `16x8` sets its product and each of its sides.
fn bind(variables: &mut Variables, name: &str, value: &Value) {
    let names = match name {
        Key::GROUP_SIZE => [name, "group_x", "group_y", "group_z"],
        "items" | "grid" => ["items", "grid_x", "grid_y", "grid_z"],
        _ => return variables.set(name, value),
    };
    let [x, y, z] = value.shape().unwrap_or([1; 3]);
    for (name, size) in names.into_iter().zip([x * y * z, x, y, z]) {
        variables.set(name, &Value::Number(size));
    }
}

impl Iterator for Candidates {
    type Item = Option<u64>;

    fn next(&mut self) -> Option<Self::Item> {
        let depth = self.places.len().checked_sub(1)?;
        let (name, values) = &self.axes[depth];
        if !self.decided[depth..].iter().all(Vec::is_empty) {
            let value = &values[self.places[depth]];
            bind(&mut self.variables, name, value);
            for &axis in self.followers.iter().filter(|_| name == Key::GROUP_SIZE) {
                let ((name, values), shape) = (&self.axes[axis], value.shape().unwrap_or([1; 3]));
                let value = resolved(&values[self.places[axis]], shape, &Settings::default());
                self.variables.set(name, &value);
            }
        }
        let fails = self.decided[depth].iter().any(|parsed| {
            parsed.tree.evaluate(&self.variables).and_then(|value| value.is_true()) == Ok(false)
        });
        if !fails && depth + 1 < self.axes.len() {
            self.places.push(0);
            return Some(None);
        }
        let number = (!fails).then(|| {
            let digits = self.places.iter().zip(&self.axes);
            digits.fold(0, |number, (&place, axis)| number * axis.1.len() as u64 + place as u64)
        });
        while let Some(place) = self.places.pop() {
            if place + 1 < self.axes[self.places.len()].1.len() {
                self.places.push(place + 1);
                break;
            }
        }
        Some(number)
    }
}
