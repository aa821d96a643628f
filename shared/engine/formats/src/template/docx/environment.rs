//! All that a tag can do. It has no way to read a file, but for the catalog's pictures.

use std::sync::Arc;

use minijinja::{
    AutoEscape, Environment, Error, Output, State, UndefinedBehavior, Value,
    value::{Kwargs, Rest, ValueOrKwargs},
};

use super::{
    arithmetic::{is_number, operate, operate_in_turn},
    cues::PICTURE,
    expression::{EXACT, OPERATE},
    filters::{self, Intake},
    pictures::{Gallery, Placed},
    text,
    values::{as_text, exact, invalid},
};
use crate::language::Language;

/// For each story. A tag takes about four.
pub const MAX_STEPS: u64 = 100_000_000;
const COMPARING_TESTS: [(&str, &[&str]); 7] = [
    ("==", &["==", "eq", "equalto"]),
    ("!=", &["!=", "ne"]),
    ("<", &["<", "lt", "lessthan"]),
    ("<=", &["<=", "le"]),
    (">", &[">", "gt", "greaterthan"]),
    (">=", &[">=", "ge"]),
    ("in", &["in"]),
];

/// Ours take the place of these, and call them.
const PREPARED_FILTERS: [(Intake, &[&str]); 7] = [
    (Intake::Text, &["capitalize", "indent", "lines", "lower", "replace", "split", "string", "title", "trim", "upper"]),
    (Intake::Values, &["join"]),
    (Intake::OrderedValues, &["max", "min"]),
    (Intake::Ordered, &["sort", "unique"]),
    (Intake::Float, &["float"]),
    (Intake::Whole, &["int"]),
    (Intake::Printf, &["format"]),
];

pub fn environment(language: &Arc<Language>, gallery: &Arc<Gallery>) -> Environment<'static> {
    let mut jinja = Environment::new();
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    jinja.set_auto_escape_callback(|_| AutoEscape::None);
    jinja.set_fuel(Some(MAX_STEPS));
    jinja.set_debug(false);
    jinja.remove_global("debug");
    jinja.add_function(OPERATE, |state: &State<'_, '_>, first: Value, steps: Rest<Value>| {
        operate_in_turn(state, first, &steps)
    });
    jinja.add_function(EXACT, |digits: &str| {
        digits.parse().map(exact).map_err(|_| invalid(format!("`{digits}` is not a number")))
    });
    let pictures = gallery.clone();
    jinja.add_function("image", move |source: &Value, options: Kwargs| pictures.image(source, &options));
    let pictures = gallery.clone();
    jinja.set_formatter(move |out, _, value| write(value, &pictures, out));
    for (operator, name) in
        COMPARING_TESTS.iter().flat_map(|(operator, names)| names.iter().map(move |name| (operator, name)))
    {
        jinja.add_test(*name, |state: &State<'_, '_>, left: &Value, right: &Value| {
            Ok::<_, Error>(operate(state, operator, left, right)?.is_true())
        });
    }
    jinja.add_test("number", is_number);
    add_filters(&mut jinja, language);
    jinja
}

fn add_filters(jinja: &mut Environment<'static>, language: &Arc<Language>) {
    for (intake, names) in PREPARED_FILTERS {
        for &name in names {
            jinja.add_filter(name, move |state: &State<'_, '_>, arguments: Rest<ValueOrKwargs>| {
                filters::call_prepared(state, name, intake, arguments.into_values())
            });
        }
    }
    jinja.add_filter("abs", filters::abs);
    jinja.add_filter("d", filters::default);
    jinja.add_filter("default", filters::default);
    jinja.add_filter("round", filters::round);
    jinja.add_filter("sum", filters::sum);
    jinja.add_filter("truncate", filters::truncate);
    // Every value is escaped once, as it is written.
    for name in ["e", "escape", "safe"] {
        jinja.add_filter(name, |value: &Value| value.clone());
    }
    let [of_number, of_money, of_date] = [(); 3].map(|()| language.clone());
    jinja.add_filter("number", move |value: &Value, format: Option<&str>| {
        let format = format.ok_or_else(|| invalid("`number` needs a format, as in `| number(\"#,##0.00\")`"))?;
        filters::show(&of_number, value, Some(format), None)
    });
    jinja.add_filter("money", move |value: &Value, code: Option<&str>| {
        let code = code.ok_or_else(|| invalid("`money` needs a currency, as in `| money(\"EUR\")`"))?;
        filters::show(&of_money, value, None, Some(code))
    });
    jinja.add_filter("date", move |value: &Value, format: Option<&str>| {
        filters::show(&of_date, value, format.or(Some("long")), None)
    });
}

fn write(value: &Value, gallery: &Gallery, out: &mut Output<'_>) -> Result<(), Error> {
    if let Some(placed) = value.downcast_object_ref::<Placed>() {
        gallery.give(placed.clone());
        return Ok(out.write_str(PICTURE)?);
    }
    // An unknown name fails before it gets here, so this is an `if` that has no `else`.
    if value.is_undefined() {
        return Ok(());
    }
    Ok(text::write(&as_text(value)?, out)?)
}
