//! Reads the `defines` and the `parameters` of a kernel or a command, with the other axes of its table.

use toml::{
    Spanned,
    de::{DeString, DeTable},
};

use super::{
    Bench, Options,
    parse::{Item, Mistake, at, read_axis},
};
use crate::{case::columns::is_fixed_column, user::Custom};

/// For each of the two lists. A matrix is multiplied out with a level of recursion for each key.
const MAX_MACROS: usize = 1000;

pub fn check_macro_name(key: &Spanned<DeString<'_>>, taken: &[String]) -> Result<(), Mistake> {
    let name = key.get_ref().as_ref();
    match Custom::is_free_name(name)
        && !is_fixed_column(name)
        && !Options::MEASURE_KEYS.contains(&name)
        && !taken.iter().any(|other| other == name)
    {
        true => Ok(()),
        false => Err(at(key)("a macro needs a C name that is no key or column".into())),
    }
}

/// The names of the table's parameters, and of its defines. None may be among those that are `taken`.
pub fn read_macro_names(
    table: &DeTable<'_>,
    taken: &[String],
) -> Result<[Vec<String>; 2], Mistake> {
    let mut lists = [Vec::new(), Vec::<String>::new()];
    for (index, title) in ["parameters", "defines"].into_iter().enumerate() {
        let Some(item) = table.get(title) else { continue };
        let macros = item.get_ref().as_table();
        for key in macros.ok_or_else(|| at(item)("write this as { NAME = [1, 2] }".into()))?.keys()
        {
            check_macro_name(key, taken)?;
            if lists[index].len() == MAX_MACROS {
                return Err(at(key)(format!("`{title}` may have {MAX_MACROS} entries")));
            }
            if lists[0].iter().any(|name| name == key.get_ref()) {
                return Err(at(key)(
                    "a macro goes in `defines` or in `parameters`, not both".into(),
                ));
            }
            lists[index].push(key.get_ref().to_string());
        }
    }
    Ok(lists)
}

/// Each define and then each parameter, with its values.
pub fn macro_entries<'a, 'b>(
    table: &'a DeTable<'b>,
) -> impl Iterator<Item = (&'a Spanned<DeString<'b>>, &'a Item<'b>)> {
    let tables = ["defines", "parameters"].map(|title| table.get(title)?.get_ref().as_table());
    tables.into_iter().flatten().flatten()
}

/// Reads the macros' values, and every key of the table but the `others`.
pub fn read_axes(bench: &mut Bench, table: &DeTable<'_>, others: &[&str]) -> Result<(), Mistake> {
    let own = table.iter().filter(|(key, _)| !others.contains(&key.get_ref().as_ref()));
    let mut axes = own.chain(macro_entries(table));
    axes.try_for_each(|(key, item)| read_axis(bench, key, item, others))
}
