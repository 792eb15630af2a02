//! Counts and lists as they stand in a sentence.

use std::fmt::Display;

/// Such as `1 case` or `2 cases`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `A, B and C`.
pub fn listed(items: impl IntoIterator<Item: Display>, conjunction: &str) -> String {
    let mut items = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} {conjunction} {last}", items.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_is_singular_and_a_list_has_one_conjunction() {
        assert_eq!([0, 1, 2].map(|count| counted(count, "case")), ["0 cases", "1 case", "2 cases"]);
        assert_eq!([1, 2, 3].map(|last| listed(1..=last, "or")), ["1", "1 or 2", "1, 2 or 3"]);
    }
}
