//! The functions and operators of JSON. Text is taken as `jsonb`, since that is how a source's nested values arrive.

use chrono::{DateTime, NaiveDateTime, Utc};

use super::Library;
use crate::{
    data::{
        json::{self, Json},
        moment,
    },
    refusal::{OrRefuse, Result},
    value::{
        Kind::{self, Array, Integer, Jsonb, Text},
        Value,
    },
};

type Path = Vec<Option<String>>;

pub(super) fn register(library: &mut Library) {
    for holder in [Jsonb, Kind::Json, Text] {
        for (as_json, as_text, step) in [("->", "->>", Text), ("->", "->>", Integer), ("#>", "#>>", Array)] {
            library.define(as_json, [holder, step], |library, [json, step]| library.reach(json, step));
            library
                .define(as_text, [holder, step], |library, [json, step]| library.unquoted(library.reach(json, step)?));
        }
    }
    for (as_json, as_text) in
        [("json_extract_path", "json_extract_path_text"), ("jsonb_extract_path", "jsonb_extract_path_text")]
    {
        for (name, operator) in [(as_json, "#>"), (as_text, "#>>")] {
            library.define_variadic(name, move |library, mut values| {
                let path =
                    values.split_off(1).into_iter().map(|step| library.convert(step, Text)).collect::<Result<_>>()?;
                library.call(operator, [values.remove(0), library.array_of(path)?])
            });
        }
    }
    library.add("?", |json: Json, key: &str| json.has_key(key));
    library.add("?|", |json: Json, keys: Path| keys.iter().flatten().any(|key| json.has_key(key)));
    library.add("?&", |json: Json, keys: Path| keys.iter().flatten().all(|key| json.has_key(key)));
    library.add("@>", |json: Json, part: Json| json.contains(&part));
    library.add("<@", |part: Json, json: Json| json.contains(&part));
    for name in ["json_typeof", "jsonb_typeof"] {
        library.add(name, |json: Json| json.type_name().to_owned());
    }
    for name in ["json_array_length", "jsonb_array_length"] {
        library.add(name, |json: Json| match json {
            Json::Array(items) => Ok(items.len() as i64),
            _ => None.or_refuse("the JSON is not an array; pick such rows with `jsonb_typeof(x) = 'array'`"),
        });
    }
    register_making(library);
}

fn register_making(library: &mut Library) {
    for (to, object, array, kind) in [
        ("to_json", "json_build_object", "json_build_array", Kind::Json),
        ("to_jsonb", "jsonb_build_object", "jsonb_build_array", Jsonb),
    ] {
        library.define(to, [super::ANY], move |library, [value]| library.convert(library.as_json(value)?, kind));
        library.define_variadic(array, move |library, values| {
            let items = values.into_iter().map(|value| library.as_json(value)).collect::<Result<_>>()?;
            let text = library.over_texts("json array", items, |items| {
                Ok(Some(format!(
                    "[{}]",
                    items.iter().map(|item| item.unwrap_or("null")).collect::<Vec<_>>().join(", ")
                )))
            })?;
            library.convert(text.of_kind(Kind::Json), kind)
        });
        library.define_variadic(object, move |library, values| {
            let (pairs, rest) = values.as_chunks();
            rest.is_empty().then_some(()).or_refuse("an object takes a key and a value in turn")?;
            let members = pairs
                .iter()
                .map(|[key, value]| library.json_member(key.clone(), value.clone()))
                .collect::<Result<_>>()?;
            let text = library.over_texts("json object", members, |members| {
                Ok(Some(format!("{{{}}}", members.iter().flatten().copied().collect::<Vec<_>>().join(", "))))
            })?;
            library.convert(text.of_kind(Kind::Json), kind)
        });
    }
}

impl Library {
    /// Only the part that is reached is parsed in full.
    fn reach(&self, json: Value, step: Value) -> Result<Value> {
        let (kind, json) = (if json.kind == Kind::Json { Kind::Json } else { Jsonb }, json.of_kind(Text));
        let owned = |found: Result<Option<&str>>| found.map(|found| found.map(str::to_owned));
        let found = match step.kind {
            // To `jsonb`, a bare value is an array of one.
            Integer if kind == Jsonb => self.apply("jsonb ->", [json, step], move |text: &str, index: i64| {
                let is_itself = matches!(index, 0 | -1) && !text.trim_start().starts_with(['[', '{']);
                owned(if is_itself { Ok(Some(text)) } else { json::item(text, index) })
            }),
            Integer => self.apply("->", [json, step], move |text: &str, index: i64| owned(json::item(text, index))),
            Array => self.apply("->", [json, self.printed_items(step)?], move |text: &str, path: Path| {
                owned(json::at_path(text, &path))
            }),
            _ => self.apply("->", [json, step], move |text: &str, key: &str| owned(json::member(text, key))),
        };
        self.convert(found?.of_kind(Kind::Json), kind)
    }

    pub(super) fn unquoted(&self, json: Value) -> Result<Value> {
        self.apply("unquoted", [json], json::unquoted)
    }

    /// Null stays null.
    pub(super) fn as_json(&self, value: Value) -> Result<Value> {
        let zone = self.zone;
        let iso = |clock| moment::timestamp_text(clock).map(|text| text.replace(' ', "T"));
        let text = match value.kind {
            Kind::Json | Jsonb | Kind::Boolean | Integer | Kind::Numeric => self.convert(value, Text)?,
            Kind::Float => self.apply("json number", [value], |text: &str| {
                if text.ends_with(char::is_numeric) { text.to_owned() } else { json::quote(text) }
            })?,
            Kind::Timestamp => {
                self.apply("json", [value], move |clock: NaiveDateTime| iso(clock).map(|text| json::quote(&text)))?
            }
            Kind::Instant => self.apply("json", [value], move |instant: DateTime<Utc>| {
                iso(zone.clock(instant)?).map(|text| json::quote(&format!("{text}{}", zone.offset_at(instant))))
            })?,
            Array => self.json_of_items(self.map_items(value, |item| self.as_json(item))?, ["[", ",", "]"])?,
            _ => self.apply("json", [value], json::quote)?,
        };
        Ok(text.of_kind(Kind::Json))
    }

    /// `items` are JSON already.
    pub(super) fn json_of_items(
        &self,
        items: Value,
        [opening, separator, closing]: [&'static str; 3],
    ) -> Result<Value> {
        let join = move |items: Path| {
            let items: Vec<_> = items.iter().map(|item| item.as_deref().unwrap_or("null")).collect();
            format!("{opening}{}{closing}", items.join(separator))
        };
        Ok(self.apply(&format!("json {opening}{separator}"), [items], join)?.of_kind(Kind::Json))
    }

    pub(super) fn json_member(&self, key: Value, value: Value) -> Result<Value> {
        let key = self.unquoted(self.as_json(key)?)?;
        self.apply("json member", [key, self.as_json(value)?], |key: Option<&str>, value: Option<&str>| {
            key.map(|key| format!("{} : {}", json::quote(key), value.unwrap_or("null")))
                .or_refuse("an object's key is null; use `coalesce`")
        })
    }
}
