//! How a document speaks to its reader. With no locale, numbers and dates are as the definition writes them.

mod dates;
mod numbers;

use std::sync::Arc;

use icu_plurals::{PluralCategory, PluralRules};
use reportq_catalog::{
    Locale, Word, Words, placeholders,
    presentation::{NumberPattern, Total},
};

pub use self::{dates::Dates, numbers::Numbers};
use crate::value::{Value, show_number, text_of};

/// Keeps a run of text to its own direction, whatever stands around it.
const ISOLATE: (char, char) = ('\u{2068}', '\u{2069}');
/// A mark that sets a paragraph's direction, and an isolate for where the paragraph is not ours, as in a chart.
const RIGHT_TO_LEFT: (&str, char) = ("\u{200f}\u{2067}", '\u{2069}');

pub struct Language {
    pub locale: Option<Locale>,
    pub is_right_to_left: bool,
    /// Cells are typed, and the reader's own spreadsheet picks their digits, marks and month names.
    pub is_for_spreadsheet: bool,
    /// These two are English where there is no locale, for `currency` and for `format = "medium"`.
    pub numbers: Numbers,
    pub dates: Dates,
    /// In a spreadsheet with a locale: how a value is written where it must be text, as in a heading.
    pub of_text: Option<Arc<Self>>,
    words: Words,
}

impl Language {
    pub fn new(locale: Option<Locale>, words: Words, is_for_spreadsheet: bool) -> Self {
        let mut icu = locale.as_ref().unwrap_or(&Locale::ENGLISH).icu().clone();
        if is_for_spreadsheet {
            icu = numbers::with_ascii_digits(icu);
        }
        Self {
            is_right_to_left: locale.as_ref().is_some_and(Locale::is_right_to_left),
            is_for_spreadsheet,
            of_text: (is_for_spreadsheet && locale.is_some())
                .then(|| Self::new(locale.clone(), words.clone(), false).into()),
            numbers: Numbers::new(icu.clone()),
            dates: Dates::new(icu),
            locale,
            words,
        }
    }

    /// Whether a cell's digits, marks and names are the locale's.
    #[inline]
    pub fn writes_cells(&self) -> bool {
        self.locale.is_some() && !self.is_for_spreadsheet
    }

    /// What a spreadsheet of that country reads in a CSV file.
    pub fn has_decimal_comma(&self) -> bool {
        self.locale.as_ref().is_some_and(|locale| numbers::has_decimal_comma(locale.icu()))
    }

    pub fn localize(&self, pattern: NumberPattern) -> NumberPattern {
        if self.writes_cells() { self.numbers.localize(pattern) } else { pattern }
    }

    pub fn number(&self, value: Value<'_>, pattern: NumberPattern) -> String {
        text_of(|out| show_number(value, &self.localize(pattern), out))
    }

    /// The phrase with its placeholders still in it.
    pub fn phrase(&self, word: Word) -> &str {
        self.words.find(word, self.locale.as_ref().unwrap_or(&Locale::ENGLISH)).1.in_form("other")
    }

    pub fn say(&self, word: Word, values: &[(&str, &str)]) -> String {
        let value_of = |name: &str| values.iter().find(|(key, _)| *key == name).map(|(_, value)| self.isolated(value));
        self.sentence(placeholders::fill(self.phrase(word), |name| value_of(name).unwrap_or_default()))
    }

    /// Such as `1,250 rows`.
    pub fn say_count(&self, word: Word, count: u64) -> String {
        let (language, phrase) = self.words.find(word, self.locale.as_ref().unwrap_or(&Locale::ENGLISH));
        let rules = PluralRules::try_new_cardinal(language.icu().into()).expect("any locale falls back to the root");
        let form = match rules.category_for(count) {
            PluralCategory::Zero => "zero",
            PluralCategory::One => "one",
            PluralCategory::Two => "two",
            PluralCategory::Few => "few",
            PluralCategory::Many => "many",
            PluralCategory::Other => "other",
        };
        let grouped = NumberPattern { group: Some(','), ..NumberPattern::default() };
        let count = self.number(Value::Decimal(count.into(), 0), grouped);
        self.sentence(placeholders::fill(phrase.in_form(form), |_| count.clone()))
    }

    pub fn page_number(&self, page: usize, pages: usize) -> String {
        self.say(Word::Page, &[("page", &self.ordinal(page)), ("pages", &self.ordinal(pages))])
    }

    /// A page's or a row's number.
    pub fn ordinal(&self, number: usize) -> String {
        self.number(Value::Integer(number as i64), NumberPattern::default())
    }

    /// Goes before a total that is not a sum, so that nobody takes it for one.
    pub fn total_mark(&self, total: Total) -> String {
        let word = match total {
            Total::Sum => return String::new(),
            Total::Average => Word::Average,
            Total::Min => Word::Min,
            Total::Max => Word::Max,
            Total::Count => Word::Count,
        };
        format!("{} ", self.phrase(word))
    }

    /// A cell has a direction of its own, and Excel draws some of the marks as boxes.
    fn needs_direction_marks(&self) -> bool {
        self.is_right_to_left && !self.is_for_spreadsheet
    }

    pub fn isolated(&self, text: &str) -> String {
        if self.needs_direction_marks() { format!("{}{text}{}", ISOLATE.0, ISOLATE.1) } else { text.to_owned() }
    }

    /// Runs in the reader's direction, even if it starts with a number or a foreign name.
    pub fn sentence(&self, text: String) -> String {
        if self.needs_direction_marks() { format!("{}{text}{}", RIGHT_TO_LEFT.0, RIGHT_TO_LEFT.1) } else { text }
    }
}
