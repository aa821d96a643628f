//! The order in which people expect text.
//!
//! ICU's key has the letters' weights first, and then their accents and case. For plain ASCII it is put together from
//! parts that ICU made earlier, which is several times quicker.

use std::{
    cell::RefCell,
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use icu_collator::{Collator, CollatorBorrowed};
use reportq_catalog::Locale;

/// Ends the letters' weights.
const LEVEL_END: u8 = 1;
const MAX_KEPT_ENDINGS: usize = 4096;
const MAX_QUICK_BYTES: usize = 256;

static ROOT: LazyLock<Arc<Collation>> = LazyLock::new(|| {
    let collator = Collator::try_new(Default::default(), Default::default()).expect("the root collation is built in");
    Arc::new(Collation { name: "root".into(), collator, has_root_ascii: true })
});

/// By ASCII code. A character has at most four bytes of weight.
static WEIGHTS: LazyLock<[([u8; 4], usize); 128]> = LazyLock::new(|| {
    std::array::from_fn(|code| {
        let key = ROOT.icu_key(&char::from(code as u8).to_string());
        let (mut weight, length) = ([0; 4], end_of_weights(&key));
        weight[..length].copy_from_slice(&key[..length]);
        (weight, length)
    })
});

/// The length of a text, and a bit for each capital in it. They decide all of its key after the weights.
type Shape = (usize, [u64; MAX_QUICK_BYTES / 64]);

pub struct Collation {
    pub name: String,
    collator: CollatorBorrowed<'static>,
    /// Plain ASCII has the keys that the root gives it. It has not in Czech, where `ch` is one letter.
    has_root_ascii: bool,
}

impl Collation {
    pub fn of(locale: Option<&Locale>) -> Arc<Self> {
        let Some(locale) = locale else { return ROOT.clone() };
        let collator =
            Collator::try_new(locale.icu().into(), Default::default()).expect("any locale falls back to the root");
        let mut collation = Self { name: locale.to_string(), collator, has_root_ascii: false };
        let letters = || ('a'..='z').chain('0'..='9');
        let pairs = letters().flat_map(|first| letters().map(move |second| format!("{first}{second}")));
        let mut samples = (' '..='~').map(String::from).chain(pairs);
        collation.has_root_ascii = samples.all(|text| collation.icu_key(&text) == ROOT.icu_key(&text));
        Arc::new(collation)
    }

    /// Adds bytes that sort as the text does. Texts that ICU finds equal go by their bytes, as in PostgreSQL.
    pub fn write_key(&self, text: &str, key: &mut Vec<u8>) {
        let first_other = text.bytes().position(|byte| !is_plain(&byte));
        if self.has_root_ascii && first_other.is_none() {
            write_plain(text, key);
            // No other plain text has this key, so it need not be spelled out.
            return key.extend([0, 1]);
        }
        let Ok(()) = self.collator.write_sort_key_to(text, key);
        let rest = &text.as_bytes()[first_other.unwrap_or(text.len())..];
        let is_before_plain = self.has_root_ascii && rest[0] < b' ' && rest.iter().any(is_plain);
        key.extend([0, if is_before_plain { 0 } else { 2 }]);
        key.extend_from_slice(text.as_bytes());
    }

    fn icu_key(&self, text: &str) -> Vec<u8> {
        let mut key = Vec::new();
        let Ok(()) = self.collator.write_sort_key_to(text, &mut key);
        key
    }
}

fn end_of_weights(key: &[u8]) -> usize {
    key.iter().position(|byte| *byte == LEVEL_END).unwrap_or(key.len())
}

fn is_plain(byte: &u8) -> bool {
    (b' '..=b'~').contains(byte)
}

fn write_plain(text: &str, key: &mut Vec<u8>) {
    thread_local!(static ENDINGS: RefCell<HashMap<Shape, Vec<u8>>> = RefCell::default());
    if text.len() > MAX_QUICK_BYTES {
        return key.extend(ROOT.icu_key(text));
    }
    let (weights, mut shape): (_, Shape) = (&*WEIGHTS, (text.len(), Default::default()));
    let mut end = key.len();
    key.resize(end + 4 * text.len(), 0);
    for (at, byte) in text.bytes().enumerate() {
        let (weight, length) = &weights[usize::from(byte & 0x7f)];
        key[end..end + 4].copy_from_slice(weight);
        end += length;
        shape.1[at / 64] |= u64::from(byte.is_ascii_uppercase()) << (at % 64);
    }
    key.truncate(end);
    ENDINGS.with_borrow_mut(|endings| {
        if endings.len() >= MAX_KEPT_ENDINGS {
            endings.clear();
        }
        key.extend_from_slice(endings.entry(shape).or_insert_with(|| {
            let mut whole = ROOT.icu_key(text);
            whole.split_off(end_of_weights(&whole))
        }));
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_key_is_icus_own() {
        let plain = || (b' '..=b'~').map(char::from);
        let pairs = plain().flat_map(|a| plain().map(move |b| format!("{a}{b}{a}")));
        let all: String = plain().cycle().take(300).collect();
        for text in pairs.chain((0..300).flat_map(|at| [all[at..].to_owned(), "x".repeat(at), "X".repeat(at)])) {
            let mut key = Vec::new();
            write_plain(&text, &mut key);
            assert_eq!(key, ROOT.icu_key(&text), "{text}");
        }
    }

    #[test]
    fn texts_that_icu_finds_equal_go_by_their_bytes() {
        let key = |text: &str| {
            let mut key = Vec::new();
            ROOT.write_key(text, &mut key);
            key
        };
        assert!(["a\u{1}b", "ab", "ab\u{1}", "a\u{200b}b", "Ab", "áb", "ac"].map(key).is_sorted_by(|a, b| a < b));
    }
}
