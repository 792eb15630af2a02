//! The macros that a user's source is built with.

use super::{Formula, formula::Variables, kernel_text::mentions};
use crate::runtime::{Settings, Value};

/// The work-group's size, and its three sides.
pub const GROUP_MACROS: [&str; 4] = ["WORK_GROUP_SIZE", "GROUP_X", "GROUP_Y", "GROUP_Z"];

/// A size, and its three sides.
pub fn sizes([x, y, z]: [u64; 3]) -> [Value; 4] {
    [x * y * z, x, y, z].map(Value::Number)
}

/// Whether a macro's value names the work-group's size.
pub fn follows_group(value: &Value) -> bool {
    matches!(value, Value::Text(text) if GROUP_MACROS.iter().any(|name| mentions(text, name)))
}

/// The value of a macro in groups of this size. One that is an expression of the group's size, or of
/// the `keys` of a rival's problem, is worked out.
pub fn resolved(value: &Value, group_size: [u64; 3], keys: &Settings) -> Value {
    let Value::Text(text) = value else { return value.clone() };
    if keys.0.is_empty() && !follows_group(value) {
        return value.clone();
    }
    let mut variables = Variables::of(keys);
    GROUP_MACROS.iter().zip(&sizes(group_size)).for_each(|(name, size)| variables.set(name, size));
    Formula::dependent_macro(text, &variables).unwrap_or_else(|| value.clone())
}

/// The macros to compile with. Of [`GROUP_MACROS`], only those that are `wanted` or that another
/// macro's value uses are defined, since they force a separate build for each size.
pub fn definitions(
    macros: &Settings,
    keys: &Settings,
    wanted: &[String],
    group_size: [u32; 3],
) -> Settings {
    let shape = group_size.map(u64::from);
    let own = macros.0.iter().map(|(name, value)| (name.clone(), resolved(value, shape, keys)));
    let mut all = Vec::from_iter(own);
    let is_named = all.iter().any(|(_, value)| follows_group(value));
    let of_group = GROUP_MACROS.map(String::from).into_iter().zip(sizes(shape));
    all.extend(of_group.filter(|(name, _)| is_named || wanted.contains(name)));
    Settings(all)
}
