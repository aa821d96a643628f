use chrono::{DateTime, NaiveDate, Utc};
use reportq_catalog::{Value as Param, Word, presentation::Length};

use crate::{
    DocumentInfo,
    value::{Moment, Value, show_exactly, text_of},
};

/// What stands above the table in PDF and HTML.
pub struct Heading {
    pub title: String,
    pub description: Option<String>,
    /// In one line: each parameter that has a value, and the time made. A claim is not the reader's business.
    pub facts: String,
}

impl Heading {
    pub fn new(info: &DocumentInfo) -> Self {
        let language = &info.language;
        let is_open = |name: &String| !info.claim_params.contains(name);
        let params = info.params.iter().filter(|(name, value)| is_open(name) && **value != Param::Null);
        let params = params
            .map(|(name, value)| format!("{}: {}", language.isolated(name), language.isolated(&shown(value, info))));
        let time = match language.locale {
            None => info.made_at.with_timezone(&info.timezone).format("%Y-%m-%d %H:%M").to_string(),
            Some(_) => text_of(|out| language.dates.show(instant(info.made_at, info), Some(Length::Medium), out)),
        };
        let made =
            language.say(Word::Made, &[("time", &format!("{time} {}", language.isolated(info.timezone.name())))]);
        Self {
            title: info.title.to_owned(),
            description: info.description.as_deref().map(str::trim).map(str::to_owned),
            facts: language.sentence(params.chain([made]).collect::<Vec<_>>().join("  ·  ")),
        }
    }
}

fn instant(at: DateTime<Utc>, info: &DocumentInfo) -> Value<'static> {
    Value::Timestamp(Moment::new(at.timestamp_micros(), 1_000_000, Some(info.timezone)))
}

fn shown(value: &Param, info: &DocumentInfo) -> String {
    let language = &info.language;
    match (value, &language.locale) {
        (Param::List(items), _) => items.iter().map(|item| shown(item, info)).collect::<Vec<_>>().join(", "),
        (Param::Timestamp(at), None) => at.with_timezone(&info.timezone).naive_local().to_string(),
        (Param::Timestamp(at), Some(_)) => text_of(|out| language.dates.show(instant(*at, info), None, out)),
        (Param::Date(day), Some(_)) => {
            text_of(|out| language.dates.show(Value::Date((*day - NaiveDate::default()).num_days()), None, out))
        }
        (Param::Integer(_) | Param::Decimal(_), Some(_)) => {
            text_of(|out| show_exactly(Value::WideDecimal(&value.to_string()), language.numbers.ungrouped(), out))
        }
        (other, _) => other.to_string(),
    }
}
