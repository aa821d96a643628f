//! The order in which people expect text.

use std::sync::LazyLock;

use icu_collator::{Collator, CollatorBorrowed};

static ROOT: LazyLock<CollatorBorrowed<'static>> = LazyLock::new(|| {
    Collator::try_new(Default::default(), Default::default()).expect("the root collation is built in")
});

/// Adds bytes that sort as the text does. Texts that differ get different keys.
pub fn write_key(text: &str, key: &mut Vec<u8>) {
    let Ok(()) = ROOT.write_sort_key_to(text, key);
    key.push(0);
    key.extend_from_slice(text.as_bytes());
}
