use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

/// Tables and columns match in any letter case, so each is looked up by this folded form of its name.
pub fn name_key(name: &str) -> String {
    if name.is_ascii() { name.to_ascii_lowercase() } else { name.to_lowercase().nfc().collect() }
}

/// Numbers the repeats of a name: `total`, `total_2`. `key` says which names count as the same.
pub fn distinct_names<'a>(names: impl Iterator<Item = &'a str> + Clone, key: fn(&str) -> String) -> Vec<String> {
    let (mut taken, mut seen) = (HashSet::<_>::from_iter(names.clone().map(key)), HashSet::new());
    let mut next_numbers = HashMap::new();
    let rename = |name: &str| {
        if seen.insert(key(name)) {
            return name.to_owned();
        }
        let mut numbered = next_numbers.entry(key(name)).or_insert(2..).map(|count| format!("{name}_{count}"));
        numbered.find(|numbered| taken.insert(key(numbered))).expect("the numbers never end")
    };
    names.map(rename).collect()
}

/// Whether SQL can write the name as `$name`.
pub(crate) fn is_parameter_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(is_in_parameter_name)
}

pub(crate) fn is_in_parameter_name(symbol: char) -> bool {
    symbol.is_ascii_alphanumeric() || symbol == '_'
}

/// An identity provider puts a prefix before a claim's name, as in `custom:tenant_id`.
pub fn claim_without_prefix(claim: &str) -> &str {
    claim.rsplit([':', '/', '.']).next().unwrap_or(claim)
}

/// The name after each `$` of a text.
pub fn parameters_in(text: &str) -> impl Iterator<Item = &str> {
    text.split('$').skip(1).filter_map(|rest| rest.split(|symbol| !is_in_parameter_name(symbol)).next())
}
