use std::{collections::BTreeMap, fs};

use chrono_tz::Tz;
use reportq_catalog::{BindError, Catalog, Claims, Clock, Definition, Literal, Lookup, Manifest};
use serde_json::{Value, json, value::RawValue};

fn literals(json: &str) -> BTreeMap<String, Literal> {
    let raw: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap();
    raw.into_iter().map(|(name, value)| (name, Literal::from_json(value).unwrap())).collect()
}

/// Binds `given` to a definition whose one parameter, `p`, has these `keys`.
fn bind(keys: &str, given: &str, claims: Value) -> Result<Value, BindError> {
    let definition = Definition::parse("r", &format!("sql = 'select 1'\nparams.p = {{ {keys} }}")).unwrap();
    let (claims, zone): (Claims, _) = (serde_json::from_value(claims).unwrap(), Tz::find("Europe/Paris").unwrap());
    let params =
        definition.bind(&literals(given), &claims, Clock { now: "2026-03-31T22:30:00Z".parse().unwrap(), zone })?;
    assert_eq!(definition.restore(&literals(&json!(params).to_string()), zone).as_ref(), Ok(&params));
    Ok(json!(params["p"]))
}

#[test]
fn values_are_typed_exactly_however_they_are_spelled() {
    for (keys, given, expected) in [
        ("type = 'integer'", "7", json!(7)),
        ("type = 'integer'", "\" 7.0 \"", json!(7)),
        ("type = 'integer'", "9007199254740993", json!(9007199254740993_i64)),
        ("type = 'decimal'", "12345678901234567890.123456789", json!("12345678901234567890.123456789")),
        ("type = 'decimal'", "\"1.50\"", json!("1.5")),
        ("type = 'decimal'", "1e3", json!("1000")),
        ("type = 'decimal'", "0.000", json!("0")),
        ("type = 'boolean'", "\"TRUE\"", json!(true)),
        ("type = 'DATE'", "\"2026-1-5\"", json!("2026-01-05")),
        ("type = 'timestamp'", "\"2026-07-01 12:00\"", json!("2026-07-01T10:00:00Z")),
        ("type = 'timestamp'", "\"2026-07-01T12:00:00.5+07:00\"", json!("2026-07-01T05:00:00.500Z")),
        ("type = 'timestamp'", "\"2026-01-01\"", json!("2025-12-31T23:00:00Z")),
        ("type = 'text'", "\"'; drop table x --\"", json!("'; drop table x --")),
        ("type = 'text', list = true", "\"a\"", json!(["a"])),
        ("type = 'integer', list = true, min = 1", "[1, \"2\"]", json!([1, 2])),
        ("type = 'date', default = 2026-03-04", "null", json!("2026-03-04")),
        ("type = 'date', default = 2026-03-04, optional = true", "null", json!(null)),
        ("type = 'decimal', choices = [0.1, '0.2']", "0.10", json!("0.1")),
    ] {
        assert_eq!(bind(keys, &format!("{{\"p\": {given}}}"), json!({})), Ok(expected), "{keys} given {given}");
    }
}

#[test]
fn a_wrong_value_is_refused_by_name() {
    for (keys, given, expected) in [
        ("type = 'integer'", "1.5", "1.5 is not a whole number"),
        ("type = 'integer'", "9223372036854775808", "is not a whole number"),
        ("type = 'decimal'", "1e999999999", "is not a decimal"),
        ("type = 'decimal'", "\"1,5\"", "is not a decimal"),
        ("type = 'decimal'", "\".-1\"", "is not a decimal"),
        ("type = 'integer'", "\"1_0\"", "is not a whole number"),
        ("type = 'decimal'", "\"NaN\"", "is not a decimal"),
        ("type = 'text'", "7", "7 is not a string"),
        ("type = 'text'", "[\"a\"]", "a list is not a string"),
        ("type = 'text'", "null", "it is required"),
        ("type = 'date'", "\"01-02-03\"", "is not a date"),
        ("type = 'date'", "\"2026-02-30\"", "is not a date"),
        ("type = 'timestamp'", "\"2026-10-25T02:30:00\"", "falls in a clock change"),
        ("type = 'integer', max = 12", "13", "13 is above the maximum, 12"),
        ("type = 'date', min = '2026-01-01', list = true", "[\"2025-12-31\"]", "below the minimum"),
        ("type = 'text', choices = ['north', 'south']", "\"North\"", "did you mean `north`?"),
    ] {
        let message = bind(keys, &format!("{{\"p\": {given}}}"), json!({})).unwrap_err().to_string();
        assert!(message.starts_with("params.p: ") && message.contains(expected), "{keys} given {given}: {message}");
    }
}

#[test]
fn a_claim_comes_only_from_the_identity() {
    let keys = "type = 'text', claim = 'tenant'";
    assert_eq!(bind(keys, "{}", json!({ "tenant": ["acme"] })), Ok(json!("acme")));
    assert!(matches!(bind(keys, r#"{"p": "acme"}"#, json!({ "tenant": ["acme"] })), Err(BindError::Invalid(_))));
    for claims in [json!({}), json!({ "tenant": [""] }), json!({ "tenant": ["a", "b"] })] {
        assert!(matches!(bind(keys, "{}", claims), Err(BindError::Forbidden(_))));
    }
    assert_eq!(bind(&format!("{keys}, list = true"), "{}", json!({ "tenant": ["a", "b"] })), Ok(json!(["a", "b"])));
}

#[test]
fn a_mistake_has_its_file_and_line() {
    for (rest, expected) in [
        ("titel = 'x'", "reports/r.toml:2: unknown field `titel`"),
        ("ttl = 5", "reports/r.toml:2: invalid type"),
        ("ttl = '91d'", "reports/r.toml:2: `ttl` must be between"),
        ("[params.p]\ntype = 'number'", "reports/r.toml:3: unknown variant `number`"),
        ("[params.p]\ntype = 'date'\ndefault = 'soon'", "reports/r.toml:4: \"soon\" is not a date"),
        ("[params.p]\ntype = 'integer'\nmin = 2\nmax = 1", "reports/r.toml:4: `min` is above `max`"),
        ("[params.p]\ntype = 'text'\nclaim = 'c'\ndefault = 'x'", "reports/r.toml:4: a parameter with `claim`"),
        ("[params.p]\ntype = 'decimal'\ndefault = 0.12345678901234567", "reports/r.toml:4: TOML rounds"),
        ("\n[params.from-day]\ntype = 'date'", "reports/r.toml:3: SQL cannot write `$from-day`"),
        ("[remote]\nurl = 'https://reports.example'", "reports/r.toml:2: a `[remote]` report"),
    ] {
        let mistakes = Definition::parse("r", &format!("sql = 'select 1'\n{rest}")).unwrap_err();
        assert!(mistakes[0].to_string().starts_with(expected), "{rest}: {}", mistakes[0]);
    }
}

#[test]
fn a_folder_is_read_as_editors_save_it_and_one_bad_file_costs_only_its_report() {
    let folder = tempfile::tempdir().unwrap();
    let text = "\u{feff}title = 'Æble'\r\nsql = 'select 1'\r\n";
    let files: [(&str, Vec<u8>); 5] = [
        ("reports/bom.toml", text.into()),
        ("reports/utf16.TOML", text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("reports/latin1.toml", b"title = '\xc6ble'\nsql = 'select 1'".into()),
        ("reports/broken.toml", "sql = ".into()),
        ("reports/._bom.toml", [0, 5].into()),
    ];
    fs::create_dir(folder.path().join("reports")).unwrap();
    for (path, content) in files {
        fs::write(folder.path().join(path), content).unwrap();
    }
    let catalog = Catalog::new(String::new(), String::new(), &Manifest::read_folder(folder.path()).unwrap());
    assert_eq!(Vec::from_iter(catalog.definitions().map(|definition| definition.title(None))), ["Æble", "Æble"]);
    assert!(matches!(catalog.lookup("latin1"), Lookup::Broken([mistake]) if mistake.message.contains("UTF-8")));
    assert_eq!(catalog.mistakes().count(), 2);
}

/// It is Wednesday 1 April in Paris, and still March in UTC.
#[test]
fn relative_dates_go_by_the_day_in_the_zone() {
    let cases = [
        ("date", "Today", "2026-04-01"),
        ("date", "yesterday", "2026-03-31"),
        ("date", " 32  days ago", "2026-02-28"),
        ("date", "start of this week", "2026-03-30"),
        ("date", "end of last week", "2026-03-29"),
        ("date", "start of last month", "2026-03-01"),
        ("date", "end of this quarter", "2026-06-30"),
        ("date", "start of last quarter", "2026-01-01"),
        ("date", "end of last year", "2025-12-31"),
        ("timestamp", "start of last month", "2026-02-28T23:00:00Z"),
        ("timestamp", "end of last month", "2026-03-31T21:59:59.999999Z"),
        ("text", "today", "today"),
    ];
    for (kind, given, expected) in cases {
        let as_given = bind(&format!("type = '{kind}'"), &json!({ "p": given }).to_string(), json!({}));
        let as_default = bind(&format!("type = '{kind}', default = '{given}'"), "{}", json!({}));
        assert_eq!((as_given, as_default), (Ok(json!(expected)), Ok(json!(expected))), "{given}");
    }
    for given in ["-1 days ago", "99999999 days ago", "start of next week", "today"] {
        assert!(
            bind("type = 'date', max = '2026-03-31'", &json!({ "p": given }).to_string(), json!({})).is_err(),
            "{given}"
        );
    }
}

#[test]
fn a_day_that_has_no_midnight_starts_at_its_first_moment() {
    let definition =
        Definition::parse("r", "sql = 'select 1'\nparams.p = { type = 'timestamp', default = 'today' }").unwrap();
    let clock = Clock { now: "2026-09-06T12:00:00Z".parse().unwrap(), zone: Tz::find("America/Santiago").unwrap() };
    assert_eq!(json!(definition.bind(&BTreeMap::new(), &Claims::new(), clock).unwrap()["p"]), "2026-09-06T04:00:00Z");
}

#[test]
fn a_mistake_in_how_a_file_is_named_or_worded_says_what_is_wrong() {
    let cases = [
        ("locale = 'english'", "BCP 47"),
        ("title = { german = 'x' }", "BCP 47"),
        ("title = {}", "at least one language"),
        ("filename = 'a/{date}'", "not a path"),
        ("filename = '{dat}'", "did you mean `date`"),
        ("columns.a = { hidden = true, total = 'sum' }", "no total"),
        ("columns.a = { currency = 'currency' }", "{ column = "),
        ("columns.a = { currency = 'EUR', format = '$0' }", "only digits"),
        ("columns.a.format = '#,####'", "is not a format"),
        ("columns.a.hidden = true\ncharts = [{ type = 'bar', x = 'b', y = 'A' }]", "is hidden"),
    ];
    for (keys, words) in cases {
        let mistakes = Definition::parse("r", &format!("sql = 'select 1'\n{keys}")).unwrap_err();
        assert!(mistakes[0].message.contains(words), "{keys}: {mistakes:?}");
    }
}
