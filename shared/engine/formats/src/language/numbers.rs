//! A locale's numbers. ICU writes one sample of each kind, and what it shows becomes a `NumberPattern`. So a cell keeps
//! the decimals that the definition asks for, costs no more than any other, and can be told to a spreadsheet.

use std::sync::OnceLock;

use fixed_decimal::Decimal;
use icu_decimal::DecimalFormatter;
use icu_experimental::dimension::{
    currency::{CurrencyType, formatter::CurrencyFormatter},
    percent::formatter::PercentFormatter,
};
use icu_locale::{
    Locale,
    extensions::unicode::{key, value},
    locale,
};
use reportq_catalog::presentation::{Affixes, NumberPattern};

const SAMPLE: i64 = 1_234_567_890;
const SAMPLE_DIGITS: usize = 10;
const HAS_DATA: &str = "any locale falls back to the root";
const ARABIC_DECIMAL_MARK: char = '٫';
const ASCII_DIGITS: [char; 10] = ['0', '1', '2', '3', '4', '5', '6', '7', '8', '9'];

pub struct Numbers {
    locale: Locale,
    grouped: OnceLock<NumberPattern>,
    ungrouped: OnceLock<NumberPattern>,
}

pub fn with_ascii_digits(mut locale: Locale) -> Locale {
    locale.extensions.unicode.keywords.set(key!("nu"), value!("latn"));
    locale
}

pub fn has_decimal_comma(locale: &Locale) -> bool {
    Numbers::new(with_ascii_digits(locale.clone())).grouped().decimal_mark == ','
}

impl Numbers {
    pub fn new(locale: Locale) -> Self {
        Self { locale, grouped: OnceLock::new(), ungrouped: OnceLock::new() }
    }

    pub fn grouped(&self) -> &NumberPattern {
        self.grouped.get_or_init(|| {
            let formatter = DecimalFormatter::try_new((&self.locale).into(), Default::default()).expect(HAS_DATA);
            let write = |number: Decimal| formatter.format(&number).to_string();
            let digits = std::array::from_fn(|digit| write(digit.into()).chars().next().expect("a digit is written"));
            let is_grouped = |length: &usize| write(10u64.pow(*length as u32 - 1).into()).chars().count() > *length;
            let start = NumberPattern {
                digits: Some(digits).filter(|digits| *digits != ASCII_DIGITS),
                grouped_from: (4..SAMPLE_DIGITS).find(is_grouped).unwrap_or(4),
                ..NumberPattern::default()
            };
            let with_decimal = |number: i64| write(format!("{number}.0").parse().expect("it is a number"));
            NumberPattern { min_decimals: 0, max_decimals: 0, ..pattern_of(with_decimal, &start) }
        })
    }

    pub fn ungrouped(&self) -> &NumberPattern {
        self.ungrouped.get_or_init(|| NumberPattern { group: None, ..self.grouped().clone() })
    }

    /// Keeps the pattern's decimals and its own words. A bare `%` goes where the locale puts it.
    pub fn localize(&self, mut pattern: NumberPattern) -> NumberPattern {
        let local = self.grouped();
        let is_bare_percent =
            pattern.negative.is_none() && pattern.affixes.prefix.is_empty() && pattern.affixes.suffix.trim() == "%";
        // ICU4X knows only the sign that goes with ASCII digits.
        let has_arabic_sign = is_bare_percent && local.decimal_mark == ARABIC_DECIMAL_MARK;
        if has_arabic_sign {
            pattern.affixes.suffix = "٪".into();
        }
        let (affixes, negative) = if is_bare_percent && !has_arabic_sign {
            let formatter = PercentFormatter::try_new((&self.locale).into(), Default::default()).expect(HAS_DATA);
            let percent = pattern_of(|number| formatter.format(&number.into()).to_string(), local);
            (percent.affixes, percent.negative)
        } else {
            let signed = local.negative.as_ref().map(|sign| Affixes {
                prefix: format!("{}{}", sign.prefix, pattern.affixes.prefix),
                suffix: format!("{}{}", pattern.affixes.suffix, sign.suffix),
            });
            (pattern.affixes, pattern.negative.or(signed))
        };
        NumberPattern {
            affixes,
            negative,
            group: pattern.group.and(local.group),
            min_whole: pattern.min_whole,
            min_decimals: pattern.min_decimals,
            max_decimals: pattern.max_decimals,
            percent: pattern.percent,
            colors: pattern.colors,
            ..local.clone()
        }
    }

    /// An amount in a currency that CLDR does not know, such as BTC, keeps up to `own_decimals`.
    pub fn currency(&self, code: &str, own_decimals: usize) -> NumberPattern {
        let Some(currency) = CurrencyType::try_from_str(code).ok().filter(|currency| is_known(*currency)) else {
            let suffix = if code.is_empty() { String::new() } else { format!("\u{a0}{code}") };
            return self.localize(NumberPattern {
                affixes: Affixes { prefix: String::new(), suffix },
                group: Some(','),
                min_decimals: 2,
                max_decimals: own_decimals.max(2),
                ..NumberPattern::default()
            });
        };
        let formatter =
            CurrencyFormatter::try_new_symbol((&self.locale).into(), currency, Default::default()).expect(HAS_DATA);
        pattern_of(|number| formatter.format_fixed_decimal(&number.into()).to_string(), self.grouped())
    }
}

/// One that has no name is called by its code.
fn is_known(currency: CurrencyType) -> bool {
    let formatter = CurrencyFormatter::try_new_name(locale!("en").into(), currency).expect(HAS_DATA);
    let name = formatter.format_fixed_decimal(&2.into()).to_string();
    !name.ends_with(&format!("0 {}", currency.iso_code())) && name != format!("2 {}", currency.iso_code())
}

/// The pattern that `write` follows. `local` has the digits, and whatever the samples do not show.
fn pattern_of(write: impl Fn(i64) -> String, local: &NumberPattern) -> NumberPattern {
    let digits = local.digits.unwrap_or(ASCII_DIGITS);
    let is_digit = |c: char| digits.contains(&c);
    let split = |text: String| {
        let core = text.trim_matches(|c| !is_digit(c));
        let (prefix, suffix) = text.split_once(core).expect("the digits are part of the text");
        (core.to_owned(), Affixes { prefix: prefix.to_owned(), suffix: suffix.to_owned() })
    };
    let ((core, affixes), (_, negative)) = (split(write(SAMPLE)), split(write(-SAMPLE)));
    let mut marks: Vec<_> = core.chars().filter(|c| !is_digit(*c)).collect();
    let decimals = core.chars().count() - marks.len() - SAMPLE_DIGITS;
    let decimal_mark = marks.pop_if(|_| decimals > 0).unwrap_or(local.decimal_mark);
    NumberPattern {
        affixes,
        negative: Some(negative),
        group: marks.first().copied(),
        // 1,23,45,67,890 has one mark more than 1,234,567,890.
        in_lakhs: marks.len() > 3,
        decimal_mark,
        min_decimals: decimals,
        max_decimals: decimals,
        ..local.clone()
    }
}
