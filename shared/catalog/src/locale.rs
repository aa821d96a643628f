//! BCP 47 tags, and text that is written in several languages.

use std::{fmt, str::FromStr};

use icu_locale::{
    LanguageIdentifier, LocaleCanonicalizer, LocaleDirectionality, LocaleExpander, extensions::unicode::key,
};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

const MAX_TAG_BYTES: usize = 64;

/// Parsing checks that its language is known. A stored one is read back without that check, so that it always opens.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Locale(icu_locale::Locale);

impl Locale {
    pub const ENGLISH: Self = Self(icu_locale::locale!("en"));

    pub fn icu(&self) -> &icu_locale::Locale {
        &self.0
    }

    /// With its usual script and region filled in.
    pub fn in_full(&self) -> LanguageIdentifier {
        let mut id = self.0.id.clone();
        LocaleExpander::new_extended().maximize(&mut id);
        id
    }

    pub fn is_right_to_left(&self) -> bool {
        LocaleDirectionality::new_extended().is_right_to_left(&self.0.id)
    }

    /// The entries in this language, nearest first: `de-CH`, then `de`, then any other German.
    pub(crate) fn nearest<'a, T>(&self, entries: &'a IndexMap<Self, T>) -> Vec<(&'a Self, &'a T)> {
        let wanted = self.in_full();
        let mut found: Vec<_> = entries.iter().filter(|(tag, _)| tag.language() == self.language()).collect();
        found.sort_by_cached_key(|(tag, _)| {
            let (script, region) = (tag.in_full().script, tag.0.id.region);
            let is_own_region = region.is_some() && region == self.0.id.region;
            (script != wanted.script, !is_own_region, region.is_some(), region != wanted.region)
        });
        found
    }

    /// Whether `other`, of the same language, has its script and any region that it names.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        let other = other.in_full();
        self.in_full().script == other.script && self.0.id.region.is_none_or(|region| Some(region) == other.region)
    }

    /// Browsers send Norwegian as `no`, `nb` or `nn`.
    fn language(&self) -> &str {
        match self.0.id.language.as_str() {
            "nb" | "nn" => "no",
            other => other,
        }
    }

    pub(crate) fn from_toml<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        String::deserialize(deserializer)?.parse().map(Some).map_err(D::Error::custom)
    }

    pub(crate) fn keyed<T>(entries: IndexMap<String, T>) -> Result<IndexMap<Self, T>, String> {
        entries.into_iter().map(|(tag, entry)| Ok((tag.parse()?, entry))).collect()
    }
}

impl FromStr for Locale {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unknown = || format!("`{text:.70}` is not a BCP 47 tag of a known language, such as de, de-CH or pt-BR");
        // POSIX writes `de_CH.UTF-8`.
        let tag = text.trim().split('.').next().filter(|tag| tag.len() <= MAX_TAG_BYTES).ok_or_else(unknown)?;
        let mut locale: icu_locale::Locale = tag.replace('_', "-").parse().map_err(|_| unknown())?;
        LocaleCanonicalizer::new_extended().canonicalize(&mut locale);
        let language = LanguageIdentifier::from(locale.id.language);
        if language.language.is_unknown() || LocaleExpander::new_extended().get_likely_script(&language).is_none() {
            return Err(unknown());
        }
        if locale.extensions.unicode.keywords.get(&key!("ca")).is_some_and(|calendar| *calendar != "gregory") {
            return Err(format!("`{text}` names a calendar, and dates are always Gregorian"));
        }
        Ok(Self(locale))
    }
}

impl TryFrom<String> for Locale {
    type Error = icu_locale::ParseError;

    fn try_from(stored: String) -> Result<Self, Self::Error> {
        stored.parse().map(Self)
    }
}

impl From<Locale> for String {
    fn from(locale: Locale) -> Self {
        locale.to_string()
    }
}

impl fmt::Display for Locale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A string for every language, or one for each: `{ en = "Orders", de = "Bestellungen" }`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Written", into = "Written")]
#[schemars(with = "Written")]
pub struct Translated {
    first: String,
    by_locale: IndexMap<Locale, String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a string, or one for each language, as in { en = \"Orders\", de = \"Bestellungen\" }"
)]
#[schemars(rename = "TextByLanguage")]
enum Written {
    Plain(String),
    ByLanguage(IndexMap<String, String>),
}

impl TryFrom<Written> for Translated {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        match written {
            Written::Plain(first) => Ok(Self { first, by_locale: IndexMap::new() }),
            Written::ByLanguage(texts) => {
                let first = texts.first().ok_or("give the text in at least one language")?.1.clone();
                Ok(Self { first, by_locale: Locale::keyed(texts)? })
            }
        }
    }
}

impl From<Translated> for Written {
    fn from(Translated { first, by_locale }: Translated) -> Self {
        let texts: IndexMap<_, _> = by_locale.into_iter().map(|(locale, text)| (locale.into(), text)).collect();
        if texts.is_empty() { Self::Plain(first) } else { Self::ByLanguage(texts) }
    }
}

impl Translated {
    pub(crate) fn texts(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.first).chain(self.by_locale.values())
    }

    /// In the first of `locales` that it has, or else in the language that is written first.
    pub(crate) fn get(&self, locales: [Option<&Locale>; 2]) -> &str {
        let mut nearest = locales.into_iter().flatten().flat_map(|locale| locale.nearest(&self.by_locale));
        nearest.next().map_or(&self.first, |(_, text)| text)
    }
}
