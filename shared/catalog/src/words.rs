//! The few words that reportq itself puts in a file or a mail, and a catalog's `words.toml`, which overrides them.

use std::{collections::BTreeMap, sync::LazyLock};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{Fault, Locale, Mistake, mistake::TomlFile, placeholders};

/// Excel refuses a page's footer of more than 255 characters.
const MAX_PHRASE_CHARS: usize = 80;
const PLURAL_FORMS: [&str; 6] = ["zero", "one", "two", "few", "many", "other"];

static BUILT_IN: LazyLock<Words> = LazyLock::new(|| {
    let document = TomlFile::new("the built-in words", include_str!("words.toml"));
    Words::parse(&document).unwrap_or_else(|mistake| panic!("{mistake}"))
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Word {
    Total,
    Average,
    Min,
    Max,
    Count,
    Page,
    Rows,
    NoRows,
    Made,
    ChartTitle,
    NoData,
    Blank,
    Others,
    LeftOut,
    Continued,
    TooLarge,
    Unsubscribe,
    Unsubscribed,
}

impl Word {
    fn placeholders(self) -> &'static [&'static str] {
        match self {
            Self::Page => &["page", "pages"],
            Self::Rows | Self::Others => &["count"],
            Self::Made => &["time"],
            Self::ChartTitle => &["y", "x"],
            Self::LeftOut => &["why"],
            Self::Continued => &["group"],
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a string, or plural forms such as { one = \"…\", other = \"…\" }")]
pub enum Phrase {
    Plain(String),
    /// By CLDR's names for them. It always has `other`.
    Plurals(BTreeMap<String, String>),
}

impl Phrase {
    pub fn in_form(&self, plural_form: &str) -> &str {
        match self {
            Self::Plain(text) => text,
            Self::Plurals(forms) => forms.get(plural_form).unwrap_or(&forms["other"]),
        }
    }

    fn check(&self, word: Word) -> Result<(), String> {
        let texts = match self {
            Self::Plain(text) => vec![text],
            Self::Plurals(_) if word.placeholders() != ["count"] => return Err("it has no plural forms".into()),
            Self::Plurals(forms) => {
                if !forms.contains_key("other") || forms.keys().any(|form| !PLURAL_FORMS.contains(&form.as_str())) {
                    return Err(format!("its forms are {}, and it needs `other`", PLURAL_FORMS.join(", ")));
                }
                forms.values().collect()
            }
        };
        texts.into_iter().try_for_each(|text| {
            if text.chars().count() > MAX_PHRASE_CHARS || text.contains(char::is_control) {
                return Err(format!("it must be one line of at most {MAX_PHRASE_CHARS} characters"));
            }
            placeholders::check(text, word.placeholders())
        })
    }
}

/// What a catalog overrides, by language.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Words(IndexMap<Locale, BTreeMap<Word, Phrase>>);

impl Words {
    pub(crate) fn parse(document: &TomlFile) -> Result<Self, Mistake> {
        let mut words = Self::default();
        for (tag, phrases) in document.parse::<IndexMap<String, BTreeMap<Word, Phrase>>>()? {
            for (word, phrase) in &phrases {
                let name: &str = word.into();
                let fault = |why| Fault::at(&[&tag, name], format!("`{name}`: {why}"));
                phrase.check(*word).map_err(|why| document.locate(fault(why)))?;
            }
            words.0.insert(tag.parse().map_err(|why| document.locate(Fault::at(&[&tag], why)))?, phrases);
        }
        Ok(words)
    }

    /// The catalog's, or else ours, or else the English. It comes with its language, whose plural rules apply.
    pub fn find<'a>(&'a self, word: Word, locale: &Locale) -> (&'a Locale, &'a Phrase) {
        let english = Locale::ENGLISH;
        let books = [(self, locale), (&*BUILT_IN, locale), (self, &english), (&*BUILT_IN, &english)];
        // What a catalog says for Austria does not go before our own German for Switzerland.
        let in_language = |pair: &[(&'a Self, &Locale)]| {
            let entries = pair.iter().flat_map(|(book, _)| pair[0].1.nearest(&book.0));
            let phrases = entries.filter_map(|(tag, phrases)| Some((tag, phrases.get(&word)?)));
            phrases.min_by_key(|(tag, _)| !tag.includes(pair[0].1))
        };
        books.chunks(2).find_map(in_language).expect("English has every word")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_language_has_every_word() {
        assert!(BUILT_IN.0.len() >= 12);
        for (tag, phrases) in &BUILT_IN.0 {
            assert_eq!(phrases.len(), Word::Unsubscribed as usize + 1, "{tag}");
        }
    }
}
