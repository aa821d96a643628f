//! Athena binds no values, so a parameter goes into the query as a typed literal. This is the only place that writes one.

use reportq_catalog::{ParamType, Value};
use reportq_syntax::{Place, uuid_spellings};

/// It has spaces around it, so that it never joins the token beside it.
pub(super) fn encode(kind: ParamType, is_list: bool, value: &Value, place: Place) -> String {
    let type_name = type_name(kind);
    let listed = |items: &[Value]| Vec::from_iter(items.iter().map(|item| single(kind, item, place))).join(", ");
    let literal = match (value, place) {
        // `in ()` is a syntax error.
        (Value::List(items), Place::InList) if items.is_empty() => {
            format!("select cast(null as {type_name}) where false")
        }
        (Value::List(items), Place::InList) => listed(items),
        (Value::List(items), _) if items.is_empty() => format!("cast(array[] as array({type_name}))"),
        (Value::List(items), _) => format!("array[{}]", listed(items)),
        (Value::Null, _) if is_list && place != Place::InList => format!("cast(null as array({type_name}))"),
        _ => single(kind, value, place),
    };
    format!(" {literal} ")
}

fn type_name(kind: ParamType) -> &'static str {
    match kind {
        // A lake's tables have no type for a UUID.
        ParamType::Text | ParamType::Uuid => "varchar",
        ParamType::Integer => "bigint",
        ParamType::Decimal => "decimal(1, 0)",
        ParamType::Boolean => "boolean",
        ParamType::Date => "date",
        ParamType::Timestamp => "timestamp(6) with time zone",
    }
}

fn single(kind: ParamType, value: &Value, place: Place) -> String {
    let is_listed = matches!(place, Place::InList | Place::ListItem);
    match value {
        Value::Null | Value::List(_) => format!("cast(null as {})", type_name(kind)),
        Value::Text(id) if kind == ParamType::Uuid && is_listed => {
            uuid_spellings(id).map(|spelled| single(ParamType::Text, &Value::Text(spelled), place)).join(", ")
        }
        Value::Text(text) => text_literal(text),
        Value::Boolean(_) => value.to_string(),
        // Bare digits have 32 bits, and overflow in a product.
        Value::Integer(0..) if is_listed || place == Place::Count => value.to_string(),
        Value::Integer(-0x8000_0000..0) if place == Place::Count => format!("integer '{value}'"),
        Value::Integer(_) => format!("bigint '{value}'"),
        Value::Decimal(_) => format!("decimal '{value}'"),
        Value::Date(_) => format!("date '{value}'"),
        Value::Timestamp(moment) => format!("timestamp '{} UTC'", moment.format("%Y-%m-%d %H:%M:%S%.f")),
    }
}

pub(super) fn text_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// Trino's rule for a string: a quote, then anything but a quote or else two quotes, then a quote.
    fn strings_and_code(sql: &str) -> (Vec<String>, String) {
        let (mut strings, mut code, mut symbols) = (Vec::new(), String::new(), sql.chars().peekable());
        while let Some(symbol) = symbols.next() {
            if symbol != '\'' {
                code.push(symbol);
                continue;
            }
            let mut text = String::new();
            loop {
                match symbols.next().expect("a string is closed") {
                    '\'' if symbols.next_if_eq(&'\'').is_none() => break,
                    inside => text.push(inside),
                }
            }
            strings.push(text);
            code.push('S');
        }
        (strings, code)
    }

    fn awkward_text() -> impl Strategy<Value = String> {
        "('|''|\\\\|\"|--|/\\*|\\*/|;|\\$x|\\?|\n|\r|\u{0}|’|\\PC){0,12}"
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn text_is_one_string_with_that_text(text in awkward_text()) {
            let sql = encode(ParamType::Text, false, &Value::Text(text.clone()), Place::Other);
            prop_assert_eq!(strings_and_code(&sql), (vec![text], " S ".into()));
        }

        #[test]
        fn a_list_has_one_string_for_each_item(texts in prop::collection::vec(awkward_text(), 1..6)) {
            let (list, code) = (Value::List(texts.iter().cloned().map(Value::Text).collect()), vec!["S"; texts.len()].join(", "));
            let among = encode(ParamType::Text, true, &list, Place::InList);
            prop_assert_eq!(strings_and_code(&among), (texts.clone(), format!(" {code} ")));
            let alone = encode(ParamType::Text, true, &list, Place::Other);
            prop_assert_eq!(strings_and_code(&alone), (texts, format!(" array[{code}] ")));
        }

        #[test]
        fn a_number_keeps_its_digits_and_has_no_bare_sign(whole: i64, places in 0..19_i64) {
            let (strings, code) = strings_and_code(&encode(ParamType::Integer, false, &Value::Integer(whole), Place::Other));
            prop_assert!(!code.contains('-'));
            prop_assert_eq!(strings.first().unwrap_or(&code).trim().parse(), Ok(whole));

            let decimal = Value::Decimal((whole, places).into());
            let (strings, code) = strings_and_code(&encode(ParamType::Decimal, false, &decimal, Place::Other));
            prop_assert_eq!(code, " decimal S ");
            prop_assert_eq!(Value::Decimal(strings[0].parse().unwrap()), decimal);
            prop_assert!(!strings[0].contains(['e', 'E']));
        }
    }
}
