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
